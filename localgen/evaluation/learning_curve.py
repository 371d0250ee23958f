"""The score of a task that is taught row by row, and how it has grown."""

import threading
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from localgen.documents import Document
from localgen.evaluation import uncertainty
from localgen.evaluation.marking import Marks
from localgen.evaluation.scorecard import Scorecard
from localgen.tables.cells import cell_text
from localgen.tables.example_files import Example
from localgen.tasks.active_learning import ActiveLearner
from localgen.tasks.outcomes import outcome_of

_NEAREST = 3
_MOST_SCORED = 200  # For each earlier point of a curve.
_FIRST_COUNTS = (0, 2, 5)


@dataclass(frozen=True)
class Estimate:
    metric: str
    score: float
    interval: tuple[float, float]
    fields: dict[str, float]
    """The F1 of each field, of each field of a list's items, or of each label."""

    @classmethod
    def of(cls, card: Scorecard, weights: Mapping[Hashable, float] = {}, *, by_label: bool = False) -> "Estimate":
        shares = np.array([weights.get(key, 1.0) for key in card.rows])
        rows = list(zip(card.rows.values(), (shares / shares.mean()).tolist(), strict=True))
        if card.metric == "f1":
            counts = [(share * row.count[0], share * row.count[1]) for row, share in rows]
            score, interval = uncertainty.f1(counts), uncertainty.f1_interval(counts)
        else:
            score = min(sum(share * row.is_right for row, share in rows) / len(rows), 1.0)
            interval = uncertainty.wilson(score, shares.sum() ** 2 / (shares**2).sum())  # Kish's effective count.
        tallies = defaultdict[str, list[uncertainty.Count]](list)
        for row, share in rows:
            for marks in _with_objects(row.marks):
                for pairs, count in ((marks.right, (share, 0)), (marks.wrong + marks.missed, (0, share))):
                    for pair in pairs:
                        tallies[cell_text(pair.value) if by_label else pair.field].append(count)
        return cls(card.metric, score, interval, {name: uncertainty.f1(each) for name, each in tallies.items()})


def row_weights(checked: Mapping[Hashable, float], unchecked: Sequence[float]) -> dict[Hashable, float]:
    """From the doubt about each row: how many rows a checked one stands for, itself and those most like it in that.

    The rows that teach the most are the hard ones, so their plain score is far below that of all rows.
    """
    if not checked or not unchecked:
        return {}
    distances = np.abs(np.array(unchecked)[:, None] - np.array(list(checked.values())))
    last = min(_NEAREST, len(checked)) - 1
    is_near = distances <= np.partition(distances, last, axis=1)[:, last, None]
    return dict(zip(checked, (1 + (is_near / is_near.sum(axis=1, keepdims=True)).sum(axis=0)).tolist(), strict=True))


def learning_curve(
    learner: ActiveLearner,
    rows: Mapping[Hashable, tuple[Document, object]],
    examples: Sequence[Example],
    cancel: threading.Event | None = None,
) -> Iterator[tuple[int, Scorecard]]:
    """How `rows`, each with its right answer, score when held out from only the first so many checked examples."""
    checked = [each for each in examples if not each.labelled_by]
    given = [each for each in examples if each.labelled_by]
    keys = list(rows)[:: -(-len(rows) // _MOST_SCORED) or 1]
    counts = (*_FIRST_COUNTS, *(2 * _FIRST_COUNTS[-1] << step for step in range(len(checked).bit_length())))
    for count in (count for count in counts if count < len(checked)):
        card = Scorecard(learner.task.constraint)
        for index, result in learner.held_out([rows[key][0] for key in keys], [*checked[:count], *given], cancel):
            card.mark(keys[index], rows[keys[index]][1], outcome_of(result, learner.task.method))
        if cancel is not None and cancel.is_set():
            return
        yield count, card


def _with_objects(marks: Marks) -> Iterator[Marks]:
    yield marks
    for inner in marks.objects:
        yield from _with_objects(inner)
