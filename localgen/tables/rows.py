"""A row of a table, and the names of its columns."""

import difflib
import hashlib
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, TextIO

from localgen.documents import Document
from localgen.errors import InputError
from localgen.tables.cells import json_text

MAX_ROW_LENGTH = 16 << 20
TEXT_COLUMNS = ("text", "prompt")

_ROW_NAMES = ("id", "column 1", "unnamed: 0")  # The last two: the index that pandas writes.


class RowError(InputError):
    """One row fails; the others go on."""


@dataclass(frozen=True)
class InputRow:
    fields: dict[str, Any]
    """What the prompt gets."""
    error: str | None = None
    untrimmed: dict[str, str] = field(default_factory=dict)
    """The fields that have lost blanks at their edges, as they stand in the input."""
    warnings: tuple[str, ...] = ()
    place: str = field(default="", compare=False)
    """Where a person finds it: "line 3", or "row 3" in a spreadsheet."""
    document: Document | None = None
    """Of the row of a file: what its `text` comes from."""
    file_digest: bytes = b""
    """Of that file's name and bytes, which a better reader does not change."""
    read: Callable[[], "InputRow"] | None = field(default=None, compare=False)
    """Of the row of a file that has not been read yet, and so has no `text`."""

    @classmethod
    def of_document(cls, document: Document, fields: dict[str, Any], column: str = "text") -> "InputRow":
        text = document.text.rstrip()
        untrimmed = {column: text} if text[:1].isspace() else {}
        return cls(fields | {column: text.lstrip()}, None, untrimmed, document.warnings, document=document)

    @property
    def exact(self) -> dict[str, Any]:
        return self.fields | self.untrimmed

    def digest(self) -> bytes:
        return hashlib.blake2b(
            json_text([self.exact, bool(self.error)], ensure_ascii=True).encode(), digest_size=16
        ).digest()

    def loaded(self) -> "InputRow":
        return self.read() if self.read else self

    def identity(self) -> bytes:
        """By which a job knows the row again."""
        return self.file_digest or self.digest()


def plain_name(name: str) -> str:
    """A column's name without the differences that people do not see: letter case, spacing and underscores."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def find_column(name: str, columns: Collection[str]) -> str | None:
    if name in columns:
        return name
    matches = [column for column in columns if plain_name(column) == plain_name(name)]
    if len(matches) > 1:
        raise RowError(f"{name!r} could mean the column {matches[0]!r} or {matches[1]!r}; spell it as one of them")
    return matches[0] if matches else None


def text_column(columns: Collection[str]) -> str | None:
    """The one named for it, or else the only one that does not just number or mark the rows."""
    if named := next(filter(None, (find_column(name, columns) for name in TEXT_COLUMNS)), None):
        return named
    others = [column for column in columns if plain_name(column) not in ("id", "checked")]
    if len(others) > 1:
        others = [column for column in others if plain_name(column) not in _ROW_NAMES]
    return others[0] if len(others) == 1 else None


def has_status(columns: Iterable[str]) -> bool:
    """Whether these are the columns of a table that localgen wrote."""
    return {"finish_reason", "error"} <= {column.rpartition("output.")[2] for column in columns}


def no_such_column(name: str, columns: Collection[str]) -> InputError:
    close = difflib.get_close_matches(name, columns, n=1)
    suggestion = f" Did you mean {close[0]!r}?" if close else ""
    return InputError(f"the input has no column {name!r}; it has {listed(columns)}.{suggestion}")


def listed(names: Iterable[str]) -> str:
    shown = [repr(name[:40]) for name in names]
    return ", ".join(shown[:20]) + (", ..." if len(shown) > 20 else "")


def bounded_lines(stream: TextIO) -> Iterator[str]:
    while line := stream.readline(MAX_ROW_LENGTH):
        if len(line) == MAX_ROW_LENGTH:
            raise InputError(f"{stream.name} has a line of more than {MAX_ROW_LENGTH:,} characters")
        yield line
