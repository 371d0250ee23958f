"""Runs the steps of learning on a model, and remembers what it has learnt for its latest calls."""

import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

from localgen.decoding.options import Settings
from localgen.learning.reading import Run
from localgen.runtime.jobs import POLL_SECONDS, BatchStats, Job, Steps, Work, current_scope
from localgen.runtime.scheduler import Scheduler
from localgen.store.progress import Progress, ProgressCallback

T = TypeVar("T")

_REMEMBERED = 16


class Cancelled(Exception):
    """Ends learning, which has no result to give."""


class _Learning(Generic[T]):
    def __init__(self, steps: Steps[T]) -> None:
        self.stats = BatchStats()
        self._steps = steps

    def steps(self) -> Steps[T]:
        return self._steps

    def cancelled(self) -> T:
        raise Cancelled


class Learner:
    def __init__(self, scheduler: Scheduler) -> None:
        self.scheduler = scheduler
        self._learnt: OrderedDict[Hashable, Any] = OrderedDict()
        self._turns: weakref.WeakValueDictionary[Hashable, threading.Lock] = weakref.WeakValueDictionary()
        self._lock = threading.Lock()

    def learnt(self, key: Hashable, learn: Callable[[Run], T], settings: Settings) -> T:
        """Waits until it is learnt, by this call or by one that began before. Raises Cancelled."""
        key = current_scope(), key  # How long a call takes must not tell of another scope's examples.
        with self._lock:
            turn = self._turns.setdefault(key, threading.Lock())
        while not turn.acquire(timeout=POLL_SECONDS):
            if settings.cancel is not None and settings.cancel.is_set():
                raise Cancelled
        try:
            return self._recall_or_learn(key, learn, settings)
        finally:
            turn.release()

    def _recall_or_learn(self, key: Hashable, learn: Callable[[Run], T], settings: Settings) -> T:
        def run(steps: Steps[Any], /) -> Any:
            return self.submit(_Learning(steps), settings).result()

        with self._lock:
            remembered = self._learnt.get(key)
        found: T = learn(run) if remembered is None else remembered
        with self._lock:
            self._learnt[key] = found
            self._learnt.move_to_end(key)
            if len(self._learnt) > _REMEMBERED:
                self._learnt.popitem(last=False)
        return found

    def submit(self, work: Work[T], settings: Settings) -> Job[T]:
        job = Job(work, cancel=settings.cancel, alone=settings.deterministic)
        self.scheduler.submit(job)
        return job


def reporting(progress: ProgressCallback | None, total: int) -> Callable[[int], object]:
    """Is told how many examples have been read."""
    return lambda done: progress and progress(Progress("learn", "", done, total))
