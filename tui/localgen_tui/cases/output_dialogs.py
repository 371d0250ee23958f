"""What is asked before a table is written, and what is shown during and after."""

from collections.abc import Callable
from pathlib import Path

from textual.app import ComposeResult
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Checkbox, ProgressBar, Static

from localgen.batch.destination import Destination
from localgen_tui.dialogs.base import Dialog, button, frame
from localgen_tui.dialogs.paths import AskPath
from localgen_tui.widgets.content import literal


class _Tick(Checkbox, can_focus=False):
    def watch_value(self) -> None:
        """Textual's own shows a cross either way, in two colours."""
        self.BUTTON_INNER = "✓" if self.value else " "
        super().watch_value()

    def on_mount(self) -> None:
        self.watch_value()


class AskTable(AskPath):
    def __init__(
        self, title: str, suggestion: str, check: Callable[[Path], object], *, has_evidence: bool, items: str | None
    ) -> None:
        """`items` names a list of objects, which may get a row for each."""
        super().__init__(title, "Write", suggestion, check=check)
        self._items = items
        self._evidence = _Tick("Evidence: each value's words and place  f2", compact=True)
        self._explode = _Tick(literal(f"A row for each of the {items}  f3"), value=bool(items), compact=True)
        self._evidence.display, self._explode.display = has_evidence, bool(items)
        self.options = [self._evidence, self._explode]

    def key_f2(self) -> None:
        self._evidence.value = self._evidence.display and not self._evidence.value

    def key_f3(self) -> None:
        self._explode.toggle()

    def destination(self, path: Path) -> Destination:
        return Destination(path, explode=self._items if self._explode.value else None, evidence=self._evidence.value)


class ProgressDialog(Dialog[None]):
    """Whoever opens it closes it. Escape only asks the work to stop."""

    AUTO_FOCUS = ""

    def __init__(self, title: str, state: Callable[[], tuple[str, int, int]], stop: Callable[[], object]) -> None:
        """`state` says what is going on, with how many rows are done and of how many."""
        super().__init__(classes="-small")
        self._title, self._state, self._stop = title, state, stop
        self._words, self._bar = Static(), ProgressBar()

    def compose(self) -> ComposeResult:
        with frame(self._title):
            yield self._words
            yield self._bar
            with Horizontal(classes="buttons"):
                yield button("Stop esc", "close")

    def on_mount(self) -> None:
        self._show()
        self.set_interval(0.1, self._show)

    def action_close(self) -> None:
        self._stop()

    def _show(self) -> None:
        words, done, total = self._state()
        self._words.update(literal(f"{words}: {done:,} of {total:,}" if total else f"{words}…"))
        self._bar.update(total=total or None, progress=done)


class Notice(Dialog[None]):
    """For what must be read or copied, such as a path or a command."""

    AUTO_FOCUS = "Button"

    def __init__(self, title: str, words: str, code: str = "") -> None:
        super().__init__(classes="-small")
        self._title, self._words, self._code = title, words, code

    def compose(self) -> ComposeResult:
        with frame(self._title):
            yield Static(literal(self._words))
            if self._code:
                yield VerticalScroll(Static(literal(self._code, "$text-accent")))
            with Horizontal(classes="buttons"):
                yield button("Close ⏎", "close", primary=True)
