"""Rows that are the sum of a group: a total that leads it or ends its section, or an item above its net and tax."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal

from localgen.extraction.arithmetic import Figures

_MOST_PARTS = 5


def is_telling(figure: Decimal) -> bool:
    """Small round numbers add up by chance."""
    return len(figure.normalize().as_tuple().digits) > 2


def groups_of(figures: Figures) -> dict[int, range]:
    """By row, those next below it that add up to it."""
    groups = {}
    for column in zip(*figures, strict=True):
        sums = list(itertools.accumulate(each or Decimal(0) for each in column))
        ends = {each: row for row, each in enumerate(sums)}
        for row, figure in enumerate(column):
            if figure and (end := ends.get(sums[row] + figure, 0)) > row:
                groups[row] = range(row + 1, end + 1)
    return groups


def leading_totals(groups: Mapping[int, range], figures: Figures) -> list[int]:
    """Any row may equal the next few by chance, so their groups must make up the whole table, but for a last total."""
    heads, row = list[int](), 0
    while row in groups:
        heads.append(row)
        row = groups[row].stop
    is_sure = any(
        figure and is_telling(figure) and figure == sum(parts) and figure not in parts
        for head in heads
        for column, figure in enumerate(figures[head])
        for parts in [[figures[part][column] or Decimal(0) for part in groups[head]]]
    )
    return heads if is_sure and row >= len(figures) - (len(heads) > 1) else []


def section_totals(figures: Mapping[int, Sequence[Decimal | None]]) -> Iterator[int]:
    """`figures` lacks the rows that name sections. Those above may have had no total of their own."""
    for row, each in figures.items():
        if row - 1 not in figures:
            start, total = row, Decimal(0)
        if each and each[-1]:
            if row > start + 1 and each[-1] == total and is_telling(total):
                yield row
            total += each[-1]


def repeated_groups(groups: Mapping[int, range], names: Sequence[str]) -> list[int]:
    """The first row of each kind that comes more than once with the same few names below it."""
    heads = defaultdict[tuple[str, ...], list[int]](list)
    for row, parts in sorted(groups.items()):
        if 1 < len(parts) <= _MOST_PARTS:
            heads[tuple(names[part] for part in parts)].append(row)
    return [rows[0] for parts, rows in heads.items() if len(rows) > 1 and len(set(parts) - {""}) == len(parts)]
