"""Two runs side by side."""

import time
from typing import Any, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widgets import Button, Select, Static

from localgen.evaluation import Scorecard
from localgen.evaluation.learning_curve import Estimate
from localgen_tui.cases.grid import CellGrid, GridColumn, Pieces
from localgen_tui.cases.looks import FAINT, counted, score_parts, value_text
from localgen_tui.dialogs.base import Dialog, button, frame
from localgen_tui.session.cases.answers import CaseRun
from localgen_tui.session.cases.casebook import Casebook
from localgen_tui.session.cases.comparison import CellPair, RunComparison
from localgen_tui.session.settings import summary
from localgen_tui.text import model_label, one_line
from localgen_tui.widgets.content import MUTED, literal

_SIGNIFICANT = 0.05


class CompareDialog(Dialog[CellPair | CaseRun]):
    """Gives a cell to go to, or a run whose job is to be put back into the editors."""

    AUTO_FOCUS = "CellGrid"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("a", "all_cells", show=False)]

    def __init__(self, book: Casebook) -> None:
        super().__init__()
        self._book, self._runs, self._shows_all = book, list(book.runs), False
        options = [(literal(_title(run)), index) for index, run in enumerate(self._runs)][::-1]
        self._choices = [Select(options, value=index, allow_blank=False, compact=True) for _, index in options[1::-1]]
        self._facts = Static(classes="facts"), Static(classes="facts")
        self._grid = CellGrid(self._cell, pinned=2)
        self._pairs: list[CellPair] = []
        self._compared: tuple[list[CaseRun], RunComparison] | None = None

    def compose(self) -> ComposeResult:
        with frame("Compare runs"):
            with Horizontal(id="sides"):
                for choice, facts in zip(self._choices, self._facts, strict=True):
                    yield Vertical(choice, facts)
            yield Static(id="conclusion")
            yield self._grid
            with Horizontal(classes="buttons"):
                yield button("All cells a", "all_cells")
                yield button("Restore the job", "restore")
                yield button("Close", "close", primary=True)

    def action_all_cells(self) -> None:
        self._shows_all = not self._shows_all
        self.query_one("#all_cells", Button).label = "Differences a" if self._shows_all else "All cells a"
        self._show()

    def action_restore(self) -> None:
        self.dismiss(self._sides[0])

    @property
    def _sides(self) -> list[CaseRun]:
        return [self._runs[int(str(choice.value))] for choice in self._choices]

    @on(CellGrid.Chosen)
    def _go_to_cell(self) -> None:
        if self._pairs:
            self.dismiss(self._pairs[self._grid.row])

    @on(Select.Changed)
    def _show(self) -> None:
        runs = self._sides
        if self._compared is None or self._compared[0] != runs:
            self._compared = runs, RunComparison(*map(self._book.review_of, runs))
        compared = self._compared[1]
        differences = runs[0].differences(runs[1].job) + ["examples"] * (
            runs[0].example_digest != runs[1].example_digest
        )
        for run, card, facts in zip(runs, compared.cards, self._facts, strict=True):
            facts.update(_facts(run, differences, card))
        self.query_one("#conclusion", Static).update(_conclusion(compared, runs[1]))
        self.query_one("#restore", Button).label = f"Restore the job of run {runs[0].number}"
        self._pairs = compared.pairs if self._shows_all else compared.differing
        titles = ("case", "field", *(f"run {run.number}" for run in runs), "checked")
        widths = ((10, 24), (8, 18), (12, 60), (12, 60), (10, 40))
        self._grid.show(
            [GridColumn([(title, "")], *width) for title, width in zip(titles, widths, strict=True)], len(self._pairs)
        )

    def _cell(self, row: int, column: int) -> Pieces:
        pair = self._pairs[row]
        if column < 2:
            return [(one_line(pair.column.name), MUTED) if column else (one_line(pair.case.name), "")]
        if column == 4:
            return [(value_text(pair.label.value), MUTED)] if pair.label else []
        mark = (
            ("  ", "")
            if not pair.label
            else ("✓ ", "$text-success")
            if pair.right[column - 2]
            else ("✗ ", "$text-error")
        )
        return [mark, (value_text(pair.values[column - 2]), FAINT if pair.values[0] == pair.values[1] else "")]


def _title(run: CaseRun) -> str:
    return f"Run {run.number}, {time.strftime('%b %d %H:%M', time.localtime(run.created))}"


def _facts(run: CaseRun, differences: list[str], card: Scorecard) -> Content:
    spec = run.job.spec
    facts: dict[str, Any] = {
        "method": run.job.method,
        "constraint": spec.constraint.source,
        "system prompt": spec.system,
        "prompt": spec.prompt,
        "model": model_label(spec.model),
        "settings": summary(spec.settings),
        "examples": run.example_count,
    }
    lines = [Content.assemble((f"{name}: ", MUTED), one_line(str(facts[name] or "none"))) for name in differences]
    if len(card):
        score, interval = score_parts(Estimate.of(card))
        lines.insert(0, Content.assemble((score, "bold $text-success"), (f" {interval}", MUTED)))
    return Content("\n").join(lines + [literal("the same job", MUTED)] * (not differences))


def _conclusion(compared: RunComparison, second: CaseRun) -> Content:
    left, right = compared.cards
    parts = [f"{len(compared.differing):,} of {counted(len(compared.pairs), 'cell')} changed."]
    if len(left) and left.score == right.score:
        parts.append(f"On {counted(len(left), 'checked row')} the scores are equal.")
    elif len(left):
        p_value, way = left.p_value(right), "higher" if right.score > left.score else "lower"
        doubt = ", which could be chance" * (p_value >= _SIGNIFICANT)
        rows = counted(len(left), "checked row")
        parts.append(f"On {rows}, run {second.number} scores {way}{doubt} (p = {p_value:.2g}).")
    if alone := [name for names in compared.only for name in names]:
        parts.append(f"Only one run has {one_line(', '.join(alone), 60)}.")
    return literal(" ".join(parts))
