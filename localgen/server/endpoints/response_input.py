"""Rewords a request to /v1/responses as a chat request. What both spell alike is left for the chat's reader."""

import json
from typing import Annotated, Any, Literal

from pydantic import Field

from localgen.server import recent_items
from localgen.server.bodies import MOST_ITEMS, STRING_AS_PARTS, Body
from localgen.server.chat_messages import DataUrl, TextPart
from localgen.server.choice import Json
from localgen.server.errors import ApiError, refusal

_STORED = "is not supported, since this server stores no conversations or prompts: send everything as input"
_LOGPROBS = "message.output_text.logprobs"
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


class _Part(TextPart):
    ignored = ("id", "annotations", "logprobs", "parsed", "prompt_cache_breakpoint", "detail")
    type: Literal["input_text", "output_text", "reasoning_text", "text", "refusal"] = "text"  # type: ignore[assignment]


_Parts = Annotated[list[_Part], STRING_AS_PARTS]


class _MessagePart(_Part):
    type: Literal["input_text", "output_text", "input_image", "text", "refusal"] = "text"  # type: ignore[assignment]
    image_url: DataUrl | None = None

    def as_chat(self) -> Json:
        return {"type": "image_url", "image_url": self.image_url} if self.text is None else {"text": self.text}


class _Item(Body, extra="allow"):
    ignored = ("status", "phase", "summary", "encrypted_content", "parsed_arguments")
    at_rest = {"caller": {"type": "direct"}}
    type: Literal["message", "function_call", "function_call_output", "reasoning", "item_reference"] | None = None
    id: str = ""


class _Message(Body):
    role: Literal["system", "developer", "user", "assistant"]
    content: Annotated[list[_MessagePart], STRING_AS_PARTS]


class _Thought(Body):
    content: _Parts = []


class _Call(Body):
    call_id: str
    name: str
    arguments: str


class _CallOutput(Body):
    ignored = ("name",)
    call_id: str
    output: _Parts


class _Function(Body, extra="allow"):
    at_rest = {"defer_loading": False, "allowed_callers": ["direct"]}
    type: Literal["function"] = "function"

    def as_chat(self) -> Json:
        return {"type": "function", "function": self.rest}


class _AllowedTools(Body):
    type: str
    mode: Any = None
    tools: list[_Function] = []


class _Text(Body):
    format: dict[str, Any] = {}
    verbosity: Any = None


class _Reasoning(Body):
    ignored = ("summary", "generate_summary")
    at_rest = {"mode": "standard", "context": "auto"}
    effort: Any = None


class _Response(Body, extra="allow"):
    foreign = (
        "messages",
        "n",
        "response_format",
        "reasoning_effort",
        "verbosity",
        "max_tokens",
        "max_completion_tokens",
    )
    ignored = ("max_tool_calls",)  # It counts only OpenAI's built-in tools.
    at_rest = {"background": False, "truncation": "disabled"}
    instructions: str = ""
    input: Any = None
    tools: list[_Function] = Field([], max_length=MOST_ITEMS)
    tool_choice: Any = None
    text: _Text = _Text()
    reasoning: _Reasoning = _Reasoning()
    max_output_tokens: Any = None
    include: list[Any] = []


def as_chat(body: object, recent: recent_items.RecentItems, places: dict[str, str]) -> Json:
    """Notes in `places` where each part of the chat request came from."""
    request = _Response.read(body)
    for name in request.rest.keys() & {"previous_response_id", "conversation", "prompt"}:
        raise refusal(name, _STORED, "unsupported_parameter")
    shape, choice = dict(request.text.format), request.tool_choice
    if shape.get("type") == "json_schema":
        shape = {"type": shape.pop("type"), "json_schema": shape}
    if isinstance(choice, dict) and choice.get("type") == "allowed_tools":
        allowed = _AllowedTools.read(choice, "tool_choice")
        tools = [tool.as_chat() for tool in allowed.tools]
        choice = {"type": "allowed_tools", "allowed_tools": {"mode": allowed.mode, "tools": tools}}
    elif isinstance(choice, dict):
        choice = _Function.read(choice, "tool_choice").as_chat()
    chat = {
        "messages": _Transcript(recent, places).read(request),
        "tools": [tool.as_chat() for tool in request.tools],
        "tool_choice": choice,
        "response_format": shape,
        "verbosity": request.text.verbosity,
        "reasoning_effort": request.reasoning.effort,
        "max_completion_tokens": request.max_output_tokens,
    }
    if _LOGPROBS in request.include or "top_logprobs" in request.rest:
        chat["logprobs"] = True
    places |= {f"tools[{index}].function": f"tools[{index}]" for index in range(len(request.tools))} | _PLACES
    return request.rest | chat


class _Transcript:
    """An assistant's thought, text and calls are items of their own in `input`, and one message in a chat."""

    def __init__(self, recent: recent_items.RecentItems, places: dict[str, str]) -> None:
        self._recent = recent
        self._recalled_characters = 0
        self._places = places
        self._messages: list[Json] = []
        self._thought: str | None = None

    def read(self, request: _Response) -> list[Json]:
        if request.instructions:
            self._add({"role": "system", "content": request.instructions}, "instructions")
        if isinstance(request.input, str):
            self._add({"role": "user", "content": request.input}, "input")
        elif request.input is None:
            raise refusal("input", "is required", "missing_required_parameter")
        elif not isinstance(request.input, list) or len(request.input) > MOST_ITEMS:
            raise refusal("input", f"must be a string or an array of at most {MOST_ITEMS:,} items", "invalid_type")
        else:
            for index, item in enumerate(request.input):
                self._read_item(item, f"input[{index}]")
        return self._messages

    def _read_item(self, given: object, path: str) -> None:
        item = _Item.read(given, path)
        match item.type or ("item_reference" if item.id and not item.rest else "message"):
            case "item_reference":
                Body.read(item.rest, path)
                self._read_item(self._recalled(item.id, path), path)
            case "reasoning":
                self._thought = "".join(part.text or "" for part in _Thought.read(item.rest, path).content)
            case "function_call":
                self._read_call(_Call.read(item.rest, path), path)
            case "function_call_output":
                result = _CallOutput.read(item.rest, path)
                place = self._add(
                    {"role": "tool", "tool_call_id": result.call_id, "content": _text(result.output)}, path
                )
                self._places[f"{place}.tool_call_id"] = f"{path}.call_id"
            case _:
                message = _Message.read(item.rest, path)
                self._add({"role": message.role, "content": [part.as_chat() for part in message.content]}, path)

    def _recalled(self, item_id: str, path: str) -> object:
        text = self._recent.find(item_id)
        if text is None:
            advice = "send the item itself, as clients do with store set to false"
            raise refusal(f"{path}.id", f"names an item that this server does not remember: {advice}", "item_not_found")
        self._recalled_characters += len(text)
        if self._recalled_characters > recent_items.MOST_CHARACTERS:
            raise ApiError("input refers to too much text", param="input", code="context_length_exceeded")
        return json.loads(text)

    def _read_call(self, call: _Call, path: str) -> None:
        if not self._messages or self._messages[-1]["role"] != "assistant":
            self._add({"role": "assistant"}, path)
        calls = self._messages[-1].setdefault("tool_calls", [])
        calls.append({"id": call.call_id, "function": {"name": call.name, "arguments": call.arguments}})

    def _add(self, message: Json, origin: str) -> str:
        if message["role"] == "assistant" and self._thought:
            message["reasoning_content"] = self._thought
        self._thought = None
        place = f"messages[{len(self._messages)}]"
        self._places[place] = origin
        self._messages.append(message)
        return place


def _text(parts: list[_Part]) -> str:
    return "\n".join(part.text or "" for part in parts)
