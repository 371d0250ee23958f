"""Second opinions on an answer, asked the other way round: given the words, does the model think of the field?

It goes on with `In this text, "Ada" is one of the`. Small models answer a yes-or-no question about this at random.
"""

import json
import math
import re
from collections.abc import Mapping
from typing import Any, TypeAlias

from localgen.decoding.request import ModelResources
from localgen.extraction.asking.probes import Ask, Probe
from localgen.extraction.asking.settling import LEAST
from localgen.extraction.findings import Finding, Tree
from localgen.extraction.questions import FieldQuestion
from localgen.extraction.rounds import Rounds
from localgen.extraction.spans import Span, single_spaced
from localgen.prompting.tokenizer import Tokenizer

_AROUND = 80  # Characters of the source that are shown on each side of the quote.
_SHORT_TEXT = 400  # A source up to this long is shown whole, so that all checks share it.
EVEN = 0.003
"""The probability of a field's name at which the check says neither yes nor no."""
_UNCONFIRMED, _UNCONFIRMED_ITEM = 0.5, 0.4  # What is left of a score after a clear no.
_UNCONFIRMED_NAME = 0.8  # In a document, the model would call a guest or a vendor "the sender" or "the company".
_SURE = 0.8
_NAME_POWER = 0.35
_AMONG_NAMES = 0.6  # For an item in lower case, in a list that starts with a capital.
_MOST = 0.7
_LABEL = re.compile(r"([A-Za-z]{3,})(?:[^\w\n]+[A-Z]{2,3})?[^\w\n]*\Z")  # As in "Total: USD ".
_LIKELY_LABEL, _AGAINST_LABEL = 0.03, 0.01
_CONFIRMS_NUMBER = 0.02
_NO_NOUN = re.compile(r"\w+ed|paid|due|spent")  # These cannot follow "the", so their probability says nothing.
_READY_FOR_NULL, _UNSAID = 0.0005, 0.25

Names: TypeAlias = Mapping[FieldQuestion, list[int]]


class QuoteChecker:
    """For one text."""

    def __init__(self, resources: ModelResources, names: Names, source: str) -> None:
        self.resources, self.source, self._names = resources, source, names

    def probe(self, place: Span, *, is_item: bool, wanted: Mapping[Any, list[int]] | None = None) -> Probe:
        """Gives the probability of each question's name, unless something else is wanted."""
        source = self.source
        around, quote = source, source[place.start : place.end]
        if len(source) > _SHORT_TEXT:
            before, after = source[max(place.start - _AROUND, 0) : place.start], source[place.end : place.end + _AROUND]
            around = before.partition(" ")[2] + quote + after.rpartition(" ")[0]
        asked = f'{around}\n\nIn this text, "{single_spaced(quote)}" is {"one of the" if is_item else "the"}'
        return Probe(self.resources, asked, wanted or self._names)

    def check_strings(self, trees: Mapping[FieldQuestion, Tree], ask: Ask) -> Rounds[None]:
        doubtful = {each: self._to_check(each, tree) if each in self._names else [] for each, tree in trees.items()}
        unchecked = {(each.json, question.is_list): each for question in trees for each in doubtful[question]}
        chances = yield from ask({key: self.probe(each.places[0], is_item=key[1]) for key, each in unchecked.items()})
        for question, findings in doubtful.items():
            found = {each: chances[each.json, question.is_list].get(question, 1.0) for each in findings}
            _weigh(question, trees[question], found, is_document="\n" in self.source.strip())

    def check_numbers(self, trees: dict[FieldQuestion, Tree], ask: Ask) -> Rounds[None]:
        """An optional field loses a number that the text labels as something else, as a tip does the total.

        A number that was one guess among several is kept if the model then names the field.
        """
        numbers = {
            question: tree
            for question, tree in trees.items()
            if isinstance(tree, Finding) and question.slot.kind in ("number", "integer") and question in self._names
        }
        probes, tokenizer = {}, self.resources.tokenizer
        for question, found in numbers.items():
            labels = self._other_labels(question, found)
            if found.places and (labels or LEAST**2 <= found.score < LEAST):
                # The first word: "amount" does not tell a tip_amount from a total_amount.
                first = _word_tokens(question.cues.name.split()[:1], tokenizer)
                wanted = {"label": _word_tokens(labels, tokenizer), "name": self._names[question], "first": first}
                probes[question] = self.probe(found.places[0], is_item=False, wanted=wanted)
        for question, chances in (yield from ask(probes)).items():
            as_labelled, found = chances.get("label", 0.0), numbers[question]
            if as_labelled >= _LIKELY_LABEL and chances["name"] < _AGAINST_LABEL * as_labelled:
                trees[question] = None
            elif found.score < LEAST and chances.get("first", 0.0) >= _CONFIRMS_NUMBER:
                found.score **= 0.5

    def check_judgements(
        self, trees: dict[FieldQuestion, Tree], for_null: Mapping[FieldQuestion, float], text: str, ask: Ask
    ) -> Rounds[None]:
        """A judgement becomes null where the model had a thought of null, and would say that the text is silent."""
        wanted, probes = {"does": _word_tokens(["does"], self.resources.tokenizer)}, {}
        for question, chance in for_null.items():
            tree, slot = trees[question], question.slot
            if isinstance(tree, Finding) and chance >= _READY_FOR_NULL and not _is_written(json.loads(tree.json), text):
                topic = f'"{question.cues.name}"' + (f" ({slot.description})" if slot.description else "")
                asked = f"Text: {text}\n\nQuestion: What does the text say about {topic}?\nAnswer: The text"
                probes[question] = Probe(self.resources, asked, wanted)
        for question, chances in (yield from ask(probes)).items():
            if chances.get("does", 0.0) >= _UNSAID:  # It goes on with "not".
                trees[question] = None

    def _to_check(self, question: FieldQuestion, tree: Tree) -> list[Finding]:
        """An item of a list is never sure: once a model has begun a list, it goes on with whatever is left."""
        if question.is_list:
            return [each for each in strings(question, tree) if _if_confirmed(each) >= LEAST]
        most = _SURE if len(self.source) > _SHORT_TEXT else math.inf  # There each check reads its own part of the text.
        return [each for each in strings(question, tree) if LEAST / 2 <= each.score < most]

    def _other_labels(self, question: FieldQuestion, found: Finding) -> list[str]:
        is_noun = not any(map(_NO_NOUN.fullmatch, question.cues.name.split()))
        if not (question.is_optional and is_noun and found.places) or found.score < LEAST:
            return []
        start = found.places[0].start
        label = _LABEL.search(self.source, max(start - _AROUND, 0), start)
        line = self.source[max(start - _AROUND, 0) : start].rpartition("\n")[2]
        return [label[1].lower()] if label and not question.cues.occur_in(line) else []


def name_tokens(question: FieldQuestion, tokenizer: Tokenizer) -> list[int]:
    words = [word for word in question.cues.name.split() if len(word) > 2]
    plurals = [word[:-1] + "ies" if word.endswith("y") else word + "s" for word in words if question.is_list]
    return _word_tokens(words + plurals, tokenizer)


def _word_tokens(words: list[str], tokenizer: Tokenizer) -> list[int]:
    """Tokens that are most of one of the words. Few words of other languages have one, and so no check."""
    forms = [f" {form}".encode() for word in words if word.isascii() for form in (word, word.capitalize())]
    firsts = {token: form for form in forms for token in tokenizer.continuation(b"the", form)[:1]}
    return sorted(token for token, form in firsts.items() if len(tokenizer.spelling(token)) > _MOST * len(form))


def _is_written(member: object, text: str) -> bool:
    words = re.escape(member.replace("_", " ")) if isinstance(member, str) else ""
    return len(words) > 2 and bool(re.search(rf"(?<!\w){words}(?!\w)", text, re.IGNORECASE))


def strings(question: FieldQuestion, tree: Tree) -> list[Finding]:
    members = tree if question.is_list and isinstance(tree, list) else [tree]
    return [each for each in members if isinstance(each, Finding) and each.slot and each.slot.kind is None]


def _is_full_name(quote: str) -> bool:
    words = quote.split()
    return len(words) > 1 and words[0].istitle() and words[-1][0].isupper()


def _if_confirmed(item: Finding) -> float:
    """The names that a list still lacks share the probability of coming next, so each has little of it."""
    return float(item.score**_NAME_POWER) if item.json[1].isupper() else item.score


def _weigh(question: FieldQuestion, tree: Tree, chances: dict[Finding, float], *, is_document: bool) -> None:
    """Lowers the scores that the checks do not confirm. Such an item is no surer than the weakest one before it."""
    weakest, unconfirmed = 1.0, _UNCONFIRMED_ITEM if question.is_list else _UNCONFIRMED
    found = strings(question, tree)
    if is_document and isinstance(tree, Finding) and found and _is_full_name(json.loads(tree.json)):
        unconfirmed = _UNCONFIRMED_NAME
    for finding in found:
        own, chance = finding.score, chances.get(finding, EVEN if question.is_list else 1.0)
        confirmed = chance / (chance + EVEN)
        best = _if_confirmed(finding) if question.is_list and finding in chances else own
        finding.score = confirmed * best + (1 - confirmed) * unconfirmed * weakest * own
        if found[0].json[1].isupper() and finding.json[1].islower():
            finding.score *= _AMONG_NAMES
        weakest = min(weakest, own)
