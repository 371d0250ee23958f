"""Turns a string or a conversation into the tokens that the model is given."""

import contextlib
import datetime
import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from localgen.errors import GenerationError, ModelError, TooLongError
from localgen.prompting.conversation import render_whole, split_thought, with_thought_apart
from localgen.prompting.messages import (
    Markup,
    Message,
    PromptLike,
    map_strings,
    map_text,
    paragraphs,
    read_messages,
    with_pictures,
)
from localgen.prompting.overflow import beyond_context
from localgen.prompting.picture_marks import SHOWN_AS, mark_pictures, split_at_pictures
from localgen.prompting.tokenizer import SpecialTokenEscape, Tokenizer
from localgen.prompting.turns import THOUGHT_WORDS, TurnForm, TurnLearner, Ways, common_length, usual_markers

if TYPE_CHECKING:
    from localgen.documents.picture_input import Picture
    from localgen.prompting.template import ChatTemplate
    from localgen.runtime.weights import ModelFacts


MAX_PROMPT_CHARACTERS = 4 * 1024 * 1024
_QUICK_TO_TOKENIZE = 250_000
_REMEMBERED_FORMS = 32
_THOUGHT_REQUEST = "Think it through first, in a few plain sentences."
_THOUGHT_PLACE = "<thought>"  # No message can hold it: the `<` of users' text is escaped.
_ANSWER_REQUEST = "Now give only the final answer."
_PROBE: Message = {"role": "user", "content": "Sentinel0text"}

# For a model with no template of its own: a lone message stays as it is, and a dialogue gets labels.
_PLAIN_TEMPLATE = """\
{%- set dialogue = messages | selectattr("role", "in", ["assistant", "tool"]) | list -%}
{%- for message in messages -%}
{{ message.role | capitalize ~ ": " if dialogue }}{{ message.content }}{{ "\n\n" if not loop.last }}
{%- endfor -%}
{{ "\n\nAssistant:" if dialogue else "\n\n" if messages | length > 1 }}"""


@dataclass(frozen=True)
class Thought:
    """How the model reasons before it answers: `opening`, free text, a line break if it lacks one, then `closing`."""

    opening: list[int]
    optional: bool
    """It thinks only if, by itself, it takes the first token in which `opening` differs from `skipping`."""
    end_marker: str | None
    line_break: list[int]
    closing: list[int]
    skipping: list[int] = field(default_factory=list)
    """What leads to the answer if it does not think."""

    @property
    def overhead(self) -> int:
        return max(len(self.opening) + len(self.line_break) + len(self.closing), len(self.skipping))


@dataclass(frozen=True)
class Prompt:
    text: str
    tokens: list[int]
    thought: Thought | None = None
    warnings: tuple[str, ...] = ()
    shared_lengths: Callable[[], list[int]] = field(default=list, compare=False, repr=False)
    """Count the first tokens that stay the same whatever the last message says, and whatever follows its opening."""
    last_message: str = field(default="", compare=False, repr=False)

    def ways_to_answer(self) -> list[list[int]]:
        """The tokens that may stand last before the answer."""
        if (thought := self.thought) is None:
            return [self.tokens]
        return [thought.closing, self.tokens + thought.skipping] if thought.optional else [thought.closing]


class PromptBuilder:
    def __init__(
        self,
        tokenizer: Tokenizer,
        facts: "ModelFacts",
        template: str | None,
        context: int,
        picture_tokens: Callable[[Sequence["Picture"]], list[list[int]]] = lambda _: [],
    ) -> None:
        self._picture_tokens = picture_tokens
        self._tokenizer = tokenizer
        self._facts = facts
        self._context = context
        self._source = source = template or _PLAIN_TEMPLATE
        self._usual = usual_markers(source, tokenizer.vocabulary.special)
        self._learner = TurnLearner(self.render, source, self._usual)
        self._switch = functools.cache(self._learner.switch)
        self._forms: dict[str, TurnForm] = {}
        self.thinks = self._names_marker = self._usual is not None and self._usual.open in source
        if not self.thinks and THOUGHT_WORDS.search(source):
            with contextlib.suppress(ModelError):  # The first call that needs the template reports it.
                self.thinks = self._form({}).shown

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
        lead: str = "",
        images: Sequence["Picture"] = (),
        opening: str = "",
    ) -> Prompt:
        """`instruction` describes the constraint. It goes first, where all prompts of a batch can share it.

        `raw` leaves out the chat template. Even then the prompt stays plain text, unless it is `Markup`.
        `variables`, such as `tools`, go to the template. Their strings stay plain text, as those of messages do.
        `lead` is put in the model's mouth, just before the answer. `images` go before the user's last words.
        `opening` is a start of the last message that other calls will have too, so that the prompt cache may keep it.
        """
        if raw and not isinstance(prompt, str):
            raise GenerationError("raw mode takes a string, not a list of messages")
        messages = with_pictures(prompt, images) if images else read_messages(prompt)
        last_message = str(messages[-1]["content"] or "")
        again = functools.partial(
            self.build, instruction=instruction, system=system, raw=raw, think=think, variables=variables
        )
        *earlier, last = messages
        texts = [system or "", instruction, str(think), lead]
        map_text(messages, texts.append)
        map_strings(variables, texts.append)
        self._check_length(sum(map(len, texts)))
        escape = self._tokenizer.escape("".join(texts))
        system, instruction, lead = map(escape.apply, (system or "", instruction, lead))
        messages, pictures = mark_pictures(messages, escape.spare)
        given = escape.apply(think) if isinstance(think, str) else None
        think = None if think is None else bool(think)
        two_turns = bool(think) and not (self._names_marker if raw else self.thinks)

        if raw:
            form = TurnForm(closing="\n\n") if two_turns else TurnForm.around(self._usual)
            parts = prompt.parts if isinstance(prompt, Markup) else [("", str(prompt))]
            marks = messages[0]["content"].removesuffix(prompt)
            text = paragraphs(system, instruction, marks + "".join(own + escape.apply(plain) for own, plain in parts))
        else:
            switch = {} if think is None else self._switch(think and not two_turns)
            variables = switch | map_strings(variables or {}, escape.apply)
            form = self._form(variables)
            if self.thinks:
                messages = [with_thought_apart(message, form) for message in messages]
            messages = map_text(messages, escape.apply)
            if two_turns:
                text, form = self._render_two_turns(messages, system, instruction, variables, form)
            else:
                text, form = self._render(messages, system, instruction, variables, form, thinking=think is not False)
        ways = Ways("", "") if two_turns else form.ways(text)
        if raw and not think and ways.to_thought and ways.to_thought.strip():
            ways = Ways(None, "")

        thought = None
        if ways.to_thought is None or (think is False and given is None) or (given == "" and ways.to_thought.strip()):
            text += ways.to_answer + lead
        elif given is not None:
            text += ways.to_thought + given + form.closing + lead
        else:
            thought = self._thought(form, ways, lead, escape, optional=not think, marked=not two_turns)
        built = self._finish(text, escape, thought, pictures)

        def shared_with(text: str) -> int:
            other = again(text if raw else [*earlier, last | {"content": text, "images": []}])
            return common_length(built.tokens[:-1], other.tokens)

        @functools.cache
        def shared_lengths() -> list[int]:
            return sorted({min(shared_with(start + end) for end in "a0") for start in {"", opening}})

        warnings = (escape.remove(form.warning),) if form.warning else ()
        return replace(built, warnings=warnings, shared_lengths=shared_lengths, last_message=last_message)

    def thinks_unasked(self, variables: Mapping[str, Any] | None = None) -> bool:
        """Some templates, as Granite's, have thinking off until a variable turns it on."""
        return self.thinks and not (self._is_off(variables) if variables else self._starts_off)

    @functools.cached_property
    def _starts_off(self) -> bool:
        return self._is_off({})

    def _is_off(self, variables: Mapping[str, Any]) -> bool:
        given, off, on = (
            self._learner.prompt({**variables, **each}) for each in ({}, *map(self._switch, (False, True)))
        )
        return given == off != on

    def unfinished(self, prompt: PromptLike) -> tuple[list[Message], str, str]:
        """The messages before a last one that the model is to continue, and that one's thought and text."""
        *before, last = read_messages(prompt)
        if last["role"] != "assistant" or not before or last.get("tool_calls"):
            reason = "the prompt must be messages that end with the assistant's text, after at least one other"
            raise GenerationError(f"to continue a message, {reason}", option="continue_message")
        thought, text = split_thought(last, self._form({})) if self.thinks else ("", last["content"])
        return before, thought, text

    def _form(self, variables: dict[str, Any]) -> TurnForm:
        if self._source is _PLAIN_TEMPLATE:
            return TurnForm.around(self._usual)
        variables = {name: value for name, value in variables.items() if name != "tools"}
        key = repr((datetime.date.today(), variables))  # A default system prompt may hold the date.
        if (form := self._forms.get(key)) is None:
            if len(self._forms) >= _REMEMBERED_FORMS:
                self._forms.clear()
            form = self._forms[key] = self._learner.learn(variables)
        return form

    def _thought(
        self, form: TurnForm, ways: Ways, lead: str, escape: SpecialTokenEscape, *, optional: bool, marked: bool
    ) -> Thought:
        encode = functools.partial(self._tokenizer.encode, escape=escape, continues=True)
        opening, end = ways.to_thought or "", form.end_marker if marked else ""
        blanks = form.closing[: form.closing.index(end)]
        optional = optional and bool(opening.strip())
        # Where the way to the answer leads through an empty thought, a model that opens none needs nothing.
        skipping = "" if not optional or ways.to_answer.strip().startswith(opening.strip()) else ways.to_answer
        closing = form.closing.removeprefix(blanks) + lead
        return Thought(encode(opening), optional, end or None, encode(blanks), encode(closing), encode(skipping + lead))

    def _render(
        self,
        messages: list[Message],
        system: str,
        instruction: str,
        variables: dict[str, Any],
        form: TurnForm,
        *,
        thinking: bool = False,
    ) -> tuple[str, TurnForm]:
        """The text, and the form with any warning about the messages."""
        given = messages[0]["content"] if messages[0]["role"] == "system" else None
        rest = messages if given is None else messages[1:]
        asks_to_think = bool(form.end_marker) and form.end_marker in form.default_system
        keeps_default = bool(form.default_system) and not system and given is None and (thinking or not asks_to_think)
        if keeps_default and instruction and form.default_is_message:
            messages = [{"role": "system", "content": paragraphs(form.default_system, instruction)}, *rest]
        elif keeps_default and rest[0]["role"] == "user":
            messages = [rest[0] | {"content": paragraphs(instruction, rest[0]["content"])}, *rest[1:]]
        elif system := paragraphs(system, given or "", instruction):
            messages = [{"role": "system", "content": system}, *rest]
        text, warning = render_whole(messages, functools.partial(self.render, **variables))
        return text, replace(form, warning="; ".join(filter(None, [form.warning, warning]))) if warning else form

    def _render_two_turns(
        self, messages: list[Message], system: str, instruction: str, variables: dict[str, Any], form: TurnForm
    ) -> tuple[str, TurnForm]:
        """The prompt for a thought in a turn of its own, which the next turn closes."""
        asked = [*messages[:-1], {**messages[-1], "content": paragraphs(messages[-1]["content"], _THOUGHT_REQUEST)}]
        follow_up = [
            {"role": "assistant", "content": _THOUGHT_PLACE},
            {"role": "user", "content": paragraphs(_ANSWER_REQUEST, instruction)},
        ]
        whole, _ = self._render(asked + follow_up, system, "", variables, form)
        if _THOUGHT_PLACE not in whole:
            raise GenerationError("the model's chat template leaves out earlier answers, so it cannot show a thought")
        text, form = self._render(asked, system, "", variables, form)
        closing = whole.rpartition(_THOUGHT_PLACE)[2] + form.ways(whole).to_answer
        return text + form.ways(text).to_answer, replace(form, closing=closing)

    def render(self, messages: list[Message], /, **variables: Any) -> str:
        """The template's own text, with nothing escaped or added: for learning its ways from sentinels."""
        usual = {"add_generation_prompt": True, "bos_token": self._facts.bos_text, "eos_token": self._facts.eos_text}
        messages = list(map(_in_parts, messages) if self._needs_parts else messages)
        return self._template.render(**usual | variables | {"messages": messages})

    @functools.cached_property
    def _needs_parts(self) -> bool:
        """The templates of some vision models show a message only if it is a list of parts."""

        def shows(message: Message) -> bool:
            with contextlib.suppress(GenerationError):
                return _PROBE["content"] in self._template.render(messages=[message], bos_token="", eos_token="")
            return False

        return "image" in self._source and not shows(_PROBE) and shows(_in_parts(_PROBE))

    def _finish(
        self, text: str, escape: SpecialTokenEscape, thought: Thought | None, pictures: list["Picture"]
    ) -> Prompt:
        self._check_length(len(text))
        texts, shown = split_at_pictures(text, escape.spare, pictures)
        tokens, bos = self._tokenizer.encode(texts[0], escape), self._facts.bos
        for picture, after in zip(self._spell(shown), texts[1:], strict=True):
            tokens += picture + self._tokenizer.encode(after, escape)
        text = escape.remove(SHOWN_AS.join(texts))
        if bos is not None and (self._facts.wants_bos or not tokens):
            while tokens[:2] == [bos, bos]:
                tokens, text = tokens[1:], text.removeprefix(self._facts.bos_text)
            if tokens[:1] != [bos]:
                tokens, text = [bos, *tokens], self._facts.bos_text + text
        if not tokens:
            raise GenerationError("the prompt is empty")
        return Prompt(text, tokens, thought)

    def _spell(self, pictures: list["Picture"]) -> list[list[int]]:
        spelt = self._picture_tokens(pictures) if pictures else []
        if (size := sum(map(len, spelt))) >= self._context:
            problem = f"the pictures take at least {size} tokens, and the context holds {self._context}"
            advice = "give fewer, lower image_max_tokens, or load the model with a larger context"
            raise TooLongError(f"{problem}; {advice}", needed=size, available=self._context, option="context")
        return spelt

    def _check_length(self, characters: int) -> None:
        """Refuses a hopeless prompt without the seconds that tokenizing it would take."""
        if characters <= _QUICK_TO_TOKENIZE:
            return
        least = characters // max(map(len, self._tokenizer.vocabulary.pieces))
        size = f"the prompt has {characters:,} characters"
        if least > self._context:
            problem = f"{size}, so at least {least} tokens, and the context holds {self._context}"
            maximum = self._facts.trained_context
            raise beyond_context(problem, "the prompt", maximum=maximum, needed=least, available=self._context)
        if characters > MAX_PROMPT_CHARACTERS:
            message = f"{size}, and the limit is {MAX_PROMPT_CHARACTERS:,}"
            raise TooLongError(message, needed=least, available=self._context)


def _in_parts(message: Message) -> Message:
    content = message.get("content")
    return message | {"content": [{"type": "text", "text": content}]} if isinstance(content, str) else message
