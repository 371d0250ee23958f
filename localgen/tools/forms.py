"""Learns how a chat template writes a call, by rendering calls made of sentinels and reading what lies round them."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from localgen.constraints.schema.framing import Tags
from localgen.errors import GenerationError

_QUESTION, _ANSWER, _RESULT, _DESCRIPTION = "Qzquestion", "Qzanswer", "Qzresult", "Qzdescription"
_NAMES, _KEYS, _VALUES = ("qzfirst", "qzsecond"), ("qzkeya", "qzkeyb"), ("Qzvaluea", "Qzvalueb")
_ARGUMENTS = dict(zip(_KEYS, _VALUES, strict=True))
_MARKER = re.compile(r"<[^<>]+>|\[[A-Z_]+\]")
_EMPTY_THOUGHT = re.compile(r"\A(<[^<>]*think[^<>]*>){2}", re.IGNORECASE)


@dataclass(frozen=True)
class CallForm:
    """A call is `opening`, the name, `middle`, the arguments and `closing`."""

    opening: str
    middle: str
    closing: str
    next_opening: str | None
    """What opens a further call. None if a turn holds only one."""
    tags: Tags | None = None
    """None if the arguments are JSON."""
    instead_of: str = ""
    """What leads to an answer but not to a call, such as the name of a channel. No text comes before such a call."""

    @property
    def marker(self) -> str | None:
        """What tells the start of a call from text, if anything short of a tool's name does."""
        return None if self.instead_of else marker_of(self.opening)

    def write(self, calls: list[tuple[str, Any]]) -> str:
        """Each call is a name and its arguments."""
        written = [f"{name}{self.middle}{self._arguments(arguments)}{self.closing}" for name, arguments in calls]
        return self.opening + (self.next_opening or "").join(written)

    def _arguments(self, arguments: Any) -> str:
        if self.tags is None:
            return json.dumps(arguments, ensure_ascii=False)
        before_key, before_value, after_value = self.tags
        texts = {key: value if isinstance(value, str) else json.dumps(value) for key, value in arguments.items()}
        return "".join(before_key + key + before_value + text + after_value for key, text in texts.items())


GENERIC = CallForm('<tool_call>\n{"name": "', '", "arguments": ', "}\n</tool_call>", '\n<tool_call>\n{"name": "')
"""For templates that have no form of their own. It is the commonest one, so most models have met it."""


def marker_of(opening: str) -> str | None:
    match = _MARKER.match(opening.lstrip())
    return match[0] if match else None


def call_id(number: int) -> str:
    return f"call{number:05}"  # Mistral's templates insist on nine letters and digits.


def learn_form(render: Callable[..., str]) -> CallForm | None:
    """None unless the template shows tools, calls and results, and writes calls in a way that is understood."""
    try:
        return _Learner(render).form()
    except (GenerationError, ValueError):
        return None


def tool_listing(render: Callable[..., str]) -> str:
    """A prompt in which the template offers tools. Empty if it shows none."""
    try:
        prompt = _with_tools(render)
    except GenerationError:
        return ""
    return prompt if _DESCRIPTION in prompt else ""


def asks_for_generic(listing: str) -> bool:
    return bool(re.search(r'<tool_call>\s*\{"name":[^{}]*"arguments":', listing))


class _Learner:
    """Whatever it looks for and does not find raises ValueError."""

    def __init__(self, render: Callable[..., str]) -> None:
        self._render = render
        start, _, self._end_of_turn = self._turn({"role": "assistant", "content": _ANSWER}).partition(_ANSWER)
        self._start, self._instead_of = start.rstrip(), ""
        if not (calling := self._turn(_calling(_ARGUMENTS))).startswith(self._start):
            self._start = _shared_start(start, calling)
            self._instead_of = start.removeprefix(self._start)

    def form(self) -> CallForm | None:
        result = {"role": "tool", "tool_call_id": call_id(0), "name": _NAMES[0], "content": _RESULT}
        whole = _with_tools(self._render, _calling(_ARGUMENTS), result)
        if _DESCRIPTION not in whole or _RESULT not in whole:
            return None
        opening, rest = self._calls(_ARGUMENTS).split(_NAMES[0])
        middle, tags, end = self._arguments(rest)
        closing, next_opening = self._between(CallForm(opening, middle, "", None, tags), end)
        form = CallForm(opening, middle, closing, next_opening, tags, self._instead_of)
        # Between tags, some templates print a list as Python does, though their models write JSON.
        for arguments in ({}, {_KEYS[0]: 7, _KEYS[1]: [1, 2 if tags else "two"]}):
            if not self._calls(arguments).startswith(form.write([(_NAMES[0], arguments)])):
                return None
        ends_every_turn = form.marker is not None and form.marker in self._end_of_turn
        return form if opening.strip() and not ends_every_turn else None

    def _arguments(self, rest: str) -> tuple[str, Tags | None, str]:
        """What lies between the name and the arguments, their tags, and what follows them."""
        if json.dumps(_ARGUMENTS) in rest:
            middle, end = rest.split(json.dumps(_ARGUMENTS))
            return middle, None, end
        to_key, before_value, between, _, _ = re.split("|".join(_KEYS + _VALUES), rest)
        _, without_arguments = self._calls({}).split(_NAMES[0])
        middle = _shared_start(to_key, without_arguments)
        before_key = to_key.removeprefix(middle)
        after_value = between.removesuffix(before_key)
        if not (before_key.strip() and after_value.strip() and between.endswith(before_key)):
            raise ValueError("a member lacks a tag")
        return middle, Tags(before_key, before_value, after_value), without_arguments.removeprefix(middle)

    def _between(self, unclosed: CallForm, end: str) -> tuple[str, str | None]:
        """The closing of a call, and the opening of the next."""
        try:
            first, _ = self._calls(_ARGUMENTS, _ARGUMENTS).split(_NAMES[1])
            _, between = first.split(unclosed.write([(_NAMES[0], _ARGUMENTS)]).removeprefix(unclosed.opening))
        except (GenerationError, ValueError):
            return end, None
        closing = _shared_start(end, between)
        return closing, between.removeprefix(closing)

    def _calls(self, *arguments: dict[str, Any]) -> str:
        """From where an answer would start to where it would end."""
        turn = self._turn(_calling(*arguments))
        if not turn.startswith(self._start):
            raise ValueError("a call starts in another place than an answer")
        calls = turn.removeprefix(self._start).removesuffix(self._end_of_turn)
        return _EMPTY_THOUGHT.sub("", calls) if self._instead_of else calls.lstrip()

    def _turn(self, message: dict[str, Any]) -> str:
        return _with_tools(self._render, message).rpartition(_QUESTION)[2]


def _with_tools(render: Callable[..., str], *messages: dict[str, Any]) -> str:
    properties = {key: {"type": "string", "description": "A key."} for key in _KEYS}
    parameters = {"type": "object", "properties": properties, "required": []}
    described = [{"name": name, "description": _DESCRIPTION, "parameters": parameters} for name in _NAMES]
    tools = [{"type": "function", "function": function} for function in described]
    return render([{"role": "user", "content": _QUESTION}, *messages], tools=tools, add_generation_prompt=False)


def _calling(*arguments: dict[str, Any]) -> dict[str, Any]:
    calls = [
        {"id": call_id(0), "type": "function", "function": {"name": name, "arguments": given}}
        for name, given in zip(_NAMES, arguments, strict=False)
    ]
    return {"role": "assistant", "content": "", "tool_calls": calls}


def _shared_start(first: str, second: str) -> str:
    """It stops short of a tag that the two only begin alike."""
    length = next((at for at, char in enumerate(first) if char != second[at : at + 1]), len(first))
    return re.sub(r"<[^<>]*\Z", "", first[:length])
