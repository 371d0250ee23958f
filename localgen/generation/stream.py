"""A generation in progress, for threads and for asyncio alike."""

import functools
import weakref
from collections.abc import Callable, Generator
from dataclasses import replace
from typing import Any, Generic, Self

from localgen.constraints import ByName
from localgen.decoding.results import Result, T_co, Token, ToolCall, Usage
from localgen.decoding.sampling import Sampling
from localgen.generation.parsing import parsed
from localgen.generation.partial_json import PartialJson
from localgen.runtime.jobs import Job


class Event:
    """One step of a stream."""

    def __init__(
        self,
        text: str,
        reasoning: str,
        tokens: tuple[Token, ...],
        partial: Callable[[], Any],
        tool_call: ToolCall | None = None,
    ) -> None:
        self.text = text
        """New text of the answer: whole characters only, and possibly none."""
        self.reasoning = reasoning
        """New text of the thought."""
        self.tokens = tokens
        self.tool_call = tool_call
        """The call that is being written. Its `text` grows from event to event, and is whole in the last of them."""
        self._partial = partial

    @functools.cached_property
    def partial(self) -> Any:
        """Under a JSON Schema, the value so far (None before it starts); otherwise, the text so far.

        Later events never change it. They share its finished parts, so copy it before changing it.
        """
        return self._partial()

    def __repr__(self) -> str:
        return f"Event(reasoning={self.reasoning!r})" if self.reasoning else f"Event(text={self.text!r})"


class Stream(Generic[T_co]):
    """Iterate it with `for` or `async for`; read `result`, or await it, for the end.

    The model writes whether or not events are read. Leaving a `with` block, dropping the stream, or cancelling the
    task that waits for it cancels the work.
    """

    def __init__(self, sampling: Sampling, job: Job[Result[Any]], owner: object) -> None:
        self._sampling, self._sequence = sampling, sampling.sequence
        self._job = job
        self._owner = owner  # A model that nothing refers to is closed.
        self._json = PartialJson() if self._sequence.request.call.writes_json else None
        constraint = self._sequence.constraint
        self._to_values = constraint.to_values() if isinstance(constraint, ByName) else None
        self._texts: list[str] = []
        self._read = 0.0
        self._result: Result[T_co] | None = None
        weakref.finalize(self, job.abandon).atexit = False

    @property
    def prompt(self) -> str:
        """The text that the model is given."""
        return self._sequence.request.prompt.text

    @property
    def prompt_read(self) -> float:
        """The share of the prompt that the model has read so far, from 0 to 1. It grows with each forward pass."""
        sequence = self._sequence
        share = 1.0 if sequence.tokens.first_answered else self._job.tokens_read / len(sequence.request.prompt.tokens)
        self._read = max(self._read, min(share, 1.0))
        return self._read

    @property
    def seed(self) -> int:
        return self._sequence.request.seed

    @property
    def usage(self) -> Usage:
        """What the generation has cost so far."""
        return self._job.result().usage if self._job.done else self._sequence.usage(self._sampling.answer)

    @property
    def result(self) -> Result[T_co]:
        """Waits for the end."""
        if self._result is None:
            self._result = parsed(self._job.result(), self._sequence.constraint)
        return self._result

    def cancel(self) -> None:
        """Stops at once. Safe from any thread, and after the end."""
        self._job.cancel()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Event:
        self._job.wait(self._has_news)
        return self._next_event(StopIteration)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event:
        await self._job.wait_async(self._has_news)
        return self._next_event(StopAsyncIteration)

    def __await__(self) -> Generator[Any, None, Result[T_co]]:
        return self._awaited_result().__await__()

    async def _awaited_result(self) -> Result[T_co]:
        await self._job.wait_async()
        return self.result

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.cancel()

    def _has_news(self) -> bool:
        return bool(self._sampling.news)

    def _next_event(self, end: type[Exception]) -> Event:
        if not self._has_news():
            self._job.result()  # Raises what went wrong, if anything did.
            raise end
        news = self._sampling.news.popleft()
        call, news = (news, "") if isinstance(news, ToolCall) else (None, news)
        if self._to_values and not isinstance(news, str):
            news = replace(news, text=self._to_values.feed(news.text))
        text, reasoning, tokens = ("", news, ()) if isinstance(news, str) else (news.text, "", (news,))
        if self._json is not None:
            return Event(text, reasoning, tokens, self._json.feed(text).value, call)
        self._texts.append(text)
        texts, count = self._texts, len(self._texts)
        return Event(text, reasoning, tokens, lambda: "".join(texts[:count]), call)
