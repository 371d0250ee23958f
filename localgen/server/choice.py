"""Generates one choice of a completion: a text, or tool calls."""

import asyncio
import math
import secrets
import threading
from collections.abc import Awaitable, Callable
from typing import Any

import localgen
from localgen.server.conversation import Turns, with_system_text, with_user_text
from localgen.server.errors import ApiError
from localgen.server.formats import Format, constraint_refusal
from localgen.server.request import ChatRequest
from localgen.server.tools import Tool, Toolbox

Json = dict[str, Any]

_UNLIKELY = -9999.0  # OpenAI's stand-in for the logarithm of zero.
_ONLY_FOR_THE_ANSWER = ("max_tokens", "stop", "think", "think_tokens")


class Choice:
    """Passes each new piece to `emit` as a choice of a streamed chunk, and keeps the whole for `completed`."""

    def __init__(
        self,
        model: localgen.Model,
        request: ChatRequest,
        index: int,
        cancel: threading.Event,
        emit: Callable[[Json], Awaitable[None]],
    ) -> None:
        self._model = model
        self._request = request
        self._index = index
        self._emit = emit
        self._options = {**request.options, "cancel": cancel}
        if "seed" in self._options:
            self._options["seed"] += index
        self._content: str | None = None
        self._calls: list[Json] = []
        self._logprobs: list[Json] = []
        self._finish_reason = "stop"
        self.results: list[localgen.Result[Any]] = []
        self.warnings: list[str] = []
        """About what was written, not about the constraint."""

    async def run(self) -> None:
        turns, toolbox, tools = self._request.turns, self._request.toolbox, []
        if toolbox:
            tools = await self._pick(turns, toolbox)
            turns = with_system_text(turns, toolbox.listing())
        await (self._call_tools(turns, tools) if tools else self._answer(turns))
        await self._send({}, **self._ending())

    def completed(self) -> Json:
        message: Json = {"role": "assistant", "content": self._content, "refusal": None}
        if reasoning := "".join(result.reasoning for result in self.results):
            message["reasoning_content"] = reasoning
        if self._calls:
            message["tool_calls"] = self._calls
        logprobs = None if self._request.top_logprobs is None else {"content": self._logprobs, "refusal": None}
        return {"index": self._index, "message": message, "logprobs": logprobs, **self._ending()}

    def _ending(self) -> Json:
        return {"finish_reason": self._finish_reason} | ({"warnings": self.warnings} if self.warnings else {})

    async def _answer(self, turns: Turns) -> None:
        options = {**self._options, "trace": self._request.top_logprobs is not None}
        async with await self._start(turns, self._request.format, options) as stream:
            await self._send({"role": "assistant", "content": ""})
            self._content = await self._follow(stream, lambda text: {"content": text})
        self.warnings += self.results[-1].answer_warnings

    async def _pick(self, turns: Turns, toolbox: Toolbox) -> list[Tool]:
        if not toolbox.leaves_a_choice:
            return list(toolbox.tools.values())
        options = {name: value for name, value in self._options.items() if name not in _ONLY_FOR_THE_ANSWER}
        options |= {"think": False, "show_schema": False}
        async with await self._start(toolbox.question(turns), toolbox.answers(), options) as stream:
            return toolbox.picked((await _finished(stream)).text)

    async def _call_tools(self, turns: Turns, tools: list[Tool]) -> None:
        self._finish_reason = "tool_calls"
        options = {**self._options, "show_schema": False}
        for tool in tools:
            earlier = ["{name}({arguments})".format(**call["function"]) for call in self._calls]
            asked = tool.arguments_request(earlier, show_schema=self._options.get("show_schema", True))
            try:
                stream = await self._start(with_user_text(turns, asked), tool.arguments, options)
            except ApiError as error:
                if not (self._calls and isinstance(error.__cause__, localgen.TooLongError)):
                    raise
                self._finish_reason = "length"
                return
            async with stream:
                await self._call(tool, stream)
            if "max_tokens" in options:
                usage = self.results[-1].usage
                options["max_tokens"] -= usage.output_tokens + usage.reasoning_tokens
                if options["max_tokens"] < 1 and len(self._calls) < len(tools):
                    self._finish_reason = "length"
            if self._finish_reason == "length":
                return

    async def _call(self, tool: Tool, stream: localgen.Stream[Any]) -> None:
        place = {"index": len(self._calls)}
        call = {"id": f"call_{secrets.token_hex(12)}", "type": "function"}
        if not self._calls:
            await self._send({"role": "assistant", "content": None})
        await self._send({"tool_calls": [{**place, **call, "function": {"name": tool.name, "arguments": ""}}]})
        arguments = await self._follow(
            stream, lambda text: {"tool_calls": [{**place, "function": {"arguments": text}}]}
        )
        self._calls.append({**call, "function": {"name": tool.name, "arguments": arguments}})
        self.warnings += [f"{tool.name}: {warning}" for warning in self.results[-1].answer_warnings]

    async def _start(self, turns: Turns, shape: Format | None, options: Json) -> localgen.Stream[Any]:
        """`Model.stream` compiles and tokenizes, and raises whatever is the request's fault."""
        constraint = shape.constraint if shape else None
        try:
            return await asyncio.to_thread(lambda: self._model.stream(turns, constraint, **options))
        except localgen.TooLongError as error:
            if error.part == "prompt":
                raise ApiError(str(error), param="messages", code="context_length_exceeded") from error
            raise ApiError(str(error), param="max_tokens", code="budget_too_small") from error
        except localgen.ConstraintError as error:
            raise constraint_refusal(error, shape.param if shape else "response_format") from error
        except localgen.GenerationError as error:
            raise ApiError(str(error), param=error.option, code="invalid_value") from error

    async def _follow(self, stream: localgen.Stream[Any], delta_of: Callable[[str], Json]) -> str:
        async for event in stream:
            if event.reasoning:
                await self._send({"reasoning_content": event.reasoning})
            logprobs = [self._logprob(token, token.trace) for token in event.tokens if token.trace]
            self._logprobs += logprobs
            if event.text or logprobs:
                await self._send(delta_of(event.text), logprobs=logprobs)
        result = await _finished(stream)
        self.results.append(result)
        if result.finish_reason in ("shortened", "length"):
            self._finish_reason = "length"
        return result.text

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


async def _finished(stream: localgen.Stream[Any]) -> localgen.Result[Any]:
    result = await stream
    if result.finish_reason == "cancelled":
        raise ApiError("the server is shutting down", status=503, code="shutting_down")
    return result
