"""Which values of an answer are right."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from localgen.constraints import Constraint, Outline
from localgen.evaluation.comparable import comparable
from localgen.evaluation.matching import best_matching

Keys = tuple[str, ...]

_TIE_BREAK = 1e-6


@dataclass(frozen=True)
class Pair:
    """A value and the keys that lead to it. Each item of a list is one value, even an object, with the list's keys."""

    keys: Keys
    value: Any

    @property
    def field(self) -> str:
        return ".".join(self.keys) or "value"


@dataclass(frozen=True)
class Marks:
    """One answer against the right one, or one object of a list against its partner."""

    keys: Keys
    right: list[Pair]
    wrong: list[Pair]
    missed: list[Pair]
    swaps: list[tuple[Pair, Pair]]
    """A missed pair, and the wrong one that has its value in another field, or else another value in its field."""
    objects: list["Marks"]
    """Of the fields inside the objects of lists, each object against the one that is most like it."""

    @property
    def errors(self) -> int:
        return len(self.wrong) + len(self.missed)


def pairs_of(value: Any, keys: Keys = ()) -> Iterator[Pair]:
    if isinstance(value, dict):
        for key, member in value.items():
            yield from pairs_of(member, (*keys, key))
    elif isinstance(value, list):
        yield from (Pair(keys, item) for item in value if any(pairs_of(item)))
    elif value is not None and not (isinstance(value, str) and not value.strip()):
        yield Pair(keys, value)


class Marker:
    def __init__(self, constraint: Constraint[Any] | None, places: Iterable[Keys] = ((),)) -> None:
        """`places` are the keys of what is labelled. No keys stand for the whole answer."""
        self._places = set(places)
        self._is_exact = constraint is not None and constraint.kind != "json_schema"
        spellings = defaultdict(set)
        for option in _options(Outline.of(constraint)):
            spellings[comparable(option)].add(option)
        self._look_alikes = {option for alike in spellings.values() if len(alike) > 1 for option in alike}

    def marks(self, expected: Any, answer: Any) -> Marks:
        return self._marks(expected, self._labelled_part(answer, ()), ())

    def _marks(self, expected: Any, answer: Any, keys: Keys) -> Marks:
        wanted, given = list(pairs_of(expected, keys)), list(pairs_of(answer, keys))
        right, missed = self._split(wanted, given)
        wrong = self._split(given, wanted)[1]
        objects = [self._marks(pair.value, pair.value, pair.keys) for pair in right if isinstance(pair.value, dict)]
        for place in dict.fromkeys(pair.keys for pair in (*missed, *wrong) if isinstance(pair.value, dict)):
            ours, theirs = (
                [pair.value for pair in side if pair.keys == place and isinstance(pair.value, dict)]
                for side in (missed, wrong)
            )
            objects += [self._marks(one, other, place) for one, other in self._matched(ours, theirs)]
        return Marks(keys, right, wrong, missed, list(self._swaps(missed, wrong)), objects)

    def _labelled_part(self, value: Any, keys: Keys) -> Any:
        if keys in self._places or not isinstance(value, dict | list):
            return value
        if isinstance(value, list):
            return [self._labelled_part(item, keys) for item in value]
        steps = {place[len(keys)] for place in self._places if place[:-1][: len(keys)] == keys}
        return {key: self._labelled_part(member, (*keys, key)) for key, member in value.items() if key in steps}

    def _split(self, pairs: list[Pair], others: list[Pair]) -> tuple[list[Pair], list[Pair]]:
        """Those that have a partner among the others, and the rest."""
        free = self._forms(others)
        matched: list[Pair] = []
        rest: list[Pair] = []
        for pair in pairs:
            free[key := (pair.keys, self._form(pair.value))] -= 1
            (matched if free[key] >= 0 else rest).append(pair)
        return matched, rest

    def _matched(self, ours: list[Any], theirs: list[Any]) -> Iterator[tuple[Any, Any]]:
        """So that the most values agree. In a tie strings decide, since they name an object. The rest face None."""
        forms = [self._forms(pairs_of(each)) for each in theirs]
        gains = np.zeros((len(ours), len(theirs)))
        for row, own in enumerate(self._forms(pairs_of(each)) for each in ours):
            for column, shared in enumerate(own & other for other in forms):
                gains[row, column] = shared.total() + _TIE_BREAK * sum(isinstance(form, str) for _, form in shared)
        partners = dict(best_matching(gains))
        yield from ((one, theirs[partners[row]] if row in partners else None) for row, one in enumerate(ours))
        yield from ((None, other) for column, other in enumerate(theirs) if column not in partners.values())

    def _swaps(self, missed: list[Pair], wrong: list[Pair]) -> Iterator[tuple[Pair, Pair]]:
        for pair in (pair for pair in missed if not isinstance(pair.value, dict)):
            form = self._form(pair.value)
            moved = [other for other in wrong if isinstance(pair.value, str) and self._form(other.value) == form]
            replaced = [other for other in wrong if other.keys == pair.keys]
            is_alone = len(replaced) == 1 == sum(other.keys == pair.keys for other in missed)
            if moved or is_alone:
                yield pair, (moved or replaced)[0]

    def _forms(self, pairs: Iterable[Pair]) -> Counter[tuple[Keys, Hashable]]:
        return Counter((pair.keys, self._form(pair.value)) for pair in pairs)

    def _form(self, value: Any) -> Hashable:
        """Numbers are compared as numbers. A list in a list is a row, so its order counts."""
        if isinstance(value, dict):
            return frozenset(self._forms(pairs_of(value)).items())
        if isinstance(value, list):
            return tuple(map(self._form, value))
        if not isinstance(value, str):
            return isinstance(value, bool), value
        return value.strip() if self._is_exact or value in self._look_alikes else comparable(value)


def _options(outline: Outline) -> Iterator[str]:
    for each in (places := [outline]):
        yield from (option for option in each.options if isinstance(option, str))
        inner = (*each.fields.values(), *each.first_items, each.items, each.other_fields)
        places += [other for other in dict.fromkeys(inner) if other and not other.is_untyped and other not in places]
