"""Finds a table's header and delimiter. Where there are two readings, it asks."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from localgen.errors import InputError
from localgen.tables.csv_rows import DELIMITERS, ONE_COLUMN, CsvRow, Header, csv_rows
from localgen.tables.rows import TEXT_COLUMNS, plain_name

_SEARCH_ROWS = 50
_MOST_TITLE_ROWS = 3
_NAME = re.compile(r"[^\W\d][\w-]*( [\w()-]+)?")
_DECLARED_DELIMITER = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_NUMBER = re.compile(r"[-+$€£]?\d[\d.,:/ TZ%-]*")
# What Qualtrics and SurveyMonkey write in the last row of a header.
_SURVEY_IDS = re.compile(r"""\{["']ImportId["']|Response ?ID$|Open-Ended Response$""")


@dataclass(frozen=True)
class HeaderSearch:
    wanted: Sequence[str]
    delimiter: str | None
    line: int | None
    quoting: bool = True

    def find(self, sample: list[str]) -> Header:
        """The row that names the wanted columns; failing that, the first one that is as wide as the table."""
        delimiter = self.delimiter
        if sample and (declared := _DECLARED_DELIMITER.fullmatch(sample[0])):
            delimiter, sample = delimiter or declared[1], ["\n", *sample[1:]]
        if self.line:
            sample = ["\n"] * (self.line - 1) + sample[self.line - 1 :]
        tables = {each: list(csv_rows(sample, each, quoting=self.quoting)) for each in delimiter or DELIMITERS}
        if not all(tables.values()) and not any(line.strip(DELIMITERS + " \n") for line in sample):
            raise InputError("there is no header row")
        for names in [self.wanted] if self.wanted else [[name] for name in TEXT_COLUMNS]:
            if found := self._with_names(names, tables):
                header = _only(found)
                _refuse_repeats(header, names)
                return Header(delimiter, header.row) if delimiter else header
        if found := self._by_shape(tables):
            return _only(found)
        delimiter = delimiter or ONE_COLUMN
        if (row := next(csv_rows(sample, delimiter, quoting=self.quoting), None)) is None:
            raise InputError("there is no header row")
        if not self.line and not _NAME.fullmatch(name := row.cells[0].strip()):
            raise InputError(
                f"line {row.line} ({name[:40]!r}) does not look like a column's name. "
                "Give the header's line with --header-row, or use --input-format lines if there is no header"
            )
        return Header(delimiter, row)

    def _candidates(self, table: list[CsvRow]) -> Iterator[tuple[int, CsvRow]]:
        return itertools.islice(enumerate(table), 1 if self.line else _SEARCH_ROWS)

    def _with_names(self, names: Sequence[str], tables: dict[str, list[CsvRow]]) -> list[Header]:
        wanted = {plain_name(name) for name in names}
        found = []
        for delimiter, table in tables.items():
            for index, row in self._candidates(table):
                if wanted <= set(map(plain_name, row.cells)) and self._may_be_header(row, table[:index]):
                    if len(row.cells) > 1:
                        found.append(Header(delimiter, row))
                        break
                    if not any(header.delimiter == ONE_COLUMN for header in found):
                        found.append(Header(ONE_COLUMN, row))
        return found

    def _may_be_header(self, row: CsvRow, above: list[CsvRow]) -> bool:
        """A cell of data may say "text" too. Then what stands above its row is no title, but the table itself."""
        has_numbers = any(_NUMBER.fullmatch(cell.strip()) for cell in row.cells)
        is_one_column = len(row.cells) == 1
        if is_one_column:
            may_be_data = len(above) > (_MOST_TITLE_ROWS if self.wanted else 1)
            rivals = [each for each in above if may_be_data or _has_only_names(each)]
        else:
            least = 2 if has_numbers else max(2, row.filled)
            rivals = [each for each in above if each.filled + each.has_index >= least or _is_like_header(each)]
        if not rivals:
            return True
        if has_numbers and not self.wanted:
            return False
        is_set_apart = above[-1].last_line + 1 < row.line and (len(above) == 1 or above[0].line + 1 == above[1].line)
        is_table = not is_one_column and (len(rivals) > 1 or (_is_like_header(rivals[0]) and not is_set_apart))
        if has_numbers or is_table or not (is_set_apart or (self.wanted and len(rivals) == 1)):
            raise _two_headers(rivals[0].line, row.line)
        return True

    def _by_shape(self, tables: dict[str, list[CsvRow]]) -> list[Header]:
        fits: list[tuple[int, Header]] = []
        for delimiter, table in tables.items():
            widths = Counter(len(row.cells) for row in table)
            for index, row in self._candidates(table):
                count = widths[len(row.cells)]
                if self._is_wide(row, table, is_usual=count >= len(table) / 2) and (not index or _has_only_names(row)):
                    fits.append((count, Header(delimiter, row)))
                    break
        first = min((header.row.line for _, header in fits), default=0)
        fits = [(count, header) for count, header in fits if header.row.line == first]
        return [header for count, header in fits if count == max(count for count, _ in fits)]

    def _is_wide(self, row: CsvRow, table: list[CsvRow], *, is_usual: bool) -> bool:
        if row.filled > max(1, len(row.cells) / 2) and (self.line or is_usual):
            return True
        if row is not table[0] or not is_usual or len(row.cells) == 1:
            return False
        if row.has_index and not self.line and table[1:] and table[1].filled > 1 and _has_only_names(table[1]):
            raise _two_headers(row.line, table[1].line)
        return bool(self.line) or row.has_index


def check_for_more_header(first_rows: Sequence[Sequence[str]]) -> str | None:
    """Surveys export two or three rows of header. Raises where that is sure, and gives a warning where it is likely."""
    for count in (2, 1):
        extra, data = first_rows[:count], first_rows[count:]
        advice = f"--skip-rows {count} leaves {'them' if count > 1 else 'it'} out, and --skip-rows 0 takes all for data"
        rows = "the two rows below the header" if count > 1 else "the row below the header"
        if len(extra) == count and any(_SURVEY_IDS.match(cell) for cell in extra[-1]):
            raise InputError(f"{rows} can only be more of a survey's header: {advice}")
        for column in range(min(map(len, first_rows), default=0)):
            below = [cell for row in data if (cell := row[column].strip())]
            is_numeric = len(below) >= 3 and all(map(_NUMBER.fullmatch, below))
            if is_numeric and all(re.fullmatch(r"\D{4,}|\D+ .*", row[column].strip()) for row in extra):
                return f"{rows} may be more of the header, with {extra[0][column][:40]!r} above numbers: {advice}"
    return None


def _has_only_names(row: CsvRow) -> bool:
    return all(_NAME.fullmatch(cell.strip()) for cell in row.cells if cell)


def _is_like_header(row: CsvRow) -> bool:
    """Unlike the titles of groups of columns, which repeat or have gaps between them."""
    names = {cell.strip() for cell in row.cells[: row.filled]} - {""}
    return len(names) == row.filled > 1 and _has_only_names(row)


def _two_headers(*lines: int) -> InputError:
    return InputError(f"the header could be line {min(lines)} or line {max(lines)}; say which with --header-row")


def _only(headers: list[Header]) -> Header:
    first, *others = headers
    if not others:
        return first
    if first.row.line != others[0].row.line:
        raise _two_headers(first.row.line, others[0].row.line)
    raise InputError(
        f"the delimiter could be {first.delimiter!r} or {others[0].delimiter!r}; say which with --delimiter"
    )


def _refuse_repeats(header: Header, names: Sequence[str]) -> None:
    counts = Counter(cell.strip() for cell in header.row.cells)
    for cell, count in counts.items():
        if count > 1 and plain_name(cell) in map(plain_name, names):
            raise InputError(f"line {header.row.line} has {count} columns named {cell!r}; rename all but one")
