"""Speaks through llama.cpp's log, as its backends do."""

import contextlib
import ctypes

import llama_cpp

ERROR = 4


def installed_log():
    callback, data = llama_cpp.llama_log_callback(), ctypes.c_void_p()
    llama_cpp.llama_log_get(ctypes.byref(callback), ctypes.byref(data))
    return callback, data


def log_error(text):
    callback, data = installed_log()
    callback(ERROR, text.encode() + b"\n", data)


@contextlib.contextmanager
def hosts_log(function):
    """Installs a host application's callback, with 7 as its data."""
    earlier, callback = installed_log(), llama_cpp.llama_log_callback(function)
    llama_cpp.llama_log_set(callback, ctypes.c_void_p(7))
    try:
        yield
    finally:
        llama_cpp.llama_log_set(*earlier)
