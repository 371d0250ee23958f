"""The constraint editor: it compiles as you type, and tests a text. It needs no model."""

import asyncio

from textual import on, work
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Label, Static, Tab, Tabs

from localgen_tui.session import checking
from localgen_tui.session.changes import Change
from localgen_tui.session.session import Session
from localgen_tui.session.spec import LABELS
from localgen_tui.text import one_line, sentence
from localgen_tui.widgets.content import MUTED, literal
from localgen_tui.widgets.editor import Editor
from localgen_tui.widgets.pane import Pane
from localgen_tui.widgets.syntax import highlighted_answer

_TYPING_PAUSE = 0.15
_PATIENCE = 0.5
_LONGEST_EXAMPLE = 400
_PLACEHOLDERS = {
    "json_schema": 'A JSON Schema, as JSON or YAML: {"type": "array", "items": {"type": "string"}}',
    "regex": r"A pattern that the whole answer matches: \d{4}-\d\d-\d\d",
    "choice": "The options, one on each line",
    "grammar": 'A GBNF grammar: root ::= "yes" | "no"',
    "none": "No constraint: the model answers in free text.",
}


class ConstraintPane(Pane):
    BORDER_TITLE = "Constraint"
    FIRST_FOCUS = "#source"

    def __init__(self, session: Session) -> None:
        super().__init__(session, id="constraint")
        sheets = session.worksheets
        self.editor = Editor(sheets.set_source, id="source", numbered=True)
        self.sample = Editor(sheets.set_sample, id="sample", placeholder="paste a text to see whether it fits")
        self._edits = 0

    def compose(self) -> ComposeResult:
        tabs = (Tab(label, id=kind) for kind, label in LABELS.items())
        yield Tabs(*tabs, active=self.session.spec.constraint.kind, id="kinds")
        yield self.editor
        yield Static(id="report")
        with Horizontal(classes="field"):
            yield Label("Test")
            yield self.sample
        yield Static(id="verdict")

    def on_mount(self) -> None:
        self.session.changes.watch(self._load, Change.OPENED)
        self.session.changes.watch(self._update, Change.CONSTRAINT, Change.SETTINGS)
        self._load()

    def go_to_problem(self, problem: checking.Problem | None) -> None:
        self.editor.mark(problem.place if problem else None)
        self.editor.focus()
        if self.editor.error_place:
            self.editor.move_cursor(self.editor.error_place, center=True)

    @on(Tabs.TabActivated)
    def _switch_kind(self, event: Tabs.TabActivated) -> None:
        if (kind := event.tabs.active) != self.session.spec.constraint.kind:
            self.session.worksheets.set_kind(kind)

    def _load(self) -> None:
        self.sample.load_text(self.session.worksheets.current.sample)
        self._update(reload=True)

    def _update(self, *, reload: bool = False) -> None:
        written = self.session.spec.constraint
        if reload or written.kind != self.editor.kind:
            self.query_one(Tabs).active = self.editor.kind = kind = written.kind
            self.sample.kind = kind if kind == "json_schema" else "none"
            self.editor.placeholder = Content(_PLACEHOLDERS.get(kind, ""))
            self.editor.read_only = kind == "none"
            self.editor.load_text(written.source)
            self.editor.mark(None)
        self.border_subtitle = literal(one_line(written.name, 40))
        self._edits += 1
        self._report(self._edits)

    @work(exit_on_error=False)
    async def _report(self, edit: int) -> None:
        await asyncio.sleep(_TYPING_PAUSE)
        if edit != self._edits:
            return
        reviewing = asyncio.ensure_future(self.session.checker.review(self.session.worksheets.current))
        if not (await asyncio.wait([reviewing], timeout=_PATIENCE))[0] and edit == self._edits:
            self.query_one("#report", Static).update(literal("Compiling…", MUTED))
        if (review := await reviewing) and edit == self._edits:
            check, verdict = review
            self.editor.mark(check.problem.place if check.problem else None)
            self.sample.mark(verdict.place if verdict else None)
            judged = literal(verdict.message, f"$text-{verdict.level}") if verdict else Content()
            for name, content in (("#report", self._summary(check)), ("#verdict", judged)):
                self.query_one(name, Static).update(content)
                self.query_one(name).display = bool(content)

    def _summary(self, check: checking.Check) -> Content:
        if check.problem:
            return literal(f"✗ {sentence(check.problem.message)}", "$text-error")
        if check.constraint is None:
            return Content()
        example = check.example[:_LONGEST_EXAMPLE].replace("\n", "↵") + "…" * (len(check.example) > _LONGEST_EXAMPLE)
        shown = highlighted_answer(example, self.editor.kind) if example else literal("the empty text", "italic")
        lines = [literal(f"! {sentence(warning)}", "$text-warning") for warning in check.constraint.warnings]
        lines.append(Content.assemble(("✓ ", "$text-success"), ("Shortest: ", MUTED), shown))
        return Content("\n").join(lines)
