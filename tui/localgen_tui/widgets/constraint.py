"""The constraint editor: it compiles as you type, and tests a text. It needs no model."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from textual import on, work
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Label, Static, Tab, Tabs

from localgen_tui import checking
from localgen_tui.request import KINDS, Shape
from localgen_tui.syntax import highlighted_answer
from localgen_tui.text import MUTED, literal, one_line, sentence
from localgen_tui.widgets.editor import Editor
from localgen_tui.widgets.pane import Edited, Pane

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
    ENTRY = "#source"

    def __init__(self) -> None:
        super().__init__(id="constraint")
        self.editor = Editor(id="source", numbered=True)
        self.sample = Editor(id="sample", placeholder="paste a text to see whether it fits")
        self._kind = "json_schema"
        self._shapes: dict[str, Shape] = {}
        self._settings: Mapping[str, Any] = {}
        self._checked: tuple[Shape, Mapping[str, Any], checking.Check] | None = None
        self._checking = asyncio.Lock()
        self._edits = 0

    def compose(self) -> ComposeResult:
        yield Tabs(*(Tab(label, id=kind) for kind, label in KINDS.items()), id="kinds")
        yield self.editor
        yield Static(id="report")
        with Horizontal(classes="field"):
            yield Label("Test")
            yield self.sample
        yield Static(id="verdict")

    @property
    def shape(self) -> Shape:
        return replace(self._shapes.get(self._kind, Shape(self._kind)), source=self.editor.value)

    @property
    def other_shapes(self) -> tuple[Shape, ...]:
        return tuple(shape for kind, shape in self._shapes.items() if kind != self._kind and shape.source)

    def load(self, shape: Shape, others: tuple[Shape, ...], sample: str) -> None:
        self._shapes = {one.kind: one for one in (*others, shape)}
        self.sample.load_text(sample)
        self._show(shape.kind)
        self.query_one(Tabs).active = shape.kind

    def rename(self, saved: Shape) -> None:
        self._shapes[saved.kind] = saved
        self.border_subtitle = literal(one_line(saved.name, 40))
        self._checked = None  # References to other files may resolve now.
        self._edited()

    def use_settings(self, settings: Mapping[str, Any]) -> None:
        self._settings = settings
        self._edited()

    async def check(self) -> checking.Check:
        """Compiles what is in the editor. One compilation runs at a time, however fast the typing."""
        async with self._checking:
            shape, settings = self.shape, self._settings
            if self._checked is None or self._checked[:2] != (shape, settings):
                self._checked = shape, settings, await asyncio.to_thread(checking.check, shape, settings)
            return self._checked[2]

    def go_to_problem(self, problem: checking.Problem | None) -> None:
        self.editor.mark(problem.place if problem else None)
        self.editor.focus()
        if self.editor.error_place:
            self.editor.move_cursor(self.editor.error_place, center=True)

    @on(Tabs.TabActivated)
    def _switch_kind(self, event: Tabs.TabActivated) -> None:
        if (kind := event.tabs.active) != self._kind:
            self._shapes[self._kind] = self.shape
            self._show(kind)

    def _show(self, kind: str) -> None:
        shape = self._shapes.get(kind, Shape(kind))
        self._kind = self.editor.kind = kind
        self.sample.kind = kind if kind == "json_schema" else "none"
        self.editor.placeholder = Content(_PLACEHOLDERS[kind])
        self.editor.read_only = kind == "none"
        self.editor.load_text(shape.source)
        self.editor.mark(None)
        self.border_subtitle = literal(one_line(shape.name, 40))

    @on(Editor.Changed)
    def _edited(self) -> None:
        self._edits += 1
        self._report(self._edits)
        self.post_message(Edited())

    @work(exit_on_error=False)
    async def _report(self, edit: int) -> None:
        await asyncio.sleep(_TYPING_PAUSE)
        if edit != self._edits:
            return
        compiling = asyncio.ensure_future(self.check())
        if not (await asyncio.wait([compiling], timeout=_PATIENCE))[0]:
            self.query_one("#report", Static).update(literal("Compiling…", MUTED))
        check, sample = await compiling, self.sample.value
        verdict = checking.Verdict("", "")
        if check.constraint and sample:
            async with self._checking:
                if edit == self._edits:
                    verdict = await asyncio.to_thread(
                        checking.judge, self.shape, self._settings, check.constraint, sample
                    )
        if edit == self._edits:
            self.editor.mark(check.problem.place if check.problem else None)
            self.sample.mark(verdict.place)
            for name, content in (
                ("#report", self._summary(check)),
                ("#verdict", literal(verdict.message, verdict.style)),
            ):
                self.query_one(name, Static).update(content)
                self.query_one(name).display = bool(content)

    def _summary(self, check: checking.Check) -> Content:
        if check.problem:
            return literal(f"✗ {sentence(check.problem.message)}", "$text-error")
        if check.constraint is None:
            return Content()
        example = check.example[:_LONGEST_EXAMPLE].replace("\n", "↵") + "…" * (len(check.example) > _LONGEST_EXAMPLE)
        shown = highlighted_answer(example, self._kind) if example else literal("the empty text", "italic")
        lines = [literal(f"! {sentence(warning)}", "$text-warning") for warning in check.constraint.warnings]
        lines.append(Content.assemble(("✓ ", "$text-success"), ("Shortest: ", MUTED), shown))
        return Content("\n").join(lines)
