"""Sorts a window's quotes into the lists that the caller's examples have items for."""

import json
from collections.abc import Sequence
from typing import Any

from localgen.decoding.request import ModelResources
from localgen.extraction.checking import strings
from localgen.extraction.findings import Tree, quoted
from localgen.extraction.legend import PLAIN_WORDS, UNPROPOSED, Legend, apart, in_turns, mixed
from localgen.extraction.names import common_words, names_in, starts_sentence
from localgen.extraction.probes import Ask, Asking
from localgen.extraction.questions import FieldQuestion
from localgen.extraction.spans import single_spaced
from localgen.extraction.windows import Window
from localgen.tables.example_files import Example

_FEWEST_FROM_EXAMPLES = 3  # Two items of other texts say less of a list than its name does.
_PROPOSED = 0.04  # A quote that scores less was only what the mask left.


class Sorter:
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
            names += apart((text[slice(*span)] for span in names_in(text, self._common)), taken)
            words += apart(PLAIN_WORDS.findall(text), taken)
        self._of_names = {each for each, items in known.items() if _mostly([item[0].isupper() for item in items])}
        self._with_articles = {each for each, items in known.items() if _mostly([i[:4] == "the " for i in items])}
        others = in_turns(names, words)
        enough = {each: mixed(items) for each, items in known.items() if len(set(items)) >= _FEWEST_FROM_EXAMPLES}
        self._legend = Legend(resources, enough, others)
        self.questions = self._legend.tokens.keys()

    def sort(self, trees: dict[FieldQuestion, Tree], window: Window, ask: Ask) -> Asking[None]:
        """Offers each list the quotes of all lists, and a list of names also the names that the model passed over."""
        own = {each: self._proposals(each, trees[each]) for each in self.questions if each in trees}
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
                quote: kinds[quote].get(question, score) * (UNPROPOSED + (1 - UNPROPOSED) * score)
                for quote, score in offered.items()
            }
            trees[question] = [
                quoted(quote, question.slot.items, score, window, question.cues) for quote, score in scores.items()
            ]

    def _proposals(self, question: FieldQuestion, tree: Tree) -> dict[str, float]:
        proposals = {}
        for finding in sorted(strings(question, tree), key=lambda each: each.score):
            quote = json.loads(finding.json)
            if finding.score >= _PROPOSED:
                proposals[quote if question in self._with_articles else quote.removeprefix("the ")] = finding.score
        return proposals


def _items(value: Any, question: FieldQuestion) -> list[str]:
    for key in question.path:
        value = value.get(key) if isinstance(value, dict) else None
    items = value if isinstance(value, list) else []
    return [single_spaced(item) for item in items if isinstance(item, str) and single_spaced(item)]


def _mostly(flags: Sequence[bool]) -> bool:
    return 2 * sum(flags) > len(flags)
