"""How a screen learns that the session has changed."""

from collections import defaultdict
from collections.abc import Callable
from enum import Enum


class Change(Enum):
    OPENED = "another worksheet is in the editors"
    REWRITTEN = "a text in the editors, replaced by a file's or a command's"
    EDITED = "any part of the worksheet"
    CONSTRAINT = "the constraint, or the text to test"
    TURNS = "the conversation before the prompt"
    SETTINGS = "the settings"
    SIDEBAR = "the files, worksheets and runs that can be opened"
    RUN = "the shown run"
    COMPARISON = "the unconstrained run beside it"
    ACTIVITY = "the model, or what it is doing"


class Changes:
    """Listeners are called at once, on the event loop's thread, and read what they need from the session."""

    def __init__(self) -> None:
        self._listeners: defaultdict[Change, list[Callable[[], object]]] = defaultdict(list)
        self.tell: Callable[[str], object] = lambda notice: None
        """Takes what the user should hear of, from any thread."""

    def watch(self, listener: Callable[[], object], *changes: Change) -> None:
        for change in changes:
            self._listeners[change].append(listener)

    def announce(self, *changes: Change) -> None:
        for change in changes:
            for listener in self._listeners[change]:
                listener()
