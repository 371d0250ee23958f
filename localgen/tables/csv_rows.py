"""The rows of a CSV file as spreadsheets save it, and of any table below its header."""

import csv
import itertools
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from localgen.tables.cells import cell_text
from localgen.tables.rows import MAX_ROW_LENGTH, InputRow

DELIMITERS = ",;\t|"
ONE_COLUMN = "\x1f"  # Stands in for the delimiter where there is none, so that commas stay in the text.

_NO_QUOTES = "If quotes are ordinary characters in this file, add --no-quotes"


@dataclass(frozen=True)
class CsvRow:
    line: int
    number: int
    """As a spreadsheet counts."""
    cells: list[str]
    lines: list[str]
    """As they stand in the file."""
    error: str | None = None

    @property
    def last_line(self) -> int:
        return self.line + len(self.lines) - 1

    @property
    def filled(self) -> int:
        return sum(1 for cell in self.cells if cell.strip())

    @property
    def has_index(self) -> bool:
        """Whether only its first cells are empty, as in the header that pandas writes above row names."""
        return 0 < self.filled < len(self.cells) and all(cell.strip() for cell in self.cells[-self.filled :])


@dataclass(frozen=True)
class Header:
    delimiter: str
    row: CsvRow

    def rows(self, lines: Iterable[str], *, quoting: bool) -> Iterator[InputRow]:
        names = self.names()
        width = max(index + 1 for index, cell in enumerate(self.row.cells) if cell.strip())
        # In a file that is written "id, text", the blank is part of the delimiter.
        spaced = re.sub('"[^"]*"', "", self.row.lines[0]).count(self.delimiter + " ")
        rows = csv_rows(lines, self.delimiter, quoting=quoting, keeps_empty_cell=len(names) == 1)
        exact = not 0 < len(self.row.cells) - 1 <= spaced
        for row in rows:
            if row.line <= self.row.line or (width > 1 and row.cells == ["```"]):  # It ends a pasted table.
                continue
            fields = self._fields(names, row.cells)
            error = row.error
            if not error and (len(row.cells) < width or any(cell.strip() for cell in row.cells[len(names) :])):
                error = self._misfit(row, width)
            untrimmed = {
                name: cell
                for name, cell in zip(names, self._untrimmed(row, quoting) if exact else (), strict=False)
                if cell != fields.get(name) == cell.lstrip(" ")
            }
            doubts = self._joined_lines(row, width)
            if untrimmed and len(row.cells) > len(names):  # As in `1,good, cheap,` below three names.
                doubts += (self._misfit(row, width),)
            yield InputRow(fields, error, untrimmed, () if error else doubts, f"row {row.number}")

    def typed_rows(self, rows: Iterable[Sequence[object]]) -> Iterator[InputRow]:
        """Of a sheet, whose rows end at their last filled cell and cannot be split wrongly."""
        header, names = self, self.names()
        for number, cells in itertools.islice(enumerate(rows, 1), self.row.line, None):
            if len(cells) > len(names):
                header = replace(
                    self, row=replace(self.row, cells=self.row.cells + [""] * (len(cells) - len(self.row.cells)))
                )
                names = header.names()
            if any(cell_text(cell).strip() for cell in cells):
                fields = header._fields(names, [*cells, *[None] * (len(names) - len(cells))])
                yield InputRow(fields, place=f"row {number}")

    def names(self) -> list[str]:
        names: dict[str, None] = {}
        for number, cell in enumerate(self.row.cells, 1):
            name = cell.strip() or f"column {number}"
            while name in names:
                name += f" (column {number})"
            names[name] = None
        return list(names)

    def _fields(self, names: list[str], cells: Sequence[object]) -> dict[str, object]:
        named = zip(names, self.row.cells, cells, strict=False)
        return {name: cell for name, title, cell in named if title.strip() or cell_text(cell).strip()}

    def _untrimmed(self, row: CsvRow, quoting: bool) -> list[str]:
        if not any(line.startswith(" ") or self.delimiter + " " in line for line in row.lines):
            return []
        return next(csv.reader(row.lines, delimiter=self.delimiter, quotechar='"' if quoting else None))

    def _misfit(self, row: CsvRow, width: int) -> str:
        counts = f"{len(row.cells)} cells and the header has {width}"
        if len(row.lines) > 1:
            return f"quotes join lines {row.line} to {row.last_line} into a row, which has {counts}. {_NO_QUOTES}"
        return f"line {row.line} has {counts}; a cell that holds the delimiter or a line break needs double quotes"

    def _joined_lines(self, row: CsvRow, width: int) -> tuple[str, ...]:
        """Two stray quotes, as in `"Best buy` and `15"`, make one valid row of all the lines between them."""
        lines = [line.split(self.delimiter) for line in row.lines if line.strip()]
        if len(lines) < 2:
            return ()
        fitting = [cells for cells in lines if len(cells) == len(row.cells)]
        # Text has line breaks and commas of its own, but seldom tabs.
        has_tabs = self.delimiter == "\t" and any("\t" in cell and "\n" in cell for cell in row.cells)
        is_numbered = width > 1 and all(re.search(r"\d$", cells[0]) for cells in fitting)
        is_telling = width > 2 or (width == 2 and len(fitting) > 2) or is_numbered or re.search(r'\d"', row.lines[-1])
        if not (has_tabs or (len(fitting) > len(lines) / 2 and is_telling)):
            return ()
        return (
            f"a quote on line {row.line} and one on line {row.last_line} make one row of {len(lines)} lines "
            f"that look like rows. {_NO_QUOTES}",
        )


def csv_rows(
    lines: Iterable[str], delimiter: str, *, quoting: bool, keeps_empty_cell: bool = False
) -> Iterator[CsvRow]:
    """The rows that are not blank. A stray quote spoils only its own line, not the lines that it swallows.

    A line of just two quotes is how pandas writes a missing value in a table of one column.
    """
    csv.field_size_limit(MAX_ROW_LENGTH)
    source, numbers = enumerate(lines, 1), itertools.count(1)
    put_back: deque[tuple[int, str]] = deque()
    taken: list[tuple[int, str]] = []
    quote, trims = '"' if quoting else None, delimiter != " "

    def feed() -> Iterator[str]:
        while item := put_back.popleft() if put_back else next(source, None):
            taken.append(item)
            yield item[1]

    while True:
        try:
            for cells in csv.reader(feed(), delimiter=delimiter, strict=True, skipinitialspace=trims, quotechar=quote):
                row = CsvRow(taken[0][0], next(numbers), cells, [line for _, line in taken])
                taken.clear()
                if row.filled or (keeps_empty_cell and row.lines[0].strip() == '""'):
                    yield row
            return
        except csv.Error:
            number, line = taken[0]
            put_back.extendleft(reversed(taken[1:]))
            taken.clear()
            # Many programs write tab-separated files with no quoting at all.
            unquoted = delimiter in ("\t", ONE_COLUMN) and line.count('"') % 2 == 0
            error = f"line {number} has a double quote that is not closed at the end of its cell. {_NO_QUOTES}"
            cells = line.removesuffix("\n").split(delimiter)
            yield CsvRow(number, next(numbers), cells, [line], None if unquoted else error)
