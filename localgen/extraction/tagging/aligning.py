"""Examples give values, not places. This chooses, where a text has a value more than once, which place is meant."""

import bisect
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from localgen.extraction.findings import Finding, Tree, leaves, nested
from localgen.extraction.spans import Span
from localgen.extraction.tagging.fields import ChosenField, Field, ListField, QuotedField, at, quotes_in
from localgen.extraction.tagging.places import Places

Likeness: TypeAlias = Callable[[QuotedField, Span], float]
"""From 0 to 1: how much those words look like that field's in the other examples."""

# What speaks against a place for a field of an item, counted in lines of distance from the item's other fields.
_TAKEN, _BEHIND, _OUT_OF_ORDER, _UNLIKE = 4.0, 1.0, 0.3, 2.0
_CHARACTERS_A_LINE = 200
_NEAREST = 6  # Places that are considered on each side.
_TELLING = 0.1  # A likeness below this says nothing.


@dataclass(eq=False)
class ExampleValue(Finding):
    """An example's value. `span` is its likeliest place."""

    shares: dict[Span, float] = field(default_factory=dict)
    """How far each place is to be learnt as the value's."""


def labelled(known: Field, value: Any, places: Places) -> Tree:
    """The value, with every place that the text has for each of its parts."""
    if value is None:
        return None
    if isinstance(known, QuotedField):
        text = json.dumps(value, ensure_ascii=False)
        return ExampleValue(text, 1.0, places.of(value, known.slot), slot=known.slot) if str(value).strip() else None
    if isinstance(known, ChosenField):
        chosen = [
            Finding(json.dumps(each, ensure_ascii=False), 1.0) for each in (value if known.is_multiple else [value])
        ]
        return list[Tree](chosen) if known.is_multiple else chosen[0]
    members = known.members.items()
    return [nested({path: labelled(member, at(item, path), places) for path, member in members}) for item in value]


def mentions(known: Field, tree: Tree) -> Iterator[tuple[QuotedField, ExampleValue]]:
    return ((quote, each) for quote, each in quotes_in(known, tree) if isinstance(each, ExampleValue))


class Alignment:
    """Sets the `span` and `shares` of an example's mentions."""

    def __init__(self, trees: Mapping[Field, Tree], places: Places, likeness: Likeness | None = None) -> None:
        self._places, self._likeness = places, likeness or (lambda *_: 0.0)
        self._taken = bytearray(len(places.text))
        self._ties: list[tuple[ExampleValue, list[Span]]] = []
        loose = []
        for known, tree in trees.items():
            if isinstance(known, ListField) and not known.are_strings:
                self._place_items(known, tree, 0)
            else:
                loose += [each for each in mentions(known, tree) if each[1].places]
        # A total is also the amount of an only item.
        in_items, self._taken = self._taken, bytearray(len(places.text))
        self._place_loose(loose, in_items)
        for mention, ties in self._ties if likeness is None else ():
            free = [each for each in ties if each == mention.span or not any(in_items[slice(*each)])]
            mention.shares = dict.fromkeys(free, 1 / len(free))

    def _place_loose(self, loose: list[tuple[QuotedField, ExampleValue]], in_items: bytearray) -> None:
        """Each gets a place of its own if it can. It is as right at its other places, unless they look wrong."""
        loose.sort(key=lambda pair: pair[1].places[0].start - pair[1].places[0].end)
        for quote, mention in loose:
            ranks = {
                each: (self._is_taken(each), any(in_items[slice(*each)]), -self._likeness(quote, each))
                for each in mention.places
            }
            self._take(mention, min(ranks, key=ranks.__getitem__))
        for quote, mention in loose:
            best = max(self._likeness(quote, each) for each in mention.shares)
            for place in mention.places:
                is_like = best < _TELLING or self._likeness(quote, place) >= best / 2
                if is_like and not self._is_taken(place) and not any(in_items[slice(*place)]):
                    mention.shares[place] = 1.0
                    self._mark(place)

    def _place_items(self, items: ListField, tree: Tree, cursor: int) -> None:
        """An item's fields stand together, and as a rule after the item before."""
        for item in tree if isinstance(tree, list) else ():
            members = [(member, at(item, path)) for path, member in items.members.items()]
            own = [
                (quote, each)
                for quote, each in members
                if isinstance(quote, QuotedField) and isinstance(each, ExampleValue)
            ]
            own = [pair for pair in own if pair[1].places]
            self._place_fields(own, cursor)
            start = min((each.span.start for _, each in own if each.span), default=cursor)
            for member, inner in members:
                if isinstance(member, ListField):
                    self._place_items(member, inner, start)
            cursor = max((each.span.end for each in leaves(item) if each.span), default=cursor)

    def _place_fields(self, own: Sequence[tuple[QuotedField, ExampleValue]], cursor: int) -> None:
        if not own:
            return
        longest = sorted(own, key=lambda pair: pair[1].places[0].start - pair[1].places[0].end)
        anchor, rarest = min(longest, key=lambda pair: len(pair[1].places))

        def costs(quote: QuotedField, mention: ExampleValue, near: Span) -> dict[Span, float]:
            return {
                place: abs(self._places.line(place.start) - self._places.line(near.start))
                + _TAKEN * (self._is_taken(place) or place.overlaps(near))
                + _BEHIND * (place.start < cursor)
                + _OUT_OF_ORDER * ((place.start < near.start) != (quote.tag < anchor.tag))
                - _UNLIKE * self._likeness(quote, place)
                for place in _around(mention.places, near.start)
            }

        def with_gap(found: dict[Span, float], near: Span) -> dict[Span, float]:
            return {place: cost + abs(place.start - near.start) / _CHARACTERS_A_LINE for place, cost in found.items()}

        def cost_of_anchor(place: Span) -> float:
            others = sum(min(with_gap(costs(*pair, place), place).values()) for pair in own if pair[1] is not rarest)
            skipped = sum(cursor <= each.start < place.start for each in _around(rarest.places, cursor))
            is_spent = self._is_taken(place) + (place.start < cursor)
            return others + _TAKEN * is_spent + _OUT_OF_ORDER * skipped - _UNLIKE * self._likeness(anchor, place)

        near = min(_around(rarest.places, cursor), key=cost_of_anchor)
        self._take(rarest, near)
        for quote, mention in own:
            if mention is not rarest:
                found = costs(quote, mention, near)
                self._take(mention, best := min(found, key=with_gap(found, near).__getitem__))
                self._ties.append((mention, [place for place, cost in found.items() if cost == found[best]]))

    def _take(self, mention: ExampleValue, place: Span) -> None:
        mention.span, mention.shares = place, {place: 1.0}
        self._mark(place)

    def _mark(self, place: Span) -> None:
        self._taken[slice(*place)] = b"\1" * (place.end - place.start)

    def _is_taken(self, place: Span) -> bool:
        return any(self._taken[slice(*place)])


def _around(places: list[Span], offset: int) -> list[Span]:
    index = bisect.bisect_left(places, (offset, 0))
    return places[max(index - _NEAREST, 0) : index + _NEAREST]
