"""Completes a long text's lists of names, in which the model overlooks many. The surest items show what belongs.

A small model gives a name to whichever list it is asked for. After lines such as `Ada: people`, it tells kinds well.
"""

import itertools
import json
import random
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set

from localgen.decoding.request import ModelResources
from localgen.extraction.asking.checking import EVEN, QuoteChecker, strings
from localgen.extraction.asking.merging import ListMerger
from localgen.extraction.asking.names import common_words, names_in, starts_sentence
from localgen.extraction.asking.probes import Ask, Probe
from localgen.extraction.asking.settling import LEAST
from localgen.extraction.findings import Finding
from localgen.extraction.questions import FieldQuestion
from localgen.extraction.rounds import Rounds
from localgen.extraction.spans import Span, single_spaced

_SAMPLED = 100_000  # Characters.
_FREQUENT = 30  # The text's commonest words, which belong in no list of names.
_OTHER = "other"
_FEWEST, _MOST, _MOST_IN_ALL = 2, 8, 40  # Known items of one list that are shown, and of all lists.
_LONGEST = 80  # Characters of an item that are shown.
_UNPROPOSED = 0.6  # What is left of a score where the model did not itself give the words to that list.
_PLAIN_WORDS = re.compile(r"\b[^\W\d_A-Z]{4,15}(?: [^\W\d_A-Z]{4,15}){0,2}")


def complete(mergers: Mapping[FieldQuestion, ListMerger], checker: QuoteChecker, ask: Ask) -> Rounds[None]:
    source = checker.source
    common, names = common_words(source), dict[str, Span]()
    for span in names_in(source, common):
        if not starts_sentence(source, span.start):
            names.setdefault(single_spaced(source[slice(*span)]), span)
    items = {each: {json.loads(item.json): item for item in strings(each, mergers[each].merged())} for each in mergers}
    listed = {quote.casefold() for found in items.values() for quote in found}
    known = {question: _surest_names(found, names.keys()) for question, found in items.items()}
    words = _PLAIN_WORDS.findall(source, 0, _SAMPLED)
    frequent = dict(Counter(filter(common.__contains__, source[:_SAMPLED].split())).most_common(_FREQUENT))
    labels = _labels([each for each in known if len(known[each]) >= _FEWEST], checker.resources)
    if not labels:
        return
    plain = {
        (question, quote): quote.lower()
        for question in labels
        for quote in items[question]
        if len(quote) < 2 or (all(word.lower() in common for word in quote.split()) and quote not in names)
    }
    unlisted = [name for name in names if name.casefold() not in listed]
    lines = _lines({label: known[each] for each, label in labels.items()}, _apart(words, listed), frequent)
    wanted = {question: _first_token(label, checker.resources) for question, label in labels.items()}
    quotes = [*plain.values(), *unlisted]
    kinds = yield from ask({each: Probe(checker.resources, f"{lines}{each[:_LONGEST]}:", wanted) for each in quotes})
    for (question, quote), shown in plain.items():
        if len(quote) < 2 or shown in frequent or kinds[shown].get(question, 1.0) * _UNPROPOSED < LEAST:
            mergers[question].remove(items[question][quote])
    likely = {name: each for name in unlisted for each, chance in kinds[name].items() if chance * _UNPROPOSED >= LEAST}
    checks = yield from ask({name: checker.probe(names[name], is_item=True) for name in likely})
    for name, question in likely.items():
        slot, text = question.slot.items, json.dumps(name, ensure_ascii=False)
        if slot and checks[name].get(question, 0.0) >= EVEN and slot.accepts(text):
            score = kinds[name][question] * _UNPROPOSED
            mergers[question].add(0, [Finding(text, score, [names[name]], names[name], slot=slot)])


def _surest_names(items: Mapping[str, Finding], names: Set[str]) -> list[str]:
    """The surer half. None unless it is a list of names."""
    ranked = sorted(filter(names.__contains__, items), key=lambda quote: -items[quote].score)
    return ranked[: max(len(ranked) // 2, _FEWEST)] if 3 * len(ranked) >= len(items) else []


def _lines(known: Mapping[str, Sequence[str]], *others: Iterable[str]) -> str:
    """Each label's known items, and in turns from each of `others` some words that belong in no list."""
    most = max(min(_MOST, _MOST_IN_ALL // len(known)), _FEWEST)
    lines = [(item, label) for label, items in known.items() for item in items[:most]]
    mixed = [random.Random(0).sample(sorted(each), len(each)) for each in map(set, others)]
    in_turns = [word for turn in itertools.zip_longest(*mixed) for word in turn if word]
    lines += [(each, _OTHER) for each in in_turns[: max(len(lines) // 2, _MOST // 2)]]
    random.Random(0).shuffle(lines)
    return "".join(f"{item[:_LONGEST]}: {label}\n" for item, label in lines)


def _apart(quotes: Iterable[str], items: Iterable[str]) -> list[str]:
    """The quotes that share no word with an item."""
    taken = {word for item in items for word in item.split() if len(word) > 3 or word == item}
    return [each for each in quotes if taken.isdisjoint(each.casefold().split())]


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
