"""A table that asks only for the cells in sight, so its length costs nothing."""

import bisect
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from localgen_tui.cases.looks import rich_style
from localgen_tui.widgets.resilient import Resilient

Pieces = Sequence[tuple[str, str]]
"""Printable texts of one line, each with its style."""

_PADDING = 2
_FAR = 1 << 30


class GridColumn(NamedTuple):
    title: Pieces
    least: int
    wanted: int


class CellGrid(Resilient, ScrollView, can_focus=True):
    """The first `pinned` columns stay in sight, and the cursor moves over the others."""

    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(keys, action, show=False)
        for keys, action in {
            "up,k": "move(-1, 0)",
            "down,j": "move(1, 0)",
            "left,h": "move(0, -1)",
            "right,l": "move(0, 1)",
            "pageup": "page(-1)",
            "pagedown": "page(1)",
            "home,g": f"move(-{_FAR}, 0)",
            "end,G": f"move({_FAR}, 0)",
            "enter": "choose",
        }.items()
    ]

    class Moved(Message):
        """The user has moved the cursor."""

        def can_replace(self, message: Message) -> bool:
            return isinstance(message, CellGrid.Moved)

    class Chosen(Message):
        """By enter or a double click."""

    @dataclass
    class PinnedClicked(Message):
        column: int
        offset: int

    @dataclass
    class TitleClicked(Message):
        column: int

    def __init__(self, cell: Callable[[int, int], Pieces], *, pinned: int) -> None:
        super().__init__()
        self._cell, self._pinned = cell, pinned
        self._columns: Sequence[GridColumn] = ()
        self._edges = [0]
        self.count = self.row = self.column = 0
        """`column` counts from the first that is not pinned."""

    def show(self, columns: Sequence[GridColumn], count: int) -> None:
        self._columns, self.count = columns, count
        self._lay_out()
        self.row, self.column = self._within(self.row, self.column)

    def place(self, row: int, column: int) -> None:
        self.row, self.column = self._within(row, column)
        self._reveal()
        self.refresh()

    def action_move(self, rows: int, columns: int) -> None:
        self.place(self.row + rows, self.column + columns)
        self.post_message(self.Moved())

    def action_page(self, pages: int) -> None:
        self.action_move(pages * self._rows_in_sight, 0)

    def action_choose(self) -> None:
        self.post_message(self.Chosen())

    def on_resize(self) -> None:
        self._lay_out()
        self.call_after_refresh(self._reveal)

    def on_focus(self) -> None:
        self.refresh()

    def on_blur(self) -> None:
        self.refresh()

    def on_click(self, event: events.Click) -> None:
        if not self._columns or (at := event.get_content_offset(self)) is None:
            return
        x = at.x + self.scroll_offset.x * (at.x >= self._edges[self._pinned])
        column, row = min(bisect.bisect_right(self._edges, x), len(self._columns)) - 1, at.y - 1 + self.scroll_offset.y
        if at.y == 0:
            self.post_message(self.TitleClicked(column))
        elif row < self.count:
            is_pinned = column < self._pinned
            self.action_move(row - self.row, 0 if is_pinned else column - self._pinned - self.column)
            if is_pinned:
                self.post_message(self.PinnedClicked(column, x - self._edges[column]))
            elif event.chain == 2:
                self.action_choose()

    def render_line(self, y: int) -> Strip:
        row, base = y - 1 + self.scroll_offset.y, self.rich_style
        if not self._columns or (y and row >= self.count):
            return Strip.blank(self.size.width, base)
        is_current = bool(y) and row == self.row
        under = "bold on $foreground 8%" if not y else "on $primary 14%" if is_current else ""
        cursor = "bold $block-cursor-foreground on $block-cursor-background" if self.has_focus else "on $primary 30%"
        fixed, start = self._edges[self._pinned], self.scroll_offset.x
        segments = []
        for index, (left, right) in enumerate(itertools.pairwise(self._edges)):
            if index >= self._pinned and not fixed + start - (right - left) < left < start + self.size.width:
                segments.append(Segment(" " * (right - left)))
                continue
            over = cursor if is_current and index == self._pinned + self.column else ""
            pieces = _fitted(self._cell(row, index) if y else self._columns[index].title, right - left)
            segments += [Segment(text, rich_style(self, under, style, over)) for text, style in pieces]
        line, fill = Strip(segments), rich_style(self, under)
        return Strip.join([line.crop(0, fixed), line.crop(fixed + start)]).crop_extend(0, self.size.width, fill)

    @property
    def _rows_in_sight(self) -> int:
        return max(self.scrollable_content_region.height - 1, 1)

    def _within(self, row: int, column: int) -> tuple[int, int]:
        return max(min(row, self.count - 1), 0), max(min(column, len(self._columns) - self._pinned - 1), 0)

    def _lay_out(self) -> None:
        """Every column has its least width. What is left goes to the narrowest of those that want more."""
        widths = [column.least for column in self._columns]
        for _ in range(self.size.width - 1 - sum(widths) - _PADDING * len(widths)):  # One is for the scroll bar.
            if short := [index for index, column in enumerate(self._columns) if widths[index] < column.wanted]:
                widths[min(short, key=widths.__getitem__)] += 1
        self._edges = [0, *itertools.accumulate(width + _PADDING for width in widths)]
        furthest = self._scroll_to_see(self._edges[-1])
        self.virtual_size = Size(furthest + self.size.width - 1 if furthest else self._edges[-1], self.count + 1)
        self.refresh()

    def _scroll_to_see(self, edge: int) -> int:
        """The least that leaves no column cut on its left."""
        stops = [left - self._edges[self._pinned] for left in self._edges[self._pinned : -1]] or [0]
        return next((stop for stop in stops if edge - stop < self.size.width), stops[-1])

    def _reveal(self) -> None:
        if len(self._columns) <= self._pinned or not self.size.height:
            return
        left, right = self._edges[self._pinned + self.column :][:2]
        x = min(max(self.scroll_offset.x, self._scroll_to_see(right)), left - self._edges[self._pinned])
        y = min(max(self.scroll_offset.y, self.row - self._rows_in_sight + 1), self.row)
        self.scroll_to(x, y, animate=False, force=True, immediate=True)


def width_of(pieces: Pieces) -> int:
    return sum(cell_len(text) for text, _ in pieces)


def _fitted(pieces: Pieces, width: int) -> Pieces:
    room, fitted = width - _PADDING, [(" ", "")]
    for text, style in pieces:
        if cell_len(text) > room:
            text = set_cell_size(text, room - 1) + "…" if room else ""
        room -= cell_len(text)
        fitted.append((text, style))
    return [*fitted, (" " * (room + 1), "")]
