"""How a row and its outcome are spelled in the output."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from localgen.constraints import pointer
from localgen.lazy import cached_property
from localgen.tables.columns import Column, Keys, exploded_list, has_room
from localgen.tables.rows import InputRow, RowError
from localgen.tables.writing import csv_lines, json_lines
from localgen.tasks.outcomes import RowOutcome

LABELLED = ("label", "probability")
VERDICT = ("chance_right", "needs_look")


@dataclass(frozen=True)
class Layout:
    format: str
    kept: Sequence[str]
    """The input's columns that are copied."""
    columns: Sequence[Column]
    """Those of the answer, in a table."""
    confidence: bool = False
    evidence: Sequence[str] = ()
    """The parts of a field's evidence that get a column, such as "text" and "page"."""
    calibrated: bool = False
    labelled: bool = False
    """It is a classification."""
    warnings: bool = True
    bom: bool = False

    @property
    def delimiter(self) -> str:
        return "\t" if self.format == "tsv" else ","

    @cached_property
    def header(self) -> list[str]:
        if self.labelled:
            header = [*self.kept, *_free_names([*LABELLED, "finish_reason", "error"], self.kept)]
        else:
            status = _free_names(["finish_reason", "error", *["confidence"] * self.confidence], self.kept)
            names = _free_names((column.name for column in self.columns), [*self.kept, *status])
            named = dict(zip(self.columns, names, strict=True))
            header = [*self.kept, *names, *status]
            header += _free_names((f"{named[column]}.confidence" for column in self._scored), header)
            header += _free_names((f"{named[column]}.{part}" for column, part in self._quoted), header)
        return header + _free_names([*["warnings"] * self.warnings, *VERDICT * self.calibrated], header)

    @property
    def formats(self) -> list[str | None]:
        """What the schema says of each column, such as "date"."""
        own = [column.outline.formats[0] if len(column.outline.formats) == 1 else None for column in self.columns]
        return [*[None] * len(self.kept), *own, *[None] * len(self.header)][: len(self.header)]

    @cached_property
    def start(self) -> bytes:
        """What a text file has before its rows."""
        if self.format == "jsonl":
            return b""
        return (b"\xef\xbb\xbf" if self.bom else b"") + csv_lines([self.header], self.delimiter)

    def render(self, row: InputRow, outcome: RowOutcome) -> bytes:
        if self.format == "jsonl":
            return json_lines([self._record(row, outcome)])
        return csv_lines(self.cells(row, outcome), self.delimiter)

    def cells(self, row: InputRow, outcome: RowOutcome) -> list[list[object]]:
        """One row of the table, or one for each item of the exploded list."""
        if not has_room(outcome.value, self._places):
            raise RowError("the answer holds more than the table has columns for; write JSON Lines instead")
        items = self._exploded.cell(outcome.value) if self._exploded else None
        count = len(items) if items and isinstance(items, list) else 1
        kept, verdict = [*map(row.exact.get, self.kept)], _verdict(outcome) * self.calibrated
        return [
            [*kept, *self._answer(outcome, item), *["\n".join(warnings)] * self.warnings, *verdict]
            for item, warnings in enumerate(self._warnings(outcome, count))
        ]

    def _warnings(self, outcome: RowOutcome, count: int) -> list[list[str]]:
        """An item's row has those about the item, and those about no item."""
        rows: list[list[str]] = [[] for _ in range(count)]
        about = self._exploded and re.compile(rf"{re.escape(self._exploded.pointer())}/(\d+)[/:]")
        for warning in outcome.warnings:
            item = about and about.match(warning)
            for each in (item and rows[int(item[1]) :][:1]) or rows:
                each.append(warning)
        return rows

    @cached_property
    def _places(self) -> set[Keys]:
        return {column.keys for column in self.columns}

    @cached_property
    def _exploded(self) -> Column | None:
        return exploded_list(self.columns)

    @cached_property
    def _scored(self) -> list[Column]:
        return [column for column in self.columns if self.confidence and column.keys and not column.beside]

    @cached_property
    def _quoted(self) -> list[tuple[Column, str]]:
        return [(column, part) for column in self.columns if not column.beside for part in self.evidence]

    def _answer(self, outcome: RowOutcome, item: int) -> list[object]:
        odds, value = outcome.confidence or {}, outcome.value
        if self.labelled:
            return [value, odds.get(""), outcome.finish_reason, outcome.error]
        return [
            *(column.cell(value, item) for column in self.columns),
            outcome.finish_reason,
            outcome.error,
            *[odds.get("")] * self.confidence,
            *(odds.get(column.pointer(item)) for column in self._scored),
            *(
                _evidence(outcome, column.cell(value, item), column.pointer(item), part)
                for column, part in self._quoted
            ),
        ]

    @cached_property
    def _keys(self) -> list[str]:
        value, odds = LABELLED if self.labelled else ("value", "confidence")
        return _free_names([value, odds, "finish_reason", "error", "warnings", "evidence", *VERDICT], self.kept)

    def _record(self, row: InputRow, outcome: RowOutcome) -> dict[str, object]:
        value, odds, ending, error, warnings, evidence, *verdict = self._keys
        exact = row.exact
        record = {name: exact[name] for name in self.kept if name in exact} | {value: outcome.value}
        if self.labelled:
            record[odds] = (outcome.confidence or {}).get("")
        record[ending] = outcome.finish_reason
        if self.confidence and not self.labelled:
            record[odds] = outcome.confidence
        record |= {name: said for name, said in ((error, outcome.error), (warnings, outcome.warnings)) if said}
        if self.evidence:
            record[evidence] = outcome.evidence or {}
        if self.calibrated:
            record |= zip(verdict, _verdict(outcome), strict=True)
        return record


def _verdict(outcome: RowOutcome) -> list[object]:
    return [outcome.chance_right, not outcome.accepted]


def _evidence(outcome: RowOutcome, value: Any, place: str, part: str) -> object:
    """For a list or an object in one cell, it has the same form."""
    if isinstance(value, list):
        return [_evidence(outcome, item, f"{place}/{index}", part) for index, item in enumerate(value)]
    if isinstance(value, dict):
        return {key: _evidence(outcome, member, pointer([key], place), part) for key, member in value.items()}
    return (outcome.evidence or {}).get(place, {}).get(part)


def _free_names(names: Iterable[str], taken: Iterable[str]) -> list[str]:
    """The input's columns keep their names; one of ours that would clash starts with "output."."""
    used = {name.casefold() for name in taken}
    result = []
    for name in names:
        while name.casefold() in used:
            name = f"output.{name}"
        used.add(name.casefold())
        result.append(name)
    return result
