"""Cuts a text into lines and words by offsets, quickly enough for a book."""

import bisect
import re
from typing import NamedTuple

from rich.cells import cell_len

import localgen
from localgen_tui.text import printable

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff"  # Scripts in which any character may start a word.
_LETTER = rf"(?:(?![{_UNSPACED}])[\w\u0300-\u036f\u0591-\u05c7\u064b-\u0652\u0900-\u0963\u0981-\u0dff])"
_WORD = re.compile(rf"{_LETTER}+(?:[.,:/@'’+-]{_LETTER}+)*|\S")
_BLANKS = str.maketrans("\t\r\f\v", "    ")
_LONGEST_WORD = 200


class TextLine(NamedTuple):
    start: int
    end: int
    page: int = 0
    """If it is not 0, the line is the rule above that page."""


class TextLayout:
    def __init__(self, document: "localgen.Document", width: int) -> None:
        self.document, self.width = document, width
        self.text = text = printable(document.text.translate(_BLANKS))
        line = re.compile(rf"[^\n]{{0,{width}}}(?:\n|\Z)|[^\n]{{1,{width}}} +|[^\n]{{1,{width}}}")
        self.lines: list[TextLine] = []
        pages = document.page_starts
        for page, (at, end) in enumerate(zip(pages or (0,), (*pages[1:], len(text)), strict=True), 1):
            self.lines += [TextLine(at, at, page)] * (page > 1)
            while at < end and (match := line.match(text, at, end)):
                cut = match.end() if match[0].isascii() else at + _fitting(match[0], width)
                self.lines.append(TextLine(at, cut))
                at = cut
        self._starts = [line.start for line in self.lines]

    def line_at(self, offset: int) -> int:
        return max(bisect.bisect_right(self._starts, offset) - 1, 0)

    def column_at(self, offset: int) -> int:
        return cell_len(self.text[self.lines[self.line_at(offset)].start : offset])

    def offset_at(self, line: int, column: int) -> int:
        start, end, _ = self.lines[min(max(line, 0), len(self.lines) - 1)]
        end = start + len(self.text[start:end].rstrip())
        return next(
            (at for at in range(start, end) if cell_len(self.text[start : at + 1]) > column), max(end - 1, start)
        )

    def word_from(self, offset: int) -> tuple[int, int] | None:
        """The word at this offset, or else the next."""
        words = _WORD.finditer(self.text, self._gap_before(offset))
        return next((word.span() for word in words if word.end() > offset), None)

    def word_before(self, offset: int) -> tuple[int, int] | None:
        while offset and self.text[offset - 1].isspace():
            offset -= 1
        return self.word_from(offset - 1) if offset else None

    def _gap_before(self, offset: int) -> int:
        start = max(offset - _LONGEST_WORD, 0)
        return max(self.text.rfind(" ", start, offset), self.text.rfind("\n", start, offset), start)


def _fitting(line: str, width: int) -> int:
    """How many of its characters fit, where some are two cells wide."""
    count = len(line)
    while count > 1 and (over := cell_len(line[:count].rstrip()) - width) > 0:
        count -= (over + 1) // 2
    blank = line.rfind(" ", count // 2, count)
    return count if count == len(line) or blank < 0 else blank + 1
