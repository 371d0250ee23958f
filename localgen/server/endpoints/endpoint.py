"""What the endpoints share: the connection, and the totals of a reply."""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from starlette.types import Receive, Scope, Send

import localgen
from localgen.server.chat_request import ChatRequest, Served
from localgen.server.choice import Choice, Json
from localgen.server.errors import ApiError, json_response

_EVENT_HEADERS = [(b"content-type", b"text/event-stream; charset=utf-8"), (b"cache-control", b"no-cache")]


class Wire:
    """A stream's headers wait for its first event, so that a refusal can still have its own status."""

    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._connection = (scope, receive, send)
        self._send = send
        self.streaming = False

    async def whole(self, body: Json) -> None:
        await json_response(body)(*self._connection)

    async def refuse(self, error: ApiError) -> None:
        await error.response()(*self._connection)

    async def event(self, data: Json | str, *, name: str = "", last: bool = False) -> None:
        if not self.streaming:
            self.streaming = True
            await self._send({"type": "http.response.start", "status": 200, "headers": _EVENT_HEADERS})
        heading = f"event: {name}\n" if name else ""
        text = f"{heading}data: {data if isinstance(data, str) else json.dumps(data)}\n\n"
        await self._send({"type": "http.response.body", "body": text.encode(), "more_body": not last})


class Endpoint(ABC):
    """One request and its reply."""

    def __init__(self, served: Served, wire: Wire) -> None:
        self._served = served
        self._wire = wire
        self._places = {"template_variables": "chat_template_kwargs", "continue_message": "continue_final_message"}
        """For an option or a place in the chat request, the place in the client's request that it was made from."""

    @abstractmethod
    def read(self, body: object) -> list[ChatRequest]:
        """One request for each choice."""

    @abstractmethod
    async def chunk(self, choice: Json) -> None:
        """Takes each new piece, as a choice of a chat's chunk, whether or not the client wants a stream."""

    @abstractmethod
    async def finish(self, choices: Sequence[Choice]) -> None: ...

    async def fail(self, error: ApiError) -> None:
        error = error.renamed(self._places)
        await (self._break_off(error) if self._wire.streaming else self._wire.refuse(error))

    async def _break_off(self, error: ApiError) -> None:
        await self._wire.event(error.body(), last=True)


def totals(request: ChatRequest, choices: Sequence[Choice]) -> Json:
    """The usage and the warnings, in a chat's words. Each run of `request.choices` choices shares a prompt."""
    usages = [choice.result.usage for choice in choices]
    prompts = usages[:: request.choices]
    prompt = sum(usage.prompt_tokens for usage in prompts)
    reasoning = sum(usage.reasoning_tokens for usage in usages)
    completion = reasoning + sum(usage.output_tokens for usage in usages)
    counts = {
        "prompt_tokens": prompt,
        "completion_tokens": completion,
        "total_tokens": prompt + completion,
        "prompt_tokens_details": {"cached_tokens": sum(usage.cached_tokens for usage in prompts)},
        "completion_tokens_details": {"reasoning_tokens": reasoning},
    }
    warnings = _warnings([choice.result for choice in choices])
    return {"usage": counts} | ({"warnings": warnings} if warnings else {})


def _warnings(results: Sequence[localgen.Result[Any]]) -> list[str]:
    """Those about the constraints, then those of every choice, each once."""
    general = [warning for result in results for warning in result.warnings if warning not in result.answer_warnings]
    return list(dict.fromkeys(general + [warning for result in results for warning in result.answer_warnings]))
