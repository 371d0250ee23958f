"""Checks and prepares a call on its caller's thread, so that a bad one fails before any token."""

import logging
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from localgen.constraints import Constraint, by_name, is_python_type, json_schema
from localgen.decoding import masks
from localgen.decoding.budget import BudgetState, Masker
from localgen.decoding.key_orders import KeyOrders
from localgen.decoding.options import Settings, for_thought, read_options
from localgen.decoding.speculation.hit_rates import HitRates
from localgen.errors import ConstraintError, GenerationError, TooLongError
from localgen.prompting.builder import Prompt, PromptBuilder
from localgen.prompting.describe import describe
from localgen.prompting.examples import ExampleChooser, as_answer
from localgen.prompting.messages import Markup, PromptLike
from localgen.prompting.overflow import beyond_context
from localgen.prompting.tokenizer import Tokenizer
from localgen.vocabulary import Vocabulary

if TYPE_CHECKING:
    from localgen.runtime.backend import Backend

DEFAULT_THINK_TOKENS = 1024
_NO_START = "no valid answer starts with the message that was continued, so a whole answer follows it"


class ModelResources:
    """What all calls on one model share."""

    def __init__(self, backend: "Backend", vocabulary: Vocabulary, template: str | None) -> None:
        self.backend = backend
        self.vocabulary = vocabulary
        self.tokenizer = Tokenizer(vocabulary, backend.encode)
        self.prompts = PromptBuilder(self.tokenizer, backend.facts, template, backend.context, backend.picture_tokens)
        self.free_mask = masks.free_mask(vocabulary)
        self.maximum_context = backend.facts.trained_context
        self.hit_rates = HitRates(self.tokenizer)


class CallSetup:
    """A constraint and options, ready for any number of prompts."""

    def __init__(
        self, resources: ModelResources, constraint: Any, options: Mapping[str, Any], *, varied: bool = False
    ) -> None:
        self.resources = resources
        given = constraint = None if constraint is None else as_constraint(constraint)
        self.settings: Settings = read_options(options, len(resources.vocabulary), varied=varied or constraint is None)
        self.thought_settings = for_thought(self.settings, options, resources.backend.facts.sampling)
        self._given, self._options, self._varied = given, options, varied
        self.constraint = constraint = constraint and _as_written(constraint, self.settings, resources.vocabulary)
        self.instruction = describe(constraint) if constraint is not None and self.settings.show_schema else ""
        self.writes_json = constraint is not None and constraint.kind == "json_schema"
        self.has_lists = self.writes_json and constraint is not None and '"items"' in constraint.source
        self.key_orders = KeyOrders(constraint and constraint.schema)
        self.warnings: tuple[str, ...] = ()
        self._matcher = None
        self.shortest = len(self.settings.prefix)
        if constraint is not None:
            automaton = constraint.compile(resources.vocabulary)
            self.warnings = tuple(dict.fromkeys([*constraint.warnings, *automaton.warnings]))
            self._matcher = automaton.matcher()
            if self.settings.trace or (self.settings.speculate and not self.settings.deterministic):
                _ = self._matcher.location  # What that needs is built here, not on the scheduler's thread.
            if self.settings.stop:
                _check_stoppable(constraint)
        self._completion = self._check_prefix()
        self.shortest += len(self._completion)
        self._examples = None if self.settings.examples is None else self._read_examples(given)

    def _read_examples(self, given: Constraint[Any] | None) -> ExampleChooser:
        from localgen.tables.example_files import read_examples

        if self.settings.raw:
            raise GenerationError("examples are turns of a chat, so raw mode cannot show them", option="examples")
        examples = read_examples(self.settings.examples, given)
        pairs = [(text, as_answer(value, self.constraint)) for text, value in examples]
        resources = self.resources
        return ExampleChooser(
            pairs, resources.tokenizer.count, resources.backend.context // 2, resources.maximum_context
        )

    def _check_prefix(self) -> tuple[int, ...]:
        """Returns a shortest completion of the prefix."""
        matcher = self._matcher and self._matcher.fork()
        state = BudgetState(Masker(self.resources.tokenizer, self.resources.free_mask), matcher, 0)
        for index, token in enumerate(self.settings.prefix):
            if not state.allows(token) or state.ends(token):
                raise GenerationError(f"token {index} of the prefix (id {token}) is not allowed there", option="prefix")
            if matcher is not None:
                matcher.advance(token)
        return state.plan()

    def start(self, masker: Masker, budget: int) -> BudgetState:
        """The state at the start of the answer. It holds the prefix and its completion, which are known to fit."""
        if self._matcher is None:
            return BudgetState(masker, None, budget)
        return BudgetState(masker, self._matcher.fork(), budget, self.settings.prefix + self._completion)

    def prepare(self, prompt: PromptLike, **variables: Any) -> "Request":
        """`variables` go to the chat template."""
        started, settings = time.perf_counter(), self.settings
        call, think, lead = self, settings.think, ""
        if settings.continue_message:
            prompt, thought, lead = self.resources.prompts.unfinished(prompt)
            think = (thought or False) if think is None and (thought or lead) else think
            if lead and self.constraint is not None and (begun := self._begun_with(lead)):
                call, lead = begun, ""
        prompt = prompt if self._examples is None else self._examples.before(prompt)
        built = self.resources.prompts.build(
            Markup.of(prompt) if settings.raw else prompt,
            call.instruction,
            system=settings.system,
            raw=settings.raw,
            think=think,
            variables={**settings.template_variables, **variables},
            lead=lead,
            images=settings.images,
        )
        if lead and self.constraint is not None:
            built = replace(built, warnings=(*built.warnings, _NO_START))
        return replace(call.request(built), started=started)

    def _begun_with(self, text: str) -> "CallSetup | None":
        """This call with `text` as the start of its answer, if the constraint allows that."""
        tokens, limit = self.resources.tokenizer.encode_plain(text, continues=True), self.settings.max_tokens
        changes = {"prefix": [*tokens, *self.settings.prefix], "max_tokens": limit and limit + len(tokens)}
        options = {**self._options, **changes, "examples": None, "images": None, "stop": self.settings.stop}
        try:
            return CallSetup(self.resources, self._given, options, varied=self._varied)
        except GenerationError as error:
            if error.option != "prefix":
                raise
            return None

    def request(self, built: Prompt) -> "Request":
        """For a prompt that has been built already."""
        context, maximum = self.resources.backend.context, self.resources.maximum_context
        size = len(built.tokens) + (built.thought.overhead if built.thought else 0)
        room, limit = context - size, self.settings.max_tokens
        if room < 1:
            hint = " (it shows the constraint, unless show_schema is off)" if self.instruction else ""
            problem = f"the prompt has {size} tokens{hint}, and the context of {context} must hold the answer too"
            raise beyond_context(problem, "the prompt", maximum=maximum, needed=size, available=context)
        budget = room if limit is None else min(room, limit)
        if (needed := self.shortest) > budget:
            problem = f"the shortest valid answer needs {needed} tokens, but"
            if budget == limit:
                message = f"{problem} max_tokens is {limit}"
                raise TooLongError(message, part="answer", needed=needed, available=budget, option="max_tokens")
            problem += f" the prompt's {size} tokens leave {room} of the context's {context}"
            raise beyond_context(problem, "the prompt", maximum=maximum, needed=needed, available=budget, part="answer")
        seed = self.settings.seed if self.settings.seed is not None else secrets.randbits(31)
        return Request(self, built, budget, seed, time.perf_counter())


@dataclass(frozen=True)
class Request:
    call: CallSetup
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


def _as_written(constraint: Constraint[Any], settings: Settings, vocabulary: Vocabulary) -> Constraint[Any]:
    """Enums go by name, unless the model is not shown the names, or the prefix or the budget was meant for values."""
    twin = by_name(constraint) if settings.show_schema else None
    if twin is None:
        return constraint
    matcher = twin.compile(vocabulary).matcher()
    for token in settings.prefix:
        if not matcher.allows(token):
            return constraint
        matcher.advance(token)
    fits = settings.max_tokens is None or len(settings.prefix) + len(matcher.completion()) <= settings.max_tokens
    return twin if fits else constraint


def _check_stoppable(constraint: Constraint[Any]) -> None:
    try:
        constraint.accepts("")
    except ConstraintError:
        reason = "stop strings cannot be used with a grammar that has token ids, which a text alone cannot satisfy"
        raise GenerationError(f"{reason}; end the answer in the grammar instead", option="stop") from None


def as_constraint(constraint: Any) -> Constraint[Any]:
    if isinstance(constraint, Constraint):
        return constraint
    if is_python_type(constraint):
        made = json_schema(constraint)
        for warning in made.warnings:  # The caller holds no constraint to ask, and a refused answer has no result.
            logging.getLogger("localgen").warning("%s", warning)
        return made
    if isinstance(constraint, str):
        try:
            return json_schema(constraint)
        except ConstraintError as error:
            if " " in constraint or constraint.startswith("{"):
                raise
            advice = "for a pattern or options, use localgen.regex or localgen.choice"
            raise GenerationError(f"a str is read as a schema ({error}); {advice}") from None
    if isinstance(constraint, Mapping):
        return json_schema(dict(constraint))
    raise GenerationError(
        f"a {type(constraint).__name__} is not a constraint; "
        "make one with localgen.json_schema, localgen.regex, localgen.choice or localgen.grammar"
    )
