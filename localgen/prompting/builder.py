"""Turns a string or a conversation into the tokens that the model is given."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from localgen.errors import GenerationError, TooLongError
from localgen.prompting.messages import Message, PromptLike, map_strings, map_text, read_messages
from localgen.prompting.tokenizer import SpecialTokenEscape, Tokenizer

if TYPE_CHECKING:
    from localgen.prompting.template import ChatTemplate
    from localgen.runtime.weights import ModelFacts


MAX_PROMPT_CHARACTERS = 4 * 1024 * 1024
_QUICK_TO_TOKENIZE = 250_000
_THOUGHT_REQUEST = "Think it through first, in a few plain sentences."
_THOUGHT_PLACE = "<thought>"  # No message can hold it: the `<` of users' text is escaped.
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
    def __init__(self, tokenizer: Tokenizer, facts: "ModelFacts", template: str | None, context: int) -> None:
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
        from localgen.prompting.template import ChatTemplate

        return ChatTemplate(self._source)

    def build(
        self,
        prompt: PromptLike,
        instruction: str = "",
        *,
        system: str | None = None,
        raw: bool = False,
        think: bool | str | None = None,
        variables: Mapping[str, Any] | None = None,
    ) -> Prompt:
        """`instruction` describes the constraint. It goes first, where all prompts of a batch can share it.

        `variables`, such as `tools`, go to the template. Their strings stay plain text, as those of messages do.
        """
        if raw and not isinstance(prompt, str):
            raise GenerationError("raw mode takes a string, not a list of messages")
        messages = read_messages(prompt)
        texts = [system or "", instruction, str(think)]
        map_text(messages, texts.append)
        map_strings(variables, texts.append)
        self._check_length(sum(map(len, texts)))
        escape = self._tokenizer.escape("".join(texts))
        system, instruction = escape.apply(system or ""), escape.apply(instruction)
        messages = map_text(messages, escape.apply)
        variables = map_strings(variables or {}, escape.apply)
        given = think if isinstance(think, str) else None
        think = None if think is None else bool(think)
        two_turns = bool(think) and not self.thinks
        switches = {} if think is None else {"enable_thinking": think}

        if raw:
            text, after_thought = _paragraphs(system, instruction, str(prompt)), "\n\n"
        elif two_turns:
            text, after_thought = self._render_two_turns(messages, system, instruction, variables)
        else:
            text, after_thought = self._render(messages, system, instruction, switches | variables), ""
        markers = _Markers("", "", "", after_thought) if two_turns else self._markers
        if markers is None:
            return self._finish(text, escape, None)
        opened = two_turns or text.rstrip().endswith((markers.open + markers.after_open).rstrip())
        if not opened and (text.rstrip().endswith(markers.close) or think is False or (raw and not think)):
            return self._finish(text, escape, None)
        opening = "" if opened else markers.open + markers.after_open
        line_break, closing = "" if two_turns else "\n", markers.close + markers.after_close
        if given is not None or think is False:
            return self._finish(text + opening + escape.apply(given or "") + line_break + closing, escape, None)
        encode = functools.partial(self._tokenizer.encode, escape=escape, continues=True)
        optional = not opened and not think
        thought = Thought(encode(opening), optional, markers.close or None, encode(line_break), encode(closing))
        return self._finish(text, escape, thought)

    def _render(self, messages: list[Message], system: str, instruction: str, variables: dict[str, Any]) -> str:
        given = messages[0]["content"] if messages[0]["role"] == "system" else None
        rest = messages if given is None else messages[1:]
        system = _paragraphs(system, given or "", instruction)
        if not system:
            return self.render(messages, **variables)
        has_user = bool(rest) and rest[0]["role"] == "user"
        try:
            text = self.render([{"role": "system", "content": system}, *rest], **variables)
            if not has_user or text != self.render([{"role": "system", "content": ""}, *rest], **variables):
                return text
        except GenerationError:
            if not has_user:
                raise
        # The template refuses or drops a system message.
        return self.render([{**rest[0], "content": _paragraphs(system, rest[0]["content"])}, *rest[1:]], **variables)

    def _render_two_turns(
        self, messages: list[Message], system: str, instruction: str, variables: dict[str, Any]
    ) -> tuple[str, str]:
        """The prompt for a thought in a turn of its own, and the text between it and the answer."""
        asked = [*messages[:-1], {**messages[-1], "content": _paragraphs(messages[-1]["content"], _THOUGHT_REQUEST)}]
        follow_up = [
            {"role": "assistant", "content": _THOUGHT_PLACE},
            {"role": "user", "content": _paragraphs(_ANSWER_REQUEST, instruction)},
        ]
        variables = {"enable_thinking": False} | variables
        whole = self._render(asked + follow_up, system, "", variables)
        if _THOUGHT_PLACE not in whole:
            raise GenerationError("the model's chat template leaves out earlier answers, so it cannot show a thought")
        return self._render(asked, system, "", variables), whole.rpartition(_THOUGHT_PLACE)[2]

    def render(self, messages: list[Message], /, **variables: Any) -> str:
        """The template's own text, with nothing escaped or added: for learning its ways from sentinels."""
        usual = {"add_generation_prompt": True, "bos_token": self._facts.bos_text, "eos_token": self._facts.eos_text}
        return self._template.render(**usual | variables | {"messages": messages})

    def _finish(self, text: str, escape: SpecialTokenEscape, thought: Thought | None) -> Prompt:
        self._check_length(len(text))
        tokens, bos = self._tokenizer.encode(text, escape), self._facts.bos
        text = escape.remove(text)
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
