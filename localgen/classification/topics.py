"""What the model expects a text to be about, from one row of logits however many labels there are.

The prompt lists no labels, so none has a position. A label scores the mean logit of its tokens, so its length does not
count, less the same for texts that it does not fit, so the commonness of its words does not either.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from localgen.classification.labels import Labels
from localgen.decoding.logits import log_sum
from localgen.decoding.request import ModelResources
from localgen.learning.blend import Scores
from localgen.learning.reading import TextReading
from localgen.learning.texts import evenly
from localgen.prompting.examples import TextIndex
from localgen.runtime.passes import Logits

NO_CONTENT = "N/A"

_SPELLING_WEIGHT = 4.0
_MISS_SHARE, _LEAST_LIFT = 0.25, 1.25
_BEST_SHARE = 0.5
_SAMPLED = 2048  # Tokens that stand for all.
_COMMON_TOKENS = 25_000


class LabelWords:
    """Reads from a row of logits how much it favours each label's words."""

    def __init__(self, resources: ModelResources, labels: Labels) -> None:
        spelt = [resources.tokenizer.encode_plain(f" {meaning}", continues=True) for meaning in labels.meanings]
        self._tokens = np.array([token for tokens in spelt for token in tokens], dtype=np.intp)
        self._owners = np.repeat(np.arange(len(spelt)), list(map(len, spelt)))
        self._sizes = np.maximum(list(map(len, spelt)), 1)
        ordinary = [token for token, piece in enumerate(resources.vocabulary.pieces[:_COMMON_TOKENS]) if piece]
        self._sampled = np.array(evenly(ordinary, _SAMPLED))

    def logits(self, row: Logits) -> Scores:
        """Measured from that of an average token."""
        sums = np.bincount(self._owners, row[self._tokens] - row[self._sampled].mean(), len(self._sizes))
        means: Scores = sums / self._sizes
        return means


@dataclass(frozen=True)
class Baseline:
    """How the labels score for texts that they do not fit."""

    logits: Scores
    applies_from: float


class Topic(NamedTuple):
    text: str
    label_logits: Scores


class TopicScorer:
    def __init__(self, labels: Labels, words: LabelWords) -> None:
        self._labels, self._words, self._meanings = labels, words, TextIndex(labels.meanings)

    def topic(self, reading: TextReading) -> Topic:
        row = reading.query.logits[0]
        log_sum(row)  # Refuses a damaged model's logits.
        return Topic(reading.text, self._words.logits(row))

    def baseline(self, empty: Topic, named: Mapping[int, Topic]) -> Baseline:
        """Labels, read as texts, are texts of the job's own domain that fit only themselves. `named` has some."""
        probes = [empty, *named.values()]
        counts = np.ones((len(probes), len(self._labels.names)))
        counts[range(1, len(probes)), list(named)] = 0
        usual = np.average([probe.label_logits for probe in probes], axis=0, weights=counts)
        if len(self._labels.names) == 1:
            return Baseline(usual, _LEAST_LIFT)
        # Without its own label, a probe is a near miss. That sets the scale, which differs from job to job.
        misses = [self._lifts(each, usual)[count > 0].max() for each, count in zip(probes[1:], counts[1:], strict=True)]
        return Baseline(usual, _LEAST_LIFT + _MISS_SHARE * float(np.mean(misses)))

    def scores(self, topic: Topic, baseline: Baseline) -> Scores:
        """Above 0 for a label that seems to apply."""
        scores = self._lifts(topic, baseline.logits) - baseline.applies_from
        if self._labels.multiple:  # A label that applies lifts its neighbours too.
            scores -= _BEST_SHARE * max(float(scores.max()), 0.0)
        return scores

    def _lifts(self, topic: Topic, usual: Scores) -> Scores:
        scores: Scores = topic.label_logits - usual + _SPELLING_WEIGHT * np.array(self._meanings.likeness(topic.text))
        return scores
