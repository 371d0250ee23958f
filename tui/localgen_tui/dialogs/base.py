"""The frame of every dialog, and the two small ones."""

import os
from pathlib import Path
from typing import ClassVar, TypeVar

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen
from textual.suggester import Suggester
from textual.widgets import Button, Input, Static

from localgen_tui.text import printable
from localgen_tui.widgets.content import literal
from localgen_tui.widgets.editor import line_input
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


class _PathSuggester(Suggester):
    async def get_suggestion(self, value: str) -> str | None:
        folder, start = os.path.split(value)
        try:
            names = sorted(os.listdir(os.path.expanduser(folder) or "."))
        except (OSError, ValueError):
            return None
        fitting = (name for name in names if start and name.startswith(start) and name == printable(name))
        return next((os.path.join(folder, name) for name in fitting), None)


class AskPath(Dialog[Path]):
    def __init__(self, title: str, verb: str, suggestion: str = "") -> None:
        super().__init__(classes="-small")
        self._title, self._verb = title, verb
        self._input = line_input(suggestion, id="path", placeholder="a path; → completes it")
        self._input.suggester = _PathSuggester(use_cache=False, case_sensitive=True)

    def compose(self) -> ComposeResult:
        with frame(self._title):
            yield self._input
            with Horizontal(classes="buttons"):
                yield button(self._verb, "submit", primary=True)
                yield button("Cancel", "close")

    @on(Input.Submitted)
    def action_submit(self) -> None:
        if text := self._input.value.strip():
            self.dismiss(Path(os.path.expanduser(text)).absolute())
