"""Generates one choice of a completion: a text, tool calls, or both."""

import contextlib
import math
import threading
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

import localgen
from localgen.server.answer_formats import constraint_refusal
from localgen.server.chat_request import ChatRequest
from localgen.server.errors import ApiError, shutting_down
from localgen.server.threads import in_thread

Json = dict[str, Any]

_UNLIKELY = -9999.0  # OpenAI's stand-in for the logarithm of zero.


class Choice:
    """Passes each new piece to `emit` as a choice of a streamed chunk, and keeps the whole for `completed`."""

    result: localgen.Result[Any]

    def __init__(
        self,
        model: localgen.Model,
        request: ChatRequest,
        index: int,
        scope: str,
        cancel: threading.Event,
        emit: Callable[[Json], Awaitable[None]],
    ) -> None:
        self._model = model
        self._request = request
        self._index = index
        self._scope = scope
        self._emit = emit
        self._options = {**request.options, "cancel": cancel}
        if "seed" in self._options:
            self._options["seed"] += index
        self._calls: dict[str, localgen.ToolCall] = {}
        self._logprobs: list[Json] = []

    async def run(self) -> None:
        try:
            async with await self._start() as stream:
                await self._send({"role": "assistant", "content": None if self._request.toolbox else ""})
                if not self._request.only_reads:
                    await self._follow(stream)
                result = await stream
        except localgen.ConstraintError as error:
            raise constraint_refusal(error, self._request.format.param if self._request.format else "tools") from error
        if result.finish_reason == "cancelled":
            raise shutting_down()
        if self._request.only_reads:
            usage = replace(result.usage, output_tokens=0, reasoning_tokens=0)
            result = replace(result, text="", reasoning="", finish_reason="length", usage=usage)
        self.result = result
        await self._send({}, **self._ending())

    def completed(self) -> Json:
        text = self.result.text if self.result.text or not self.result.tool_calls else None
        message: Json = {"role": "assistant", "content": text, "refusal": None}
        if reasoning := self.result.reasoning:
            message["reasoning_content"] = reasoning
        if self._calls:
            message["tool_calls"] = [_call(call, call.text) for call in self._calls.values()]
        logprobs = None if self._request.top_logprobs is None else {"content": self._logprobs, "refusal": None}
        return {"index": self._index, "message": message, "logprobs": logprobs, **self._ending()}

    def _ending(self) -> Json:
        """Its warnings are about what was written, not about the constraint."""
        is_cut, warnings = self.result.finish_reason in ("shortened", "length"), self.result.answer_warnings
        reason = "length" if is_cut else "tool_calls" if self.result.tool_calls else "stop"
        return {"finish_reason": reason} | ({"warnings": warnings} if warnings else {})

    async def _start(self) -> localgen.Stream[Any]:
        """`Model.stream` compiles and tokenizes, and raises whatever is the request's fault."""
        options = {**self._options, "trace": self._request.top_logprobs is not None, **(self._request.toolbox or {})}
        if any("tool_calls" in turn for turn in self._request.turns):
            options.setdefault("tools", [])
        try:
            with localgen.cache_scope(self._scope):
                return await in_thread(lambda: self._stream(options))
        except localgen.TooLongError as error:
            if error.part == "prompt":
                raise ApiError(str(error), param="messages", code="context_length_exceeded") from error
            raise ApiError(str(error), param="max_tokens", code="budget_too_small") from error
        except localgen.GenerationError as error:
            param = "messages" if error.option == "images" else error.option
            raise ApiError(str(error), param=param, code="invalid_value") from error
        except localgen.InputError as error:
            raise ApiError(str(error), param="messages", code="invalid_image") from error

    def _stream(self, options: dict[str, Any]) -> localgen.Stream[Any]:
        turns, shape, effort = self._request.turns, self._request.format, self._request.effort
        constraint = shape.constraint if shape else None
        if effort:
            variables = {"reasoning_effort": effort, **options.get("template_variables", {})}
            with_effort: dict[str, Any] = {**options, "template_variables": variables}
            with contextlib.suppress(localgen.GenerationError):  # Hy3's template refuses "medium".
                return self._model.stream(turns, constraint, **with_effort)
        return self._model.stream(turns, constraint, **options)

    async def _follow(self, stream: localgen.Stream[Any]) -> None:
        async for event in stream:
            if event.reasoning:
                await self._send({"reasoning_content": event.reasoning})
            logprobs = [self._logprob(token, token.trace) for token in event.tokens if token.trace]
            self._logprobs += logprobs
            if event.text or logprobs:
                await self._send({"content": event.text}, logprobs=logprobs)
            if event.tool_call:
                await self._follow_call(event.tool_call)

    async def _follow_call(self, call: localgen.ToolCall) -> None:
        earlier, self._calls[call.id] = self._calls.get(call.id), call
        place = {"index": len(self._calls) - 1}
        if earlier is None:
            await self._send({"tool_calls": [place | _call(call, "")]})
        if new := call.text[len(earlier.text) if earlier else 0 :]:
            await self._send({"tool_calls": [{**place, "function": {"arguments": new}}]})

    async def _send(self, delta: Json, *, logprobs: list[Json] | None = None, **ending: Any) -> None:
        wrapped = {"content": logprobs, "refusal": None} if logprobs else None
        await self._emit({"index": self._index, "delta": delta, "logprobs": wrapped, "finish_reason": None, **ending})

    def _logprob(self, token: localgen.Token, trace: localgen.Trace) -> Json:
        def entry(token_id: int, text: str, logprob: float) -> Json:
            piece = self._model.vocabulary.token_bytes(token_id)
            return {"token": text, "logprob": max(logprob, _UNLIKELY), "bytes": list(piece) or None}

        top = [
            entry(other.id, other.text, math.log(other.probability) if other.probability else _UNLIKELY)
            for other in trace.after[: self._request.top_logprobs]
        ]
        return {**entry(token.id, token.text, trace.logprob), "top_logprobs": top}


def _call(call: localgen.ToolCall, arguments: str) -> Json:
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}
