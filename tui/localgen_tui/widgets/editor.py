"""Text fields that show control characters literally."""

from collections.abc import Callable
from typing import ClassVar

from rich.highlighter import Highlighter
from rich.text import Text
from textual.binding import Binding, BindingType
from textual.widgets import Input, TextArea
from textual.widgets.text_area import Edit, EditResult

from localgen_tui.session.places import TextPosition
from localgen_tui.text import printable
from localgen_tui.widgets import syntax
from localgen_tui.widgets.resilient import Resilient

_LONGEST_HIGHLIGHTED_LINE = 5000
_LONGEST_WRAPPED_LINE = 10_000
# TextArea turns these into newlines, which would change a pattern or a prompt. Noncharacters stand in for them.
_HIDE = {ord(separator): 0xFDD0 + index for index, separator in enumerate("\v\f\x1c\x1d\x1e\x85\u2028\u2029")}
_RESTORE = {stand_in: code for code, stand_in in _HIDE.items()}


class Editor(Resilient, TextArea):
    """Highlights the syntax of one kind of constraint, and marks the place of an error.

    It calls `keep` with its text after each edit. A message could arrive after the key that runs or quits.
    """

    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+a", "select_all", "Select all", show=False)]

    def __init__(
        self, keep: Callable[[str], object], *, id: str, placeholder: str = "", numbered: bool = False
    ) -> None:
        self._keep = keep
        self._is_typing = False
        self.kind = "none"
        self.lexer = ""
        """Where it is not the kind's own."""
        self.error_place: TextPosition | None = None
        super().__init__(
            id=id, placeholder=placeholder, show_line_numbers=numbered, compact=True, highlight_cursor_line=False
        )
        self.match_cursor_bracket = False

    @property
    def value(self) -> str:
        """The text exactly as it was given."""
        return self.text.translate(_RESTORE)

    def load_text(self, text: str) -> None:
        self.soft_wrap = not _has_huge_line(text.splitlines())
        super().load_text(text.translate(_HIDE))
        self._is_typing = False

    def rewrite(self, text: str) -> None:
        """Shows a text that the session holds already. The cursor stays, and undo brings the old text back."""
        if text != self.value:
            cursor, keep, self._keep = self.cursor_location, self._keep, lambda text: None
            self.history.checkpoint()
            self.replace(text, (0, 0), self.document.end)
            self._keep = keep
            self.move_cursor(self.clamp_visitable(cursor))

    def edit(self, edit: Edit) -> EditResult:
        edit.text = edit.text.translate(_HIDE)
        if _has_huge_line(edit.text.splitlines()):  # A terminal ends pasted lines with \r.
            self.soft_wrap = False
        result = super().edit(edit)
        self._is_typing = len(edit.text) <= 1
        self._edited()
        return result

    def undo(self) -> None:
        super().undo()
        self._edited()

    def redo(self) -> None:
        super().redo()
        self._edited()

    def _edited(self) -> None:
        self.soft_wrap = not _has_huge_line(self.document.lines)
        self._keep(self.value)

    def on_focus(self) -> None:
        self.match_cursor_bracket = True

    def on_blur(self) -> None:
        self.match_cursor_bracket = False

    def mark(self, place: TextPosition | None) -> None:
        if place is not None:
            row = min(max(place[0], 0), self.document.line_count - 1)
            place = row, min(max(place[1], 0), len(self.document.get_line(row)))
        self.error_place = place
        self.notify_style_update()  # Drops the cached lines.
        self.refresh()

    def show_mark(self) -> None:
        """Scrolls to the marked place, unless that would hide what is being typed."""
        if self.error_place and not (self._is_typing and self.has_focus):
            row = self.wrapped_document.location_to_offset(self.error_place).y
            self.scroll_to(y=max(row - (self.size.height - 1) // 2, 0), animate=False)

    def get_line(self, line_index: int) -> Text:
        source = self.document.get_line(line_index)
        line = Text(printable(source.translate(_RESTORE)), end="", no_wrap=True)
        parse_style = self.app.stylesheet.parse_style
        for start, end, style in syntax.spans(source[:_LONGEST_HIGHLIGHTED_LINE], self.lexer or self.kind):
            line.stylize(parse_style(style).rich_style, start, end)
        if self.error_place and self.error_place[0] == line_index:
            column = self.error_place[1]
            line.append(" ")  # The place may be the end of the line.
            line.stylize("underline", column, len(source))
            line.stylize(parse_style("bold reverse $text-error").rich_style, column, column + 1)
        return line


def _has_huge_line(lines: list[str]) -> bool:
    """Each row of a wrapped line costs as much to draw as the whole line, so minified JSON is left unwrapped."""
    return max(map(len, lines), default=0) > _LONGEST_WRAPPED_LINE


class LiteralText(Highlighter):
    def highlight(self, text: Text) -> None:
        text.plain = printable(text.plain)


class LineInput(Input):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+a", "select_all", "Select all", show=False)]


def line_input(value: str = "", *, id: str, placeholder: str = "") -> Input:
    return LineInput(value, placeholder, highlighter=LiteralText(), id=id, compact=True)
