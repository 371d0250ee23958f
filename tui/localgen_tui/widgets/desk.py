"""The five panes. A wide terminal shows them all; a narrow one has two pages, design and result."""

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widgets import Tab, Tabs

from localgen_tui.session.session import Session
from localgen_tui.widgets.constraint import ConstraintPane
from localgen_tui.widgets.inspector import InspectorPane
from localgen_tui.widgets.output import OutputPane
from localgen_tui.widgets.pane import Pane
from localgen_tui.widgets.prompt import PromptPane
from localgen_tui.widgets.resilient import Resilient
from localgen_tui.widgets.sidebar import SidebarPane

ALL_PANES_COLUMNS = 112
WIDE_COLUMNS = 130


class Desk(Resilient, Vertical):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.sidebar, self.constraint, self.prompt = SidebarPane(session), ConstraintPane(session), PromptPane(session)
        self.output, self.inspector = OutputPane(session), InspectorPane(session)
        self._on_result = False

    def compose(self) -> ComposeResult:
        yield Tabs(Tab("Design", id="to-design"), Tab("Result", id="to-result"), id="pages")
        with Horizontal(id="desk"):
            yield self.sidebar
            yield Vertical(self.constraint, self.prompt, id="design")
            yield Vertical(self.output, self.inspector, id="result")

    def on_mount(self) -> None:
        self._show_page(on_result=False)

    @property
    def focused_pane(self) -> Pane | None:
        focused = self.screen.focused
        return next((node for node in focused.ancestors if isinstance(node, Pane)), None) if focused else None

    def reveal(self, pane: Pane, *, focus: bool = True) -> None:
        """Brings a pane into sight. The focus follows anyway if it would be left on something hidden."""
        is_result, zoomed = self._is_result(pane), self.screen.maximized
        hides_focus = not self._is_wide and is_result != self._on_result
        if zoomed and zoomed is not pane and (focus or not is_result or not self._is_result(zoomed)):
            self.screen.minimize()
        self._turn_to(pane)
        if focus or hides_focus:
            pane.enter()

    def next_pane(self) -> None:
        panes, current = list(self.query(Pane)), self.focused_pane
        self.reveal(panes[(panes.index(current) + 1) % len(panes)] if current else self.sidebar)

    def zoom(self) -> None:
        if self.screen.maximized:
            self.screen.minimize()
        elif pane := self.focused_pane:
            self.screen.maximize(pane, container=False)

    def go_back(self) -> None:
        if self.screen.maximized:
            self.screen.minimize()
        elif self.constraint.editor.has_focus:  # Tab indents there.
            self.constraint.sample.focus()
        elif self._on_result and not self._is_wide:
            self.reveal(self.prompt)

    def fit_terminal(self) -> None:
        self._show_page(on_result=self._on_result)
        if pane := self.focused_pane:  # The focus must not end up on a hidden page.
            self._turn_to(pane)

    def on_descendant_focus(self) -> None:
        current = self.focused_pane
        for pane in self.query(Pane):
            pane.mark_current(pane is current)

    @property
    def _is_wide(self) -> bool:
        return self.app.size.width >= ALL_PANES_COLUMNS

    def _is_result(self, pane: object) -> bool:
        return pane in (self.output, self.inspector)

    @on(Tabs.TabActivated, "#pages")
    def _turn_page(self, event: Tabs.TabActivated) -> None:
        self._show_page(on_result=event.tabs.active == "to-result")

    def _turn_to(self, pane: Pane) -> None:
        self._show_page(on_result=self._is_result(pane))
        self.query_one("#pages", Tabs).active = "to-result" if self._on_result else "to-design"

    def _show_page(self, *, on_result: bool) -> None:
        self._on_result = on_result
        self.query_one("#pages").display = not self._is_wide
        self.query_one("#result").display = self._is_wide or on_result
        self.query_one("#design").display = self.sidebar.display = self._is_wide or not on_result
