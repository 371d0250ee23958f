"""The lists of an answer, and the warnings about their items."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import TypeAlias

from localgen.constraints import pointer
from localgen.extraction.arithmetic import Relation, rules_of
from localgen.extraction.checks.endings import LONGEST_LINE, line_at, passed_over
from localgen.extraction.checks.totals import Stated, missed_total, numbers_in
from localgen.extraction.findings import Finding
from localgen.extraction.slots import KeyPath, item_of
from localgen.extraction.spans import Span
from localgen.values import ValueReader

TableTotals: TypeAlias = Mapping[KeyPath, Mapping[KeyPath, Sequence[tuple[Decimal, Span]]]]
"""For each list that was read from a table: what its rows of totals say of each field."""

_SIGNS = {"product": " × ", "sum": " + "}


@dataclass
class _List:
    path: KeyPath
    items: list[dict[KeyPath, Finding]]

    def __post_init__(self) -> None:
        numbers = [{key: _number(each) for key, each in item.items()} for item in self.items]
        self.keys = list(dict.fromkeys(key for item in numbers for key in item if item[key] is not None))
        self.figures = [[item.get(key) for key in self.keys] for item in numbers]
        self.rules = rules_of(self.figures) if len(self.keys) > 1 else []
        spans = [[each.span for each in item.values() if each.span] for item in self.items]
        self.stretches = [Span(min(each)[0], max(end for _, end in each)) for each in spans if each]


def list_warnings(
    findings: Mapping[KeyPath, Finding], source: str, values: ValueReader, tables: TableTotals
) -> Iterator[str]:
    lists = list(_lists(findings))
    used = [each.span for each in findings.values() if each.span]
    for found in lists:
        yield from _broken_rows(found, source, values)
        if not found.stretches:
            continue
        beside = [
            Stated(number, Span(*each.span), pointer(path))
            for path, each in findings.items()
            if each.span and item_of(path) == item_of(found.path) and (number := _number(each)) is not None
        ]
        rows = [[Stated(*each) for each in tables.get(found.path, {}).get(key, ())] for key in found.keys]
        is_alone = sum(bool(each.keys) and item_of(each.path) == item_of(found.path) for each in lists) == 1
        verdict = missed_total(found.figures, found.rules, found.stretches, rows, beside * is_alone, source, values)
        place = pointer(found.path) or "the answer"
        if verdict.missed:
            name = " × ".join(_name(found.keys[column]) for column in verdict.columns)
            total = f"{verdict.missed.name or 'the total'} is {verdict.missed.value}"
            yield f"{place}: the items' {name} adds up to {verdict.sum}, but {total}; one may be missing or wrong"
        if found.path in tables or verdict.is_met:
            continue
        if lines := passed_over(found.stretches, used, source, len(source)):
            later = [line for line in lines if line.start > max(found.stretches).start]
            cause, line = ("may end early", later[0]) if later else ("may lack an item", lines[-1])
            yield f"{place}: the list {cause}, since this line is like its items': {source[slice(*line)]!r:.100}"


def _lists(findings: Mapping[KeyPath, Finding]) -> Iterator[_List]:
    lists = defaultdict[KeyPath, dict[int, dict[KeyPath, Finding]]](dict)
    for path, finding in findings.items():
        if item := item_of(path):
            lists[item[:-1]].setdefault(int(item[-1]), {})[path[len(item) :]] = finding
    for path, items in lists.items():
        yield _List(path, [items.get(index, {}) for index in range(max(items) + 1)])


def _number(finding: Finding) -> Decimal | None:
    is_decimal = finding.slot is not None and finding.slot.kind == "number"
    return Decimal(finding.json.strip('"')) if finding.span and (is_decimal or finding.json[-1].isdigit()) else None


def _name(key: KeyPath) -> str:
    return ".".join(map(str, key)) or "value"


def _broken_rows(found: _List, source: str, values: ValueReader) -> Iterator[str]:
    for rule in found.rules:
        names = [_name(found.keys[column]) for column in rule.operands]
        formula = (
            _SIGNS[rule.kind].join(names) if rule.kind in _SIGNS else f"the balance beside it and {' or '.join(names)}"
        )
        for index in map(int, rule.broken.nonzero()[0]):
            # The schema may leave out the column that explains it.
            own, span = found.figures[index], found.items[index][found.keys[rule.result]].span
            line = line_at(source, span.start) if span else Span(0, 0)
            unasked = numbers_in(source, values, line) if line.end - line.start < LONGEST_LINE else []
            if not _is_explained(rule, index, [*own, *(each for each in unasked if each not in own)]):
                place = pointer((*found.path, index, *found.keys[rule.result]))
                given, expected = found.figures[index][rule.result], f"{round(rule.expected[index], 6):.15g}"
                yield f"{place}: it is {given}, but {formula} would make it {expected}, as in the other items"


def _is_explained(rule: Relation, index: int, figures: Sequence[Decimal | None]) -> bool:
    """By another figure of the item, such as a discount."""
    expected, given = float(rule.expected[index]), float(figures[rule.result] or 0)
    others = [float(each) for n, each in enumerate(figures) if each and n not in (rule.result, *rule.operands)]
    changes = (change for each in others for change in (each, expected * each / 100, expected * each))
    return any(abs(abs(given - expected) - abs(change)) < 0.011 for change in changes)
