"""Opens a table, whatever its format, and reads it through once before any work starts."""

import contextlib
import hashlib
import io
import itertools
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, BinaryIO

from localgen.documents import DOCUMENT_SUFFIXES, Document, read_document
from localgen.errors import InputError
from localgen.files import open_text
from localgen.tables import json_rows
from localgen.tables.cells import cell_text, unguarded
from localgen.tables.csv_rows import DELIMITERS, Header
from localgen.tables.folder_rows import folder_rows
from localgen.tables.headers import HeaderSearch, check_for_more_header
from localgen.tables.parquet_rows import parquet_rows
from localgen.tables.rereading import FileWatch, Rows, scratch_file, spooled
from localgen.tables.rows import (
    TEXT_COLUMNS,
    InputRow,
    bounded_lines,
    find_column,
    has_status,
    no_such_column,
    plain_name,
)

__all__ = ["DOCUMENT_SUFFIXES", "TABLE_FORMATS", "InputTable", "TableReader", "naming"]

TABLE_FORMATS = {
    **dict.fromkeys((".csv", ".tsv"), "csv"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".xlsx", ".xlsm"), "xlsx"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
}

_MOST_COLUMNS = 10_000
_SAMPLE_LINES = 500
_SAMPLE_LENGTH = 1 << 20
_SAMPLE_ROWS = 20
_WARNINGS_SHOWN = 5
_AS_DOCUMENT = "put it in a folder and give that, or use `localgen extract`"


@dataclass
class InputTable:
    name: str
    rows: Rows = lambda: iter(())
    format: str = "folder"
    delimiter: str | None = None
    columns: list[str] = field(default_factory=list)
    count: int = 0
    digest: str = ""
    """Of the rows as read, so that saving the file in another encoding does not change it."""
    has_pages: bool = False
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    check_unchanged: Callable[[], None] = lambda: None

    def kept_columns(self, chosen: Sequence[str]) -> list[str]:
        """The columns that go to the output."""
        kept = []
        for names in chosen:
            for name in [names] if find_column(names, self.columns) else names.split(","):
                if (column := find_column(name, self.columns)) is None:
                    raise no_such_column(name, self.columns)
                kept.append(column)
        return list(dict.fromkeys(kept)) or (["file"] if self.format == "folder" else self.columns)


@dataclass(frozen=True)
class TableReader:
    """Its fields settle what a file leaves in doubt."""

    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header_row: int | None = None
    skip_rows: int | None = None
    """Below the header."""
    quoting: bool = True
    sheet: str | None = None
    wanted: Sequence[str] = ()
    """Columns that the job names. They tell a header from a title."""
    ignored: Sequence[Path] = ()
    """The job's own files, which may lie in an input folder."""
    may_be_lines: bool = True
    lazy: bool = False
    """Leaves the files of a folder unread, until their rows are `loaded`."""

    @contextlib.contextmanager
    def open(self, name: str) -> Iterator[InputTable]:
        """`name` is a file, a folder, or "-" for standard input."""
        table = InputTable("standard input" if name == "-" else name)
        with contextlib.ExitStack() as stack:
            with naming(table.name):
                table.rows = self._rows(name, table, stack)
                _survey(table)
            yield table

    def _rows(self, name: str, table: InputTable, stack: contextlib.ExitStack) -> Rows:
        path = Path(name)
        if name != "-" and path.is_dir():
            files = list(folder_rows(path, self.ignored, self._document))
            if not self.lazy:
                return stack.enter_context(spooled(row.loaded() for row, _ in files))
            table.columns, table.has_pages = ["file", "text"], any(is_pdf for _, is_pdf in files)
            return lambda: (row for row, _ in files)
        if name != "-" and not path.exists():
            raise InputError("no such file")
        if name == "-" or not path.is_file():  # A pipe can be read only once.
            pipe = sys.stdin.buffer if name == "-" else stack.enter_context(path.open("rb"))
            copy = stack.enter_context(scratch_file(iter(lambda: pipe.read(1 << 20), b"")))
            rows = self._file_rows(path, lambda: _reopened(copy, table.name), table, stack)
            return stack.enter_context(spooled(rows()))
        watch = FileWatch(path, name)
        table.check_unchanged = watch.check
        return watch.guard(self._file_rows(path, lambda: path.open("rb"), table, stack))

    def _file_rows(
        self, path: Path, opened: Callable[[], BinaryIO], table: InputTable, stack: contextlib.ExitStack
    ) -> Rows:
        kind = self.format or TABLE_FORMATS.get(path.suffix.lower())
        if kind in ("xlsx", "parquet"):
            table.format = kind
            with opened() as file:
                typed = self._sheet_rows(file, table) if kind == "xlsx" else parquet_rows(file)
                return self._below_header(stack.enter_context(spooled(typed)), table)
        if kind is None and path.suffix.lower() in (".html", ".htm", ".xhtml", ".eml", ".mht", ".mhtml"):
            table.warnings.append(f"each line of {table.name} is a row, markup and all. For its text, {_AS_DOCUMENT}")
        elif kind is None and path.suffix.lower() in DOCUMENT_SUFFIXES:
            raise InputError(f"{table.name} is one document, not a table: {_AS_DOCUMENT}")
        with opened() as file, open_text(file, encoding=self.encoding) as stream:
            encoding = stream.encoding
            sample = _first_lines(bounded_lines(stream), self.header_row or 0)

        def lines() -> Iterator[str]:
            with io.TextIOWrapper(opened(), encoding) as stream:
                try:
                    yield from bounded_lines(stream)
                except UnicodeError:
                    raise InputError(f"{table.name} changed while it was being read") from None

        if not (filled := [line.strip(" \n") for line in sample if line.strip()]):
            raise InputError("there are no rows")
        table.format = kind = kind or self._format_of(filled)
        if kind != "csv" and (self.skip_rows is not None or not self.quoting):
            raise InputError("--skip-rows and --no-quotes are for a table with a header, and this is read as none")
        if kind == "lines":
            return lambda: _line_rows(lines())
        if kind == "jsonl" and filled[0].startswith("[") and (len(filled) == 1 or not filled[0].endswith("]")):
            return lambda: json_rows.rows_of_array("".join(lines()))
        if kind == "jsonl" and filled[0] == "{":
            raise InputError(
                "it starts with an object that is spread over lines. Give one object a line, or one array of them; "
                "`jq -c` writes that form"
            )
        if kind == "jsonl":
            return lambda: json_rows.rows_of_lines(lines())
        header = self._header(HeaderSearch(self.wanted, self.delimiter, self.header_row, self.quoting), sample, table)
        table.delimiter = header.delimiter
        return self._below_header(lambda: self._csv_rows(header, lines()), table)

    def _document(self, path: Path) -> Document:
        return read_document(path, encoding=self.encoding)

    def _csv_rows(self, header: Header, lines: Iterator[str]) -> Iterator[InputRow]:
        rows = header.rows(lines, quoting=self.quoting)
        return map(_unguarded, rows) if has_status(header.names()) else rows

    def _sheet_rows(self, file: BinaryIO, table: InputTable, value_of: Any = None) -> Iterator[InputRow]:
        from localgen.tables.workbook_rows import sheet_rows, shown_value

        with contextlib.closing(sheet_rows(file, self.sheet, table.warnings, value_of or shown_value)) as rows:
            first = list(itertools.islice(rows, (self.header_row or 0) + _SAMPLE_LINES))
            texts = [[" ".join(cell_text(cell).split()) for cell in cells] for cells in first]
            width = max((index for cells in texts for index, cell in enumerate(cells) if cell), default=0) + 1
            sample = ["\t".join((cells + [""] * width)[:width]) + "\n" for cells in texts]
            header = self._header(HeaderSearch(self.wanted, "\t", self.header_row, quoting=False), sample, table)
            yield from header.typed_rows(itertools.chain(first, rows))

    def _header(self, search: HeaderSearch, sample: list[str], table: InputTable) -> Header:
        header = search.find(sample)
        if header.row.line > 1 and not self.header_row:
            table.notes.append(
                f"the header is line {header.row.line} of {table.name}; what stands above it is left out"
            )
        first, *others = header.names()
        if not (others or self.wanted or self.header_row or plain_name(first) in TEXT_COLUMNS):
            table.notes.append(f"{first!r} was read as the column's name; if it is a row, use --input-format lines")
        return header

    def _below_header(self, rows: Rows, table: InputTable) -> Rows:
        if self.skip_rows is None:
            first = [row for row in itertools.islice(rows(), _SAMPLE_ROWS) if not row.error]
            cells = [[cell_text(row.fields.get(name)) for name in first[0].fields] for row in first]
            table.warnings += filter(None, [check_for_more_header(cells)])
        return lambda: itertools.islice(rows(), self.skip_rows, None)

    def _format_of(self, lines: list[str]) -> str:
        """For a file whose extension does not tell."""
        if re.match(r'\{\s*"|\[\s*(\{|$)', lines[0]):
            return "jsonl"
        is_table = self.delimiter or self.header_row or self.skip_rows is not None or not self.quoting
        if is_table or not self.may_be_lines or {plain_name(name) for name in self.wanted} - {"line", "text"}:
            return "csv"
        cells = {plain_name(cell.strip('"')) for cell in re.split(f"[{DELIMITERS}]", lines[0])}
        tabs = {line.count("\t") for line in lines}
        if (len(cells) > 1 and cells & {"id", *TEXT_COLUMNS}) or (len(lines) > 1 and len(tabs) == 1 and 0 not in tabs):
            raise InputError(
                "this could be a table or plain lines; say which with --input-format csv or --input-format lines"
            )
        return "lines"


@contextlib.contextmanager
def naming(place: str) -> Iterator[None]:
    """Puts a file or a row before the message of an error."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(place):
            raise
        raise InputError(f"{place}: {error}") from None


def _survey(table: InputTable) -> None:
    columns = dict.fromkeys(table.columns)
    digest = hashlib.sha256()
    good = warned = 0
    first_error = None
    for row in table.rows():
        table.count += 1
        good += row.error is None
        first_error = first_error or row.error
        table.has_pages |= bool(row.document and row.document.page_starts)
        warned += bool(row.warnings)
        if row.warnings and warned <= _WARNINGS_SHOWN:
            table.warnings.append(f"{row.fields['file'] if row.document else table.name}: {'; '.join(row.warnings)}")
        digest.update(row.identity())
        columns.update(dict.fromkeys(row.fields))
        if len(columns) > _MOST_COLUMNS:
            raise InputError(f"there are more than {_MOST_COLUMNS:,} different columns")
    if not good:
        raise InputError(f"no row can be read: {first_error}" if table.count else "there are no rows")
    if warned > _WARNINGS_SHOWN:
        table.warnings.append(f"in all, {warned:,} rows have such a warning; the output shows each")
    table.columns, table.digest = list(columns), digest.hexdigest()


def _reopened(file: BinaryIO, name: str) -> BinaryIO:
    file.seek(0)
    raw = io.FileIO(file.fileno(), closefd=False)
    raw.name = name  # For messages.
    return io.BufferedReader(raw)


def _unguarded(row: InputRow) -> InputRow:
    """What localgen wrote has an apostrophe before all that a spreadsheet would take for a formula."""
    return replace(row, fields={unguarded(name): unguarded(cell) for name, cell in row.fields.items()})


def _line_rows(lines: Iterator[str]) -> Iterator[InputRow]:
    for number, line in enumerate(lines, 1):
        if text := line.strip():
            yield InputRow({"line": number, "text": text}, untrimmed={"text": line.removesuffix("\n")})


def _first_lines(lines: Iterator[str], at_least: int) -> list[str]:
    sample = list(itertools.islice(lines, at_least))
    count = size = 0
    while count < _SAMPLE_LINES and size < _SAMPLE_LENGTH and (line := next(lines, "")):
        sample.append(line)
        count, size = count + (not line.isspace()), size + len(line)
    return sample
