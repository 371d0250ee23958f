"""What a generation gives back."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

from localgen.documents import Box
from localgen.errors import GenerationError

T_co = TypeVar("T_co", covariant=True)

FinishReason = Literal["complete", "shortened", "stop", "length", "cancelled"]
TokenKind = Literal["free", "forced", "overridden", "steered"]


@dataclass(frozen=True, slots=True)
class Candidate:
    """A token that the model considered. `text` shows half characters as `\\xNN` and control tokens by name."""

    id: int
    text: str
    probability: float
    allowed: bool


@dataclass(frozen=True, slots=True)
class Trace:
    """What the model wanted at one token, and what the constraint did. Temperature and penalties are left out."""

    logprob: float
    """Of the token taken, under the mask."""
    before: tuple[Candidate, ...]
    """The likeliest tokens with no mask, best first."""
    after: tuple[Candidate, ...]
    """The likeliest allowed tokens, with their probabilities under the mask."""
    removed: float
    """The probability that the mask took away."""
    location: str
    """The JSON Pointer into the schema, or the grammar rule, in force."""


@dataclass(frozen=True, slots=True)
class Token:
    """One token of the answer. A character split over tokens is in the `text` of the last of them.

    `kind` is "free" (sampled, or given as `prefix`), "forced" (the constraint left no choice), "overridden" (the
    model's favourite was masked or taken back) or "steered" (taken so that the answer ends within the budget).
    """

    id: int
    text: str
    kind: TokenKind
    trace: Trace | None = None
    wanted: str = ""
    """What the model was on its way to write, where the answer takes another way from this token on."""


@dataclass(frozen=True, slots=True)
class Usage:
    """What a generation cost."""

    prompt_tokens: int = 0
    cached_tokens: int = 0
    """Prompt tokens that did not have to be read again."""
    output_tokens: int = 0
    """Tokens of the answer."""
    reasoning_tokens: int = 0
    forced_tokens: int = 0
    drafted_tokens: int = 0
    """Tokens that were guessed from the prompt, then confirmed by the model."""
    budget: int = 0
    """The most tokens that reasoning and answer together could have taken."""
    forward_passes: int = 0
    seconds: float = 0.0
    """From the call to the end, waiting included."""
    first_token_seconds: float = 0.0
    mask_seconds: float = 0.0

    @property
    def forced_share(self) -> float:
        return self.forced_tokens / self.output_tokens if self.output_tokens else 0.0

    @property
    def tokens_per_second(self) -> float:
        """Counted from the moment the prompt had been read."""
        seconds = self.seconds - self.first_token_seconds if self.forward_passes > 1 else self.seconds
        return (self.output_tokens + self.reasoning_tokens) / seconds if seconds > 0 else 0.0


@dataclass(frozen=True)
class Evidence:
    """Where an extracted value stands: `text` is the source's text from character `start` up to `end`."""

    start: int
    end: int
    text: str
    page: int | None = None
    """From 1. None where the source has no pages."""
    rivals: tuple["Evidence", ...] = ()
    """Other values that other parts of a long text gave for the same field, the likeliest first."""
    boxes: tuple[Box, ...] = ()
    """Where it stands on its page, with one for each line. Empty unless the source is a PDF or a picture."""


@dataclass(frozen=True)
class ToolCall:
    """A call that the model asks for. Nothing runs it but `run`."""

    id: str
    name: str
    text: str
    """The arguments, as a JSON object that fits the tool's schema."""
    _run: Callable[[str], Any] | None = field(default=None, repr=False, compare=False)

    @property
    def arguments(self) -> dict[str, Any]:
        """As plain JSON values."""
        arguments: dict[str, Any] = json.loads(self.text)
        return arguments

    def run(self) -> Any:
        """Calls the tool's function with arguments of the types that it declares, and returns what it returns."""
        if self._run is None:
            raise GenerationError(f"there is no function to run for {self.name}: give the tool as a function")
        return self._run(self.text)

    def __deepcopy__(self, memo: object) -> "ToolCall":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle leaves the function out."""
        return ToolCall, (self.id, self.name, self.text)


@dataclass(frozen=True)
class Result(Generic[T_co]):
    """A finished generation."""

    text: str
    value: T_co
    """The parsed answer: an instance of the class asked for, a JSON value, or else the text. None if cancelled."""
    finish_reason: FinishReason
    tokens: tuple[Token, ...] = field(repr=False)
    usage: Usage = field(repr=False)
    seed: int
    reasoning: str = ""
    """The thought that came before the answer."""
    prompt: str = field(default="", repr=False)
    """The text that the model was given, with the chat template applied."""
    confidence: dict[str, float] | None = None
    """With `confidence=True` or `trace=True`: the probability that the model gave to each value's tokens.

    Keys are JSON Pointers into the answer, such as "/items/0/price". The key "" stands for the whole answer.
    """
    score: float | None = None
    """From beam search: the answer's log-probability under the mask."""
    warnings: tuple[str, ...] = ()
    """The constraint's own, those from compiling it for this model's vocabulary, and then `answer_warnings`."""
    answer_warnings: tuple[str, ...] = ()
    """Where the constraint overruled the model inside a value of this answer, so that the value may be wrong."""
    evidence: Mapping[str, Evidence] = field(default_factory=dict, hash=False)
    """From `extract`: the place of each quoted value, by its JSON Pointer into the answer."""
    tool_calls: tuple[ToolCall, ...] = ()
    """With `tools`: the calls that the model asks for. `text` is then what it wrote before them."""
