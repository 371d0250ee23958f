"""Splits each rule of a Lark grammar by the bans before and after it. Most rules meet no ban, and stay as they are."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from localgen.constraints.gbnf.lowering import CheckedRules
from localgen.constraints.gbnf.parser import Definition
from localgen.constraints.lark.reading import LarkGrammar
from localgen.constraints.lark.scanning import END_OF_TEXT, Bans, TerminalScanner
from localgen.constraints.regex import tree
from localgen.constraints.regex.tree import Expression
from localgen.kernel import UNBOUNDED, spend

_Use: TypeAlias = tuple[str, Bans]
"""A rule or terminal, and the bans before it."""
_Graph: TypeAlias = dict[Any, dict[Any, Expression]]

_END = "$end"  # A terminal for what is ignored at the end of the text.
_NOTHING = tree.Sequence([])
_LARKS_OWN_RULE = re.compile(r"__(.+)_(?:star|plus|repeat)\w*")


class RuleSplitter:
    def __init__(self, grammar: LarkGrammar) -> None:
        self._grammar, self._scanner = grammar, TerminalScanner(grammar)
        self._place = functools.cache(grammar.place)
        self._definitions: dict[str, Definition] = {}
        self._names: dict[tuple[_Use, Bans], str] = {}
        self._afters: dict[_Use, dict[Bans, None]] = {}
        self._scanned = functools.cache(self._scan)
        self._ignorable = functools.reduce(int.__or__, map(self._scanner.first.__getitem__, grammar.ignored), 0)
        self._first, self._follow = self._neighbours()

    def rules(self) -> CheckedRules:
        start = self._grammar.start
        self._find_afters(top := [start, _END])
        for use in self._afters:
            if (name := use[0]) in self._grammar.rules:
                ways = [self._ways(body, use[1], name) for body in self._grammar.rules[name]]
                for after in self._afters[use]:
                    body = tree.Alternatives([way[after] for way in ways if after in way])
                    self._define(self._name(use, after), name, body)
        if not (whole := self._ways(top, self._scanner.at_start, start)):
            reason = "it never finishes, or a terminal always takes the start of what must follow it"
            raise self._place(start).error(f"rule {start!r} matches no text: {reason}")
        self._define(start, start, tree.Alternatives(list(whole.values())))
        return CheckedRules(list(self._definitions.values()), start, warns=False)

    def _neighbours(self) -> tuple[dict[str, int], dict[str, int]]:
        """The classes that can begin each symbol or, if it can be empty, any; and those that can follow it."""
        rules, empty = self._grammar.rules, set[str]()
        first = defaultdict(int, {name: mask | self._ignorable for name, mask in self._scanner.first.items()})
        first[_END] = self._ignorable | 1 << END_OF_TEXT
        follow = defaultdict(int, {self._grammar.start: first[_END]})
        before = None
        while before != (before := (dict(first), dict(follow), len(empty))):
            for name in [*rules, *reversed(rules)]:
                for body in rules[name]:
                    spend(20 * len(body) + 20)
                    opening, following = 0, follow[name]
                    for symbol in reversed(body):
                        follow[symbol] |= following
                        kept = -1 if symbol in empty else 0
                        opening, following = first[symbol] | opening & kept, first[symbol] | following & kept
                    first[name] |= opening
                    empty.update([name] if empty.issuperset(body) else ())
        return first | dict.fromkeys(empty, -1), follow

    def _find_afters(self, top: list[str]) -> None:
        """The bans that each use can leave, as a least fixed point."""
        readers: dict[_Use, dict[_Use, None]] = defaultdict(dict)
        root = ("", self._scanner.at_start)
        stale: dict[_Use, None] = {root: None}
        while stale:
            use, found = stale.popitem()[0], dict[Bans, None]()
            for body in [top] if use is root else self._grammar.rules[use[0]]:
                current = {use[1]: None}
                for symbol in body:
                    spend(50)
                    inner = [self._use(symbol, bans) for bans in current]
                    for each in inner:
                        readers[each][use] = None
                        if each not in self._afters and symbol in self._grammar.rules:
                            self._afters[each], stale[each] = {}, None
                        elif each not in self._afters:
                            self._afters[each] = self._define_terminal(each)
                    current = {after: None for each in inner for after in self._afters[each]}
                found |= current
            if use is not root and found.keys() != self._afters[use].keys():
                self._afters[use] = found
                stale |= readers[use]

    def _use(self, symbol: str, bans: Bans) -> _Use:
        return symbol, bans.among(self._first[symbol])

    def _ways(self, body: list[str], before: Bans, label: str) -> dict[Bans, Expression]:
        """For each set of bans, the texts of `body` that leave it."""
        current: dict[Bans, list[Expression]] = {before: []}
        for symbol in body:
            ways = defaultdict(list)
            for bans, parts in current.items():
                spend(100)
                for after in self._afters[use := self._use(symbol, bans)]:
                    ways[after].append([*parts, self._reference(self._name(use, after))])
            current = {
                after: options[0] if len(options) == 1 else [self._helper(label, tree.alternatives(options))]
                for after, options in ways.items()
            }
        return {after: tree.Sequence(parts) for after, parts in current.items()}

    def _define_terminal(self, use: _Use) -> dict[Bans, None]:
        """With all that is ignored before it, so that the two share one mask."""
        name, graph = use[0], _Graph({None: {use[1]: _NOTHING}})
        pending = [use[1]]
        for bans in pending:
            if bans not in graph:
                edges = graph[bans] = dict[Any, Expression]()
                for ignored in self._grammar.ignored:
                    for after, text in self._scan_after(ignored, bans, self._scanner.every_class).items():
                        _connect(edges, after, text)
                        pending.append(after)
                if name != _END:
                    edges |= {
                        (after,): text for after, text in self._scan_after(name, bans, self._follow[name]).items()
                    }
                elif (END_OF_TEXT, None) not in bans.by_class:
                    edges[self._scanner.at_start,] = _NOTHING
        label = self._grammar.start if name == _END else name
        found = {after: text for (after,), text in _paths(graph, self._part_of(label)).items()}
        for after, text in found.items():
            self._define(self._name(use, after), label, text)
        return dict.fromkeys(found)

    def _scan_after(self, name: str, bans: Bans, following: int) -> dict[Bans, Expression]:
        return self._scanned(name, bans.among(self._scanner.first[name]), following)

    def _scan(self, name: str, before: Bans, following: int) -> dict[Bans, Expression]:
        chars = functools.cache(lambda classes: tree.Chars(self._scanner.chars(classes)) if classes else _NOTHING)
        moves = self._scanner.automaton(name, before, following)
        graph: _Graph = {
            state: {target: chars(classes) for target, classes in edges.items()} for state, edges in moves.items()
        }
        return _paths(graph, self._part_of(name))

    def _name(self, use: _Use, after: Bans) -> str:
        return self._names.setdefault((use, after), f"{use[0]} {len(self._names)}")

    def _part_of(self, label: str) -> Callable[[Expression], Expression]:
        return functools.partial(self._helper, label, is_fragment=True)

    def _helper(self, label: str, body: Expression, *, is_fragment: bool = False) -> Expression:
        """A name for an expression that several others share."""
        self._define(name := f" {len(self._definitions)}", label, body, is_fragment=is_fragment)
        return self._reference(name)

    def _define(self, name: str, label: str, body: Expression, *, is_fragment: bool = False) -> None:
        label = found[1] if (found := _LARKS_OWN_RULE.fullmatch(label)) else label
        place, shown = self._place(label), self._grammar.spellings.get(label, label)
        self._definitions[name] = Definition(place.source, place.offset, name, body, shown, is_fragment)

    def _reference(self, name: str) -> Expression:
        return tree.RuleReference(self._grammar.source, 0, name)


def _connect(edges: dict[Any, Expression], target: object, text: Expression) -> None:
    edges[target] = tree.Alternatives([edges[target], text]) if target in edges else text


def _paths(graph: _Graph, shared: Callable[[Expression], Expression]) -> dict[Any, Expression]:
    """The texts that lead from the node None to each node that is no key of `graph`, by state elimination."""
    sources: dict[Any, dict[Any, None]] = defaultdict(dict)
    for node, edges in graph.items():
        for target in edges:
            sources[target][node] = None

    def named(texts: Iterable[tuple[object, Expression]]) -> dict[Any, Expression]:
        return {
            key: shared(text) if isinstance(text, tree.Sequence | tree.Alternatives) else text for key, text in texts
        }

    for node in [node for node in reversed(graph) if node is not None]:
        onward = named(graph.pop(node).items())
        loop = [tree.Repeat(onward.pop(node), 0, UNBOUNDED)] if node in onward else []
        inward = named((source, graph[source].pop(node)) for source in sources[node] if source in graph)
        for source, first in inward.items():
            for target, last in onward.items():
                spend(200)
                _connect(graph[source], target, tree.Sequence([first, *loop, last]))
                sources[target][source] = None
    return named(graph[None].items())
