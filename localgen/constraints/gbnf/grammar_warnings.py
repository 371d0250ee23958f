"""Finds what is legal in a grammar, but probably a mistake."""

from localgen.constraints.gbnf.parser import Definition
from localgen.constraints.regex import charsets, tree
from localgen.kernel import UNBOUNDED

_MOST_WARNINGS = 100


def review(definitions: list[Definition], reachable: list[str]) -> list[str]:
    """`reachable` lists each rule after those that it uses."""
    rules = {definition.name: definition for definition in definitions}
    blank_rules: set[str] = set()
    endless = set()
    for name in reachable:
        blank_rules.add(name)  # Supposed at first, so that a rule may use itself.
        blank = _blank_parts(rules[name].body, blank_rules)
        if rules[name].body not in blank:
            blank_rules.remove(name)
            blank = _blank_parts(rules[name].body, blank_rules)
        for part in blank:
            repeats = isinstance(part, tree.Repeat) and part.most == UNBOUNDED
            if repeats or (isinstance(part, tree.RuleReference) and part.name == name):
                endless.add(name)

    used, findings = set(reachable), []
    for definition in definitions:
        name = definition.name
        if rules[name] is not definition:
            findings.append((definition, f"rule {name!r} is defined again further down, and only that one counts"))
        elif name not in used:
            findings.append((definition, f"rule {name!r} is unreachable: the start rule never uses it"))
        elif name in endless:
            advice = "a model can fill its whole budget with it; give it a bound, such as {0,20}"
            findings.append((definition, f"rule {name!r} allows unbounded whitespace, and {advice}"))
    return [str(definition.error(reason)) for definition, reason in findings[:_MOST_WARNINGS]]


def _blank_parts(root: tree.Expression, blank_rules: set[str]) -> set[tree.Expression]:
    """The parts that match nothing but whitespace."""
    blank: set[tree.Expression] = set()
    for node in reversed(list(tree.walk(root))):
        match node:
            case tree.Chars():
                is_blank = charsets.intersection(node.chars, charsets.ASCII_SPACE) == node.chars
            case tree.Text():
                is_blank = not node.text.strip()
            case tree.Sequence() | tree.Alternatives():
                is_blank = blank.issuperset(node.parts)
            case tree.Repeat() | tree.Terminal():
                is_blank = node.body in blank
            case _:
                is_blank = isinstance(node, tree.RuleReference) and node.name in blank_rules
        if is_blank:
            blank.add(node)
    return blank
