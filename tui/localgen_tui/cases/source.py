"""A case's text, with each value marked where it stands. Words can be selected in it, to correct a cell."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from rich.segment import Segment
from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widgets import Input

import localgen
from localgen_tui.cases.looks import FAINT, field_colour, field_marker, rich_style
from localgen_tui.cases.text_layout import Piece, TextLayout
from localgen_tui.session.cases.evidence import Highlight
from localgen_tui.session.session import Session
from localgen_tui.text import one_line
from localgen_tui.widgets.content import literal
from localgen_tui.widgets.editor import line_input
from localgen_tui.widgets.pane import Pane
from localgen_tui.widgets.resilient import Resilient

_Span = tuple[int, int]

_MOVES = {"left,h": "step(-1", "right,l": "step(1", "up,k": "climb(-1", "down,j": "climb(1"}


class SourceView(Resilient, ScrollView, can_focus=True):
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "take(False)", "Take"),
        Binding("space", "anchor", "Extend", key_display="space"),
        Binding("plus", "take(True)", "Add to list"),
        *(Binding(keys, f"{move}, False)", show=False) for keys, move in _MOVES.items()),
        *(
            Binding(f"shift+{keys[:-2]},{keys[-1].upper()}", f"{move}, True)", show=False)
            for keys, move in _MOVES.items()
        ),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home,g", "page(-1000000)", show=False),
        Binding("end,G", "page(1000000)", show=False),
    ]

    @dataclass
    class Taken(Message):
        start: int
        end: int
        adding: bool

    class Moved(Message):
        """Other words are selected, or another part is in sight."""

    def __init__(self) -> None:
        super().__init__()
        self.text = TextLayout(localgen.Document(""), 1)
        self._highlights: list[Highlight] = []
        self._current: Highlight | None = None
        self._cursor: _Span | None = None
        self._anchor: _Span | None = None
        self._is_extending = self._is_dragging = False

    @property
    def selection(self) -> _Span | None:
        cursor, anchor = self._cursor, self._anchor or self._cursor
        return (min(cursor[0], anchor[0]), max(cursor[1], anchor[1])) if cursor and anchor else None

    @property
    def page(self) -> int | None:
        """Of the selected words if they are in sight, and else of the top line."""
        top, selection = self.scroll_offset.y, self.selection
        is_in_sight = selection and 0 <= self.text.line_at(selection[0]) - top < self.size.height
        at = selection[0] if selection and is_in_sight else self.text.offset_at(top, 0) if self.text.lines else 0
        return self.text.document.page_at(at)

    def show(self, document: "localgen.Document", highlights: list[Highlight], current: Highlight | None) -> None:
        is_new = document != self.text.document
        if is_new:
            self._lay_out(document)
            self._cursor = self._anchor = None
            self.scroll_to(0, 0, animate=False, immediate=True)
        self._highlights = highlights
        if is_new or current != self._current:
            self._current = current
            if current and not (self.has_focus and self._cursor):
                self.select(current.start, current.end)
        self.refresh()
        self.post_message(self.Moved())

    def select(self, start: int, end: int) -> None:
        first, last = self.text.word_from(start), self.text.word_before(end)
        if first and last:
            self._anchor = start, min(first[1], end)
            self._cursor, self._is_extending = (max(last[0], start), end), False
            self._reveal(start, end, centred=True)

    def action_step(self, distance: int, extend: bool) -> None:
        start, end = self._cursor or (0, 0)
        self._move(self.text.word_from(end) if distance > 0 else self.text.word_before(start), extend)

    def action_climb(self, distance: int, extend: bool) -> None:
        text = self.text
        if not self._cursor:
            return
        line, column = text.line_at(self._cursor[0]) + distance, text.column_at(self._cursor[0])
        while 0 <= line < len(text.lines) and not text.has_words(line):
            line += 1 if distance > 0 else -1
        word = text.word_from(text.offset_at(line, column)) or text.word_before(len(text.text))
        self._move(text.word_from(word[1]) if word and word == self._cursor and distance > 0 else word, extend)

    def action_page(self, pages: int) -> None:
        self.action_climb(pages * self.size.height, False)

    def action_anchor(self) -> None:
        self._is_extending = not self._is_extending
        self._anchor = self._cursor
        self.refresh()
        self.post_message(self.Moved())

    def action_take(self, adding: bool) -> None:
        if selection := self.selection:
            self._is_extending = False
            self.post_message(self.Taken(*selection, adding))

    def on_focus(self) -> None:
        # It has no height yet if it was hidden until the key before.
        top, height = self.scroll_offset.y, self.size.height or len(self.text.lines)
        if self.text.lines and not (self._cursor and 0 <= self.text.line_at(self._cursor[0]) - top < height):
            self._anchor = self._cursor = self.text.word_from(self.text.offset_at(top, 0))
        self.refresh()
        self.post_message(self.Moved())

    def on_blur(self) -> None:
        self._is_extending = False
        self.refresh()
        self.post_message(self.Moved())

    def on_resize(self) -> None:
        if self.size.width and self._width != self.text.width:
            self._lay_out(self.text.document)
        if selection := self.selection:
            self.call_after_refresh(self._reveal, *selection, centred=True)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if event.button == 1:
            self._is_extending, self._is_dragging = False, True
            self.capture_mouse()
            self._move(self._word_under(event), event.shift)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._is_dragging:
            self._move(self._word_under(event), True)

    def on_mouse_up(self) -> None:
        self._is_dragging = False
        self.release_mouse()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self.post_message(self.Moved())

    def render_line(self, y: int) -> Strip:
        index, base = y + self.scroll_offset.y, self.rich_style
        if index >= len(self.text.lines):
            return Strip.blank(self.size.width, base)
        line = self.text.lines[index]
        if line.page:
            rule = Segment(f" page {line.page} ".center(self._width, "─"), rich_style(self, FAINT))
            return Strip([rule]).crop_extend(0, self.size.width, base)
        under = "bold on $foreground 10%" if line.is_header else "on $foreground 4%" if line.bars else ""
        parts = {piece.x: Strip(list(self._segments(piece, under))) for piece in line.pieces}
        if not line.bars:
            return parts[0].crop_extend(0, self.size.width, base)
        fill, bar = rich_style(self, under), Strip([Segment("│", rich_style(self, under, f"not bold {FAINT}"))])
        cells = [
            parts.get(left + 1, Strip([])).crop_extend(0, right - left - 1, fill)
            for left, right in itertools.pairwise((-1, *line.bars))
        ]
        row = Strip.join([each for cell in cells for each in (bar, cell)][1:])
        return row.crop_extend(self._shift(index), self._shift(index) + self.size.width, base)

    def _shift(self, line: int) -> int:
        """Only a table that is too wide scrolls sideways."""
        bars = self.text.lines[line].bars if 0 <= line < len(self.text.lines) else ()
        return min(self.scroll_offset.x, max(bars[-1] - self._width, 0)) if bars else 0

    def _segments(self, piece: Piece, under: str) -> Iterator[Segment]:
        start, end, _ = piece
        marks = [
            (one.start, one.end, self._style(one)) for one in self._highlights if one.start < end and start < one.end
        ]
        marks.sort(key=lambda mark: mark[:2] == (self._current or ())[:2] and "bold" in mark[2])
        if self.has_focus and (selection := self.selection):
            marks.append((*selection, "bold underline $background on $foreground"))
        cuts = sorted({start, end, *(edge for mark in marks for edge in mark[:2] if start < edge < end)})
        for left, right in itertools.pairwise(cuts):
            styles = (style for first, last, style in marks if first <= left < last)
            yield Segment(self.text.text[left:right].rstrip("\n"), rich_style(self, under, *styles))

    @property
    def _width(self) -> int:
        return max((self.size.width or 80) - 2, 10)  # Two are for the scroll bar and a gap.

    def _style(self, highlight: Highlight) -> str:
        is_current = highlight == self._current
        if highlight.kind in ("value", "label"):
            return field_marker(self.app, highlight.column, selected=is_current)
        line = "strike" if highlight.kind == "mistake" else "underline"
        return f"{line} {field_colour(self.app, highlight.column)}" + " bold reverse" * is_current

    def _lay_out(self, document: "localgen.Document") -> None:
        self.text = TextLayout(document, self._width)
        self.virtual_size = Size(max(self._width, self.text.widest), len(self.text.lines))

    def _word_under(self, event: events.MouseEvent) -> _Span | None:
        at = event.get_content_offset_capture(self)
        line = at.y + self.scroll_offset.y
        return self.text.word_from(self.text.offset_at(line, at.x + self._shift(line))) if self.text.lines else None

    def _move(self, word: _Span | None, extend: bool) -> None:
        if word:
            self._anchor = (self._anchor or word) if extend or self._is_extending else word
            self._cursor = word
            self._reveal(*word, centred=False)

    def _reveal(self, start: int, end: int, *, centred: bool) -> None:
        first, last, top = self.text.line_at(start), self.text.line_at(end - 1), self.scroll_offset.y
        if first < top or last >= top + self.size.height:
            nearest = min(max(top, last - self.size.height + 1), first)
            middle = first - max(self.size.height - (last - first) - 1, 0) // 2
            self.scroll_to(y=middle if centred else nearest, animate=False, force=True, immediate=True)
        if self.text.lines and self.text.lines[first].bars:
            left, right = self.text.column_at(start), self.text.column_at(end - 1) + 1
            x = min(max(self.scroll_offset.x, right - self._width), left)
            self.scroll_to(x=x, animate=False, force=True, immediate=True)
        self.refresh()
        self.post_message(self.Moved())


class SourcePane(Pane):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("slash", "find", "Find"),
        Binding("n", "find_next", show=False),
        Binding("escape", "leave", "Back"),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__(session, id="text")
        self.view, self.field_name = SourceView(), ""
        self._sought = line_input(id="sought", placeholder="words to find; enter selects them, n finds the next")

    def compose(self) -> ComposeResult:
        yield self.view
        yield self._sought

    def enter(self) -> None:
        self.screen.set_focus(self.view)  # At once, so that the next key is the source's.

    def action_find(self) -> None:
        self.add_class("-finding")
        self.screen.set_focus(self._sought)

    @on(Input.Submitted)
    def action_find_next(self) -> None:
        self.remove_class("-finding")
        self.view.focus()
        if words := self._sought.value.split():
            pattern, text = re.compile(r"\s+".join(map(re.escape, words)), re.IGNORECASE), self.view.text.text
            if found := pattern.search(text, (self.view.selection or (-1,))[0] + 1) or pattern.search(text):
                self.view.select(*found.span())
            else:
                self.notify("The text does not have these words.", severity="warning", timeout=3)

    async def action_leave(self) -> None:
        if self.has_class("-finding"):
            self.remove_class("-finding")
            self.view.focus()
        else:
            await self.run_action("screen.do('back')")

    @on(SourceView.Moved)
    def _describe(self) -> None:
        view, pages = self.view, len(self.view.text.document.page_starts)
        parts = [f"page {view.page} of {pages}"] * bool(pages)
        parts += [f"⏎ takes the words as {one_line(self.field_name, 16)}"] * view.has_focus
        self.border_subtitle = literal(" · ".join(parts))
