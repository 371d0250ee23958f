"""Scores answers that the caller has already, as `evaluate` scores those that it asks for."""

from collections.abc import Hashable, Iterable
from typing import Any, Literal

import localgen
from localgen.batch import InputRow, Question, RowOutcome
from localgen.evaluation.marking import Marker, plain_text
from localgen.evaluation.setups import Setup
from localgen.evaluation.sheets import LabelledRow
from localgen.evaluation.trials import MarkedRow, Trial


class Scorecard:
    """Rows are marked one at a time, each under a key of the caller's, so a changed label costs only its own row."""

    def __init__(self, constraint: "localgen.Constraint[Any] | None", examples: Iterable[str] = ()) -> None:
        """`examples` are the texts that the model is shown with their answers."""
        self._setup, self._marker = Setup(Question(constraint, {})), Marker(constraint)
        self._examples = set(map(plain_text, examples))
        self._rows: dict[Hashable, MarkedRow] = {}

    def __len__(self) -> int:
        return len(self._rows)

    def is_example(self, text: str) -> bool:
        """Whether a row with this text must be left out."""
        return bool(self._examples) and plain_text(text) in self._examples

    def agrees(self, expected: Any, answer: Any) -> bool:
        """For a whole answer, or for one field of it."""
        return not self._marker.marks(expected, answer).errors

    def mark(self, key: Hashable, expected: Any, outcome: RowOutcome) -> None:
        marks = self._marker.marks(expected, outcome.value)
        self._rows[key] = MarkedRow(LabelledRow(0, InputRow({}), expected), localgen.Document(""), outcome, marks)

    def discard(self, key: Hashable) -> None:
        self._rows.pop(key, None)

    @property
    def metric(self) -> Literal["accuracy", "f1"]:
        return self._trial(self._rows).metric

    @property
    def score(self) -> float:
        return self._trial(self._rows).score

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% confidence interval of the score."""
        return self._trial(self._rows).interval

    def p_value(self, other: "Scorecard") -> float:
        """As `Evaluation.p_value`. Both must have the same keys."""
        if self._rows.keys() != other._rows.keys():
            raise localgen.InputError("the two were scored on different rows")
        return self._trial(self._rows).p_value(other._trial(self._rows))

    def _trial(self, keys: Iterable[Hashable]) -> Trial:
        if not self._rows:
            raise localgen.InputError("no row has been marked")
        return Trial("", {}, self._setup, [self._rows[key] for key in keys], None, None, 0)
