"""CSV as spreadsheets save it: any common delimiter, a title above the header, blank rows."""

import csv
import itertools
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from localgen import InputError
from localgen.batch.rows import MAX_ROW_LENGTH, InputRow, plain_name
from localgen.batch.template import TEXT_COLUMNS

DELIMITERS = ",;\t|"

_HEADER_SEARCH_ROWS = 50
_ONE_COLUMN = "\x1f"  # Stands in for the delimiter where there is none, so that commas stay in the text.
_NAME = re.compile(r"[^\W\d][\w-]*( [\w()-]+)?")
_DECLARED_DELIMITER = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)


@dataclass(frozen=True)
class CsvRow:
    line: int
    cells: list[str]
    error: str | None = None

    @property
    def filled(self) -> int:
        return sum(1 for cell in self.cells if cell.strip())


@dataclass(frozen=True)
class Header:
    delimiter: str
    row: CsvRow

    def rows(self, lines: Iterable[str]) -> Iterator[InputRow]:
        names = self.names()
        width = max(index + 1 for index, cell in enumerate(self.row.cells) if cell.strip())
        for row in csv_rows(lines, self.delimiter):
            if row.line <= self.row.line:
                continue
            fields = {
                name: cell
                for name, title, cell in zip(names, self.row.cells, row.cells, strict=False)
                if title.strip() or cell.strip()
            }
            error = row.error
            if not error and (len(row.cells) < width or any(cell.strip() for cell in row.cells[len(names) :])):
                error = (
                    f"line {row.line} has {len(row.cells)} cells and the header has {width}; "
                    "a cell that holds the delimiter or a line break needs double quotes"
                )
            yield InputRow(fields, error)

    def names(self) -> list[str]:
        names: dict[str, None] = {}
        for number, cell in enumerate(self.row.cells, 1):
            name = cell.strip() or f"column {number}"
            while name in names:
                name += f" (column {number})"
            names[name] = None
        return list(names)


def csv_rows(lines: Iterable[str], delimiter: str) -> Iterator[CsvRow]:
    """The rows that are not blank. A stray quote spoils only its own line, not the lines that it swallows."""
    csv.field_size_limit(MAX_ROW_LENGTH)
    source = enumerate(lines, 1)
    put_back: deque[tuple[int, str]] = deque()
    taken: list[tuple[int, str]] = []

    def feed() -> Iterator[str]:
        while item := put_back.popleft() if put_back else next(source, None):
            taken.append(item)
            yield item[1]

    while True:
        try:
            for cells in csv.reader(feed(), delimiter=delimiter, strict=True, skipinitialspace=delimiter != " "):
                row = CsvRow(taken[0][0], cells)
                taken.clear()
                if row.filled:
                    yield row
            return
        except csv.Error:
            number, line = taken[0]
            put_back.extendleft(reversed(taken[1:]))
            taken.clear()
            # Many programs write tab-separated files with no quoting at all.
            unquoted = delimiter in ("\t", _ONE_COLUMN) and line.count('"') % 2 == 0
            error = None if unquoted else f"line {number} has a double quote that is not closed at the end of its cell"
            yield CsvRow(number, line.removesuffix("\n").split(delimiter), error)


def find_header(sample: list[str], wanted: Sequence[str], delimiter: str | None, header_line: int | None) -> Header:
    """Finds the row that names the wanted columns; failing that, the first one that is as wide as the table."""
    if sample and (declared := _DECLARED_DELIMITER.fullmatch(sample[0])):
        delimiter, sample = delimiter or declared[1], ["\n", *sample[1:]]
    if header_line:
        sample = ["\n"] * (header_line - 1) + sample[header_line - 1 :]
    tables = {each: list(csv_rows(sample, each)) for each in delimiter or DELIMITERS}
    if not all(tables.values()) and not any(line.strip(DELIMITERS + " \n") for line in sample):
        raise InputError("there is no header row")
    depth = 1 if header_line else _HEADER_SEARCH_ROWS
    for names in [wanted] if wanted else [[name] for name in TEXT_COLUMNS]:
        if found := _headers_with(names, tables, depth):
            header = _only(found)
            _refuse_repeats(header, names)
            return Header(delimiter, header.row) if delimiter else header
    if found := _headers_by_shape(tables, depth):
        return _only(found)
    header = Header(delimiter or _ONE_COLUMN, next(csv_rows(sample, delimiter or _ONE_COLUMN)))
    name = header.row.cells[0].strip()
    if not header_line and not _NAME.fullmatch(name):
        raise InputError(
            f"line {header.row.line} ({name[:40]!r}) does not look like a column's name. "
            "Give the header's line with --header-row, or use --input-format lines if there is no header"
        )
    return header


def _headers_with(names: Sequence[str], tables: dict[str, list[CsvRow]], depth: int) -> list[Header]:
    wanted = {plain_name(name) for name in names}
    found = []
    for delimiter, table in tables.items():
        for row in itertools.islice(table, depth):
            if wanted <= set(map(plain_name, row.cells)):
                if len(row.cells) > 1:
                    found.append(Header(delimiter, row))
                    break
                if not any(header.delimiter == _ONE_COLUMN for header in found):
                    found.append(Header(_ONE_COLUMN, row))
    return found


def _headers_by_shape(tables: dict[str, list[CsvRow]], depth: int) -> list[Header]:
    fits: list[tuple[int, Header]] = []
    for delimiter, table in tables.items():
        widths = Counter(len(row.cells) for row in table)
        for row in itertools.islice(table, depth):
            count = widths[len(row.cells)]
            wide = row.filled > max(1, len(row.cells) / 2) and (depth == 1 or count >= len(table) / 2)
            if wide and (row is table[0] or all(_NAME.fullmatch(cell.strip()) for cell in row.cells if cell)):
                fits.append((count, Header(delimiter, row)))
                break
    first = min((header.row.line for _, header in fits), default=0)
    fits = [(count, header) for count, header in fits if header.row.line == first]
    return [header for count, header in fits if count == max(count for count, _ in fits)]


def _only(headers: list[Header]) -> Header:
    first, *others = headers
    if not others:
        return first
    if first.row.line != others[0].row.line:
        lines = sorted((first.row.line, others[0].row.line))
        raise InputError(f"the header could be line {lines[0]} or line {lines[1]}; say which with --header-row")
    raise InputError(
        f"the delimiter could be {first.delimiter!r} or {others[0].delimiter!r}; say which with --delimiter"
    )


def _refuse_repeats(header: Header, names: Sequence[str]) -> None:
    counts = Counter(cell.strip() for cell in header.row.cells)
    for cell, count in counts.items():
        if count > 1 and plain_name(cell) in map(plain_name, names):
            raise InputError(f"line {header.row.line} has {count} columns named {cell!r}; rename all but one")
