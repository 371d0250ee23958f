"""What all constraints have in common."""

import json
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from localgen import kernel
from localgen.constraints.explanation import Explanation, Fault, as_fault, explain
from localgen.constraints.matching import Automaton
from localgen.constraints.matching.compiled import CompiledGrammar, Linked, Purpose, Resolution, feed
from localgen.constraints.matching.sample_texts import random_example, shortest_example
from localgen.constraints.term_store import TermStore
from localgen.errors import ConstraintError
from localgen.lazy import cached_property
from localgen.vocabulary import Vocabulary

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)

_LONGEST_SHARED_SOURCE = 2**20


class Recipe(ABC):
    """A constraint's definition: small, picklable, and enough to compile it again."""

    is_json: ClassVar[bool] = False
    has_named_rules: ClassVar[bool] = False  # Then each `Purpose` needs a compilation of its own.
    source: str

    @abstractmethod
    def build(self, store: TermStore, purpose: Purpose) -> CompiledGrammar: ...

    def faults(self, constraint: "Constraint[Any]", text: str) -> tuple[Fault, ...]:
        """Of a text that `constraint`, which was made from this recipe, does not accept."""
        return (as_fault(constraint.explain(text), text),)

    def options(self) -> dict[str, Any]:
        return {}


def _link_to_text(compiled: CompiledGrammar) -> kernel.Machine:
    machine = compiled.link(compiled.store.text_reader)
    if not machine.can_match(compiled.root):
        raise compiled.why_empty(machine)
    return machine


class Constraint(Generic[T_co]):
    """A set of texts that a model may write. Immutable, picklable, and safe to share between threads.

    Made by `json_schema`, `json_object`, `regex`, `choice`, `grammar` and `response_format`.
    """

    def __init__(self, kind: str, recipe: Recipe, convert: Callable[[str], T_co]) -> None:
        self._kind, self._recipe, self._convert = kind, recipe, convert
        self._automata: weakref.WeakKeyDictionary[Vocabulary, Automaton] = weakref.WeakKeyDictionary()
        is_large = len(recipe.source) > _LONGEST_SHARED_SOURCE
        self._text = Linked(partial(recipe.build, purpose="text"), _link_to_text, is_large=is_large)

    def __reduce__(self) -> tuple[Any, ...]:
        return Constraint, (self._kind, self._recipe, self._convert)

    def __repr__(self) -> str:
        source = self.source
        return f"<Constraint {self._kind} {source if len(source) <= 60 else source[:59] + '…'!r}>"

    @property
    def kind(self) -> str:
        """A key of `constraint_kinds()`."""
        return self._kind

    @property
    def source(self) -> str:
        """The schema as JSON, the pattern, the options one to a line, or the GBNF."""
        return self._recipe.source

    @property
    def schema(self) -> dict[str, Any] | bool | None:
        """A copy of the JSON Schema, if this is one."""
        return json.loads(self.source) if self._recipe.is_json else None

    @property
    def resolved_schema(self) -> dict[str, Any] | bool | None:
        """Like `schema`, but the value of each `$ref` is the subschema that it leads to. It may hold cycles."""
        schema: dict[str, Any] | bool | None = self._resolution().schema
        return schema

    @property
    def referenced_files(self) -> tuple[Path, ...]:
        """The other files that a schema refers to, directly or not."""
        return self._resolution().files

    @property
    def path(self) -> Path | None:
        """The file that a schema was read from."""
        return getattr(getattr(self._recipe, "files", None), "path", None)

    @property
    def options(self) -> dict[str, Any]:
        """The keyword arguments that it was made with and that are not defaults. A regex is {"regex": pattern}."""
        return self._recipe.options()

    @property
    def choices(self) -> tuple[str, ...] | None:
        return getattr(self._recipe, "choices", None)

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """Things that are allowed but look like mistakes, such as a misspelt keyword."""
        return tuple(self._text.current[0].warnings())

    def accepts(self, text: str) -> bool:
        data = _encode(text)
        return self._match(lambda _, state: feed(state, data) == len(data) and state.can_finish())

    def explain(self, text: str) -> Explanation:
        """Whether `text` is accepted and, if not, where it fails and what was expected there."""
        return self._match(partial(explain, data=_encode(text)))

    def faults(self, text: str) -> tuple[Fault, ...]:
        """What is wrong with `text`, for a person to read. JSON is judged in the words of its schema.

        There are none if it is accepted, or would be without the blanks around a JSON document.
        """
        return () if self.accepts(text) else self._recipe.faults(self, text)

    def example(self, seed: int | None = None) -> str:
        """A shortest accepted text or, given a seed, a random one."""
        if seed is None:
            return self._match(lambda _, state: shortest_example(state))
        return self._match(lambda _, state: random_example(state, seed, self._recipe.is_json))

    def parse(self, text: str) -> T_co:
        """The value of an accepted text, as `result.value` gives it."""
        return self._convert(text)

    def compile(self, vocabulary: Vocabulary) -> Automaton:
        """This constraint over one model's tokens. The result is cached."""
        if not isinstance(vocabulary, Vocabulary):
            raise ConstraintError(f"expected a Vocabulary, not {type(vocabulary).__name__}")
        if (automaton := self._automata.get(vocabulary)) is None:
            automaton = Automaton(self._text, self._recipe.build, vocabulary, self._recipe.has_named_rules)
            self._automata[vocabulary] = automaton
        return automaton

    def _resolution(self) -> Resolution:
        with kernel.WorkLimits(None):
            return self._text.current[0].resolve()

    def _match(self, match: Callable[[CompiledGrammar, kernel.MatchState], T]) -> T:
        for reference in self._text.current[0].token_references:
            if reference.spelling is None and not reference.negated:
                raise reference.error("a token id has no text until there is a vocabulary; use compile(vocabulary)")
        return self._text.run(match)


def _encode(text: str) -> bytes:
    if not isinstance(text, str):
        raise ConstraintError(f"expected a text, not {type(text).__name__}")
    return text.encode(errors="surrogatepass")
