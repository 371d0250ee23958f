"""The answer as it streams in: as text, as a tree, and beside an unconstrained one."""

from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.widgets import Static, Tab, Tabs

from localgen_tui.session.changes import Change
from localgen_tui.session.checking import Verdict
from localgen_tui.session.run import TracedRun
from localgen_tui.session.session import Session
from localgen_tui.text import indented, sentence, warning_count
from localgen_tui.widgets.answer_tree import FieldTree
from localgen_tui.widgets.content import MUTED, literal
from localgen_tui.widgets.lists import Finder
from localgen_tui.widgets.pane import Pane
from localgen_tui.widgets.syntax import highlighted_answer

_VIEWS = {"text": "Answer", "indented": "Indented", "tree": "Tree", "sent": "Prompt as sent"}
_JSON_VIEWS = ("indented", "tree")
_WELCOME = Content.from_markup(
    "[$foreground 65%]Pick an entry in the library and press [b $text-accent]ctrl+r[/].\n"
    "The answer appears here, and its tokens below.[/]"
)
_ENDINGS = {
    "complete": ("✓ complete", "$text-success"),
    "stop": ("✓ ended at the stop text", "$text-success"),
    "shortened": ("▲ shortened", "bold $text-warning"),
    "length": ("▲ cut off", "bold $text-warning"),
    "cancelled": ("■ stopped", "$text-warning"),
    "failed": ("✗ failed", "bold $text-error"),
}


class AnswerView(VerticalScroll):
    """One run's notices, reasoning and text. It follows the end until the reader scrolls away."""

    def compose(self) -> ComposeResult:
        yield Static(classes="reasoning")
        yield Static(_WELCOME, classes="answer")
        yield Static(classes="notice")

    def on_mount(self) -> None:
        self.query_one(".reasoning").border_title = "Reasoning"

    def show(self, run: TracedRun, verdict: Verdict | None = None, *, indent: bool = False) -> None:
        at_end = self.scroll_y >= self.max_scroll_y
        answer = highlighted_answer(indented(run.text) if indent else run.text, run.spec.constraint.kind)
        parts = {
            ".reasoning": literal(run.reasoning.strip()),
            ".answer": answer if run.ending else answer + literal("▌", "$text-accent"),
            ".notice": Content("\n").join([*_notices(run), *([_judged(verdict)] if verdict else [])]),
        }
        for selector, content in parts.items():
            part = self.query_one(selector, Static)
            part.update(content)
            part.display = bool(content)
        if at_end:
            self.scroll_end(animate=False)


class OutputPane(Pane):
    BORDER_TITLE = "Output"
    FIRST_FOCUS = "#views"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("slash", "find", "Find a field", show=False)]

    def __init__(self, session: Session) -> None:
        super().__init__(session, id="output", classes="-text")
        self._tree_is_current = True
        self._run: TracedRun | None = None
        self._tree = FieldTree()
        self._finder: Finder = Finder(self._tree, lambda: self._tree.find(self._finder.value))

    def compose(self) -> ComposeResult:
        yield Tabs(*(Tab(label, id=view) for view, label in _VIEWS.items()), id="views")
        with Horizontal(id="answers"):
            yield AnswerView(id="constrained")
            yield AnswerView(id="free")
        yield self._tree
        yield self._finder
        with VerticalScroll(id="sent-view"):
            yield Static(id="sent-text")

    def on_mount(self) -> None:
        self.query_one("#constrained").border_title = "Constrained"
        self.query_one("#free").border_title = "Unconstrained"
        self.session.changes.watch(self._show, Change.RUN)
        self.session.changes.watch(self._show_comparison, Change.COMPARISON)

    def _show(self) -> None:
        if (run := self.session.runner.shown) is None:
            return
        is_json = run.spec.constraint.kind == "json_schema"
        self.set_class(is_json and bool(run.text), "-json")
        if run is not self._run:
            self.remove_class("-compared")
            tabs = self.query_one(Tabs)
            if tabs.active in _JSON_VIEWS and not is_json:
                tabs.active = "text"
            for view in _JSON_VIEWS:
                tabs.query_one(f"#{view}").disabled = not is_json
        self._run, self._tree_is_current = run, False
        self.border_subtitle = _ending(run) if run.ending else ""
        self.set_class(run.ending in ("shortened", "length") or bool(run.answer_warnings), "-doubtful")
        self._show_answer()
        self.query_one("#sent-text", Static).update(literal(run.sent))
        self._update_tree()

    def _show_answer(self) -> None:
        if self._run:
            indent = self.has_class("-indented", "-json")
            self.query_one("#constrained", AnswerView).show(self._run, indent=indent)

    def action_find(self) -> None:
        if self.has_class("-json"):
            self.query_one(Tabs).active = "tree"
            self._finder.open()

    def _show_comparison(self) -> None:
        if (run := self.session.runner.comparison) is None:
            return
        if not self.has_class("-compared"):
            self.add_class("-compared")
            if not self.has_class("-indented"):
                self.query_one(Tabs).active = "text"
        self._update_tree()
        self.query_one("#free", AnswerView).show(run, self.session.runner.verdict)

    @on(Tabs.TabActivated)
    def _switch_view(self, event: Tabs.TabActivated) -> None:
        for view in _VIEWS:
            self.set_class(view == event.tab.id, f"-{view}")
        self._show_answer()
        self._update_tree()

    def _update_tree(self) -> None:
        self.set_class(self.has_class("-text", "-json") and not self.has_class("-compared"), "-with-tree")
        run, tree = self._run, self._tree
        if run and self.has_class("-json") and not self._tree_is_current and (run.ending or tree.display):
            tree.show(run.value, run.confidence)
            self._tree_is_current = True


def _ending(run: TracedRun) -> Content:
    ending, count = literal(*_ENDINGS[run.ending]), len(run.answer_warnings)
    return ending + literal(f"  ! {warning_count(count)}", "bold $text-warning") if count else ending


def _judged(verdict: Verdict) -> Content:
    return literal("Under the constraint: ", MUTED) + literal(verdict.message, f"$text-{verdict.level}")


def _notices(run: TracedRun) -> list[Content]:
    notices = [literal(f"! {sentence(warning)}", MUTED) for warning in run.warnings]
    notices += [literal(f"! {sentence(warning)}", "$text-warning") for warning in run.answer_warnings]
    budget = run.usage.budget if run.usage else 0
    message = {
        "shortened": f"▲ Shortened to fit {budget} tokens: valid, but it may be incomplete. Settings can allow more.",
        "length": f"▲ Cut off at {budget} tokens.",
        "cancelled": "■ Stopped before the end.",
        "failed": f"✗ {sentence(run.error)}",
    }.get(run.ending)
    return [*notices, literal(message, _ENDINGS[run.ending][1])] if message else notices
