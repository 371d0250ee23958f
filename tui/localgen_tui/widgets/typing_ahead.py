"""Gives each key to what has the focus once the key before it has had its effect."""

import asyncio
import collections
import contextlib

from textual import events
from textual.app import App

_PATIENCE_SECONDS = 2
_MOVES = ("up", "down", "left", "right", "pageup", "pagedown", "h", "j", "k", "l")
_QUIET_ROUNDS = 2  # One for the key to reach its binding, and one for the message that the binding posts.


class KeysInTurn(App[None]):
    """Textual routes a key on arrival, so what is typed while a dialog opens is lost, or is taken for commands."""

    def __init__(self) -> None:
        super().__init__()
        self._typed: collections.deque[events.Key | events.Paste] = collections.deque()
        self._settling: asyncio.Task[None] | None = None

    @property
    def has_keys_in_hand(self) -> bool:
        return self._settling is not None or bool(self._typed)

    async def on_event(self, event: events.Event) -> None:
        if not isinstance(event, events.Key | events.Paste) or event.is_forwarded:
            await super().on_event(event)
            return
        self._typed.append(event)
        if self._settling is None:
            await self._give_next()

    async def _give_next(self) -> None:
        self._settling = None
        if not (self._typed and self.is_running):
            return
        try:
            await super().on_event(event := self._typed.popleft())
            while self._typed and self._go_together(event, self._typed[0]):
                await super().on_event(self._typed.popleft())
        finally:
            self._settling = asyncio.create_task(self._settle())

    def _go_together(self, first: events.Event, second: events.Event) -> bool:
        """Letters for an editor, or a held arrow, leave the focus alone. The screen is drawn once for all of them."""
        if not (isinstance(first, events.Key) and isinstance(second, events.Key) and (focused := self.focused)):
            return False
        is_text = all(one.is_printable and focused.check_consume_key(one.key, one.character) for one in (first, second))
        return is_text or (first.key == second.key and first.key in _MOVES)

    async def _settle(self) -> None:
        """Follows the key through the queues of the focused widget and its ancestors, until the focus stays put."""
        quiet = 0
        with contextlib.suppress(TimeoutError):  # A widget that is closing may never answer.
            async with asyncio.timeout(_PATIENCE_SECONDS):
                while quiet < _QUIET_ROUNDS and self.is_running and self.screen_stack:
                    target = self.focused or self.screen
                    for node in target.ancestors_with_self:
                        if node.call_later((reached := asyncio.Event()).set):
                            await reached.wait()
                    quiet = quiet + 1 if self.screen_stack and target is (self.focused or self.screen) else 0
        self.call_later(self._give_next)
