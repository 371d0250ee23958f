"""A row on its way in, and its outcome."""

import difflib
import hashlib
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TextIO

from localgen import InputError, LocalgenError
from localgen.batch.cells import json_text

MAX_ROW_LENGTH = 16 << 20


class BatchError(LocalgenError):
    """A job cannot start or go on."""


class RowError(LocalgenError):
    """One row fails; the others go on."""


@dataclass(frozen=True)
class InputRow:
    fields: dict[str, Any]
    """What the prompt gets."""
    error: str | None = None
    untrimmed: dict[str, str] = field(default_factory=dict)
    """The fields that have lost blanks at their edges, as they stand in the input."""
    page_starts: tuple[int, ...] = ()
    """In the untrimmed `text` of a file."""
    warnings: tuple[str, ...] = ()

    @property
    def exact(self) -> dict[str, Any]:
        return self.fields | self.untrimmed

    def digest(self) -> bytes:
        return hashlib.blake2b(
            json_text([self.exact, bool(self.error)], ensure_ascii=True).encode(), digest_size=16
        ).digest()


@dataclass(frozen=True)
class RowOutcome:
    finish_reason: str
    value: Any = None
    confidence: dict[str, float] | None = None
    error: str | None = None
    warnings: Sequence[str] = ()
    """The answer's own. Those about the constraint would be the same in every row."""
    evidence: dict[str, dict[str, Any]] | None = None
    """Of an extraction, by JSON Pointer: the fields of a `localgen.Evidence`."""
    chance_right: float = 0.0
    accepted: bool = False
    """With the chance, from a calibration. A row that is not accepted needs a look."""

    @classmethod
    def failure(cls, error: object) -> "RowOutcome":
        return cls("failed", error=str(error))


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
