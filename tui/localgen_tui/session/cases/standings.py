"""The cases as the table shows them: each answer beside its labels and the answer before it, and the score."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import localgen
from localgen.evaluation import Scorecard
from localgen.evaluation.learning_curve import Estimate, row_weights
from localgen.tables.cells import cell_text
from localgen.tables.columns import Column
from localgen.tables.example_files import Example
from localgen.tasks.task import digest
from localgen_tui.session.cases.answers import CaseAnswer, CaseRun
from localgen_tui.session.cases.case import Case
from localgen_tui.session.cases.case_job import CompiledJob

State = Literal["unchecked", "proposed", "partly", "misfit", "checked", "right", "wrong"]
"""A "proposed" row has a model's labels. A "checked" one has no answer yet that may be scored."""

_CHECKED: tuple[State, ...] = ("checked", "right", "wrong")


@dataclass(frozen=True)
class Standing:
    state: State = "unchecked"
    wrong: frozenset[str] = frozenset()
    """The keys of the columns in which the answer is not the label."""
    changed: frozenset[str] = frozenset()
    """Those in which it is not the answer before it."""
    problem: str = ""
    teaches: bool = False


@dataclass
class Tally:
    states: Counter[State] = field(default_factory=Counter)
    changed_cells: int = 0
    warned: int = 0
    tests: int = 0

    @property
    def checked(self) -> int:
        return sum(self.states[state] for state in _CHECKED)


class Review:
    def __init__(
        self,
        job: CompiledJob,
        cases: list[Case],
        run: CaseRun | None = None,
        earlier: tuple[CaseRun, CompiledJob] | None = None,
    ) -> None:
        self.job, self.cases, self.run, self.columns = job, cases, run, job.form.columns
        self.learns = job.learns
        """False also once the model has turned out to give no hidden states."""
        self.earlier = earlier[0] if earlier else None
        self.earlier_keys = {column.key for column in earlier[1].form.columns} if earlier else set()
        answers = earlier[0].answers if earlier else {}
        self._before = {number: (answer, self.earlier_keys) for number, answer in answers.items()}
        self._standings: dict[Case, Standing] = {}
        self._examples: dict[Case, Example | None] = {}
        self._documents: dict[Case, localgen.Document] = {}
        self._prompts: dict[Case, localgen.Document | localgen.LocalgenError] = {}
        self._estimates: list[tuple[int, Estimate]] = []
        self._estimated: object = None
        self.card = Scorecard(job.constraint)
        self.curve: list[tuple[int, Scorecard]] = []
        self.curve_basis = ""
        self.relabelled(cases)

    def relabelled(self, cases: list[Case]) -> None:
        self._examples |= {case: self.job.example(case) for case in cases}
        taught = sorted((case for case in self.cases if not case.is_test), key=lambda case: case.checked_at)
        self.examples = [example for case in taught if (example := self._examples[case])]
        self.basis = digest(sorted(digest(tuple(each)) for each in self.examples)) if self.examples else ""
        """Names what an answer is to be learnt from."""
        self.held_out_basis = self.basis and f"{self.basis} held out"
        self._update(cases)

    def forget_changes(self, cases: list[Case]) -> None:
        """A person has seen them."""
        for case in cases:
            self._before.pop(case.id, None)

    def answered(self, answers: list[tuple[Case, CaseAnswer]]) -> None:
        assert self.run is not None
        keys = {column.key for column in self.columns}
        for case, answer in answers:
            if (old := self.answer(case)) and self.is_checked(case):
                self._before.pop(case.id, None)
            elif old:
                self._before[case.id] = old, keys
            self.run.answers[case.id] = answer
        self._update([case for case, _ in answers])

    def standing(self, case: Case) -> Standing:
        return self._standings[case]

    def example(self, case: Case) -> Example | None:
        return self._examples[case]

    def is_checked(self, case: Case) -> bool:
        return self._standings[case].state in _CHECKED

    def answer(self, case: Case) -> CaseAnswer | None:
        return self.run.answers.get(case.id) if self.run else None

    def earlier_answer(self, case: Case) -> CaseAnswer | None:
        return self._before.get(case.id, (None,))[0]

    def given(self, case: Case, column: Column) -> Any:
        answer = self.answer(case)
        return column.cell(answer.outcome.value) if answer else None

    def is_labelled(self, case: Case, column: Column) -> bool:
        return column.key in case.labels or column.key in case.proposed

    def value(self, case: Case, column: Column) -> Any:
        """The checked value, or the proposed one, or else the model's."""
        if label := case.labels.get(column.key):
            return self.job.form.fitted(column, label.value)
        if column.key in case.proposed:
            return self.job.form.fitted(column, case.proposed[column.key])
        return self.given(case, column)

    def prompt(self, case: Case) -> "localgen.Document | localgen.LocalgenError":
        """What the model is given, or why there is nothing."""
        if case not in self._prompts:
            self._prompts[case] = self.job.task.document(case.row)
        return self._prompts[case]

    def document(self, case: Case) -> "localgen.Document":
        if case not in self._documents:
            self._documents[case] = self.job.shown(case)
        return self._documents[case]

    def least_sure_column(self, case: Case) -> int | None:
        answer = self.answer(case)
        odds = ((answer.outcome.confidence if answer else None) or {}).items()
        ranked = [(sure, at) for at, column in enumerate(self.columns) for place, sure in odds if column.holds(place)]
        return min(ranked)[1] if ranked else None

    def tally(self) -> Tally:
        standings, answers = self._standings.values(), self.run.answers if self.run else {}
        unchecked = (answers.get(case.id) for case, one in self._standings.items() if one.state == "unchecked")
        changed, warned = sum(len(one.changed) for one in standings), sum(bool(one.remarks) for one in unchecked if one)
        return Tally(Counter(one.state for one in standings), changed, warned, sum(one.is_test for one in self.cases))

    def pending(self) -> list[Case]:
        """Those whose answers are missing, or from other examples. A row that teaches unchecked needs none."""

        def is_pending(case: Case, standing: Standing) -> bool:
            if standing.teaches and standing.state not in _CHECKED:
                return False
            answer = self.answer(case)
            return answer is None or answer.basis != (self.held_out_basis if standing.state in _CHECKED else self.basis)

        return [case for case in self.cases if is_pending(case, self._standings[case])]

    def estimates(self) -> list[tuple[int, Estimate]]:
        """By the number of checked rows that teach. The last is the table's own score."""
        if self._estimated is not self.curve:
            self._estimated, count = self.curve, sum(not each.labelled_by for each in self.examples)
            answers = self.run.answers if self.run and count and self.learns else {}
            doubts = [(case, answers[case.id].doubt) for case in self.cases if case.id in answers]
            weights = row_weights(
                {case.id: doubt for case, doubt in doubts if case.id in self.card.rows},
                [doubt for case, doubt in doubts if self._standings[case].state == "unchecked"],
            )
            cards = [*(point for point in self.curve if point[0] < count), (count, self.card)]
            # F1 says nothing of rows that are rightly empty.
            cards = cards if any(any(row.count) for row in self.card.rows.values()) else []
            by_label = bool(self.job.constraint and self.job.constraint.choices)
            self._estimates = [(at, Estimate.of(card, weights, by_label=by_label)) for at, card in cards]
        return self._estimates

    def _update(self, cases: list[Case]) -> None:
        self._standings |= {case: self._judge(case) for case in cases}
        self._estimated = None

    def _judge(self, case: Case) -> Standing:
        answer, example, changed = self.answer(case), self._examples[case], frozenset[str]()
        earlier, keys = self._before.get(case.id, (None, set()))
        if answer and earlier and earlier.outcome.value != answer.outcome.value and not case.proposed:
            old, new = earlier.outcome.value, answer.outcome.value
            changed = frozenset(one.key for one in self.columns if one.key in keys and one.cell(old) != one.cell(new))
        self.card.discard(case.id)
        teaches = example is not None and not case.is_test
        if not (checked := [column for column in self.columns if column.key in case.labels]):
            return Standing("proposed" if case.proposed else "unchecked", changed=changed, teaches=teaches)
        wrong = frozenset(
            column.key
            for column in (checked if answer else ())
            if (label := self.value(case, column)) != (given := self.given(case, column))
            and not self.card.agrees(label, given)
        )
        if len(checked) < len(self.columns):
            return Standing("partly", wrong, changed, teaches=teaches)
        if example is None:
            return Standing("misfit", wrong, changed, self._problem(case))
        if answer is None or answer.has_seen:
            return Standing("checked", teaches=teaches)
        self.card.mark(case.id, example.value, answer.outcome)
        return Standing("wrong" if wrong or answer.outcome.error else "right", wrong, changed, teaches=teaches)

    def _problem(self, case: Case) -> str:
        try:
            self.job.right_answer(case)
        except localgen.LocalgenError as error:
            return str(error)
        return str(self.job.task.document(case.row))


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
    "unchecked first": lambda review, case: review.is_checked(case),
}


def by_column(column: Column) -> SortKey:
    def key(review: Review, case: Case) -> tuple[int, float, str]:
        value = review.value(case, column)
        return (0, value, "") if isinstance(value, int | float) else (1 + (not value), 0, cell_text(value).casefold())

    return key
