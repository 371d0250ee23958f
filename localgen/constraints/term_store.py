"""The store of terms that all constraints share, and the limits on memory and work."""

import weakref
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from localgen import kernel
from localgen.vocabulary import Vocabulary

T = TypeVar("T")

TERM_STORE_BYTES = 48 * 2**20
MACHINE_BYTES = 32 * 2**20
# In the kernel's units, of some 40 ns each. Counting work, not time, keeps refusals repeatable.
WORK_ALLOWANCE = 50_000_000
_MOST_REMEMBERED = 2000


class TermStore:
    """Terms, and all that is cached for them. Nothing in it is freed singly: a full one is replaced, and goes
    when the last constraint that was built in it does."""

    _current: "TermStore | None" = None

    def __init__(self) -> None:
        self.terms = kernel.Terms()
        self.text_reader = kernel.Reader(self.terms)
        self.token_readers: weakref.WeakKeyDictionary[Vocabulary, kernel.Reader] = weakref.WeakKeyDictionary()
        self._built: dict[Hashable, Any] = {}

    @classmethod
    def current(cls) -> "TermStore":
        store = cls._current
        if store is None or store.memory() > TERM_STORE_BYTES:
            store = cls._current = cls()
        return store

    @classmethod
    def retire(cls) -> None:
        """Gives the next constraint empty caches."""
        cls._current = None

    def memory(self) -> int:
        return self.terms.memory()

    def once(self, key: Hashable, build: Callable[[], T]) -> T:
        result: T | None = self._built.get(key)
        if result is None:
            if len(self._built) >= _MOST_REMEMBERED:
                self._built.clear()
            result = self._built[key] = build()
        return result


@contextmanager
def allowance(work: int | None) -> Iterator[None]:
    """Makes this thread raise `kernel.TooComplex` once it has done that much work."""
    before = kernel.set_allowance(work)
    try:
        yield
    finally:
        kernel.set_allowance(before)
