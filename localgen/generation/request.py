"""Checks and prepares a call on its caller's thread, so that a bad one fails before any token."""

import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from localgen.constraints import Constraint, json_schema
from localgen.errors import GenerationError
from localgen.generation import masks
from localgen.generation.cursor import Cursor, Shared
from localgen.generation.describe import describe
from localgen.generation.drafting import Experience
from localgen.generation.errors import TooLongError
from localgen.generation.options import Settings, read_options
from localgen.generation.prompt import Prompt, PromptBuilder, PromptLike
from localgen.generation.tokenizer import Tokenizer
from localgen.vocabulary import Vocabulary

if TYPE_CHECKING:
    from localgen.runtime.backend import Backend

DEFAULT_THINK_TOKENS = 1024


class Toolkit:
    """What all calls on one model share."""

    def __init__(self, backend: "Backend", vocabulary: Vocabulary, template: str | None) -> None:
        self.backend = backend
        self.vocabulary = vocabulary
        self.tokenizer = Tokenizer(vocabulary, backend.encode)
        self.prompts = PromptBuilder(self.tokenizer, backend.facts, template, backend.context)
        self.free_mask = masks.free_mask(vocabulary)
        self.experience = Experience(self.tokenizer)


class Call:
    """A constraint and options, ready for any number of prompts."""

    def __init__(self, toolkit: Toolkit, constraint: Any, options: Mapping[str, Any], *, varied: bool = False) -> None:
        self.toolkit = toolkit
        self.constraint = constraint = None if constraint is None else as_constraint(constraint)
        self.settings: Settings = read_options(options, len(toolkit.vocabulary), varied=varied or constraint is None)
        self.instruction = describe(constraint) if constraint is not None and self.settings.show_schema else ""
        self.warnings: tuple[str, ...] = ()
        self._matcher = None
        self.shortest = len(self.settings.prefix)
        if constraint is not None:
            automaton = constraint.compile(toolkit.vocabulary)
            self.warnings = tuple(dict.fromkeys([*constraint.warnings, *automaton.warnings]))
            self._matcher = automaton.matcher()
        self._completion = self._check_prefix()
        self.shortest += len(self._completion)

    def _check_prefix(self) -> tuple[int, ...]:
        """Returns a shortest completion of the prefix."""
        matcher = self._matcher and self._matcher.fork()
        cursor = Cursor(Shared(self.toolkit.tokenizer, self.toolkit.free_mask), matcher, 0)
        for index, token in enumerate(self.settings.prefix):
            if not cursor.allows(token) or cursor.ends(token):
                raise GenerationError(f"token {index} of the prefix (id {token}) is not allowed there")
            if matcher is not None:
                matcher.advance(token)
        return cursor.plan()

    def start(self, shared: Shared, budget: int) -> Cursor:
        """The cursor at the start of the answer. It holds the prefix and its completion, which are known to fit."""
        if self._matcher is None:
            return Cursor(shared, None, budget)
        return Cursor(shared, self._matcher.fork(), budget, self.settings.prefix + self._completion)

    def prepare(self, prompt: PromptLike) -> "Request":
        started = time.perf_counter()
        built = self.toolkit.prompts.build(prompt, self.instruction, self.settings)
        context = self.toolkit.backend.context
        size = len(built.tokens) + (built.thought.overhead if built.thought else 0)
        room, limit = context - size, self.settings.max_tokens
        if room < 1:
            hint = " (the prompt shows the constraint, unless show_schema is off)" if self.instruction else ""
            raise TooLongError(
                f"the prompt has {size} tokens, and the context of {context} must hold the answer too; "
                f"shorten the prompt or load the model with a larger context{hint}",
                needed=size,
                available=context,
            )
        budget = room if limit is None else min(room, limit)
        if self.shortest > budget:
            cause = f"max_tokens is {limit}"
            if budget != limit:
                cause = f"the prompt's {size} tokens leave {room} of the context's {context}"
            message = f"the shortest valid answer needs {self.shortest} tokens, but {cause}"
            raise TooLongError(message, part="answer", needed=self.shortest, available=budget)
        seed = self.settings.seed if self.settings.seed is not None else secrets.randbits(31)
        return Request(self, built, budget, seed, started)


@dataclass(frozen=True)
class Request:
    call: Call
    prompt: Prompt
    budget: int
    seed: int
    started: float

    @property
    def think_budget(self) -> int:
        spare, asked = self.budget - self.call.shortest, self.call.settings.think_tokens
        return min(spare // 2, DEFAULT_THINK_TOKENS) if asked is None else min(asked, spare)

    def next_sample(self, number: int) -> "Request":
        return replace(self, seed=self.seed + number)


def as_constraint(constraint: Any) -> Constraint[Any]:
    if isinstance(constraint, Constraint):
        return constraint
    if isinstance(constraint, type):
        return json_schema(constraint)
    if isinstance(constraint, Mapping):
        return json_schema(dict(constraint))
    raise GenerationError(
        f"a {type(constraint).__name__} is not a constraint; "
        "make one with localgen.json_schema, localgen.regex, localgen.choice or localgen.grammar"
    )
