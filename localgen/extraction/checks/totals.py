"""Whether items add up to the total that stands after them.

No name tells a total. It is a figure close after the items that is no smaller than any of them, and it counts as met
if the other figures there, such as a tax, bridge the gap.
"""

import itertools
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from localgen.extraction.arithmetic import Figures, Relation
from localgen.extraction.spans import Span
from localgen.values import ValueReader

_WITHIN = 500  # Characters after the last item.
_MOST_OTHERS, _MOST_STEPS = 12, 3
_LEAST_SHARE = Decimal("0.2")  # Of the largest sum. Smaller ones, as of quantities, are met by chance.
_NUMBER = {"type": "number"}


class Stated(NamedTuple):
    value: Decimal
    span: Span
    name: str = ""
    """The pointer of its field. A row of a table has none."""


class Reckoning(NamedTuple):
    is_met: bool = False
    missed: Stated | None = None
    sum: Decimal = Decimal(0)
    columns: tuple[int, ...] = ()
    """The one that was summed, or the two whose products were."""


def missed_total(
    figures: Figures,
    rules: Sequence[Relation],
    stretches: Sequence[Span],
    rows: Sequence[Sequence[Stated]],
    fields: Sequence[Stated],
    source: str,
    values: ValueReader,
) -> Reckoning:
    """`rows` has for each column what a table's rows of totals say of it."""
    if not figures or not figures[0]:
        return Reckoning()
    last, parts = max(stretches), _parts(figures, rules)
    sums = {columns: sum(each, Decimal(0)) for columns, each in parts.items()}
    line_end = source.find("\n", last.end) % (len(source) + 1)
    start = (
        line_end
        if len({source.count("\n", *sorted((each.start, last.start))) for each in stretches[-2:]}) > 1
        else last.end
    )
    after = numbers_in(source, values, Span(start, start + _WITHIN))
    own = numbers_in(source, values, Span(last.start, start))
    largest = max(map(abs, sums.values()), default=0)
    telling = [columns for columns in sums if abs(sums[columns]) >= _LEAST_SHARE * largest]
    slack = Decimal("0.005") * (len(figures) + 1)
    printed = [*after, *(each.value for each in itertools.chain(fields, *rows))]
    if any(abs(abs(sums[columns]) - abs(each)) <= slack for columns in telling for each in printed):
        return Reckoning(is_met=True)

    stated: list[tuple[Stated, Sequence[tuple[int, ...]]]]
    stated = [(each, [(n,)]) for n, column in enumerate(rows) for each in column if each.span.start > last.start]
    del stated[1:]
    for total, [columns] in stated:
        if total.value in itertools.accumulate(reversed(parts.get(columns, []))):
            return Reckoning()  # It is only that of the last group.
    stated += [
        (each, telling) for each in sorted(fields, reverse=True) if each.value in after and each.value not in own
    ][:1]
    for total, candidates in stated:
        possible = [columns for columns in candidates if columns in parts and total.value >= max(parts[columns]) > 0]
        others = [each for each in dict.fromkeys(after) if each and each != total.value][:_MOST_OTHERS]
        if possible and not any(
            _is_bridged(sums[columns], total.value, others, slack) for columns in candidates if columns in sums
        ):
            columns = min(possible, key=lambda each: abs(sums[each] - total.value))
            return Reckoning(False, total, sums[columns], columns)
    return Reckoning()


def _parts(figures: Figures, rules: Sequence[Relation]) -> dict[tuple[int, ...], list[Decimal]]:
    """What could be summed. Where no column holds the products of two others, those too."""
    apart = {rule.result for rule in rules if rule.kind == "balance"}
    apart |= {operand for rule in rules if rule.kind == "product" for operand in rule.operands}
    columns = [n for n in range(len(figures[0])) if n not in apart]
    parts: dict[tuple[int, ...], list[Decimal]] = {(n,): [row[n] or Decimal(0) for row in figures] for n in columns}
    if len(columns) == 2 and not rules:
        a, b = columns
        parts[a, b] = [(row[a] or 1) * (row[b] or Decimal(0)) for row in figures]
    return parts


def numbers_in(source: str, values: ValueReader, part: Span) -> list[Decimal]:
    found = values.readings(_NUMBER, part.start, min(part.end, len(source)))
    return [Decimal(reading.json) for _, reading in found if reading.json]


def _is_bridged(net: Decimal, total: Decimal, others: Sequence[Decimal], slack: Decimal) -> bool:
    gap = abs(total - net)
    if gap <= slack or any(abs(gap - abs(net * each) / 100) <= slack for each in others):
        return True
    steps = (each for count in range(1, _MOST_STEPS + 1) for each in itertools.combinations(others, count))
    signed = (each for step in steps for each in itertools.product(*((figure, -figure) for figure in step)))
    return any(abs(sum(each) - gap) <= min(slack, Decimal("0.01")) for each in signed)
