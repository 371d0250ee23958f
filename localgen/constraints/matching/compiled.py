"""A constraint as the kernel's grammar, and the means to build it anew when its caches have grown too large."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from localgen import kernel
from localgen.constraints import term_store
from localgen.constraints.regex.tree import Expression, TokenReference
from localgen.constraints.term_store import TermStore, in_some_store
from localgen.errors import ConstraintError

# What a constraint is compiled for. "masks" is the fastest. With named rules there are two more: "names" keeps every
# rule apart, so that the one in force can be told, and "text" does so too but reads token references as their spelling.
Purpose = Literal["masks", "names", "text"]
T = TypeVar("T")

_BYTES_IN_STEP = 1024
_STEP_LIMIT = (
    "the constraint is too complex to match here: one step would take too much time or memory; "
    "look for parts that can match the same text in very many ways"
)


class Resolution(NamedTuple):
    """A schema with each `$ref` replaced by its target, and the other files in which targets lie."""

    schema: Any = None
    files: tuple[Path, ...] = ()


@dataclass
class CompiledGrammar:
    store: TermStore
    grammar: kernel.Grammar
    root: int
    labels: dict[int, str] = field(default_factory=dict)
    token_references: Sequence[TokenReference] = ()
    # What the constraint asks for by name, and a vocabulary should therefore be able to spell.
    mentions: Sequence[str | Expression] = ()
    # A root for each array that needs several items that differ. A vocabulary may spell too few of them.
    counted_sets: Sequence[int] = ()
    warnings: Callable[[], Sequence[str]] = tuple
    resolve: Callable[[], Resolution] = Resolution
    why_empty: Callable[[kernel.Machine], ConstraintError] = lambda _: ConstraintError("no text can match")

    @classmethod
    def of_term(cls, store: TermStore, term: int, mentions: Sequence[str | Expression]) -> "CompiledGrammar":
        grammar = kernel.Grammar(store.terms)
        root, text = grammar.reserve(), grammar.reserve()
        grammar.text(text, term, kernel.Spelling.RAW)
        grammar.sequence(root, [text])
        return cls(store, grammar, root, mentions=mentions)

    def link(self, reader: kernel.Reader, token_sets: Sequence[Sequence[int]] = ()) -> kernel.Machine:
        return kernel.Machine(self.grammar, self.root, reader, token_sets)

    def location(self, state: kernel.MatchState) -> str:
        rule = state.rule_in_force()
        return "" if rule is None else self.labels.get(rule, "")


class StepLimitError(ConstraintError):
    """One step of matching has passed its limit. Unlike other refusals, this says nothing about the text."""


STOPS = (kernel.Displaced, kernel.TooComplex)
"""What any call of a match state may raise. `Linked.recover` deals with them."""


class Linked:
    """A compiled grammar's machine, replaced by a fresh one when it outgrows its memory or its share of a store.

    Match states keep the machine that they began with, so a replacement disturbs no one.
    """

    def __init__(
        self,
        build: Callable[[TermStore], CompiledGrammar],
        link: Callable[[CompiledGrammar], kernel.Machine],
        ready: CompiledGrammar | None = None,
        *,
        is_large: bool = False,
    ) -> None:
        """`ready` is a result of `build` that can be used again. What `is_large` does not try the shared store."""
        self._build, self._link = build, link
        first = ready.store if ready else None if is_large else TermStore.current()
        in_some_store(lambda store: self._install(store, ready), first, term_store.WORK_ALLOWANCE)

    def _install(self, store: TermStore, ready: CompiledGrammar | None = None) -> None:
        compiled = ready if ready and ready.store is store else self._build(store)
        machine = self._link(compiled)
        size = machine.memory() + store.memory()
        room = term_store.MATCHING_BYTES if store.share is None else term_store.SHARED_MATCHING_BYTES
        machine.limit(term_store.STEP_ALLOWANCE, store.share, size + room)
        self._full = size + term_store.MACHINE_BYTES
        self.current = compiled, machine

    def _renew(self, *, shared: bool) -> None:
        in_some_store(self._install, TermStore.current() if shared else None, None)  # It has compiled before.

    def start(self) -> tuple[CompiledGrammar, kernel.MatchState]:
        compiled, machine = self.current
        try:
            if machine.memory() + compiled.store.memory() > self._full:
                self._renew(shared=compiled.store.share is not None)
        except kernel.Displaced:
            self._renew(shared=False)
        compiled, machine = self.current
        return compiled, kernel.MatchState(machine)

    def recover(self, compiled: CompiledGrammar, stop: Exception) -> None:
        """After a stop in a match that began with `compiled`. If this returns, the match is to begin again."""
        if compiled is self.current[0]:
            self._renew(shared=False)
        if isinstance(stop, kernel.TooComplex):
            raise StepLimitError(_STEP_LIMIT) from None

    def run(self, match: Callable[[CompiledGrammar, kernel.MatchState], T]) -> T:
        """`match` is given a state at the start of the text, and may be called more than once."""
        while True:
            compiled, state = self.start()
            try:
                return match(compiled, state)
            except STOPS as stop:
                self.recover(compiled, stop)


def feed(state: kernel.MatchState, data: bytes) -> int:
    """Takes as many bytes as fit, and says how many. A long text is many steps, each with its own limit."""
    for start in range(0, len(data), _BYTES_IN_STEP):
        part = data[start : start + _BYTES_IN_STEP]
        if (taken := state.feed(part)) < len(part):
            return start + taken
    return len(data)
