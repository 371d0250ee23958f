"""Joins a schema's own assertions with the subschemas that it applies to the same value: allOf, not, $ref, ..."""

import itertools
from collections import Counter
from collections.abc import Hashable
from typing import Any

from localgen.constraints.schema.read.references import SchemaPlace
from localgen.constraints.schema.reduce import clauses
from localgen.constraints.schema.reduce.algebra import Algebra
from localgen.constraints.schema.reduce.assertions import Assertions
from localgen.constraints.schema.reduce.shapes import (
    ANY_VALUE,
    IMPOSSIBLE,
    NO_VALUE,
    TRUE,
    Claim,
    NumberShape,
    ObjectShape,
    Shapes,
    StringShape,
    conjoin,
    node_of,
)
from localgen.constraints.schema.reduce.values import identity, one_of_values
from localgen.kernel import spend

REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_IN_PLACE = frozenset(
    (*REFERENCES, "allOf", "anyOf", "oneOf", "not", "if", "enum", "const", "dependencies", "dependentSchemas")
)
_ONLY_IN_PLACE = _IN_PLACE - {"dependencies"}
SCALARS = ("string", "integer", "number", "boolean", "null")


def with_key(name: str) -> Shapes:
    return Shapes(objects=(ObjectShape(required=(name,)),))


def without_key(name: str) -> Shapes:
    return ANY_VALUE._replace(objects=(ObjectShape(((name, IMPOSSIBLE),)),))


class Applicators:
    def __init__(self, algebra: Algebra, place: SchemaPlace) -> None:
        self.algebra, self.place = algebra, place
        self.found: dict[str, Any] = algebra.keywords(place)

    def claim(self, *path: str | int) -> Claim:
        return self.algebra.claim(self.algebra.documents.child(self.place, *path)) if path[0] in self.found else TRUE

    def arms(self, keyword: str) -> list[Claim]:
        return [self.claim(keyword, index) for index in range(len(self.found.get(keyword, ())))]

    def conjuncts(self, keyword: str) -> list[Claim]:
        """What a keyword demands outright."""
        algebra, value = self.algebra, self.found[keyword]
        if keyword in REFERENCES:
            return [algebra.claim(algebra.documents.referred(self.place, keyword))]
        if keyword in ("enum", "const"):
            return [one_of_values(algebra, value if keyword == "enum" else [value])]
        return self.arms(keyword) if keyword == "allOf" else []

    def dependents(self) -> list[tuple[str, Claim]]:
        return [
            (name, self.claim(keyword, name))
            for keyword in ("dependencies", "dependentSchemas")
            for name, value in self.found.get(keyword, {}).items()
            if not isinstance(value, list)
        ]

    def _shapes(self, claim: Claim) -> Shapes:
        return self.algebra.shapes(node_of(claim))

    def holding(self) -> Shapes:
        algebra, found = self.algebra, self.found
        if _IN_PLACE.isdisjoint(found):
            named = found.get("type")
            if named in SCALARS or (isinstance(named, list) and "object" not in named and "array" not in named):
                key = (repr(found), self.place.dialect, algebra.style)  # Most schemas are such, and few differ.
                return algebra.store.once(key, lambda: Assertions(algebra, self.place, found).holding())
            return Assertions(algebra, self.place, found).holding()
        own = ANY_VALUE if found.keys() <= _ONLY_IN_PLACE else Assertions(algebra, self.place, found).holding()
        result = ANY_VALUE if "properties" in found else own
        for keyword in found:  # In the order written, which becomes the order of the keys.
            if keyword == "properties":
                result = algebra.meet(result, own)
            for claim in self.conjuncts(keyword) if keyword in _IN_PLACE else ():
                result = algebra.meet(result, self._shapes(claim))
        if "anyOf" in found:
            result = algebra.meet(result, self._any_of(self.arms("anyOf")))
        if "oneOf" in found:
            result = self._exactly_one(result, self.arms("oneOf"))
        if "not" in found:
            result = algebra.subtract(result, self.claim("not"))
        if "if" in found and ("then" in found or "else" in found):
            result = algebra.meet(result, self._conditional(1))
        for name, claim in self.dependents():
            present = algebra.meet(with_key(name), self._shapes(claim))
            result = algebra.meet(result, algebra.unite([without_key(name), present]))
        return result

    def failing(self) -> Shapes:
        algebra, found = self.algebra, self.found
        ways = [Assertions(algebra, self.place, found).failing()]
        ways += [self._shapes(-claim) for keyword in found for claim in self.conjuncts(keyword)]
        for keyword in ("anyOf", "oneOf"):
            if keyword in found:
                ways.append(self._none_of(self.arms(keyword)))
        for first, second in itertools.combinations(self.arms("oneOf"), 2):
            if not algebra.is_empty(both := conjoin(node_of(first), node_of(second))):
                ways.append(algebra.shapes(both))
        if "not" in found:
            ways.append(self._shapes(self.claim("not")))
        if "if" in found:
            ways.append(self._conditional(-1))
        ways += [algebra.meet(with_key(name), self._shapes(-claim)) for name, claim in self.dependents()]
        result = algebra.unite(ways)
        return result._replace(objects=clauses.fold(result.objects))

    def _any_of(self, arms: list[Claim]) -> Shapes:
        result = self.algebra.unite(map(self._shapes, arms))
        if len(result.objects) > 1 and not any(shape.lists_keys for shape in result.objects):
            # Arms that only require keys say nothing of their order, and make one clause.
            asking = [shape._replace(declared=shape.declared + shape.required) for shape in result.objects]
            return result._replace(objects=clauses.fold(asking))
        return result

    def _none_of(self, arms: list[Claim]) -> Shapes:
        result = ANY_VALUE
        for arm in arms:
            result = self.algebra.meet(result, self._shapes(-arm))
        return result

    def _conditional(self, sign: int) -> Shapes:
        algebra, condition = self.algebra, self.claim("if")
        met = algebra.meet(self._shapes(condition), self._shapes(sign * self.claim("then")))
        unmet = algebra.subtract(self._shapes(sign * self.claim("else")), condition)
        # A condition tests keys; listing them is no reason to close the object, nor to drop them where it fails.
        tested = ObjectShape(
            declared=tuple(name for shape in self._shapes(condition).objects for name in shape.declared)
        )
        return algebra.unite([met, unmet._replace(objects=tuple(shape.asking(tested) for shape in unmet.objects))])

    def _exactly_one(self, context: Shapes, arms: list[Claim]) -> Shapes:
        algebra = self.algebra
        options = [algebra.meet(context, self._shapes(arm)) for arm in arms]
        if (listed := _once_only(options)) is not None:
            return listed
        tags = list(map(self._tags, options))
        for index, option in enumerate(options):
            spend(10 * len(arms))
            for other, arm in enumerate(arms):
                told_apart = any(tag.isdisjoint(tags[other].get(name, tag)) for name, tag in tags[index].items())
                if other != index and option != NO_VALUE and not told_apart:
                    option = algebra.subtract(option, arm)
            options[index] = option
        return algebra.unite(options)

    def _tags(self, option: Shapes) -> dict[str, frozenset[Hashable]]:
        """The required keys that list their values. Arms that differ in one are known to be apart."""
        if len(option.objects) != 1 or option != Shapes(objects=option.objects):
            return {}
        tags, shape = {}, option.objects[0]
        for name, node in shape.properties:
            for claim in node if name in shape.required else ():
                found = self.algebra.keywords(self.algebra.places[claim]) if claim in self.algebra.places else {}
                if listed := [found["const"]] if "const" in found else found.get("enum"):
                    tags[name] = frozenset(map(identity, listed))
        return tags


def _once_only(options: list[Shapes]) -> Shapes | None:
    """oneOf is a common way to give titles to the members of an enum, and then needs no comparing of pairs."""
    counts: Counter[tuple[int, Any]] = Counter()
    for option in options:
        scalars: list[NumberShape | StringShape] = [*option.numbers, *option.strings]
        if option.arrays or option.objects or any(s.values is None or getattr(s, "written", None) for s in scalars):
            return None
        members = {(0, constant) for constant in option.constants}
        counts.update(members | {(1 + isinstance(v, str), v) for shape in scalars for v in shape.values or ()})
    constants, numbers, strings = (frozenset(v for (k, v), n in counts.items() if n == 1 and k == i) for i in range(3))
    integer = all(shape.integer for option in options for shape in option.numbers)
    return Shapes(
        constants,
        (NumberShape(values=numbers, integer=integer),) if numbers else (),
        (StringShape(values=strings),) if strings else (),
    )
