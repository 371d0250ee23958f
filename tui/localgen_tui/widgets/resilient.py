"""Shows any error as a message, so that none takes the workbench down."""

from textual.message import Message
from textual.message_pump import MessagePump

from localgen_tui.faults import describe
from localgen_tui.text import printable, sentence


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
