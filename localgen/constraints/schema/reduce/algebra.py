"""Reduces nodes to shapes, and intersects and unites shapes."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

from localgen import kernel
from localgen.constraints.schema.read import keywords
from localgen.constraints.schema.read.references import Documents, SchemaPlace
from localgen.constraints.schema.reduce import clauses
from localgen.constraints.schema.reduce.shapes import (
    ANY_VALUE,
    ANYTHING,
    IMPOSSIBLE,
    NO_VALUE,
    TRUE,
    ArrayShape,
    Claim,
    Node,
    NumberShape,
    ObjectShape,
    Shapes,
    StringShape,
    conjoin,
    node_of,
)
from localgen.constraints.schema.style import Style
from localgen.constraints.term_store import TermStore
from localgen.errors import ConstraintError

S = TypeVar("S", NumberShape, StringShape, ArrayShape, ObjectShape)

_DEEPEST_LOOK = 4  # How many levels of members are examined to drop a shape early.
_FEW_SHAPES = 16  # Up to this many, a union is clearer left as it is than folded into clauses.
TOO_COMPLEX = "this schema is too complex: its alternatives multiply into more cases than can be enforced"


class _Busy(Exception):
    """A look ahead has come back to a schema that is still being reduced."""


class Algebra:
    def __init__(
        self,
        store: TermStore,
        documents: Documents,
        style: Style,
        reduce: Callable[[SchemaPlace, "Algebra", bool], Shapes],
    ) -> None:
        self._reduce_subschema = reduce
        self.store, self.terms, self.documents, self.style = store, store.terms, documents, style
        self.places: dict[Claim, SchemaPlace] = {}
        self.single_values: dict[Claim, Any] = {}
        self.ignored: dict[tuple[str, str], tuple[Any, int]] = {}
        self._atoms: dict[Hashable, Claim] = {}
        self._reducers: dict[Claim, Callable[[Algebra, bool], Shapes]] = {}
        self._shapes: dict[Node, Shapes] = {ANYTHING: ANY_VALUE, IMPOSSIBLE: NO_VALUE}
        self._emptiness: dict[Node, tuple[bool, int]] = {ANYTHING: (False, 0), IMPOSSIBLE: (True, 0)}
        self._reducing: dict[Claim, int] = {}
        self._look_depth = 0
        store.adopt(self.places, self._atoms, self._reducers, self._shapes, self._emptiness, documents.targets)

    def atom(self, key: Hashable, reduce: Callable[["Algebra", bool], Shapes]) -> Claim:
        """`reduce` gives the atom's shapes or, given False, those of its negation."""
        if key not in self._atoms:
            self._reducers[self._new_claim(key)] = reduce
        return self._atoms[key]

    def _new_claim(self, key: Hashable) -> Claim:
        self._atoms[key] = claim = len(self._atoms) + TRUE + 1
        return claim

    def claim(self, place: SchemaPlace) -> Claim:
        schema = place.schema
        if not isinstance(schema, dict):
            if isinstance(schema, bool):
                return TRUE if schema else -TRUE
            raise place.error(f"expected a schema (an object, true or false), not {schema!r:.40}")
        if not schema:
            return TRUE
        key = (id(schema), place.scope) if place.scope else id(schema)
        if (claim := self._atoms.get(key)) is None:
            kernel.spend_freely(100)
            self.places[claim := self._new_claim(key)] = place
        return claim

    def node(self, place: SchemaPlace, *path: str | int) -> Node:
        return node_of(self.claim(self.documents.child(place, *path) if path else place))

    def members(self, place: SchemaPlace, keyword: str) -> list[tuple[str, Node]]:
        """Of a keyword whose value is an object of schemas."""
        return [(name, node_of(self.claim(member))) for name, member in self.documents.members(place, keyword)]

    def keywords(self, place: SchemaPlace) -> dict[str, Any]:
        """The keywords in force, each checked."""
        active, ignored = keywords.in_force(place.schema, place.dialect)
        for name, value in active.items():
            if reason := keywords.fault(name, value):
                raise place.error(reason, name)
            if (
                value is True
                and name.startswith("exclusive")
                and keywords.DRAFT_4 < place.dialect < keywords.UNDECLARED
            ):
                raise place.error(f"after draft 4, {name} is the bound itself: a number", name)
        for name in ignored:
            self.ignored[place.pointer, name] = place.schema[name], place.dialect
        return active

    def pointer(self, node: Node) -> str | None:
        for sign in (1, -1):
            for claim in node:
                if sign * claim in self.places:
                    return self.places[sign * claim].pointer
        return None

    def shapes(self, node: Node) -> Shapes:
        if (known := self._shapes.get(node)) is not None:
            return known
        if len(node) == 1:
            result = self._reduce(node[0])
        else:
            # Nodes mostly grow by one claim at a time.
            result, claims = (self._shapes[node[:-1]], node[-1:]) if node[:-1] in self._shapes else (ANY_VALUE, node)
            for claim in sorted(claims, key=lambda claim: claim < 0):
                if claim < 0 and len(node) < _FEW_SHAPES:
                    result = self.subtract(result, -claim)
                elif result != NO_VALUE:
                    result = self.meet(result, self.shapes((claim,)))
        self._shapes[node] = result
        return result

    def _reduce(self, claim: Claim) -> Shapes:
        if claim in self._reducing:
            if self._reducing[claim] < self._look_depth:
                raise _Busy
            reason = "this schema refers to itself without going into a property or an item, so it has no meaning"
            raise ConstraintError(reason, pointer=self.pointer((claim,)))
        self._reducing[claim] = self._look_depth
        try:
            kernel.spend(400)
            if place := self.places.get(abs(claim)):
                return self._reduce_subschema(place, self, claim > 0)
            return self._reducers[abs(claim)](self, claim > 0)
        except kernel.TooComplex:
            raise ConstraintError(TOO_COMPLEX, pointer=self.pointer(tuple(self._reducing)) or "") from None
        finally:
            del self._reducing[claim]

    def is_empty(self, node: Node) -> bool:
        """True only if no value fits. False may just mean that this took too deep a look to see."""
        verdict, depth = self._emptiness.get(node, (False, _DEEPEST_LOOK))
        if verdict or depth <= self._look_depth:
            return verdict
        self._emptiness[node] = (False, self._look_depth)
        self._look_depth += 1
        try:
            verdict = self.has_no_value(self.shapes(node))
        except _Busy:
            del self._emptiness[node]
            return False
        finally:
            self._look_depth -= 1
        self._emptiness[node] = (verdict, self._look_depth)
        return verdict

    def has_no_value(self, shapes: Shapes) -> bool:
        if shapes.constants or shapes.numbers or shapes.strings:
            return False
        return not any(map(self.settle, shapes.arrays)) and not any(map(self.settle, shapes.objects))

    def settle(self, shape: S) -> S | None:
        """The shape made simpler in the light of its members, or None if they rule it out."""
        if isinstance(shape, ObjectShape):
            return clauses.simplify(shape, self.terms, self.is_empty)
        if isinstance(shape, ArrayShape):
            items = [*shape.prefix, shape.rest]
            if any(map(self.is_empty, items[: shape.least])):
                return None
            for tally in shape.tallies:
                if tally.least and all(self.is_empty(conjoin(item, tally.node)) for item in items):
                    return None
        return shape

    def meet(self, a: Shapes, b: Shapes) -> Shapes:
        if a == ANY_VALUE or b == ANY_VALUE:
            return b if a == ANY_VALUE else a
        objects = self._product(a.objects, b.objects, ANY_VALUE.objects)
        if len(objects) > max(_FEW_SHAPES, len(a.objects) + len(b.objects)):
            folded = self._product(a.objects, clauses.fold(b.objects), ANY_VALUE.objects)
            objects = min(objects, folded, key=len)
        return Shapes(
            a.constants & b.constants,
            self._product(a.numbers, b.numbers, ANY_VALUE.numbers),
            self._product(a.strings, b.strings, ANY_VALUE.strings),
            self._product(a.arrays, b.arrays, ANY_VALUE.arrays),
            objects,
        )

    def _product(self, left: tuple[S, ...], right: tuple[S, ...], everything: tuple[S, ...]) -> tuple[S, ...]:
        if not left or right == everything:
            return left
        if not right or left == everything:
            return right
        result: dict[S, None] = {}
        for a in left:
            kernel.spend(len(right) * (250 + 5 * size(a)) + 5 * sum(map(size, right)))
            met = [shape for b in right if (shape := a.meet(b, self.terms)) is not None]
            if a in met:  # It lies within one alternative, so the others add nothing.
                met = [a]
            elif len(right) > 1 or len(left) > 1:
                met = [settled for shape in met if (settled := self.settle(shape)) is not None]
            result.update(dict.fromkeys(met))
        return tuple(result)

    def subtract(self, shapes: Shapes, claim: Claim) -> Shapes:
        """Negation is costly, so it is kept from the shapes that the claim cannot hold for anyway."""
        if abs(claim) == TRUE:
            return NO_VALUE if claim == TRUE else shapes
        other = self.shapes((claim,))
        apart: list[Any] = [shapes.constants - other.constants]
        touched: list[Any] = [frozenset()]
        for mine, theirs in zip(shapes[1:], other[1:], strict=True):
            overlapping = [shape for shape in mine if self._overlaps(shape, theirs)]
            apart.append(tuple(shape for shape in mine if shape not in overlapping))
            touched.append(tuple(overlapping))
        if not any(touched):
            return Shapes(*apart)
        return self.unite([Shapes(*apart), self.meet(Shapes(*touched), self.shapes((-claim,)))])

    def _overlaps(self, shape: Any, others: tuple[Any, ...]) -> bool:
        for other in others:
            kernel.spend(250 + 5 * (size(shape) + size(other)))
            if (met := shape.meet(other, self.terms)) is not None and self.settle(met) is not None:
                return True
        return False

    def unite(self, alternatives: Iterable[Shapes]) -> Shapes:
        listed = list(alternatives)
        if len(listed) == 1:
            return listed[0]
        kernel.spend(100 * len(listed))
        return Shapes(
            frozenset().union(*(shapes.constants for shapes in listed)),
            _union([shape for shapes in listed for shape in shapes.numbers], NumberShape()),
            _union([shape for shapes in listed for shape in shapes.strings], StringShape()),
            _union([shape for shapes in listed for shape in shapes.arrays], ArrayShape()),
            _union([shape for shapes in listed for shape in shapes.objects], ObjectShape()),
        )


def size(shape: Any) -> int:
    return sum([len(part) for part in shape if isinstance(part, (tuple, frozenset))])


def _union(shapes: list[S], everything: S) -> tuple[S, ...]:
    if everything in shapes:
        return (everything,)
    result: dict[Any, set[Any]] = {}
    for shape in shapes:  # Sets of values that differ in nothing else become one.
        members = getattr(shape, "values", None)
        result.setdefault(shape._replace(values=None) if members else shape, set()).update(members or ())  # type: ignore[call-arg]
    whole = {shape for shape in shapes if not getattr(shape, "values", None)}
    return tuple(key if key in whole else key._replace(values=frozenset(members)) for key, members in result.items())
