"""How much memory this machine, or the container on it, has."""

from contextlib import suppress
from pathlib import Path

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def available_memory() -> int:
    import psutil

    return _within_container(psutil.virtual_memory().available)


def total_memory() -> int:
    import psutil

    return _within_container(psutil.virtual_memory().total)


def _within_container(size: int) -> int:
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            size = min(size, int(Path(path).read_text()))
    return size
