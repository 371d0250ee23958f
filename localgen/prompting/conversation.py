"""Fits a conversation to a chat template, so that the template neither refuses nor drops a message."""

import itertools
import re
from collections.abc import Callable
from typing import Any

from localgen.errors import GenerationError
from localgen.prompting.messages import THOUGHT_KEYS, Message, paragraphs
from localgen.prompting.turns import TurnForm

_Arrangement = Callable[[list[Message]], list[Message]]
_MARK = re.compile(r"Sentinel\d+message")


def render_whole(messages: list[Message], render: Callable[[list[Message]], str]) -> tuple[str, str | None]:
    """The text of the least changed conversation that the template shows whole; or else its text and a warning."""
    if len(messages) == 1 and messages[0]["role"] == "user":
        return render(messages), None
    marked, marks = _marked(messages)
    refusals: list[GenerationError] = []
    partial: list[tuple[list[str], str]] = []
    speaks_beside_calls = any(message["content"] and message.get("tool_calls") for message in messages)
    separations = _SEPARATIONS if speaks_beside_calls else _SEPARATIONS[:1]
    for arrange, separate in itertools.product(_ARRANGEMENTS, separations):
        try:
            shown = set(_MARK.findall(render(separate(arrange(marked)))))
            text = render(separate(arrange(messages)))
        except GenerationError as error:
            refusals.append(error)
            continue
        if not (missing := [what for mark, what in marks.items() if mark not in shown]):
            return text, None
        partial.append((missing, text))
    if not partial:
        raise refusals[0]
    missing, text = min(partial, key=lambda attempt: len(attempt[0]))
    more = f", and {len(missing) - 1} more" if missing[1:] else ""
    return text, f"the model's chat template leaves out {missing[0]}{more}"


def _marked(messages: list[Message]) -> tuple[list[Message], dict[str, str]]:
    """With a mark in the place of each text and of each call's name; and what each mark stands for."""
    marks: dict[str, str] = {}

    def mark(what: str) -> str:
        marks[key := f"Sentinel{len(marks)}message"] = what
        return key

    def marked_call(call: Any) -> Any:
        match call:
            case {"function": {"name": str(name)} as function}:
                return {**call, "function": {**function, "name": mark(f"the call of {name!r}")}}
        return call

    marked = [dict(message) for message in messages]
    for message in marked:
        if message["content"]:
            message["content"] = mark(f"the {message['role']} message {message['content'][:40]!r}")
        if isinstance(message.get("tool_calls"), list):
            message["tool_calls"] = list(map(marked_call, message["tool_calls"]))
    return marked, marks


def _text_before_calls(messages: list[Message]) -> list[Message]:
    """Some templates show either the text of a message or its calls."""
    separate: list[Message] = []
    for message in messages:
        if message["content"] and message.get("tool_calls"):
            separate += [{"role": "assistant", "content": message["content"]}, message | {"content": ""}]
        else:
            separate.append(message)
    return separate


def _text_with_answer(messages: list[Message]) -> list[Message]:
    """Some also allow the assistant only one text for each of the user's, so it joins the last."""
    backwards: list[Message] = []
    last = None
    for message in reversed(_text_before_calls(messages)):
        if message["role"] != "assistant" or message.get("tool_calls"):
            last = None if message["role"] == "user" else last
            backwards.append(message)
        elif last is None:
            backwards.append(last := dict(message))
        else:
            last["content"] = paragraphs(message["content"], last["content"])
    return backwards[::-1]


def _one_system(messages: list[Message]) -> list[Message]:
    """Those at the start become one, and later ones become the user's words."""
    first = next((n for n, message in enumerate(messages) if message["role"] != "system"), len(messages))
    return _joined(messages[:first] + _as_user(messages[first:], "system"))


def _no_system(messages: list[Message]) -> list[Message]:
    return _joined(_as_user(messages, "system"))


def _as_user(messages: list[Message], role: str) -> list[Message]:
    return [{"role": "user", "content": m["content"]} if m["role"] == role else m for m in messages]


def _joined(messages: list[Message]) -> list[Message]:
    """Many templates insist that the roles alternate."""
    joined: list[Message] = []
    for message in messages:
        last = joined[-1] if joined else {}
        if last.get("role") == message["role"] != "tool" and not last.get("tool_calls"):
            joined[-1] = message | {"content": paragraphs(last["content"], message["content"])}
        else:
            joined.append(message)
    return joined


_SEPARATIONS: list[_Arrangement] = [list, _text_before_calls, _text_with_answer]
_ARRANGEMENTS: list[_Arrangement] = [
    list,
    _one_system,
    _no_system,
    lambda messages: _one_system(_as_user(messages, "tool")),
    lambda messages: _no_system(_as_user(messages, "tool")),
]


def split_thought(message: Message, form: TurnForm) -> tuple[str, str]:
    """An assistant's thought and answer. The thought may have a key of its own, or stand before the answer."""
    content, start, end = message["content"], form.start_marker, form.end_marker
    thought, closed, answer = content.lstrip().partition(end) if start and end else ("", "", "")
    # Where the prompt opens the thought, only its end is in the message. Elsewhere a marker is just quoted.
    if closed and (thought.startswith(start) or (thought.endswith("\n") and answer.startswith("\n"))):
        return thought.removeprefix(start).strip(), answer.lstrip("\n")
    return next((message[key] for key in THOUGHT_KEYS if isinstance(message.get(key), str)), ""), content


def with_thought_apart(message: Message, form: TurnForm) -> Message:
    """A template cannot find the markers in escaped text, so it is given the thought under its own key."""
    if message["role"] != "assistant":
        return message
    thought, answer = split_thought(message, form)
    # gpt-oss refuses a thought and an answer beside a call.
    keeps = form.needs_key or (thought and not (answer and message.get("tool_calls")))
    return ({form.key: thought} if form.key and keeps else {}) | message | {"content": answer}
