"""Sends llama.cpp's log to `logging`, and picks out the errors, which are its only way to give a reason.

llama.cpp has one log callback for the whole process. If the host application has set its own, localgen's stands in
only while localgen is inside llama.cpp, and passes every line on to it.
"""

import contextlib
import ctypes
import logging
import threading
from collections.abc import Iterator
from typing import Any, NamedTuple

import llama_cpp
from llama_cpp import _logger

from localgen.kernel import LOG_WARNINGS
from localgen.runtime import ggml

_LOG = logging.getLogger("localgen.llama")
_WARNING, _ERROR, _CONTINUED = 3, 4, 5
_LEVELS = {_WARNING: logging.WARNING, _ERROR: logging.ERROR}


class _ThreadLog(threading.local):
    level = logging.DEBUG
    loudest = logging.ERROR
    line = b""
    errors: list[str] | None = None
    passing_on = False


class _Callback(NamedTuple):
    address: int
    data: int | None


_thread_log = _ThreadLog()
_lock = threading.Lock()
_listeners = 0
_hosts: _Callback | None = None


@llama_cpp.llama_log_callback  # type: ignore[untyped-decorator]
def _forward(level: int, text: bytes, _: int) -> None:
    if _thread_log.passing_on:  # The host's callback may in turn call the one that it replaced.
        return
    with contextlib.suppress(Exception):  # ctypes would print it.
        if _listeners and (hosts := _hosts):
            _thread_log.passing_on = True
            llama_cpp.llama_log_callback(hosts.address)(level, text, hosts.data)
            _thread_log.passing_on = False
        if level != _CONTINUED:
            _thread_log.level = _LEVELS.get(level, logging.DEBUG)
        *lines, _thread_log.line = (_thread_log.line + text).split(b"\n")
        for line in filter(None, lines):
            message = line.decode(errors="replace")
            level = _thread_log.level
            if level == logging.ERROR and _thread_log.errors is not None:
                _thread_log.errors.append(message)
            _LOG.log(min(level, _thread_log.loudest), "%s", message)


def _address(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


LOG_CALLBACK = _forward
"""For mtmd, which has a log of its own."""
_FORWARD = _address(_forward)
_OURS = (_FORWARD, LOG_WARNINGS)
_PRINTERS = (_address(_logger.llama_log_callback), _address(ggml.function("ggml_log_callback_default", None)))


@contextlib.contextmanager
def logged_errors(loudest: int = logging.ERROR) -> Iterator[list[str]]:
    """Collects the errors that llama.cpp logs on this thread."""
    errors: list[str] = []
    _listen()
    _thread_log.errors, _thread_log.loudest = errors, loudest
    try:
        yield errors
    finally:
        _thread_log.errors, _thread_log.loudest = None, logging.ERROR
        _stop_listening()


def _listen() -> None:
    global _hosts, _listeners
    with _lock:
        _listeners += 1
        current = _installed()
        if current.address not in _OURS:
            _hosts = None if current.address in _PRINTERS else current
        elif _listeners == 1:
            _hosts = None  # It has put ours back.
        if _hosts:
            wanted = _Callback(_FORWARD, _hosts.data)  # The two are not set at once, and other threads may be logging.
        else:
            wanted = _Callback(_FORWARD if _LOG.isEnabledFor(logging.DEBUG) else LOG_WARNINGS, _FORWARD)
        if wanted != current:
            _install(wanted)


def _stop_listening() -> None:
    global _listeners
    with _lock:
        _listeners -= 1
        if _hosts and not _listeners and _installed().address in _OURS:
            _install(_hosts)


def _installed() -> _Callback:
    callback, data = llama_cpp.llama_log_callback(), ctypes.c_void_p()
    llama_cpp.llama_log_get(ctypes.byref(callback), ctypes.byref(data))
    return _Callback(_address(callback), data.value)


def _install(callback: _Callback) -> None:
    llama_cpp.llama_log_set(llama_cpp.llama_log_callback(callback.address), ctypes.c_void_p(callback.data))
