"""What every list has: j and k to move, and / to find."""

from collections.abc import Callable
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.widget import Widget
from textual.widgets import Input, OptionList

from localgen_tui.widgets.editor import LineInput, LiteralText
from localgen_tui.widgets.resilient import Resilient

VI_KEYS: list[BindingType] = [Binding("j", "cursor_down", show=False), Binding("k", "cursor_up", show=False)]


class KeyedList(OptionList):
    BINDINGS: ClassVar[list[BindingType]] = VI_KEYS


class Finder(Resilient, LineInput):
    """A line that is hidden until `open`. Enter goes back to the list with the words in force; escape drops them."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "move('cursor_down')", show=False),
        Binding("up", "move('cursor_up')", show=False),
        Binding("escape", "close", show=False),
    ]

    def __init__(self, target: Widget, find: Callable[[], object]) -> None:
        super().__init__(placeholder="Find", highlighter=LiteralText(), compact=True)
        self._target, self._find = target, find
        self.display = False

    def open(self) -> None:
        self.display = True
        self.focus()

    def action_close(self) -> None:
        self._target.focus()
        self.value, self.display = "", False

    async def action_move(self, action: str) -> None:
        await self._target.run_action(action)

    async def action_submit(self) -> None:
        self._target.focus()
        self.display = bool(self.value)

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()
        self._find()
