"""Which values of an answer are right."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import localgen
from localgen.batch.rows import plain_name

Metric = Literal["accuracy", "f1"]
Keys = tuple[str, ...]


@dataclass(frozen=True)
class Pair:
    """A value and the keys that lead to it. The items of a list all have the list's keys."""

    keys: Keys
    value: Any

    @property
    def field(self) -> str:
        return ".".join(self.keys) or "value"


@dataclass(frozen=True)
class Marks:
    """One answer against the right one."""

    right: list[Pair]
    wrong: list[Pair]
    missed: list[Pair]
    swaps: list[tuple[Pair, Pair]]
    """A missed pair, and the wrong one that has its value in another field, or else another value in its field."""

    @property
    def errors(self) -> int:
        return len(self.wrong) + len(self.missed)


def plain_text(text: str) -> str:
    """Without letter case, spaces and punctuation, unless that is all there is."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(each for each in folded if unicodedata.category(each)[0] in "LMN") or folded.strip()


def pairs_of(value: Any, keys: Keys = ()) -> Iterator[Pair]:
    if isinstance(value, dict):
        for key, member in value.items():
            yield from pairs_of(member, (*keys, key))
    elif isinstance(value, list):
        for item in value:
            yield from pairs_of(item, keys)
    elif value is not None and not (isinstance(value, str) and not value.strip()):
        yield Pair(keys, value)


class Marker:
    def __init__(self, constraint: "localgen.Constraint[Any] | None", fields: Collection[str] = ("",)) -> None:
        """`fields` are the dotted names of what is labelled; "" is the whole answer."""
        self._fields = {plain_name(field) for field in fields}
        self._is_exact = constraint is not None and constraint.kind != "json_schema"
        spellings = defaultdict(set)
        for option in _options(constraint.resolved_schema if constraint else None):
            spellings[plain_text(option)].add(option)
        self._look_alikes = {option for alike in spellings.values() if len(alike) > 1 for option in alike}

    def marks(self, expected: Any, answer: Any) -> Marks:
        wanted, given = list(pairs_of(expected)), list(filter(self._is_labelled, pairs_of(answer)))
        right, missed = self._split(wanted, given)
        wrong = self._split(given, wanted)[1]
        return Marks(right, wrong, missed, list(self._swaps(missed, wrong)))

    def _is_labelled(self, pair: Pair) -> bool:
        return any(plain_name(".".join(pair.keys[:length])) in self._fields for length in range(len(pair.keys) + 1))

    def _split(self, pairs: list[Pair], others: list[Pair]) -> tuple[list[Pair], list[Pair]]:
        """Those that have a partner among the others, and the rest."""
        free = Counter((pair.keys, self._form(pair.value)) for pair in others)
        matched: list[Pair] = []
        rest: list[Pair] = []
        for pair in pairs:
            free[key := (pair.keys, self._form(pair.value))] -= 1
            (matched if free[key] >= 0 else rest).append(pair)
        return matched, rest

    def _swaps(self, missed: list[Pair], wrong: list[Pair]) -> Iterator[tuple[Pair, Pair]]:
        for pair in missed:
            form = self._form(pair.value)
            moved = [other for other in wrong if isinstance(pair.value, str) and self._form(other.value) == form]
            replaced = [other for other in wrong if other.keys == pair.keys]
            is_alone = len(replaced) == 1 == sum(other.keys == pair.keys for other in missed)
            if moved or is_alone:
                yield pair, (moved or replaced)[0]

    def _form(self, value: Any) -> object:
        """Numbers are compared as numbers, and the options "A+" and "A-" stay apart."""
        if not isinstance(value, str):
            return isinstance(value, bool), value
        return value.strip() if self._is_exact or value in self._look_alikes else plain_text(value)


def _options(schema: object) -> Iterator[str]:
    waiting, seen = [schema], set()
    while waiting:
        part = waiting.pop()
        if isinstance(part, dict | list) and id(part) not in seen:
            seen.add(id(part))
            waiting += part.values() if isinstance(part, dict) else part
            if isinstance(part, dict):
                listed = part["enum"] if isinstance(part.get("enum"), list) else [part.get("const")]
                yield from (option for option in listed if isinstance(option, str))
