"""Turns nodes into rules of the kernel's grammar."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

from localgen import kernel
from localgen.constraints.form import Form
from localgen.constraints.schema import lists, records, values
from localgen.constraints.schema.algebra import TOO_COMPLEX, Algebra
from localgen.constraints.schema.keywords import LARGEST_MINIMUM
from localgen.constraints.schema.numerals import Numerals
from localgen.constraints.schema.shapes import ANY_STRING, Node, NumberShape, Shapes, StringShape, conjoin
from localgen.errors import ConstraintError
from localgen.kernel import Spelling


class Lowering:
    def __init__(self, algebra: Algebra, counting: frozenset[Node] = frozenset()) -> None:
        self.algebra, self.terms, self.style = algebra, algebra.terms, algebra.style
        self.grammar = kernel.Grammar(self.terms)
        self.grammar.set_layout(*algebra.workspace.once(self.style, lambda: self.style.layout(self.terms)))
        self.counting = counting  # The nodes whose values an outer lowering is counting.
        self.matching = False  # Set once a text is under way, when it is too late to refuse anything.
        self.mentions: list[str] = []
        self._labels: dict[int, str] = {}
        self._rules: dict[Node, int] = {}
        self._nodes: dict[int, Node] = {}
        self._pending: list[Node] = []

    def form(self, node: Node) -> Form:
        root = self.grammar.reserve()
        self.grammar.sequence(root, [self.rule(node, "#")])
        self._lower_pending()
        return Form(
            self.algebra.workspace,
            self.grammar,
            root,
            self._labels,
            exclude=self._exclude,
            mentions=self.mentions,
            why_empty=partial(self._why_empty, node),
        )

    def rule(self, node: Node, outer_label: str) -> int:
        if node not in self._rules:
            self._rules[node] = rule = self.grammar.reserve()
            self._nodes[rule] = node
            pointer = self.algebra.pointer(node)
            self._labels[rule] = outer_label if pointer is None else pointer if "#" in pointer else "#" + pointer
            self._pending.append(node)
        return self._rules[node]

    def mention(self, texts: frozenset[str] | list[str]) -> None:
        if not self.style.flexible and not self.matching:
            self.mentions.append(json.dumps("".join(texts), ensure_ascii=False))

    def _lower_pending(self) -> None:
        while self._pending:
            node = self._pending[-1]
            place = len(self._pending) - 1
            try:
                self._lower(self._rules[node], self.algebra.shapes(node))
            except kernel.TooComplex:
                raise ConstraintError(TOO_COMPLEX, pointer=self._labels[self._rules[node]].removeprefix("#")) from None
            del self._pending[place]  # Only now, so that a Ctrl-C while matching leaves no rule undefined.

    def _lower(self, rule: int, shapes: Shapes) -> None:
        grammar, label = self.grammar, self._labels[rule]
        kernel.spend(300)
        if shapes == ANY_STRING:  # By far the commonest.
            grammar.text(rule, kernel.ANY_TEXT, Spelling.FREE)
            return
        shapes = _writable(shapes)
        texts = [(self.terms.words(sorted(shapes.constants)), Spelling.RAW)] if shapes.constants else []
        texts += [(term, Spelling.RAW) for shape in shapes.numbers for term in self._numerals(shape, label)]
        texts += map(self._string, shapes.strings)
        definitions: list[tuple[Callable[..., None], tuple[object, ...]]] = [(grammar.text, text) for text in texts]
        definitions += [(grammar.list, made) for shape in shapes.arrays if (made := lists.lower(self, shape, label))]
        definitions += [
            (grammar.record, laid) for shape in shapes.objects if (laid := records.lower(self, shape, label))
        ]
        options = [rule] if len(definitions) == 1 else [grammar.reserve() for _ in definitions]
        for option, (define, arguments) in zip(options, definitions, strict=True):
            self._labels[option] = label
            define(option, *arguments)
        if len(definitions) != 1:
            grammar.choice(rule, options)

    def _numerals(self, shape: NumberShape, label: str) -> list[int]:
        once, flexible = self.algebra.workspace.once, self.style.flexible
        numerals = once(("numerals", flexible), lambda: Numerals(self.terms, flexible))
        if shape.values is not None or shape.excluded:  # 1 equals 1.0, so a cache would mix up their spellings.
            return numerals.spellings(shape)
        try:
            return once((shape, flexible), lambda: numerals.spellings(shape))
        except kernel.TooComplex:
            if not (shape.step or shape.avoided_steps):
                raise
            reason = (
                "a multipleOf that must not hold (under not, oneOf or if) is too large to enforce; narrow the bounds"
            )
            raise ConstraintError(reason, pointer=label.removeprefix("#")) from None

    def _string(self, shape: StringShape) -> tuple[int, Spelling]:
        term = shape.language(self.terms)
        self.terms.is_empty(term)  # Any explosion happens here, where the place is known.
        if not self.style.flexible and not self.terms.is_empty(everyday := self.terms.both([term, shape.preferred])):
            term = everyday
        if shape.values:
            self.mention(shape.values)
        if self.style.flexible or (shape.values is None and shape.term == kernel.ANY_TEXT):
            return term, Spelling.FREE
        return term, Spelling.PORTABLE if shape.values is None else Spelling.CANONICAL

    def _exclude(self, rule: int, seen: list[bytes]) -> int:
        """The kernel calls this after each item of a unique array, for the values that remain."""
        self.matching = True
        narrowed = self.rule(conjoin(self._nodes[rule], values.other_than(seen, self.algebra)), self._labels[rule])
        self._lower_pending()
        return narrowed

    def _why_empty(self, node: Node, machine: kernel.Machine) -> ConstraintError:
        """Follows required members down to the one that nothing fits."""

        def is_empty(member: Node) -> bool:
            rule = self._rules.get(member)
            return self.algebra.is_empty(member) if rule is None else not machine.can_match(rule)

        trail, detail = [node], ""
        while True:
            shapes = self.algebra.shapes(trail[-1])
            needed = [(f"its items at index {i}", a.item(i)) for a in shapes.arrays for i in range(min(a.least, 8))]
            for shape in shapes.objects:
                named = dict(shape.properties)
                needed += [
                    (f"the required key {name!r}", shape.value(name, named, self.terms)) for name in shape.required
                ]
            empty = [(what, member) for what, member in needed if is_empty(member)]
            if not empty or len(shapes.arrays + shapes.objects) > 1:
                break
            what, member = empty[0]
            if member in trail or self.algebra.pointer(member) is None:
                detail = f"{what} would have to nest for ever" if member in trail else f"{what} is not allowed"
                break
            trail.append(member)
        if not detail:
            places = [self.algebra.places[claim] for claim in trail[-1] if claim in self.algebra.places]
            names = dict.fromkeys(name for place in places for name in self.algebra.keywords(place))
            detail = f"nothing meets all of {', '.join(names)}" if names else "it is false"
        return ConstraintError(
            f"no value satisfies this schema: {detail}", pointer=self.algebra.pointer(trail[-1]) or ""
        )


def _writable(shapes: Shapes) -> Shapes:
    """Leaves out what no output is long enough for, such as the negation of a vast maxLength."""
    parts: list[Any] = [shapes.strings, shapes.arrays, shapes.objects]
    if not any(parts) or all(shape.least <= LARGEST_MINIMUM for part in parts for shape in part):
        return shapes
    parts = [tuple(shape for shape in part if shape.least <= LARGEST_MINIMUM) for part in parts]
    return Shapes(shapes.constants, shapes.numbers, *parts)
