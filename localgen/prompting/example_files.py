"""`examples=`: pairs of a text and its answer, from a list or a file."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from localgen.constraints import Constraint
from localgen.documents import read_document
from localgen.errors import InputError
from localgen.files import DataError, read_text
from localgen.files.jsonc import parse_json
from localgen.prompting.example_tables import TEXT_KEYS, VALUE_KEYS, table_rows
from localgen.prompting.example_values import ValueChecker

_Rows = Iterator[tuple[str, Any]]


@dataclass(frozen=True)
class Example:
    """Unpacks as the pair (text, value)."""

    text: str
    value: Any
    """Plain JSON or, under another kind of constraint, the answer's text."""
    place: str
    """For messages: "shots.csv, row 3"."""

    def __iter__(self) -> Iterator[Any]:
        return iter((self.text, self.value))


def read_examples(
    examples: Iterable[Any] | os.PathLike[str] | None,
    constraint: Constraint[Any] | None = None,
    *,
    encoding: str | None = None,
) -> list[Example]:
    """Reads (text, value) pairs, or the Path of a JSON Lines or CSV file, and checks each value.

    Raises InputError, with the row, the field and the cause.
    """
    checker, folder = ValueChecker(constraint), Path()
    if isinstance(examples, os.PathLike):
        rows, folder = _in_file(Path(examples), encoding, checker), Path(examples).parent
    elif isinstance(examples, str | bytes | Mapping) or not isinstance(examples, Iterable | None):
        raise InputError(
            f"examples must be a list of (text, value) pairs or a pathlib.Path, not a {type(examples).__name__}"
        )
    else:
        rows = ((f"examples[{index}]", row) for index, row in enumerate(() if examples is None else examples))
    found = []
    for place, row in rows:
        place = row.place if isinstance(row, Example) else place
        try:
            text, value = _pair(row)
            if isinstance(text, os.PathLike):
                text = read_document(folder / text, encoding=encoding).text
            if not isinstance(text, str):
                raise InputError(f"the text must be a string, not {text!r:.60}")
            found.append(Example(text, checker.checked(value), place))
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
    if isinstance(examples, os.PathLike) and not found:
        raise InputError(f"{os.fspath(examples)} has no examples")
    return found


def _pair(row: Any) -> tuple[Any, Any]:
    if isinstance(row, Example) or (isinstance(row, tuple | list) and len(row) == 2):
        text, value = row
        return text, value
    if not isinstance(row, Mapping):
        raise InputError(f"expected a text and its value, not {row!r:.60}")
    members = {str(key).strip().lower(): member for key, member in row.items()}
    text_key = next((key for key in TEXT_KEYS if members.get(key) is not None), None)
    value_key = next((key for key in VALUE_KEYS if key in members), None)
    if text_key is None or value_key is None:
        missing = "'text' or 'file'" if text_key is None else "'value'"
        raise InputError(f"it has no {missing}, only {', '.join(map(repr, list(row)[:10])) or 'nothing'}")
    text = members[text_key]
    return Path(text.strip()) if text_key == "file" and isinstance(text, str) else text, members[value_key]


def _in_file(path: Path, encoding: str | None, checker: ValueChecker) -> _Rows:
    text = read_text(path, encoding=encoding)
    opening = text.lstrip()[:1]
    try:
        if not opening:
            return
        if path.suffix.lower() in (".csv", ".tsv") or not (opening in "{[" or "json" in path.suffix.lower()):
            yield from ((f"{path}, row {number}", row) for number, row in table_rows(text, checker))
        else:
            yield from ((f"{path}, {place}", row) for place, row in _json_rows(text))
    except InputError as error:
        raise InputError(f"{path}{',' if str(error).startswith(('row', 'line')) else ':'} {error}") from None


def _json_rows(text: str) -> _Rows:
    """One on each line, or else one array of them."""
    lines = [(number, line.lstrip("\ufeff").strip()) for number, line in enumerate(text.split("\n"), 1)]
    lines = [(number, line) for number, line in lines if line and not line.startswith(("#", "//", "```"))]
    if lines and lines[0][1][0] == "[" and not lines[0][1][1:].lstrip().startswith('"'):
        items = _parsed(text, 1)
        yield from ((f"item {number}", item) for number, item in enumerate(items, 1))
    else:
        yield from ((f"line {number}", _parsed(line.removesuffix(","), number)) for number, line in lines)


def _parsed(text: str, first_line: int) -> Any:
    try:
        return parse_json(text)
    except DataError as error:
        raise InputError(f"line {first_line + error.line - 1}, column {error.column}: {error.reason}") from None
