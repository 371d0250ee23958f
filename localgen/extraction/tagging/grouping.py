"""Makes a list's items of tagged spans, in the way that the examples lay their items out."""

import heapq
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from localgen.extraction.findings import Finding, Tree, leaves, nested
from localgen.extraction.slots import KeyPath
from localgen.extraction.spans import Span
from localgen.extraction.tagging.fields import ChosenField, Field, ListField, QuotedField, at

_BEAM = 12
_ITEM_COST = 0.02  # Of two ways to group the same spans, that with fewer items wins.
_FEWEST, _NEARLY_ALL = 3, 0.9  # Items that make a rule of an order, and their share of those that have both fields.
_OUT_OF_ORDER = 0.6


@dataclass(frozen=True)
class ItemLayout:
    """Of one list's items. Members go by their names."""

    orders: list[tuple[str, str]]
    """Pairs of which the first stands before the second."""
    overlaps: list[tuple[str, str]]
    headings: list[str]
    """Stand once above several items, and hold for all of them."""
    lines: int
    """The most that lie between one member and the next."""

    @classmethod
    def of(cls, items: ListField, examples: Iterable[tuple[list[Tree], Callable[[int], int]]]) -> "ItemLayout":
        """From each example's items, and what tells the line of an offset in its text."""
        placed = [([_spans(items, item) for item in found], line) for found, line in examples]
        pairs = [pair for found, _ in placed for pair in itertools.pairwise(found)]
        repeats = Counter(name for first, second in pairs for name in first if first[name] == second.get(name))
        headings = [name for name, count in repeats.items() if 4 * count > len(pairs)]
        orders, overlaps, lines = Counter[tuple[str, str]](), Counter[tuple[str, str]](), 0
        for found, line in placed:
            for item in found:
                names = sorted((name for name in item if name not in headings), key=item.__getitem__)
                for first, second in itertools.combinations(names, 2):
                    (overlaps if item[first].overlaps(item[second]) else orders)[first, second] += 1
                gaps = (line(item[after].start) - line(item[name].end) for name, after in itertools.pairwise(names))
                lines = max([lines, *gaps])
        rules = [pair for pair, count in orders.items() if count >= _NEARLY_ALL * (count + orders[pair[::-1]])]
        least = min(_FEWEST, max(orders.values(), default=0))
        shared = [pair for pair, count in overlaps.items() if count > orders[pair] + orders[pair[::-1]]]
        return cls([pair for pair in rules if orders[pair] >= least], shared, headings, lines)


class _Piece(NamedTuple):
    span: Span
    gain: float
    path: KeyPath
    tree: Tree


class _Partial(NamedTuple):
    """A way to group the pieces so far."""

    gain: float
    end: int
    item: tuple[_Piece, ...]
    before: "_Partial | None"
    """The way as it was when its last whole item ended."""


@dataclass(frozen=True)
class Grouping:
    layouts: Mapping[str, ItemLayout]
    candidates: Mapping[QuotedField, Sequence[Finding]]
    least: float
    """A span that is less probable is taken only if an item needs it."""
    line: Callable[[int], int]
    choose: Callable[[ChosenField, list[Span]], Tree]

    def items(self, items: ListField) -> list[Tree]:
        return [tree for tree, _ in self._items(items)]

    def _items(self, items: ListField) -> Iterator[tuple[Tree, float]]:
        layout = self.layouts[items.name]
        pieces = [piece for path, member in items.members.items() for piece in self._pieces(path, member)]
        pieces.sort(key=lambda piece: piece.span)
        headings = {path for path, member in items.members.items() if member.name in layout.headings}
        above = [piece for piece in pieces if piece.path in headings and piece.gain > 0]
        own = [piece for piece in pieces if piece.path not in headings]
        for item in self._best(items, own, items.required - headings):
            members: dict[KeyPath, Tree] = {}
            for piece in sorted(above, key=lambda each: (each.span.end, each.gain)):
                members |= {piece.path: piece.tree} if piece.span.start <= item[0].span.start else {}
            for path, member in items.members.items():
                found = [piece.tree for piece in item if piece.path == path]
                if isinstance(member, ChosenField):
                    members[path] = self.choose(member, [piece.span for piece in item])
                elif found:
                    members[path] = found if isinstance(member, ListField) else found[0]
            yield nested(members), sum(piece.gain for piece in item)

    def _pieces(self, path: KeyPath, member: Field) -> Iterator[_Piece]:
        if isinstance(member, QuotedField):
            found = self.candidates.get(member, ())
            yield from (_Piece(each.span, each.score - self.least, path, each) for each in found if each.span)
        elif isinstance(member, ListField):
            yield from (_Piece(span, gain, path, tree) for tree, gain in self._items(member) if (span := _hull(tree)))

    def _best(self, items: ListField, pieces: list[_Piece], required: frozenset[KeyPath]) -> list[tuple[_Piece, ...]]:
        """The whole items with the most gain, by beam search from left to right."""
        closed, opened = [_Partial(0.0, 0, (), None)], list[_Partial]()
        for piece in pieces:
            start = max((each for each in closed if each.end <= piece.span.start), key=_gain)
            closed = [start, *(each for each in closed if each.end > piece.span.start and each.gain > start.gain)]
            grown = [_Partial(start.gain + piece.gain - _ITEM_COST, piece.span.end, (piece,), start)]
            for way in opened:
                if (cost := self._cost_of_joining(items, way.item, piece)) is not None:
                    end = max(way.end, piece.span.end)
                    grown.append(_Partial(way.gain + piece.gain - cost, end, (*way.item, piece), way.before))
            closed += [way for way in grown if required <= {each.path for each in way.item}]
            reach = self.line(piece.span.start) - self.layouts[items.name].lines - 1
            opened = heapq.nlargest(_BEAM, [way for way in opened if self.line(way.end) >= reach] + grown, key=_gain)
        found, best = [], max(closed, key=_gain)
        while best.before is not None:
            found.append(best.item)
            best = best.before
        return found[::-1]

    def _cost_of_joining(self, items: ListField, item: tuple[_Piece, ...], piece: _Piece) -> float | None:
        layout, member = self.layouts[items.name], items.members[piece.path]
        names = {items.members[each.path].name: each for each in item}
        if member.name in names and not isinstance(member, ListField):
            return None
        if any(
            each.span.overlaps(piece.span) and (name, member.name) not in layout.overlaps
            for name, each in names.items()
        ):
            return None
        gap = self.line(piece.span.start) - self.line(item[-1].span.end)
        if gap > layout.lines + 1:
            return None
        is_out_of_order = any((member.name, name) in layout.orders for name in names)
        return _OUT_OF_ORDER * is_out_of_order + self.least * (gap > layout.lines)


def _gain(way: _Partial) -> float:
    return way.gain


def _hull(tree: Tree) -> Span | None:
    spans = [each.span for each in leaves(tree) if each.span]
    return Span(min(spans).start, max(span.end for span in spans)) if spans else None


def _spans(items: ListField, item: Tree) -> dict[str, Span]:
    return {member.name: span for path, member in items.members.items() if (span := _hull(at(item, path)))}
