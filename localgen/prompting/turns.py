"""Where a chat template puts the model's thought and its answer, learned by rendering sentinels through it."""

import contextlib
import itertools
import operator
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from localgen.errors import GenerationError
from localgen.prompting.messages import THOUGHT_KEYS, Message

THOUGHT_WORDS = re.compile("think|reason|thought", re.IGNORECASE)
_QUESTION, _ANSWER, _THOUGHT = "Sentinel0question", "Sentinel0answer", "Sentinel0thought"
_SYSTEM = "0sentinel0system0"  # No default system prompt starts or ends like it.
_ASKED: Message = {"role": "user", "content": _QUESTION}
_MARKER = re.compile(r"<[^<>\s]{1,60}>|\[[^\[\]\n]{1,60}\]")
_PIECE = re.compile(rf"{_MARKER.pattern}|\w+|\S")
_ANSWER_WORDS = re.compile(r"(?!.*tool).*(response|answer)", re.IGNORECASE)
_LONGEST_LEAD = 1000  # Characters compared at the end of a prompt.
_MOST_KEYS = 12
# The names by which templates turn thinking on and off, where `enable_thinking` does nothing.
_SWITCHES: dict[bool, list[tuple[str, Any]]] = {
    True: [("thinking", True), ("thinking_mode", "enabled"), ("reasoning_effort", "high")],
    False: [
        *(("thinking", False), ("thinking_budget", 0), ("thinking_mode", "disabled")),
        *(("disable_reasoning", True), ("reasoning_effort", "none")),
    ],
}


class Markers(NamedTuple):
    open: str
    after_open: str
    close: str
    after_close: str


# Some templates never print a thought, so no sentinel can show its place.
_USUAL_MARKERS = [
    Markers("<think>", "\n", "</think>", "\n\n"),
    Markers("<|channel>", "thought\n", "<channel|>", ""),
    Markers("[THINK]", "", "[/THINK]", ""),
    Markers("<seed:think>", "", "</seed:think>", ""),
    Markers("<|START_THINKING|>", "", "<|END_THINKING|>", ""),
]


def usual_markers(source: str, special: Collection[str]) -> Markers | None:
    named = (markers for markers in _USUAL_MARKERS if markers.open in source or markers.close in source)
    spelt = (markers for markers in _USUAL_MARKERS if markers.open in special and markers.close in special)
    return next(itertools.chain(named, spelt), None)


class Ways(NamedTuple):
    """What to add to a prompt."""

    to_thought: str | None
    """Blank if the prompt ends inside a thought; None if it is past it, or there is none."""
    to_answer: str
    """Without a thought."""


@dataclass(frozen=True)
class TurnForm:
    """The template's text from the end of a question to the start of its answer."""

    answer_lead: str = ""
    """When there is no thought."""
    thought_lead: str | None = None
    closing: str = ""
    """Between the thought and the answer."""
    shown: bool = False
    """The template itself has printed a thought, so even the blanks around it are known."""
    key: str | None = None
    """Where a message holds its thought."""
    needs_key: bool = False
    default_system: str = ""
    """What a system message replaces."""
    default_is_message: bool = False
    """Given as a system message, it makes the same prompt, so more can be added to it."""
    warning: str | None = None

    @classmethod
    def around(cls, markers: Markers | None) -> "TurnForm":
        if markers is None:
            return cls()
        return cls("", markers.open + markers.after_open, "\n" + markers.close + markers.after_close)

    @property
    def start_marker(self) -> str:
        return "".join(_MARKER.findall(self.thought_lead or "")[-1:])

    @property
    def end_marker(self) -> str:
        return "".join(_PIECE.findall(self.closing)[:1])

    def ways(self, prompt: str) -> Ways:
        direct = _rest(prompt, self.answer_lead) or ""
        direct = direct if direct.strip() else ""
        if (lead := self.thought_lead) is None:
            return Ways(None, direct)
        rest = _rest(prompt, lead + self.closing)
        if rest is None:
            return Ways(lead[lead.rfind(self.start_marker) :], direct)
        if len(rest.lstrip()) < len(self.closing.lstrip()):
            return Ways(None, rest if rest.strip() or self.shown else "")
        opening = _rest(prompt, lead) or ""
        return Ways(opening, direct if opening.strip() else opening + self.closing)

    def reaches(self, prompt: str) -> bool:
        """Whether the prompt ends on the way to the answer."""
        paths = self.answer_lead, (self.thought_lead or "") + self.closing
        return any(_rest(prompt, path) is not None for path in paths)


def _rest(text: str, path: str) -> str | None:
    """What is left of `path`, from the place that is most like the end of `text`. Blanks do not count."""
    last = _PIECE.findall(text[-_LONGEST_LEAD:])[::-1]
    before: list[str] = []
    longest, cut = 0, None
    for piece in _PIECE.finditer(path):
        before.insert(0, piece[0])
        alike = common_length(last, before)
        if alike > longest:
            longest, cut = alike, piece.end()
    if cut is None:
        return None
    rest, blanks = path[cut:], text[len(text.rstrip()) :]
    return rest.removeprefix(blanks) if rest.startswith(blanks) else rest.lstrip()


def common_length(first: Iterable[object], second: Iterable[object]) -> int:
    """Of the start that the two have in common."""
    return sum(itertools.takewhile(bool, map(operator.eq, first, second)))


class TurnLearner:
    def __init__(self, render: Callable[..., str], source: str, usual: Markers | None) -> None:
        self._render, self._source, self._usual = render, source, usual
        self._may_think = bool(THOUGHT_WORDS.search(source))

    def switch(self, think: bool) -> dict[str, Any]:
        """The variables that turn thinking on or off."""
        plain = {"enable_thinking": think}
        prompt = self.prompt(plain)
        if not self._may_think or prompt != self.prompt({"enable_thinking": not think}):
            return plain
        for name, value in _SWITCHES[think]:
            if name not in self._source or (isinstance(value, str) and not re.search(f"['\"]{value}", self._source)):
                continue
            if name == "reasoning_effort" and think and self.learn(plain).ways(prompt or "").to_thought is not None:
                continue  # It thinks already, with the effort that its publisher chose.
            if self.prompt(plain | {name: value}) not in (None, prompt):
                return plain | {name: value}
        return plain

    def learn(self, variables: Mapping[str, Any]) -> TurnForm:
        prompt = self.prompt(variables) or ""
        before, _, asked = prompt.rpartition(_QUESTION)
        form = self._with_thought(variables, asked) if self._may_think else None
        answered = self._turn(variables, {})
        if answered is None and form and form.key:
            answered, form = self._turn(variables, {form.key: ""}), replace(form, needs_key=True)
        form = replace(form, answer_lead=answered or "") if form else self._without_thought(asked, answered or "")
        doubt = None
        if answered is None:
            doubt = "does not show an assistant's answer"
        elif asked != answered and not form.reaches(asked):
            doubt = f"ends the prompt with {asked[-60:]!r}, but puts {answered[-60:]!r} before an answer"
        elif unplaced := [m for m in _MARKER.findall(before) if _ANSWER_WORDS.match(m) and m not in form.closing]:
            doubt = None if form.shown or unplaced[0] in answered else f"asks for {unplaced[0]}, but never prints it"
        warning = doubt and f"the model's chat template {doubt}, so the answer may start in the wrong place"
        default = self._default_system(prompt, variables)
        is_message = self.prompt(variables, {"role": "system", "content": default}) == prompt
        return replace(form, default_system=default, default_is_message=is_message, warning=warning)

    def _with_thought(self, variables: Mapping[str, Any], asked: str) -> TurnForm | None:
        forms = self._forms(variables)
        first = next(forms, None)
        if first is None:  # The variables may have turned thinking off.
            return next(self._forms({**variables, "enable_thinking": True, "thinking": True}), None)
        return next(
            (form for form in self._begun(itertools.chain([first], forms), asked) if form.reaches(asked)), first
        )

    def _begun(self, forms: Iterator[TurnForm], asked: str) -> Iterator[TurnForm]:
        """A prompt may end with the first words of the thought."""
        for form in forms:
            begun = asked.startswith(form.thought_lead or "") and asked[len(form.thought_lead or "") :].strip()
            yield replace(form, thought_lead=asked) if begun and not _MARKER.search(begun) else form

    def _forms(self, variables: Mapping[str, Any]) -> Iterator[TurnForm]:
        """One for each way of giving a thought that the template prints."""
        named = re.findall(r"(?:message|msg)(?:\.get\(['\"]|\[['\"]|\.)(\w+)", self._source)
        keys = dict.fromkeys([*THOUGHT_KEYS, *filter(THOUGHT_WORDS.search, named)])
        shapes: list[tuple[str | None, Message]] = [(key, {key: _THOUGHT}) for key in keys if key in self._source]
        parts = [{"type": "thinking", "thinking": _THOUGHT}, {"type": "text", "text": _ANSWER}]
        blocks = [{"type": "thoughts", "text": _THOUGHT}, {"type": "response", "text": _ANSWER}]
        for key, shape in [*shapes[:_MOST_KEYS], (None, {"content": parts}), (None, {"content": {"blocks": blocks}})]:
            lead, _, closing = (self._turn(variables, shape) or "").partition(_THOUGHT)
            # A template that knows no parts prints them as Python would.
            if _MARKER.match(closing.lstrip()) and len(closing) < _LONGEST_LEAD:
                yield TurnForm(thought_lead=lead[-_LONGEST_LEAD:], closing=closing, shown=True, key=key)

    def _without_thought(self, asked: str, answered: str) -> TurnForm:
        if (usual := self._usual) is None:
            return TurnForm(answered)
        form = TurnForm.around(usual)
        start = asked.partition(usual.open)[0].partition(usual.close)[0]
        if usual.close in answered:
            closing = "\n" + usual.close + answered.partition(usual.close)[2]
        else:
            answered = answered.partition(usual.open)[0]
            closing = form.closing + (_rest(start, answered) or "").lstrip()
        return TurnForm(answered, start[-_LONGEST_LEAD:] + usual.open + usual.after_open, closing)

    def _default_system(self, prompt: str, variables: Mapping[str, Any]) -> str:
        other = self.prompt(variables, {"role": "system", "content": _SYSTEM}) or prompt
        start = common_length(prompt, other)
        end = common_length(reversed(prompt[start:]), reversed(other[start:]))
        return prompt[start : len(prompt) - end]

    def prompt(self, variables: Mapping[str, Any], *first: Message) -> str | None:
        with contextlib.suppress(GenerationError):
            return self._render([*first, _ASKED], **variables)
        return None

    def _turn(self, variables: Mapping[str, Any], shape: Message) -> str | None:
        """The text between a question and its answer."""
        messages = [_ASKED, {"role": "assistant", "content": _ANSWER} | shape]
        with contextlib.suppress(GenerationError):
            text, found, _ = self._render(messages, **variables, add_generation_prompt=False).partition(_ANSWER)
            return text.rpartition(_QUESTION)[2][-2 * _LONGEST_LEAD :] if found else None
        return None
