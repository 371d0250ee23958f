"""The stores of terms, and the limits on memory and work.

Light constraints share one store, and so its caches. One call at a time runs in a store, so a constraint that takes
more than its share there is built again in a store of its own.
"""

import threading
import weakref
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any, TypeVar

from localgen import kernel
from localgen.errors import ConstraintError
from localgen.kernel import interruption
from localgen.vocabulary import Vocabulary

T = TypeVar("T")

TERM_STORE_BYTES = 48 * 2**20
MACHINE_BYTES = 32 * 2**20
# What a machine and its store may grow by within one output.
MATCHING_BYTES = 2**30
SHARED_MATCHING_BYTES = 128 * 2**20
# In the kernel's units, of some 40 ns each. Counting work, not time, keeps refusals repeatable.
WORK_ALLOWANCE = 50_000_000
STEP_ALLOWANCE = 50_000_000
SHARE = 1_500_000  # Of the kernel's work in the shared store, for a compilation or for one step.
_MOST_REMEMBERED = 2000
_CHECKPOINT_SECONDS = 0.02


class TermStore:
    """Terms, and all that is cached for them. Nothing in it is freed singly: a full one is replaced, and goes
    when the last constraint that was built in it does."""

    _current: "TermStore | None" = None

    def __init__(self, *, shared: bool = True) -> None:
        self.share = SHARE if shared else None
        self.terms = kernel.Terms()
        self.text_reader = kernel.Reader(self.terms)
        self.token_readers: weakref.WeakKeyDictionary[Vocabulary, kernel.Reader] = weakref.WeakKeyDictionary()
        self._built: dict[Hashable, Any] = {}
        self._tables: list[dict[Any, Any]] = []

    @classmethod
    def current(cls) -> "TermStore":
        store = cls._current
        with suppress(kernel.Displaced):  # It was lost, as in a fork.
            if store is not None and store.memory() <= TERM_STORE_BYTES:
                return store
        store = cls._current = cls()
        return store

    @classmethod
    def retire(cls) -> None:
        """Gives the next constraint empty caches."""
        cls._current = None

    def memory(self) -> int:
        return self.terms.memory()

    def adopt(self, *tables: dict[Any, Any]) -> None:
        """Has `discard` empty these one entry at a time. Python would free a large one whole, under the GIL."""
        if self.share is None:
            self._tables += tables

    def discard(self) -> None:
        """Frees the memory at once, whatever still refers to the store."""
        for table in self._tables:
            while table:
                table.popitem()
        self.token_readers.clear()
        del self.text_reader
        self.terms.discard()

    def once(self, key: Hashable, build: Callable[[], T]) -> T:
        result: T | None = self._built.get(key)
        if result is None:
            if len(self._built) >= _MOST_REMEMBERED:
                self._built.clear()
            result = self._built[key] = build()
        return result


def in_some_store(build: Callable[[TermStore], T], first: TermStore | None, work: int | None) -> T:
    """Builds within an allowance: in the store `first` if that can have it, else in a new one of its own."""
    if first is not None:
        with suppress(kernel.Displaced):
            return _attempt(build, first, work)
    store = TermStore(shared=False)
    try:
        return _attempt(build, store, work)
    except BaseException as error:
        freeing = threading.Thread(target=store.discard, name="localgen-discard", daemon=True)
        freeing.start()
        while isinstance(error, Exception) and freeing.is_alive():  # A refusal waits for it; a cancel does not.
            freeing.join(_CHECKPOINT_SECONDS)
            interruption.checkpoint()
        raise


def _attempt(build: Callable[[TermStore], T], store: TermStore, work: int | None) -> T:
    try:
        with kernel.WorkLimits(work, store.share):
            return build(store)
    except kernel.TooComplex:
        refusal = ConstraintError("the constraint is too complex: compiling it would take too long")
    except RecursionError:
        refusal = ConstraintError("the constraint is nested too deeply")
    except ConstraintError as error:
        refusal = error.with_traceback(None)  # An error that is kept must not keep all that was built before it.
        refusal.__context__ = None
    raise refusal
