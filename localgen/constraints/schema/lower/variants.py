"""Splits the values of one member or item by which tests they pass."""

from localgen.constraints.schema.lower.rules import RuleTable
from localgen.constraints.schema.reduce.shapes import IMPOSSIBLE, Node, conjoin, opposites
from localgen.constraints.schema.reduce.values import one_of_values
from localgen.kernel import Variant, spend


def split(rules: RuleTable, base: Node, tests: list[tuple[Node, list[int], bool]], label: str) -> list[Variant]:
    """Each test is (node, the marks for passing it, whether a value that passes must take them).

    Marks that only help need not be taken, which spares negating their node.
    """
    if base == IMPOSSIBLE:
        return []
    if not tests:
        return [Variant(value=rules.rule(base, label), marks=[])]
    algebra, is_empty = rules.algebra, rules.algebra.is_empty
    variants: list[tuple[Node, list[int]]] = [(base, [])]

    # Tests of being unlike one value each, as a negated enum of objects piles up: a value fails one of them at most.
    if unlike := [test for test in tests if test[0] and -test[0][0] in algebra.single_values]:
        tests = [test for test in tests if not (test[0] and -test[0][0] in algebra.single_values)]
        claims = list(dict.fromkeys(-wanted[0] for wanted, _, _ in unlike))
        spend(len(claims) * (200 + len(unlike)))
        others = conjoin(base, (-one_of_values(algebra, [algebra.single_values[claim] for claim in claims]),))
        variants = [
            (node, [mark for wanted, marks, _ in unlike if wanted[0] != -claim for mark in marks])
            for claim, node in ((0, others), *((claim, conjoin(base, (claim,))) for claim in claims))
            if not is_empty(node)
        ]

    for wanted, marks, binding in tests:
        spend(200 * len(variants))
        finer = []
        for node, earned in variants:
            passing = conjoin(node, wanted)
            if passing == node:
                finer.append((node, earned + marks))
            elif is_empty(passing):
                finer.append((node, earned))
            elif is_empty(failing := conjoin(node, opposites(wanted)[0])):
                finer.append((node, earned + marks))
            else:
                finer += [(passing, earned + marks), (failing if binding or wanted[0] < 0 else node, earned)]
        variants = finer
    return [Variant(value=rules.rule(node, label), marks=earned) for node, earned in variants]
