"""Standard input that may never come: a parent program can leave it open and write nothing."""

import contextlib
import os
import select
import sys
import time

import localgen
from localgen.cli.terminal import note

PATIENCE_SECONDS = 3
_POLL_SECONDS = 0.02
_WINDOWS_SHELLS = ("cmd.exe", "powershell.exe", "pwsh.exe", "bash.exe", "sh.exe")


def is_redirected() -> bool:
    return sys.stdin is not None and not sys.stdin.isatty()


def read_stdin(encoding: str | None) -> str:
    """Waits for the end of the input, however long that takes."""
    return localgen.read_text(sys.stdin.buffer, encoding=encoding) if sys.stdin else ""


def read_stdin_if_any(encoding: str | None, since: float) -> str:
    """Reads to the end if the input comes from a pipeline, or starts within a few seconds of `since` (monotonic)."""
    if not is_redirected():
        return ""
    if _has_input(until=since + PATIENCE_SECONDS) or _follows_a_command():
        return read_stdin(encoding)
    note(
        f"nothing came on stdin in {PATIENCE_SECONDS} s, so it is left out; --stdin waits, --no-stdin does not",
        label="warning",
    )
    return ""


def _has_input(until: float) -> bool:
    """Whether a read would return at once, with data or at the end. What cannot be waited on is a file, and would."""
    with contextlib.suppress(OSError, ValueError):
        if sys.platform == "win32":  # Its select takes only sockets.
            import _winapi
            import msvcrt

            while not _winapi.PeekNamedPipe(msvcrt.get_osfhandle(sys.stdin.fileno()))[0]:
                if time.monotonic() >= until:
                    return False
                time.sleep(_POLL_SECONDS)
        else:
            return bool(select.select([sys.stdin], [], [], max(0, until - time.monotonic()))[0])
    return True


def _follows_a_command() -> bool:
    """Whether our parent also started a command that feeds us, as a shell does for `slow | localgen run`."""
    import psutil

    from localgen.ancestry import launchers_and_starter

    with contextlib.suppress(psutil.Error, OSError):
        launchers, starter = launchers_and_starter()
        if starter is None:
            return False
        ours = {os.getpid(), *(launcher.pid for launcher in launchers)}
        siblings = [child for child in starter.children() if child.pid not in ours]
        if sys.platform == "win32":  # It cannot tell who writes to a pipe. Every console has a conhost.
            busy = any(sibling.name().lower() != "conhost.exe" for sibling in siblings)
            return busy and starter.name().lower() in _WINDOWS_SHELLS
        # An interactive shell makes a pipeline's first command lead its group.
        if any(sibling.pid == os.getpgrp() for sibling in siblings):
            return True
        for sibling in siblings:  # For scripts, only Linux can tell.
            with contextlib.suppress(OSError):
                if os.path.samestat(os.stat(f"/proc/{sibling.pid}/fd/1"), os.fstat(sys.stdin.fileno())):
                    return True
    return False
