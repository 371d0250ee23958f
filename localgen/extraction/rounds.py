"""Work on one text, cut into rounds so that many windows of many texts can share the model's batches."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from typing import Any, TypeAlias, TypeVar

from localgen.decoding.results import Usage
from localgen.runtime.jobs import Work

T = TypeVar("T")
Rounds: TypeAlias = Generator[list[Work[Any]], list[Any], T]
"""Yields work that can share batches, and is sent the outcomes."""


class Pass(ABC):
    """One way through the windows of a text."""

    def __init__(self, window_count: int, cancel: threading.Event | None) -> None:
        self.window_count, self.windows_read = window_count, 0
        self.usage, self.prompt = Usage(), ""
        self.is_cancelled = self._is_exhausted = False
        self._cancel, self._open, self._steps = cancel, 0, self._all()

    @abstractmethod
    def _in_order(self) -> Iterator[Rounds[None] | None]:
        """Yields None while what comes next depends on rounds that are still open."""

    @property
    def is_done(self) -> bool:
        return self.is_cancelled or (self._is_exhausted and not self._open)

    def next_window(self) -> Rounds[None] | None:
        """None if there is nothing to do, for now or for good."""
        if self._cancel is not None and self._cancel.is_set() and not self.is_done:
            self.is_cancelled = True
        if self.is_done or (rounds := next(self._steps, None)) is None:
            return None
        self._open += 1
        return self._counted(rounds)

    def _all(self) -> Iterator[Rounds[None] | None]:
        yield from self._in_order()
        self._is_exhausted = True

    def _counted(self, rounds: Rounds[None]) -> Rounds[None]:
        yield from rounds
        self._open -= 1

    def _until_fewer_than(self, count: int) -> Iterator[None]:
        while self._open >= count:
            yield None
