"""What every reader gives, and the spelling that they share."""

import bisect
import re
from collections.abc import Iterable
from dataclasses import dataclass

MAX_CHARACTERS = 32 << 20

_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1f\xad\u200b\u2060\ufeff]")


@dataclass(frozen=True)
class Document:
    """The text of a file."""

    text: str
    page_starts: tuple[int, ...] = ()
    """Where each page starts in `text`. Empty for a format without pages."""
    warnings: tuple[str, ...] = ()
    """What the file holds that is not in `text`, such as scanned pages and attachments."""

    def page_at(self, offset: int) -> int | None:
        """The page of a character of `text`, from 1."""
        return bisect.bisect_right(self.page_starts, offset) or None


class UnreadableError(Exception):
    """The message goes on from the file's name: "is encrypted"."""


def check_length(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise UnreadableError(f"has more text than the limit of {MAX_CHARACTERS:,} characters")


def tidy(text: str) -> str:
    """Without what a reader does not see: soft hyphens, blanks at the ends of lines, and runs of blank lines."""
    lines = (line.rstrip() for line in _INVISIBLE.sub("", text).splitlines())
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip("\n")


def raised(text: str) -> str:
    """Raised figures, such as cents or a note's mark, must not run into the number before them."""
    return text.translate(str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")) if text.strip().isdecimal() else text


def table_row(cells: Iterable[str]) -> str:
    """One line. An empty cell keeps its place, so that the next stays under its heading."""
    texts = [" ".join(cell.split()) for cell in cells]
    while texts and not texts[-1]:
        texts.pop()
    return " | ".join(texts).lstrip()
