"""The main screen: it lays out the panes, and hands each command to the object that carries it out."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import ClassVar

from textual import events, on
from textual.app import ComposeResult
from textual.binding import ActiveBinding, BindingType
from textual.containers import Horizontal, Vertical
from textual.screen import Screen
from textual.widgets import Tab, Tabs

from localgen_tui import keys, snippets
from localgen_tui.actions.exchange import Exchange
from localgen_tui.actions.running import Running
from localgen_tui.actions.shelf import Shelf
from localgen_tui.faults import Resilient, report
from localgen_tui.request import Request
from localgen_tui.screens.help import HelpScreen
from localgen_tui.screens.settings import SettingsScreen
from localgen_tui.storage import Draft, Storage
from localgen_tui.widgets.constraint import ConstraintPane
from localgen_tui.widgets.footer import SteadyFooter
from localgen_tui.widgets.inspector import InspectorPane
from localgen_tui.widgets.library import LibraryPane
from localgen_tui.widgets.output import OutputPane
from localgen_tui.widgets.pane import Edited, Pane
from localgen_tui.widgets.prompt import PromptPane
from localgen_tui.widgets.status import StatusLine

_DRAFT_SECONDS = 0.3
_WIDE_COLUMNS = 130


class MainScreen(Resilient, Screen[None]):
    """A wide terminal shows all five panes. A narrow one shows two pages: design and result."""

    AUTO_FOCUS = "#library OptionList"
    BINDINGS: ClassVar[list[BindingType]] = keys.bindings()
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (_WIDE_COLUMNS, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-low"), (38, "-tall")]  # noqa: RUF012
    ALLOW_IN_MAXIMIZED_VIEW: ClassVar[str | None] = "StatusLine, Footer"
    ESCAPE_TO_MINIMIZE: ClassVar[bool | None] = False

    def __init__(self, storage: Storage) -> None:
        super().__init__()
        self.library, self.constraint, self.prompt = LibraryPane(), ConstraintPane(), PromptPane()
        self.output, self.inspector, self.status = OutputPane(), InspectorPane(), StatusLine()
        self.running, self.shelf, self.exchange = Running(self), Shelf(self, storage), Exchange(self)
        self._draft_is_due = self._on_result = False
        self._commands: dict[str, Callable[[], object]] = {
            "run": self._run,
            "stop": self.running.stop,
            "compare": self.running.compare,
            "rerun": self.running.rerun,
            "follow_up": self.running.follow_up,
            "models": self.running.choose_model,
            "new": self.shelf.clear,
            "history": self.shelf.browse_history,
            "open": self.exchange.open,
            "save": self.exchange.save,
            "save_as": partial(self.exchange.save, ask=True),
            "save_output": self.exchange.save_output,
            "edit": self.exchange.edit,
            "copy_output": self.exchange.copy_output,
            "copy_command": partial(self.exchange.copy_code, snippets.as_command, "the command"),
            "copy_python": partial(self.exchange.copy_code, snippets.as_python, "the program"),
            "new_conversation": partial(self.prompt.set_turns, ()),
            "settings": self._change_settings,
            "help": lambda: self.app.push_screen(HelpScreen()),
            "next_pane": self._next_pane,
            "zoom": self._zoom,
        }

    def compose(self) -> ComposeResult:
        yield Tabs(Tab("Design", id="to-design"), Tab("Result", id="to-result"), id="pages")
        with Horizontal(id="desk"):
            yield self.library
            with Vertical(id="design"):
                yield self.constraint
                yield self.prompt
            with Vertical(id="result"):
                yield self.output
                yield self.inspector
        yield self.status
        yield SteadyFooter(compact=True)

    def on_mount(self) -> None:
        self._show_page(on_result=False)
        had_draft = self.shelf.restore()
        self._spawn(partial(self.running.start, first_launch=not had_draft))
        self._spawn(self.shelf.find_files)

    @property
    def request(self) -> Request:
        prompt = self.prompt
        texts = prompt.editor.value, prompt.system.value
        return Request(self.constraint.shape, *texts, prompt.turns, prompt.settings, self.running.model)

    @property
    def draft(self) -> Draft:
        return Draft(self.request, self.constraint.other_shapes, self.constraint.sample.value)

    def load(self, draft: Draft) -> None:
        self.constraint.load(draft.request.shape, draft.other_shapes, draft.sample)
        self.prompt.load(draft.request)
        self.prompt.set_settings(draft.request.settings)
        self.constraint.use_settings(draft.request.settings)
        self.library.browsed = False

    def reveal(self, pane: Pane, *, focus: bool = True) -> None:
        """Brings a pane into sight. The focus follows anyway if it would be left on something hidden."""
        is_result = pane in (self.output, self.inspector)
        hides_focus = self.has_class("-narrow") and is_result != self._on_result
        if self.maximized and self.maximized is not pane and (focus or not is_result or not self._zoomed_on_result):
            self.minimize()
        self._turn_to(pane)
        if focus or hides_focus:
            pane.enter()

    def refresh_activity(self) -> None:
        self.running.show_status()
        busy = self.running.engine.busy
        if not (busy and self.prompt.has_class("-busy")):
            self.prompt.set_class(busy, "-busy")
            self.refresh_bindings()

    @property
    def active_bindings(self) -> dict[str, ActiveBinding]:
        bindings, busy = super().active_bindings, self.running.engine.busy
        if self.has_class("-wide"):
            return bindings
        fit = partial(keys.fit_narrow_footer, busy=busy)
        return {key: active._replace(binding=fit(active.binding)) for key, active in bindings.items()}

    def on_resize(self, event: events.Resize) -> None:
        if event.size != self.app.size:
            # Laying out for a stale size posts it again, and two sizes can then chase each other for ever.
            event.prevent_default()
            return
        self._show_page(on_result=self._on_result)
        if pane := self._focused_pane:  # The focus must not end up on a hidden page.
            self._turn_to(pane)
        self.call_after_refresh(self.refresh_bindings)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.running.engine.busy if (action, parameters) == ("do", ("stop",)) else True

    def action_do(self, command: str) -> None:
        self._spawn(self._commands[command])

    def _spawn(self, task: Callable[[], object]) -> None:
        async def guarded() -> None:
            try:
                if inspect.iscoroutine(outcome := task()):
                    await outcome
            except Exception as error:
                report(self, error)

        self.run_worker(guarded())

    @property
    def _zoomed_on_result(self) -> bool:
        return self.maximized in (self.output, self.inspector)

    @property
    def _focused_pane(self) -> Pane | None:
        return next((node for node in self.focused.ancestors if isinstance(node, Pane)), None) if self.focused else None

    async def _run(self) -> None:
        entry = self.library.highlighted
        if entry and self.library.browsed and self._focused_pane is self.library:
            self.shelf.open(entry)
            if entry.origin == "run":
                await self.running.rerun()
                return
        await self.running.run()

    async def _change_settings(self) -> None:
        if (values := await self.app.push_screen_wait(SettingsScreen(self.prompt.settings))) is not None:
            self.prompt.set_settings(values)
            self.constraint.use_settings(values)

    def _next_pane(self) -> None:
        panes: list[Pane] = [self.library, self.constraint, self.prompt, self.output, self.inspector]
        current = self._focused_pane
        self.reveal(panes[(panes.index(current) + 1) % len(panes)] if current else self.library)

    def _zoom(self) -> None:
        if self.maximized:
            self.minimize()
        elif pane := self._focused_pane:
            self.maximize(pane, container=False)

    def key_escape(self) -> None:
        if self.running.engine.busy:
            return
        if self.maximized:
            self.minimize()
        elif self.has_class("-narrow") and self._on_result:
            self.reveal(self.prompt)

    @on(Tabs.TabActivated, "#pages")
    def _turn_page(self, event: Tabs.TabActivated) -> None:
        self._show_page(on_result=event.tabs.active == "to-result")

    def _turn_to(self, pane: Pane) -> None:
        self._show_page(on_result=pane in (self.output, self.inspector))
        self.query_one("#pages", Tabs).active = "to-result" if self._on_result else "to-design"

    def _show_page(self, *, on_result: bool) -> None:
        self._on_result, is_wide = on_result, self.app.size.width >= _WIDE_COLUMNS
        self.query_one("#pages").display = not is_wide
        self.query_one("#result").display = is_wide or on_result
        self.query_one("#design").display = self.library.display = is_wide or not on_result

    @on(events.DescendantFocus)
    def _follow_focus(self) -> None:
        current = self._focused_pane
        for pane in self.query(Pane):
            pane.mark_current(pane is current)

    @on(Edited)
    def _schedule_draft(self) -> None:
        if not self._draft_is_due:
            self._draft_is_due = True
            self.set_timer(_DRAFT_SECONDS, partial(self._spawn, self._save_draft))

    def _save_draft(self) -> None:
        self._draft_is_due = False
        self.shelf.save_draft()

    @on(LibraryPane.Opened)
    def _open(self, event: LibraryPane.Opened) -> None:
        self.shelf.open(event.entry)

    @on(LibraryPane.Discarded)
    def _discard(self, event: LibraryPane.Discarded) -> None:
        self._spawn(partial(self.shelf.discard, event.entry))

    @on(InspectorPane.Branched)
    def _branch(self, event: InspectorPane.Branched) -> None:
        self._spawn(partial(self.running.branch, event.position, event.token))
