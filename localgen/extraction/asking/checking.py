"""Second opinions on an answer, asked the other way round, since models answer a yes-or-no question at random."""

import math
import statistics
from collections.abc import Iterable, Mapping

from localgen.decoding.request import ModelResources
from localgen.extraction.asking import thresholds
from localgen.extraction.asking.judging import is_written
from localgen.extraction.asking.probes import Ask, Chances, Probe
from localgen.extraction.findings import Finding, Tree
from localgen.extraction.questions import FieldQuestion
from localgen.extraction.rounds import Rounds
from localgen.extraction.spans import Span, single_spaced
from localgen.extraction.windows import Window

_AROUND = 80  # Characters of a longer text that are shown on each side of the quote.
_SHORT_TEXT = 400  # One up to this long is shown whole, so that all checks share it.
_NO_WORDS = "..."
_TINY = 1e-30
# Singulars and plurals are mixed, since the name of a list may be either.
_KINDS = """What each quote is, in a word or two.

Text: We saw herons and an otter along the Danube, near Vienna.
"Vienna": city
"herons": birds
"Danube": rivers

Text: 请把邻居的卡车开走
"请把": request
"邻居": owners
"卡车": vehicle

Text: Im Prado hängt ein Bild von Goya, das König Karl zeigt.
"Goya": painters
"König Karl": monarch
"Prado": museums

"""


class NameCheck:
    """Asked what a quote is, does the model think of its field sooner than of the others?

    It is not shown their names, since it would then choose one for any words. Each name's chance is set against its
    chance after no words at all, so one that is rare, or in another language, is at no disadvantage.
    """

    def __init__(self, resources: ModelResources, questions: Iterable[FieldQuestion], *, has_examples: bool) -> None:
        self._resources, self._has_examples = resources, has_examples
        strings = (each for each in questions if each.lists_strings or (each.slot.quoted and not each.slot.kind))
        self._names = {each: tokens for each in strings if (tokens := _spellings(each.cues.name.split(), resources))}

    def weigh(self, trees: Mapping[FieldQuestion, Tree], window: Window, ask: Ask) -> Rounds[None]:
        asked = [
            (question, each, _around(each.places[0], window), single_spaced(window.source[slice(*each.places[0])]))
            for question, tree in trees.items()
            for each in (tree if isinstance(tree, list) else [tree])
            if isinstance(each, Finding) and each.places and self._is_in_doubt(question, each.score, window)
        ]
        keys = dict.fromkeys((text, words) for *_, text, quote in asked for words in (quote, _NO_WORDS))
        chances = yield from ask({key: self._probe(*key) for key in keys})
        for question, finding, text, quote in asked:
            if (shown := chances[text, quote]) and (unshown := chances[text, _NO_WORDS]):
                lift = _lift(question, shown, unshown, may_be_other=_may_be_anything(question, window))
                odds = lift**thresholds.NAME_WEIGHT * finding.score / max(1 - finding.score, thresholds.LEAST_DOUBT)
                finding.score = odds / (1 + odds)

    def _is_in_doubt(self, question: FieldQuestion, score: float, window: Window) -> bool:
        if question not in self._names or score < thresholds.LEAST_IF_REQUIRED:
            return False
        has_rivals = len(self._names) > 1 and not self._has_examples
        return _may_be_anything(question, window) or (has_rivals and score < thresholds.UNCHECKED)

    def _probe(self, text: str, quote: str) -> Probe:
        return Probe(self._resources, self._names, f'{_KINDS}Text: {text}\n"{quote}":')


def _may_be_anything(question: FieldQuestion, window: Window) -> bool:
    """For a list, or from a part of a text, a model readily gives words that belong to no field."""
    return question.is_list or window.is_part


def _lift(question: FieldQuestion, shown: Chances, unshown: Chances, *, may_be_other: bool) -> float:
    """The field's share of the chances, over an even share."""
    priors = {each: math.sqrt(chance + _TINY) for each, chance in unshown.items()}
    weights = {each: (shown[each] + _TINY) / prior for each, prior in priors.items()}
    other = [thresholds.NAME_RATIO * statistics.geometric_mean(priors.values())] * may_be_other
    return weights[question] / statistics.fmean([*weights.values(), *other])


def drop_unsaid(trees: dict[FieldQuestion, Tree], text: str, resources: ModelResources, ask: Ask) -> Rounds[None]:
    """A judgement becomes null where the model would say that the text is silent on it."""
    wanted, probes = {"does": _spellings(["does"], resources)}, {}
    for question, tree in trees.items():
        slot = question.slot
        is_judgement = slot.nullable and slot.options and not slot.quoted and question.cues.name
        if is_judgement and isinstance(tree, Finding) and not is_written(tree, text):
            topic = f'"{question.cues.name}"' + (f" ({slot.description})" if slot.description else "")
            asked = f"Text: {text}\n\nQuestion: What does the text say about {topic}?\nAnswer: The text"
            probes[question] = Probe(resources, wanted, asked)
    for question, chances in (yield from ask(probes)).items():
        if chances.get("does", 0.0) >= thresholds.UNSAID:  # It goes on with "not".
            trees[question] = None


def _spellings(words: list[str], resources: ModelResources) -> list[list[int]]:
    """Short words, such as "of", count only in a name that has no others."""
    telling = [word for word in words if len(word.encode()) > 2] or words
    forms = dict.fromkeys(f" {form}".encode() for word in telling for form in (word, word.capitalize()))
    return [resources.tokenizer.continuation(b"the", form) for form in forms]


def _around(place: Span, window: Window) -> str:
    if len(window.text) <= _SHORT_TEXT:
        return window.text
    return window.source[max(place.start - _AROUND, 0) : place.end + _AROUND]
