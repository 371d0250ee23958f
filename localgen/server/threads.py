"""Runs a request's slow preparation away from the event loop."""

import asyncio
import contextvars
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

# Threads start only as they are needed, and the server's queue bounds their number. asyncio's own pool has a handful,
# so a few hard schemas would keep every other request waiting.
_POOL = ThreadPoolExecutor(4096, thread_name_prefix="localgen-request")


async def in_thread(work: Callable[[], T]) -> T:
    return await asyncio.get_running_loop().run_in_executor(_POOL, contextvars.copy_context().run, work)
