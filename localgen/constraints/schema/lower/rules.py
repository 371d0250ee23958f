"""The rules of a grammar that is being built, one for each node."""

import itertools
import json
from collections.abc import Callable
from typing import Any

from localgen import kernel
from localgen.constraints.matching.compiled import CompiledGrammar
from localgen.constraints.schema.reduce.algebra import Algebra
from localgen.constraints.schema.reduce.shapes import Node

_MENTIONS_AT_ONCE = 4096

# For a node and a number: that many of its values, or [] if it has fewer. None while they are being looked for.
Counts = dict[tuple[Node, int], list[Any] | None]


class RuleTable:
    """Hands out a rule's id at once and leaves its definition pending, so that nodes may recurse."""

    def __init__(
        self,
        algebra: Algebra,
        counts: Counts,
        compile_apart: Callable[[Node, Counts], CompiledGrammar],
    ) -> None:
        self.algebra, self.terms, self.style = algebra, algebra.terms, algebra.style
        self.grammar = kernel.Grammar(self.terms)
        self.grammar.set_layout(algebra.store.once(self.style, lambda: self.style.layout(self.terms)))
        self.compile_apart = compile_apart  # Gives a node a grammar of its own, in which to count its values.
        self.counts = counts  # Shared with those grammars.
        self.mentions: list[str] = []
        self.counted_sets: list[int] = []
        self.labels: dict[int, str] = {}
        self.ids: dict[Node, int] = {}
        self.pending: list[Node] = []
        algebra.store.adopt(self.labels, self.ids)

    def rule(self, node: Node, outer_label: str) -> int:
        if (rule := self.ids.get(node)) is None:
            self.ids[node] = rule = self.grammar.reserve()
            pointer = self.algebra.pointer(node)
            self.labels[rule] = outer_label if pointer is None else pointer if "#" in pointer else "#" + pointer
            self.pending.append(node)
        return rule

    def mention(self, texts: frozenset[str] | list[str]) -> None:
        unread = iter(() if self.style.flexible else texts)
        while some := list(itertools.islice(unread, _MENTIONS_AT_ONCE)):
            kernel.spend_freely(5 * len(some))
            self.mentions.append(json.dumps("".join(some), ensure_ascii=False))
