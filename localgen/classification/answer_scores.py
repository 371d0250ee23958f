"""How likely the model is to give each label as its answer."""

import math

import numpy as np

from localgen.classification.labels import Labels
from localgen.classification.topics import LabelWords
from localgen.decoding.request import ModelResources
from localgen.decoding.scoring import Answer, score_answers
from localgen.decoding.token_sequence import Expected, TokenSequence
from localgen.learning.blend import Scores
from localgen.runtime.jobs import Steps

LEAD = "The answer is:"  # After it the model names a thing, and does not begin a sentence.
_AFTER_LABEL = (".", ".\n", ".\n\n", "\n", "\n\n")
# Below this log-probability the model does not mean to give a label at all, and the differences are noise.
_FLOOR = -14.0
_WIDTH = 8
_WIDTH_UNAIDED = 64
_WHOLE_WEIGHT = 0.8
_WORDS_WEIGHT = 0.5
_BIAS_SHARE = 0.5  # The rest of what the model likes for no reason is what it knows to be common.


class AnswerReader:
    def __init__(self, resources: ModelResources, labels: Labels, words: LabelWords) -> None:
        self._tokenizer, self._labels, self._words = resources.tokenizer, labels, words
        self._lead = self._encode(LEAD)
        spellings = labels.spellings()
        self._answers = [self._encode(f" {form}") for forms in spellings for form in forms]
        self._starts = np.cumsum([0, *map(len, spellings)])[:-1]
        self._end_tokens = sorted(resources.vocabulary.end_tokens)
        marks = {token for mark in _AFTER_LABEL for token in self._tokenizer.continuation(b"a", mark.encode())[:1]}
        self._ends = sorted({*self._end_tokens, *marks})
        self.bias: Scores | float = 0.0
        self.longest = max(len(self._encode(name, continues=False)) for name in labels.names)
        self.longest_with_lead = len(self._lead) + max(map(len, self._answers))

    def _encode(self, text: str, *, continues: bool = True) -> Answer:
        return tuple(self._tokenizer.encode_plain(text, continues=continues))

    def lead(self) -> list[Expected]:
        return [Expected(token, index == len(self._lead)) for index, token in enumerate(self._lead, 1)]

    def bias_in(self, empty: TokenSequence) -> Steps[Scores]:
        """From a prompt with no content."""
        words, whole = yield from self._read(empty, _FLOOR, _WIDTH)
        bias: Scores = _WORDS_WEIGHT * words + _BIAS_SHARE * _WHOLE_WEIGHT * np.logaddexp(whole, _FLOOR)
        return bias

    def corrected(self, given: TokenSequence) -> Steps[Scores]:
        words, whole = yield from self._read(given, _FLOOR, _WIDTH)
        scores: Scores = _WORDS_WEIGHT * words + _WHOLE_WEIGHT * np.logaddexp(whole, _FLOOR) - self.bias
        return scores

    def uncorrected(self, given: TokenSequence) -> Steps[Scores]:
        _, whole = yield from self._read(given, -math.inf, _WIDTH_UNAIDED)
        return np.where(np.isfinite(whole), whole, whole[np.isfinite(whole)].min() - 1)

    def literal(self, given: TokenSequence, prompt: str) -> Steps[Scores]:
        """For a raw prompt. A base model goes on to the next line, and puts a space between words."""
        answers = [self._encode(name if prompt[-1:].isspace() else f" {name}") for name in self._labels.names]
        ends = self._end_tokens + self._tokenizer.continuation(b"a", b"\n")
        return np.array((yield from score_answers(given, answers, ends)))

    def _read(self, given: TokenSequence, floor: float, width: int) -> Steps[tuple[Scores, Scores]]:
        given.extend(self._lead)
        words = self._words.logits((yield from given.logits()))
        scores = yield from score_answers(given, self._answers, self._ends, floor=floor, width=width)
        return words, np.logaddexp.reduceat(scores, self._starts)
