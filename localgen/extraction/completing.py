"""Completes a long text's lists of names, in which the model overlooks many. The surest items show what belongs."""

import json
from collections import Counter
from collections.abc import Mapping, Set

from localgen.extraction.checking import EVEN, QuoteChecker, strings
from localgen.extraction.findings import LEAST, Finding
from localgen.extraction.legend import FEWEST, PLAIN_WORDS, UNPROPOSED, Legend, apart, in_turns
from localgen.extraction.merging import ListMerger
from localgen.extraction.names import common_words, names_in, starts_sentence
from localgen.extraction.probes import Ask, Asking
from localgen.extraction.questions import FieldQuestion
from localgen.extraction.spans import Span, single_spaced

_SAMPLED = 100_000  # Characters.
_FREQUENT = 30  # The text's commonest words, which belong in no list of names.


def complete(mergers: Mapping[FieldQuestion, ListMerger], checker: QuoteChecker, ask: Ask) -> Asking[None]:
    source = checker.source
    common, names = common_words(source), dict[str, Span]()
    for span in names_in(source, common):
        if not starts_sentence(source, span.start):
            names.setdefault(single_spaced(source[slice(*span)]), span)
    items = {each: {json.loads(item.json): item for item in strings(each, mergers[each].merged())} for each in mergers}
    listed = {quote.casefold() for found in items.values() for quote in found}
    known = {question: _surest_names(found, names.keys()) for question, found in items.items()}
    words = PLAIN_WORDS.findall(source, 0, _SAMPLED)
    frequent = dict(Counter(filter(common.__contains__, source[:_SAMPLED].split())).most_common(_FREQUENT))
    legend = Legend(checker.resources, known, in_turns(apart(words, listed), frequent))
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
        if len(quote) < 2 or shown in frequent or kinds[shown].get(question, 1.0) * UNPROPOSED < LEAST:
            mergers[question].remove(items[question][quote])
    likely = {name: each for name in unlisted for each, chance in kinds[name].items() if chance * UNPROPOSED >= LEAST}
    checks = yield from ask({name: checker.probe(names[name], is_item=True) for name in likely})
    for name, question in likely.items():
        slot, text = question.slot.items, json.dumps(name, ensure_ascii=False)
        if slot and checks[name].get(question, 0.0) >= EVEN and slot.accepts(text):
            score = kinds[name][question] * UNPROPOSED
            mergers[question].add(0, [Finding(text, score, [names[name]], names[name], slot=slot)])


def _surest_names(items: Mapping[str, Finding], names: Set[str]) -> list[str]:
    """The surer half. None unless it is a list of names."""
    ranked = sorted(filter(names.__contains__, items), key=lambda quote: -items[quote].score)
    return ranked[: max(len(ranked) // 2, FEWEST)] if 3 * len(ranked) >= len(items) else []
