"""Rewords a request to /v1/responses as a chat request. What both spell alike is left for the chat's reader."""

import json

from localgen.server import recent_items
from localgen.server.choice import Json
from localgen.server.errors import ApiError
from localgen.server.fields import Fields

_MOST_ITEMS = 4096
_STORED = "is not supported, since this server stores no conversations or prompts: send everything as input"
_LOGPROBS = "message.output_text.logprobs"
_ONLY_FOR_A_CHAT = (
    "messages",
    "n",
    "response_format",
    "reasoning_effort",
    "verbosity",
    "max_tokens",
    "max_completion_tokens",
)
_PLACES = {
    "messages": "input",
    "max_tokens": "max_output_tokens",
    "max_completion_tokens": "max_output_tokens",
    "response_format": "text.format",
    "response_format.json_schema": "text.format",
    "verbosity": "text.verbosity",
    "reasoning_effort": "reasoning.effort",
    "tool_choice.function": "tool_choice",
    "tool_choice.allowed_tools": "tool_choice",
}


def as_chat(body: object, recent: recent_items.RecentItems, places: dict[str, str]) -> Json:
    """Notes in `places` where each part of the chat request came from."""
    request = Fields(body)
    request.exclude(*_ONLY_FOR_A_CHAT)
    for name in ("previous_response_id", "conversation", "prompt"):
        if name in request:
            raise request.refusal(name, _STORED, "unsupported_parameter")
    request.one_of("background", False)
    request.one_of("truncation", "disabled")
    request.take("max_tool_calls")  # It counts only OpenAI's built-in tools.
    text, reasoning = request.child("text"), request.child("reasoning")
    reasoning.one_of("mode", "standard")
    reasoning.one_of("context", "auto")
    chat = {
        "messages": _Transcript(recent, places).read(request),
        "tools": [_tool(tool) for tool in request.children("tools", _MOST_ITEMS)],
        "tool_choice": _tool_choice(request.take("tool_choice")),
        "response_format": _format(text.child("format")),
        "verbosity": text.take("verbosity"),
        "reasoning_effort": reasoning.take("effort"),
        "max_completion_tokens": request.take("max_output_tokens"),
    }
    text.finish()
    reasoning.finish("summary", "generate_summary")
    if _LOGPROBS in (request.optional("include", list) or ()) or "top_logprobs" in request:
        chat["logprobs"] = True
    places |= {f"tools[{index}].function": f"tools[{index}]" for index in range(len(chat["tools"]))} | _PLACES
    return request.rest() | chat


class _Transcript:
    """An assistant's thought, text and calls are items of their own in `input`, and one message in a chat."""

    def __init__(self, recent: recent_items.RecentItems, places: dict[str, str]) -> None:
        self._recent = recent
        self._recalled_characters = 0
        self._places = places
        self._messages: list[Json] = []
        self._thought: str | None = None

    def read(self, request: Fields) -> list[Json]:
        if instructions := request.optional("instructions", str):
            self._add({"role": "system", "content": instructions}, "instructions")
        given = request.take("input")
        if isinstance(given, str):
            self._add({"role": "user", "content": given}, "input")
        elif given is None:
            raise request.refusal("input", "is required", "missing_required_parameter")
        elif not isinstance(given, list):
            raise request.refusal("input", "must be a string or an array of items", "invalid_type")
        else:
            for item in Fields({"input": given}).children("input", _MOST_ITEMS):
                self._read_item(item)
        return self._messages

    def _read_item(self, item: Fields) -> None:
        kind = item.one_of("type", "message", "function_call", "function_call_output", "reasoning", "item_reference")
        if kind == "item_reference":
            self._read_item(self._recalled(item))
        elif kind == "reasoning":
            self._thought = "".join(part.required("text", str) for part in item.children("content", _MOST_ITEMS))
            item.finish("id", "status", "summary", "encrypted_content")
        elif kind == "function_call":
            self._read_call(item)
        elif kind == "function_call_output":
            call_id = item.required("call_id", str)
            place = self._add({"role": "tool", "tool_call_id": call_id, "content": _text(item, "output")}, item.path)
            self._places[f"{place}.tool_call_id"] = item.place("call_id")
            item.finish("id", "status", "name")
        else:
            role = item.one_of("role", "system", "developer", "user", "assistant")
            self._add({"role": role, "content": _text(item, "content")}, item.path)
            item.finish("id", "status", "phase")

    def _recalled(self, reference: Fields) -> Fields:
        text = self._recent.find(reference.required("id", str))
        if text is None:
            advice = "send the item itself, as clients do with store set to false"
            raise reference.refusal(
                "id", f"names an item that this server does not remember: {advice}", "item_not_found"
            )
        self._recalled_characters += len(text)
        if self._recalled_characters > recent_items.MOST_CHARACTERS:
            raise ApiError("input refers to too much text", param="input", code="context_length_exceeded")
        reference.finish()
        return Fields(json.loads(text), reference.path)

    def _read_call(self, item: Fields) -> None:
        if not self._messages or self._messages[-1]["role"] != "assistant":
            self._add({"role": "assistant"}, item.path)
        function = {name: item.required(name, str) for name in ("name", "arguments")}
        calls = self._messages[-1].setdefault("tool_calls", [])
        place = f"messages[{len(self._messages) - 1}].tool_calls[{len(calls)}]"
        self._places |= {place: item.path, f"{place}.function": item.path, f"{place}.id": item.place("call_id")}
        calls.append({"id": item.required("call_id", str), "type": "function", "function": function})
        item.finish("id", "status", "parsed_arguments")

    def _add(self, message: Json, origin: str) -> str:
        if message["role"] == "assistant" and self._thought:
            message["reasoning_content"] = self._thought
        self._thought = None
        place = f"messages[{len(self._messages)}]"
        self._places[place] = origin
        self._messages.append(message)
        return place


def _text(item: Fields, name: str) -> str | list[Json]:
    given = item.take(name)
    if isinstance(given, str):
        return given
    if not isinstance(given, list):
        raise item.refusal(name, "must be a string or an array of text parts", "invalid_type")
    parts = []
    for index, entry in enumerate(given):
        part = Fields(entry, f"{item.place(name)}[{index}]")
        kind = part.one_of("type", "input_text", "output_text", "text", "refusal")
        parts.append({"type": "text", "text": part.required("refusal" if kind == "refusal" else "text", str)})
        part.finish("id", "annotations", "logprobs", "parsed", "prompt_cache_breakpoint")
    return parts


def _tool(tool: Fields) -> Json:
    tool.one_of("type", "function")
    tool.one_of("defer_loading", False)
    return {"type": "function", "function": tool.rest()}


def _tool_choice(choice: object) -> object:
    if not isinstance(choice, dict):
        return choice
    fields = Fields(choice, "tool_choice")
    if fields.one_of("type", "function", "allowed_tools") != "allowed_tools":
        return _named(fields)
    allowed = {"mode": fields.take("mode"), "tools": [_named(tool) for tool in fields.children("tools", _MOST_ITEMS)]}
    fields.finish()
    return {"type": "allowed_tools", "allowed_tools": allowed}


def _named(tool: Fields) -> Json:
    tool.one_of("type", "function")
    return {"type": "function", "function": {"name": tool.required("name", str)}}


def _format(fields: Fields) -> Json:
    kind = fields.take("type")
    return {"type": kind} | ({"json_schema": fields.rest()} if kind == "json_schema" else fields.rest())
