"""An array shape as a rule of the kernel, with the proof that its unique items cannot run out."""

import json
from dataclasses import replace
from decimal import Decimal
from typing import Any

from localgen import kernel
from localgen.constraints.schema.lower import variants
from localgen.constraints.schema.lower.numerals import multiples_within
from localgen.constraints.schema.lower.rules import RuleTable
from localgen.constraints.schema.reduce.shapes import ArrayShape, Node, NumberShape, conjoin
from localgen.constraints.schema.reduce.values import one_of_values
from localgen.errors import ConstraintError
from localgen.kernel import UNBOUNDED

_MOST_PLANNED = 1000


class _Unsupported(Exception):
    pass


def lower(rules: RuleTable, shape: ArrayShape, label: str) -> kernel.ArrayRule | None:
    """None if no array fits."""
    try:
        return _lower(rules, shape, label)
    except _Unsupported as reason:
        raise ConstraintError(str(reason), pointer=label.removeprefix("#")) from None


def is_counted(shape: ArrayShape) -> bool:
    """Whether it needs several items that differ."""
    return shape.unique and (shape.least > 1 or any(tally.least > 1 for tally in shape.tallies))


def _lower(rules: RuleTable, shape: ArrayShape, label: str) -> kernel.ArrayRule | None:
    if shape.repeats:
        if rules.algebra.settle(shape) is None:
            return None
        raise _Unsupported("an array that must break uniqueItems (under not, oneOf or if) cannot be enforced")
    if not (shape.prefix or shape.tallies or shape.unique):  # Most arrays.
        places = [variants.split(rules, shape.rest, [], label) if shape.most else []]
        return kernel.ArrayRule(
            places=places, least=shape.least, most=shape.most, tallies=[], distinct=False, as_doubles=False
        )
    tallies = [tally for tally in shape.tallies if tally.least or tally.most != UNBOUNDED]
    if any(tally.least > tally.most for tally in tallies):
        return None
    if sum(tally.least for tally in tallies) > _MOST_PLANNED:
        raise _Unsupported(f"a minContains above {_MOST_PLANNED:,} cannot be enforced")
    unique = shape.unique and shape.most > 1
    if unique:
        if (kept_apart := _with_room(rules, shape._replace(tallies=tuple(tallies)))) is None:
            return None
        shape = kept_apart

    places = []
    for index in range(max([len(shape.prefix), *(tally.start for tally in tallies)]) + 1):
        kernel.spend(100)
        tests = [(t.node, [mark], unique or t.most != UNBOUNDED) for mark, t in enumerate(tallies) if t.start <= index]
        places.append(variants.split(rules, shape.item(index), tests, label) if index < shape.most else [])
    return kernel.ArrayRule(
        places=places,
        least=shape.least,
        most=shape.most,
        tallies=[kernel.Tally(least=tally.least, most=tally.most) for tally in tallies],
        distinct=unique,
        as_doubles=unique and not rules.style.flexible,
    )


def _with_room(rules: RuleTable, shape: ArrayShape) -> ArrayShape | None:
    """The kernel lets an item be any value that is new. That must never leave a needed item without one."""
    if shape.tallies:
        first = shape.tallies[0]
        capped = any(tally.most != UNBOUNDED for tally in shape.tallies)
        simple = all(tally.least <= 1 for tally in shape.tallies) and not capped
        lone = len(shape.tallies) == 1 and (not capped or shape.least <= max(first.least, 1))
        if shape.prefix or any(tally.start for tally in shape.tallies) or not (simple or lone):
            raise _Unsupported("uniqueItems cannot be enforced together with this combination of contains and items")
        if first.least > 1 and not _has_values(rules, conjoin(shape.rest, first.node), first.least):
            return None
    if shape.least <= 1:
        return shape
    if not shape.prefix:
        return shape if _has_values(rules, shape.rest, shape.least) else None

    # An item with one possible value takes it from all the others.
    items, fixed = [*shape.prefix, shape.rest], set()
    for index in range(min(shape.least, len(shape.prefix))):
        if not _has_values(rules, items[index], 2) and (found := _values(rules, items[index], 1)):
            taken = (-one_of_values(rules.algebra, found),)
            items = [node if other == index else conjoin(node, taken) for other, node in enumerate(items)]
            fixed.add(index)
    for index in {*range(min(shape.least, len(shape.prefix))), shape.least - 1}:
        node = items[min(index, len(shape.prefix))]
        rivals = 0 if index in fixed else index - sum(other < index for other in fixed)
        if not _has_values(rules, node, 1):
            return None
        if not _has_values(rules, node, rivals + 1):
            raise _Unsupported("uniqueItems cannot be enforced where required prefixItems have so few values each")
    return shape._replace(prefix=tuple(items[:-1]), rest=items[-1])


def _has_values(rules: RuleTable, node: Node, count: int) -> bool:
    return _scalars(rules, node, count) >= count or bool(_values(rules, node, count))


def _scalars(rules: RuleTable, node: Node, enough: int) -> int:
    """A lower bound on the number of values."""
    shapes, terms = rules.algebra.shapes(node), rules.terms
    strings = max((terms.count(shape.language(terms), enough) for shape in shapes.strings), default=0)
    return len(shapes.constants) + strings + max((_numbers(shape, enough) for shape in shapes.numbers), default=0)


def _numbers(shape: NumberShape, enough: int) -> int:
    if shape.values is not None or shape.avoided_steps:
        return len(shape.values or ())
    if (factors := multiples_within(shape)) is not None:
        return factors.stop - factors.start - len(shape.excluded) - sum(bool(b and b.strict) for b in shape[:2])
    if not (shape.low and shape.high):
        return enough
    # Fifteen digits must be enough to tell that many apart.
    size = max(shape.low.value.copy_abs(), shape.high.value.copy_abs(), Decimal("1e-9"))
    return enough if shape.high.value - shape.low.value > size * enough * Decimal("1e-12") else 0


def _values(rules: RuleTable, node: Node, count: int) -> list[Any]:
    """That many distinct values of a node, or none if it has fewer. The kernel writes them, as a shortest set."""
    if (node, count) not in rules.counts:
        rules.counts[node, count] = None
        compiled = rules.compile_apart(node, rules.counts)
        grammar, item = compiled.grammar, kernel.Variant(value=compiled.root, marks=[])
        rule = kernel.ArrayRule(
            places=[[item]], least=count, most=count, tallies=[], distinct=True, as_doubles=not rules.style.flexible
        )
        grammar.array(array := grammar.reserve(), rule)
        grammar.sequence(root := grammar.reserve(), [array])
        text = kernel.MatchState(replace(compiled, root=root).link(rules.algebra.store.text_reader)).completion()
        rules.counts[node, count] = [] if text is None else json.loads(text, parse_float=Decimal)
    if (found := rules.counts[node, count]) is None:
        raise _Unsupported("uniqueItems with minItems cannot be enforced on items that contain the same array")
    return found
