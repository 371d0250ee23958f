"""What all constraints have in common."""

import json
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Generic, Literal, Protocol, TypeVar

from localgen import kernel
from localgen.constraints.examples import random_example, shortest_example
from localgen.constraints.explanation import Explanation, explain
from localgen.constraints.form import Form, Linked, Purpose
from localgen.constraints.workspace import WORK_ALLOWANCE, Workspace, allowance
from localgen.errors import ConstraintError
from localgen.vocabulary import Vocabulary

if TYPE_CHECKING:
    from localgen.automaton import Automaton

T_co = TypeVar("T_co", covariant=True)
Kind = Literal["json_schema", "regex", "choice", "grammar"]


class Recipe(Protocol):
    """A constraint's definition: small, picklable, and enough to build its form again."""

    @property
    def source(self) -> str: ...

    def build(self, workspace: Workspace, purpose: Purpose) -> Form: ...


@contextmanager
def within_limits() -> Iterator[None]:
    try:
        with allowance(WORK_ALLOWANCE):
            yield
    except kernel.TooComplex:
        raise ConstraintError("the constraint is too complex: compiling it would take too long") from None
    except RecursionError:
        raise ConstraintError("the constraint is nested too deeply") from None


def build_form(recipe: Recipe, purpose: Purpose) -> Form:
    return recipe.build(Workspace.current(), purpose)


def _link_to_text(form: Form) -> kernel.Machine:
    return form.link(form.workspace.text_reader)


class Constraint(Generic[T_co]):
    """A set of texts that a model may write. Immutable, picklable, and safe to share between threads.

    Made by `json_schema`, `json_object`, `regex`, `choice`, `grammar` and `response_format`.
    """

    def __init__(self, kind: Kind, recipe: Recipe, convert: Callable[[str], T_co]) -> None:
        self._kind, self._recipe, self._convert = kind, recipe, convert
        self._automata: weakref.WeakKeyDictionary[Vocabulary, Automaton] = weakref.WeakKeyDictionary()
        with within_limits():
            self._text = Linked(build_form(recipe, "text"), partial(build_form, recipe, "text"), _link_to_text)
            form, machine = self._text.current
            if not machine.can_match(form.root):
                raise form.why_empty(machine)

    def __reduce__(self) -> tuple[Any, ...]:
        return Constraint, (self._kind, self._recipe, self._convert)

    def __repr__(self) -> str:
        source = self.source
        return f"<Constraint {self._kind} {source if len(source) <= 60 else source[:59] + '…'!r}>"

    @property
    def kind(self) -> Kind:
        return self._kind

    @property
    def source(self) -> str:
        """The schema as JSON, the pattern, the options one to a line, or the GBNF."""
        return self._recipe.source

    @property
    def schema(self) -> dict[str, Any] | bool | None:
        """A copy of the JSON Schema, if this is one."""
        return json.loads(self.source) if self._kind == "json_schema" else None

    @property
    def choices(self) -> tuple[str, ...] | None:
        return getattr(self._recipe, "choices", None)

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """Things that are allowed but look like mistakes, such as a misspelt keyword."""
        return tuple(self._text.current[0].warnings())

    def accepts(self, text: str) -> bool:
        data, (_, cursor) = _encode(text), self._start()
        return cursor.feed(data) == len(data) and cursor.can_finish()

    def explain(self, text: str) -> Explanation:
        """Whether `text` is accepted and, if not, where it fails and what was expected there."""
        return explain(*self._start(), _encode(text))

    def example(self, seed: int | None = None) -> str:
        """A shortest accepted text or, given a seed, a random one."""
        _, cursor = self._start()
        return shortest_example(cursor) if seed is None else random_example(cursor, seed, self._kind == "json_schema")

    def parse(self, text: str) -> T_co:
        """The value of an accepted text, as `result.value` gives it."""
        return self._convert(text)

    def compile(self, vocabulary: Vocabulary) -> "Automaton":
        """This constraint over one model's tokens. The result is cached."""
        if not isinstance(vocabulary, Vocabulary):
            raise ConstraintError(f"expected a Vocabulary, not {type(vocabulary).__name__}")
        if (automaton := self._automata.get(vocabulary)) is None:
            from localgen.automaton import Automaton

            with within_limits():
                form = build_form(self._recipe, "masks") if self._kind == "grammar" else self._text.current[0]
                automaton = Automaton(form, partial(build_form, self._recipe), vocabulary, self._kind == "grammar")
            self._automata[vocabulary] = automaton
        return automaton

    def _start(self) -> tuple[Form, kernel.Cursor]:
        form, cursor = self._text.start()
        for reference in form.token_references:
            if reference.spelling is None and not reference.negated:
                raise reference.error("a token id has no text until there is a vocabulary; use compile(vocabulary)")
        return form, cursor


def _encode(text: str) -> bytes:
    if not isinstance(text, str):
        raise ConstraintError(f"expected a text, not {type(text).__name__}")
    return text.encode(errors="surrogatepass")
