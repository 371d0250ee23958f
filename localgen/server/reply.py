"""Writes a completion to the client, whole or as server-sent events."""

import json
import secrets
import time
from collections.abc import Sequence

from starlette.types import Receive, Scope, Send

from localgen.server.choice import Choice, Json
from localgen.server.errors import ApiError, json_response
from localgen.server.request import ChatRequest

_EVENT_HEADERS = [(b"content-type", b"text/event-stream; charset=utf-8"), (b"cache-control", b"no-cache")]


class Reply:
    """A stream's headers wait for its first chunk, so that a refusal can still have its own status."""

    def __init__(self, model_name: str, scope: Scope, receive: Receive, send: Send) -> None:
        self._head = {"id": f"chatcmpl-{secrets.token_hex(12)}", "created": int(time.time()), "model": model_name}
        self._connection = (scope, receive, send)
        self._send = send
        self._streaming = False

    async def chunk(self, choice: Json) -> None:
        await self._chunk({"choices": [choice]})

    async def finish(self, request: ChatRequest, choices: Sequence[Choice]) -> None:
        totals: Json = {"usage": _usage(choices)}
        if warnings := _warnings(choices):
            totals["warnings"] = warnings
        if request.stream:
            if request.stream_usage:
                await self._chunk({"choices": [], **totals})
            await self._event("[DONE]", last=True)
        else:
            body = {**self._head, "object": "chat.completion", "choices": [choice.completed() for choice in choices]}
            await json_response(body | totals)(*self._connection)

    async def fail(self, error: ApiError) -> None:
        if self._streaming:
            await self._event(json.dumps(error.body()), last=True)
        else:
            await error.response()(*self._connection)

    async def _chunk(self, fields: Json) -> None:
        await self._event(json.dumps({**self._head, "object": "chat.completion.chunk", **fields}))

    async def _event(self, data: str, *, last: bool = False) -> None:
        if not self._streaming:
            self._streaming = True
            await self._send({"type": "http.response.start", "status": 200, "headers": _EVENT_HEADERS})
        await self._send({"type": "http.response.body", "body": f"data: {data}\n\n".encode(), "more_body": not last})


def _warnings(choices: Sequence[Choice]) -> list[str]:
    """Those about the constraints, then those of every choice, each once."""
    results = [result for choice in choices for result in choice.results]
    general = [warning for result in results for warning in result.warnings if warning not in result.answer_warnings]
    return list(dict.fromkeys(general + [warning for choice in choices for warning in choice.warnings]))


def _usage(choices: Sequence[Choice]) -> Json:
    usages = [result.usage for choice in choices for result in choice.results]
    prompt = usages[0].prompt_tokens
    reasoning = sum(usage.reasoning_tokens for usage in usages)
    completion = reasoning + sum(usage.output_tokens for usage in usages)
    return {
        "prompt_tokens": prompt,
        "completion_tokens": completion,
        "total_tokens": prompt + completion,
        "prompt_tokens_details": {"cached_tokens": usages[0].cached_tokens},
        "completion_tokens_details": {"reasoning_tokens": reasoning},
    }
