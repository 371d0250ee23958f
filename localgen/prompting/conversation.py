"""Fits a conversation to a chat template, so that the template neither refuses nor drops a message."""

import re
from collections.abc import Callable

from localgen.errors import GenerationError
from localgen.prompting.messages import THOUGHT_KEYS, Message, paragraphs
from localgen.prompting.turns import TurnForm

_Arrangement = Callable[[list[Message]], list[Message]]


def render_whole(messages: list[Message], render: Callable[[list[Message]], str]) -> tuple[str, str | None]:
    """The text of the least changed conversation that the template shows whole; or else its text and a warning."""
    if len(messages) == 1 and messages[0]["role"] == "user":
        return render(messages), None
    marks = {n: f"Sentinel{n}message" for n, m in enumerate(messages) if m["content"]}
    marked = [message | {"content": marks.get(n, message["content"])} for n, message in enumerate(messages)]
    refusals: list[GenerationError] = []
    partial: list[tuple[list[int], str]] = []
    for arrange in _ARRANGEMENTS:
        try:
            shown = set(re.findall(r"Sentinel\d+message", render(arrange(marked))))
            text = render(arrange(messages))
        except GenerationError as error:
            refusals.append(error)
            continue
        if not (missing := [n for n, mark in marks.items() if mark not in shown]):
            return text, _unshown_call(messages, text)
        partial.append((missing, text))
    if not partial:
        raise refusals[0]
    missing, text = min(partial, key=lambda attempt: len(attempt[0]))
    lost = messages[missing[0]]
    more = f", and {len(missing) - 1} more" if missing[1:] else ""
    return text, f"the model's chat template leaves out the {lost['role']} message {lost['content'][:40]!r}{more}"


def _unshown_call(messages: list[Message], text: str) -> str | None:
    for calls in (message.get("tool_calls") for message in messages):
        for call in calls if isinstance(calls, list) else ():
            match call:
                case {"function": {"name": str(name)}} if name not in text:
                    return f"the model's chat template leaves out the call of {name!r}"
    return None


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
