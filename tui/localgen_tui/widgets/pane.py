"""What the panes have in common."""

from textual.containers import Vertical
from textual.message import Message

from localgen_tui.faults import Resilient


class Edited(Message):
    """Something that belongs to the draft has changed."""


class Pane(Resilient, Vertical):
    """A titled part of the screen. `ENTRY` selects the widget that takes the focus for it."""

    ALLOW_MAXIMIZE = True
    ENTRY = ""

    def enter(self) -> None:
        self.query_one(self.ENTRY).focus()
