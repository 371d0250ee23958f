"""Splits the values of one member or item by which tests they pass."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from localgen.constraints.schema.shapes import IMPOSSIBLE, Node, conjoin, opposites
from localgen.kernel import spend

if TYPE_CHECKING:
    from localgen.constraints.schema.lowering import Lowering


def split(
    lowering: "Lowering", base: Node, tests: Iterable[tuple[Node, list[int], bool]], label: str
) -> list[tuple[int, list[int]]]:
    """Each test is (node, the marks for passing it, whether a value that passes must take them).

    Marks that only help need not be taken, which spares negating their node.
    """
    if base == IMPOSSIBLE:
        return []
    is_empty = lowering.algebra.is_empty
    variants: list[tuple[Node, list[int]]] = [(base, [])]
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
    return [(lowering.rule(node, label), earned) for node, earned in variants]
