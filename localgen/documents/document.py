"""What every reader gives: a text, with its pages, its tables and the places of its words."""

import base64
import bisect
import struct
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

MAX_CHARACTERS = 32 << 20

# A word's start and end in the text, its box in 65,535ths of the page, its page, whether the OCR was unsure of it,
# and whether its letters run from left to right. As objects, the words of 3,000 pages would take half a gigabyte.
PLACE = struct.Struct("<II4HH??")
WHOLE = 0xFFFF


@dataclass(frozen=True)
class Box:
    """A rectangle on a page as it is shown, in fractions of the page's width and height, from its top left corner."""

    page: int
    left: float
    top: float
    right: float
    bottom: float


class Cell(NamedTuple):
    """Where a cell's text stands in the document's."""

    start: int
    end: int


@dataclass(frozen=True)
class Table:
    """Every row has a cell for each column. A header is the first row, or rows, and is not repeated for each page."""

    rows: tuple[tuple[Cell, ...], ...]


@dataclass(frozen=True)
class Document:
    """The text of a file."""

    text: str
    page_starts: tuple[int, ...] = ()
    """Where each page starts in `text`. Empty for a format without pages."""
    warnings: tuple[str, ...] = ()
    """What the file holds that is not in `text`, such as attachments."""
    tables: tuple[Table, ...] = field(default=(), repr=False)
    path: Path | None = field(default=None, compare=False)
    """The file whose pages the boxes are on."""
    places: bytes = field(default=b"", repr=False)
    """Packed, for `boxes` and `unsure`."""

    def page_at(self, offset: int) -> int | None:
        """The page of a character of `text`, from 1."""
        return bisect.bisect_right(self.page_starts, offset) or None

    def boxes(self, start: int, end: int) -> tuple[Box, ...]:
        """Where `text[start:end]` stands: a box for each line. Empty for a format without pages."""
        boxes: list[Box] = []
        for first, last, left, top, right, bottom, page, _, is_upright in self._places(start, end):
            if is_upright:
                letter = (right - left) / (last - first)
                left, right = left + letter * max(0, start - first), right - letter * max(0, last - end)
            box = Box(page, *(round(edge / WHOLE, 4) for edge in (left, top, right, bottom)))
            if boxes and (joined := _joined(boxes[-1], box)):
                boxes[-1] = joined
            else:
                boxes.append(box)
        return tuple(boxes)

    def unsure(self, start: int, end: int) -> bool:
        """Whether `text[start:end]` has a word that may be misread."""
        return any(is_unsure for *_, is_unsure, _ in self._places(start, end))

    def within(self, before: str, after: str) -> "Document":
        """The same document with other text around it, as in a prompt."""
        by = len(before)
        return replace(
            self,
            text=before + self.text + after,
            page_starts=(*self.page_starts[:1], *(start + by for start in self.page_starts[1:])),
            tables=tuple(
                Table(tuple(tuple(Cell(start + by, end + by) for start, end in row) for row in table.rows))
                for table in self.tables
            ),
            places=b"".join(PLACE.pack(a + by, b + by, *rest) for a, b, *rest in PLACE.iter_unpack(self.places)),
        )

    def layout(self) -> dict[str, Any]:
        """Its tables, its file and the places of its words, as plain JSON for `with_layout`."""
        places = base64.b64encode(zlib.compress(self.places, 1)).decode()
        return {"tables": [table.rows for table in self.tables], "path": self.path and str(self.path), "places": places}

    def with_layout(self, layout: Mapping[str, Any]) -> "Document":
        tables = (Table(tuple(tuple(Cell(*cell) for cell in row) for row in rows)) for rows in layout["tables"])
        places = zlib.decompress(base64.b64decode(layout["places"]))
        return replace(self, tables=tuple(tables), path=layout["path"] and Path(layout["path"]), places=places)

    def _places(self, start: int, end: int) -> Iterator[tuple[Any, ...]]:
        offsets = range(0, len(self.places), PLACE.size)
        first = bisect.bisect_right(offsets, start, key=lambda at: PLACE.unpack_from(self.places, at)[1])
        for offset in offsets[first:]:
            if (place := PLACE.unpack_from(self.places, offset))[0] >= end:
                return
            yield place


def _joined(a: Box, b: Box) -> Box | None:
    """One box around two, if they are neighbours on a line."""
    both = Box(a.page, min(a.left, b.left), min(a.top, b.top), max(a.right, b.right), max(a.bottom, b.bottom))
    is_level = both.bottom - both.top < 1.5 * max(a.bottom - a.top, b.bottom - b.top)
    return both if a.page == b.page and is_level and max(a.left - b.right, b.left - a.right) < 0.05 else None


class UnreadableError(Exception):
    """The message goes on from the file's name: "is encrypted"."""


def check_length(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise UnreadableError(f"has more text than the limit of {MAX_CHARACTERS:,} characters")
