"""Standard input that may never come: a parent program can leave it open and write nothing."""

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
    """Reads to the end if the input starts within a few seconds of `since`, a time on the monotonic clock."""
    if not is_redirected():
        return ""
    try:
        ready = select.select([sys.stdin], [], [], max(0, since + PATIENCE_SECONDS - time.monotonic()))[0]
    except (OSError, ValueError):  # Windows cannot wait on a pipe.
        ready = [sys.stdin]
    if ready:
        return read_stdin(encoding)
    note(
        f"nothing came on stdin in {PATIENCE_SECONDS} s, so it is left out; --stdin waits, --no-stdin does not",
        label="warning",
    )
    return ""
