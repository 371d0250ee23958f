"""The frame of every dialog, and the one that asks for a yes."""

from typing import ClassVar, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen
from textual.widgets import Button, Static

from localgen_tui.widgets.content import literal
from localgen_tui.widgets.resilient import Resilient

T = TypeVar("T")


class Dialog(Resilient, ModalScreen[T | None]):
    """Escape, or a click outside, closes it with None."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "close", "Close")]

    def action_close(self) -> None:
        if self.is_active:
            self.dismiss(None)

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.action_close()


def frame(title: str) -> Vertical:
    box = Vertical(classes="dialog")
    box.border_title = title
    return box


def button(label: str, action: str, *, primary: bool = False) -> Button:
    return Button(label, "primary" if primary else "default", action=f"screen.{action}", id=action, compact=True)


class Confirm(Dialog[bool]):
    def __init__(self, question: str, verb: str) -> None:
        super().__init__(classes="-small")
        self._question, self._verb = question, verb

    def compose(self) -> ComposeResult:
        with frame(self._verb):
            yield Static(literal(self._question))
            with Horizontal(classes="buttons"):
                yield button(self._verb, "agree", primary=True)
                yield button("Cancel", "close")

    def action_agree(self) -> None:
        self.dismiss(True)
