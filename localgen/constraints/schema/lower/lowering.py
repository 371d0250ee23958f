"""Turns nodes into rules of the kernel's grammar."""

from functools import partial

from localgen import kernel
from localgen.constraints.matching.compiled import CompiledGrammar
from localgen.constraints.schema.lower import arrays, objects
from localgen.constraints.schema.lower.numerals import Numerals
from localgen.constraints.schema.lower.rules import Counts, RuleTable
from localgen.constraints.schema.read.keywords import LARGEST_MINIMUM
from localgen.constraints.schema.reduce.algebra import TOO_COMPLEX, Algebra, size
from localgen.constraints.schema.reduce.shapes import ANY_STRING, Node, NumberShape, Shapes, StringShape
from localgen.errors import ConstraintError
from localgen.kernel import Spelling

_COPYING = 20  # The work for each part of a shape that has been lowered before.

# The ways to write the values of some shapes: texts; arrays, each with whether it is a counted set; and objects.
_Forms = tuple[list[tuple[int, Spelling]], list[tuple[kernel.ArrayRule, bool]], list[kernel.ObjectRule]]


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
    known: dict[int, _Forms] = {}  # By the identity of the shapes, which all references to one definition share.
    rules.algebra.store.adopt(known)
    while rules.pending:
        rule = rules.ids[node := rules.pending.pop()]
        try:
            shapes = rules.algebra.shapes(node)
            if shapes is ANY_STRING:  # By far the commonest.
                rules.grammar.text(rule, kernel.ANY_TEXT, Spelling.FREE)
                continue
            kernel.spend(300)
            if (forms := known.get(id(shapes))) is None:
                forms = known[id(shapes)] = _forms(rules, shapes, rules.labels[rule])
            elif shapes.arrays or shapes.objects:
                kernel.spend(_COPYING * sum(map(size, shapes.arrays + shapes.objects)))
            _define(rules, rule, forms)
        except kernel.TooComplex:
            raise ConstraintError(TOO_COMPLEX, pointer=rules.labels[rule].removeprefix("#")) from None
    while known:
        known.popitem()
        kernel.spend_freely(10)


def lower_shapes(rules: RuleTable, rule: int, shapes: Shapes) -> None:
    _define(rules, rule, _forms(rules, shapes, rules.labels[rule]))


def _forms(rules: RuleTable, shapes: Shapes, label: str) -> _Forms:
    """Leaves out what no output is long enough for, such as the negation of a vast maxLength."""
    texts, array_rules, object_rules = _texts(rules, shapes, label), [], []
    for array in shapes.arrays:
        if array.least <= LARGEST_MINIMUM and (array_rule := arrays.lower(rules, array, label)):
            array_rules.append((array_rule, arrays.is_counted(array)))
    for shape in shapes.objects:
        if shape.least <= LARGEST_MINIMUM and (object_rule := objects.lower(rules, shape, label)):
            object_rules.append(object_rule)
    return texts, array_rules, object_rules


def _define(rules: RuleTable, rule: int, forms: _Forms) -> None:
    grammar, (texts, array_rules, object_rules) = rules.grammar, forms
    options = [rule]
    if (count := len(texts) + len(array_rules) + len(object_rules)) != 1:
        options = [grammar.reserve() for _ in range(count)]
        rules.labels.update(dict.fromkeys(options, rules.labels[rule]))
        grammar.choice(rule, options)
    unused = iter(options)
    for term, spelling in texts:
        grammar.text(next(unused), term, spelling)
    for array_rule, is_counted in array_rules:
        grammar.array(option := next(unused), array_rule)
        if is_counted:
            rules.counted_sets.append(grammar.reserve())
            grammar.sequence(rules.counted_sets[-1], [option])
    for object_rule in object_rules:
        grammar.object(next(unused), object_rule)


def _texts(rules: RuleTable, shapes: Shapes, label: str) -> list[tuple[int, Spelling]]:
    texts = [(rules.terms.words(sorted(shapes.constants)), Spelling.RAW)] if shapes.constants else []
    for number in shapes.numbers:
        texts += [(term, Spelling.RAW) for term in _numerals(rules, number, label)]
    for string in shapes.strings:
        if string.least <= LARGEST_MINIMUM:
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
    if shape == ANY_STRING.strings[0]:
        return kernel.ANY_TEXT, Spelling.FREE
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
