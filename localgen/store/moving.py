"""Moves finished files into place."""

import os
import time
from pathlib import Path

_IN_USE = (5, 32, 1224)  # Windows's errors for a file that is open or mapped.
_RETRY_DELAYS = (0.02, 0.1, 0.3, 1.0)


def move_into_place(source: Path, target: Path) -> None:
    """Flushes first, so that a power cut cannot leave the final name on unwritten data."""
    with source.open("r+b") as file:
        os.fsync(file.fileno())
    replace(source, target)


def replace(source: Path, target: Path) -> Path:
    """Windows moves no open file, and a reader or a virus scanner often has one open for a moment."""
    for delay in _RETRY_DELAYS:
        try:
            return source.replace(target)
        except OSError as error:
            if not is_in_use(error):
                raise
        time.sleep(delay)
    return source.replace(target)


def is_in_use(error: OSError) -> bool:
    return getattr(error, "winerror", None) in _IN_USE
