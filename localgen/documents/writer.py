"""Writes paragraphs and tables as one text, and notes where each page, cell and word stands in it."""

import io
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from localgen.documents.document import PLACE, WHOLE, Cell, Document, Table, check_length
from localgen.documents.shapes import Passage
from localgen.documents.spelling import tidy

Grid: TypeAlias = list[list[str]]
Block: TypeAlias = str | Grid
"""What the formats without pages are made of."""

MAX_COLUMNS = 256


class Writer:
    def __init__(self) -> None:
        self._text, self._length = io.StringIO(), 0
        self._places = io.BytesIO()
        self._page_starts: list[int] = []
        self._tables: list[list[tuple[Cell, ...]]] = []
        self._is_parted = True

    def page(self, joint: str = "\n\n") -> None:
        self._write([joint * bool(self._page_starts)])
        self._page_starts.append(self._length)
        self._is_parted = True

    def paragraph(self, passage: Passage) -> None:
        self._begin_block()
        self._write(passage)

    def table(self, rows: Sequence[Sequence[Passage]], goes_on: bool = False) -> None:
        """A line for each row. An empty cell keeps its place, so that the next stays under its heading."""
        self._begin_block()
        if not goes_on:
            self._tables.append([])
        for number, row in enumerate(rows):
            self._write(["\n" * bool(number)])
            cells, is_record = [], any(row[1:])
            for column, passage in enumerate(row):
                if column and is_record:
                    self._write(
                        [" " * (column > 1 or bool(row[0])) + "|" + " " * (bool(passage) or column + 1 < len(row))]
                    )
                start = self._length
                self._write(passage)
                cells.append(Cell(start, self._length))
            self._tables[-1].append(tuple(cells))

    def document(self, warnings: Iterable[str]) -> Document:
        tables = tuple(Table(tuple(rows)) for rows in self._tables)
        text, places = self._text.getvalue(), self._places.getvalue()
        return Document(text, tuple(self._page_starts), tuple(dict.fromkeys(warnings)), tables, None, places)

    def _begin_block(self) -> None:
        self._write(["\n\n" * (not self._is_parted)])
        self._is_parted = False

    def _write(self, passage: Passage) -> None:
        for piece in passage:
            start = self._length
            self._length += self._text.write(piece if isinstance(piece, str) else piece.text)
            if not isinstance(piece, str) and piece.text:
                box = [0 if not edge > 0 else WHOLE if edge > 1 else int(edge * WHOLE) for edge in piece.box]
                self._places.write(PLACE.pack(start, self._length, *box, piece.page, piece.is_unsure, piece.is_upright))
        check_length(self._length)


def blocks_to_document(blocks: Iterable[Block], warnings: Iterable[str]) -> Document:
    writer = Writer()
    for block in blocks:
        if isinstance(block, str):
            if text := tidy(block):
                writer.paragraph([text])
        elif rows := _filled_rows(block):
            writer.table([[[cell] if cell else [] for cell in row] for row in rows])
    return writer.document(warnings)


def _filled_rows(grid: Grid) -> Grid:
    width = _checked_width(grid)
    rows = ([" ".join(tidy(cell).split()) for cell in row] for row in grid)
    return [row + [""] * (width - len(row)) for row in rows if any(row)]


def _checked_width(grid: Grid) -> int:
    """Merged and missing cells can make a table far larger than its file."""
    width = max(map(len, grid), default=0)
    check_length(width * len(grid) + sum(len(cell) for row in grid for cell in row))
    return width


def blocks_to_cell(blocks: Iterable[Block]) -> str:
    """A table inside a cell must not add columns to the row around it."""
    return "\n".join(block if isinstance(block, str) else _on_one_line(block) for block in blocks)


def _on_one_line(grid: Grid) -> str:
    _checked_width(grid)
    return "; ".join(", ".join(filter(None, map(str.strip, row))) for row in grid)


def lays_out_page(rows: Sequence[Sequence[Sequence[Block]]]) -> bool:
    """Whether a table only places things, as in mail and letterheads, and holds no records."""
    filled = [[cell for cell in row if blocks_to_cell(cell).strip()] for row in rows]
    if all(len(row) < 2 for row in filled):
        return True
    blocks = [block for row in filled for cell in row for block in cell]
    if any(not isinstance(block, str) and len(block) > 1 and len(block[0]) > 1 for block in blocks):
        return sum(len(row) > 1 for row in filled) < 2 and len(max(filled, key=len)) < 3
    lines = [len(blocks_to_cell(cell).strip().split("\n")) for row in filled for cell in row]
    return len(filled) == 1 and max(lines) > 2
