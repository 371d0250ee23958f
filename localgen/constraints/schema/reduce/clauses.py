"""Object shapes as Boolean formulas over their keys: folding a union into one, and simplifying it."""

import itertools
import math
from collections.abc import Callable, Sequence

from localgen.constraints.schema.reduce.shapes import (
    ANYTHING,
    IMPOSSIBLE,
    Clause,
    Node,
    ObjectShape,
    Test,
    conjoin,
    opposites,
)
from localgen.kernel import Terms, spend

_MOST_FOLDED_CLAUSES = 256


def fold(shapes: Sequence[ObjectShape]) -> tuple[ObjectShape, ...]:
    """The same union in fewer shapes: those that differ only in what they say of named keys become one."""
    groups: dict[object, list[ObjectShape]] = {}
    for shape in shapes:
        groups.setdefault((shape.patterns, shape.least, shape.most), []).append(shape)
    return tuple(shape for group in groups.values() for shape in _fold_group(group))


def _fold_group(shapes: list[ObjectShape]) -> list[ObjectShape]:
    if len(shapes) == 1:
        return shapes
    formulas = [_formula(shape) for shape in shapes]
    shared = [clause for clause in formulas[0] if all(clause in formula for formula in formulas[1:])]
    formulas = [[clause for clause in formula if clause not in shared] for formula in formulas]
    spend(sum(map(len, formulas)) * (len(shared) + 20))
    if math.prod(map(len, formulas)) > _MOST_FOLDED_CLAUSES:
        return shapes
    clauses = [tuple(dict.fromkeys(itertools.chain(*picked))) for picked in itertools.product(*formulas)]
    spend(sum(map(len, clauses)) * 10)
    first = shapes[0]
    folded = ObjectShape((), first.patterns, (), first.least, first.most, tuple(dict.fromkeys(shared + clauses)))
    for shape in shapes:
        folded = folded.asking(shape)
    return [folded]


def _formula(shape: ObjectShape) -> list[Clause]:
    formula: list[Clause] = [((name, ANYTHING),) for name in shape.required]
    for name, node in shape.properties:
        absent: Clause = () if name in shape.required else ((name, None),)
        formula.extend([absent] if node == IMPOSSIBLE else [(*absent, (name, (claim,))) for claim in node])
    return formula + list(shape.clauses)


def simplify(shape: ObjectShape, terms: Terms, is_empty: Callable[[Node], bool]) -> ObjectShape | None:
    """Drops the tests that cannot hold and the clauses that must, and applies clauses of one test.

    None means that no object fits. A shape that is returned may still be empty: the kernel has the last word.
    """
    named, required = dict(shape.properties), dict.fromkeys(shape.required)

    def verdict(test: Test) -> bool | None:
        key, wanted = test
        if not isinstance(key, str):
            return None
        value = shape.value(key, named, terms)
        if wanted is None:
            return False if key in required else True if is_empty(value) else None
        if is_empty(conjoin(value, wanted)):
            return False
        return True if key in required and all(is_empty(conjoin(value, way)) for way in opposites(wanted)) else None

    clauses, changed = list(shape.clauses), True
    while changed:
        spend(100 + 40 * len(required))
        if any(is_empty(shape.value(name, named, terms)) for name in required):
            return None
        remaining, changed = [], False
        for clause in clauses:
            spend(60 * len(clause))
            # Tests of required keys go first: one of them often settles the clause, and spares the rest.
            verdicts: dict[Test, bool | None] = {}
            for test in sorted(clause, key=lambda test: test[0] not in required):
                verdicts[test] = verdict(test)
                if verdicts[test]:
                    break
            if True in verdicts.values() or _always_holds(clause, required):
                continue
            tests = tuple(test for test in clause if verdicts[test] is None)
            if not tests:
                return None
            key, wanted = tests[0]
            if len(tests) > 1 or not isinstance(key, str):
                remaining.append(tests)
                continue
            named[key] = IMPOSSIBLE if wanted is None else conjoin(named.get(key, ANYTHING), wanted)
            if wanted is not None:
                required[key] = None
            changed = True
        clauses = remaining
    return shape._replace(properties=tuple(named.items()), required=tuple(required), clauses=tuple(clauses))


def _always_holds(clause: Clause, required: dict[str, None]) -> bool:
    tests = set(clause)
    return any(
        node is not None and (key in required or (key, None) in tests) and (not node or (key, (-node[0],)) in tests)
        for key, node in clause
    )
