"""Turns the rules of a GBNF grammar into the kernel's."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass

from localgen import kernel
from localgen.constraints.gbnf.grammar_warnings import review
from localgen.constraints.gbnf.parser import Definition
from localgen.constraints.matching.compiled import CompiledGrammar, Purpose
from localgen.constraints.regex import tree
from localgen.constraints.regex.to_terms import whole_match
from localgen.constraints.term_store import TermStore
from localgen.errors import ConstraintError

_DEEPEST_INLINING = 64  # Deeper terms stay rules, since the kernel recurses over a term.


@dataclass(frozen=True)
class _Regular:
    term: int
    depth: int = 0


_Part = _Regular | int  # A term, or a rule of the kernel's grammar.


class CheckedRules:
    """A grammar's definitions, checked, and the order in which to lower them."""

    def __init__(self, definitions: list[Definition], start: str, *, warns: bool = True) -> None:
        self._definitions, self._start, self._warns = definitions, start, warns
        self._by_name = rules = {definition.name: definition for definition in definitions}
        if start not in rules:
            hint = _suggestion(start, rules) or (f"; the first rule is {definitions[0].name!r}" if rules else "")
            raise ConstraintError(f"there is no start rule {start!r}{hint}", line=1, column=1)
        for definition in rules.values():
            for part in tree.walk(definition.body):
                if isinstance(part, tree.RuleReference) and part.name not in rules:
                    raise part.error(f"rule {part.name!r} is not defined{_suggestion(part.name, rules)}")
        self._order = _dependency_order(rules, start)

    def compiled(self, store: TermStore, purpose: Purpose) -> CompiledGrammar:
        rules, lowering = self._by_name, GbnfLowering(store, purpose)
        for name in self._order:
            lowering.define(rules[name])
        root = lowering.grammar.reserve()
        lowering.grammar.sequence(root, [lowering.symbol(lowering.reference(self._start))])

        def why_empty(machine: kernel.Machine) -> ConstraintError:
            rule = rules[
                next((name for name in self._order if not machine.can_match(lowering.named[name])), self._start)
            ]
            return rule.error(f"rule {rule.label or rule.name!r} can never finish: it matches no text")

        return CompiledGrammar(
            store,
            lowering.grammar,
            root,
            lowering.labels,
            lowering.token_references,
            mentions=[rules[name].body for name in self._order],
            warnings=self._warnings,
            why_empty=why_empty,
        )

    def _warnings(self) -> Sequence[str]:
        return review(self._definitions, self._order) if self._warns else ()


class GbnfLowering:
    """Turns whatever is regular into terms, whose masks are cached, and leaves only recursion to the parser."""

    def __init__(self, store: TermStore, purpose: Purpose) -> None:
        self.terms, self.purpose = store.terms, purpose
        self.grammar = kernel.Grammar(self.terms)
        self.labels: dict[int, str] = {}
        self.token_references: list[tree.TokenReference] = []
        self.named: dict[str, int] = {}
        self._inlined: dict[str, _Regular] = {}
        self._name = ""

    def define(self, rule: Definition) -> None:
        name, self._name = rule.name, rule.label or rule.name
        part = self._lower(tree.without_direct_recursion(name, rule.body))
        self.grammar.sequence(self._rule_named(name), [self.symbol(part)])
        if isinstance(part, _Regular) and (self.purpose == "masks" or rule.is_fragment):
            self._inlined[name] = part

    def reference(self, name: str) -> _Part:
        return self._inlined.get(name) or self._rule_named(name)

    def symbol(self, part: _Part) -> int:
        if isinstance(part, int):
            return part
        rule = self._reserve()
        self.grammar.text(rule, part.term, kernel.Spelling.RAW)
        return rule

    def _rule_named(self, name: str) -> int:
        if name not in self.named:
            self.named[name] = self.grammar.reserve()
        return self.named[name]

    def _reserve(self) -> int:
        kernel.spend(60)
        rule = self.grammar.reserve()
        self.labels[rule] = self._name
        return rule

    def _lower(self, node: tree.Expression) -> _Part:
        match node:
            case tree.RuleReference():
                return self.reference(node.name)
            case tree.TokenReference():
                return self._token(node)
            case tree.Sequence() | tree.Alternatives():
                parts = []
                for part in node.parts:  # Unlike a comprehension or `map`, a loop adds nothing to the stack.
                    parts.append(self._lower(part))
                return self._combine(parts, isinstance(node, tree.Sequence))
            case tree.Repeat():
                body = self._lower(node.body)
                if isinstance(body, _Regular) and body.depth < _DEEPEST_INLINING:
                    return _Regular(self.terms.repeat(body.term, node.least, node.most), body.depth + 1)
                rule = self._reserve()
                self.grammar.repeat(rule, self.symbol(body), node.least, node.most)
                return rule
            case _:
                return _Regular(whole_match(self.terms, node.body if isinstance(node, tree.Terminal) else node))

    def _combine(self, parts: list[_Part], in_sequence: bool) -> _Part:
        merged: list[_Part] = []
        run: list[_Regular] = []

        def flush() -> None:
            terms = [part.term for part in run]
            term = self.terms.concat(terms) if in_sequence else self.terms.either(terms)
            merged.append(_Regular(term, max((part.depth for part in run), default=0) + (len(run) > 1)))
            run.clear()

        for part in parts:
            if isinstance(part, _Regular) and part.depth < _DEEPEST_INLINING:
                run.append(part)
                continue
            if run and in_sequence:
                flush()
            merged.append(self.symbol(part))
        if run or not merged:
            flush()
        if len(merged) == 1:
            return merged[0]
        rule = self._reserve()
        (self.grammar.sequence if in_sequence else self.grammar.choice)(rule, list(map(self.symbol, merged)))
        return rule

    def _token(self, reference: tree.TokenReference) -> _Part:
        self.token_references.append(reference)
        if self.purpose != "text":
            rule = self._reserve()
            self.grammar.token(rule, len(self.token_references) - 1)
            return rule
        if reference.spelling is None:
            return _Regular(self.terms.repeat(kernel.ANY_CHAR, 1, kernel.UNBOUNDED))
        spelled = self.terms.words([reference.spelling])
        if not reference.negated:
            return _Regular(spelled)
        holding_it = self.terms.concat([kernel.ANY_TEXT, spelled, kernel.ANY_TEXT])
        return self.symbol(_Regular(self.terms.complement(self.terms.either([kernel.EMPTY_TEXT, holding_it]))))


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
