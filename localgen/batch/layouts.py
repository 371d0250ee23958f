"""How a row and its outcome are spelled in the output."""

import contextlib
import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from localgen.batch.cells import cell_text, json_text
from localgen.batch.columns import Shape, child_pointer, dotted
from localgen.batch.rows import InputRow, RowOutcome

_LABELLED = ("label", "probability")
_VERDICT = ("chance_right", "needs_look")
_FORMULA_START = re.compile(r"[\t\r]|[\s\x00-\x1f\ufeff]*[=+\-@＝＋－＠]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+([.,][0-9]+)*([eE][-+]?[0-9]+)?")


@dataclass(frozen=True)
class Layout:
    header: bytes
    render: Callable[[InputRow, RowOutcome], bytes]
    description: object
    """Everything that decides the spelling. A job resumes only onto the same."""


@dataclass(frozen=True)
class Table:
    """The cells of a CSV file or a sheet."""

    header: list[str]
    formats: list[str | None]
    """What the schema says of each column, such as "date"."""
    rows: Callable[[InputRow, RowOutcome], list[list[object]]]
    description: list[object]


def jsonl_layout(
    kept: Sequence[str],
    *,
    confidence: bool = False,
    evidence: bool = False,
    calibrated: bool = False,
    labelled: bool = False,
) -> Layout:
    value, odds = _LABELLED if labelled else ("value", "confidence")
    names = _free_names([value, "finish_reason", odds, "error", "warnings", "evidence"], kept)
    verdict_names = _free_names(_VERDICT, kept)

    def render(row: InputRow, outcome: RowOutcome) -> bytes:
        exact = row.exact
        fields = {name: exact[name] for name in kept if name in exact}
        fields[names[0]] = outcome.value
        if labelled:
            fields[names[2]] = _probability(outcome)
        fields[names[1]] = outcome.finish_reason
        if confidence and not labelled:
            fields[names[2]] = outcome.confidence
        if outcome.error is not None:
            fields[names[3]] = outcome.error
        if outcome.warnings:
            fields[names[4]] = outcome.warnings
        if evidence:
            fields[names[5]] = outcome.evidence or {}
        if calibrated:
            fields |= zip(verdict_names, _verdict(outcome), strict=True)
        return _encoded(json_text(fields).translate(_LINE_BREAKS) + "\n")

    more = [*["evidence"] * evidence, *_VERDICT * calibrated, *_LABELLED * labelled]
    return Layout(b"", render, ["jsonl", list(kept), confidence, *more])


# Readers that split on Unicode line breaks must still see one row a line.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def _verdict(outcome: RowOutcome) -> list[object]:
    return [outcome.chance_right, not outcome.accepted]


def with_verdict(table: Table) -> Table:
    """Adds the columns of a calibrated job."""
    header = table.header + _free_names(_VERDICT, table.header)

    def rows(row: InputRow, outcome: RowOutcome) -> list[list[object]]:
        return [cells + _verdict(outcome) for cells in table.rows(row, outcome)]

    return Table(header, table.formats + [None] * len(_VERDICT), rows, [*table.description, header])


def _probability(outcome: RowOutcome) -> float | None:
    return (outcome.confidence or {}).get("")


def label_table(kept: Sequence[str]) -> Table:
    """For a classification."""
    header = [*kept, *_free_names([*_LABELLED, "finish_reason", "error", "warnings"], kept)]

    def rows(row: InputRow, outcome: RowOutcome) -> list[list[object]]:
        status = [outcome.finish_reason, outcome.error, "\n".join(outcome.warnings)]
        return [[*map(row.exact.get, kept), outcome.value, _probability(outcome), *status]]

    return Table(header, [None] * len(header), rows, [header])


def table_of(
    kept: Sequence[str], shape: Shape, *, confidence: bool = False, evidence: Sequence[str] = (), warnings: bool = True
) -> Table:
    """`evidence` names the parts of a field's evidence that get a column, such as "text" and "page"."""
    columns = list(shape.columns())
    status = _free_names(["finish_reason", "error", *["confidence"] * confidence], kept)
    names = [".".join((*keys, "*")) if cell.fields else dotted(keys) for keys, cell in columns]
    values = _free_names(names, [*kept, *status])
    scored = [confidence and not cell.fields and (bool(keys) or shape.exploded) for keys, cell in columns]
    scores = [f"{name}.confidence" for name, is_scored in zip(values, scored, strict=True) if is_scored]
    header = [*kept, *values, *status, *_free_names(scores, [*kept, *values, *status])]
    quoted = [name for name, (_, cell) in zip(values, columns, strict=True) if not cell.fields]
    header += _free_names([f"{name}.{part}" for name in quoted for part in evidence] + ["warnings"] * warnings, header)
    formats = [*[None] * len(kept), *(cell.format for _, cell in columns)]

    def cells(row: InputRow, outcome: RowOutcome, item: int) -> list[object]:
        found = list(shape.cells(outcome.value, item))
        odds = outcome.confidence or {}
        return [
            *map(row.exact.get, kept),
            *(value for value, _ in found),
            outcome.finish_reason,
            outcome.error,
            *[odds.get("")] * confidence,
            *(odds.get(pointer or "") for (_, pointer), is_scored in zip(found, scored, strict=True) if is_scored),
            *(
                _evidence(outcome, value, pointer, part)
                for value, pointer in found
                if pointer is not None
                for part in evidence
            ),
            *["\n".join(outcome.warnings)] * warnings,
        ]

    def rows(row: InputRow, outcome: RowOutcome) -> list[list[object]]:
        return [cells(row, outcome, item) for item in range(shape.row_count(outcome.value))]

    return Table(header, formats + [None] * (len(header) - len(formats)), rows, [header, repr(shape)])


def _evidence(outcome: RowOutcome, value: Any, pointer: str, part: str) -> object:
    """For a list or an object in one cell, it has the same form."""
    if isinstance(value, list):
        return [_evidence(outcome, item, f"{pointer}/{index}", part) for index, item in enumerate(value)]
    if isinstance(value, dict):
        return {key: _evidence(outcome, member, child_pointer(pointer, key), part) for key, member in value.items()}
    return (outcome.evidence or {}).get(pointer, {}).get(part)


def csv_layout(table: Table, *, delimiter: str = ",", bom: bool = False) -> Layout:
    def lines(rows: Iterable[Sequence[object]]) -> bytes:
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter).writerows([_cell(value) for value in row] for row in rows)
        return _encoded(text.getvalue())

    header = b"\xef\xbb\xbf" * bom + lines([table.header])
    return Layout(header, lambda row, done: lines(table.rows(row, done)), ["csv", *table.description, delimiter, bom])


def value_columns(path: Path, kept: Sequence[str], delimiter: str) -> list[str]:
    """The answer's columns in a table that `csv_layout` wrote, with and without what was put before their names."""
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file, contextlib.suppress(csv.Error):
        header = next(csv.reader(file, delimiter=delimiter), [])[len(kept) :]
        (end,) = _free_names(["finish_reason"], kept)
        names = header[: header.index(end)] if end in header else []
        return [form for name in names for form in (name, re.sub(r"^('|output\.)+", "", name))]
    return []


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


def _cell(value: object) -> str:
    if not isinstance(value, str):
        return cell_text(value)
    if _FORMULA_START.match(value) and not _NEGATIVE_NUMBER.fullmatch(value):
        return "'" + value
    return value


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")  # JSON input can hold half a surrogate pair.
