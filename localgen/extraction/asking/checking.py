"""Second opinions on an answer, asked the other way round, since models answer a yes-or-no question at random."""

from collections.abc import Iterable, Mapping

from localgen.decoding.request import ModelResources
from localgen.extraction.asking import thresholds
from localgen.extraction.asking.judging import is_written
from localgen.extraction.asking.probes import Ask, Probe
from localgen.extraction.findings import Finding, Tree
from localgen.extraction.questions import FieldQuestion
from localgen.extraction.rounds import Rounds
from localgen.extraction.spans import Span, single_spaced
from localgen.extraction.windows import Window

_AROUND = 80  # Characters of a longer text that are shown on each side of the quote.
_SHORT_TEXT = 400  # One up to this long is shown whole, so that all checks share it.
_NO_WORDS = "..."
_LEADS = ("the", "one of the")  # A list's name may be a singular or a plural.


class NameCheck:
    """Shown a quote, does the model think of its field? For a list, or from a part of a text, it gives any name.

    It goes on with `In this text, "Ada" is the`. What counts is how much likelier the quote makes the field's name
    than no words at all do, so a name that is rare, or in another language, is at no disadvantage.
    """

    def __init__(self, resources: ModelResources, questions: Iterable[FieldQuestion]) -> None:
        self._resources = resources
        strings = (each for each in questions if each.lists_strings or (each.slot.quoted and not each.slot.kind))
        self._names = {each: tokens for each in strings if (tokens := _first_tokens(each.cues.name.split(), resources))}
        names = ", ".join(dict.fromkeys(each.cues.name for each in self._names))
        self._system = f"Say what the words are: {names}, or something else."

    def weigh(self, trees: Mapping[FieldQuestion, Tree], window: Window, ask: Ask) -> Rounds[None]:
        """In a text of one window, single fields gain nothing by it."""
        asked = [
            (question, each, _around(each.places[0], window), single_spaced(window.source[slice(*each.places[0])]))
            for question, tree in trees.items()
            if question in self._names and (question.is_list or window.is_part)
            for each in (tree if isinstance(tree, list) else [tree])
            if isinstance(each, Finding) and each.places and each.score >= thresholds.LEAST
        ]
        keys = {
            (text, words, lead): None for *_, text, quote in asked for words in (quote, _NO_WORDS) for lead in _LEADS
        }
        chances = yield from ask({key: self._probe(*key) for key in keys})
        for question, finding, text, quote in asked:
            shown, unshown = (
                sum(chances[text, words, lead].get(question, 1.0) for lead in _LEADS) for words in (quote, _NO_WORDS)
            )
            confirming = min(thresholds.NAME_RATIO * unshown, thresholds.NAME_CHANCE)
            finding.score *= (shown / confirming) ** thresholds.NAME_WEIGHT if shown < confirming else 1.0

    def _probe(self, text: str, quote: str, lead: str) -> Probe:
        return Probe(self._resources, self._names, text, system=self._system, lead=f'In this text, "{quote}" is {lead}')


def drop_unsaid(trees: dict[FieldQuestion, Tree], text: str, resources: ModelResources, ask: Ask) -> Rounds[None]:
    """A judgement becomes null where the model would say that the text is silent on it."""
    wanted, probes = {"does": _first_tokens(["does"], resources)}, {}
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


def _first_tokens(words: list[str], resources: ModelResources) -> list[int]:
    """Short words, such as "of", count only in a name that has no others."""
    telling = [word for word in words if len(word.encode()) > 2] or words
    forms = [f" {form}".encode() for word in telling for form in (word, word.capitalize())]
    return sorted({token for form in forms for token in resources.tokenizer.continuation(b"the", form)[:1]})


def _around(place: Span, window: Window) -> str:
    if len(window.text) <= _SHORT_TEXT:
        return window.text
    return window.source[max(place.start - _AROUND, 0) : place.end + _AROUND]
