"""From the regressions' outputs for one text, and the model's own answers where they count, to each field's value."""

import bisect
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from localgen.extraction.findings import Finding, Tree, allowed_start, leaves, to_json
from localgen.extraction.questions import FieldQuestion
from localgen.extraction.slots import Slot
from localgen.extraction.spans import Span, single_spaced
from localgen.extraction.tagging.fields import ChosenField, Field, Fields, ListField, QuotedField, quotes_in
from localgen.extraction.tagging.grouping import Grouping
from localgen.extraction.tagging.tagger import TaggedText, Tagger
from localgen.lazy import cached_property
from localgen.learning.regression import Matrix
from localgen.learning.spans import TaggedSpan
from localgen.values import Reading, ValueReader

LEAST = 0.2
"""F1 is best where the bar is well under one half, since a value's probability is spread over its possible edges."""
_DECISIVE = 4.0
_MOST_RIVALS, _LEAST_RIVAL = 5, 0.05
_BLOCK, _AROUND = 1000, 100  # Numbers and dates are looked for in blocks of characters, with so many on each side.


class Decision:
    def __init__(
        self,
        tagger: Tagger,
        fields: Fields,
        text: TaggedText,
        values: ValueReader,
        for_words: Matrix | None,
        for_text: Matrix | None,
        spans: Sequence[TaggedSpan],
    ) -> None:
        self._tagger, self._fields, self._text, self._values = tagger, fields, text, values
        self._for_words, self._for_text, self._spans = for_words, for_text, spans
        self._typed: dict[tuple[Slot, int], dict[Span, Reading]] = {}

    def trees(self, asked: Mapping[FieldQuestion, Tree], shares: Mapping[str, float]) -> dict[FieldQuestion, Tree]:
        """`asked` holds the model's own answers, which count by their fields' `shares`."""
        trees: dict[Field, Tree] = {}
        loose: dict[Field, list[tuple[QuotedField, Finding]]] = {}
        for question, field in self._fields.by_question.items():
            share, own = shares.get(field.name, 1.0), asked.get(question)
            if share == 1:
                trees[field] = own
            elif isinstance(field, ChosenField):
                trees[field] = self._choose_for_text(field, own, share)
            elif isinstance(field, QuotedField) and own is None and field not in self._candidates:
                trees[field] = None
            elif isinstance(field, QuotedField) or field.are_strings:
                voted = self._voted(field, own, share)
                loose[field] = [(quote, each) for quote, found in voted.items() for each in found]
            else:
                assert self._tagger.words is not None
                layouts, candidates = self._tagger.words.layouts, self._voted(field, own, share)
                trees[field] = Grouping(layouts, candidates, LEAST, self._line, self._choose_for_item).items(field)
        trees |= self._competing(loose)
        return {question: trees[field] for question, field in self._fields.by_question.items()}

    def doubt(self, trees: Mapping[FieldQuestion, Tree]) -> float:
        """The errors to expect of the tagger: in what it took or left of the spans, and in its choices."""
        spans = [each.score for found in self._candidates.values() for each in found]
        chosen = [each.score for tree in trees.values() if tree for each in leaves(tree) if not each.span]
        return sum(min(score, 1 - score) for score in spans) + sum(1 - score for score in chosen)

    @cached_property
    def _candidates(self) -> dict[QuotedField, list[Finding]]:
        found: dict[QuotedField, dict[Span | None, Finding]] = defaultdict(dict)
        for span in self._spans:
            quote = self._fields.quotes[span.tag]
            if (finding := self._finding(quote, span)) and (
                first := found[quote].setdefault(finding.span, finding)
            ) is not finding:
                first.score = min(first.score + finding.score, 1.0)
        return {quote: list(each.values()) for quote, each in found.items()}

    def _finding(self, quote: QuotedField, tagged: TaggedSpan) -> Finding | None:
        span, slot = Span(self._text.starts.item(tagged.first), self._text.ends.item(tagged.last)), quote.slot
        if slot.kind is None:
            text = to_json(single_spaced(self._text.text[span.start : span.end]))
            is_valid = not slot.limits_strings or slot.accepts(text)
            return Finding(text, tagged.probability, [span], span, slot=slot) if is_valid else None
        if (key := (slot, span.start // _BLOCK)) not in self._typed:
            found = self._values.readings(
                slot.unlisted, max(key[1] * _BLOCK - _AROUND, 0), (key[1] + 1) * _BLOCK + _AROUND
            )
            self._typed[key] = {Span(*place): reading for place, reading in found}
        touched = {place: reading for place, reading in self._typed[key].items() if span.overlaps(place)}
        if not touched:
            return None
        place = max(
            touched, key=lambda each: (min(each.end, span.end) - max(each.start, span.start), each.end - each.start)
        )
        return Finding(touched[place].json or "", tagged.probability, [place], place, touched[place].warning, slot)

    def _voted(self, field: QuotedField | ListField, own: Tree, share: float) -> dict[QuotedField, list[Finding]]:
        found = {
            quote: [each.scored((1 - share) * each.score) for each in self._candidates.get(quote, ())]
            for quote in _quotes_of(field)
        }
        is_anywhere = isinstance(field, QuotedField) or field.are_strings
        for quote, vote in quotes_in(field, own) if share and own else ():
            same = [each for each in found[quote] if each.json == vote.json and (is_anywhere or each.span == vote.span)]
            if not same:
                found[quote] += (same := [vote.scored(0.0)])
            max(same, key=_score).score += share * vote.score
        return found

    def _competing(self, loose: Mapping[Field, list[tuple[QuotedField, Finding]]]) -> dict[Field, Tree]:
        """The surest value has the words, unless the examples let two fields share theirs."""
        if not loose or (words := self._tagger.words) is None:
            return {}
        taken: dict[int, bytearray] = {}
        for layer in words.spans.layers:
            taken |= dict.fromkeys(layer, bytearray(len(self._text.text)))
        ranked = [(field, *pair) for field, pairs in loose.items() for pair in _pooled(field, pairs)]
        kept: dict[Field, dict[str, Finding]] = {field: {} for field in loose}
        for field, quote, finding in sorted(ranked, key=lambda each: -each[2].score):
            marks, span = taken[quote.tag], finding.span
            if span is None or any(marks[span.start : span.end]):
                continue
            if isinstance(field, QuotedField) and kept[field]:
                [best] = kept[field].values()
                is_rival = finding.score >= _LEAST_RIVAL and all(
                    finding.json != each.json for each in [best, *best.rivals]
                )
                if is_rival and len(self._text.windows) > 1 and len(best.rivals) < _MOST_RIVALS:
                    best.rivals = [*best.rivals, finding]
            elif finding.score >= words.least[quote.tag]:
                kept[field].setdefault(finding.json.casefold(), finding)
                marks[span.start : span.end] = b"\1" * (span.end - span.start)
        return {
            field: [*sorted(found.values(), key=lambda each: each.span or ())]
            if isinstance(field, ListField)
            else next(iter(found.values()), None)
            for field, found in kept.items()
        }

    def _choose_for_text(self, choice: ChosenField, own: Tree, share: float) -> Tree:
        if self._for_text is None:
            return None
        odds = self._tagger.blends[choice.name].log_odds(np.zeros(1), self._for_text[choice.columns].astype(np.float64))
        chances = np.exp(odds - (np.logaddexp(0, odds) if choice.is_multiple else np.logaddexp.reduce(odds)))
        votes = {each.json: each.score for each in leaves(own)} or {"null": 1.0}
        voted = np.array([votes.get(to_json(each), 0.0) for each in choice.options])
        return _chosen(choice, ((1 - share) * chances + share * voted).tolist())

    def _choose_for_item(self, choice: ChosenField, spans: list[Span]) -> Tree:
        assert self._for_words is not None
        rows = [word for span in spans for word in self._text.words_in(span)]
        outputs = self._for_words[rows, 3 * len(self._fields.quotes) :][:, choice.columns].clip(1e-6, 1)
        # Most of an item's words say nothing of it, and give only how common each option is.
        outputs = np.average(outputs, axis=0, weights=np.exp(_DECISIVE * np.ptp(outputs, axis=1)))
        return _chosen(choice, (outputs if choice.is_multiple else outputs / outputs.sum()).tolist())

    @cached_property
    def _breaks(self) -> list[int]:
        return [found.start() for found in re.finditer("\n", self._text.text)]

    def _line(self, offset: int) -> int:
        return bisect.bisect_left(self._breaks, offset)


def _quotes_of(field: Field) -> Iterator[QuotedField]:
    if isinstance(field, QuotedField):
        yield field
    for member in field.members.values() if isinstance(field, ListField) else ():
        yield from _quotes_of(member)


def _pooled(field: Field, pairs: list[tuple[QuotedField, Finding]]) -> list[tuple[QuotedField, Finding]]:
    """A single value is right if any of its places is. The likeliest of them gets the chance of that."""
    by_value: dict[str, list[Finding]] = {}
    for _, finding in pairs if isinstance(field, QuotedField) else ():
        by_value.setdefault(finding.json, []).append(finding)
    for same in by_value.values():
        if len(same) > 1:
            max(same, key=_score).score = 1 - math.prod(1 - each.score for each in same)
    return pairs


def _chosen(choice: ChosenField, chances: list[float]) -> Tree:
    found = [Finding(to_json(each), chance) for each, chance in zip(choice.options, chances, strict=True)]
    ranked = sorted(found, key=_score, reverse=True)
    if not choice.is_multiple:
        return None if ranked[0].json == "null" else ranked[0]
    return allowed_start(ranked, sum(each.score > 0.5 for each in ranked), choice.slot)


def _score(finding: Finding) -> float:
    return finding.score
