"""Scores what would have been said of an example that was held out."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from localgen.extraction.findings import Finding, Tree, leaves
from localgen.extraction.questions import FieldQuestion
from localgen.extraction.spans import Span
from localgen.extraction.tagging.aligning import ExampleValue
from localgen.extraction.tagging.deciding import Decision
from localgen.extraction.tagging.fields import Field, Fields, ListField, quotes_in
from localgen.extraction.tagging.places import meaning
from localgen.extraction.tagging.tagger import Tagger
from localgen.extraction.tagging.training import AlignedExample
from localgen.learning.spans import TaggedSpan

Answers: TypeAlias = Mapping[FieldQuestion, Tree]
Tally: TypeAlias = np.typing.NDArray[np.intp]
"""How many values were right, given and wanted."""


class Trial:
    """An example that is held out."""

    def __init__(self, example: AlignedExample, tagger: Tagger, fields: Fields, spans: list[TaggedSpan]) -> None:
        self.example, self._fields = example, fields
        self._decision = Decision(
            tagger, fields, example.text, example.places.values, example.for_words, example.for_text, spans
        )
        self.asked: Answers = {}
        self.within: Span | None = None
        self._wanted: dict[Span | None, Counter[tuple[str, object]]] = {}

    def values(self, share: float) -> tuple[Counter[tuple[str, object]], Counter[tuple[str, object]]]:
        """Those that are given with that share of the model's own answer, and those that are wanted."""
        if self.within not in self._wanted:
            self._wanted[self.within] = Counter(values_in(self.example.trees, self.within))
        fields = self._fields.by_question
        shares = {field.name: share if question in self.asked else 0.0 for question, field in fields.items()}
        trees = {fields[question]: tree for question, tree in self._decision.trees(self.asked, shares).items()}
        return Counter(values_in(trees, self.within)), self._wanted[self.within]


def values_in(trees: Mapping[Field, Tree], within: Span | None = None) -> Iterator[tuple[str, object]]:
    """Each under its field's name. An item counts as a whole, and its parts once more under their own names."""
    for field, tree in trees.items():
        for value in tree if isinstance(tree, list) else [tree]:
            if (key := _key(value)) is not None and (within is None or is_within(value, within)):
                yield field.name, key
                if isinstance(field, ListField) and isinstance(value, dict):
                    yield from ((quote.name, _key(each)) for quote, each in quotes_in(field, [value]))


@lru_cache(maxsize=1 << 12)
def _meaning(text: str) -> object:
    return meaning(json.loads(text))


def _key(tree: Tree) -> object:
    if tree is None or isinstance(tree, Finding):
        return tree and _meaning(tree.json)
    members = tree.items() if isinstance(tree, dict) else [(None, each) for each in tree]
    return frozenset((name, key) for name, each in members if (key := _key(each)) is not None) or None


def is_within(tree: Tree, span: Span) -> bool:
    places = [
        place
        for each in leaves(tree)
        for place in (each.shares if isinstance(each, ExampleValue) else [each.span])
        if place
    ]
    return not places or any(map(span.overlaps, places))


def tallied(trials: Iterable[Trial], share: float) -> dict[str, Tally]:
    tallies = defaultdict[str, Tally](lambda: np.zeros(3, np.intp))
    for trial in trials:
        given, wanted = trial.values(share)
        for column, counts in enumerate((given & wanted, given, wanted)):
            for (name, _), count in counts.items():
                tallies[name][column] += count
    return tallies
