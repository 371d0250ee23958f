"""A second opinion on a quote, asked the other way round: given the words, does the model think of the field?

It goes on with `In this text, "Ada" is one of the`. Small models answer a yes-or-no question about this at random.
"""

import math
from collections.abc import Mapping
from typing import TypeAlias

from localgen.decoding.logits import log_sum
from localgen.decoding.request import ModelResources
from localgen.extraction.findings import LEAST, Finding, Tree
from localgen.extraction.questions import FieldQuestion
from localgen.extraction.spans import Span, single_spaced
from localgen.prompting.tokenizer import Tokenizer
from localgen.runtime.cache import Query
from localgen.runtime.jobs import BatchStats, Steps

_AROUND = 80  # Characters of the source that are shown on each side of the quote.
_SHORT_TEXT = 400  # A source up to this long is shown whole, so that all checks share it.
_EVEN = 0.003  # The probability of a field's name at which the check says neither yes nor no.
_UNCONFIRMED, _UNCONFIRMED_ITEM = 0.5, 0.4  # What is left of a score after a clear no.
_SURE = 0.8
_NAME_POWER = 0.35
_AMONG_NAMES = 0.6  # For an item in lower case, in a list that starts with a capital.
_MOST = 0.7

Names: TypeAlias = Mapping[FieldQuestion, list[int]]


class NameCheck:
    """Work whose outcome is the probability of each question's name; None if it was cancelled."""

    def __init__(self, resources: ModelResources, source: str, place: Span, names: Names, *, is_item: bool) -> None:
        self.stats = BatchStats()
        around, quote = source, source[place.start : place.end]
        if len(source) > _SHORT_TEXT:
            before, after = source[max(place.start - _AROUND, 0) : place.start], source[place.end : place.end + _AROUND]
            around = before.partition(" ")[2] + quote + after.rpartition(" ")[0]
        asked = f'{around}\n\nIn this text, "{single_spaced(quote)}" is {"one of the" if is_item else "the"}'
        self.tokens = resources.prompts.build(asked, raw=True, think=False).tokens
        self._fits = len(self.tokens) < resources.backend.context
        self._names = names

    def steps(self) -> Steps[dict[FieldQuestion, float] | None]:
        if not self._fits:
            return {}
        yield [query := Query(self.tokens)]
        row, total = query.logits[0], log_sum(query.logits[0])
        return {question: math.exp(log_sum(row[tokens]) - total) for question, tokens in self._names.items()}

    def cancelled(self) -> dict[FieldQuestion, float] | None:
        return None


def name_tokens(question: FieldQuestion, tokenizer: Tokenizer) -> list[int]:
    """Tokens that are most of a word of the field's name. Few words of other languages have one, and so no check."""
    words = [word for word in question.cues.name.split() if len(word) > 2]
    plurals = [word[:-1] + "ies" if word.endswith("y") else word + "s" for word in words if question.is_list]
    forms = [f" {form}".encode() for word in words + plurals if word.isascii() for form in (word, word.capitalize())]
    firsts = {token: form for form in forms for token in tokenizer.continuation(b"the", form)[:1]}
    return sorted(token for token, form in firsts.items() if len(tokenizer.spelling(token)) > _MOST * len(form))


def _strings(question: FieldQuestion, tree: Tree) -> list[Finding]:
    members = tree if question.is_list and isinstance(tree, list) else [tree]
    return [each for each in members if isinstance(each, Finding) and each.slot and each.slot.kind is None]


def to_check(question: FieldQuestion, tree: Tree, source: str) -> list[Finding]:
    """An item of a list is never sure: once a model has begun a list, it goes on with whatever is left."""
    if question.is_list:
        return [each for each in _strings(question, tree) if _if_confirmed(each) >= LEAST]
    most = _SURE if len(source) > _SHORT_TEXT else math.inf  # There each check reads its own part of the text.
    return [each for each in _strings(question, tree) if LEAST / 2 <= each.score < most]


def _if_confirmed(item: Finding) -> float:
    """The names that a list still lacks share the probability of coming next, so each has little of it."""
    return float(item.score**_NAME_POWER) if item.json[1].isupper() else item.score


def weigh(question: FieldQuestion, tree: Tree, chances: dict[Finding, float]) -> None:
    """Lowers the scores that the checks do not confirm. Such an item is no surer than the weakest one before it."""
    weakest, unconfirmed = 1.0, _UNCONFIRMED_ITEM if question.is_list else _UNCONFIRMED
    strings = _strings(question, tree)
    for finding in strings:
        own, chance = finding.score, chances.get(finding, _EVEN if question.is_list else 1.0)
        confirmed = chance / (chance + _EVEN)
        best = _if_confirmed(finding) if question.is_list and finding in chances else own
        finding.score = confirmed * best + (1 - confirmed) * unconfirmed * weakest * own
        if strings[0].json[1].isupper() and finding.json[1].islower():
            finding.score *= _AMONG_NAMES
        weakest = min(weakest, own)
