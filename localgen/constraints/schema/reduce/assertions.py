"""The keywords that speak of a value directly, as one shape for each type; and the complement of that."""

from decimal import Decimal
from fractions import Fraction
from typing import Any

from localgen.constraints.regex.engines import parse_for_engine
from localgen.constraints.regex.parser import parse_regex
from localgen.constraints.regex.to_terms import search
from localgen.constraints.schema.read import formats
from localgen.constraints.schema.read.keywords import (
    BARE,
    DRAFT_4,
    DRAFT_2020,
    ENGINE,
    OF_ARRAYS,
    OF_NUMBERS,
    OF_OBJECTS,
    OF_STRINGS,
)
from localgen.constraints.schema.read.references import SchemaPlace
from localgen.constraints.schema.reduce import clauses
from localgen.constraints.schema.reduce.algebra import Algebra
from localgen.constraints.schema.reduce.shapes import (
    ANY_VALUE,
    ANYTHING,
    IMPOSSIBLE,
    ArrayShape,
    Bound,
    Clause,
    ItemTally,
    Keys,
    Node,
    NumberShape,
    ObjectShape,
    Shapes,
    StringShape,
    Test,
    opposites,
)
from localgen.constraints.schema.reduce.values import exact
from localgen.errors import ConstraintError
from localgen.kernel import ANY_TEXT, UNBOUNDED, as_count

_NULL, _BOOLEANS, _NONE = frozenset(["null"]), frozenset(["true", "false"]), frozenset[str]()
_ALL_TYPES = ("null", "boolean", "number", "string", "array", "object")
_ANY_NUMBER, _ANY_STRING = NumberShape(), StringShape()


def pattern_term(algebra: Algebra, source: str, place: SchemaPlace, *path: str, engine: str | None = None) -> int:
    def term() -> int:
        return search(algebra.terms, parse_for_engine(source, engine) if engine else parse_regex(source, ecma=True))

    try:
        return algebra.store.once(("pattern", source, engine), term)
    except ConstraintError as error:
        where = f", at character {error.column}" if error.column else ""
        raise place.error(f"in the pattern {source!r:.80}{where}: {error.reason}", *path) from None


def tuple_keywords(found: dict[str, Any]) -> tuple[str, str]:
    """The keywords for the leading items and for the rest, which 2020-12 renamed."""
    if isinstance(found.get("items"), list):
        return "items", "additionalItems"
    return "prefixItems", "items" if "items" in found or "prefixItems" not in found else "additionalItems"


def _counts(found: dict[str, Any], noun: str, least: int = 0) -> tuple[int, int]:
    most = found.get("max" + noun)
    return as_count(int(found.get("min" + noun, least))), UNBOUNDED if most is None else as_count(int(most))


class Assertions:
    def __init__(self, algebra: Algebra, place: SchemaPlace, found: dict[str, Any]) -> None:
        self.algebra, self.place, self.found = algebra, place, found
        named = found.get("type", _ALL_TYPES)
        self.types = [named] if isinstance(named, str) else list(named)
        if found.get("nullable") is True:
            self.types.append("null")
        self.constants = (_NULL if "null" in self.types else _NONE) | (_BOOLEANS if "boolean" in self.types else _NONE)
        self.format = found.get("format", "") if algebra.style.formats else ""

    def holding(self) -> Shapes:
        types, found, terms = self.types, self.found, self.algebra.terms
        number = _ANY_NUMBER if "number" in types or "integer" in types else None
        if number and not ("number" in types and OF_NUMBERS.isdisjoint(found)):
            number = self._number().meet(number, terms)
        string = _ANY_STRING if "string" in types else None
        if string and not OF_STRINGS.isdisjoint(found):
            string = self._string(True).meet(string, terms)
        return Shapes(
            self.constants,
            () if number is None else (number,),
            () if string is None else (string,),
            () if "array" not in types else ANY_VALUE.arrays if OF_ARRAYS.isdisjoint(found) else (self._array(),),
            () if "object" not in types else ANY_VALUE.objects if OF_OBJECTS.isdisjoint(found) else (self._object(),),
        )

    def failing(self) -> Shapes:
        types = self.types
        return Shapes(
            ANY_VALUE.constants - self.constants,
            self._other_numbers() if "number" in types or "integer" in types else ANY_VALUE.numbers,
            self._other_strings() if "string" in types else ANY_VALUE.strings,
            self._other_arrays() if "array" in types else ANY_VALUE.arrays,
            self._other_objects() if "object" in types else ANY_VALUE.objects,
        )

    def _bounds(self, inclusive: str, exclusive: str) -> list[Bound]:
        found, strict = self.found, self.found.get(exclusive)
        bounds = [Bound(exact(found[inclusive]), strict is True)] if inclusive in found else []
        return bounds if strict is None or isinstance(strict, bool) else [*bounds, Bound(exact(strict), True)]

    def _number(self) -> NumberShape:
        shapes = [NumberShape(low=bound) for bound in self._bounds("minimum", "exclusiveMinimum")]
        shapes += [NumberShape(high=bound) for bound in self._bounds("maximum", "exclusiveMaximum")]
        if "multipleOf" in self.found:
            shapes.append(NumberShape(step=Fraction(exact(self.found["multipleOf"]))))
        if self.format in formats.INTEGER_RANGES:
            low, high = formats.INTEGER_RANGES[self.format]
            shapes.append(NumberShape(Bound(Decimal(low), False), Bound(Decimal(high), False)))
        result = NumberShape()
        if "number" not in self.types or self.found.get(BARE):
            bare = self.place.dialect == DRAFT_4 or self.found.get(BARE)
            result = NumberShape(step=Fraction(1), integer=True, written="bare" if bare else None)
        for shape in shapes:
            result = result.meet(shape, self.algebra.terms) or NumberShape(values=frozenset())
        return result

    def _other_numbers(self) -> tuple[NumberShape, ...]:
        shape = self._number()
        if shape.values is not None:
            return ANY_VALUE.numbers
        others = [NumberShape(high=Bound(shape.low.value, not shape.low.strict))] if shape.low else []
        if shape.high:
            others.append(NumberShape(low=Bound(shape.high.value, not shape.high.strict)))
        if shape.written:
            others.append(NumberShape(written="pointed"))
        if shape.step:
            others.append(NumberShape(avoided_steps=frozenset([shape.step])))
        return tuple(others)

    def _string(self, positive: bool) -> StringShape:
        store = self.algebra.store
        parts = [(formats.valid if positive else formats.possibly_valid)(store, self.format)]
        if "pattern" in self.found:
            engine = self.found.get(ENGINE)
            parts.append(pattern_term(self.algebra, self.found["pattern"], self.place, "pattern", engine=engine))
        least, most = _counts(self.found, "Length")
        most = min(most, formats.LONGEST.get(self.format, most))
        return StringShape(store.terms.both(parts), least, most, preferred=formats.everyday(store, self.format))

    def _other_strings(self) -> tuple[StringShape, ...]:
        shape, terms = self._string(False), self.algebra.terms
        unmatched = terms.complement(shape.term)
        others = [] if terms.is_empty(unmatched) else [StringShape(unmatched)]
        if shape.least:
            others.append(StringShape(most=shape.least - 1))
        if shape.most != UNBOUNDED:
            others.append(StringShape(least=as_count(shape.most + 1)))
        return tuple(others)

    def _array(self) -> ArrayShape:
        algebra, place, found = self.algebra, self.place, self.found
        leading, others = tuple_keywords(found)
        if leading == "items" and place.dialect == DRAFT_2020:
            raise place.error("in draft 2020-12 a list of item schemas is called prefixItems", "items")
        prefix = tuple([algebra.node(place, leading, index) for index in range(len(found.get(leading, ())))])
        rest = algebra.node(place, others) if others in found else ANYTHING
        tallies = (
            (ItemTally(0, algebra.node(place, "contains"), *_counts(found, "Contains", 1)),)
            if "contains" in found
            else ()
        )
        return ArrayShape(prefix, rest, *_counts(found, "Items"), tallies, found.get("uniqueItems", False))

    def _other_arrays(self) -> tuple[ArrayShape, ...]:
        shape = self._array()
        others = [ArrayShape(most=shape.least - 1)] if shape.least else []
        if shape.most != UNBOUNDED:
            others.append(ArrayShape(least=as_count(shape.most + 1)))
        for index, node in enumerate(shape.prefix):
            others += [ArrayShape((*[ANYTHING] * index, way), least=index + 1) for way in opposites(node)]
        start = len(shape.prefix)
        for way in opposites(shape.rest):
            others.append(ArrayShape(least=start + 1, tallies=(ItemTally(start, way, 1, UNBOUNDED),) if way else ()))
        for tally in shape.tallies:
            if tally.least:
                others.append(ArrayShape(tallies=(ItemTally(0, tally.node, 0, tally.least - 1),)))
            if tally.most != UNBOUNDED:
                others.append(ArrayShape(tallies=(ItemTally(0, tally.node, as_count(tally.most + 1), UNBOUNDED),)))
        if shape.unique:
            others.append(ArrayShape(least=2, repeats=True))
        return tuple(others)

    def _object(self) -> ObjectShape:
        algebra, place, found, terms = self.algebra, self.place, self.found, self.algebra.terms
        names = tuple(found.get("properties", ()))
        properties = tuple(algebra.members(place, "properties")) if names else ()
        patterns = []
        for source in found.get("patternProperties", ()):
            keys = Keys(pattern_term(algebra, source, place, "patternProperties", source))
            patterns.append((keys, algebra.node(place, "patternProperties", source)))
        if "additionalProperties" in found:
            unmatched = terms.complement(terms.either([keys.term for keys, _ in patterns])) if patterns else ANY_TEXT
            patterns.append((Keys(unmatched, frozenset(names)), algebra.node(place, "additionalProperties")))
        invited = tuple([keys for keys, node in patterns if node != IMPOSSIBLE]) if patterns else ()
        if "propertyNames" in found:
            strings = algebra.shapes(algebra.node(place, "propertyNames")).strings
            allowed = terms.either([shape.language(terms) for shape in strings])
            if allowed != ANY_TEXT:
                patterns.append((Keys(terms.complement(allowed)), IMPOSSIBLE))

        tag = found["discriminator"].get("propertyName") if isinstance(found.get("discriminator"), dict) else None
        implications: list[Clause] = []
        if "dependencies" in found or "dependentRequired" in found:
            dependencies = self._dependencies()
            implications = [((name, None), (needed, ANYTHING)) for name, needed in dependencies]
            names = tuple(dict.fromkeys(names + tuple(needed for _, needed in dependencies)))
        return ObjectShape(
            properties,
            tuple(patterns),
            tuple(dict.fromkeys(found.get("required", ()))),
            *_counts(found, "Properties"),
            tuple(implications),
            declared=names,
            invited=invited,
            tags=(tag,) if isinstance(tag, str) else (),
            lists_keys="properties" in found or bool(invited and "patternProperties" in found),
        )

    def _dependencies(self) -> list[tuple[str, str]]:
        listed = (*self.found.get("dependencies", {}).items(), *self.found.get("dependentRequired", {}).items())
        return [(name, other) for name, needs in listed if isinstance(needs, list) for other in needs if other != name]

    def _other_objects(self) -> tuple[ObjectShape, ...]:
        shape = self._object()
        tests: list[Test] = [(name, None) for name in self.found.get("required", ())]
        demands: list[tuple[str | Keys, Node]] = [*shape.properties, *shape.patterns]
        tests += [(key, way) for key, node in demands for way in opposites(node)]
        others = [ObjectShape(clauses=(tuple(dict.fromkeys(tests)),))] if tests else []
        others += [ObjectShape(((needed, IMPOSSIBLE),), required=(name,)) for name, needed in self._dependencies()]
        if shape.least:
            others.append(ObjectShape(most=shape.least - 1))
        if shape.most != UNBOUNDED:
            others.append(ObjectShape(least=as_count(shape.most + 1)))
        return clauses.fold(others)
