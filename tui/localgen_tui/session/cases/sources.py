"""Makes cases of a table or a folder, read as `localgen batch` reads them, or of one document."""

import itertools
import json
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import localgen
from localgen.tables.cells import cell_text
from localgen.tables.reading import DOCUMENT_SUFFIXES, TABLE_FORMATS, TableReader
from localgen.tables.rows import InputRow
from localgen_tui.session.cases.case import NAMING_COLUMNS, Case
from localgen_tui.session.cases.case_job import CaseJob
from localgen_tui.session.cases.saved_tables import SavedTable
from localgen_tui.session.cases.time_left import RunProgress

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


class Opening:
    """One reading of an origin, which another thread can follow and stop."""

    def __init__(self, origin: Origin, known: Iterable[Case] = ()) -> None:
        """A file that is among the `known` cases, unchanged, is not read again."""
        self.origin, self.progress, self.cancel = origin, RunProgress(0), threading.Event()
        self._known = {case.row.file_digest: case.row for case in known if case.row.file_digest and not case.row.error}
        self.remarks: list[str] = []
        self.job: CaseJob | None = None
        """That of a table which the workbench wrote."""

    def cases(self, wanted: Sequence[str] = (), jobs: Sequence[CaseJob] = ()) -> list[Case]:
        """Such a table has its labels, and the first of `jobs` that fits it."""
        origin = self.origin
        if origin.kind == "document":
            document = localgen.read_document(origin.path, encoding=origin.options.get("encoding"), cancel=self.cancel)
            self.remarks += document.warnings
            return [Case(origin.path.name, InputRow.of_document(document, {"file": origin.path.name}))]
        with TableReader(**origin.options, wanted=wanted, lazy=True).open(str(origin.path)) as source:
            self.progress.total = min(source.count, MOST_CASES)
            saved = SavedTable.of(source) if jobs else None
            self.job = saved.job(jobs) if saved else None
            plain = (Case("", row) for row in self._loaded(source.rows()))
            found = itertools.islice(saved.cases(self.job) if saved and self.job else plain, MOST_CASES)
            cases = [
                replace(case, name=_name(case.row, number), row=_storable(case.row))
                for number, case in enumerate(found, 1)
            ]
            if not cases:
                raise localgen.InputError("it was stopped before a file was read")
            if source.count > len(cases) and not self.job:
                self.remarks.append(
                    f"these are {len(cases):,} of the {source.count:,} rows; the batch (b) runs them all"
                )
            elif source.count > len(cases) == MOST_CASES:
                self.remarks.append(f"these are only the first {MOST_CASES:,} of its rows")
            self.remarks += [*(saved.remarks if saved else ()), *source.warnings, *source.notes]
            return cases

    def _loaded(self, rows: Iterable[InputRow]) -> Iterator[InputRow]:
        for row in rows:
            if known := self._known.get(row.file_digest):
                yield known
            elif not (row.read and self.cancel.is_set()):
                yield row.loaded()
            self.progress.add(1)


def row_key(row: InputRow) -> object:
    """The same for a row of the input and the case that was made of it."""
    return (
        row.fields["file"]
        if row.read or (row.document and "file" in row.fields) or row.file_digest
        else _storable(row).digest()
    )


def merged(known: list[Case], read: list[Case], text_of: Callable[[Case], str]) -> list[Case]:
    """The cases of a file that is read again. One that gives the model the same text is the same case.

    One that the file has lost stays, at the end, if it was typed or has labels.
    """
    unmatched, matches = dict.fromkeys(known), dict[Case, Case]()

    def same_file(case: Case) -> object:
        """An earlier localgen read other text from it, and did not note what the file held."""
        is_file = case.name == case.row.fields.get("file") and (not case.id or not case.row.file_digest)
        return case.name if is_file else case

    for key in (lambda case: case.row.digest(), text_of, same_file):
        waiting: dict[object, list[Case]] = {}
        for case in reversed(unmatched):
            waiting.setdefault(key(case), []).append(case)
        for case in read:
            if case not in matches and (found := waiting.get(key(case))):
                matches[case] = found.pop()
                del unmatched[matches[case]]
    for case in read:
        case.in_file = {key: label.value for key, label in case.labels.items()}
    fresh = [_as_before(case, old) if (old := matches.get(case)) else case for case in read]
    return fresh + [case for case in unmatched if case.labels or case.is_typed]


def _as_before(case: Case, old: Case) -> Case:
    """Of the file's labels, those count that have changed there since it was last read."""
    is_edited = not case.cells_in_file or case.cells_in_file != old.cells_in_file  # Else only the schema has changed.
    news = {
        key: label
        for key, label in case.labels.items()
        if (is_edited and old.in_file[key] != label.value if key in old.in_file else key not in old.labels)
    }
    known = old if old.labels or old.proposed or old.in_file else case
    known = replace(known, labels=old.labels | news, in_file=case.in_file, cells_in_file=case.cells_in_file)
    return replace(known, name=case.name, row=case.row, id=old.id, is_typed=False)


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
