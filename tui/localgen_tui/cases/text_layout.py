"""Cuts a text into lines and words by offsets, quickly enough for a book. A table's cells wrap in their columns."""

import bisect
import itertools
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from rich.cells import cell_len

import localgen
from localgen_tui.text import printable

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff"  # Scripts in which any character may start a word.
_LETTER = rf"(?:(?![{_UNSPACED}])[\w\u0300-\u036f\u0591-\u05c7\u064b-\u0652\u0900-\u0963\u0981-\u0dff])"
_WORD = re.compile(rf"{_LETTER}+(?:[.,:/@'’+-]{_LETTER}+)*|\S")
_BLANKS = str.maketrans("\t\r\f\v", "    ")
_LONGEST_WORD = 200
_UNBROKEN = 14  # A column is at least as wide as its longest word, up to this.

_Span = tuple[int, int]


class Piece(NamedTuple):
    start: int
    end: int
    x: int = 0


class TextLine(NamedTuple):
    pieces: tuple[Piece, ...]
    page: int = 0
    """If it is not 0, the line is the rule above that page."""
    bars: tuple[int, ...] = ()
    """Of a table's line: where the rule after each column stands."""
    is_header: bool = False


class TextLayout:
    def __init__(self, document: "localgen.Document", width: int) -> None:
        self.document, self.width = document, width
        self.text = text = _without_bars(printable(document.text.translate(_BLANKS)), document)
        self.lines: list[TextLine] = []
        rows: dict[int, tuple[Sequence[_Span], tuple[int, ...], bool]] = {}
        for table in document.tables:
            bars = _bars(text, table.rows, width)
            rows |= {text.rfind("\n", 0, row[0][0]) + 1: (row, bars, not at) for at, row in enumerate(table.rows)}
        pages = document.page_starts
        for page, (at, end) in enumerate(zip(pages or (0,), (*pages[1:], len(text)), strict=True), 1):
            self.lines += [TextLine((), page)] * (page > 1)
            while at < end:
                if at in rows:
                    self.lines += _row_lines(text, *rows[at])
                    at = text.find("\n", rows[at][0][-1][1], end) + 1 or end
                else:
                    start, at = at, _cut(text, at, end, width)
                    self.lines.append(TextLine((Piece(start, at),)))
        self.widest = max((line.bars[-1] for line in self.lines if line.bars), default=0)
        """Of its tables, which scroll where their words do not fit side by side."""
        self._pieces = sorted((piece, number) for number, line in enumerate(self.lines) for piece in line.pieces)
        self._starts = [piece.start for piece, _ in self._pieces]

    def line_at(self, offset: int) -> int:
        return self._piece_at(offset)[1]

    def column_at(self, offset: int) -> int:
        piece, _ = self._piece_at(offset)
        return piece.x + cell_len(self.text[piece.start : offset])

    def has_words(self, line: int) -> bool:
        return any(self.text[start:end].strip() for start, end, _ in self.lines[line].pieces)

    def offset_at(self, line: int, column: int) -> int:
        line = min(max(line, 0), len(self.lines) - 1)
        pieces = next((each.pieces for each in self.lines[line : line + 3] if each.pieces), (Piece(0, 0),))
        start, end, x = next((piece for piece in reversed(pieces) if piece.x <= column), pieces[0])
        end = start + len(self.text[start:end].rstrip())
        return next(
            (at for at in range(start, end) if x + cell_len(self.text[start : at + 1]) > column), max(end - 1, start)
        )

    def word_from(self, offset: int) -> _Span | None:
        """The word at this offset, or else the next."""
        words = _WORD.finditer(self.text, self._gap_before(offset))
        return next((word.span() for word in words if word.end() > offset), None)

    def word_before(self, offset: int) -> _Span | None:
        while offset and self.text[offset - 1].isspace():
            offset -= 1
        return self.word_from(offset - 1) if offset else None

    def _piece_at(self, offset: int) -> tuple[Piece, int]:
        return self._pieces[max(bisect.bisect_right(self._starts, offset) - 1, 0)] if self._pieces else (Piece(0, 0), 0)

    def _gap_before(self, offset: int) -> int:
        start = max(offset - _LONGEST_WORD, 0)
        return max(self.text.rfind(" ", start, offset), self.text.rfind("\n", start, offset), start)


def _without_bars(text: str, document: "localgen.Document") -> str:
    """What parts a table's cells is no word to select."""
    parts, at = [], 0
    for row in (row for table in document.tables for row in table.rows):
        for (_, end), (start, _) in itertools.pairwise(row):
            parts += [text[at:end], " " * (start - end)]
            at = start
    return "".join([*parts, text[at:]])


def _bars(text: str, rows: Sequence[Sequence[_Span]], width: int) -> tuple[int, ...]:
    columns = [[text[start:end] for start, end in column] for column in zip(*rows, strict=True)]
    wanted = [max(1, *map(cell_len, cells)) for cells in columns]
    widths = [min(max(map(cell_len, " ".join(cells).split()), default=1), _UNBROKEN) for cells in columns]
    for _ in range(width + 1 - sum(widths) - len(widths)):
        if short := [index for index, most in enumerate(wanted) if widths[index] < most]:
            widths[min(short, key=widths.__getitem__)] += 1
    return tuple(edge - 1 for edge in itertools.accumulate(each + 1 for each in widths))


def _row_lines(text: str, row: Sequence[_Span], bars: tuple[int, ...], is_header: bool) -> Iterator[TextLine]:
    def wrapped(at: int, end: int, left: int, right: int) -> Iterator[Piece]:
        while at < end:
            start, at = at, _cut(text, at, end, right - left)
            yield Piece(start, start + len(text[start:at].rstrip()), left)

    cells = [wrapped(*cell, left + 1, right) for cell, left, right in zip(row, (-1, *bars), bars, strict=False)]
    for pieces in itertools.zip_longest(*cells):
        yield TextLine(tuple(filter(None, pieces)), bars=bars, is_header=is_header)


def _cut(text: str, at: int, end: int, width: int) -> int:
    """Where the line ends that starts here."""
    match = _line_pattern(width).match(text, at, end)
    assert match is not None
    return match.end() if match[0].isascii() else at + _fitting(match[0], width)


@cache
def _line_pattern(width: int) -> re.Pattern[str]:
    return re.compile(rf"[^\n]{{0,{width}}}(?:\n|\Z)|[^\n]{{1,{width}}} +|[^\n]{{1,{width}}}")


def _fitting(line: str, width: int) -> int:
    """How many of its characters fit, where some are two cells wide."""
    count = len(line)
    while count > 1 and (over := cell_len(line[:count].rstrip()) - width) > 0:
        count = max(count - (over + 1) // 2, 1)
    blank = line.rfind(" ", count // 2, count)
    return count if count == len(line) or blank < 0 else blank + 1
