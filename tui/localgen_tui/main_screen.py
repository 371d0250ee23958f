"""The main screen: it hands each command to the object that carries it out."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import ClassVar

from textual import events, on
from textual.app import ComposeResult
from textual.binding import ActiveBinding, BindingType
from textual.screen import Screen

from localgen_tui import keys
from localgen_tui.actions.files import FileActions
from localgen_tui.actions.runs import RunActions
from localgen_tui.actions.schemas import SchemaActions
from localgen_tui.dialogs.base import Confirm
from localgen_tui.dialogs.help import HelpDialog
from localgen_tui.dialogs.settings import SettingsDialog
from localgen_tui.session import snippets
from localgen_tui.session.changes import Change
from localgen_tui.session.session import Session
from localgen_tui.session.sidebar import SidebarItem
from localgen_tui.text import printable
from localgen_tui.widgets.desk import ALL_PANES_COLUMNS, WIDE_COLUMNS, Desk
from localgen_tui.widgets.footer import SteadyFooter
from localgen_tui.widgets.inspector import InspectorPane
from localgen_tui.widgets.resilient import Resilient, report
from localgen_tui.widgets.sidebar import SidebarPane
from localgen_tui.widgets.status import StatusLine

_STORE_SECONDS = 0.3
_FILE_SECONDS = 0.5


class MainScreen(Resilient, Screen[None]):
    AUTO_FOCUS = "#sidebar OptionList"
    BINDINGS: ClassVar[list[BindingType]] = keys.bindings()
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (ALL_PANES_COLUMNS, "-snug"), (WIDE_COLUMNS, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-low"), (30, "-middling"), (38, "-tall")]  # noqa: RUF012
    ALLOW_IN_MAXIMIZED_VIEW: ClassVar[str | None] = "StatusLine, Footer"
    ESCAPE_TO_MINIMIZE: ClassVar[bool | None] = False

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._host = session, session.runner.host
        self._store_is_due = False
        self.desk = desk = Desk(session)
        self._runs = runs = RunActions(session, desk)
        files, schemas = FileActions(session, desk), SchemaActions(session, desk)
        self._commands: dict[str, Callable[[], object]] = {
            "run": runs.run,
            "stop": session.runner.stop,
            "compare": runs.compare,
            "rerun": runs.rerun,
            "follow_up": runs.follow_up,
            "models": runs.choose_model,
            "history": runs.browse_history,
            "cases": lambda: self.app.run_action("cases"),
            "run_cases": lambda: self.app.run_action("cases(True)"),
            "new": files.new,
            "open": files.open,
            "open_prompt": files.open_prompt,
            "reload": session.follower.reload,
            "from_example": schemas.from_example,
            "write_out": schemas.write_out,
            "save": files.save,
            "save_as": partial(files.save, ask=True),
            "save_output": files.save_output,
            "edit": files.edit,
            "copy_output": files.copy_output,
            "copy_command": partial(files.copy_code, snippets.as_command, "the command"),
            "copy_python": partial(files.copy_code, snippets.as_python, "the program"),
            "new_conversation": partial(session.worksheets.edit, turns=()),
            "settings": self._change_settings,
            "help": lambda: self.app.push_screen(HelpDialog()),
            "next_pane": desk.next_pane,
            "zoom": desk.zoom,
        }

    def compose(self) -> ComposeResult:
        yield self.desk
        yield StatusLine(self._session.runner)
        yield SteadyFooter(compact=True)

    def on_mount(self) -> None:
        changes, app = self._session.changes, self.app
        changes.watch(self._store_soon, Change.EDITED)
        changes.tell = lambda notice: app.notify(printable(notice), markup=False)
        changes.watch(self._show_activity, Change.ACTIVITY)
        changes.watch(self.query_one(StatusLine).show, Change.RUN)
        self._store_soon()
        self.set_interval(_FILE_SECONDS, self._session.follower.look)
        self._spawn(self._runs.start)
        self._spawn(self._session.sidebar.find_files)

    @property
    def active_bindings(self) -> dict[str, ActiveBinding]:
        bindings = keys.in_order(super().active_bindings, keys.COMMANDS)
        fit = partial(keys.fit_footer, columns=self.app.size.width, busy=self._host.busy)
        return {key: active._replace(binding=fit(active.binding)) for key, active in bindings.items()}

    def on_resize(self, event: events.Resize) -> None:
        if event.size != self.app.size:
            # Laying out for a stale size posts it again, and two sizes can then chase each other for ever.
            event.prevent_default()
            return
        self.desk.fit_terminal()
        self.call_after_refresh(self.refresh_bindings)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self._host.busy if (action, parameters) == ("do", ("stop",)) else True

    def action_do(self, command: str) -> None:
        self._spawn(self._commands[command])

    def key_escape(self) -> None:
        if not self._host.busy:
            self.desk.go_back()

    def _spawn(self, task: Callable[[], object]) -> None:
        async def guarded() -> None:
            try:
                if inspect.iscoroutine(outcome := task()):
                    await outcome
            except Exception as error:
                report(self, error)

        self.run_worker(guarded())

    def on_screen_resume(self) -> None:
        self._show_activity()

    def _show_activity(self) -> None:
        if not all(screen.is_modal for screen in self.app.screen_stack[1:]):  # It would hold up the cases.
            return
        self.query_one(StatusLine).show()
        if not ((busy := self._host.busy) and self.desk.prompt.has_class("-busy")):
            self.desk.prompt.set_class(busy, "-busy")
            self.refresh_bindings()

    def _store_soon(self) -> None:
        if not self._store_is_due:
            self._store_is_due = True
            self.set_timer(_STORE_SECONDS, partial(self._spawn, self._store))

    def _store(self) -> None:
        self._store_is_due = False
        self._session.worksheets.store()

    async def _change_settings(self) -> None:
        if (values := await self.app.push_screen_wait(SettingsDialog(self._session.spec.settings))) is not None:
            loaded_with = self._session.spec.load_options()
            self._session.worksheets.edit(settings=values)
            if self._host.model and self._session.spec.load_options() != loaded_with:
                await self._runs.load()  # The prompt is counted against the new context.

    @on(SidebarPane.Discarded)
    def _discard(self, event: SidebarPane.Discarded) -> None:
        self._spawn(partial(self._delete, event.item))

    async def _delete(self, item: SidebarItem) -> None:
        sidebar, noun = self._session.sidebar, "run" if item.origin == "run" else "draft"
        if await self.app.push_screen_wait(Confirm(f"Delete this {noun} for good?\n\n{item.description}", "Delete")):
            sidebar.delete_run(int(item.key)) if item.origin == "run" else sidebar.delete_worksheet(item.key)

    @on(InspectorPane.Branched)
    def _branch(self, event: InspectorPane.Branched) -> None:
        self._spawn(partial(self._runs.branch, event.position, event.token))
