"""A constraint as the kernel's grammar, and the means to build it anew when its caches have grown too large."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from localgen import kernel
from localgen.constraints import workspace as limits
from localgen.constraints.syntax.tree import Expression, TokenReference
from localgen.constraints.workspace import Workspace, allowance
from localgen.errors import ConstraintError

# "masks" is the fastest form. Grammars have two more: "names" keeps every rule apart, so that the one in force
# can be told, and "text" does so too but reads token references as their spelling.
Purpose = Literal["masks", "names", "text"]


def _no_exclusions(rule: int, seen: list[bytes]) -> int:
    raise AssertionError("only JSON has lists of distinct items")


@dataclass
class Form:
    workspace: Workspace
    grammar: kernel.Grammar
    root: int
    labels: dict[int, str] = field(default_factory=dict)
    token_references: Sequence[TokenReference] = ()
    exclude: Callable[[int, list[bytes]], int] = _no_exclusions
    # What the constraint asks for by name, and a vocabulary should therefore be able to spell.
    mentions: Sequence[str | Expression] = ()
    warnings: Callable[[], Sequence[str]] = tuple
    why_empty: Callable[[kernel.Machine], ConstraintError] = lambda _: ConstraintError("no text can match")

    @classmethod
    def of_term(cls, workspace: Workspace, term: int, mentions: Sequence[str | Expression]) -> "Form":
        grammar = kernel.Grammar(workspace.terms)
        root, text = grammar.reserve(), grammar.reserve()
        grammar.text(text, term, kernel.Spelling.RAW)
        grammar.sequence(root, [text])
        return cls(workspace, grammar, root, mentions=mentions)

    def link(self, reader: kernel.Reader, token_sets: Sequence[Sequence[int]] = ()) -> kernel.Machine:
        return kernel.Machine(self.grammar, self.root, reader, token_sets, self.exclude)

    def location(self, cursor: kernel.Cursor) -> str:
        rule = cursor.rule_in_force()
        return "" if rule is None else self.labels.get(rule, "")


class Linked:
    """A form's machine, replaced by a fresh one whenever it or its workspace has outgrown its limit.

    Cursors keep the machine that they began with, so a replacement disturbs no one.
    """

    def __init__(self, form: Form, build: Callable[[], Form], link: Callable[[Form], kernel.Machine]) -> None:
        self._build, self._link = build, link
        self._install(form)

    def _install(self, form: Form) -> None:
        machine = self._link(form)
        self._limit = self._memory(form, machine) + limits.MACHINE_BYTES
        self.current = form, machine

    @staticmethod
    def _memory(form: Form, machine: kernel.Machine) -> int:
        return machine.memory() + form.workspace.memory()

    def start(self) -> tuple[Form, kernel.Cursor]:
        if self._memory(*self.current) > self._limit:
            with allowance(None):
                self._install(self._build())
        form, machine = self.current
        return form, kernel.Cursor(machine)
