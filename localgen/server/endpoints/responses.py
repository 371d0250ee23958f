"""/v1/responses: a chat's pieces become output items, one after another, and the events that tell of them."""

import secrets
import time
from collections.abc import Sequence
from typing import cast

from localgen.server.chat_request import ChatRequest, Served, read_request
from localgen.server.choice import Choice, Json
from localgen.server.endpoints.endpoint import Endpoint, Wire, totals
from localgen.server.endpoints.response_input import as_chat
from localgen.server.errors import ApiError

_REPEATED: Json = {
    "instructions": None,
    "max_output_tokens": None,
    "metadata": {},
    "parallel_tool_calls": True,
    "reasoning": None,
    "temperature": None,
    "text": {"format": {"type": "text"}},
    "tool_choice": "auto",
    "tools": [],
    "top_p": None,
    "truncation": "disabled",
}
"""The parameters that a response repeats, with what it says of one that was not given."""


class ResponsesEndpoint(Endpoint):
    _request: ChatRequest

    def __init__(self, served: Served, wire: Wire) -> None:
        super().__init__(served, wire)
        self._output: list[Json] = []
        self._response: Json = {
            "id": _new_id("resp"),
            "object": "response",
            "created_at": int(time.time()),
            "model": served.names[0],
            "status": "in_progress",
            "error": None,
            "incomplete_details": None,
            "output": self._output,
            "store": False,
            "usage": None,
        }
        self._open: Json | None = None
        self._logprobs: list[Json] = []
        """Held until text follows, since the tokens may be those of a call."""
        self._events_sent = 0
        self._remembers = True

    def read(self, body: object) -> list[ChatRequest]:
        self._request = read_request(as_chat(body, self._served.recent, self._places), self._served)
        given = cast(Json, body)
        self._response |= {name: usual if given.get(name) is None else given[name] for name, usual in _REPEATED.items()}
        self._remembers = given.get("store") is not False
        return [self._request]

    async def chunk(self, choice: Json) -> None:
        if not self._events_sent:
            await self._event("created", response=self._response)
            await self._event("in_progress", response=self._response)
        delta = choice["delta"]
        if thought := delta.get("reasoning_content"):
            await self._add_thought(thought)
        if choice["logprobs"]:
            self._logprobs += map(_logprob, choice["logprobs"]["content"])
        if text := delta.get("content"):
            await self._add_text(text)
        for call in delta.get("tool_calls") or ():
            await self._add_to_call(call)

    async def finish(self, choices: Sequence[Choice]) -> None:
        status = "incomplete" if choices[0].completed()["finish_reason"] == "length" else "completed"
        if all(item["type"] == "reasoning" for item in self._output):
            await self._add_text("")
        await self._close(status)
        ending = totals(self._request, choices)
        self._response |= {**ending, "status": status, "usage": _usage(ending["usage"])}
        if status == "incomplete":
            self._response["incomplete_details"] = {"reason": "max_output_tokens"}
        if self._request.stream:
            await self._event(status, response=self._response, last=True)
        else:
            await self._wire.whole(self._response)

    async def _break_off(self, error: ApiError) -> None:
        """Clients raise on an event with the key `error`, and some pass over `response.failed`."""
        details = error.body()["error"]
        await self._send({**details, "type": "error", "error": details})
        self._response |= {"status": "failed", "error": {"code": "server_error", "message": details["message"]}}
        await self._event("failed", response=self._response, last=True)

    async def _add_thought(self, text: str) -> None:
        part = await self._part("reasoning", "rs", {"type": "reasoning_text", "text": ""}, summary=[])
        part["text"] += text
        await self._item_event("reasoning_text.delta", content_index=0, delta=text)

    async def _add_text(self, text: str) -> None:
        logprobs, self._logprobs = self._logprobs, []
        empty = {"type": "output_text", "text": "", "annotations": [], "logprobs": []}
        part = await self._part("message", "msg", empty, role="assistant")
        part["text"] += text
        part["logprobs"] += logprobs
        await self._item_event("output_text.delta", content_index=0, delta=text, logprobs=logprobs)

    async def _add_to_call(self, call: Json) -> None:
        function = call["function"]
        self._logprobs.clear()
        if "id" in call:
            await self._begin("function_call", "fc", call_id=call["id"], name=function["name"], arguments="")
        if function.get("arguments"):
            self._output[-1]["arguments"] += function["arguments"]
            await self._item_event("function_call_arguments.delta", delta=function["arguments"])

    async def _part(self, kind: str, prefix: str, empty: Json, **fields: object) -> Json:
        """The one part of the open item of this kind, which is begun if need be."""
        if not self._open or self._open["type"] != kind:
            await self._begin(kind, prefix, content=[], **fields)
            self._output[-1]["content"].append(empty)
            await self._item_event("content_part.added", content_index=0, part=empty)
        return cast(Json, self._output[-1]["content"][0])

    async def _begin(self, kind: str, prefix: str, **fields: object) -> None:
        await self._close("completed")
        self._open = {"id": _new_id(prefix), "type": kind, "status": "in_progress", **fields}
        self._output.append(self._open)
        await self._event("output_item.added", output_index=len(self._output) - 1, item=self._open)

    async def _close(self, status: str) -> None:
        item, self._open = self._open, None
        if not item:
            return
        if item["type"] == "function_call":
            await self._item_event("function_call_arguments.done", name=item["name"], arguments=item["arguments"])
        else:
            (part,) = item["content"]
            whole = {name: part[name] for name in ("text", "logprobs") if name in part}
            await self._item_event(f"{part['type']}.done", content_index=0, **whole)
            await self._item_event("content_part.done", content_index=0, part=part)
        item["status"] = status
        if self._remembers:
            self._served.recent.add(item)
        await self._event("output_item.done", output_index=len(self._output) - 1, item=item)

    async def _item_event(self, kind: str, **fields: object) -> None:
        place = {"item_id": self._output[-1]["id"], "output_index": len(self._output) - 1}
        await self._send({"type": f"response.{kind}", **place, **fields})

    async def _event(self, kind: str, *, last: bool = False, **fields: object) -> None:
        await self._send({"type": f"response.{kind}", **fields}, last=last)

    async def _send(self, event: Json, *, last: bool = False) -> None:
        if self._request.stream:
            await self._wire.event({**event, "sequence_number": self._events_sent}, name=event["type"], last=last)
            self._events_sent += 1


def _new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(16)}"


def _logprob(entry: Json) -> Json:
    """A token with no bytes has null for them in a chat, and an empty array here."""
    others = [{**other, "bytes": other["bytes"] or []} for other in entry["top_logprobs"]]
    return {**entry, "bytes": entry["bytes"] or [], "top_logprobs": others}


def _usage(chat: Json) -> Json:
    return {
        "input_tokens": chat["prompt_tokens"],
        "input_tokens_details": {**chat["prompt_tokens_details"], "cache_write_tokens": 0},
        "output_tokens": chat["completion_tokens"],
        "output_tokens_details": chat["completion_tokens_details"],
        "total_tokens": chat["total_tokens"],
    }
