"""The editor for a constraint's text."""

from typing import ClassVar

from textual import events
from textual.actions import SkipAction
from textual.binding import Binding, BindingType
from textual.widgets.text_area import Selection

from localgen_tui.session.places import TextPosition
from localgen_tui.widgets import typing_aids
from localgen_tui.widgets.editor import Editor
from localgen_tui.widgets.typing_aids import INDENT

_NESTED_KINDS = ("json_schema", "grammar", "lark")


class ConstraintEditor(Editor):
    """Indents and closes brackets, in the kinds whose blanks mean nothing. A paste is left as it is."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "indent", "Indent", show=False),
        Binding("shift+tab", "dedent", "Take an indent away", show=False),
    ]

    def on_key(self, event: events.Key) -> None:
        character = "\n" if event.key == "enter" else event.character
        if self.kind not in _NESTED_KINDS or not character or character not in '\n"{}[]()':
            return
        event.stop()
        event.prevent_default()
        start, end = sorted(self.selection)
        before, after = self.get_text_range((0, 0), start), self.get_text_range(end, self.document.end)
        before, after = (part.replace(self.document.newline, "\n") for part in (before, after))
        left, right, back, forward = typing_aids.typed(character, before, after)
        kept = before[: len(before) - back]
        self.replace(left + right, _end_of(kept), _end_of(after[:forward], end))
        self.move_cursor(_end_of(kept + left))

    def action_delete_left(self) -> None:
        row, column = self.cursor_location
        line = self.document.get_line(row)
        is_aided = self.kind in _NESTED_KINDS and self.selection.is_empty
        if is_aided and typing_aids.is_empty_pair(line[:column], line[column:]):
            self.delete((row, column - 1), (row, column + 1))
        else:
            super().action_delete_left()

    def action_indent(self) -> None:
        if self.kind not in _NESTED_KINDS:
            raise SkipAction
        if self.selection.is_empty:
            self.insert(INDENT[self.cursor_location[1] % len(INDENT) :])
        else:
            self._reindent({row: INDENT + line if line else line for row, line in self._selected_lines().items()})

    def action_dedent(self) -> None:
        lines = self._selected_lines()
        shorter = {
            row: line[1:] if line[:1] == "\t" else line.removeprefix(" ").removeprefix(" ")
            for row, line in lines.items()
        }
        if self.kind not in _NESTED_KINDS or shorter == lines:
            raise SkipAction
        self._reindent(shorter)

    def _selected_lines(self) -> dict[int, str]:
        (first, _), (last, column) = sorted(self.selection)
        return {row: self.document.get_line(row) for row in range(first, last + (column > 0 or first == last))}

    def _reindent(self, lines: dict[int, str]) -> None:
        growth = {row: len(line) - len(self.document.get_line(row)) for row, line in lines.items()}
        ends = [(row, column and max(column + growth.get(row, 0), 0)) for row, column in self.selection]
        self.replace("\n".join(lines.values()), (min(lines), 0), (max(lines), len(self.document.get_line(max(lines)))))
        self.selection = Selection(*ends)


def _end_of(text: str, start: TextPosition = (0, 0)) -> TextPosition:
    rows = text.count("\n")
    return start[0] + rows, len(text) - text.rfind("\n") - 1 + (0 if rows else start[1])
