"""The cases as the table shows them: each answer beside its labels and the answer before it, and the score."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import localgen
from localgen.evaluation import Scorecard
from localgen.tables.cells import cell_text
from localgen.tables.columns import Column
from localgen.tasks.task import digest
from localgen_tui.session.cases.answers import CaseAnswer, CaseRun
from localgen_tui.session.cases.case import Case
from localgen_tui.session.cases.case_job import CompiledJob

State = Literal["unchecked", "partly", "misfit", "checked", "right", "wrong", "example"]
"""A "checked" row has no answer to judge. An "example" is one, or has the text of one."""


@dataclass(frozen=True)
class Standing:
    state: State = "unchecked"
    wrong: frozenset[str] = frozenset()
    """The keys of the columns in which the answer is not the label."""
    changed: frozenset[str] = frozenset()
    """Those in which it is not the earlier run's."""
    problem: str = ""


@dataclass
class Tally:
    states: Counter[State] = field(default_factory=Counter)
    changed_cells: int = 0
    warned: int = 0
    idle_examples: int = 0
    """They were chosen, but their labels do not make a whole answer to this job."""


class Review:
    def __init__(
        self,
        job: CompiledJob,
        cases: list[Case],
        run: CaseRun | None = None,
        earlier: tuple[CaseRun, CompiledJob] | None = None,
    ) -> None:
        self.job, self.cases, self.run, self.columns = job, cases, run, job.form.columns
        self.earlier = earlier[0] if earlier else None
        self.earlier_keys = {column.key for column in earlier[1].form.columns} if earlier else set()
        self._standings: dict[Case, Standing] = {}
        self.card = Scorecard(job.constraint)
        self._examples = Scorecard(None)
        self.example_digest = ""
        self.update(cases)

    def update(self, cases: list[Case]) -> None:
        """After these got answers or labels."""
        examples = self.job.examples(self.cases)
        if (shown := digest(examples)) != self.example_digest:
            self.example_digest, self._examples = shown, Scorecard(None, [text for text, _ in examples])
            cases = list(dict.fromkeys([*cases, *filter(self._may_have_turned, self.cases)]))
        for case in cases:
            self._standings[case] = self._judge(case)

    def standing(self, case: Case) -> Standing:
        return self._standings[case]

    def answer(self, case: Case) -> CaseAnswer | None:
        return self.run.answers.get(case.id) if self.run else None

    def earlier_answer(self, case: Case) -> CaseAnswer | None:
        return self.earlier.answers.get(case.id) if self.earlier else None

    def given(self, case: Case, column: Column) -> Any:
        answer = self.answer(case)
        return column.cell(answer.outcome.value) if answer else case.proposed.get(column.key)

    def value(self, case: Case, column: Column) -> Any:
        """The checked value, or else the model's."""
        label = case.labels.get(column.key)
        return label.value if label else self.given(case, column)

    def document(self, case: Case) -> "localgen.Document":
        return self.job.shown(case)

    def tally(self) -> Tally:
        standings, answers = self._standings.values(), self.run.answers.values() if self.run else ()
        changed, warned = sum(len(one.changed) for one in standings), sum(bool(one.remarks) for one in answers)
        idle = sum(case.is_example and one.state != "example" for case, one in self._standings.items())
        return Tally(Counter(one.state for one in standings), changed, warned, idle)

    def unanswered(self) -> int:
        answers = self.run.answers if self.run else {}
        return sum(case.id not in answers and one.state != "example" for case, one in self._standings.items())

    def _may_have_turned(self, case: Case) -> bool:
        was_example = case in self._standings and self._standings[case].state == "example"
        return was_example != self._examples.is_example(self.document(case).text)

    def _judge(self, case: Case) -> Standing:
        answer, earlier = self.answer(case), self.earlier_answer(case)
        checked = [column for column in self.columns if column.key in case.labels]
        wrong = frozenset(
            column.key
            for column in (checked if answer else ())
            if (label := case.labels[column.key].value) != (given := self.given(case, column))
            and not self.card.agrees(label, given)
        )
        changed = frozenset(
            column.key
            for column in self.columns
            if answer and earlier and column.key in self.earlier_keys
            if column.cell(earlier.outcome.value) != column.cell(answer.outcome.value)
        )
        self.card.discard(case.id)
        if self._examples.is_example(self.document(case).text):
            return Standing("example", wrong, changed)
        if len(checked) < len(self.columns):
            return Standing("partly" if checked else "unchecked", wrong, changed)
        try:
            expected = self.job.right_answer(case)
            self.job.document(case)
        except localgen.LocalgenError as error:
            return Standing("misfit", wrong, changed, str(error))
        if answer is None:
            return Standing("checked")
        self.card.mark(case.id, expected, answer.outcome)
        return Standing("wrong" if wrong or answer.outcome.error else "right", wrong, changed)


SortKey = Callable[[Review, Case], Any]


def _least_sure(review: Review, case: Case) -> float:
    answer = review.answer(case)
    return 2 if answer is None else -1 if answer.outcome.error else answer.confidence or 0


def _most_warnings(review: Review, case: Case) -> tuple[bool, int]:
    answer = review.answer(case)
    return (not answer.outcome.error, -len(answer.remarks)) if answer else (True, 0)


ORDERS: dict[str, SortKey] = {
    "as opened": lambda review, case: 0,
    "least sure first": _least_sure,
    "warnings first": _most_warnings,
    "changed first": lambda review, case: -len(review.standing(case).changed),
    "mistakes first": lambda review, case: -len(review.standing(case).wrong),
    "unchecked first": lambda review, case: review.standing(case).state not in ("unchecked", "partly", "misfit"),
}


def by_column(column: Column) -> SortKey:
    def key(review: Review, case: Case) -> tuple[int, float, str]:
        value = review.value(case, column)
        return (0, value, "") if isinstance(value, int | float) else (1 + (not value), 0, cell_text(value).casefold())

    return key
