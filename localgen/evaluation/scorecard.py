"""The score of marked answers."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

import localgen
from localgen.evaluation import uncertainty
from localgen.evaluation.comparable import comparable
from localgen.evaluation.marking import Marker, Marks
from localgen.tasks.outcomes import RowOutcome


@dataclass(frozen=True)
class MarkedRow:
    expected: Any
    outcome: RowOutcome
    marks: Marks

    @property
    def is_right(self) -> bool:
        return not self.marks.errors and self.outcome.finish_reason != "failed"

    @property
    def count(self) -> uncertainty.Count:
        return len(self.marks.right), self.marks.errors


class Scorecard:
    """Rows are marked one at a time, each under a key of the caller's, so a changed label costs only its own row."""

    def __init__(self, constraint: "localgen.Constraint[Any] | None", examples: Iterable[str] = ()) -> None:
        """`examples` are the texts that the model is shown with their answers."""
        self._marker = Marker(constraint)
        self._examples = set(map(comparable, examples))
        self.rows: dict[Hashable, MarkedRow] = {}

    def __len__(self) -> int:
        return len(self.rows)

    def is_example(self, text: str) -> bool:
        """Whether a row with this text must be left out."""
        return bool(self._examples) and comparable(text) in self._examples

    def agrees(self, expected: Any, answer: Any) -> bool:
        """For a whole answer, or for one field of it."""
        return not self._marker.marks(expected, answer).errors

    def mark(self, key: Hashable, expected: Any, outcome: RowOutcome) -> None:
        self.rows[key] = MarkedRow(expected, outcome, self._marker.marks(expected, outcome.value))

    def discard(self, key: Hashable) -> None:
        self.rows.pop(key, None)

    @property
    def metric(self) -> Literal["accuracy", "f1"]:
        if not self.rows:
            raise localgen.InputError("no row has been marked")
        return "f1" if any(isinstance(row.expected, dict | list) for row in self.rows.values()) else "accuracy"

    @property
    def share_right(self) -> float:
        return sum(row.is_right for row in self.rows.values()) / len(self.rows)

    @property
    def score(self) -> float:
        return uncertainty.f1([row.count for row in self.rows.values()]) if self.metric == "f1" else self.share_right

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% confidence interval of the score."""
        if self.metric == "f1":
            return uncertainty.f1_interval([row.count for row in self.rows.values()])
        return uncertainty.wilson(self.share_right, len(self.rows))

    def p_value(self, other: "Scorecard") -> float:
        """How often chance alone would part two equally good jobs by as much. Both must be of the same rows."""
        if self.rows.keys() != other.rows.keys():
            raise localgen.InputError(
                "the two were scored on different rows. A row that is an example of either must be left out of both"
            )
        pairs = [(row, other.rows[key]) for key, row in self.rows.items()]
        if self.metric == "f1":
            return uncertainty.swap_test([ours.count for ours, _ in pairs], [theirs.count for _, theirs in pairs])
        right = [(ours.is_right, theirs.is_right) for ours, theirs in pairs]
        return uncertainty.mcnemar(right.count((True, False)), right.count((False, True)))
