"""Finite sets of JSON values as shapes: enum and const."""

from collections.abc import Hashable
from decimal import Decimal
from functools import partial
from typing import Any

from localgen.constraints.schema.reduce.algebra import Algebra
from localgen.constraints.schema.reduce.shapes import (
    ANY_VALUE,
    ANYTHING,
    IMPOSSIBLE,
    ArrayShape,
    Claim,
    Keys,
    NumberShape,
    ObjectShape,
    Shapes,
    StringShape,
    Test,
)
from localgen.errors import ConstraintError
from localgen.kernel import ANY_TEXT, spend, spend_freely

DEEPEST_VALUE = 100
_CONSTANTS = {None: "null", True: "true", False: "false"}


def exact(number: float | Decimal) -> Decimal:
    """The decimal that the schema's author wrote, not the binary fraction nearest to it."""
    return Decimal(repr(number)) if isinstance(number, float) else Decimal(number)


def identity(value: Any, depth: int = 0) -> Hashable:
    """Equal for values that JSON Schema calls equal: 1 and 1.0 are, 1 and true are not."""
    if isinstance(value, str):
        spend_freely(5)
        return value
    spend(30)
    if depth > DEEPEST_VALUE:
        raise ConstraintError(f"a value in enum or const is nested more than {DEEPEST_VALUE} levels deep")
    if isinstance(value, list):
        return ("array", *[identity(item, depth + 1) for item in value])
    if isinstance(value, dict):
        return ("object", frozenset([(key, identity(member, depth + 1)) for key, member in value.items()]))
    return (_CONSTANTS[value],) if value is None or isinstance(value, bool) else exact(value)


def one_of_values(algebra: Algebra, members: list[Any]) -> Claim:
    claim = algebra.atom(frozenset(map(identity, members)), partial(_reduce, members))
    if len(members) == 1:
        algebra.single_values[claim] = members[0]
    return claim


def _reduce(members: list[Any], algebra: Algebra, positive: bool) -> Shapes:
    spend(20 * len(members))
    if positive and set(map(type, members)) == {str}:
        return Shapes(strings=(StringShape(values=frozenset(members)),))
    constants = frozenset(_CONSTANTS[v] for v in members if v is None or isinstance(v, bool))
    numbers = frozenset(exact(v) for v in members if type(v) in (int, float, Decimal))
    strings = frozenset(v for v in members if isinstance(v, str))
    arrays = [[one_of_values(algebra, [item]) for item in v] for v in members if isinstance(v, list)]
    objects = [{k: one_of_values(algebra, [v[k]]) for k in v} for v in members if isinstance(v, dict)]
    if positive:
        return Shapes(
            constants,
            (NumberShape(values=numbers),) if numbers else (),
            (StringShape(values=strings),) if strings else (),
            tuple(ArrayShape(tuple((c,) for c in items), IMPOSSIBLE, len(items), len(items)) for items in arrays),
            tuple(map(_exactly, objects)),
        )
    return Shapes(
        ANY_VALUE.constants - constants,
        (NumberShape(excluded=numbers),),
        (StringShape(excluded=strings),),
        _other_arrays(arrays),
        (ObjectShape(clauses=tuple(map(_differs, objects))),),
    )


def _exactly(members: dict[str, int]) -> ObjectShape:
    properties = tuple((name, (claim,)) for name, claim in members.items())
    closed = ((Keys(ANY_TEXT, frozenset(members)), IMPOSSIBLE),)
    return ObjectShape(properties, closed, tuple(members), declared=tuple(members))


def _differs(members: dict[str, int]) -> tuple[Test, ...]:
    tests: list[Test] = [(Keys(ANY_TEXT, frozenset(members)), ANYTHING)]
    for name, claim in members.items():
        tests += [(name, None), (name, (-claim,))]
    return tuple(tests)


def _other_arrays(arrays: list[list[int]]) -> tuple[ArrayShape, ...]:
    """Every other array has another length, or first departs from these at some item."""
    shapes, shortest = [], 0
    for length in sorted({len(items) for items in arrays}):
        if shortest < length:
            shapes.append(ArrayShape(least=shortest, most=length - 1))
        shortest = length + 1
        followers: dict[tuple[int, ...], dict[int, None]] = {}
        for items in arrays:
            for index in range(length if len(items) == length else 0):
                spend(20 * index)
                followers.setdefault(tuple(items[:index]), {})[items[index]] = None
        for start, taken in followers.items():
            prefix = (*((claim,) for claim in start), tuple(-claim for claim in taken))
            shapes.append(ArrayShape(prefix, least=length, most=length))
    return (*shapes, ArrayShape(least=shortest))
