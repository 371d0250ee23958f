"""An object shape as a rule of the kernel: slots that partition all keys, and the clauses that each one marks."""

from localgen.constraints.schema.lower import variants
from localgen.constraints.schema.lower.rules import RuleTable
from localgen.constraints.schema.reduce.shapes import ANYTHING, IMPOSSIBLE, Keys, Node, ObjectShape, conjoin
from localgen.kernel import ANY_TEXT, UNBOUNDED, ObjectRule, Slot, Spelling, Terms, spend

_Tests = dict[Node | None, list[int]]  # The clauses that each value, or absence, satisfies.


def lower(rules: RuleTable, original: ObjectShape, label: str) -> ObjectRule | None:
    """None if no object fits."""
    terms, style = rules.terms, rules.style
    shape = rules.algebra.settle(original) if original.clauses else original
    if shape is None:
        return None
    if shape.tags and not style.extra_keys and shape.most == UNBOUNDED:
        tagged = shape._replace(required=tuple(dict.fromkeys(shape.required + shape.tags)))
        shape = rules.algebra.settle(tagged) or shape
    tests: dict[str | Keys, _Tests] = {}
    for number, clause in enumerate(shape.clauses):
        for key, node in clause:
            tests.setdefault(key, {}).setdefault(node, []).append(number)
    tested_keys = [key for key in tests if isinstance(key, Keys)] if tests else []
    everything_asked = style.extra_keys or not shape.lists_keys
    # Keys that nothing asks for are kept as spares only where the object might be impossible without them.
    spares = bool(shape.clauses or shape.least)

    named, required, declared = dict(shape.properties), set(shape.required), set(shape.declared)
    names = dict.fromkeys((*shape.declared, *shape.required, *named))
    if tests or shape.patterns or shape.invited:
        names.update(dict.fromkeys([key for key in tests if isinstance(key, str)]))
        for keys in (*tested_keys, *[keys for keys, _ in shape.patterns], *shape.invited):
            names.update(dict.fromkeys(sorted(keys.but.difference(names))))
    rules.mention(list(names))

    slots = []
    spelling = Spelling.FREE if style.flexible else Spelling.CANONICAL
    spend(len(names) * (150 + 20 * (len(shape.patterns) + len(tested_keys))))
    for name in names:
        needed, own = name in required, tests.get(name, {})
        asked = everything_asked or needed or name in declared or any(keys.hold(name, terms) for keys in shape.invited)
        if asked or spares:
            listed = _listed([own, *(tests[keys] for keys in tested_keys if keys.hold(name, terms))]) if tests else []
            choices = variants.split(rules, shape.value(name, named, terms), listed, label)
            slots.append(
                Slot(
                    key=terms.words([name]),
                    spelling=spelling,
                    many=False,
                    required=needed,
                    spare=not asked,
                    variants=choices,
                    absence_marks=own.get(None, []),
                )
            )

    is_closed = len(shape.patterns) == 1 and (shape.patterns[0][0].term, shape.patterns[0][1]) == (ANY_TEXT, IMPOSSIBLE)
    if (everything_asked or spares or shape.invited) and not is_closed:
        unnamed = terms.complement(terms.words(list(names)))
        inviting = set() if everything_asked else {keys.term for keys in shape.invited}
        for term, inside, base in _classes(terms, shape, inviting.union([keys.term for keys in tested_keys])):
            asked = everything_asked or not inviting.isdisjoint(inside)
            others = terms.both([term, unnamed])
            if (asked or spares) and (term == ANY_TEXT or not terms.is_empty(others)):
                listed = _listed([tests[keys] for keys in tested_keys if keys.term in inside]) if tests else []
                choices = variants.split(rules, base, listed, label)
                slots.append(
                    Slot(
                        key=others,
                        spelling=spelling,
                        many=True,
                        required=False,
                        spare=not asked,
                        variants=choices,
                        absence_marks=[],
                    )
                )
    return ObjectRule(
        slots=slots, least=shape.least, most=shape.most, clauses=len(shape.clauses), ordered=style.ordered
    )


def _listed(concerned: list[_Tests]) -> list[tuple[Node, list[int], bool]]:
    return [(node, marks, False) for group in concerned for node, marks in group.items() if node is not None]


def _classes(terms: Terms, shape: ObjectShape, more: set[int]) -> list[tuple[int, frozenset[int], Node]]:
    """The allowed keys, in classes that every term holds for wholly or not at all: (class, those terms, value)."""
    if not more and not shape.patterns:
        return [(ANY_TEXT, frozenset(), ANYTHING)]
    demands = dict.fromkeys(sorted(more), ANYTHING)
    for keys, node in shape.patterns:
        demands[keys.term] = conjoin(demands.get(keys.term, ANYTHING), node)
    allowed = terms.both([terms.complement(term) for term, node in demands.items() if node == IMPOSSIBLE])
    classes = [(allowed, frozenset[int](), ANYTHING)]
    for term, demand in demands.items():
        if demand == IMPOSSIBLE:
            continue
        spend(200 * len(classes))
        finer = []
        for keys_term, inside, base in classes:
            within, outside = terms.both([keys_term, term]), terms.both([keys_term, terms.complement(term)])
            if term == ANY_TEXT or terms.is_empty(outside):
                finer.append((keys_term, inside | {term}, conjoin(base, demand)))
            elif terms.is_empty(within):
                finer.append((keys_term, inside, base))
            else:
                finer += [(within, inside | {term}, conjoin(base, demand)), (outside, inside, base)]
        classes = finer
    return [found for found in classes if found[2] != IMPOSSIBLE]
