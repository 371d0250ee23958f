"""How far a run of the cases is."""

import time


class RunProgress:
    def __init__(self, total: int, quick: int = 0) -> None:
        """The first `quick` of them say nothing of the pace of the others."""
        self._quick = quick if quick < total else 0
        self.total, self.done, self.started = total, 0, time.monotonic()
        self._first: tuple[int, float] | None = None
        self._expected_end: float | None = None

    def add(self, count: int) -> None:
        """The pace is taken from the first answer on, since that also waits for the model and the examples."""
        self.done, now = self.done + count, time.monotonic()
        if self._first:
            done, since = self._first
            self._expected_end = now + (now - since) / max(self.done - done, 1) * (self.total - self.done)
        elif self.done >= self._quick:
            self._first = self.done, now

    @property
    def seconds_left(self) -> float | None:
        return None if self._expected_end is None else max(self._expected_end - time.monotonic(), 1)
