"""Which column is which field.

A small model is often wrong when it is asked so outright. So several kinds of evidence each add to the log-odds that a
field has a column rather than none, and the fields then compete for the columns.
"""

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from localgen.extraction.choices import MultipleChoice, Scores
from localgen.extraction.cues import words_of
from localgen.extraction.questions import FieldQuestion
from localgen.extraction.rounds import Rounds
from localgen.extraction.tables.cells import Cells
from localgen.extraction.tables.columns import ARITHMETIC_ROLES, FoundColumn
from localgen.extraction.tables.probes import Probes


class Signs(NamedTuple):
    """Each is a number for each field and column, or the weight of those numbers."""

    copied: Scores | float
    """The log-probability that the model copies the column's cell for the field."""
    alike: Scores | float
    """How alike its glosses of the field and of the heading are, beside the other glosses."""
    named: Scores | float
    """The log-probability that its gloss of the heading is the field's name."""
    role: Scores | float
    """How much its glosses of the field and of the column's role overlap."""
    spelt: Scores | float
    """How alike the two names are spelt."""
    typed: Scores | float
    """Whether the field's type is the cells' own. A string can be anything."""
    bare: Scores | float
    """Whether the column has no heading."""
    constant: Scores | float


# Fitted by `benchmarks/tables.py --fit`. `spelt` is raised from 0.8, so that a like name wins with any model.
WEIGHTS = Signs(copied=0.55, alike=3.0, named=0.4, role=0.3, spelt=3.0, typed=1.9, bare=2.7, constant=2.5)
IN_ORDER = 0.5
"""For a column that stands after that of the field before."""

_IMPOSSIBLE = -math.inf
_TAUGHT, _BY_ARITHMETIC = 12.0, 3.0
_LEAST_READ = 0.5
_FLOOR = -10.0  # Of a log-probability, so that no one sign can overrule all others.
_BEAM = 200
_GLOSS_TOKENS = 100
_LONGEST_CELL, _LONGEST_NOTE = 48, 120


@dataclass(frozen=True)
class Match:
    score: float
    columns: dict[FieldQuestion, FoundColumn]
    chances: dict[FieldQuestion, float]
    """That each field's column, or its having none, is right."""
    rivals: dict[FieldQuestion, FoundColumn | None]


class ColumnMatcher:
    """The evidence for one list and one table."""

    def __init__(
        self, topic: str, fields: Sequence[FieldQuestion], columns: Sequence[FoundColumn], cells: Cells
    ) -> None:
        self._topic, self.fields, self.columns = topic, fields, list(columns)
        self.given = np.array([[_readable(field, each, cells) for each in columns] for field in fields])
        """What is not weighed: whether the cells can be read at all, and what examples have taught."""
        zeros = np.zeros_like(self.given)
        self.signs = Signs(
            *(zeros, zeros, zeros, zeros),
            spelt=np.array([[_spelt(field, each) for each in columns] for field in fields]),
            typed=np.array([[float(_is_typed(field, each)) for each in columns] for field in fields]),
            bare=zeros + [not each.heading for each in columns],
            constant=zeros + 1,
        )

    def teach(self, taught: Mapping[str, str]) -> None:
        """With the field that each column was in the examples, or "" for none."""
        for place, column in enumerate(self.columns):
            if column.name in taught:
                self.given[:, place] += [_TAUGHT * (1 if taught[column.name] == key_of(f) else -1) for f in self.fields]

    def compare_names(self, probes: Probes, known: dict[str, NDArray[np.float32]]) -> Rounds[None]:
        """`known` keeps the glosses that do not depend on the document."""
        keys = [f"{name} ({note})" if note else name for name, note in _described(self.fields, words=True).items()]
        roles = [column.role for column in self.columns]
        heads = [
            f"{each.heading or each.role} ({_shown(next(filter(None, each.sample), ''))})" for each in self.columns
        ]
        compare = partial(self._likeness, probes, known, keys, heads, roles)
        alike, named, role, is_offered = yield from probes.once((self._topic, *keys, *heads, *roles), compare)
        self.signs = self.signs._replace(alike=alike, named=named, role=role)
        self.given[~is_offered] = _IMPOSSIBLE
        # Arithmetic tells what a column is in any language, so a field that is nearest to that role has a claim on it.
        is_number = np.array([field.slot.kind in ("integer", "number") for field in self.fields])
        is_number |= not is_number.any()  # The figures may be wanted as they are printed.
        nearness = role + [[_dice(each, field.cues.name) for each in roles] for field in self.fields]
        nearness[~is_number] = _IMPOSSIBLE
        is_mutual = (nearness == nearness.max(axis=0)) & (nearness == nearness.max(axis=1, keepdims=True))
        self.given += _BY_ARITHMETIC * (is_mutual & is_number[:, None] & np.isin(roles, ARITHMETIC_ROLES))

    def _likeness(
        self, probes: Probes, known: dict[str, NDArray[np.float32]], keys: list[str], heads: list[str], roles: list[str]
    ) -> Rounds[tuple[Scores, Scores, Scores, NDArray[np.bool_]]]:
        found = yield from probes.glosses(self._topic, [each for each in (*keys, *roles, *heads) if each not in known])
        known |= {each: found[each] for each in (*keys, *roles) if each in found}
        glosses = np.array([found[each] if each in found else known[each] for each in (*keys, *heads, *roles)])
        count, width = len(keys), len(heads)
        roots = np.exp(glosses / 2)
        top = glosses[:, np.unique(np.argpartition(glosses, -_GLOSS_TOKENS)[:, -_GLOSS_TOKENS:])].clip(min=5 * _FLOOR)
        top = top - top.mean(axis=1, keepdims=True)
        top -= top.mean(axis=0)
        top /= np.linalg.norm(top, axis=1, keepdims=True) + 1e-9
        words = [[probes.tokens(f" {word}")[0] for word in words_of(field.cues.name) or "?"] for field in self.fields]
        named = np.array([glosses[count : count + width, each].max(axis=1) for each in words]).clip(min=_FLOOR)
        overlaps = roots[:count] @ roots[count:].T
        # An implied column is offered only to a field whose name is nearer to it than to any other.
        is_implied = np.array([column.origin in ("unit", "section") for column in self.columns])
        is_offered = ~is_implied | (np.maximum(*np.hsplit(overlaps, 2)) >= overlaps.max(axis=1, keepdims=True))
        return top[:count] @ top[count : count + width].T, named, np.log(overlaps[:, width:] + 1e-9), is_offered

    def try_copying(self, probes: Probes) -> Rounds[None]:
        """Two rows, the second backwards, since a model leans to what comes first."""
        places = [
            n for n, each in enumerate(self.columns) if each.origin == "own" or self.given[:, n].max() > _IMPOSSIBLE
        ]
        rows = sorted(zip(*(self.columns[n].sample for n in places), strict=True), key=lambda r: -len(set(r) - {""}))
        keys, choices = _described(self.fields, words=False), dict[tuple[int, int], MultipleChoice]()
        for way, row in ((1, rows[0]), (-1, rows[min(1, len(rows) - 1)])):
            record = [
                (self.columns[n].heading or self.columns[n].role, _shown(cell or max(self.columns[n].sample)))
                for n, cell in zip(places, row, strict=True)
            ]
            asked = probes.copying(record[::way], dict(list(keys.items())[::way]))
            choices |= {(way, number): choice for number, choice in enumerate(asked[::way])}
        copied = np.zeros_like(self.given)
        for (way, number), scores in (yield from probes.choose(choices)).items():
            copied[number, places] += scores[:-1][::way].clip(min=_FLOOR) / 2
        self.signs = self.signs._replace(copied=copied)

    def best(self) -> Match | None:
        """None if a field that must be there has no column."""
        odds = self.given + sum(weight * sign for weight, sign in zip(WEIGHTS, self.signs, strict=True))
        ways = list(self.assignments(odds))
        if not ways:
            return None
        score, best = ways[0]
        total = sum(math.exp(each - score) for each, _ in ways)
        columns, chances, rivals = {}, {}, {}
        for number, (field, place) in enumerate(zip(self.fields, best, strict=True)):
            chances[field] = sum(math.exp(each - score) for each, way in ways if way[number] == place) / total
            other = next((way[number] for _, way in ways if way[number] != place), None)
            rivals[field] = None if other is None else self.columns[other]
            if place is not None:
                columns[field] = self.columns[place]
        return Match(score, columns, chances, rivals)

    def assignments(self, odds: Scores) -> Iterator[tuple[float, tuple[int | None, ...]]]:
        """The likeliest first, by a beam search. One column alone makes no objects."""
        beam: list[tuple[float, tuple[int | None, ...]]] = [(0.0, ())]
        for field, row in zip(self.fields, odds.tolist(), strict=True):
            following = []
            for score, way in beam:
                used = {source for place in way if place is not None for source in self.columns[place].sources}
                if field.is_optional or not field.slot.quoted:
                    following.append((score, (*way, None)))
                for place, column in enumerate(self.columns):
                    if row[place] > _IMPOSSIBLE and place not in way and used.isdisjoint(column.sources):
                        order = IN_ORDER * self.order([*[each for each in way if each is not None][-1:], place])
                        following.append((score + row[place] + order, (*way, place)))
            beam = sorted(following, key=lambda each: -each[0])[:_BEAM]
        quoted = [number for number, field in enumerate(self.fields) if field.slot.quoted]
        least = min(2, len(quoted))
        return (each for each in beam if sum(each[1][number] is not None for number in quoted) >= least)

    def order(self, way: Sequence[int | None]) -> int:
        """How many more of the columns stand after that of the field before than stand before it."""
        places = [self.columns[place].sources for place in way if place is not None]
        return sum(1 if b > a else -1 for a, b in itertools.pairwise(places) if a and b)


def key_of(field: FieldQuestion) -> str:
    return ".".join(map(str, field.path))


def _described(fields: Sequence[FieldQuestion], *, words: bool) -> dict[str, str]:
    """By the key, or by its words where no two keys have the same."""
    names = [re.sub(r"[._]|(?<=[a-z])(?=[A-Z])", " ", key_of(field)).lower() for field in fields]
    names = names if words and len(set(names)) == len(names) else list(map(key_of, fields))
    return {name: field.slot.description[:_LONGEST_NOTE] for name, field in zip(names, fields, strict=True)}


def _shown(cell: str) -> str:
    return cell if len(cell) <= _LONGEST_CELL else cell[:_LONGEST_CELL].rpartition(" ")[0] or cell[:_LONGEST_CELL]


def _readable(field: FieldQuestion, column: FoundColumn, cells: Cells) -> float:
    slot, filled = field.slot, [text for text in column.sample if text]
    if not slot.quoted:
        members = {str(each).casefold() for each in slot.options}
        share = sum(text.casefold() in members for text in filled) / max(len(filled), 1)
        return _TAUGHT / 2 * share if share or len(set(filled)) <= 3 * len(members) else _IMPOSSIBLE
    is_count = slot.kind in ("integer", "number")
    if (is_count and (column.kind in ("date", "time") or column.role == "code")) or (slot.kind and not column.sources):
        return _IMPOSSIBLE
    share = sum(cells.read(text, slot).json is not None for text in filled) / len(filled) if filled else 1.0
    if share < _LEAST_READ:
        return _IMPOSSIBLE
    gaps = 0 if field.is_optional else 1 - len(filled) / len(column.sample)
    return 4 * (math.log(share) - gaps)


def _is_typed(field: FieldQuestion, column: FoundColumn) -> bool:
    kind = field.slot.kind
    return column.kind in {"integer": ("number",), "date-time": ("date", "time")}.get(kind or "", (kind or "text",))


def _spelt(field: FieldQuestion, column: FoundColumn) -> float:
    names = (field.cues.name, field.slot.description)
    return max(_dice(column.heading, name) for name in names) * (column.origin == "own")


def _dice(first: str, second: str) -> float:
    """Dice's coefficient of letter pairs, of which the little that any two words share counts for nothing."""
    a, b = _pairs(first), _pairs(second)
    return max(0.0, (2 * len(a & b) / (len(a) + len(b) or 1) - 0.3) / 0.7)


def _pairs(name: str) -> set[str]:
    padded = [f" {word} " for word in re.findall(r"[^\W_]+", name.casefold())]
    return {word[start : start + 2] for word in padded for start in range(len(word) - 1)}
