"""Forward passes and the encoder of pictures each use all of a model's threads, so they take turns."""

import contextlib
import threading
import time
from collections.abc import Iterator


class Cores:
    """The scheduler enters it for each pass. While both have work, each gets about half of the time."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._no_passes = threading.Event()
        self._no_passes.set()
        self._taken = 0.0

    def __enter__(self) -> None:
        if self._no_passes.is_set():
            self._no_passes.clear()
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def rest(self) -> None:
        """The scheduler has no pass to run."""
        self._no_passes.set()

    @contextlib.contextmanager
    def encoding(self) -> Iterator[None]:
        with self._lock:
            self._taken = time.monotonic()
            yield

    def give_way(self) -> None:
        """For the encoder to call now and then."""
        if not self._no_passes.is_set():
            self._lock.release()
            self._no_passes.wait(time.monotonic() - self._taken)
            self._lock.acquire()
        self._taken = time.monotonic()
