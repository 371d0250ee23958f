"""Ends long compiling or matching from outside. Such work reaches `checkpoint` every 20 ms or so."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from localgen.errors import ConstraintError

_GRACE_SECONDS = 0.02
_NAP_SECONDS = 0.002

Watcher = Callable[[], None]
watchers: ContextVar[tuple[Watcher, ...]] = ContextVar("watchers", default=())
"""What each checkpoint calls."""

favoured: set[int] = set()
"""The threads that run a model. Each call into llama.cpp or NumPy lets go of the GIL, and a busy thread then keeps it
for 5 ms: a second for a prompt of 100 tokens. So while there are any, long work on another naps at its checkpoints."""

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=favoured.clear)


class Interrupted(BaseException):
    """Raised by a watcher. Like Ctrl-C, it passes the code that catches a refusal in order to try another way."""

    def __init__(self, watcher: Watcher) -> None:
        self.watcher = watcher


def checkpoint() -> None:
    for watcher in watchers.get():
        watcher()
    if favoured and threading.get_ident() not in favoured:
        time.sleep(_NAP_SECONDS)


@contextmanager
def needing_no_gil() -> Iterator[None]:
    """For a long native call, during which no one need nap for this thread."""
    own = favoured & {threading.get_ident()}
    favoured.difference_update(own)
    try:
        yield
    finally:
        favoured.update(own)


@contextmanager
def ended_by(cancel: threading.Event | None) -> Iterator[None]:
    """Leaves the block early if `cancel` is set while it does long work. A quick block always runs to its end."""
    began = time.monotonic()

    def watch() -> None:
        if cancel is not None and cancel.is_set() and time.monotonic() - began > _GRACE_SECONDS:
            raise Interrupted(watch)

    token = watchers.set((*watchers.get(), watch))
    try:
        yield
    except Interrupted as interruption:
        if interruption.watcher is not watch:
            raise
    finally:
        watchers.reset(token)


@contextmanager
def cancellable(cancel: threading.Event) -> Iterator[None]:
    """In this block, long work on a constraint raises ConstraintError soon after any thread sets `cancel`."""
    if not hasattr(cancel, "is_set"):
        raise ConstraintError(f"cancellable takes a threading.Event, not {type(cancel).__name__}")
    with ended_by(cancel):
        yield
        return
    raise ConstraintError("the work on the constraint was cancelled") from None
