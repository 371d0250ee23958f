"""Runs the rows that are still to do, and keeps count."""

import contextlib
import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from localgen.batch.answering import Answerer, RowPrompt
from localgen.batch.cells import json_text
from localgen.batch.inputs import Input
from localgen.batch.output import Destination
from localgen.batch.rows import InputRow, RowError, RowOutcome

_ALIKE_FROM_ROWS = 10
_ALIKE_SHARE = 0.95
_MOST_ANSWERS_COUNTED = 1000
_SAMPLED_ROWS = 100

_KINDS = {
    "complete": "complete",
    "stop": "complete",
    "shortened": "shortened",
    "length": "shortened",
    "failed": "failed",
}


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
    """How many rows of the output need no look, by a calibration."""
    answers: Counter[str] = field(default_factory=Counter)
    """Of the first distinct answers, as JSON. One that nearly every row gets is bound to be among them."""

    @property
    def usual_answer(self) -> tuple[str, int] | None:
        """One that nearly every row has, with its count."""
        answered = self.rows.total() - self.rows["failed"]
        if answered < _ALIKE_FROM_ROWS:
            return None
        return next((each for each in self.answers.most_common(1) if each[1] >= _ALIKE_SHARE * answered), None)


def sample_prompts(source: Input, prompt: Callable[[InputRow], RowPrompt]) -> list[RowPrompt]:
    """From all over the input, so that they are the same wherever a run starts or stops."""
    wanted, found = {index * source.count // _SAMPLED_ROWS for index in range(_SAMPLED_ROWS)}, []
    for number, row in enumerate(source.rows()):
        if number in wanted and not row.error:
            with contextlib.suppress(RowError):
                found.append(prompt(row))
    return found


class BatchRun:
    def __init__(
        self,
        source: Input,
        prompt: Callable[[InputRow], RowPrompt],
        output: Destination,
        *,
        limit: int | None,
        retry: bool,
    ) -> None:
        self._source = source
        self._prompt_of = prompt
        self._output = output
        self._end = source.count if limit is None else min(limit, source.count)
        self._retry = retry
        self.tally = RowCounts(to_do=self._end)
        for number, outcome in enumerate(output.earlier()):
            if number < self._end and not self._is_retried(outcome):
                self.tally.to_do -= 1
            if number >= self._end or not self._is_retried(outcome):
                self._count(number, outcome)

    def run(self, answerer: Answerer, on_row: Callable[[], None]) -> None:
        self._output.begin(answerer.model)
        to_ask, to_write = itertools.tee(self._waiting())
        prompts = (prompt for _, _, prompt in to_ask if not isinstance(prompt, RowOutcome))
        with contextlib.closing(answerer.answer(prompts)) as answers:
            for number, row, prompt in to_write:
                outcome = prompt if isinstance(prompt, RowOutcome) else next(answers)
                outcome = replace(outcome, warnings=(*row.warnings, *outcome.warnings))
                try:
                    self._output.put(number, row, outcome)
                except RowError as error:
                    outcome = RowOutcome.failure(error)
                    self._output.put(number, row, outcome)
                self._count(number, outcome)
                self.tally.done += 1
                on_row()
        self._source.check_unchanged()

    def _waiting(self) -> Iterator[tuple[int, InputRow, "RowPrompt | RowOutcome"]]:
        """Each row to do, with its prompt or with the reason why it has none."""
        earlier = self._output.earlier()
        for number, row in enumerate(itertools.islice(self._source.rows(), self._end)):
            outcome = next(earlier, None)
            if outcome is None or self._is_retried(outcome):
                yield number, row, self._prompt(row)

    def _prompt(self, row: InputRow) -> "RowPrompt | RowOutcome":
        try:
            return RowOutcome.failure(row.error) if row.error else self._prompt_of(row)
        except RowError as error:
            return RowOutcome.failure(error)

    def _is_retried(self, outcome: RowOutcome) -> bool:
        return self._retry and outcome.finish_reason == "failed"

    def _count(self, number: int, outcome: RowOutcome) -> None:
        self.tally.rows[_KINDS[outcome.finish_reason]] += 1
        self.tally.accepted += outcome.accepted
        if outcome.finish_reason != "failed":
            answer, answers = json_text(outcome.value), self.tally.answers
            if answer in answers or len(answers) < _MOST_ANSWERS_COUNTED:
                answers[answer] += 1
        if outcome.error and not self.tally.first_failure:
            self.tally.first_failure = f"row {number + 1}: {outcome.error}"
        if outcome.warnings:
            self.tally.warned += 1
            self.tally.first_warning = self.tally.first_warning or f"row {number + 1}: {outcome.warnings[0]}"
