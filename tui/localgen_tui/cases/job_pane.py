"""The job: its method, its constraint and its prompts. The constraint and the system prompt are the worksheet's."""

import re

from textual import events, on
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Label, Static, Tab, Tabs
from textual.widgets.text_area import Selection

from localgen.tables.rows import text_column
from localgen_tui.cases.looks import counted
from localgen_tui.faults import describe
from localgen_tui.session.cases.case import columns_of
from localgen_tui.session.cases.case_job import CompiledJob
from localgen_tui.session.cases.casebook import Casebook
from localgen_tui.session.changes import Change
from localgen_tui.text import one_line, sentence
from localgen_tui.widgets.content import MUTED, literal
from localgen_tui.widgets.editor import Editor
from localgen_tui.widgets.pane import Pane
from localgen_tui.widgets.resilient import report
from localgen_tui.widgets.typing_pause import IsCurrent, TypingPause

_KINDS = {"extract": "json_schema", "classify": "choice"}
_CONSTRAINTS = {
    "json_schema": ("Schema", "one line will do: customer?, total number?, items [{name, count int}]"),
    "choice": ("Labels", "billing, delivery, repair   (or one on each line, as label: description)"),
    "regex": ("Regex", r"\d{4}-\d\d-\d\d"),
    "grammar": ("GBNF", 'root ::= "yes" | "no"'),
    "lark": ("Lark", 'start: "yes" | "no"'),
    "none": ("Answer", "free text; the Design screen (f6) has the other constraints"),
}


class _LineEditor(Editor):
    def on_blur(self) -> None:
        self.move_cursor((0, 0))  # Only its first line stays in sight.

    async def on_key(self, event: events.Key) -> None:
        """Enter runs what is whole on one line. After a comma, a colon or in JSON it begins the next."""
        line = self.value.strip()
        is_whole = re.fullmatch(r"[^{\n][^\n]*(?<![,:{\[])", line) and self.kind in ("json_schema", "regex")
        if event.key == "enter" and (is_whole or (self.kind == "choice" and re.fullmatch(r"[^\n:]+,[^\n:]+", line))):
            event.prevent_default()
            event.stop()
            await self.run_action("screen.do('run')")


class JobPane(Pane):
    BORDER_TITLE = "Job"
    FIRST_FOCUS = "#wanted"

    def __init__(self, book: Casebook) -> None:
        super().__init__(book.session, id="job")
        self._book, self._pause = book, TypingPause(self, 0.25, self._report)
        self._constraint = _LineEditor(self._keep_constraint, id="wanted")
        self._system = Editor(self._keep_system, id="instructions", placeholder="optional instructions")
        self._prompt = Editor(self._keep_prompt, id="template")

    def compose(self) -> ComposeResult:
        tabs = (Tab(method.title(), id=method) for method in ("extract", "classify", "generate"))
        with Horizontal(id="method"):
            yield Tabs(*tabs, active=self._book.job.method)
            yield Static(id="meaning")
        with Horizontal(classes="line"):
            yield Label(id="kind")
            yield self._constraint
        yield Static(id="fault")
        yield Static(id="doubt")
        with Horizontal(id="prompts", classes="line"):
            yield Label("System")
            yield self._system
            yield Label("Prompt", classes="-second")
            yield self._prompt

    def load(self) -> None:
        job = self._book.job
        kind, columns = job.spec.constraint.kind, columns_of(self._book.cases)
        self.query_one(Tabs).active = job.method
        label, placeholder = _CONSTRAINTS.get(kind, ("Answer", ""))
        if kind == "choice" and job.method == "generate":
            placeholder = "the options, between commas or one on each line"
        self.query_one("#kind", Label).update(label)
        self._constraint.kind, self._constraint.read_only = kind, kind == "none"
        self._constraint.placeholder = Content(placeholder)
        self._prompt.placeholder = literal(
            one_line(f"{{{column}}}" if (column := text_column(columns)) else "name a {column}")
        )
        texts = (job.spec.constraint.source, job.spec.system, job.spec.prompt)
        for editor, text in zip((self._constraint, self._system, self._prompt), texts, strict=True):
            if editor.value != text:
                editor.load_text(text)
        self._edited()

    @property
    def is_being_typed(self) -> bool:
        editor = self._constraint
        return editor.has_focus and editor.selection.is_empty and editor.cursor_location != (0, 0)

    def offer_constraint(self) -> None:
        """What is typed next takes its place."""
        self.screen.set_focus(self._constraint)
        self._constraint.selection = Selection(self._constraint.document.end, (0, 0))  # Its start stays in sight.

    @on(Tabs.TabActivated)
    def _choose_method(self, event: Tabs.TabActivated) -> None:
        if (method := event.tabs.active) != self._book.job.method:
            self._book.edit_job(generates=method == "generate")
            if method in _KINDS and _KINDS[method] != self.session.spec.constraint.kind:
                self.session.worksheets.set_kind(_KINDS[method])
            self.load()

    def _keep_constraint(self, text: str) -> None:
        self.session.worksheets.set_source(text)
        self._edited()

    def _keep_system(self, text: str) -> None:
        self.session.worksheets.edit(system=text)
        self._edited()

    def _keep_prompt(self, text: str) -> None:
        self._book.edit_job(prompt=text)
        self._edited()

    def _edited(self) -> None:
        editor = self._constraint
        is_one_line = editor.kind == "json_schema" and "\n" not in editor.value.strip()
        editor.lexer = "shorthand" if is_one_line and not editor.value.lstrip().startswith("{") else ""
        self._pause.restart()

    async def _report(self, is_current: IsCurrent) -> None:
        meaning, fault, doubt = Content(), "", ""
        try:
            self._book.save_job()
        except Exception as error:
            report(self, error)
        try:
            job = await self._book.compile()
            meaning, doubt = _meaning(job), " ".join(map(sentence, job.constraint.warnings if job.constraint else ()))
        except Exception as error:
            fault = describe(error).replace("--prompt ", "Prompt: ")
        if is_current():
            is_unwritten = not self._constraint.value.strip() and not self._constraint.read_only
            self.query_one("#meaning", Static).update(meaning)
            self.query_one("#fault", Static).update(literal(f"✗ {sentence(fault)}", "$text-error"))
            self.query_one("#fault").display = bool(fault) and not is_unwritten
            self.query_one("#doubt", Static).update(literal(f"! {doubt}", "$text-warning"))
            self.set_class(bool(doubt), "-doubtful")
            self.session.changes.announce(Change.ACTIVITY)


def _meaning(job: CompiledJob) -> Content:
    if labels := job.constraint and job.constraint.choices:
        what = f"{counted(len(labels), 'label')}: {', '.join(labels)}"
    elif job.form.columns[0].keys:
        how = "quoted from the text" if job.job.method == "extract" else "in the model's own words"
        what = f"{counted(len(job.form.columns), 'field')}, {how}"
        if "\n" in job.job.spec.constraint.source.strip():  # Only its first lines are in sight.
            what = ", ".join(column.name for column in job.form.columns) + " (one line will do too)"
    else:
        what = "one answer for each case"
    count = len(job.constraint.warnings) if job.constraint else 0
    mark = (f"! {counted(count, 'warning')} · ", "$text-warning") if count else ("✓ ", "$text-success")
    return Content.assemble(mark, (one_line(what), MUTED))
