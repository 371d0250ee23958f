"""Checks OpenAI's messages, and turns them into the messages that `Model.stream` takes."""

import contextlib
import json
from typing import Any

from localgen.server.errors import ApiError
from localgen.server.fields import Fields

Turns = list[dict[str, Any]]

MOST_MESSAGES = 4096
_MOST_PARTS = 4096
_ECHOED = ("annotations", "parsed", "id", "provider_specific_fields")  # Clients send back what they got.


def read_conversation(request: Fields) -> Turns:
    turns: Turns = []
    open_calls: list[str] = []
    for message in request.children("messages", MOST_MESSAGES):
        turn = _turn(message)
        open_calls += [call["id"] for call in turn.get("tool_calls", ())]
        if turn["role"] == "tool":
            if turn["tool_call_id"] not in open_calls:
                raise message.refusal("tool_call_id", "matches no earlier tool call that awaits its result")
            open_calls.remove(turn["tool_call_id"])
        if turn["content"] or turn["role"] != "assistant" or "tool_calls" in turn:
            _add(turns, turn)
    if open_calls:
        raise ApiError(f"the tool call {open_calls[0]!r} has no tool message after it", param="messages")
    if not turns:
        raise request.refusal("messages", "must hold at least one message", "missing_required_parameter")
    return turns


def _turn(message: Fields) -> dict[str, Any]:
    role = message.one_of("role", "system", "developer", "user", "assistant", "tool")
    if role is None:
        raise message.refusal("role", "is required", "missing_required_parameter")
    text, speaker = _content(message, required=role not in ("assistant", "tool")), message.optional("name", str)
    turn: dict[str, Any] = {"role": "system" if role == "developer" else role}
    thoughts = [message.take(name) for name in ("reasoning_content", "reasoning", "thinking")]
    if role == "tool":
        turn["tool_call_id"] = message.required("tool_call_id", str)
    elif speaker and text:
        text = f"{speaker}: {text}"
    if role == "assistant":
        text = text or message.optional("refusal", str) or ""
        if calls := [_call(call) for call in message.children("tool_calls", _MOST_PARTS)]:
            turn["tool_calls"] = calls
            if thought := next((thought for thought in thoughts if isinstance(thought, str)), ""):
                turn["reasoning_content"] = thought  # A thinking model goes on from it after the results.
    message.finish(*_ECHOED)
    return turn | {"content": text}


def _add(turns: Turns, turn: dict[str, Any]) -> None:
    """Joins neighbours of one role, because many templates insist that roles alternate."""
    if turns and turns[-1]["role"] == turn["role"] != "tool":
        last = turns.pop()
        turn = last | turn | {"content": "\n\n".join(filter(None, (last["content"], turn["content"])))}
        if "tool_calls" in last and turn["tool_calls"] is not last["tool_calls"]:
            turn["tool_calls"] = last["tool_calls"] + turn["tool_calls"]
    turns.append(turn)


def _content(message: Fields, *, required: bool) -> str:
    content = message.take("content")
    if content is None and required:
        raise message.refusal("content", "is required", "missing_required_parameter")
    if content is None or isinstance(content, str):
        return content or ""
    if not isinstance(content, list):
        raise message.refusal("content", "must be a string or an array of text parts", "invalid_type")
    parts = (Fields(part, f"{message.place('content')}[{index}]") for index, part in enumerate(content))
    return "\n".join(map(_text_part, parts))


def _text_part(part: Fields) -> str:
    text = part.required(part.one_of("type", "text", "refusal") or "text", str)
    part.finish("cache_control", "prompt_cache_breakpoint")
    return text


def _call(call: Fields) -> dict[str, Any]:
    call.one_of("type", "function")
    function = call.child("function")
    key, name, text = call.required("id", str), function.required("name", str), function.take("arguments")
    if not isinstance(text, str | dict):
        raise function.refusal("arguments", "must be a string that holds JSON, or an object", "invalid_type")
    arguments = None
    with contextlib.suppress(ValueError):
        arguments = text if isinstance(text, dict) else json.loads(text.strip() or "{}")
    # Another model may have written a broken call, which its result then complains of.
    return {"id": key, "name": name, "arguments": arguments if isinstance(arguments, dict) else {"arguments": text}}
