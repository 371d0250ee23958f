"""The keys and the marks of the Cases screen."""

from textual.app import ComposeResult
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.widgets import Label, Static

from localgen_tui.cases import keys
from localgen_tui.cases.looks import CHANGED, CORRECTED, ROW_MARKS, TEST_ROW
from localgen_tui.dialogs.base import Dialog, button, frame
from localgen_tui.widgets.content import MUTED, cell

_SOURCE_KEYS = (
    ("arrows, click", "Select a word"),
    ("shift+arrows", "Select more words; so do dragging, and space"),
    ("enter", "Take them as the cell's value"),
    ("+", "Add them to the cell's list, or begin a new item with them"),
    ("/, n", "Find words; find them again"),
)


class CasesHelpDialog(Dialog[None]):
    def compose(self) -> ComposeResult:
        commands = [(", ".join(keys.key_names(one)[:2]), one.help) for one in keys.COMMANDS if one.keys]
        key_style = "bold $text-accent"
        sections = {
            "Keys": [
                ("arrows, hjkl", "Select a cell, which shows its evidence; enter corrects it", key_style),
                *((key, text, key_style) for key, text in commands),
                ("ctrl+p", "All commands, and themes", key_style),
            ],
            "In the source": [(key, text, key_style) for key, text in _SOURCE_KEYS],
            "In a list of objects": [
                ("e, w", "Correct the item's cell, or take words of the source for it", key_style),
                ("+, -", "Add an item below; remove the item", key_style),
            ],
            "With the mouse": [
                ("a row's mark", "Accept the row", key_style),
                ("double click", "Correct the cell", key_style),
                ("a title", "Sort by that column", key_style),
            ],
            "Marks": [
                *(
                    (mark.glyph, mark.name + f": {mark.more}" * bool(mark.more), mark.style)
                    for mark in (*ROW_MARKS.values(), TEST_ROW)
                ),
                (CORRECTED, "your value, where the model gives another", "$text-error"),
                (CHANGED, "the model's value has changed with the last correction or run", "$text-warning"),
                ("!", "a warning, which the Fields pane spells out", "$text-warning"),
                ("sure", "the model's raw confidence: not the chance of being right", MUTED),
                ("F1 0.80 (…)", "the score, where 1 is all right, and its 95% interval", "$text-success"),
            ],
        }
        with frame("Help"):
            with VerticalScroll():
                for title, lines in sections.items():
                    yield Label(title, classes="heading")
                    yield Static(Content("\n").join(cell(key, 16, style) + text for key, text, style in lines))
            with Horizontal(classes="buttons"):
                yield button("Close", "close")
