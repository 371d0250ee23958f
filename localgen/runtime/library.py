"""Starts llama.cpp, and sends its log to `logging`."""

import contextlib
import ctypes
import logging
import math
import os
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

import llama_cpp

from localgen.kernel import LOG_WARNINGS
from localgen.runtime import ggml

_LOG = logging.getLogger("localgen.llama")
_WARNING, _ERROR, _CONTINUED = 3, 4, 5
_LEVELS = {_WARNING: logging.WARNING, _ERROR: logging.ERROR}
_MOST_DEFAULT_THREADS = 8  # Decoding is bound by memory bandwidth, and a host application needs cores too.

_start_lock = threading.Lock()
_started = False


class _ThreadLog(threading.local):
    level = logging.DEBUG
    loudest = logging.ERROR
    line = b""
    errors: list[str] | None = None


_thread_log = _ThreadLog()


@llama_cpp.llama_log_callback  # type: ignore[untyped-decorator]
def _forward(level: int, text: bytes, _: int) -> None:
    with contextlib.suppress(Exception):  # ctypes would print it.
        if level != _CONTINUED:
            _thread_log.level = _LEVELS.get(level, logging.DEBUG)
        *lines, _thread_log.line = (_thread_log.line + text).split(b"\n")
        for line in filter(None, lines):
            message = line.decode(errors="replace")
            level = _thread_log.level
            if level == logging.ERROR and _thread_log.errors is not None:
                _thread_log.errors.append(message)
            _LOG.log(min(level, _thread_log.loudest), "%s", message)


def start() -> None:
    """Called before each load, which is also when a change of the logger's level takes effect."""
    global _started
    with _start_lock:
        callback = _forward if _LOG.isEnabledFor(logging.DEBUG) else llama_cpp.llama_log_callback(LOG_WARNINGS)
        llama_cpp.llama_log_set(callback, ctypes.cast(_forward, ctypes.c_void_p))
        if not _started:
            ggml.load_backends()
            llama_cpp.llama_backend_init()
            _started = True


@contextlib.contextmanager
def logged_errors(loudest: int = logging.ERROR) -> Iterator[list[str]]:
    """Collects the errors that llama.cpp logs on this thread, its only way to give a reason."""
    errors: list[str] = []
    _thread_log.errors, _thread_log.loudest = errors, loudest
    try:
        yield errors
    finally:
        _thread_log.errors, _thread_log.loudest = None, logging.ERROR


def default_threads() -> int:
    """The fast physical cores that this process may use. llama.cpp's threads spin, so one too many is costly."""
    import psutil

    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    physical = _performance_cores() or psutil.cpu_count(logical=False) or usable
    return min(usable, _container_quota() or usable, max(physical, 2), _MOST_DEFAULT_THREADS)


def _performance_cores() -> int:
    count = ctypes.c_int32()
    if sys.platform == "darwin":
        size = ctypes.c_size_t(ctypes.sizeof(count))
        sysctl = ctypes.CDLL(None).sysctlbyname
        sysctl(b"hw.perflevel0.physicalcpu", ctypes.byref(count), ctypes.byref(size), None, ctypes.c_size_t(0))
    return count.value


def _container_quota() -> int:
    try:
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return math.ceil(int(quota) / int(period))
    except (OSError, ValueError):
        return 0
