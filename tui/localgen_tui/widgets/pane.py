"""What the panes have in common."""

from textual.containers import Vertical

from localgen_tui.session.session import Session
from localgen_tui.widgets.resilient import Resilient


class Pane(Resilient, Vertical):
    """A titled view of a part of the session. `FIRST_FOCUS` selects the widget that takes the focus for it."""

    ALLOW_MAXIMIZE = True
    FIRST_FOCUS = ""

    def __init__(self, session: Session, *, id: str, classes: str = "") -> None:
        super().__init__(id=id, classes=classes)
        self.session = session

    def mark_current(self, current: bool) -> None:
        """Restyles only the border. With `:focus-within`, Textual would restyle all that is inside it."""
        if current != self.has_class("-current"):
            self.set_class(current, "-current", update=False)
            self.app.stylesheet.update_nodes([self])

    def enter(self) -> None:
        self.query_one(self.FIRST_FOCUS).focus()
