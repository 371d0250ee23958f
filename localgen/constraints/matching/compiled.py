"""A constraint as the kernel's grammar, and the means to build it anew when its caches have grown too large."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from localgen import kernel
from localgen.constraints import term_store
from localgen.constraints.regex.tree import Expression, TokenReference
from localgen.constraints.term_store import TermStore, allowance
from localgen.errors import ConstraintError

# What a constraint is compiled for. "masks" is the fastest. With named rules there are two more: "names" keeps every
# rule apart, so that the one in force can be told, and "text" does so too but reads token references as their spelling.
Purpose = Literal["masks", "names", "text"]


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


class Linked:
    """A compiled grammar's machine, replaced by a fresh one whenever it or its term store has outgrown its limit.

    Match states keep the machine that they began with, so a replacement disturbs no one.
    """

    def __init__(
        self,
        compiled: CompiledGrammar,
        build: Callable[[], CompiledGrammar],
        link: Callable[[CompiledGrammar], kernel.Machine],
    ) -> None:
        self._build, self._link = build, link
        self._install(compiled)

    def _install(self, compiled: CompiledGrammar) -> None:
        machine = self._link(compiled)
        self._limit = self._memory(compiled, machine) + term_store.MACHINE_BYTES
        self.current = compiled, machine

    @staticmethod
    def _memory(compiled: CompiledGrammar, machine: kernel.Machine) -> int:
        return machine.memory() + compiled.store.memory()

    def start(self) -> tuple[CompiledGrammar, kernel.MatchState]:
        if self._memory(*self.current) > self._limit:
            with allowance(None):
                self._install(self._build())
        compiled, machine = self.current
        return compiled, kernel.MatchState(machine)
