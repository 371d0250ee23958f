"""Turns any error into a message for the user, and logs the ones that are bugs."""

import logging

import localgen
from localgen_tui.terminal import log_file

LOG = logging.getLogger("localgen.workbench")


def describe(error: Exception) -> str:
    if isinstance(error, localgen.TooLongError) and error.option:
        return f'{error}. "{error.option.replace("_", " ").capitalize()}" in Settings (f9) sets it'
    if isinstance(error, localgen.LocalgenError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return "out of memory"
    LOG.error("unexpected error", exc_info=error)
    return f"a bug in localgen ({type(error).__name__}: {error}); the details are in {log_file()}"
