"""Two runs of the same cases: the cells in which they differ, and their scores on what both answered."""

from dataclasses import replace
from typing import Any, NamedTuple

from localgen.evaluation import Scorecard
from localgen.tables.columns import Column
from localgen_tui.session.cases.case import Case, CheckedValue
from localgen_tui.session.cases.standings import Review


class CellPair(NamedTuple):
    case: Case
    column: Column
    values: tuple[Any, Any]
    label: CheckedValue | None
    right: tuple[bool, bool]


class RunComparison:
    """Only the fields that both runs have count, and only the answers that were not learnt from their own rows."""

    def __init__(self, left: Review, right: Review) -> None:
        sides = left, right
        self.columns = [column for column in right.columns if column in left.columns]
        self.only = [[one.name for one in side.columns if one not in self.columns] for side in sides]
        self.cards = Scorecard(left.job.constraint), Scorecard(right.job.constraint)
        self.pairs: list[CellPair] = []
        for case in right.cases:
            answers = [answer for side in sides if (answer := side.answer(case))]
            if len(answers) < len(sides):
                continue
            for column in self.columns:
                label, values = case.labels.get(column.key), (left.given(case, column), right.given(case, column))
                first, second = (
                    label is not None and (label.value == value or card.agrees(label.value, value))
                    for card, value in zip(self.cards, values, strict=True)
                )
                self.pairs.append(CellPair(case, column, values, label, (first, second)))
            is_fair = not any(one.has_seen for one in answers) and all(
                one.standing(case).state != "misfit" for one in sides
            )
            if is_fair and self.columns and all(column.key in case.labels for column in self.columns):
                expected = self._joined([case.labels[column.key].value for column in self.columns])
                for card, answer in zip(self.cards, answers, strict=True):
                    value = self._joined([column.cell(answer.outcome.value) for column in self.columns])
                    card.mark(case.id, expected, replace(answer.outcome, value=value))
        self.differing = [pair for pair in self.pairs if pair.values[0] != pair.values[1]]

    def _joined(self, cells: list[Any]) -> Any:
        return (
            dict(zip((column.key for column in self.columns), cells, strict=True)) if self.columns[0].key else cells[0]
        )
