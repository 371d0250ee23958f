"""Runs the classifications of one model."""

import contextlib
from collections import deque
from collections.abc import Generator, Iterator
from typing import Any, TypeAlias

from localgen.classification.call import ClassificationCall, TrainingSet
from localgen.classification.classifier import Classifier
from localgen.classification.labelling import Labelling
from localgen.classification.pictures import PictureClassifier
from localgen.decoding.results import Result, Usage
from localgen.errors import GenerationError, LocalgenError
from localgen.generation.learning import Cancelled, Learner, reporting
from localgen.prompting.messages import PromptLike
from localgen.runtime.jobs import Job
from localgen.store.progress import ProgressCallback

Outcome: TypeAlias = Result[dict[str, float]] | LocalgenError

_CANCELLED = "the classification was cancelled"


class Classifying:
    def __init__(self, learner: Learner) -> None:
        self._learner, self._scheduler = learner, learner.scheduler

    def one(self, call: ClassificationCall, prompt: PromptLike) -> dict[str, float]:
        outcome = _outcome(self._start(call, prompt))
        if isinstance(outcome, LocalgenError):
            raise outcome
        if outcome.finish_reason == "cancelled":
            raise GenerationError(_CANCELLED)
        return outcome.value

    def each(
        self, call: ClassificationCall, prompts: Iterator[PromptLike], owner: object
    ) -> Generator[Outcome, None, None]:
        """`owner` is kept alive, since a model that nothing refers to is closed."""
        self._scheduler.check_open()
        if (
            call.training.examples and not call.settings.images
        ):  # One that is too long is the call's fault, and no row's.
            with contextlib.suppress(Cancelled):
                self.classifier(call, call.training)
        return self._each(call, prompts, owner)

    def _each(
        self, call: ClassificationCall, prompts: Iterator[PromptLike], owner: object
    ) -> Generator[Outcome, None, None]:
        window: deque[Job[Result[Any]] | Outcome] = deque()
        size = max(self._scheduler.backend.parallel // 2, 2)  # Each text branches into several sequences.
        cancel = call.settings.cancel
        try:
            for prompt in prompts:
                window.append(self._start(call, prompt))
                while window and (len(window) >= size or not isinstance(window[0], Job) or window[0].done):
                    yield _outcome(window.popleft())
                if cancel is not None and cancel.is_set():
                    break
            while window:
                yield _outcome(window.popleft())
        finally:
            for entry in reversed(window):
                if isinstance(entry, Job):
                    entry.abandon()

    def _start(self, call: ClassificationCall, prompt: PromptLike) -> Job[Result[Any]] | Outcome:
        self._scheduler.check_open()
        try:
            if work := self.labelling(call, prompt):
                return work.decided(work.recalled) if work.recalled else self._learner.submit(work, call.settings)
        except LocalgenError as error:
            return error
        never_started: Result[Any] = Result("", None, "cancelled", (), Usage(), call.settings.seed or 0)
        return never_started

    def labelling(self, call: ClassificationCall, prompt: PromptLike) -> Labelling | None:
        """Waits until the call's training set is learnt. None if it is cancelled meanwhile."""
        training, prompt = call.split(prompt)
        try:
            return Labelling(call, self.classifier(call, training), prompt)
        except Cancelled:
            return None

    def classifier(
        self, call: ClassificationCall, training: TrainingSet, progress: ProgressCallback | None = None
    ) -> Classifier:
        report = reporting(progress, len(training.examples))
        kind = PictureClassifier if training.has_pictures else Classifier
        return self._learner.learnt(training, lambda run: kind(training, call, run, report), call.settings)


def _outcome(started: Job[Result[Any]] | Outcome) -> Outcome:
    try:
        return started.result() if isinstance(started, Job) else started
    except LocalgenError as error:
        return error
