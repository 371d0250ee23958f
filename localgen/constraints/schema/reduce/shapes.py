"""The normal form of a schema: for each JSON type, a union of shapes. Two shapes of a type meet in one."""

import math
from decimal import Decimal
from fractions import Fraction
from typing import Literal, NamedTuple, TypeVar

from localgen.kernel import ANY_TEXT, UNBOUNDED, Terms

T = TypeVar("T")

# A claim is the number of an atom (a subschema, or a set of values), negative if the atom must not hold.
# A node is all of its claims. Shapes name their members by nodes, and so stay finite where schemas recurse.
Claim = int
Node = tuple[Claim, ...]
TRUE: Claim = 1
ANYTHING: Node = ()
IMPOSSIBLE: Node = (-TRUE,)


def node_of(claim: Claim) -> Node:
    return ANYTHING if claim == TRUE else (claim,)


def conjoin(a: Node, b: Node) -> Node:
    if not a or not b or a == b:
        return a or b
    if IMPOSSIBLE in (a, b) or any(-claim in a for claim in b):
        return IMPOSSIBLE
    return a + tuple(claim for claim in b if claim not in a)


def opposites(node: Node) -> list[Node]:
    """The ways to fail a node."""
    return [node_of(-claim) for claim in node]


def _merged(a: tuple[T, ...], b: tuple[T, ...]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(a + b)) if a and b else a or b


class Bound(NamedTuple):
    value: Decimal
    strict: bool

    def mirrored(self) -> "Bound":
        return Bound(self.value.copy_negate(), self.strict)


class NumberShape(NamedTuple):
    low: Bound | None = None
    high: Bound | None = None
    step: Fraction | None = None
    avoided_steps: frozenset[Fraction] = frozenset()
    values: frozenset[Decimal] | None = None
    excluded: frozenset[Decimal] = frozenset()
    integer: bool = False  # The schema says "integer", so fixed styles write no point.
    written: Literal["bare", "pointed"] | None = None  # Draft 4 tells 1 from 1.0.

    def admits(self, value: Decimal) -> bool:
        low, high = self.low, self.high
        if low and (value < low.value or (low.strict and value == low.value)):
            return False
        if high and (value > high.value or (high.strict and value == high.value)):
            return False
        if self.step and Fraction(value) % self.step:
            return False
        return value not in self.excluded and all(Fraction(value) % step for step in self.avoided_steps)

    def meet(self, other: "NumberShape", terms: Terms) -> "NumberShape | None":
        if {self.written, other.written} == {"bare", "pointed"}:
            return None
        low = max(filter(None, (self.low, other.low)), default=None)
        high = min(filter(None, (self.high, other.high)), key=lambda b: (b.value, not b.strict), default=None)
        step = self.step or other.step
        if self.step and other.step:
            top = math.lcm(self.step.numerator, other.step.numerator)
            step = Fraction(top, math.gcd(self.step.denominator, other.step.denominator))
        avoided, excluded = self.avoided_steps | other.avoided_steps, self.excluded | other.excluded
        integer, written = self.integer or other.integer, self.written or other.written
        shape = NumberShape(low, high, step, avoided, None, excluded, integer, written)
        if (values := _common(self.values, other.values)) is not None:
            values = frozenset(filter(shape.admits, values))
            return NumberShape(values=values, integer=integer, written=written) if values else None
        if low and high and (low.value > high.value or (low.value == high.value and not shape.admits(low.value))):
            return None
        return None if step and any(step % coarser == 0 for coarser in avoided) else shape


def _common(a: frozenset[T] | None, b: frozenset[T] | None) -> frozenset[T] | None:
    return b if a is None else a if b is None else a & b


class StringShape(NamedTuple):
    term: int = ANY_TEXT
    least: int = 0
    most: int = UNBOUNDED
    values: frozenset[str] | None = None
    excluded: frozenset[str] = frozenset()
    preferred: int = ANY_TEXT  # The everyday forms of its formats. They do not affect what is valid.

    def meet(self, other: "StringShape", terms: Terms) -> "StringShape | None":
        least, most = max(self.least, other.least), min(self.most, other.most)
        term, excluded = terms.both([self.term, other.term]), self.excluded | other.excluded
        if (values := _common(self.values, other.values)) is not None:
            values = frozenset(v for v in values - excluded if least <= len(v) <= most and terms.matches(term, v))
            return StringShape(values=values) if values else None
        if terms.is_empty(terms.sized(term, least, most)):
            return None
        return StringShape(term, least, most, None, excluded, terms.both([self.preferred, other.preferred]))

    def language(self, terms: Terms) -> int:
        if self.values is not None:
            return terms.words(list(self.values))
        term = (
            terms.both([self.term, terms.complement(terms.words(list(self.excluded)))]) if self.excluded else self.term
        )
        return terms.sized(term, self.least, self.most)


class ItemTally(NamedTuple):
    """From index `start` on, between `least` and `most` items fit `node`."""

    start: int
    node: Node
    least: int
    most: int


class ArrayShape(NamedTuple):
    prefix: tuple[Node, ...] = ()
    rest: Node = ANYTHING
    least: int = 0
    most: int = UNBOUNDED
    tallies: tuple[ItemTally, ...] = ()
    unique: bool = False
    repeats: bool = False  # Some two items must be equal.

    def item(self, index: int) -> Node:
        return self.prefix[index] if index < len(self.prefix) else self.rest

    def meet(self, other: "ArrayShape", terms: Terms) -> "ArrayShape | None":
        least, most = max(self.least, other.least), min(self.most, other.most)
        prefix = tuple(conjoin(self.item(i), other.item(i)) for i in range(max(len(self.prefix), len(other.prefix))))
        rest = conjoin(self.rest, other.rest)
        if IMPOSSIBLE in (*prefix, rest):
            most = min(most, (*prefix, rest).index(IMPOSSIBLE))
        unique, repeats = self.unique or other.unique, self.repeats or other.repeats
        if least > most or (unique and repeats):
            return None
        return ArrayShape(prefix, rest, least, most, _merged(self.tallies, other.tallies), unique, repeats)


class Keys(NamedTuple):
    """The keys that match a term, but for some names."""

    term: int
    but: frozenset[str] = frozenset()

    def hold(self, name: str, terms: Terms) -> bool:
        return name not in self.but and (self.term == ANY_TEXT or terms.matches(self.term, name))


# This key, or one of these keys, is there and its value fits the node; with None for a node, the key is absent.
# The node has at most one claim.
Test = tuple[str | Keys, Node | None]
Clause = tuple[Test, ...]


class ObjectShape(NamedTuple):
    properties: tuple[tuple[str, Node], ...] = ()
    patterns: tuple[tuple[Keys, Node], ...] = ()
    required: tuple[str, ...] = ()
    least: int = 0
    most: int = UNBOUNDED
    clauses: tuple[Clause, ...] = ()  # In each, some test holds. This keeps choices between keys from multiplying.
    # The keys that the schema asks for, and not merely fails to forbid. They do not affect what is valid.
    declared: tuple[str, ...] = ()
    invited: tuple[Keys, ...] = ()
    lists_keys: bool = False
    tags: tuple[str, ...] = ()  # OpenAPI and Pydantic need a discriminator even where it is not required.

    def meet(self, other: "ObjectShape", terms: Terms) -> "ObjectShape | None":
        least, most = max(self.least, other.least), min(self.most, other.most)
        required = _merged(self.required, other.required)
        if max(least, len(required)) > most:
            return None
        properties = self.properties or other.properties
        if self.properties and other.properties:
            nodes = dict(self.properties)
            for name, node in other.properties:
                nodes[name] = conjoin(nodes.get(name, ANYTHING), node)
            properties = tuple(nodes.items())
        patterns, clauses = _merged(self.patterns, other.patterns), _merged(self.clauses, other.clauses)
        return ObjectShape(properties, patterns, required, least, most, clauses).asking(self).asking(other)

    def asking(self, other: "ObjectShape") -> "ObjectShape":
        """This shape, asking for the keys of another too."""
        if not (other.declared or other.invited or other.lists_keys or other.tags):
            return self
        declared, invited = _merged(self.declared, other.declared), _merged(self.invited, other.invited)
        lists_keys = self.lists_keys or other.lists_keys
        return ObjectShape(*self[:6], declared, invited, lists_keys, _merged(self.tags, other.tags))

    def value(self, name: str, named: dict[str, Node], terms: Terms) -> Node:
        """What a key's value must be. `named` is `properties` as a dict."""
        node = named.get(name, ANYTHING)
        for keys, demand in self.patterns:
            if keys.hold(name, terms):
                node = conjoin(node, demand)
        return node


class Shapes(NamedTuple):
    constants: frozenset[str] = frozenset()
    numbers: tuple[NumberShape, ...] = ()
    strings: tuple[StringShape, ...] = ()
    arrays: tuple[ArrayShape, ...] = ()
    objects: tuple[ObjectShape, ...] = ()


NO_VALUE = Shapes()
ANY_STRING = Shapes(strings=(StringShape(),))
ANY_VALUE = Shapes(
    frozenset(("null", "true", "false")), (NumberShape(),), (StringShape(),), (ArrayShape(),), (ObjectShape(),)
)
