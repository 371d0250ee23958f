"""A call in progress, seen from both sides: the scheduler advances it, and its caller waits for it or cancels it."""

import contextlib
import contextvars
import threading
import weakref
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeAlias, TypeVar

from localgen.kernel.interruption import Interrupted, watchers
from localgen.runtime.cache import Query
from localgen.runtime.passes import NoStatesError

if TYPE_CHECKING:
    import asyncio

R = TypeVar("R")
R_co = TypeVar("R_co", covariant=True)

Steps: TypeAlias = Generator[list[Query], None, R]
"""Work written as straight-line code, which yields wherever it needs logits and finds them in its queries."""

POLL_SECONDS = 0.02  # A threading.Event cannot call back, so whoever waits looks at it this often.

_scope = contextvars.ContextVar("cache_scope", default="")


@contextlib.contextmanager
def cache_scope(key: str) -> Generator[None, None, None]:
    """Calls made inside share what the model has read only with calls under the same key, and keep nothing on disk.

    Otherwise one user could confirm a guess at another's prompt, from `cached_tokens` or from the time taken.
    """
    token = _scope.set(key)
    try:
        yield
    finally:
        _scope.reset(token)


def current_scope() -> str:
    return _scope.get()


class BatchStats:
    """What the scheduler tells a piece of work about the model; kept up to date between steps."""

    sequences = 1
    token_cost = 1.0
    """What a token costs, as a share of the fixed cost of a pass."""
    batch_cost = 0.0
    """What a pass over several tokens costs beyond that, in the same unit."""
    rewindable = False
    passes = 0
    """How many passes this job has been in."""


class Work(Protocol[R_co]):
    stats: BatchStats

    def steps(self) -> Steps[R_co]: ...

    def cancelled(self) -> R_co:
        """The outcome of work that stops now, whether or not it has started."""


class Job(Generic[R]):
    def __init__(self, work: Work[R], *, cancel: threading.Event | None = None, alone: bool = False) -> None:
        self.cancel_event = cancel
        self.alone = alone
        self.stats = work.stats
        self.queries: list[Query] = []
        self.done = False
        self.abandoned = False
        self.on_cancel: Callable[[], None] = lambda: None
        self._work = work
        self._scope = current_scope()
        self._steps = work.steps()
        self._outcome: tuple[R] | BaseException | None = None
        self._lock = threading.RLock()
        self._listeners: list[tuple[Callable[[], object], bool]] = []

    @property
    def unwanted(self) -> bool:
        return self.abandoned or (self.cancel_event is not None and self.cancel_event.is_set())

    @property
    def tokens_read(self) -> int:
        """How far the model has come in the sequence that the job waits for. Any thread may ask."""
        return max((len(lane.tokens) for query in self.queries if (lane := query.lane)), default=0)

    def advance(self, meanwhile: Callable[[], None] = lambda: None) -> None:
        """Runs the work until it next needs logits. Calls `meanwhile` now and then if a constraint is slow."""

        def watch() -> None:
            if self.unwanted:
                raise Interrupted(watch)
            meanwhile()

        with self._lock:
            if self.done:
                return
            started = bool(self.queries)
            watched = watchers.set((watch,))
            try:
                try:
                    if any(query.lacks_states for query in self.queries):
                        self.queries = self._steps.throw(NoStatesError("llama.cpp does not show this model's states"))
                    else:
                        self.queries = next(self._steps)
                finally:
                    watchers.reset(watched)
            except StopIteration as finished:
                self._finish((finished.value,))
            except Interrupted:
                self.cancel()
            except BaseException as error:  # It belongs to the caller, whatever it is.
                self._finish(error)
            else:
                for query in self.queries:
                    query.has_room, query.scope = started, self._scope
                self._notify()

    def cancel(self) -> None:
        """Ends the job at once, on the calling thread. It need not wait for the pass in progress."""
        self.abandoned = True  # This interrupts a slow step, which holds the lock.
        with self._lock:
            if self.done:
                return
            try:
                self._finish((self._work.cancelled(),))
            except Exception as error:
                self._finish(error)
        self.on_cancel()

    def abandon(self) -> None:
        """Has the scheduler cancel the job. Safe in a finalizer, which can interrupt any code on any thread."""
        self.abandoned = True
        self.on_cancel()

    def fail(self, error: BaseException) -> None:
        with self._lock:
            if not self.done:
                self._finish(error)

    def _finish(self, outcome: tuple[R] | BaseException) -> None:
        self._steps.close()
        self._outcome, self.done = outcome, True
        self._notify()

    def _notify(self) -> None:
        for listener, each_step in self._listeners[:]:
            if each_step or self.done:
                listener()

    @contextlib.contextmanager
    def listening(self, listener: Callable[[], object], *, each_step: bool) -> Generator[None, None, None]:
        """Calls back when the job ends, or after each step. Whatever interrupts the listener cancels the job."""
        self._listeners.append((listener, each_step))
        try:
            yield
        except BaseException:
            self.cancel()
            raise
        finally:
            self._listeners.remove((listener, each_step))

    def wait(self, ready: Callable[[], bool] | None = None, *, tick: Callable[[], None] | None = None) -> None:
        """Returns when the job is done, or as soon as `ready`. Calls `tick` meanwhile."""
        news = threading.Event()
        # Even with nothing to poll, a timeout lets Ctrl-C through on Windows.
        timeout = POLL_SECONDS if self.cancel_event or tick else 0.25
        with self.listening(news.set, each_step=ready is not None):
            while not self.settled() and not (ready and ready()):
                news.wait(timeout)
                news.clear()
                if tick:
                    tick()

    async def wait_async(self, ready: Callable[[], bool] | None = None) -> None:
        import asyncio

        loop, news = asyncio.get_running_loop(), asyncio.Event()
        if task := asyncio.current_task():
            _cancel_with(task, self)

        def wake() -> None:
            with contextlib.suppress(RuntimeError):  # The loop has been closed.
                loop.call_soon_threadsafe(news.set)

        with self.listening(wake, each_step=ready is not None):
            while not self.settled() and not (ready and ready()):
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(POLL_SECONDS if self.cancel_event else None):
                        await news.wait()
                news.clear()

    def settled(self) -> bool:
        """Whether the job is done, once a request to cancel it has been honoured."""
        if self.unwanted:
            self.cancel()
        return self.done

    def result(self) -> R:
        self.wait()
        if isinstance(self._outcome, BaseException):
            raise self._outcome
        assert self._outcome is not None
        return self._outcome[0]


_jobs_of_tasks: "weakref.WeakKeyDictionary[asyncio.Task[Any], weakref.WeakSet[Job[Any]]]" = weakref.WeakKeyDictionary()


def _cancel_with(task: "asyncio.Task[Any]", job: Job[Any]) -> None:
    """A task that reads a stream may be cancelled between two events, while it waits for something else."""
    if task not in _jobs_of_tasks:
        _jobs_of_tasks[task] = weakref.WeakSet()
        task.add_done_callback(_task_ended)
    _jobs_of_tasks[task].add(job)


def _task_ended(task: "asyncio.Task[Any]") -> None:
    jobs = _jobs_of_tasks.pop(task)
    if task.cancelled():
        for job in jobs:
            job.cancel()
