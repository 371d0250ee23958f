"""Examples in a CSV file: a column for the text, and one for each field or for the whole value."""

import csv
import difflib
import io
import itertools
import json
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from localgen.errors import InputError
from localgen.files import DataError, parse_data
from localgen.prompting.example_values import Outline, ValueChecker
from localgen.values import ValueReader, value_kind

TEXT_KEYS = ("text", "prompt", "input", "file")
VALUE_KEYS = ("value", "label", "answer", "output")

_DELIMITERS = ",;\t|"
_HEADER_SEARCH_LINES = 50
_LONGEST_CELL = 16 << 20
_TRUTH = {
    **dict.fromkeys(("true", "yes", "y", "1", "wahr", "ja", "vrai", "oui", "verdadero", "vero", "waar"), True),
    **dict.fromkeys(("false", "no", "n", "0", "falsch", "nein", "faux", "non", "falso", "onwaar"), False),
}
_ABSENT = object()


def table_rows(text: str, checker: ValueChecker) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each row's number, as a spreadsheet shows it, with what a line of JSON would hold. Errors begin with the row."""
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    text = re.sub(r"\n```\s*\Z", "", text)  # The fence that opens it passes for a title.
    delimiter, header_line = _find_header(text, checker.outline)
    (_, header), *rows = _records("".join(io.StringIO(text).readlines()[header_line:]), delimiter, header_line)
    table = _Table(header, [cells for _, cells in rows], delimiter, checker)
    for number, cells in rows:
        try:
            yield number, table.row(cells)
        except InputError as error:
            raise InputError(f"row {number}: {error}") from None


def _plain_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def _find_header(text: str, outline: Outline) -> tuple[str, int]:
    """A title may stand above it."""
    for index, line in enumerate(itertools.islice(io.StringIO(text), _HEADER_SEARCH_LINES)):
        splits = {each: next(csv.reader([line], delimiter=each, skipinitialspace=True), []) for each in _DELIMITERS}
        for delimiter, cells in sorted(splits.items(), key=lambda split: -len(split[1])):
            names = set(filter(None, map(_plain_name, cells)))
            if len(names) > 1 and not names.isdisjoint(TEXT_KEYS):
                return delimiter, index
    wanted = ", ".join(outline.fields) or "value"
    raise InputError(f"no row names the columns; they must be text (or file), and {wanted}")


def _records(text: str, delimiter: str, skipped: int) -> Iterator[tuple[int, list[str]]]:
    number = skipped
    try:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True, skipinitialspace=True)
        for number, cells in enumerate(reader, skipped + 1):
            if any(cell.strip() for cell in cells):
                yield number, cells
    except csv.Error:
        raise InputError(f"row {number + 1} has a double quote that is not closed at the end of its cell") from None


class _Table:
    def __init__(self, header: list[str], rows: list[list[str]], delimiter: str, checker: ValueChecker) -> None:
        self._header = header
        self._width = max(index + 1 for index, cell in enumerate(header) if cell.strip())
        self._unused = {index: _plain_name(name) for index, name in enumerate(header) if name.strip()}
        self._checker = checker
        self._columns = dict(self._field_columns(checker.outline, ()))
        self._texts = {key: index for key in TEXT_KEYS if (index := self._take(key)) is not None}
        if not self._texts:
            raise InputError(f"a field has the name of the text's column; call that one of {', '.join(TEXT_KEYS)}")
        if self._columns:
            self._check_none_is_missing(checker.outline)
        else:
            self._columns = {(): self._value_column()}
        # The other cells settle what one leaves open, such as whether the day or the month comes first.
        cells = "\n".join(row[index] for row in rows for index in self._columns.values() if index < len(row))
        self._dates = ValueReader(cells)
        self._numbers = ValueReader(cells, "en") if delimiter == "," else self._dates

    def _take(self, name: str) -> int | None:
        found = [index for index, plain in self._unused.items() if plain == _plain_name(name)]
        found = [index for index in found if self._header[index].strip() == name] or found
        if len(found) > 1:
            raise InputError(f"{len(found)} columns are named {name!r}; rename all but one")
        return found[0] if found and self._unused.pop(found[0]) else None

    def _field_columns(self, outline: Outline, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], int]]:
        for key, field in outline.fields.items():
            name = ".".join((*path, key))
            if (index := self._take(name)) is not None:
                yield (*path, key), index
            elif any(plain.startswith(_plain_name(name) + ".") for plain in self._unused.values()):
                yield from self._field_columns(field, (*path, key))

    def _check_none_is_missing(self, outline: Outline) -> None:
        for key in outline.fields.keys() & outline.required - {path[0] for path in self._columns}:
            near = difflib.get_close_matches(_plain_name(key), self._unused.values(), 1)
            raise InputError(f"no column is named {key!r}" + "".join(f"; is it {name!r}?" for name in near))

    def _value_column(self) -> int:
        for key in VALUE_KEYS:
            if (index := self._take(key)) is not None:
                return index
        if len(self._unused) == 1 and not self._checker.outline.fields:
            return next(iter(self._unused))
        raise InputError(f"no column is named {' or '.join(map(repr, ['value', *self._checker.outline.fields][:6]))}")

    def row(self, cells: list[str]) -> dict[str, Any]:
        if len(cells) < self._width or any(cell.strip() for cell in cells[len(self._header) :]):
            raise InputError(
                f"it has {len(cells)} cells and the header has {self._width}; "
                "a cell that holds the delimiter or a line break needs double quotes"
            )
        value = self._value(cells, self._checker.outline, ()) if self._checker.is_json else cells[self._columns[()]]
        texts = {key: cells[index] for key, index in self._texts.items() if cells[index].strip()}
        return texts | {"value": self._blank(self._checker.outline, None) if value is _ABSENT else value}

    def _value(self, cells: list[str], outline: Outline, path: tuple[str, ...]) -> Any:
        if (index := self._columns.get(path)) is not None:
            try:
                return self._cell(cells[index].strip(), outline) if cells[index].strip() else _ABSENT
            except InputError as error:
                raise InputError(f"column {self._header[index].strip()}: {error}") from None
        if not any(column[: len(path)] == path for column in self._columns):
            return _ABSENT
        members = {key: self._value(cells, field, (*path, key)) for key, field in outline.fields.items()}
        if path and all(member is _ABSENT for member in members.values()):
            return _ABSENT
        for key in outline.required & members.keys():
            members[key] = self._blank(outline.fields[key], _ABSENT) if members[key] is _ABSENT else members[key]
        return {key: member for key, member in members.items() if member is not _ABSENT}

    @staticmethod
    def _blank(outline: Outline, otherwise: Any) -> Any:
        if "null" in outline.types:
            return None
        return [] if "array" in outline.types else {} if outline.fields else otherwise

    def _cell(self, cell: str, outline: Outline) -> Any:
        types = outline.types
        spellings = {each if isinstance(each, str) else json.dumps(each): each for each in outline.options}
        for found in ([cell] * (cell in spellings), [each for each in spellings if each.lower() == cell.lower()]):
            if len(found) == 1:
                return spellings[found[0]]
        if cell in ("null", "NULL") and "null" in types:
            return None
        if (cell[0] == "[" and "array" in types) or (cell[0] == "{" and ("object" in types or outline.fields)):
            try:
                return parse_data(cell)
            except DataError as error:
                raise InputError(error.reason) from None
        if "array" in types and "string" not in types:
            return [self._cell(item, outline.item) for item in _items(cell)]
        if "boolean" in types and cell.lower() in _TRUTH and (cell.isalpha() or types <= {"boolean", "null"}):
            return _TRUTH[cell.lower()]
        return self._number_or_moment(cell, outline) if value_kind(outline.schema) else cell

    def _number_or_moment(self, cell: str, outline: Outline) -> Any:
        kind = value_kind(outline.schema)
        is_number = kind in ("integer", "number")
        reading = (self._numbers if is_number else self._dates).read(cell, outline.schema)
        if is_number and reading.json:
            rests = (cell[:start] + cell[end:] for start, end in ValueReader(cell).spans("number"))
            if not any(re.fullmatch(r"[\s+,.'-]*(?:[A-Z]{3}|kr|zł|Kč)?[\s.]*", rest) for rest in rests):
                raise InputError(f"{cell[:60]!r} is not just a number")
        if reading.json is None or reading.warning:
            form = {"date": "2025-12-31", "time": "18:45:00", "date-time": "2025-12-31T18:45:00"}.get(str(kind))
            cause = (reading.problem or reading.warning or "").removesuffix(": give a locale to settle it")
            cause = cause.removesuffix("; give today's date to take the nearest")  # A cell is read with neither.
            raise InputError(f"{cause}; write it like {form or '1250 or 1.25'}" if reading.warning else cause)
        return json.loads(reading.json)


def _items(cell: str) -> list[str]:
    items = [item.strip() for item in re.split(r"[;|\n]", cell)]
    if len(items) == 1 and "," in cell:
        raise InputError(f"{cell[:60]!r} could be one item or several; end or part them with semicolons, or write JSON")
    return list(filter(None, items))
