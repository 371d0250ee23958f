"""Turns a string or a conversation into the tokens that the model is given."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from localgen.errors import GenerationError
from localgen.generation.errors import TooLongError
from localgen.generation.options import Settings
from localgen.generation.tokenizer import Disguise, Tokenizer

if TYPE_CHECKING:
    from localgen.generation.template import ChatTemplate
    from localgen.runtime.weights import Facts

PromptLike: TypeAlias = str | Sequence[Mapping[str, Any]]
_Message: TypeAlias = dict[str, Any]

MAX_PROMPT_CHARACTERS = 4 * 1024 * 1024
_QUICK_TO_TOKENIZE = 250_000
_ROLES = ("system", "developer", "user", "assistant", "tool")
_DRAFT_REQUEST = "Think it through first, in a few plain sentences."
_DRAFT_PLACE = "<draft>"  # No message can hold it: the `<` of users' text is disguised.
_ANSWER_REQUEST = "Now give only the final answer."

# For a model with no template of its own: a lone message stays as it is, and a dialogue gets labels.
_PLAIN_TEMPLATE = """\
{%- set dialogue = messages | selectattr("role", "in", ["assistant", "tool"]) | list -%}
{%- for message in messages -%}
{{ message.role | capitalize ~ ": " if dialogue }}{{ message.content }}{{ "\n\n" if not loop.last }}
{%- endfor -%}
{{ "\n\nAssistant:" if dialogue else "\n\n" if messages | length > 1 }}"""


class _Markers(NamedTuple):
    open: str
    after_open: str
    close: str
    after_close: str


_THINKING_MARKERS = [
    _Markers("<think>", "\n", "</think>", "\n\n"),
    _Markers("<|channel>", "thought\n", "<channel|>", ""),
    _Markers("[THINK]", "", "[/THINK]", ""),
    _Markers("<seed:think>", "", "</seed:think>", ""),
    _Markers("<|START_THINKING|>", "", "<|END_THINKING|>", ""),
]


@dataclass(frozen=True)
class Thought:
    """How the model reasons before it answers: `opening`, free text, a line break if it lacks one, then `closing`."""

    opening: list[int]
    optional: bool
    """It thinks only if it writes the first token of `opening` by itself."""
    end_marker: str | None
    line_break: list[int]
    closing: list[int]

    @property
    def overhead(self) -> int:
        return len(self.opening) + len(self.line_break) + len(self.closing)


@dataclass(frozen=True)
class Prompt:
    text: str
    tokens: list[int]
    thought: Thought | None = None


class PromptBuilder:
    def __init__(self, tokenizer: Tokenizer, facts: "Facts", template: str | None, context: int) -> None:
        self._tokenizer = tokenizer
        self._facts = facts
        self._context = context
        self._source = source = template or _PLAIN_TEMPLATE
        special = tokenizer.vocabulary.special
        known = [markers for markers in _THINKING_MARKERS if markers.open in source or markers.close in source]
        known += [markers for markers in _THINKING_MARKERS if markers.open in special and markers.close in special]
        self._markers = known[0] if known else None
        self.thinks = self._markers is not None and self._markers.open in source

    @functools.cached_property
    def _template(self) -> "ChatTemplate":
        """Compiled on first use, so that a broken template does not stand in the way of raw mode."""
        from localgen.generation.template import ChatTemplate

        return ChatTemplate(self._source)

    def build(self, prompt: PromptLike, instruction: str, settings: Settings) -> Prompt:
        """`instruction` describes the constraint. It goes first, where all prompts of a batch can share it."""
        if settings.raw and not isinstance(prompt, str):
            raise GenerationError("raw mode takes a string, not a list of messages")
        messages = _read_messages(prompt)
        texts = [settings.system or "", instruction, str(settings.think)]
        _map_text(messages, texts.append)
        self._check_length(sum(map(len, texts)))
        disguise = self._tokenizer.disguise("".join(texts))
        system, instruction = disguise.apply(settings.system or ""), disguise.apply(instruction)
        messages = _map_text(messages, disguise.apply)
        think = bool(settings.think) if settings.think is not None else None
        drafts = bool(think) and not self.thinks

        if settings.raw:
            text, after_draft = _paragraphs(system, instruction, str(prompt)), "\n\n"
        elif drafts:
            text, after_draft = self._render_draft(messages, system, instruction)
        else:
            text, after_draft = self._render(messages, system, instruction, think), ""
        markers = _Markers("", "", "", after_draft) if drafts else self._markers
        if markers is None:
            return self._finish(text, disguise, None)
        opened = drafts or text.rstrip().endswith((markers.open + markers.after_open).rstrip())
        if not opened and (text.rstrip().endswith(markers.close) or think is False or (settings.raw and not think)):
            return self._finish(text, disguise, None)
        opening = "" if opened else markers.open + markers.after_open
        line_break, closing = "" if drafts else "\n", markers.close + markers.after_close
        if isinstance(settings.think, str) or think is False:
            given = disguise.apply(settings.think or "") if isinstance(settings.think, str) else ""
            return self._finish(text + opening + given + line_break + closing, disguise, None)
        encode = functools.partial(self._tokenizer.encode, disguise=disguise, continues=True)
        optional = not opened and not think
        thought = Thought(encode(opening), optional, markers.close or None, encode(line_break), encode(closing))
        return self._finish(text, disguise, thought)

    def _render(self, messages: list[_Message], system: str, instruction: str, think: bool | None) -> str:
        given = messages[0]["content"] if messages[0]["role"] == "system" else None
        rest = messages if given is None else messages[1:]
        system = _paragraphs(system, given or "", instruction)
        if not system:
            return self._apply_template(messages, think)
        has_user = bool(rest) and rest[0]["role"] == "user"
        try:
            text = self._apply_template([{"role": "system", "content": system}, *rest], think)
            if not has_user or text != self._apply_template([{"role": "system", "content": ""}, *rest], think):
                return text
        except GenerationError:
            if not has_user:
                raise
        # The template refuses or drops a system message.
        return self._apply_template([{**rest[0], "content": _paragraphs(system, rest[0]["content"])}, *rest[1:]], think)

    def _render_draft(self, messages: list[_Message], system: str, instruction: str) -> tuple[str, str]:
        """The prompt for a free draft, and the text between the draft and the answer."""
        asked = [*messages[:-1], {**messages[-1], "content": _paragraphs(messages[-1]["content"], _DRAFT_REQUEST)}]
        follow_up = [
            {"role": "assistant", "content": _DRAFT_PLACE},
            {"role": "user", "content": _paragraphs(_ANSWER_REQUEST, instruction)},
        ]
        whole = self._render(asked + follow_up, system, "", False)
        if _DRAFT_PLACE not in whole:
            raise GenerationError("the model's chat template leaves out earlier answers, so it cannot show a draft")
        return self._render(asked, system, "", False), whole.rpartition(_DRAFT_PLACE)[2]

    def _apply_template(self, messages: list[_Message], think: bool | None) -> str:
        return self._template.render(
            messages=messages,
            add_generation_prompt=True,
            bos_token=self._facts.bos_text,
            eos_token=self._facts.eos_text,
            **({} if think is None else {"enable_thinking": think}),
        )

    def _finish(self, text: str, disguise: Disguise, thought: Thought | None) -> Prompt:
        self._check_length(len(text))
        tokens, bos = self._tokenizer.encode(text, disguise), self._facts.bos
        text = disguise.remove(text)
        if bos is not None and (self._facts.wants_bos or not tokens):
            while tokens[:2] == [bos, bos]:
                tokens, text = tokens[1:], text.removeprefix(self._facts.bos_text)
            if tokens[:1] != [bos]:
                tokens, text = [bos, *tokens], self._facts.bos_text + text
        if not tokens:
            raise GenerationError("the prompt is empty")
        return Prompt(text, tokens, thought)

    def _check_length(self, characters: int) -> None:
        """Refuses a hopeless prompt without the seconds that tokenizing it would take."""
        if characters <= _QUICK_TO_TOKENIZE:
            return
        least = characters // max(map(len, self._tokenizer.vocabulary.pieces))
        if least > self._context:
            reason = f"so at least {least} tokens, and the context holds {self._context}"
        elif characters > MAX_PROMPT_CHARACTERS:
            reason = f"and the limit is {MAX_PROMPT_CHARACTERS:,}"
        else:
            return
        raise TooLongError(f"the prompt has {characters:,} characters, {reason}", needed=least, available=self._context)


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def _read_messages(prompt: PromptLike) -> list[_Message]:
    if isinstance(prompt, str):
        return [{"role": "user", "content": prompt}]
    if not isinstance(prompt, Sequence) or isinstance(prompt, bytes) or not prompt:
        raise GenerationError(f"the prompt must be a string or a list of at least one message, not {prompt!r:.40}")
    return [_read_message(message, number) for number, message in enumerate(prompt, 1)]


def _read_message(message: Any, number: int) -> _Message:
    if not isinstance(message, Mapping) or message.get("role") not in _ROLES:
        raise GenerationError(f'message {number} needs a "role", one of {", ".join(_ROLES)}, and a "content"')
    content = message.get("content")
    if content is None and message["role"] == "assistant":
        content = ""
    elif isinstance(content, list) and all(isinstance(part, Mapping) for part in content):
        texts = [part.get("text") for part in content]
        content = "\n".join(texts) if all(isinstance(text, str) for text in texts) else None
    if not isinstance(content, str):
        raise GenerationError(f'the "content" of message {number} must be text')
    return {**message, "role": "system" if message["role"] == "developer" else message["role"], "content": content}


def _map_text(messages: list[_Message], change: Callable[[str], Any]) -> list[_Message]:
    """Changes every string that the caller wrote, at any depth: templates also print names and tool calls."""

    def visit(value: Any, depth: int) -> Any:
        if depth > 64:
            raise GenerationError("a message is nested more than 64 levels deep")
        if isinstance(value, str):
            return change(value)
        if isinstance(value, Mapping):
            return {visit(key, depth + 1): visit(item, depth + 1) for key, item in value.items()}
        return [visit(item, depth + 1) for item in value] if isinstance(value, list | tuple) else value

    return [
        {key: value if key == "role" else visit(value, 0) for key, value in message.items()} for message in messages
    ]
