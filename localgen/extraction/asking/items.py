"""Finds where in the text each item of a list stands, so that it stays together and shares no words.

Each item is pinned by the quote that best tells it from the others. Its other quotes take the nearest free place on
its side of the neighbours. Only a heading, a closing remark or a parallel list reaches past a neighbour.
"""

import bisect
import itertools
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from localgen.extraction.asking import thresholds
from localgen.extraction.findings import Finding, Tree
from localgen.extraction.slots import KeyPath
from localgen.extraction.spans import Span, single_spaced
from localgen.extraction.windows import Window

_BREAK = re.compile(r"\n|[.!?;](?= )|[。！？；]")  # A sentence counts as a line.


@dataclass(eq=False)
class _Cell:
    finding: Finding
    field: KeyPath
    """Its keys within the item, without the indices of lists."""
    item: int
    is_needed: bool


def place_items(items: Sequence[Tree], needed: frozenset[KeyPath], window: Window) -> None:
    """Gives a span to each quote that has words of its own, or words that the text says once for several items."""
    cells = [
        [
            _Cell(finding, field, index, field in needed)
            for field, finding in _quotes(item, ())
            if finding.places and finding.score >= thresholds.LEAST_IF_REQUIRED
        ]
        for index, item in enumerate(items)
    ]
    for own in cells:
        _part(own, window)
    _Layout([[cell for cell in own if cell.finding.places] for own in cells], window).place()


def _quotes(tree: Tree, field: KeyPath) -> Iterator[tuple[KeyPath, Finding]]:
    if isinstance(tree, Finding):
        yield field, tree
    elif isinstance(tree, dict):
        yield from (pair for key, member in tree.items() for pair in _quotes(member, (*field, key)))
    elif tree:
        yield from (pair for member in tree for pair in _quotes(member, field))


def _part(cells: list[_Cell], window: Window) -> None:
    """Where one field's quote can only be a part of another's, the longer keeps the rest. Of equals, one gives way."""
    ranked = sorted(cells, key=lambda cell: (not cell.is_needed, -cell.finding.score))
    for first, second in itertools.combinations(ranked, 2):
        one, other = first.finding, second.finding
        if first.field == second.field or not (one.places and other.places):
            continue
        inner, outer = sorted((other, one), key=lambda each: each.places[0].end - each.places[0].start)
        if not all(any(map(place.overlaps, outer.places)) for place in inner.places):
            continue
        if inner.places == outer.places and len(inner.places) > 1 and inner.slot and inner.slot.kind:
            continue  # A price that is also the amount.
        is_doubted = inner is other and not second.is_needed and inner.score < thresholds.LEAST
        if not is_doubted and (rests := [rest for each in outer.places if (rest := _rest(each, inner, outer, window))]):
            outer.places = rests
        else:
            other.places = []


def _rest(place: Span, inner: Finding, outer: Finding, window: Window) -> Span | None:
    """The longer of the two sides that are left of a place, without the signs that joined it to the inner quote."""
    if (taken := next(filter(place.overlaps, inner.places), None)) is None or outer.slot is None:
        return None
    sides = [window.trimmed(Span(place.start, taken.start)), window.trimmed(Span(taken.end, place.end))]
    if (rest := max(filter(None, sides), key=lambda side: side.end - side.start, default=None)) is None:
        return None
    text = json.dumps(single_spaced(window.source[slice(*rest)]), ensure_ascii=False)
    return rest if outer.slot.kind or outer.slot.accepts(text) else None


class _Layout:
    def __init__(self, items: list[list[_Cell]], window: Window) -> None:
        self._items, self._window = items, window
        self._breaks = [found.start() for found in _BREAK.finditer(window.source, *window.span)]
        self._owners: dict[Span, _Cell] = {}
        self._pins: dict[int, Span] = {}

    def place(self) -> None:
        self._pin()
        loose = [cell for index in self._pins for cell in self._items[index] if not cell.finding.span]
        offers = [(cell, place) for cell in loose for place in cell.finding.places]
        offers.sort(key=lambda offer: self._distance(offer[1], self._pins[offer[0].item]))
        for cell, place in offers:
            if not cell.finding.span and self._is_free(place) and not self._passed(cell, place):
                self._give(cell, place)
        for cell in loose:
            if not cell.finding.span and (respelled := self._respelled(cell)):
                self._give(cell, respelled)
        by_field = defaultdict[KeyPath, list[_Cell]](list)
        for cell in sorted(loose, key=lambda cell: self._pins[cell.item]):
            by_field[cell.field].append(cell)
        for cells in by_field.values():
            self._place_parallel(cells)
        for cell, place in offers:
            if not cell.finding.span and self._is_said_for_all(cell, place):
                self._give(cell, place)

    def _pin(self) -> None:
        """An item that finds no words of its own repeats another, and gets no pin."""
        quotes = defaultdict[KeyPath, set[Span]](set)
        for own in self._items:
            for field, cell in {cell.field: cell for cell in reversed(own)}.items():
                quotes[field].add(cell.finding.places[0])
        telling = {field: (len(spans), sum(end - start for start, end in spans)) for field, spans in quotes.items()}
        reached, seen = 0, set[tuple[str, ...]]()
        for index, own in enumerate(self._items):
            is_twin = (written := tuple(cell.finding.json for cell in own)) in seen
            seen.add(written)
            for cell in sorted(own, key=lambda cell: (cell.is_needed, telling[cell.field]), reverse=True):
                if free := [place for place in cell.finding.places if self._is_free(place)]:
                    pin = min(free, key=lambda place: (place.start < reached, self._spread(place, cell)))
                    self._pins[index], reached = pin, pin.end
                    self._give(cell, pin)
                if (
                    free
                    or is_twin
                    or not any(each.is_needed and each is not cell and self._is_new(each) for each in own)
                ):
                    break

    def _is_new(self, cell: _Cell) -> bool:
        return any(map(self._is_free, cell.finding.places))

    def _spread(self, pin: Span, pinned: _Cell) -> tuple[int, int]:
        """How far the rest of the item would lie from that place."""
        others = [cell.finding.places for cell in self._items[pinned.item] if cell is not pinned]
        nearest = [min(self._distance(place, pin) for place in places) for places in others]
        return sum(lines for lines, _ in nearest), sum(characters for _, characters in nearest)

    def _distance(self, one: Span, other: Span) -> tuple[int, int]:
        """In lines, and in characters."""
        start, end = min(one.end, other.end), max(one.start, other.start)
        return max(bisect.bisect_left(self._breaks, end) - bisect.bisect_left(self._breaks, start), 0), end - start

    def _passed(self, cell: _Cell, place: Span) -> list[int]:
        """The items that stand between the place and the cell's own."""
        low, high = sorted((place, self._pins[cell.item]))
        return [index for index, pin in self._pins.items() if low < pin < high]

    def _respelled(self, cell: _Cell) -> Span | None:
        """A model writes "cups" for this line's "cup", and the mask lets it, since another line has that."""
        quote, pin, window = json.loads(cell.finding.json), self._pins[cell.item], self._window
        if not (cell.finding.slot and cell.finding.slot.kind is None and quote.isalpha() and len(quote) > 2):
            return None
        forms = re.compile(rf"\b(?:{quote[:-1]}|{quote}[^\W\d])\b")
        near = [Span(*found.span()) for found in forms.finditer(window.source, *window.span)]
        near = [each for each in near if self._is_free(each) and not self._distance(each, pin)[0]]
        near = [each for each in near if not self._passed(cell, each)]
        slot = cell.finding.slot
        return next((each for each in near if window.quotable(slot).places(window.source[slice(*each)])), None)

    def _place_parallel(self, cells: list[_Cell]) -> None:
        """As in "Ada and Bo are 36 and 52": the values follow all the items, or go before them, in the same order."""
        if all(cell.finding.span for cell in cells) or len({cell.item for cell in cells}) < max(len(cells), 2):
            return
        first, last = min(self._pins.values()), max(self._pins.values())
        for reached, limit in ((last.end, None), (0, first.start)):
            run = list[Span]()
            for cell in cells:
                own = (each for each in cell.finding.places if self._is_free(each, apart_from=cells))
                place = min((each for each in own if each.start >= reached), default=None)
                if place is None or (limit is not None and place.end > limit):
                    break
                run.append(place)
                reached = place.end
            else:
                self._owners = {span: owner for span, owner in self._owners.items() if owner not in cells}
                for cell, place in zip(cells, run, strict=True):
                    self._give(cell, place)
                return

    def _is_said_for_all(self, cell: _Cell, place: Span) -> bool:
        """Whether the place heads or closes a run of items that all have it for this field."""
        owners = [owner for span, owner in self._owners.items() if span.overlaps(place)]
        if any(owner.field != cell.field or owner.item == cell.item for owner in owners):
            return False
        run = {cell.item, *self._passed(cell, place), *(owner.item for owner in owners)}
        if not all(any(place in each.finding.places for each in self._items[index]) for index in run):
            return False
        sides = {place < self._pins[index] for index in run if self._pins[index] != place}
        on_its_line = {not self._distance(place, self._pins[index])[0] for index in run}
        return len(sides) == 1 and (len(on_its_line) == 1 or (True in sides and cell.finding.score >= thresholds.SURE))

    def _is_free(self, place: Span, apart_from: Sequence[_Cell] = ()) -> bool:
        return not any(place.overlaps(span) and owner not in apart_from for span, owner in self._owners.items())

    def _give(self, cell: _Cell, place: Span) -> None:
        cell.finding.span = place
        self._owners.setdefault(place, cell)
