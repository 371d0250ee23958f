"""The Cases screen: it keeps the panes on the selected cell, and hands each command to what carries it out."""

import contextlib
import inspect
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import ClassVar

from textual import events, on
from textual.app import ComposeResult, SystemCommand
from textual.binding import ActiveBinding, BindingType
from textual.containers import Horizontal
from textual.screen import Screen
from textual.widgets import OptionList

import localgen
from localgen_tui.actions.runs import RunActions
from localgen_tui.cases import keys
from localgen_tui.cases.cell_tokens import CellTokensPane
from localgen_tui.cases.fields_pane import FieldsPane
from localgen_tui.cases.file_actions import CaseFileActions
from localgen_tui.cases.grid import CellGrid
from localgen_tui.cases.help import CasesHelpDialog
from localgen_tui.cases.items_pane import ItemsPane
from localgen_tui.cases.job_pane import JobPane
from localgen_tui.cases.output_actions import OutputActions
from localgen_tui.cases.review_actions import ReviewActions
from localgen_tui.cases.source import SourcePane, SourceView
from localgen_tui.cases.status_line import RunStatusLine
from localgen_tui.cases.table import TablePane
from localgen_tui.cases.teaching_actions import TeachingActions
from localgen_tui.keys import in_order
from localgen_tui.main_screen import MainScreen
from localgen_tui.session.cases.casebook import Casebook
from localgen_tui.session.cases.evidence import Highlight, highlights
from localgen_tui.session.cases.loop import IDLE_WORK, TeachingLoop
from localgen_tui.session.changes import Change
from localgen_tui.session.database import StorageError
from localgen_tui.text import one_line
from localgen_tui.widgets.content import literal
from localgen_tui.widgets.footer import SteadyFooter
from localgen_tui.widgets.pane import Pane
from localgen_tui.widgets.resilient import Resilient, report

_STORE_SECONDS = 2
_PALETTE_KEY_WIDTH = 13
_FEW_CASES = 7  # They leave room to spare even on a low screen.
_STOP_SHOWN_AFTER = 2.0  # Seconds. Otherwise the footer would jump at each check.


class CasesScreen(Resilient, Screen[None]):
    CSS_PATH = "cases.tcss"
    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = keys.bindings()
    HORIZONTAL_BREAKPOINTS = [(0, "-two-panes"), (118, "-three-panes")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-short"), (32, "-high")]  # noqa: RUF012
    ALLOW_IN_MAXIMIZED_VIEW: ClassVar[str | None] = "RunStatusLine, Footer"
    ESCAPE_TO_MINIMIZE: ClassVar[bool | None] = False

    def __init__(self, book: Casebook, main: MainScreen) -> None:
        super().__init__()
        self.book, self._session, self._main = book, book.session, main
        self.job, self.table, self.fields = JobPane(book), TablePane(book), FieldsPane(book.session)
        self.source, self.inspector = SourcePane(book.session), CellTokensPane(book)
        self._status = RunStatusLine(book)
        self._evidence_number, self._evidence = 0, list[Highlight]()
        self._selected: object = None
        self._busy_since: float | None = None
        self._shown_activity: object = None
        self.items, self.loop = ItemsPane(book.session), TeachingLoop(book)
        self.files = files = CaseFileActions(book, self.table, self.job)
        self._review = ReviewActions(book, self.table, self.items, self.job)
        self._teaching = teaching = TeachingActions(
            book, self.loop, self.table, self.job, RunActions(book.session, main.desk)
        )
        output = OutputActions(book, self.loop, self.table, teaching.ready)
        self._commands: dict[str, Callable[[], object]] = {
            "open": files.open,
            "add": files.add,
            "sets": files.choose_set,
            "read_again": files.read_again,
            "remove": files.remove,
            "delete_set": files.delete_set,
            "save": output.save,
            "save_table": partial(output.write_table, whole_input=False),
            "batch": partial(output.write_table, whole_input=True),
            "save_task": output.save_task,
            "copy_batch": output.copy_batch,
            "page": output.open_review_page,
            "next_case": self._next_case,
            "scores": teaching.show_scores,
            "teacher": teaching.ask_teacher,
            "accept": self._accept,
            "correct": self._correct,
            "add_item": partial(self._review.correct, is_new=True),
            "remove_item": self._review.remove_item,
            "test": self._review.toggle_test,
            "uncheck": self._review.uncheck,
            "undo": self._review.undo,
            "teach_with_all": book.labeller.teach_with_all,
            "forget_proposals": book.labeller.forget_proposals,
            "sort": self._review.sort,
            "restore": self._review.restore,
            "compare": self._review.compare,
            "run": teaching.run,
            "stop": book.stop,
            "filter": self.table.start_filter,
            "table": partial(self._reveal, self.table),
            "job": partial(self._reveal, self.job),
            "back": self._back,
            "words": self._select_words,
            "tokens": self._toggle_tokens,
            "next_evidence": self._next_evidence,
            "next_pane": self._next_pane,
            "zoom": self._zoom,
            "design": self._leave,
            "help": lambda: self.app.push_screen(CasesHelpDialog()),
            "models": partial(main.action_do, "models"),
            "settings": partial(main.action_do, "settings"),
        }

    def compose(self) -> ComposeResult:
        yield self.job
        yield self.table
        yield Horizontal(self.fields, self.items, self.source, self.inspector, id="review")
        yield self._status
        yield SteadyFooter(compact=True)

    def on_mount(self) -> None:
        self.book.changed, self.loop.in_sight = self._show, self.table.in_sight
        self.book.relabelled = partial(self.spawn, self.loop.refit)
        self._session.changes.watch(self._show_activity, Change.ACTIVITY)
        self._session.changes.watch(self.job.load, Change.REWRITTEN)
        self.app.theme_changed_signal.subscribe(self, lambda _: self._show())
        if self.book.store.problem:
            self.notify(one_line(self.book.store.problem, 500), severity="error", markup=False, timeout=30)
        self._show()
        self.files.arrive()
        self.set_interval(_STORE_SECONDS, self._store)

    def on_screen_resume(self) -> None:
        self.book.adopt_worksheet_prompt()
        self.job.load()
        self._show_activity()

    def on_resize(self, event: events.Resize) -> None:
        if event.size != self.app.size:  # Laying out for a stale size would post it again.
            event.prevent_default()
        self.call_after_refresh(self.refresh_bindings)

    def on_descendant_focus(self) -> None:
        for pane in self.query(Pane):
            pane.mark_current(pane is self._focused_pane)
        if self._focused_pane is self.job:
            self.remove_class("-inspecting", "-reviewing")

    @property
    def active_bindings(self) -> dict[str, ActiveBinding]:
        bindings = in_order(super().active_bindings, keys.COMMANDS)
        shown = [one.binding for one in bindings.values() if one.binding.show]
        shown = [binding for binding in shown if binding.id != "stop" or self._is_long_busy]
        fitting = keys.footer_room(shown, self.app.size.width - _PALETTE_KEY_WIDTH)
        return {
            key: one._replace(binding=replace(one.binding, show=one.binding in fitting))
            for key, one in bindings.items()
        }

    def palette(self) -> Iterable[SystemCommand]:
        for command in keys.COMMANDS:
            if self.check_action("do", (command.action,)):
                key = "".join(f" ({name})" for name in keys.key_names(command)[:1])
                yield SystemCommand(command.title, command.help + key, partial(self.action_do, command.action))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        command = parameters[0] if action == "do" else ""
        if command == "stop":
            return self._is_busy and self._focused_pane not in (self.source, self.items)
        if command in keys.NEED_A_CASE:
            return self.table.case is not None and not self.book.opening  # The keys may be meant for the next cases.
        return bool(self.book.cases) or command not in keys.NEED_CASES

    def action_do(self, command: str) -> None:
        self.spawn(self._commands[command])

    def key_escape(self) -> None:
        if not (self._is_busy or self._focused_pane in (self.source, self.items) or self.table.has_class("-filtered")):
            self.minimize()
            self._reveal(self.table)

    def spawn(self, task: Callable[[], object]) -> None:
        """What needs no waiting is done at once, before the next key moves the cursor."""

        async def finish(outcome: Awaitable[object]) -> None:
            try:
                await outcome
            except Exception as error:
                report(self, error)

        try:
            if inspect.iscoroutine(outcome := task()):
                self.run_worker(finish(outcome))
        except Exception as error:
            report(self, error)

    async def _next_case(self) -> None:
        self._reveal(self.table)
        await self._teaching.next_case()

    def _accept(self) -> None:
        """After a row that was suggested, the one below is of no interest."""
        self._review.accept(advance=self.table.case is not self._teaching.suggested)
        self._reveal(self.table)

    def _correct(self) -> None:
        self._show_case()
        if self.items.parts and self._focused_pane is not self.items:
            self._reveal(self.items)
        else:
            self._review.correct()

    def _select_words(self) -> None:
        self._show_case()
        self._reveal(self.source)

    def _back(self) -> None:
        self._reveal(self.items if self.items.parts and self._focused_pane is self.source else self.table)

    def _store(self) -> None:
        with contextlib.suppress(StorageError):  # The next label says so.
            self.book.save_job()

    def _leave(self) -> None:
        self.book.save_job()
        self._session.storage.set_preference("screen", "design")
        self._session.changes.announce(Change.REWRITTEN)
        self.app.pop_screen()

    @property
    def _is_busy(self) -> bool:
        host = self._session.runner.host
        return bool(self.book.opening) or (host.busy and host.activity not in IDLE_WORK)

    @property
    def _is_long_busy(self) -> bool:
        return self._busy_since is not None and time.monotonic() > self._busy_since + _STOP_SHOWN_AFTER

    @property
    def _focused_pane(self) -> Pane | None:
        return next((node for node in self.focused.ancestors if isinstance(node, Pane)), None) if self.focused else None

    def _reveal(self, pane: Pane) -> None:
        if self.maximized and self.maximized is not pane:
            self.minimize()
        self.set_class(pane is self.inspector, "-inspecting")
        self.set_class(pane in (self.source, self.items, self.fields), "-reviewing")
        pane.enter()

    def _next_pane(self) -> None:
        panes = [
            self.job,
            self.table,
            *(pane for pane in self.query("#review Pane").results(Pane) if pane.display and self.book.cases),
        ]
        current = self._focused_pane
        self._reveal(panes[(panes.index(current) + 1) % len(panes)] if current in panes else self.table)

    def _zoom(self) -> None:
        if self.maximized:
            self.minimize()
        elif pane := self._focused_pane:
            self.maximize(pane, container=False)

    def _toggle_tokens(self) -> None:
        if self._focused_pane is self.inspector:
            self._reveal(self.table)
        elif self._show_tokens():
            self._reveal(self.inspector)
        else:
            self.notify("This cell has no tokens: the model was not asked to write it.", severity="warning")

    def _next_evidence(self) -> None:
        self._evidence_number += 1
        self._show_case()

    def _show(self) -> None:
        if self.app.is_running:
            self.set_class(not self.book.cases, "-no-cases")
            self.set_class(len(self.book.cases) <= _FEW_CASES, "-few-cases")
            self.table.show()
            self._show_case()
            self._status.show()
            self.refresh_bindings()

    def _show_activity(self) -> None:
        self._status.show()
        self._busy_since = (self._busy_since or time.monotonic()) if self._is_busy else None
        if self._shown_activity != (activity := (self.book.opening, self._is_long_busy)):
            self._shown_activity = activity
            self.table.show_opening()
            self.refresh_bindings()

    @on(CellGrid.Moved)
    def _show_case(self) -> None:
        review, case, index = self.book.review, self.table.case, self.table.grid.column
        if self._selected != (case, index):
            self._selected, self._evidence_number = (case, index), 0
        document = review.document(case) if case else localgen.Document("")
        found = highlights(review, case, document.text) if case else []
        self._evidence = [one for one in found if one.column == index]
        self.fields.show(review, case, index)
        self.items.show(review, case, self.table.column)
        self.set_class(bool(self.items.parts), "-items")
        if case and self.files.arrived_at is self.book.case_set:
            self.book.case_set.cursor = case.id, index
        if self.items.parts:
            self._evidence = [one for one in self._evidence if f"{one.pointer}/".startswith(f"{self.items.pointer}/")]
        self.source.border_title = literal("Source" + (f": {one_line(case.name, 40)}" if case else ""))
        self.source.field_name = (self.items.part if self.items.parts else self.table.column).name.rpartition(".")[2]
        self.source.view.show(document, found, self._current_evidence)
        if self.has_class("-inspecting"):
            self._show_tokens()

    @property
    def _current_evidence(self) -> Highlight | None:
        return self._evidence[self._evidence_number % len(self._evidence)] if self._evidence else None

    def _show_tokens(self) -> bool:
        return self.inspector.follow(self.table.case, self.table.column, self._current_evidence)

    @on(CellGrid.Chosen)
    def _choose_cell(self) -> None:
        if self.table.case:
            self.action_do("correct")

    @on(CellGrid.PinnedClicked)
    def _accept_by_mark(self, event: CellGrid.PinnedClicked) -> None:
        if event.column == 0 and event.offset < 3 and self.table.has_focus_within:
            self.spawn(partial(self._review.accept, advance=False))

    @on(OptionList.OptionHighlighted, "#values OptionList")
    def _select_field(self, event: OptionList.OptionHighlighted) -> None:
        self.table.grid.action_move(0, event.option_index - self.table.grid.column)

    @on(SourceView.Taken)
    def _take_words(self, event: SourceView.Taken) -> None:
        self.spawn(partial(self._review.take_words, event.start, event.end, adding=event.adding))
        if self.items.parts or not event.adding:
            self._back()
