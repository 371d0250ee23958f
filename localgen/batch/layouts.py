"""How a row and its outcome are spelled in the output."""

import contextlib
import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from localgen.batch.columns import Shape, dotted
from localgen.batch.rows import InputRow, RowOutcome

_FORMULA_START = re.compile(r"[\t\r]|[\s\x00-\x1f\ufeff]*[=+\-@＝＋－＠]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+([.,][0-9]+)*([eE][-+]?[0-9]+)?")


@dataclass(frozen=True)
class Layout:
    header: bytes
    render: Callable[[InputRow, RowOutcome], bytes]
    description: object
    """Everything that decides the spelling. A job resumes only onto the same."""


def jsonl_layout(kept: Sequence[str], *, confidence: bool = False) -> Layout:
    names = _free_names(["value", "finish_reason", "confidence", "error", "warnings"], kept)

    def render(row: InputRow, outcome: RowOutcome) -> bytes:
        fields = {name: row.fields[name] for name in kept if name in row.fields}
        fields |= {names[0]: outcome.value, names[1]: outcome.finish_reason}
        if confidence:
            fields[names[2]] = outcome.confidence
        if outcome.error is not None:
            fields[names[3]] = outcome.error
        if outcome.warnings:
            fields[names[4]] = outcome.warnings
        return _encoded(json.dumps(fields, ensure_ascii=False).translate(_LINE_BREAKS) + "\n")

    return Layout(b"", render, ["jsonl", list(kept), confidence])


# Readers that split on Unicode line breaks must still see one row a line.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def csv_layout(
    kept: Sequence[str],
    shape: Shape,
    *,
    confidence: bool = False,
    warnings: bool = True,
    delimiter: str = ",",
    bom: bool = False,
) -> Layout:
    columns = list(shape.columns())
    status = _free_names(["finish_reason", "error", *["confidence"] * confidence], kept)
    values = _free_names([".".join((*keys, "*")) if rest else dotted(keys) for keys, rest in columns], [*kept, *status])
    scored = [confidence and not rest and (bool(keys) or shape.exploded) for keys, rest in columns]
    scores = [f"{name}.confidence" for name, is_scored in zip(values, scored, strict=True) if is_scored]
    header = [*kept, *values, *status, *_free_names(scores, [*kept, *values, *status])]
    header += _free_names(["warnings"] * warnings, header)

    def lines(rows: Iterable[Sequence[object]]) -> bytes:
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter).writerows([_cell(value) for value in row] for row in rows)
        return _encoded(text.getvalue())

    def cells(row: InputRow, outcome: RowOutcome, item: int) -> list[object]:
        found = list(shape.cells(outcome.value, item))
        odds = outcome.confidence or {}
        return [
            *(row.fields.get(name) for name in kept),
            *(value for value, _ in found),
            outcome.finish_reason,
            outcome.error,
            *[odds.get("")] * confidence,
            *(odds.get(pointer or "") for (_, pointer), is_scored in zip(found, scored, strict=True) if is_scored),
            *["\n".join(outcome.warnings)] * warnings,
        ]

    def render(row: InputRow, outcome: RowOutcome) -> bytes:
        return lines(cells(row, outcome, item) for item in range(shape.row_count(outcome.value)))

    return Layout(b"\xef\xbb\xbf" * bom + lines([header]), render, ["csv", header, repr(shape), delimiter, bom])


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
    if value is None:
        return ""
    if not isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    if _FORMULA_START.match(value) and not _NEGATIVE_NUMBER.fullmatch(value):
        return "'" + value
    return value


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")  # JSON input can hold half a surrogate pair.
