"""Standard input that may never come: a parent program can leave it open and write nothing."""

import contextlib
import os
import select
import sys
import time

import localgen
from localgen.cli.terminal import note

PATIENCE_SECONDS = 3


def is_redirected() -> bool:
    return sys.stdin is not None and not sys.stdin.isatty()


def read_stdin(encoding: str | None) -> str:
    """Waits for the end of the input, however long that takes."""
    return localgen.read_text(sys.stdin.buffer, encoding=encoding) if sys.stdin else ""


def read_stdin_if_any(encoding: str | None, since: float) -> str:
    """Reads to the end if the input comes from a pipeline, or starts within a few seconds of `since` (monotonic)."""
    if not is_redirected():
        return ""
    try:
        ready = select.select([sys.stdin], [], [], max(0, since + PATIENCE_SECONDS - time.monotonic()))[0]
    except (OSError, ValueError):  # Windows cannot wait on a pipe.
        ready = [sys.stdin]
    if ready or _follows_a_command():
        return read_stdin(encoding)
    note(
        f"nothing came on stdin in {PATIENCE_SECONDS} s, so it is left out; --stdin waits, --no-stdin does not",
        label="warning",
    )
    return ""


def _follows_a_command() -> bool:
    """Whether our parent also started a command that feeds us, as a shell does for `slow | localgen run`."""
    import psutil

    with contextlib.suppress(psutil.Error, OSError):
        siblings = {child.pid for child in psutil.Process(os.getppid()).children()} - {os.getpid()}
        if os.getpgrp() in siblings:  # An interactive shell makes a pipeline's first command lead its group.
            return True
        for sibling in siblings:  # For scripts, only Linux can tell.
            with contextlib.suppress(OSError):
                if os.path.samestat(os.stat(f"/proc/{sibling}/fd/1"), os.fstat(sys.stdin.fileno())):
                    return True
    return False
