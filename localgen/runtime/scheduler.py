"""The one thread that owns a model. It puts the needs of all running jobs into shared forward passes.

A thread that is held up by one job's constraint stays with that job, and a new one becomes the owner.
"""

import atexit
import os
import queue
import threading
import time
import weakref
from collections import deque
from typing import TYPE_CHECKING, Any

from localgen.errors import ModelError
from localgen.kernel import return_free_memory
from localgen.kernel.interruption import favoured
from localgen.runtime.cache import KVCache, Query
from localgen.runtime.jobs import POLL_SECONDS, BatchStats, Job, Steps
from localgen.runtime.passes import ALL_LAYERS, Outcome

if TYPE_CHECKING:
    from localgen.runtime.backend import Backend

_SLOW_STEP_SECONDS = 0.03

_schedulers: "weakref.WeakSet[Scheduler]" = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    """Native code must not be running, and on Metal no model may be loaded, when the interpreter goes down."""
    for scheduler in list(_schedulers):
        scheduler.close()


class _Relieved(BaseException):
    """Ends a thread that has finished its slow step, and is the owner no more."""


class _Errand:
    """Work that needs no logits. Any job makes the scheduler load the model first."""

    def __init__(self) -> None:
        self.stats = BatchStats()

    def steps(self) -> Steps[bool]:
        yield from ()
        return True

    def cancelled(self) -> bool:
        return False


class Scheduler:
    def __init__(self, backend: "Backend", idle_timeout: float | None) -> None:
        self.backend = backend
        self.closed = False
        self.loaded_share = 0.0
        self._idle_timeout = idle_timeout
        # A SimpleQueue may be used from a finalizer. None only wakes the thread.
        self._inbox: queue.SimpleQueue[Job[Any] | None] = queue.SimpleQueue()
        self._inbox_lock = threading.Lock()
        self._waiting: deque[Job[Any]] = deque()
        self._running: list[Job[Any]] = []
        self._in_slow_step: set[Job[Any]] = set()  # Running jobs that only their own threads may touch.
        self._unloads: weakref.WeakSet[Job[Any]] = weakref.WeakSet()
        self._pass: tuple[KVCache, dict[Job[Any], int]] | None = None
        self._awaits_encoder = False
        self._process = os.getpid()
        self._last_progress: float | None = None
        self._thread: threading.Thread | None = None
        self._ended = threading.Event()
        _schedulers.add(self)
        self._start_owner()

    @property
    def busy_seconds(self) -> float:
        since = self._last_progress
        return 0.0 if since is None else time.monotonic() - since

    def _start_owner(self) -> None:
        threading.Thread(target=self._serve, name="localgen", daemon=True).start()

    def submit(self, job: Job[Any]) -> None:
        self.check_open()
        with self._inbox_lock:
            self.check_open()
            job.on_cancel = self._interrupt
            self._inbox.put(job)

    def check_open(self) -> None:
        if os.getpid() != self._process:
            raise ModelError("a model cannot be used after a fork; load it in the process that uses it")
        if self.closed:
            raise ModelError("the model is closed")

    def load(self, cancel: threading.Event | None) -> Job[bool]:
        """The job's result is False if it was cancelled."""
        job = Job(_Errand(), cancel=cancel)
        self.submit(job)
        return job

    def unload(self) -> None:
        """Waits for the calls that were made before."""
        job = Job(_Errand(), alone=True)
        self._unloads.add(job)
        self.submit(job)
        job.wait()

    def close(self, *, wait: bool = True) -> None:
        """Cancels every job and frees the model."""
        if os.getpid() != self._process:
            return
        self.closed = True
        self._interrupt()
        if wait and threading.current_thread() is not self._thread:
            self._ended.wait()
            if self._thread:
                self._thread.join()

    def _interrupt(self) -> None:
        self._inbox.put(None)
        self._abort_if_wasted()

    def _abort_if_wasted(self) -> None:
        if (current := self._pass) is None:
            return
        cache, shares = current
        wanted = sum(tokens for job, tokens in shares.items() if not (job.done or job.abandoned or self.closed))
        # The others must redo an aborted pass; on a recurrent model, everything before it too.
        if not wanted or (cache.rewindable and 2 * wanted < sum(shares.values())):
            cache.context.abort.set(True)

    def _serve(self) -> None:
        self._thread = threading.current_thread()
        try:
            while not self.closed:
                self._last_progress = None
                self._receive(block=not self._running and not self._waiting)
                self._last_progress = time.monotonic()
                favoured.add(threading.get_ident())
                try:
                    self._step()
                    self._direct_encoder()
                except _Relieved:
                    return_free_memory()  # The allocator would keep this thread's peak beside its successor's.
                    return
                except BaseException as error:
                    self._fail_running(error)
                finally:
                    favoured.discard(threading.get_ident())
        except BaseException:
            self._shut_down()
            raise
        self._shut_down()

    def _shut_down(self) -> None:
        try:
            with self._inbox_lock:
                self.closed = True
                self._receive(block=False)
            for job in [*self._running, *self._waiting]:
                job.cancel()
            self._running.clear()
            self._waiting.clear()
            self.backend.unload(for_good=True)
        finally:
            self._last_progress = None
            self._ended.set()

    def _receive(self, *, block: bool) -> None:
        timeout = self._idle_timeout if self.backend.cache is not None else None
        if held_up := bool(self._running) and (self._awaits_encoder or not self._at_hand()):
            timeout = POLL_SECONDS
        if block or held_up:
            self.backend.cores.rest()
        try:
            while True:
                if job := self._inbox.get(block or held_up, timeout):
                    self._waiting.append(job)
                block = held_up = False
        except queue.Empty:
            if block:
                self.backend.unload()

    def _at_hand(self) -> list[Job[Any]]:
        return [job for job in self._running if job not in self._in_slow_step]

    def _step(self) -> None:
        self._awaits_encoder = False
        self._drop_finished()
        self._admit()
        # A job that was in a slow step during a failed pass finds the context gone.
        if not (at_hand := self._at_hand()) or (cache := self._cache_for(at_hand[0])) is None:
            return
        owners = {query: job for job in at_hand for query in job.queries if query.pending}
        queries = list(owners)
        cache.place(queries)
        if queries:
            self._forward(cache, queries, owners)
        for job in at_hand:
            if not any(query.pending for query in job.queries) and not job.settled():
                self._advance(job, cache)
        self._drop_finished()

    def _direct_encoder(self) -> None:
        if (vision := self.backend.vision) is None:
            return
        wanted = []
        for job in self._at_hand():
            awaited = [tile for query in job.queries for tile in query.awaited()]
            if error := next((tile.encoding.error for tile in awaited if tile.encoding.error), None):
                job.fail(error)
            else:
                wanted += awaited
        vision.encoder.want(wanted, lambda: self._inbox.put(None))

    def _drop_finished(self) -> None:
        cache = self.backend.cache
        for job in [job for job in self._at_hand() if job.settled()]:
            self._running.remove(job)
            if cache is not None:
                for query in job.queries:
                    cache.release(query)
            job.queries = []

    def _admit(self) -> None:
        while self._waiting and not self.closed:
            job = self._waiting[0]
            if self._running and not job.settled():
                full = len(self._running) >= self.backend.parallel
                if full or job.alone or self._running[0].alone:
                    return
            if not self._waiting.popleft().settled():
                self._start(job)

    def _start(self, job: Job[Any]) -> None:
        if job in self._unloads:
            self.backend.unload()
            job.advance()
        elif cache := self._cache_for(job):
            if job.alone:
                cache.clear()
            self._running.append(job)
            self._advance(job, cache)
            self._drop_finished()

    def _cache_for(self, job: Job[Any]) -> KVCache | None:
        """Loads the model if need be. None if that has ended the job."""

        def go_on(share: float) -> bool:
            self.loaded_share, self._last_progress = share, time.monotonic()
            return not (self.closed or job.done or job.unwanted)

        try:
            return self.backend.cache or self.backend.load(go_on)
        except Exception as error:
            if go_on(0.0):
                job.fail(error)
            job.cancel()
            return None

    def _advance(self, job: Job[Any], cache: KVCache) -> None:
        job.stats.sequences = min(len(self._running) + len(self._waiting), self.backend.parallel)
        job.stats.token_cost, job.stats.batch_cost = self.backend.costs.token_cost, self.backend.costs.batch_cost
        job.stats.rewindable = cache.rewindable
        began, relieved = time.monotonic(), False

        def hand_over() -> None:
            nonlocal relieved
            if not relieved and time.monotonic() - began > _SLOW_STEP_SECONDS:
                self._in_slow_step.add(job)
                try:
                    self._start_owner()
                    relieved = True
                    favoured.discard(threading.get_ident())
                except RuntimeError:  # No thread can be started, so the others must wait.
                    self._in_slow_step.discard(job)

        job.advance(hand_over)
        if relieved:
            self._in_slow_step.discard(job)
            self._inbox.put(None)
            raise _Relieved

    def _forward(self, cache: KVCache, queries: list[Query], owners: dict[Query, Job[Any]]) -> None:
        while True:
            if not (segments := cache.plan(queries)):
                self._awaits_encoder = True
                return
            shares: dict[Job[Any], int] = {}
            for query, segment in segments.items():
                shares[owners[query]] = shares.get(owners[query], 0) + len(segment.tokens)
            cache.context.abort.set(False)
            self._pass = cache, shares
            self._abort_if_wasted()
            try:
                with self.backend.cores:
                    started = time.perf_counter()
                    outcome = cache.forward(segments)
            finally:
                self._pass = None
            if outcome is not Outcome.FULL:
                break
            cache.make_room(queries)
        if outcome is None:
            if all(segment.depth == ALL_LAYERS for segment in segments.values()):
                self.backend.costs.observe(sum(shares.values()), time.perf_counter() - started)
            for job in shares:
                job.stats.passes += 1

    def _fail_running(self, error: BaseException) -> None:
        """A GPU that has failed once fails every later pass of its context, so the next job loads a new one."""
        try:
            self.backend.unload()  # First, since it logs, and a host may free its log callback once its call is back.
        finally:
            for job in self._at_hand():
                job.fail(error)
                self._running.remove(job)
