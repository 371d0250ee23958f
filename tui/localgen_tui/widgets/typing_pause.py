"""Work that waits for a pause in the typing."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from textual.dom import DOMNode
from textual.worker import WorkType

IsCurrent = Callable[[], bool]
"""False once there has been another edit. Work that has begun is not cancelled, since its thread would go on."""


class TypingPause:
    def __init__(self, owner: DOMNode, seconds: float, work: Callable[[IsCurrent], Awaitable[object]]) -> None:
        self._owner, self._seconds, self._work, self._edits = owner, seconds, work, 0

    def restart(self) -> None:
        self._edits += 1
        wait: WorkType[None] = partial(self._wait, self._edits)
        self._owner.run_worker(wait, exit_on_error=False)

    async def _wait(self, edit: int) -> None:
        await asyncio.sleep(self._seconds)
        if edit == self._edits:
            await self._work(lambda: edit == self._edits)
