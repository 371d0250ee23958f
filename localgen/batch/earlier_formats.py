"""Jobs that an earlier localgen started. Each reads its input, and writes its rows, as it did at its start."""

import contextlib
import csv
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO, ClassVar
from urllib.parse import unquote

import localgen
from localgen.batch.destination import Destination
from localgen.batch.job_format import JobFormat, flag
from localgen.batch.layouts import LABELLED, VERDICT, Layout
from localgen.batch.output import own_files
from localgen.constraints import Outline
from localgen.tables.cells import SpelledNumber, unguarded
from localgen.tables.columns import Column, Keys, named_columns
from localgen.tables.csv_rows import CsvRow, Header
from localgen.tables.headers import HeaderSearch
from localgen.tables.reading import InputTable, TableReader
from localgen.tables.rereading import Rows
from localgen.tables.rows import InputRow
from localgen.tasks.journal import Journal
from localgen.tasks.task import Task

_ENTITIES = """{
  "type": "object",
  "properties": {
    "people": {"type": "array", "items": {"type": "string", "minLength": 1}, "maxItems": 30},
    "organizations": {"type": "array", "items": {"type": "string", "minLength": 1}, "maxItems": 30},
    "places": {"type": "array", "items": {"type": "string", "minLength": 1}, "maxItems": 30}
  },
  "required": ["people", "organizations", "places"],
  "additionalProperties": false
}"""
_INVOICE = """{
  "type": "object",
  "properties": {
    "number": {"type": ["string", "null"]},
    "seller": {"type": ["string", "null"]},
    "date": {"type": ["string", "null"], "format": "date"},
    "currency": {"description": "ISO 4217 code", "type": ["string", "null"], "pattern": "^[A-Z]{3}$"},
    "items": {
      "type": "array",
      "items": {
        "type": "object",
        "properties": {
          "name": {"type": "string"},
          "quantity": {"type": ["number", "null"]},
          "unit_price": {"type": ["number", "null"]}
        },
        "required": ["name", "quantity", "unit_price"],
        "additionalProperties": false
      }
    },
    "total": {"type": ["number", "null"]}
  },
  "required": ["number", "seller", "date", "currency", "items", "total"],
  "additionalProperties": false
}"""
_FILE_NAME = re.compile(r"""\$ref["']?\s*:\s*["']?([^#"'\n,}]*[^#"'\s,}])""")


def format_of(target: Destination, schema: str | None = None, spelling: object = None) -> JobFormat:
    """That of the job that would be resumed. `schema` and `spelling` are the constraint's flags, as they were typed."""
    output = target.path
    if output and not target.overwrite and output.exists() and (progress := own_files(output)[1]).exists():
        with contextlib.closing(Journal(progress)) as journal:
            if journal.version < 3 and any(journal.entries()):
                return (_Format1 if journal.version == 1 else _Format2)(output, journal.fact("input"), schema, spelling)
    return JobFormat()


class _Reader2(TableReader):
    """It knew a file by its text, kept apostrophes, and took no number format but leading zeros."""

    def _rows(self, name: str, table: InputTable, stack: contextlib.ExitStack) -> Rows:
        rows = TableReader._rows(replace(self, lazy=False), name, table, stack)
        return lambda: (self._as_then(replace(row, file_digest=b"")) for row in rows())

    def _as_then(self, row: InputRow) -> InputRow:
        return row

    def _csv_rows(self, header: Header, lines: Iterator[str]) -> Iterator[InputRow]:
        return header.rows(lines, quoting=self.quoting)

    def _sheet_rows(self, file: BinaryIO, table: InputTable, value_of: Any = None) -> Iterator[InputRow]:
        from localgen.tables.workbook_rows import stored_value

        def as_then(cell: Any) -> object:
            is_code = type(cell.value) is int and cell.value >= 0 and re.fullmatch("00+", cell.number_format or "")
            return f"{cell.value:0{len(cell.number_format)}}" if is_code else stored_value(cell)

        return super()._sheet_rows(file, table, as_then)


class _Reader1(_Reader2):
    """It also trimmed blanks, respelled numbers, took any row with the wanted names for the header, and any file for
    plain text."""

    def _as_then(self, row: InputRow) -> InputRow:
        return replace(row, fields=_respelled(row.fields), untrimmed={})

    def _document(self, path: Path) -> localgen.Document:
        return localgen.Document(localgen.read_text(path, encoding=self.encoding).strip())

    def _csv_rows(self, header: Header, lines: Iterator[str]) -> Iterator[InputRow]:
        return (row for row in super()._csv_rows(header, lines) if row.error or any(row.fields.values()))

    def _header(self, search: HeaderSearch, sample: list[str], table: InputTable) -> Header:
        return super()._header(_AnyRow(**vars(search)), sample, table)

    def _below_header(self, rows: Rows, table: InputTable) -> Rows:
        return rows


class _AnyRow(HeaderSearch):
    def _may_be_header(self, row: CsvRow, above: list[CsvRow]) -> bool:
        return True

    def _is_wide(self, row: CsvRow, table: list[CsvRow], *, is_usual: bool) -> bool:
        return row.filled > max(1, len(row.cells) / 2) and (bool(self.line) or is_usual)


@dataclass(frozen=True)
class _Format2(JobFormat):
    output: Path
    input_digest: str
    schema: str | None = None
    spelling: object = None
    bundled: ClassVar = {"invoice": _INVOICE}
    """The bundled schemas that have changed since."""

    def task(self, task: Task) -> Task:
        for name, source in self.bundled.items():
            if task.constraint and task.constraint.source == localgen.library()[name].constraint().source:
                return task.replace(schema=localgen.json_schema(source, **task.constraint.options), method=task.method)
        return task

    def open_input(self, reader: TableReader, name: str) -> contextlib.AbstractContextManager[InputTable]:
        return _Reader2(**vars(reader)).open(name)

    def settings(self, task: Task, layout: Layout) -> dict[str, Any]:
        flags = task.arguments() | {"speculate": None, task.method: task.method != "generate" or None}
        flags["examples"] = [tuple(example) for example in task.examples] or None
        constraint = task.constraint
        return {
            "the prompt": task.prompt,
            "the constraint": constraint and (constraint.kind, constraint.source, self._texts(task), self.spelling),
            "the columns": _description(layout),
            **{flag(name): value for name, value in flags.items() if value is not None},
        }

    def is_read_anew(self, source: InputTable, changed: set[str]) -> bool:
        """More can be read now, and documents give another text: their names are compared with those in the output."""
        if changed <= {"failed"} or source.format != "folder":
            return changed <= {"failed"}
        with contextlib.suppress(localgen.InputError), TableReader(wanted=["file"]).open(str(self.output)) as done:
            names = dict.fromkeys(row.fields.get("file") for row in done.rows() if not row.error)
            return all(name == row.fields["file"] for name, row in zip(names, source.rows(), strict=False))
        return False

    def _texts(self, task: Task) -> list[str]:
        files = task.constraint.referenced_files if task.constraint else ()
        return [localgen.read_text(path, encoding=task.encoding) for path in files]


class _Format1(_Format2):
    encoding = "cp1252"
    bundled: ClassVar = {**_Format2.bundled, "entities": _ENTITIES}

    @contextlib.contextmanager
    def open_input(self, reader: TableReader, name: str) -> Iterator[InputTable]:
        """It refused those files of a folder that looked like another code page. If it had any, they are guessed."""
        with replace(_Reader1(**vars(reader)), encoding=reader.encoding or self.encoding).open(name) as table:
            if table.format != "folder" or table.digest == self.input_digest:
                yield table
                return
        with _Reader1(**vars(reader)).open(name) as table:
            yield table

    def layout(self, layout: Layout, task: Task, explode: str | None) -> Layout:
        """A table has no column for warnings, and one cell for an object behind an anchor or `$id`."""
        if layout.format == "jsonl":
            return layout
        with self.output.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            header = next(csv.reader(file, delimiter=layout.delimiter), [])[len(layout.kept) :]
        names = [unguarded(name).rpartition("output.")[2] for name in header]
        if "finish_reason" not in names:  # It was cut short.
            return replace(layout, warnings=False)
        outline, names = Outline.of(task.constraint), names[: names.index("finish_reason")]
        columns = [column for column, _ in named_columns(outline, names)] or [Column((), outline)]
        columns = [replace(each, keys=(*each.keys, 0)) if each.name == explode else each for each in columns]
        return replace(layout, columns=columns, warnings=False)

    def is_read_anew(self, source: InputTable, changed: set[str]) -> bool:
        return changed <= {"failed"}

    def _texts(self, task: Task) -> list[str]:
        """Of the files whose path stands after a `$ref`, whether used or not."""
        texts: dict[str, str] = {}
        waiting = [self.schema] if self.schema else []
        while waiting:
            if (path := os.path.abspath(waiting.pop())) not in texts and os.path.isfile(path):
                texts[path] = ""
                with contextlib.suppress(localgen.InputError):
                    texts[path] = localgen.read_text(path, encoding=self.encoding)
                waiting += [os.path.join(os.path.dirname(path), unquote(to)) for to in _FILE_NAME.findall(texts[path])]
        return list(texts.values())[1:]


def _respelled(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _respelled(member) for key, member in value.items()}
    if isinstance(value, SpelledNumber):
        return 0 if value.text == "-0" else float(value)
    return list(map(_respelled, value)) if isinstance(value, list) else value


def _description(layout: Layout) -> list[object]:
    """Journals hold a digest of its `ascii`."""
    if layout.format == "jsonl":
        more = [*["evidence"] * bool(layout.evidence), *VERDICT * layout.calibrated, *LABELLED * layout.labelled]
        return ["jsonl", list(layout.kept), layout.confidence, *more]
    header = replace(layout, calibrated=False).header
    table = [header, *[_shape(layout.columns)] * (not layout.labelled), *[layout.header] * layout.calibrated]
    return ["xlsx", table] if layout.format == "xlsx" else ["csv", *table, layout.delimiter, layout.bom]


def _shape(columns: Sequence[Column], keys: Keys = ()) -> str:
    steps = dict.fromkeys(each.keys[len(keys)] for each in columns if each.keys[:-1][: len(keys)] == keys != each.keys)
    if 0 in steps:
        return _shape(columns, (*keys, 0))
    fields = ", ".join(f"{step!r}: {_shape(columns, (*keys, step))}" for step in steps)
    has_cell = any(column.keys == keys for column in columns)
    return f"Shape(fields={{{fields}}}, has_cell={has_cell}, exploded={keys[-1:] == (0,)})"
