"""A JSON answer as a tree, with the confidence of each field."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from rich.style import Style
from rich.text import Text
from textual.binding import BindingType
from textual.widgets import Tree
from textual.widgets.tree import TreeNode

from localgen.constraints.pointers import pointer as pointer_to
from localgen_tui.text import bar, holds_all, percent, printable
from localgen_tui.widgets.lists import VI_KEYS
from localgen_tui.widgets.syntax import STYLES

_BAR_WIDTH = 8
_DOUBTFUL, _SURE = 0.5, 0.9


@dataclass(frozen=True)
class AnswerField:
    key: str
    value: str
    role: str
    depth: int
    confidence: float | None


class FieldTree(Tree[AnswerField]):
    BINDINGS: ClassVar[list[BindingType]] = VI_KEYS

    def __init__(self) -> None:
        super().__init__("", id="fields")
        self.guide_depth = 2

    def show(self, value: object, confidence: Mapping[str, float]) -> None:
        self.clear()
        self.root.data = _field("answer", value, 0, confidence.get(""))
        self.root.allow_expand = isinstance(value, dict | list)
        self.root.expand()
        pending: list[tuple[TreeNode[AnswerField], object, str, int]] = [(self.root, value, "", 1)]
        while pending:
            node, parent, pointer, depth = pending.pop()
            items = (
                parent.items() if isinstance(parent, dict) else enumerate(parent) if isinstance(parent, list) else ()
            )
            for key, child in items:
                child_pointer = pointer_to([key], pointer)
                field = _field(str(key), child, depth, confidence.get(child_pointer))
                is_branch = isinstance(child, dict | list) and bool(child)
                pending.append(
                    (node.add("", field, expand=True, allow_expand=is_branch), child, child_pointer, depth + 1)
                )

    def find(self, words: str) -> None:
        """Goes to the first field whose key or value holds the words."""
        pending = list(reversed(self.root.children))
        while pending and words:
            node = pending.pop()
            if node.data and holds_all(words, node.data.key, node.data.value):
                self.root.expand_all()
                self.call_after_refresh(self.move_cursor, node)
                return
            pending += reversed(node.children)

    def on_resize(self) -> None:
        self._invalidate()  # Labels are as wide as the widget.

    def render_label(self, node: TreeNode[AnswerField], base_style: Style, style: Style) -> Text:
        label = super().render_label(node, base_style, style)
        if (field := node.data) is None:
            return label
        label.append(field.key, self._themed(STYLES["key"]) + style)
        label.append(" " + field.value, self._themed(STYLES[field.role]))
        gauge = Text()
        if (confidence := field.confidence) is not None:
            colour = (
                "$text-error" if confidence < _DOUBTFUL else "$text-warning" if confidence < _SURE else "$text-success"
            )
            gauge.append(f" {percent(confidence):>6} ")
            gauge.append(bar(confidence, _BAR_WIDTH), self._themed(colour))
        room = self.size.width - 2 - field.depth * self.guide_depth - gauge.cell_len
        label.truncate(max(room, 12), overflow="ellipsis", pad=True)
        return label + gauge

    def _themed(self, style: str) -> Style:
        return self.app.stylesheet.parse_style(style).rich_style


def _field(key: str, value: object, depth: int, confidence: float | None) -> AnswerField:
    if isinstance(value, dict | list):
        noun = "field" if isinstance(value, dict) else "item"
        shown, role = f"{len(value)} {noun}{'s' * (len(value) != 1)}", "comment"
    else:
        shown = json.dumps(value, ensure_ascii=False)
        role = "string" if isinstance(value, str) else "constant" if shown in ("true", "false", "null") else "number"
    return AnswerField(printable(json.dumps(key, ensure_ascii=False)[1:-1]), printable(shown), role, depth, confidence)
