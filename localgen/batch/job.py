"""A task over an input: runs the rows that are still to do, and keeps count."""

import contextlib
import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import localgen
from localgen.batch.output import Output
from localgen.store.fingerprints import fingerprint
from localgen.tables.cells import json_text
from localgen.tables.reading import InputTable
from localgen.tables.rows import InputRow, RowError
from localgen.tasks.answerers import Answerer, ModelIdentity
from localgen.tasks.outcomes import RowOutcome
from localgen.tasks.task import Task

_ALIKE_FROM_ROWS = 10
_ALIKE_SHARE = 0.95
_MOST_ANSWERS_COUNTED = 1000
_SAMPLED_ROWS = 100
_UNNAMED_DEFAULT = "smollm2-360m"  # A journal that does not name its model comes from a localgen with this default.
_KINDS = {"stop": "complete", "length": "shortened"}


@dataclass
class RowCounts:
    rows: Counter[str] = field(default_factory=Counter)
    """How many rows of the output are complete, shortened and failed."""
    to_do: int = 0
    done: int = 0
    """Of `to_do`, in this run."""
    first_failure: str | None = None
    warned: int = 0
    """How many rows of the output have warnings."""
    first_warning: str | None = None
    accepted: int = 0
    """How many need no look, by a calibration."""
    outdated: int = 0
    """How many were answered by another version of the method."""
    answers: Counter[str] = field(default_factory=Counter)
    """Of the first distinct answers, as JSON. One that nearly every row gets is bound to be among them."""

    @property
    def usual_answer(self) -> tuple[str, int] | None:
        """One that nearly every row has, with its count."""
        answered = self.rows.total() - self.rows["failed"]
        if answered < _ALIKE_FROM_ROWS:
            return None
        return next((each for each in self.answers.most_common(1) if each[1] >= _ALIKE_SHARE * answered), None)


def sample_texts(task: Task, source: InputTable) -> list[str]:
    """From all over the input, so that they are the same wherever a run starts or stops."""
    wanted = {index * source.count // _SAMPLED_ROWS for index in range(_SAMPLED_ROWS)}
    documents = (task.document(row) for number, row in enumerate(source.rows()) if number in wanted)
    return [document.text for document in documents if isinstance(document, localgen.Document)]


def resumed_model(started_with: ModelIdentity, adapter: Path | None) -> str:
    """What a half-done job goes on with when no model is named: the default may have changed since it started."""
    for name in (localgen.models.default(), started_with.name or _UNNAMED_DEFAULT):
        with contextlib.suppress(localgen.ModelError):
            if fingerprint(localgen.models.path(name, download=False), adapter) == started_with.fingerprint:
                return name
    # It has been deleted, or is only on a cluster's workers.
    return started_with.name or localgen.models.chosen_default() or _UNNAMED_DEFAULT


class BatchJob:
    def __init__(self, task: Task, source: InputTable, output: Output, *, limit: int | None, retry: bool) -> None:
        self.task, self._source, self._output, self._retry = task, source, output, retry
        self._end = source.count if limit is None else min(limit, source.count)
        self.tally = RowCounts(to_do=self._end)
        for number, outcome in enumerate(output.outcomes()):
            if number >= self._end or not self._is_retried(outcome):
                self.tally.to_do -= number < self._end
                self._count(number, outcome)

    def run(self, answerer: Answerer, on_row: Callable[[], None]) -> None:
        self._output.begin(answerer.model)
        to_ask, to_write = itertools.tee(self._waiting())
        with contextlib.closing(answerer.answer(self.task.document(row) for _, row in to_ask)) as outcomes:
            for (number, row), outcome in zip(to_write, outcomes, strict=True):
                try:
                    self._output.put(number, row, outcome)
                except RowError as error:
                    self._output.put(number, row, outcome := RowOutcome.failure(error))
                self._count(number, outcome)
                self.tally.done += 1
                on_row()
        self._source.check_unchanged()

    def _waiting(self) -> Iterator[tuple[int, InputRow]]:
        earlier = self._output.outcomes()
        for number, row in enumerate(itertools.islice(self._source.rows(), self._end)):
            if (outcome := next(earlier, None)) is None or self._is_retried(outcome):
                yield number, row

    def _is_retried(self, outcome: RowOutcome) -> bool:
        return self._retry and outcome.finish_reason == "failed"

    def _count(self, number: int, outcome: RowOutcome) -> None:
        tally = self.tally
        tally.rows[_KINDS.get(outcome.finish_reason, outcome.finish_reason)] += 1
        tally.accepted += outcome.accepted
        tally.outdated += outcome.is_outdated(self.task.method)
        if outcome.finish_reason != "failed":
            answer = json_text(outcome.value)
            if answer in tally.answers or len(tally.answers) < _MOST_ANSWERS_COUNTED:
                tally.answers[answer] += 1
        if outcome.error and not tally.first_failure:
            tally.first_failure = f"row {number + 1}: {outcome.error}"
        if outcome.warnings:
            tally.warned += 1
            tally.first_warning = tally.first_warning or f"row {number + 1}: {outcome.warnings[0]}"
