"""Sorts quotes into lists by their likeness to known items.

A small model finds a text's names, but gives them to whichever list it is asked for. Shown lines such as
`Ada Lovelace: people`, it tells their kinds well.
"""

import json
import random
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from localgen.decoding.request import ModelResources
from localgen.extraction.checking import EVEN, Checker, strings
from localgen.extraction.findings import LEAST, Finding, Tree, quoted
from localgen.extraction.merging import ListMerger
from localgen.extraction.names import common_words, names_in, starts_sentence
from localgen.extraction.probes import Ask, Asking, Probe
from localgen.extraction.questions import FieldQuestion
from localgen.extraction.spans import Span, single_spaced
from localgen.extraction.windows import Window
from localgen.prompting.example_files import Example

_OTHER = "other"
_FEWEST, _MOST, _MOST_IN_ALL = 2, 8, 40  # Known items of one list that are shown, and of all lists.
_FEWEST_FROM_EXAMPLES = 3  # Two items of other texts say less of a list than its name does.
_LONGEST = 80  # Characters of an item that are shown.
_PROPOSED = 0.04  # A quote that scores less was only what the mask left.
_UNPROPOSED = 0.6  # What is left of a score where the model did not give the quote to that list.
_PLAIN_WORDS = re.compile(r"\b[^\W\d_A-Z]{4,15}(?: [^\W\d_A-Z]{4,15}){0,2}")


class Legend:
    """Known items of some lists, and words that belong in none."""

    def __init__(
        self, resources: ModelResources, known: Mapping[FieldQuestion, Sequence[str]], others: Sequence[str]
    ) -> None:
        self._resources = resources
        labels = _labels([each for each in known if len(known[each]) >= _FEWEST], resources)
        self.tokens = {question: _first_token(label, resources) for question, label in labels.items()}
        most = max(min(_MOST, _MOST_IN_ALL // max(len(labels), 1)), _FEWEST)
        lines = [(item, label) for question, label in labels.items() for item in known[question][:most]]
        lines += [(each, _OTHER) for each in others[: max(len(lines) // 2, _MOST // 2)]]
        random.Random(0).shuffle(lines)
        self._lines = "".join(f"{item[:_LONGEST]}: {label}\n" for item, label in lines)

    def probes(self, quotes: Iterable[str]) -> dict[str, Probe]:
        return {each: Probe(self._resources, f"{self._lines}{each[:_LONGEST]}:", self.tokens) for each in quotes}


class Sorter:
    """For the lists of strings that the caller's examples have items for."""

    def __init__(
        self, resources: ModelResources, questions: Sequence[FieldQuestion], examples: Sequence[Example]
    ) -> None:
        known: dict[FieldQuestion, list[str]] = {each: [] for each in questions if each.lists_strings}
        self._common = common_words(" ".join(text for text, _ in examples)) if known else set()
        names, words = list[str](), list[str]()
        for text, value in examples if known else ():
            listed = {each: _items(value, each) for each in known}
            for question, items in listed.items():
                known[question] += items
            text, taken = single_spaced(text), [item.casefold() for items in listed.values() for item in items]
            names += _apart((text[slice(*span)] for span in names_in(text, self._common)), taken)
            words += _apart(_PLAIN_WORDS.findall(text), taken)
        self._of_names = {each for each, items in known.items() if _mostly([item[0].isupper() for item in items])}
        others = _in_turns(_mixed(names), _mixed(words))
        enough = {each: _mixed(items) for each, items in known.items() if len(set(items)) >= _FEWEST_FROM_EXAMPLES}
        self._legend = Legend(resources, enough, others)
        self.questions = self._legend.tokens.keys()

    def sort(self, trees: dict[FieldQuestion, Tree], window: Window, ask: Ask) -> Asking[None]:
        """Offers each list the quotes of all lists, and a list of names also the names that the model passed over."""
        own = {each: _proposals(each, trees[each]) for each in self.questions if each in trees}
        quotes = dict.fromkeys(quote for proposals in own.values() for quote in proposals)
        spans = names_in(window.text, self._common | common_words(window.text)) if self._of_names & own.keys() else ()
        runs = {single_spaced(window.text[slice(*span)]): span for span in spans}
        # The capital of one word that starts a sentence means little.
        names = dict.fromkeys(
            name for name in runs if " " in name or not starts_sentence(window.text, runs[name].start)
        )
        kinds = yield from ask(self._legend.probes(quotes | names))
        wholes = {each: name for each in quotes for name in names if each not in names and f" {each} " in f" {name} "}
        for question, proposals in own.items():
            assert question.slot.items is not None
            offered = dict.fromkeys([each for each in quotes if each not in wholes], 0.0)
            offered |= dict.fromkeys(names if question in self._of_names else (), 0.0)
            # A part of a name speaks for the whole.
            offered |= {wholes[each]: score for each, score in proposals.items() if each in wholes} | proposals
            scores = {
                quote: kinds[quote].get(question, score) * (_UNPROPOSED + (1 - _UNPROPOSED) * score)
                for quote, score in offered.items()
            }
            trees[question] = [
                quoted(quote, question.slot.items, score, window, question.cues) for quote, score in scores.items()
            ]


def complete(mergers: Mapping[FieldQuestion, ListMerger], checker: Checker, ask: Ask) -> Asking[None]:
    """For lists of names from a long text, in which the model overlooks many. The surest items are the known ones."""
    source = checker.source
    common, names = common_words(source), dict[str, Span]()
    for span in names_in(source, common):
        if not starts_sentence(source, span.start):
            names.setdefault(single_spaced(source[slice(*span)]), span)
    items = {each: {json.loads(item.json): item for item in strings(each, mergers[each].merged())} for each in mergers}
    known = {}
    for question, found in items.items():
        ranked = sorted(found, key=lambda quote: -found[quote].score)
        sure = [quote for quote in ranked if quote in names]
        known[question] = sure[: max(len(sure) // 2, _FEWEST)] if 3 * len(sure) >= len(found) else []
    listed = {quote.casefold() for found in items.values() for quote in found}
    frequent = [word for word, _ in Counter(filter(common.__contains__, source.split())).most_common(30)]
    others = _in_turns(_mixed(_apart(_PLAIN_WORDS.findall(source), listed)), _mixed(frequent))
    legend = Legend(checker.resources, known, others)
    if not legend.tokens:
        return
    plain = {
        (question, quote): quote.lower()
        for question in legend.tokens
        for quote in items[question]
        if len(quote) < 2 or (all(word.lower() in common for word in quote.split()) and quote not in names)
    }
    unlisted = [name for name in names if name.casefold() not in listed]
    kinds = yield from ask(legend.probes([*plain.values(), *unlisted]))
    for (question, quote), shown in plain.items():
        if len(quote) < 2 or kinds[shown].get(question, 1.0) * _UNPROPOSED < LEAST:
            mergers[question].remove(items[question][quote])
    likely = {name: each for name in unlisted for each, chance in kinds[name].items() if chance * _UNPROPOSED >= LEAST}
    checks = yield from ask({name: checker.probe(names[name], is_item=True) for name in likely})
    for name, question in likely.items():
        slot, text = question.slot.items, json.dumps(name, ensure_ascii=False)
        if slot and checks[name].get(question, 0.0) >= EVEN and slot.accepts(text):
            score = kinds[name][question] * _UNPROPOSED
            mergers[question].add(0, [Finding(text, score, [names[name]], names[name], slot=slot)])


def _proposals(question: FieldQuestion, tree: Tree) -> dict[str, float]:
    found = sorted(strings(question, tree), key=lambda each: each.score)
    return {json.loads(each.json): each.score for each in found if each.score >= _PROPOSED}


def _items(value: Any, question: FieldQuestion) -> list[str]:
    for key in question.path:
        value = value.get(key) if isinstance(value, dict) else None
    items = value if isinstance(value, list) else []
    return [single_spaced(item) for item in items if isinstance(item, str) and single_spaced(item)]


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


def _apart(quotes: Iterable[str], items: Iterable[str]) -> list[str]:
    """The quotes that share no word with an item."""
    taken = {word for item in items for word in item.split() if len(word) > 3 or word == item}
    return [each for each in quotes if taken.isdisjoint(each.casefold().split())]


def _mostly(flags: Sequence[bool]) -> bool:
    return 2 * sum(flags) > len(flags)


def _mixed(quotes: Iterable[str]) -> list[str]:
    distinct = sorted(set(quotes))
    return random.Random(0).sample(distinct, len(distinct))


def _in_turns(first: Sequence[str], second: Sequence[str]) -> list[str]:
    return [each for at in range(_MOST_IN_ALL) for each in (*first[at : at + 1], *second[at : at + 1])]
