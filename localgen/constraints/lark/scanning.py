"""Each terminal as a deterministic automaton that ends exactly where Python's `re.match` would.

A match is a list of threads in the order in which `re` tries them. It may end where one thread has finished, provided
that none of those before it ever does. Those *rivals* go on reading the text after the terminal.
"""

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from localgen.constraints.lark.reading import LarkGrammar
from localgen.constraints.regex import charsets, tree
from localgen.constraints.regex.charsets import CharSet
from localgen.kernel import UNBOUNDED, spend

END_OF_TEXT = 0
"""The first of the classes into which the characters fall. A set of classes is a bit mask."""
_FINISHED = 0
_UNKNOWN = -1

Threads = tuple[int, ...]
Rivals = frozenset[int]
Lookbehinds = frozenset[int]
"""Those that hold after the last character."""


class Bans(NamedTuple):
    """What earlier terminals rule out in the text to come."""

    by_class: frozenset[tuple[int, Rivals | None]]
    """The rivals that a first character of each class leaves alive. None bans the class."""
    behind: Lookbehinds

    def among(self, classes: int) -> "Bans":
        return Bans(frozenset(entry for entry in self.by_class if classes >> entry[0] & 1), self.behind)


class _Scan(NamedTuple):
    threads: Threads
    rivals: Rivals
    behind: Lookbehinds


class _Node(NamedTuple):
    """Of the nondeterministic automaton. It reads a character, tests a neighbouring one, or just leads on."""

    onward: Threads
    reads: int | None = None
    ahead: int | None = None
    behind: int | None = None
    exit: int | None = None
    """Of a loop. `re` leaves one after a round that read nothing."""


class TerminalScanner:
    def __init__(self, grammar: LarkGrammar) -> None:
        self._grammar = grammar
        parts = [part for body in grammar.terminals.values() for part in tree.walk(body)]
        self._classes, self._masks = _partition({p.chars for p in parts if isinstance(p, tree.Chars | tree.Behind)})
        self.every_class = (1 << len(self._classes)) - 1
        tests = list(dict.fromkeys((part.chars, part.at_start) for part in parts if isinstance(part, tree.Behind)))
        self._tests = {test: number for number, test in enumerate(tests)}
        self._behind = [
            frozenset(number for number, (chars, _) in enumerate(tests) if self._masks[chars] >> kind & 1)
            for kind in range(len(self._classes))
        ]
        self._nodes = [_Node(())]
        self._entries = {name: self._build(body, _FINISHED, name) for name, body in grammar.terminals.items()}
        self._closure = functools.cache(self._follow_links)
        self._looks_ahead = any(node.ahead is not None for node in self._nodes)
        openings = {name: list(map(self._nodes.__getitem__, self._opening(at))) for name, at in self._entries.items()}
        self.first = {name: _any(node.reads or 0 for node in nodes) for name, nodes in openings.items()}
        self._looks_back = any(node.behind is not None for nodes in openings.values() for node in nodes)
        at_start = frozenset(number for (_, holds), number in self._tests.items() if holds and self._looks_back)
        self.at_start = Bans(frozenset(), at_start)

    def chars(self, classes: int) -> CharSet:
        return charsets.union(span for kind in _members(classes) for span in self._classes[kind])

    def automaton(self, name: str, before: Bans, following: int) -> dict[Any, dict[Any, int]]:
        """The classes that lead from each state, None first, to others. With no class, a move ends in the bans left."""
        moves: dict[Any, dict[Any, int]] = {}
        first_rivals = dict(before.by_class)
        start = _Scan((self._entries[name],), frozenset(), before.behind)
        pending: list[_Scan | None] = [None]
        for state in pending:
            if state in moves:
                continue
            found = moves[state] = defaultdict[Any, int](int)
            scan = state or start
            alive = _any(self._nodes[at].reads or 0 for at in self._opening(*scan.threads))
            for kind in _members(alive):
                spend(60)
                rivals = self._rivals(scan.rivals, scan, kind) if state else first_rivals.get(kind, frozenset())
                if rivals is not None and (threads := self._read(scan.threads, scan, kind)[0]):
                    found[_Scan(threads, rivals, self._behind[kind])] |= 1 << kind
            pending += list(found)
            if state and (after := self._bans_after(scan, following)):
                found[after] = 0
        return moves

    def _bans_after(self, scan: _Scan, following: int) -> Bans | None:
        """None if the terminal cannot end here before any of the classes that may follow it."""
        if _FINISHED not in self._opening(*scan.threads):
            return None
        bans: dict[int, Rivals | None] = {}
        for kind in _members(following):
            spend(60)
            threads, finishes = self._read(scan.threads, scan, kind)
            earlier = self._rivals(scan.rivals, scan, kind)
            bans[kind] = self._unless_doomed(earlier.union(threads)) if finishes and earlier is not None else None
        if all(rivals is None for rivals in bans.values()):
            return None
        by_class = frozenset((kind, rivals) for kind, rivals in bans.items() if rivals != frozenset())
        return Bans(by_class, scan.behind if self._looks_back else frozenset())

    def _rivals(self, rivals: Rivals, scan: _Scan, kind: int) -> Rivals | None:
        """After one more character. None if one of them finishes."""
        threads, finishes = self._read(tuple(rivals), scan, kind)
        return None if finishes else self._unless_doomed(frozenset(threads))

    def _unless_doomed(self, rivals: Rivals) -> Rivals | None:
        return None if self._closure(tuple(rivals), frozenset(), _UNKNOWN)[1] else rivals

    def _read(self, threads: Threads, scan: _Scan, kind: int) -> tuple[Threads, bool]:
        """The threads after a character, and whether one had finished before it. Those behind that one are dropped."""
        waiting, finishes = self._closure(threads, scan.behind, kind if self._looks_ahead else _UNKNOWN)
        read = (node.onward[0] for node in waiting if (node.reads or 0) >> kind & 1)
        return tuple(dict.fromkeys(read)), finishes

    def _follow_links(self, threads: Threads, behind: Lookbehinds, kind: int) -> tuple[list[_Node], bool]:
        waiting, met, stack = list[_Node](), set[int](), list(reversed(threads))
        while stack:
            spend(10)
            at = stack.pop()
            node = self._nodes[at]
            if at == _FINISHED:
                return waiting, True
            if at in met:
                stack += [] if node.exit is None else [node.exit]
                continue
            met.add(at)
            if node.reads is not None:
                waiting.append(node)
            elif node.ahead is not None:
                stack += node.onward if kind != _UNKNOWN and node.ahead >> kind & 1 else ()
            elif node.behind is None or node.behind in behind:
                stack += reversed(node.onward)
        return waiting, False

    def _opening(self, *threads: int) -> set[int]:
        """The nodes that can be reached before the next character, whatever the tests say."""
        met, stack = set(), list(threads)
        while stack:
            spend(10)
            if (at := stack.pop()) not in met:
                met.add(at)
                stack += self._nodes[at].onward if self._nodes[at].reads is None else ()
        return met

    def _add(self, node: _Node) -> int:
        spend(100)
        self._nodes.append(node)
        return len(self._nodes) - 1

    def _build(self, part: tree.Expression, after: int, name: str) -> int:
        """The node at which to enter `part`, which leads on to the node `after`."""
        match part:
            case tree.Chars():
                return self._add(_Node((after,), reads=self._masks[part.chars]))
            case tree.Behind():
                return self._add(_Node((after,), behind=self._tests[part.chars, part.at_start]))
            case tree.Ahead():
                options = part.body.parts if isinstance(part.body, tree.Alternatives) else [part.body]
                if not all(isinstance(option, tree.Chars) for option in options):
                    raise self._grammar.refusal(name, "a lookahead may test only one character here")
                classes = _any(self._masks[option.chars] for option in options if isinstance(option, tree.Chars))
                return self._add(_Node((after,), ahead=self.every_class & ~classes if part.negated else classes))
            case tree.Sequence():
                for each in reversed(part.parts):
                    after = self._build(each, after, name)
                return after
            case tree.Alternatives():
                return self._add(_Node(tuple([self._build(each, after, name) for each in part.parts])))
            case tree.Repeat():
                return self._repeat(part, after, name)
        raise AssertionError(part)

    def _repeat(self, part: tree.Repeat, after: int, name: str) -> int:
        order, entry = -1 if part.lazy else 1, after
        if part.most == UNBOUNDED:
            entry = self._add(_Node(()))
            self._nodes[entry] = _Node((self._build(part.body, entry, name), after)[::order], exit=after)
        for _ in range(0 if part.most == UNBOUNDED else part.most - part.least):
            entry = self._add(_Node((self._build(part.body, entry, name), after)[::order]))
        for _ in range(part.least):
            entry = self._build(part.body, entry, name)
        return entry


def _partition(sets: set[CharSet]) -> tuple[list[CharSet], dict[CharSet, int]]:
    """The classes of characters that no set tells apart, and the classes of each set."""
    ordered = sorted({*sets, charsets.EVERYTHING})
    flips: dict[int, int] = defaultdict(int)
    for number, chars in enumerate(ordered):
        spend(len(chars) * 20)
        for low, high in chars:
            flips[low] ^= 1 << number
            flips[high + 1] ^= 1 << number
    spans: dict[int, list[tuple[int, int]]] = {0: []}  # The end of the text is in no set.
    within = 0
    for low, end in itertools.pairwise(sorted(flips)):
        within ^= flips[low]
        spans.setdefault(within, []).append((low, end - 1))
    masks = dict.fromkeys(ordered, 0)
    for kind, within in enumerate(spans):
        for number in _members(within):
            masks[ordered[number]] |= 1 << kind
    return list(map(tuple, spans.values())), masks


def _members(mask: int) -> Iterator[int]:
    while mask:
        yield (mask & -mask).bit_length() - 1
        mask &= mask - 1


def _any(masks: Iterable[int]) -> int:
    return functools.reduce(int.__or__, masks, 0)
