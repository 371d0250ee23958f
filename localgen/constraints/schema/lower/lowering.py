"""Turns nodes into rules of the kernel's grammar."""

from functools import partial
from operator import attrgetter
from typing import Any

from localgen import kernel
from localgen.constraints.matching.compiled import CompiledGrammar
from localgen.constraints.schema.lower import arrays, objects
from localgen.constraints.schema.lower.numerals import Numerals
from localgen.constraints.schema.lower.rules import Counts, RuleTable
from localgen.constraints.schema.read.keywords import LARGEST_MINIMUM
from localgen.constraints.schema.reduce.algebra import TOO_COMPLEX, Algebra
from localgen.constraints.schema.reduce.shapes import ANY_STRING, Node, NumberShape, Shapes, StringShape
from localgen.errors import ConstraintError
from localgen.kernel import Spelling


def compile_node(algebra: Algebra, node: Node, counts: Counts | None = None) -> CompiledGrammar:
    rules = RuleTable(algebra, {} if counts is None else counts, partial(compile_node, algebra))
    root = rules.grammar.reserve()
    rules.grammar.sequence(root, [rules.rule(node, "#")])
    lower_pending(rules)
    return CompiledGrammar(
        algebra.store,
        rules.grammar,
        root,
        rules.labels,
        mentions=rules.mentions,
        counted_sets=rules.counted_sets,
        why_empty=partial(_why_empty, rules, node),
    )


def lower_pending(rules: RuleTable) -> None:
    while rules.pending:
        node = rules.pending.pop()
        try:
            lower_shapes(rules, rules.ids[node], rules.algebra.shapes(node))
        except kernel.TooComplex:
            raise ConstraintError(TOO_COMPLEX, pointer=rules.labels[rules.ids[node]].removeprefix("#")) from None


def lower_shapes(rules: RuleTable, rule: int, shapes: Shapes) -> None:
    grammar, label = rules.grammar, rules.labels[rule]
    kernel.spend(300)
    if shapes == ANY_STRING:  # By far the commonest.
        grammar.text(rule, kernel.ANY_TEXT, Spelling.FREE)
        return
    shapes = _writable(shapes)
    texts = _texts(rules, shapes, label)
    if len(texts) == 1 and not shapes.arrays and not shapes.objects:
        grammar.text(rule, *texts[0])
        return
    array_rules = [
        (array, arrays.is_counted(shape)) for shape in shapes.arrays if (array := arrays.lower(rules, shape, label))
    ]
    object_rules = [made for shape in shapes.objects if (made := objects.lower(rules, shape, label))]
    alone = len(texts) + len(array_rules) + len(object_rules) == 1
    options: list[int] = []

    def next_option() -> int:
        option = rule if alone else grammar.reserve()
        rules.labels[option] = label
        options.append(option)
        return option

    for term, spelling in texts:
        grammar.text(next_option(), term, spelling)
    for array_rule, is_counted in array_rules:
        grammar.array(next_option(), array_rule)
        if is_counted:
            rules.counted_sets.append(grammar.reserve())
            grammar.sequence(rules.counted_sets[-1], options[-1:])
    for object_rule in object_rules:
        grammar.object(next_option(), object_rule)
    if not alone:
        grammar.choice(rule, options)


def _texts(rules: RuleTable, shapes: Shapes, label: str) -> list[tuple[int, Spelling]]:
    texts = [(rules.terms.words(sorted(shapes.constants)), Spelling.RAW)] if shapes.constants else []
    for number in shapes.numbers:
        texts += [(term, Spelling.RAW) for term in _numerals(rules, number, label)]
    for string in shapes.strings:
        texts.append(_string(rules, string))
    return texts


def _numerals(rules: RuleTable, shape: NumberShape, label: str) -> list[int]:
    once, flexible = rules.algebra.store.once, rules.style.flexible
    numerals = once(("numerals", flexible), lambda: Numerals(rules.terms, flexible))
    if shape.values is not None or shape.excluded:  # 1 equals 1.0, so a cache would mix up their spellings.
        return numerals.spellings(shape)
    try:
        return once((shape, flexible), lambda: numerals.spellings(shape))
    except kernel.TooComplex:
        if not shape.avoided_steps:
            raise
        reason = "a multipleOf that must not hold (under not, oneOf or if) is too large to enforce; narrow the bounds"
        raise ConstraintError(reason, pointer=label.removeprefix("#")) from None


def _string(rules: RuleTable, shape: StringShape) -> tuple[int, Spelling]:
    term = shape.language(rules.terms)
    rules.terms.is_empty(term)  # Any explosion happens here, where the place is known.
    if not rules.style.flexible and not rules.terms.is_empty(everyday := rules.terms.both([term, shape.preferred])):
        term = everyday
    if shape.values:
        rules.mention(shape.values)
    if rules.style.flexible or (shape.values is None and shape.term == kernel.ANY_TEXT):
        return term, Spelling.FREE
    return term, Spelling.PORTABLE if shape.values is None else Spelling.CANONICAL


def _why_empty(rules: RuleTable, node: Node, machine: kernel.Machine) -> ConstraintError:
    """Follows required members down to the one that nothing fits."""

    def is_empty(member: Node) -> bool:
        rule = rules.ids.get(member)
        return rules.algebra.is_empty(member) if rule is None else not machine.can_match(rule)

    trail, detail = [node], ""
    while True:
        shapes = rules.algebra.shapes(trail[-1])
        needed = [(f"its items at index {i}", a.item(i)) for a in shapes.arrays for i in range(min(a.least, 8))]
        for shape in shapes.objects:
            named = dict(shape.properties)
            needed += [(f"the required key {name!r}", shape.value(name, named, rules.terms)) for name in shape.required]
        empty = [(what, member) for what, member in needed if is_empty(member)]
        if not empty or len(shapes.arrays + shapes.objects) > 1:
            break
        what, member = empty[0]
        if member in trail or rules.algebra.pointer(member) is None:
            detail = f"{what} would have to nest for ever" if member in trail else f"{what} is not allowed"
            break
        trail.append(member)
    if not detail:
        places = [rules.algebra.places[claim] for claim in trail[-1] if claim in rules.algebra.places]
        names = dict.fromkeys(name for place in places for name in rules.algebra.keywords(place))
        detail = f"nothing meets all of {', '.join(names)}" if names else "it is false"
    return ConstraintError(f"no value satisfies this schema: {detail}", pointer=rules.algebra.pointer(trail[-1]) or "")


def _writable(shapes: Shapes) -> Shapes:
    """Leaves out what no output is long enough for, such as the negation of a vast maxLength."""
    parts: list[Any] = [shapes.strings, shapes.arrays, shapes.objects]
    if max(map(attrgetter("least"), parts[0] + parts[1] + parts[2]), default=0) <= LARGEST_MINIMUM:
        return shapes
    parts = [tuple(shape for shape in part if shape.least <= LARGEST_MINIMUM) for part in parts]
    return Shapes(shapes.constants, shapes.numbers, *parts)
