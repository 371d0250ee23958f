"""One model with one setup on the chosen rows: its answers, marked."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import localgen
from localgen.batch import local_answerer
from localgen.batch.answering import RowPrompt
from localgen.batch.rows import RowOutcome
from localgen.evaluation import uncertainty
from localgen.evaluation.answers import get_answers, prompts_of
from localgen.evaluation.calibration import Calibration, Case, Curve
from localgen.evaluation.marking import Marker, Marks, Metric
from localgen.evaluation.reliability import MIN_ROWS, answered
from localgen.evaluation.setups import Setup, digest, job_facts
from localgen.evaluation.sheets import LabelledRow, Selection, Sheet


@dataclass(frozen=True)
class MarkedRow:
    labelled: LabelledRow
    document: "localgen.Document"
    """What the model was given."""
    outcome: RowOutcome
    marks: Marks

    @property
    def is_right(self) -> bool:
        return not self.marks.errors and self.outcome.finish_reason != "failed"


@dataclass(frozen=True)
class Trial:
    name: str
    model: dict[str, str]
    """Its name and fingerprint."""
    setup: Setup
    rows: list[MarkedRow]
    fields: list[str] | None
    seconds_per_row: float | None
    reused: int

    @property
    def metric(self) -> Metric:
        return "f1" if any(isinstance(row.labelled.expected, dict | list) for row in self.rows) else "accuracy"

    @property
    def counts(self) -> list[uncertainty.Count]:
        return [(len(row.marks.right), row.marks.errors) for row in self.rows]

    @property
    def share_right(self) -> float:
        return sum(row.is_right for row in self.rows) / len(self.rows)

    @property
    def score(self) -> float:
        return uncertainty.f1(self.counts) if self.metric == "f1" else self.share_right

    @property
    def interval(self) -> uncertainty.Interval:
        if self.metric == "f1":
            return uncertainty.f1_interval(self.counts)
        return uncertainty.wilson(self.share_right, len(self.rows))

    @property
    def cases(self) -> list[Case]:
        return [(row.outcome, row.marks) for row in self.rows]

    def p_value(self, other: "Trial") -> float:
        if [row.labelled for row in self.rows] != [row.labelled for row in other.rows]:
            raise localgen.InputError(
                "the two were scored on different rows. A row that is an example of either must be left out of both"
            )
        if self.metric == "f1":
            return uncertainty.swap_test(self.counts, other.counts)
        pairs = [(ours.is_right, theirs.is_right) for ours, theirs in zip(self.rows, other.rows, strict=True)]
        return uncertainty.mcnemar(pairs.count((True, False)), pairs.count((False, True)))

    def fit(self, cases: Sequence[Case]) -> Curve:
        constraint = self.setup.question.constraint
        return Curve.fit(cases, self.fields, (constraint and constraint.choices) or ())

    def calibration(self, accept_above: float) -> Calibration | None:
        if len(cases := answered(self.cases)) < MIN_ROWS:
            return None
        return Calibration(self.fit(cases), job_facts(self.setup.question), self.model, accept_above)


@dataclass(frozen=True)
class Memory:
    """Where answers are kept between runs."""

    folder: Path
    fresh: bool
    settings: Mapping[str, Any]
    """What else decides them, such as the chat template."""


def run_trial(
    name: str,
    model: "localgen.Model",
    setup: Setup,
    sheet: Sheet,
    selection: Selection,
    *,
    memory: Memory | None,
    progress: Callable[[int, int], object],
) -> Trial:
    question = setup.question
    rows = [labelled.row for labelled in selection.rows]
    prompts = prompts_of(rows, sheet.prompter(setup.prompt), extract=question.method == "extract")
    answerer = local_answerer(model, model.name, replace(question, options=question.options | {"confidence": True}))
    journal = None
    if memory:
        order = question.constraint and question.constraint.choices
        key = [localgen.__version__, answerer.model.fingerprint, job_facts(question), order, dict(memory.settings)]
        memory.folder.mkdir(parents=True, exist_ok=True)
        journal = memory.folder / f"{digest(key)}.progress"
    answers = get_answers(answerer, prompts, journal, fresh=bool(memory and memory.fresh), progress=progress)
    marker = Marker(question.constraint, sheet.answers.columns)
    marked = [
        MarkedRow(labelled, _document(prompt), outcome, marker.marks(labelled.expected, outcome.value))
        for labelled, prompt, outcome in zip(selection.rows, prompts, answers.outcomes, strict=True)
    ]
    identity = {"name": model.name, "fingerprint": answerer.model.fingerprint}
    return Trial(name, identity, setup, marked, sheet.answers.fields, answers.seconds_per_row, answers.reused)


def _document(prompt: "RowPrompt | RowOutcome") -> "localgen.Document":
    if isinstance(prompt, localgen.Document):
        return prompt
    return localgen.Document(prompt if isinstance(prompt, str) else "")
