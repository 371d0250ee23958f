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

    def mark_current(self, current: bool) -> None:
        """Restyles only the border. With `:focus-within`, Textual would restyle all that is inside it."""
        if current != self.has_class("-current"):
            self.set_class(current, "-current", update=False)
            self.app.stylesheet.update_nodes([self])

    def enter(self) -> None:
        self.query_one(self.ENTRY).focus()
