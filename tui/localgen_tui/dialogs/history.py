"""Past runs: search, reopen, rerun and delete."""

import time
from typing import ClassVar, NamedTuple

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Input, Static

from localgen_tui.dialogs.base import Confirm, Dialog, button, frame
from localgen_tui.session.session import Session
from localgen_tui.session.storage import RunSummary
from localgen_tui.text import model_label, warning_count
from localgen_tui.widgets.content import MUTED, cell, literal
from localgen_tui.widgets.editor import line_input
from localgen_tui.widgets.lists import KeyedList

_MOST_ROWS = 200


class PastRun(NamedTuple):
    id: int
    rerun: bool


class HistoryDialog(Dialog[PastRun]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "move('cursor_down')", show=False),
        Binding("up", "move('cursor_up')", show=False),
        Binding("pagedown", "move('page_down')", show=False),
        Binding("pageup", "move('page_up')", show=False),
        Binding("slash", "find", show=False),
        Binding("ctrl+r,f5", "rerun", show=False),
        Binding("ctrl+d", "delete", show=False, priority=True),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._runs: list[RunSummary] = []
        self._list = KeyedList(compact=True)

    def compose(self) -> ComposeResult:
        with frame("History"):
            yield line_input(
                id="search", placeholder="Search prompts, answers, constraints and models; tab for the list"
            )
            yield self._list
            with Horizontal(classes="buttons"):
                yield Static(id="count")
                yield button("Open ⏎", "open", primary=True)
                yield button("Rerun ^r", "rerun")
                yield button("Delete ^d", "delete")
                yield button("Close", "close")

    def on_mount(self) -> None:
        self._search()

    @on(Input.Changed)
    def _search(self) -> None:
        words = self.query_one(Input).value
        self._runs = self._session.storage.search(words, _MOST_ROWS)
        self._list.set_options(map(_row, self._runs))
        self._list.highlighted = 0 if self._runs else None
        count = len(self._runs)
        found = f"the newest {count} runs" if count == _MOST_ROWS else f"{count} run{'s' * (count != 1)}"
        self.query_one("#count", Static).update(literal(found if count or words else "no runs yet", MUTED))

    async def action_move(self, action: str) -> None:
        await self._list.run_action(action)

    @on(Input.Submitted)
    def action_open(self) -> None:
        self._choose(rerun=False)

    def key_enter(self) -> None:
        """A click only highlights a row, so that it can be rerun or deleted."""
        if self.focused is self._list:
            self.action_open()

    def action_find(self) -> None:
        self.query_one(Input).focus()

    def action_rerun(self) -> None:
        self._choose(rerun=True)

    def action_delete(self) -> None:
        if (index := self._list.highlighted) is None:
            return
        run = self._runs[index]

        def delete(agreed: bool | None) -> None:
            if agreed:
                self._session.sidebar.delete_run(run.id)
                self._search()
                self._list.highlighted = min(index, len(self._runs) - 1) if self._runs else None

        self.app.push_screen(Confirm(f"Delete this run for good?\n\n{run.prompt}", "Delete"), delete)

    def _choose(self, *, rerun: bool) -> None:
        if (index := self._list.highlighted) is not None:
            self.dismiss(PastRun(self._runs[index].id, rerun))


def _row(run: RunSummary) -> Content:
    when = time.strftime("%b %d %H:%M", time.localtime(run.created))
    ending = "" if run.ending == "complete" else f"({run.ending}) "
    return Content.assemble(
        cell(when, 14, MUTED),
        cell(run.constraint, 29, "bold"),
        f"{run.prompt}\n",
        cell(model_label(run.model), 22, MUTED),
        literal(f"◆ {run.branch}  " if run.branch else "", "bold $text-accent"),
        (ending, "bold"),
        (f"({warning_count(run.warnings)}) " if run.warnings else "", "bold $text-warning"),
        (run.answer, MUTED),
    )
