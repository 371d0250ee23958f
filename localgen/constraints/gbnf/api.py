"""`grammar`: from GBNF text or a file to a constraint."""

import difflib
import os
import weakref
from collections.abc import Sequence
from dataclasses import dataclass

from localgen import kernel
from localgen.constraints.constraint import Constraint, Recipe
from localgen.constraints.gbnf.grammar_warnings import review
from localgen.constraints.gbnf.lowering import GbnfLowering
from localgen.constraints.gbnf.parser import Definition, parse_gbnf
from localgen.constraints.matching.compiled import CompiledGrammar, Purpose
from localgen.constraints.regex import tree
from localgen.constraints.term_store import TermStore
from localgen.errors import ConstraintError
from localgen.files import read_text


def grammar(gbnf: str | os.PathLike[str], start: str = "root") -> Constraint[str]:
    """The output is a sentence of a grammar in llama.cpp's GBNF, given as its text or as a Path."""
    if isinstance(gbnf, os.PathLike):
        gbnf = read_text(gbnf)
    if not isinstance(gbnf, str) or not isinstance(start, str):
        raise ConstraintError("a grammar is a text or a Path, and its start rule a name")
    if gbnf.endswith(".gbnf") and "::=" not in gbnf:
        raise ConstraintError(f"{gbnf!r} is taken as the grammar's text; to read a file, pass a pathlib.Path")
    return Constraint("grammar", _Grammar(gbnf, start), str)


class _Rules:
    """A grammar's definitions, checked, and the order in which to lower them."""

    def __init__(self, source: str, start: str) -> None:
        self.definitions = definitions = parse_gbnf(source)
        self.by_name = rules = {definition.name: definition for definition in definitions}
        if start not in rules:
            hint = _suggestion(start, rules) or (f"; the first rule is {definitions[0].name!r}" if rules else "")
            raise ConstraintError(f"there is no start rule {start!r}{hint}", line=1, column=1)
        for definition in rules.values():
            for part in tree.walk(definition.body):
                if isinstance(part, tree.RuleReference) and part.name not in rules:
                    raise part.error(f"rule {part.name!r} is not defined{_suggestion(part.name, rules)}")
        self.order = _dependency_order(rules, start)

    def warnings(self) -> Sequence[str]:
        return review(self.definitions, self.order)


# A grammar is compiled once for each purpose and store. Those compilations share one tree, and keep it alive.
_in_use: "weakref.WeakValueDictionary[_Grammar, _Rules]" = weakref.WeakValueDictionary()


@dataclass(frozen=True)
class _Grammar(Recipe):
    source: str
    start: str
    has_named_rules = True

    def build(self, store: TermStore, purpose: Purpose) -> CompiledGrammar:
        checked = _in_use[self] = _in_use.get(self) or _Rules(self.source, self.start)
        rules, order = checked.by_name, checked.order
        lowering = GbnfLowering(store, purpose)
        for name in order:
            lowering.define(name, rules[name].body)
        root = lowering.grammar.reserve()
        lowering.grammar.sequence(root, [lowering.symbol(lowering.reference(self.start))])

        def why_empty(machine: kernel.Machine) -> ConstraintError:
            name = next((name for name in order if not machine.can_match(lowering.named[name])), self.start)
            return rules[name].error(f"rule {name!r} can never finish: it matches no text")

        return CompiledGrammar(
            store,
            lowering.grammar,
            root,
            lowering.labels,
            lowering.token_references,
            mentions=[rules[name].body for name in order],
            warnings=checked.warnings,
            why_empty=why_empty,
        )


def _suggestion(name: str, rules: dict[str, Definition]) -> str:
    return "".join(f"; did you mean {near!r}?" for near in difflib.get_close_matches(name, rules, n=1))


def _dependency_order(rules: dict[str, Definition], start: str) -> list[str]:
    """The reachable rules, each after those that it uses, as far as recursion permits."""
    order, met = [], {start}
    stack = [(start, tree.walk(rules[start].body))]
    while stack:
        for part in stack[-1][1]:
            if isinstance(part, tree.RuleReference) and part.name not in met:
                met.add(part.name)
                stack.append((part.name, tree.walk(rules[part.name].body)))
                break
        else:
            order.append(stack.pop()[0])
    return order
