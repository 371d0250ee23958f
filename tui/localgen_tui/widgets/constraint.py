"""The constraint editor: it compiles as you type, and tests a text. It needs no model."""

import asyncio

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.widgets import Label, Static, Tab, Tabs

from localgen_tui.session import checking, constraint_files, run_names
from localgen_tui.session.changes import Change
from localgen_tui.session.schema_meaning import Field
from localgen_tui.session.session import Session
from localgen_tui.session.spec import LABELS
from localgen_tui.text import one_line, sentence
from localgen_tui.widgets.constraint_editor import ConstraintEditor
from localgen_tui.widgets.content import MUTED, cell, literal
from localgen_tui.widgets.editor import Editor
from localgen_tui.widgets.pane import Pane
from localgen_tui.widgets.syntax import highlighted_answer
from localgen_tui.widgets.typing_pause import IsCurrent, TypingPause

_PATIENCE = 0.5
_LONGEST_EXAMPLE = 400
_WIDEST_NAME = 24
_CONFLICT = '! The file has changed too. "Reload the file" (ctrl+p) takes it, and keeps your edits as a draft.'
_PLACEHOLDERS = {
    "json_schema": (
        "Fields: name, age int, tags [str], due date?\n"
        "Or a JSON Schema, as JSON or YAML.\n"
        "Or press ctrl+l to make one from an example."
    ),
    "regex": r"A pattern that the whole answer matches: \d{4}-\d\d-\d\d",
    "choice": "The options, one on each line",
    "grammar": 'A GBNF grammar: root ::= "yes" | "no"',
    "lark": 'A Lark grammar: start: "yes" | "no"',
    "none": "No constraint: the model answers in free text.",
}


class ConstraintPane(Pane):
    BORDER_TITLE = "Constraint"
    FIRST_FOCUS = "#source"

    def __init__(self, session: Session) -> None:
        super().__init__(session, id="constraint")
        sheets = session.worksheets
        self.editor = ConstraintEditor(sheets.set_source, id="source", numbered=True)
        self.sample = Editor(sheets.set_sample, id="sample", placeholder="paste a text to see whether it fits")
        self._pause = TypingPause(self, 0.15, self._report)

    def compose(self) -> ComposeResult:
        tabs = (Tab(label, id=kind) for kind, label in LABELS.items())
        yield Tabs(*tabs, active=self.session.spec.constraint.kind, id="kinds")
        yield self.editor
        yield VerticalScroll(Static(id="fields-meant"), id="meaning", can_focus=False)
        yield VerticalScroll(Static(), id="report", can_focus=False)
        with Horizontal(classes="field"):
            yield Label("Test")
            yield self.sample
        yield VerticalScroll(Static(), id="verdict", can_focus=False)

    def on_mount(self) -> None:
        self.session.changes.watch(self._load, Change.OPENED)
        self.session.changes.watch(lambda: self.editor.rewrite(self.session.spec.constraint.source), Change.REWRITTEN)
        self.session.changes.watch(self._update, Change.CONSTRAINT, Change.SETTINGS)
        self.query_one("#meaning").border_title = "Means"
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
            self._show_meaning(checking.Check())
            self.editor.mark(None)
        is_original = constraint_files.is_saved(written) or run_names.is_bundled(written) or not written.name
        state = "" if is_original else ", unsaved" if written.path else ", changed"
        self.border_subtitle = literal(one_line(written.name, 30) + state)
        self._pause.restart()

    async def _report(self, is_current: IsCurrent) -> None:
        reviewing = asyncio.ensure_future(self.session.checker.review(self.session.worksheets.current))
        if not (await asyncio.wait([reviewing], timeout=_PATIENCE))[0] and is_current():
            self._say("#report", literal("Checking…", MUTED))
        if (review := await reviewing) and is_current():
            check, verdict = review
            self._show_meaning(check)
            self.editor.mark(check.problem.place if check.problem else None)
            self.sample.mark(verdict.place if verdict else None)
            conflict = [literal(_CONFLICT, "$text-warning")] if self.session.follower.has_conflict else []
            self._say("#report", Content("\n").join(filter(None, [*conflict, self._summary(check)])))
            self._say("#verdict", literal(verdict.message, f"$text-{verdict.level}") if verdict else Content())
            self.call_after_refresh(self.sample.show_mark)

    def _say(self, selector: str, content: Content) -> None:
        box = self.query_one(selector)
        box.query_one(Static).update(content)
        box.display = bool(content)

    def _show_meaning(self, check: checking.Check) -> None:
        """Half a field is an error, so the last meaning stays, dimmed, until the text compiles again."""
        self.set_class(bool(check.problem), "-stale")
        if check.problem and not self.editor.text.lstrip().startswith("{"):
            return
        self.set_class(bool(check.fields), "-shorthand")
        self.editor.lexer = "shorthand" if check.fields else ""
        self.query_one("#fields-meant", Static).update(_table(check.fields))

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


def _table(fields: tuple[Field, ...]) -> Content:
    names = [literal("  " * field.depth + field.name) for field in fields]
    width = min(max((name.cell_length for name in names), default=0), _WIDEST_NAME) + 2
    return Content("\n").join(
        cell(name.plain, width, "$text-primary")
        + literal(field.type)
        + literal(f"  {field.description}".rstrip(), MUTED)
        for name, field in zip(names, fields, strict=True)
    )
