"""Runs the classifications of one model, and remembers what it has learnt for the latest of them."""

import contextlib
import threading
from collections import OrderedDict, deque
from collections.abc import Generator, Iterator
from typing import Any, Generic, TypeAlias, TypeVar

from localgen.classification.call import ClassificationCall, TrainingSet
from localgen.classification.classifier import Classifier
from localgen.classification.labelling import Labelling
from localgen.decoding.results import Result, Usage
from localgen.errors import GenerationError, LocalgenError
from localgen.prompting.messages import PromptLike
from localgen.runtime.jobs import BatchStats, Job, Steps, Work
from localgen.runtime.scheduler import Scheduler

T = TypeVar("T")
Outcome: TypeAlias = Result[dict[str, float]] | LocalgenError

_REMEMBERED = 16
_CANCELLED = "the classification was cancelled"


class _Cancelled(Exception):
    pass


class _Learning(Generic[T]):
    def __init__(self, steps: Steps[T]) -> None:
        self.stats = BatchStats()
        self._steps = steps

    def steps(self) -> Steps[T]:
        return self._steps

    def cancelled(self) -> T:
        raise _Cancelled


class Classifying:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._classifiers: OrderedDict[TrainingSet, Classifier] = OrderedDict()
        self._lock = threading.Lock()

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
        if call.training.examples:  # One that is too long is the call's fault, and no row's.
            with contextlib.suppress(_Cancelled):
                self._classifier(call, call.training)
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
                return self._submit(work, call)
        except LocalgenError as error:
            return error
        never_started: Result[Any] = Result("", None, "cancelled", (), Usage(), call.settings.seed or 0)
        return never_started

    def labelling(self, call: ClassificationCall, prompt: PromptLike) -> Labelling | None:
        """Waits until the call's training set is learnt. None if it is cancelled meanwhile."""
        training, prompt = call.split(prompt)
        try:
            return Labelling(call, self._classifier(call, training), prompt)
        except _Cancelled:
            return None

    def _classifier(self, call: ClassificationCall, training: TrainingSet) -> Classifier:
        def run(steps: Steps[T], /) -> T:
            return self._submit(_Learning(steps), call).result()

        with self._lock:
            found = self._classifiers.get(training)
        found = found or Classifier(training, call, run)
        with self._lock:
            self._classifiers[training] = found
            self._classifiers.move_to_end(training)
            if len(self._classifiers) > _REMEMBERED:
                self._classifiers.popitem(last=False)
        return found

    def _submit(self, work: Work[T], call: ClassificationCall) -> Job[T]:
        job = Job(work, cancel=call.settings.cancel, alone=call.settings.deterministic)
        self._scheduler.submit(job)
        return job


def _outcome(started: Job[Result[Any]] | Outcome) -> Outcome:
    try:
        return started.result() if isinstance(started, Job) else started
    except LocalgenError as error:
        return error
