"""The answer's tokens in a row, each with a mark beneath it that tells how it was chosen."""

from typing import ClassVar, NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

import localgen
from localgen_tui.session.run import TracedRun
from localgen_tui.text import token_label
from localgen_tui.widgets.resilient import Resilient


class Mark(NamedTuple):
    glyph: str
    style: str
    meaning: str


MARKS = {
    "free": Mark("─", "$text-success", "the model's own choice"),
    "forced": Mark("═", "$text-primary", "the constraint left no choice"),
    "overridden": Mark("▲", "$text-error", "the model's favourite was masked"),
    "steered": Mark("»", "$text-warning", "taken to finish within the budget"),
    "picked": Mark("◆", "$text-accent", "you chose it"),
}
_HINT = "Each token, marked with how it was chosen."


class _Cell(NamedTuple):
    row: int
    column: int
    label: str


class TokenView(Resilient, ScrollView, can_focus=True):
    COMPONENT_CLASSES: ClassVar[set[str]] = {"tokens--cursor", "tokens--marked"}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left,h", "step(-1)", "Previous token", show=False),
        Binding("right,l", "step(1)", "Next token", show=False),
        Binding("up,k", "climb(-1)", "Row above", show=False),
        Binding("down,j", "climb(1)", "Row below", show=False),
        Binding("home", "step(-1000000)", "First token", show=False),
        Binding("end", "step(1000000)", "Last token", show=False),
        Binding("n", "next_intervention", "Next token where the model wanted another", show=False),
    ]

    class Moved(Message):
        """Another token is selected."""

    def __init__(self) -> None:
        super().__init__(id="tokens")
        self.tokens: list[localgen.Token] = []
        self.kinds: list[str] = []
        self.position: int | None = None
        self.marked = range(0)
        self._run: TracedRun | None = None
        self._cells: list[_Cell] = []
        self._rows: list[list[int]] = []
        self._width = 0

    def show(self, run: TracedRun) -> None:
        """Lays out only what is new, so that a long answer streams as cheaply as a short one."""
        if run is not self._run or run.tokens[: len(self.tokens)] != self.tokens:
            self._cells, self._rows, self.position = [], [], None
        self._run, self.tokens = run, list(run.tokens)
        self.kinds = [run.kind_at(position) for position in range(len(self.tokens))]
        self._lay_out()
        if self.position is None:
            self.scroll_end(animate=False, x_axis=False)

    def select(self, position: int) -> None:
        if self.tokens:
            self.position = min(max(position, 0), len(self.tokens) - 1)
            self.call_after_refresh(self._reveal)
            self.refresh()
            self.post_message(self.Moved())

    def action_step(self, distance: int) -> None:
        self.select((self.position or 0) + distance)

    def action_climb(self, distance: int) -> None:
        if self.position is not None:
            cell = self._cells[self.position]
            self._select_at(cell.row + distance, cell.column)

    def action_next_intervention(self) -> None:
        found = [index for index, token in enumerate(self.tokens) if _is_intervention(token, self.kinds[index])]
        if found:
            self.select(next((index for index in found if self.position is None or index > self.position), found[0]))

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset_capture(self)
        self._select_at((offset.y + self.scroll_offset.y) // 2, offset.x)

    def on_resize(self) -> None:
        self._lay_out()
        self._reveal()

    def render_line(self, y: int) -> Strip:
        row, is_marks = divmod(y + self.scroll_offset.y, 2)
        base, segments = self.rich_style, []
        if self._run is None and y == 0:
            segments.append(Segment(_HINT, base + Style(dim=True)))
        for index in self._rows[row] if row < len(self._rows) else ():
            label, mark = self._cells[index].label, MARKS[self.kinds[index]]
            style = Style.null()
            if is_marks:
                label, style = mark.glyph * cell_len(label), self.app.stylesheet.parse_style(mark.style).rich_style
            elif index == self.position:
                style = self.get_component_rich_style("tokens--cursor")
            elif index in self.marked:
                style = self.get_component_rich_style("tokens--marked")
            segments += [Segment(label, base + style), Segment(" ", base)]
        return Strip(segments).crop_extend(0, self.size.width, base)

    def _select_at(self, row: int, column: int) -> None:
        if 0 <= row < len(self._rows):
            self.select(max(index for index in self._rows[row] if self._cells[index].column <= max(column, 0)))

    def _reveal(self) -> None:
        if self.position is not None:
            row = self._cells[self.position].row
            self.scroll_to_region(Region(0, row * 2, 1, 2), animate=False, force=True, immediate=True)

    def _lay_out(self) -> None:
        width = max(self.size.width - 1, 8)  # One column is kept for the scroll bar.
        if width != self._width:
            self._cells, self._rows, self._width = [], [], width
        for index in range(len(self._cells), len(self.tokens)):
            label = token_label(self.tokens[index].text)
            if not cell_len(label):  # A combining mark needs something to sit on.
                label = "◌" + label
            if cell_len(label) > width:
                label = set_cell_size(label, width - 1) + "…"
            column = self._cells[-1].column + cell_len(self._cells[-1].label) + 1 if index else 0
            if not index or column + cell_len(label) > width:
                self._rows.append([])
                column = 0
            self._rows[-1].append(index)
            self._cells.append(_Cell(len(self._rows) - 1, column, label))
        self.virtual_size = Size(width, len(self._rows) * 2)
        self.refresh()


def _is_intervention(token: "localgen.Token", kind: str) -> bool:
    """A forced token is one only if the model wanted another."""
    favourite_was_masked = token.trace is not None and any(not one.allowed for one in token.trace.before[:1])
    return kind in ("overridden", "steered") or bool(token.wanted) or (kind == "forced" and favourite_was_masked)
