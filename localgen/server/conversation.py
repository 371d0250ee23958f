"""Turns OpenAI's messages into plain turns that any chat template can render."""

import itertools

from localgen.server.errors import ApiError
from localgen.server.fields import Fields

Turns = list[dict[str, str]]

MOST_MESSAGES = 4096
_MOST_PARTS = 4096
_ECHOED = ("annotations", "parsed", "reasoning_content")  # Clients send back whole messages as they got them.


def read_conversation(request: Fields) -> Turns:
    """A tool call and its result become one user turn, since few templates know the tool role."""
    turns: Turns = []
    open_calls: dict[str, str] = {}
    for message in request.children("messages", MOST_MESSAGES):
        role = message.one_of("role", "system", "developer", "user", "assistant", "tool")
        if role is None:
            raise message.refusal("role", "is required", "missing_required_parameter")
        text = _content(message, required=role != "assistant")
        speaker = message.optional("name", str)
        if role == "tool":
            call = open_calls.pop(message.required("tool_call_id", str), None)
            if call is None:
                raise message.refusal("tool_call_id", "matches no earlier tool call that awaits its result")
            role, text = "user", result_text(call, text)
        elif speaker and text:
            text = f"{speaker}: {text}"
        if role == "assistant":
            open_calls.update(map(_call, message.children("tool_calls", _MOST_PARTS)))
            text = text or message.optional("refusal", str) or ""
        message.finish(*_ECHOED)
        if text or role != "assistant":
            turns.append({"role": "system" if role == "developer" else role, "content": text})
    if open_calls:
        raise ApiError(f"the tool call {next(iter(open_calls))!r} has no tool message after it", param="messages")
    if not turns:
        raise request.refusal("messages", "must hold at least one message", "missing_required_parameter")
    return _joined(turns)


def result_text(call: str, result: str) -> str:
    return f"The tool call {call} returned:\n{result}"


def with_system_text(turns: Turns, text: str) -> Turns:
    if turns[0]["role"] != "system":
        return [{"role": "system", "content": text}, *turns]
    return [{"role": "system", "content": f"{turns[0]['content']}\n\n{text}"}, *turns[1:]]


def with_user_text(turns: Turns, text: str) -> Turns:
    return _joined([*turns, {"role": "user", "content": text}])


def _joined(turns: Turns) -> Turns:
    """Joins neighbours of one role, because many templates insist that roles alternate."""
    runs = itertools.groupby(turns, lambda turn: turn["role"])
    return [{"role": role, "content": "\n\n".join(turn["content"] for turn in run)} for role, run in runs]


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
    part.one_of("type", "text")
    text = part.required("text", str)
    part.finish("cache_control")
    return text


def _call(call: Fields) -> tuple[str, str]:
    call.one_of("type", "function")
    function = call.child("function")
    return call.required("id", str), f"{function.required('name', str)}({function.required('arguments', str)})"
