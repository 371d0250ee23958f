"""The keys, and what the token marks mean."""

from textual.app import ComposeResult
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.widgets import Label, Static

from localgen_tui.dialogs.base import Dialog, button, frame
from localgen_tui.keys import COMMANDS
from localgen_tui.widgets.content import cell
from localgen_tui.widgets.tokens import MARKS

_KEY_STYLE = "bold $text-accent"
_KEYS = {
    "Keys": [
        *((", ".join(command.keys.split(",")[:2]), command.help) for command in COMMANDS if command.keys),
        ("tab, shift+tab", "Move between fields"),
        ("ctrl+a", "Select all of a text"),
        ("ctrl+p", "All commands, such as Copy as command, and themes"),
        ("ctrl+q", "Quit; the draft is kept"),
    ],
    "In a schema or a grammar": [
        ("tab, shift+tab", "Indent, or take an indent away"),
        ("escape", "Go on to Test"),
    ],
    "In a list": [("j, k", "Down, up"), ("/", "Find")],
    "In the library": [
        ("enter", "Open the entry"),
        ("ctrl+r", "Open it and run it"),
        ("delete", "Delete a draft or a past run"),
    ],
    "In the tokens": [
        ("arrows", "Select a token"),
        ("n", "Next token where the model wanted another"),
        ("1 to 9", "Take that candidate, and generate again from there"),
        ("enter", "Go to the list of allowed candidates"),
    ],
}


class HelpDialog(Dialog[None]):
    def compose(self) -> ComposeResult:
        with frame("Help"):
            with VerticalScroll():
                for title, keys in _KEYS.items():
                    yield Label(title, classes="heading")
                    yield Static(Content("\n").join(cell(key, 16, _KEY_STYLE) + text for key, text in keys))
                yield Label("Token marks", classes="heading")
                marks = (
                    cell(f"{mark.glyph * 3} {kind}", 16, mark.style) + mark.meaning for kind, mark in MARKS.items()
                )
                yield Static(Content("\n").join(marks))
            with Horizontal(classes="buttons"):
                yield button("Close", "close")
