"""Turns any error into a message on the screen, so that none takes the workbench down."""

import logging

from textual.message import Message
from textual.message_pump import MessagePump

import localgen
from localgen_tui.terminal import log_file
from localgen_tui.text import printable, sentence

LOG = logging.getLogger("localgen.workbench")


def describe(error: Exception) -> str:
    if isinstance(error, localgen.LocalgenError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return "out of memory"
    LOG.error("unexpected error", exc_info=error)
    return f"a bug in localgen ({type(error).__name__}: {error}); the details are in {log_file()}"


def report(origin: MessagePump, error: Exception) -> None:
    if origin.app.is_running:  # While it quits, work that is still going on finds its widgets gone.
        origin.app.notify(printable(sentence(describe(error))), severity="error", markup=False, timeout=10)


class Resilient(MessagePump):
    """Textual ends the app when a handler raises, and offers no public hook to prevent it."""

    async def _dispatch_message(self, message: Message) -> None:
        try:
            await super()._dispatch_message(message)
        except Exception as error:
            report(self, error)
