"""Tells which list some words belong in, by their likeness to known items.

A small model finds a text's names, but gives them to whichever list it is asked for. Shown lines such as
`Ada Lovelace: people`, it tells their kinds well.
"""

import random
import re
from collections.abc import Iterable, Mapping, Sequence

from localgen.decoding.request import ModelResources
from localgen.extraction.probes import Probe
from localgen.extraction.questions import FieldQuestion

_OTHER = "other"
FEWEST, _MOST, _MOST_IN_ALL = 2, 8, 40  # Known items of one list that are shown, and of all lists.
_LONGEST = 80  # Characters of an item that are shown.
UNPROPOSED = 0.6
"""What is left of a score where the model did not itself give the words to that list."""
PLAIN_WORDS = re.compile(r"\b[^\W\d_A-Z]{4,15}(?: [^\W\d_A-Z]{4,15}){0,2}")


class Legend:
    """Known items of some lists, and words that belong in none."""

    def __init__(
        self, resources: ModelResources, known: Mapping[FieldQuestion, Sequence[str]], others: Sequence[str]
    ) -> None:
        self._resources = resources
        labels = _labels([each for each in known if len(known[each]) >= FEWEST], resources)
        self.tokens = {question: _first_token(label, resources) for question, label in labels.items()}
        most = max(min(_MOST, _MOST_IN_ALL // max(len(labels), 1)), FEWEST)
        lines = [(item, label) for question, label in labels.items() for item in known[question][:most]]
        lines += [(each, _OTHER) for each in others[: max(len(lines) // 2, _MOST // 2)]]
        random.Random(0).shuffle(lines)
        self._lines = "".join(f"{item[:_LONGEST]}: {label}\n" for item, label in lines)

    def probes(self, quotes: Iterable[str]) -> dict[str, Probe]:
        return {each: Probe(self._resources, f"{self._lines}{each[:_LONGEST]}:", self.tokens) for each in quotes}


def apart(quotes: Iterable[str], items: Iterable[str]) -> list[str]:
    """The quotes that share no word with an item."""
    taken = {word for item in items for word in item.split() if len(word) > 3 or word == item}
    return [each for each in quotes if taken.isdisjoint(each.casefold().split())]


def mixed(quotes: Iterable[str]) -> list[str]:
    distinct = sorted(set(quotes))
    return random.Random(0).sample(distinct, len(distinct))


def in_turns(first: Iterable[str], second: Iterable[str]) -> list[str]:
    """A sample of both, of which any start has as many of one as of the other."""
    first, second = mixed(first), mixed(second)
    return [each for at in range(_MOST_IN_ALL) for each in (*first[at : at + 1], *second[at : at + 1])]


def _labels(questions: Sequence[FieldQuestion], resources: ModelResources) -> dict[FieldQuestion, str]:
    """Each list's name, from its first word whose token tells it from the others. A list with no such word has none."""
    words = {each: each.cues.name.split() or ["items"] for each in questions}
    labels = {}
    for question, own in words.items():
        rivals = [_OTHER, *(word for each in questions if each is not question for word in words[each])]
        taken = [[], *(_first_token(word, resources) for word in rivals)]
        if starts := [at for at, word in enumerate(own) if _first_token(word, resources) not in taken]:
            labels[question] = " ".join(own[starts[0] :])
    return labels


def _first_token(label: str, resources: ModelResources) -> list[int]:
    return resources.tokenizer.continuation(b":", f" {label}".encode())[:1]
