"""unevaluatedProperties and unevaluatedItems.

What counts as evaluated depends on which subschemas hold. So values are split into cases by that, and within a
case the keywords are just additionalProperties and items.
"""

from functools import partial
from typing import NamedTuple

from localgen.constraints.schema.read.keywords import DRAFT_2020
from localgen.constraints.schema.reduce.algebra import Algebra
from localgen.constraints.schema.reduce.applicators import REFERENCES, Applicators, with_key, without_key
from localgen.constraints.schema.reduce.assertions import pattern_term, tuple_keywords
from localgen.constraints.schema.reduce.shapes import (
    ANY_VALUE,
    ANYTHING,
    IMPOSSIBLE,
    ArrayShape,
    Claim,
    ItemTally,
    Keys,
    ObjectShape,
    Shapes,
    node_of,
)
from localgen.kernel import ANY_TEXT, UNBOUNDED, spend


class _Evaluated(NamedTuple):
    names: frozenset[str] = frozenset()
    patterns: frozenset[int] = frozenset()
    leading: int = 0
    contained: frozenset[Claim] = frozenset()

    def plus(self, other: "_Evaluated") -> "_Evaluated":
        leading = max(self.leading, other.leading)
        return _Evaluated(
            self.names | other.names, self.patterns | other.patterns, leading, self.contained | other.contained
        )


_Cases = list[tuple[Shapes, _Evaluated]]


def restrict(schema: Applicators, shapes: Shapes, positive: bool) -> Shapes:
    """`shapes` are those of the schema, or of its negation, without the two keywords."""
    algebra, found = schema.algebra, schema.found
    has_keys, has_items = "unevaluatedProperties" in found, "unevaluatedItems" in found
    valid = shapes if positive else ANY_VALUE
    concerned = Shapes(arrays=valid.arrays if has_items else (), objects=valid.objects if has_keys else ())
    results = [shapes]
    if positive:
        results = [
            shapes._replace(arrays=() if has_items else shapes.arrays, objects=() if has_keys else shapes.objects)
        ]
    for case, evaluated in _split(schema, [(concerned, _Evaluated())], outermost=True):
        demand = Shapes(
            arrays=_items(schema, evaluated, positive) if case.arrays else (),
            objects=_keys(schema, evaluated, positive) if case.objects else (),
        )
        results.append(algebra.meet(case, demand))
    return algebra.unite(results)


def _keys(schema: Applicators, evaluated: _Evaluated, positive: bool) -> tuple[ObjectShape, ...]:
    terms, claim = schema.algebra.terms, schema.claim("unevaluatedProperties")
    keys = Keys(terms.complement(terms.either(list(evaluated.patterns))), evaluated.names)
    if positive:
        return (
            ObjectShape(patterns=((keys, node_of(claim)),), invited=() if node_of(claim) == IMPOSSIBLE else (keys,)),
        )
    return (ObjectShape(clauses=(((keys, node_of(-claim)),),)),)


def _items(schema: Applicators, evaluated: _Evaluated, positive: bool) -> tuple[ArrayShape, ...]:
    if evaluated.leading == UNBOUNDED:
        return ANY_VALUE.arrays if positive else ()
    claims = (schema.claim("unevaluatedItems"), *sorted(evaluated.contained))
    claim = schema.algebra.atom(("any of", claims), partial(_any_of, claims))
    if positive:
        return (ArrayShape((ANYTHING,) * evaluated.leading, (claim,)),)
    return (ArrayShape(tallies=(ItemTally(evaluated.leading, (-claim,), 1, UNBOUNDED),)),)


def _any_of(claims: tuple[Claim, ...], algebra: Algebra, positive: bool) -> Shapes:
    if positive:
        return algebra.unite(algebra.shapes(node_of(claim)) for claim in claims)
    result = ANY_VALUE
    for claim in claims:
        result = algebra.subtract(result, claim)
    return result


def _split(schema: Applicators, cases: _Cases, outermost: bool = False) -> _Cases:
    """Adds what a schema evaluates, supposing that it holds."""
    algebra, found = schema.algebra, schema.found
    own = _own(schema, outermost)
    cases = [(shapes, evaluated.plus(own)) for shapes, evaluated in cases]
    for keyword in (*REFERENCES, "allOf"):
        for claim in schema.conjuncts(keyword) if keyword in found else ():
            cases = _within(algebra, claim, cases)
    for claim in schema.arms("anyOf") + schema.arms("oneOf"):
        cases = _holding(algebra, claim, cases) + _failing(algebra, claim, cases)
    if "if" in found:
        met, unmet = _holding(algebra, schema.claim("if"), cases), _failing(algebra, schema.claim("if"), cases)
        cases = _within(algebra, schema.claim("then"), met) + _within(algebra, schema.claim("else"), unmet)
    for name, claim in schema.dependents():
        present, absent = _narrowed(algebra, cases, with_key(name)), _narrowed(algebra, cases, without_key(name))
        cases = _within(algebra, claim, present) + absent
    return cases


def _within(algebra: Algebra, claim: Claim, cases: _Cases) -> _Cases:
    spend(500 * len(cases))
    return _split(Applicators(algebra, algebra.places[claim]), cases) if cases and claim in algebra.places else cases


def _possible(algebra: Algebra, cases: _Cases) -> _Cases:
    return [(shapes, evaluated) for shapes, evaluated in cases if not algebra.has_no_value(shapes)]


def _narrowed(algebra: Algebra, cases: _Cases, demand: Shapes) -> _Cases:
    return _possible(algebra, [(algebra.meet(shapes, demand), evaluated) for shapes, evaluated in cases])


def _holding(algebra: Algebra, claim: Claim, cases: _Cases) -> _Cases:
    return _within(algebra, claim, _narrowed(algebra, cases, algebra.shapes(node_of(claim))))


def _failing(algebra: Algebra, claim: Claim, cases: _Cases) -> _Cases:
    return _possible(algebra, [(algebra.subtract(shapes, claim), evaluated) for shapes, evaluated in cases])


def _own(schema: Applicators, outermost: bool) -> _Evaluated:
    found, place = schema.found, schema.place
    patterns = {pattern_term(schema.algebra, source, place) for source in found.get("patternProperties", ())}
    if "additionalProperties" in found or ("unevaluatedProperties" in found and not outermost):
        patterns = {ANY_TEXT}
    leading, others = tuple_keywords(found)
    every_item = others in found or ("unevaluatedItems" in found and not outermost)
    contained = [schema.claim("contains")] if "contains" in found and place.dialect >= DRAFT_2020 else []
    return _Evaluated(
        frozenset(found.get("properties", ())),
        frozenset(patterns),
        UNBOUNDED if every_item else len(found.get(leading, ())),
        frozenset(contained),
    )
