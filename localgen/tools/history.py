"""Earlier calls and their results: read from the caller's messages, and written as a template can show them."""

import inspect
import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from localgen.decoding.results import ToolCall
from localgen.errors import GenerationError
from localgen.prompting.messages import Message, PromptLike, read_messages
from localgen.tools.forms import GENERIC, CallForm, call_id


@dataclass
class _Call:
    id: Any
    name: str
    arguments: dict[str, Any]
    result: str | None = None


@dataclass
class _Turn:
    message: Message
    calls: list[_Call] = field(default_factory=list)


class History:
    """Each result is put right after its call, since most templates pair them by their order alone."""

    def __init__(self, prompt: PromptLike) -> None:
        self._turns: list[_Turn] = []
        waiting: list[_Call] = []
        for number, message in enumerate(read_messages(_with_results_as_text(prompt)), 1):
            if message["role"] == "tool":
                answered = [call for call in waiting if message.get("tool_call_id") in (None, call.id)]
                if not answered:
                    raise GenerationError(f"message {number} is the result of no earlier call that awaits one")
                answered[0].result = message["content"]
                waiting.remove(answered[0])
                continue
            given = message.pop("tool_calls", None) or ()
            calls = [_read_call(call, number) for call in (given if isinstance(given, Sequence) else [None])]
            self._turns.append(_Turn(message, calls))
            waiting += calls
        if waiting:
            raise GenerationError(f'the call of {waiting[0].name} has no message with the role "tool" after it')

    @property
    def has_calls(self) -> bool:
        return any(turn.calls for turn in self._turns)

    def latest_calls(self) -> list[tuple[str, Any]]:
        """The name and the arguments of those since the user last spoke."""
        turns = itertools.takewhile(lambda turn: turn.message["role"] != "user", reversed(self._turns))
        return [(call.name, call.arguments) for turn in turns for call in turn.calls]

    def for_template(self, form: CallForm) -> list[Message]:
        messages: list[Message] = []
        ids = map(call_id, itertools.count(1))
        for turn in self._turns:
            groups = [[call] for call in turn.calls] if form.next_opening is None else [turn.calls]
            for index, calls in enumerate(groups if turn.calls else ()):
                messages += _exchange({"role": "assistant", "content": ""} if index else turn.message, calls, ids)
            if not turn.calls:
                messages.append(turn.message)
        return messages

    def as_text(self) -> list[Message]:
        """For the generic form. Results are the user's turn, and roles alternate, as many templates insist."""
        messages: list[Message] = []

        def add(message: Message) -> None:
            if messages and messages[-1]["role"] == message["role"] and "images" not in messages[-1] | message:
                message = {**message, "content": f"{messages.pop()['content']}\n\n{message['content']}"}
            messages.append(message)

        for turn in self._turns:
            if not turn.calls:
                add(turn.message)
                continue
            calls = GENERIC.write([(call.name, call.arguments) for call in turn.calls])
            add({**turn.message, "content": f"{turn.message['content']}\n{calls}".lstrip()})
            for call in turn.calls:
                add({"role": "user", "content": f"The tool {call.name} returned:\n{call.result}"})
        return messages


def holds_calls(prompt: PromptLike) -> bool:
    """Whether it has a `ToolCall`, which no template could read."""
    messages = prompt if isinstance(prompt, list | tuple) else ()
    given = [message.get("tool_calls") for message in messages if isinstance(message, Mapping)]
    return any(isinstance(call, ToolCall) for calls in given if isinstance(calls, list | tuple) for call in calls)


def _with_results_as_text(prompt: PromptLike) -> PromptLike:
    """A function may return anything."""

    def as_text(message: Any) -> Any:
        if not isinstance(message, Mapping) or message.get("role") != "tool" or "content" not in message:
            return message
        content = message["content"]
        if inspect.isawaitable(content):
            raise GenerationError("a tool's result has not been awaited: for an async function, `await call.run()`")
        parts = content if isinstance(content, list) and content else [None]
        if isinstance(content, str) or all(isinstance(part, Mapping) and part.get("type") == "text" for part in parts):
            return message
        import pydantic_core

        plain = pydantic_core.to_jsonable_python(content, fallback=str, bytes_mode="base64")
        return {**message, "content": json.dumps(plain, ensure_ascii=False)}

    return list(map(as_text, prompt)) if isinstance(prompt, list | tuple) else prompt


def _exchange(message: Message, calls: list[_Call], ids: Iterator[str]) -> list[Message]:
    numbered = [(next(ids), call) for call in calls]
    made = [
        {"id": key, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        for key, call in numbered
    ]
    results = [
        {"role": "tool", "tool_call_id": key, "name": call.name, "content": call.result} for key, call in numbered
    ]
    return [{**message, "tool_calls": made}, *results]


def _read_call(call: Any, number: int) -> _Call:
    if isinstance(call, ToolCall):
        return _Call(call.id, call.name, call.arguments)
    function = call.get("function", call) if isinstance(call, Mapping) else None
    if not isinstance(function, Mapping) or not isinstance(function.get("name"), str):
        raise GenerationError(f'the "tool_calls" of message {number} must be a list of calls, each with a name')
    arguments = function.get("arguments") or {}
    try:
        arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, Mapping):
        raise GenerationError(f"in message {number}, the arguments of {function['name']} must be a JSON object")
    return _Call(call.get("id"), function["name"], dict(arguments))
