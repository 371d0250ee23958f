"""Makes cases of a table or a folder, read as `localgen batch` reads them, or of one document."""

import itertools
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import localgen
from localgen.tables.cells import cell_text
from localgen.tables.reading import DOCUMENT_SUFFIXES, TABLE_FORMATS, TableReader
from localgen.tables.rows import InputRow
from localgen_tui.session.cases.case import NAMING_COLUMNS, Case

OriginKind = Literal["rows", "document", "task"]

MOST_CASES = 5000


@dataclass(frozen=True)
class Origin:
    path: Path
    kind: OriginKind = "rows"
    options: Mapping[str, Any] = field(default_factory=dict)
    """Fields of `TableReader`."""


def kind_of(path: Path) -> OriginKind | None:
    """None for a text file, which may be one document or hold a text on each line."""
    if path.is_dir():
        return "task" if (path / "task.json").is_file() else "rows"
    if not path.exists():
        raise localgen.InputError(f"there is no file or folder {path}")
    if not path.is_file():
        raise localgen.InputError(f"{path} is not a regular file")
    suffix = path.suffix.lower()
    return "document" if suffix in DOCUMENT_SUFFIXES else "rows" if suffix in TABLE_FORMATS else None


def read_cases(origin: Origin, wanted: Sequence[str] = ()) -> tuple[list[Case], list[str]]:
    """The cases, and what the user should know of how they were read."""
    if origin.kind == "document":
        document = localgen.read_document(origin.path, encoding=origin.options.get("encoding"))
        row = InputRow.of_document(document, {"file": origin.path.name})
        return [Case(origin.path.name, row)], list(document.warnings)
    with TableReader(**origin.options, wanted=wanted, lazy=True).open(str(origin.path)) as source:
        rows = enumerate(map(InputRow.loaded, itertools.islice(source.rows(), MOST_CASES)), 1)
        cases = [Case(_name(row, number), _storable(row)) for number, row in rows]
        cut = f"these are the first {MOST_CASES:,} of {source.count:,} rows; Copy as batch command runs them all"
        return cases, [*[cut] * (source.count > MOST_CASES), *source.warnings, *source.notes]


def merged(known: list[Case], read: list[Case], text_of: Callable[[Case], str]) -> list[Case]:
    """The cases of a file that is read again. One that gives the model the same text is the same case.

    One that the file has lost stays, at the end, if it was typed or has labels.
    """
    unmatched, matches = dict.fromkeys(known), dict[Case, Case]()
    for key in (lambda case: case.row.digest(), text_of):
        waiting: dict[object, list[Case]] = {}
        for case in reversed(unmatched):
            waiting.setdefault(key(case), []).append(case)
        for case in read:
            if case not in matches and (found := waiting.get(key(case))):
                matches[case] = found.pop()
                del unmatched[matches[case]]
    fresh = [
        replace(case, id=old.id, labels=case.labels | old.labels, is_example=case.is_example or old.is_example)
        if (old := matches.get(case))
        else case
        for case in read
    ]
    return fresh + [case for case in unmatched if case.labels or case.is_typed]


def _name(row: InputRow, number: int) -> str:
    named = {name.casefold(): value for name, value in row.fields.items()}
    return next((text for key in NAMING_COLUMNS if (text := cell_text(named.get(key)).strip())), str(number))


def _storable(row: InputRow) -> InputRow:
    """Dates and spelled numbers become the text that a prompt shows for them."""
    fields = {
        name: json.loads(cell_text(value)) if isinstance(value, dict | list) else cell_text(value)
        for name, value in row.fields.items()
    }
    return replace(row, fields=fields)
