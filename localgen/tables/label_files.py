"""The labels of a classification, with or without descriptions: from a file, or as a person types them."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from localgen.errors import InputError
from localgen.files import DataError, read_text
from localgen.files.jsonc import parse_json
from localgen.tables.cells import cell_text, unguarded
from localgen.tables.csv_rows import DELIMITERS, ONE_COLUMN, csv_rows
from localgen.tables.reading import TABLE_FORMATS, TableReader, naming
from localgen.tables.rows import listed, plain_name

_FORMS = "one label on each line, a table with the columns label and description, or a JSON object of descriptions"
_LABEL, _DESCRIPTION = ("label", "labels", "text"), ("description", "descriptions")


def read_label_file(name: str, encoding: str | None = None) -> dict[str, str]:
    """Each label's description, or "" for none. The content decides how a text file is read, not its extension."""
    suffix = Path(name).suffix.lower()
    with naming(name):
        if suffix in (".yaml", ".yml"):
            raise InputError(f"labels go in a file that has {_FORMS}")
        if TABLE_FORMATS.get(suffix) in ("xlsx", "parquet"):
            return _distinct(_in_table(name, TableReader()))
        return _distinct(_in_text(name, encoding))


def typed_labels(text: str) -> dict[str, str]:
    """One on each line, as "label" or "label: description", or all on one line between commas."""
    lines = [line for line in text.split("\n") if line.strip()]
    if len(lines) == 1 and ": " not in lines[0]:
        lines = [label for label in lines[0].split(",") if label.strip()]
    labels = _distinct(line.partition(": ")[::2] for line in lines)
    if len(labels) < 2:
        raise InputError("write two labels or more, each on a line or all between commas")
    return labels


def _distinct(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    found: dict[str, str] = {}
    for label, description in ((label.strip(), description.strip()) for label, description in pairs):
        if not label:
            raise InputError(f"the description {description[:40]!r} has no label")
        if found.setdefault(label, description) != description:
            raise InputError(f"the label {label!r} has two descriptions")
    if not found:
        raise InputError("there are no labels")
    return found


def _in_text(name: str, encoding: str | None) -> Iterable[tuple[str, str]]:
    text = read_text(name, encoding=encoding)
    if re.match(r'\s*(\{|\[\s*["{]|//|\[.*,.*\]\s*$)', text) or "json" in Path(name).suffix.lower():
        with contextlib.suppress(DataError):  # The reader of rows names the place.
            if isinstance(whole := parse_json(text), dict) and "label" not in whole:
                if not all(isinstance(each, str | None) for each in whole.values()):
                    raise InputError("each label's description must be a text")
                return [(label, description or "") for label, description in whole.items()]
        return _in_table(name, TableReader("jsonl", encoding))
    lines = text.splitlines(keepends=True)
    for delimiter in DELIMITERS:
        rows = [[cell for cell in row.cells if cell.strip()] for row in csv_rows(lines, delimiter, quoting=True)]
        if header := next((cells for cells in rows if len(cells) > 1 and {*map(plain_name, cells)} & {*_LABEL}), None):
            wanted = [cell for cell in header if plain_name(cell) in _LABEL][:1]
            if len(rows) > 1 or {*map(plain_name, header)} & {*_DESCRIPTION}:
                return _in_table(name, TableReader("csv", encoding, delimiter, wanted=wanted))
        if len(rows) == 1 and len(rows[0]) > 1:
            return [(unguarded(cell), "") for cell in rows[0]]
        if sum(len(cells) > 1 for cells in rows) > (0 if delimiter == "\t" else len(rows) / 2):
            raise _two_readings(delimiter)
    named = [line.partition(": ")[0] for line in lines if ": " in line and not line.startswith('"')]
    if len(set(named)) == len(named) > len(text.strip().splitlines()) / 2:
        raise _two_readings(":")
    labels = [row.cells[0].strip().rstrip(",;") for row in csv_rows(lines, ONE_COLUMN, quoting=True)]
    has_header = labels and plain_name(labels[0]) in (*_LABEL[:2], "category", "categories")
    return [(unguarded(label), "") for label in labels[bool(has_header) :] if label]


def _two_readings(mark: str) -> InputError:
    return InputError(
        f"its lines hold a {mark!r}, so each could be a label or a label and its description. "
        "Write a table under the header label,description, or put each label in double quotes"
    )


def _in_table(name: str, reader: TableReader) -> Iterator[tuple[str, str]]:
    with reader.open(name) as table:
        label, description = (
            next((column for column in table.columns if plain_name(column) in names), "")
            for names in (_LABEL, _DESCRIPTION)
        )
        if not label and len(table.columns) == 1 and table.format == "xlsx":  # It has no header.
            yield (label := table.columns[0]), ""
        if not label or (not description and len(table.columns) > 1):
            raise InputError(f"it has the columns {listed(table.columns)}; give {_FORMS}")
        for row in table.rows():
            if row.error:
                raise InputError(row.error)
            yield cell_text(row.fields.get(label)), cell_text(row.fields.get(description))
