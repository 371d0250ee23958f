"""One model on one task's chosen rows. Its answers are kept in a journal as they come, so none is asked for twice."""

import contextlib
import hashlib
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import localgen
from localgen.evaluation.calibration import Calibration, Curve
from localgen.evaluation.marking import Marker
from localgen.evaluation.reliability import MIN_ROWS, answered
from localgen.evaluation.scorecard import MarkedRow, Scorecard
from localgen.evaluation.scored_rows import ScoredRows
from localgen.private_files import make_private
from localgen.tasks.answerers import Answerer, local_answerer
from localgen.tasks.journal import FinishedRow, Journal
from localgen.tasks.outcomes import CANCELLED, RowOutcome
from localgen.tasks.task import Task, digest


@dataclass(frozen=True)
class AnswerCache:
    """Where answers are kept between runs."""

    folder: Path
    fresh: bool
    settings: Mapping[str, Any]
    """What else decides them, such as the chat template."""


class ScoredRun(Scorecard):
    """Its keys are the rows' numbers and texts."""

    def __init__(
        self,
        name: str,
        model: "localgen.Model",
        task: Task,
        scored: ScoredRows,
        cache: AnswerCache | None,
        progress: Callable[[int, int], object],
    ) -> None:
        super().__init__(None)
        self.name, self.task, self.scored = name, task, scored
        places = [tuple(key for key in each.keys if isinstance(key, str)) for each in scored.labelled.answers]
        self._marker = Marker(task.constraint, places)
        self._fields = None if () in places else sorted({place[0] for place in places})
        self.reused = 0
        self.seconds_per_row: float | None = None
        """Over all runs that added to the journal."""
        bound = scored.bound(task.replace(confidence=True))
        answerer = local_answerer(bound, model, model.name)
        self.model = {"name": model.name, "fingerprint": answerer.model.fingerprint}
        documents = [bound.document(each.row) for each in scored.rows]
        self.documents = [each if isinstance(each, localgen.Document) else localgen.Document("") for each in documents]
        """What the model was given."""
        keys = [hashlib.blake2b(ascii(each).encode(), digest_size=16).digest() for each in documents]
        with contextlib.closing(self._journal(cache)) as journal:
            known = self._answers(answerer, dict(zip(keys, documents, strict=True)), journal, progress)
        for each, key in zip(scored.rows, keys, strict=True):
            self.mark((each.number, each.row.digest()), each.expected, known[key])

    def fit(self, rows: Sequence[MarkedRow]) -> Curve:
        return Curve.fit(rows, self._fields, (self.task.constraint and self.task.constraint.choices) or ())

    def calibration(self, accept_above: float) -> Calibration | None:
        if len(rows := answered(self.rows.values())) < MIN_ROWS:
            return None
        return Calibration(self.fit(rows), self.task.facts(), self.model, accept_above)

    def _journal(self, cache: AnswerCache | None) -> Journal:
        if cache is None:
            return Journal(None)
        key = [localgen.__version__, self.model["fingerprint"], self.task.facts(), dict(cache.settings)]
        make_private(path := cache.folder / f"{digest(key)}.progress")
        journal = Journal(path)
        if cache.fresh:
            journal.clear()
        return journal

    def _answers(
        self, answerer: Answerer, asked: dict[bytes, Any], journal: Journal, progress: Callable[[int, int], object]
    ) -> dict[bytes, RowOutcome]:
        """An answer is found by its text, so labels can be corrected, and rows added or moved, at no cost."""
        known = {entry.input_digest: entry.outcome for entry in journal.entries()}
        waiting = {key: document for key, document in asked.items() if key not in known}
        seconds, saved = journal.fact("seconds") or 0.0, len(known)
        started, self.reused = time.perf_counter() - seconds, len(asked) - len(waiting)
        if waiting:
            progress(0, len(waiting))
            with contextlib.closing(answerer.answer(waiting.values())) as outcomes:
                for done, (key, outcome) in enumerate(zip(waiting, outcomes, strict=False), 1):
                    if outcome == CANCELLED:  # It says nothing of how right the model is.
                        break
                    known[key] = outcome
                    if not outcome.is_empty:  # The others are tried again.
                        journal.put(FinishedRow(saved, key, outcome))
                        saved, seconds = saved + 1, time.perf_counter() - started
                        journal.set_facts(seconds=seconds)
                    progress(done, len(waiting))
        if waiting.keys() - known.keys():
            raise localgen.GenerationError("the evaluation was cancelled")
        self.seconds_per_row = seconds / saved if saved else None
        return known
