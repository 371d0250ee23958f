"""What the model expects a text to be about, from one row of logits however many labels there are.

The prompt lists no labels, so none has a position. A label scores the mean logit of its tokens, so its length does not
count, less the same for texts that it does not fit, so the commonness of its words does not either.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from localgen.classification.labels import Labels, Scores, evenly
from localgen.decoding.logits import log_sum
from localgen.decoding.request import ModelResources
from localgen.prompting.builder import Prompt
from localgen.prompting.examples import TextIndex
from localgen.runtime.cache import Query
from localgen.runtime.jobs import Steps
from localgen.runtime.passes import Logits

NO_CONTENT = "N/A"

_ENDING = "Keywords:"
_SECOND_ENDING = (
    'In one word: "'  # For examples to be told by. It draws out a text's tone, as the first does its topic.
)
_SPELLING_WEIGHT = 4.0
_MISS_SHARE, _LEAST_LIFT = 0.25, 1.25
_BEST_SHARE = 0.5
# Logits are a linear image of the model's last hidden state, so a sample of them can stand for it.
_STATE_SIZE = 2048
_COMMON_TOKENS = 25_000


class LabelWords:
    """Reads from a row of logits how much it favours each label's words."""

    def __init__(self, resources: ModelResources, labels: Labels) -> None:
        spelt = [resources.tokenizer.encode_plain(f" {meaning}", continues=True) for meaning in labels.meanings]
        self._tokens = np.array([token for tokens in spelt for token in tokens], dtype=np.intp)
        self._owners = np.repeat(np.arange(len(spelt)), list(map(len, spelt)))
        self._sizes = np.maximum(list(map(len, spelt)), 1)
        ordinary = [token for token, piece in enumerate(resources.vocabulary.pieces[:_COMMON_TOKENS]) if piece]
        self._sampled = np.array(evenly(ordinary, _STATE_SIZE))

    def states(self, rows: Sequence[Logits]) -> NDArray[np.float16]:
        samples = np.array([row[self._sampled] for row in rows])
        return np.asarray(samples - samples.mean(axis=1, keepdims=True), dtype=np.float16)

    def logits(self, row: Logits) -> Scores:
        """Measured from that of an average token."""
        sums = np.bincount(self._owners, row[self._tokens] - row[self._sampled].mean(), len(self._sizes))
        means: Scores = sums / self._sizes
        return means


class Features(NamedTuple):
    """All that is kept of the model's reading of a text."""

    text: str
    states: NDArray[np.float16]
    """One for each ending of the prompt."""
    label_logits: Scores


class TopicReader:
    def __init__(
        self, resources: ModelResources, labels: Labels, words: LabelWords, system: str, *, has_examples: bool
    ) -> None:
        self._endings = (_ENDING, _SECOND_ENDING) if has_examples else (_ENDING,)
        self._prompts, self._labels, self._words, self._system = resources.prompts, labels, words, system
        self._meanings = TextIndex(labels.meanings)
        self._usual_logits = np.zeros(len(labels.names))
        self._applies_from = _LEAST_LIFT

    def prompts(self, text: str) -> list[Prompt]:
        texts = (f"Message: {text.strip()}\n{ending}" for ending in self._endings)
        return [self._prompts.build(each, system=self._system, raw=True) for each in texts]

    def features(self, text: str, answered: Sequence[Query]) -> Features:
        rows = [query.logits[0] for query in answered]
        log_sum(rows[0])  # Refuses a damaged model's logits.
        return Features(text, self._words.states(rows), self._words.logits(rows[0]))

    def read(self, texts: Sequence[str], prompts: Sequence[list[Prompt]]) -> Steps[list[Features]]:
        groups = [[Query(each.tokens) for each in group] for group in prompts]
        yield [query for group in groups for query in group]
        return list(map(self.features, texts, groups))

    def take_probes(self, empty: Features, named: Mapping[int, Features]) -> None:
        """Labels, read as texts, are texts of the job's own domain that fit only themselves. `named` has some."""
        probes = [empty, *named.values()]
        counts = np.ones((len(probes), len(self._labels.names)))
        counts[range(1, len(probes)), list(named)] = 0
        self._usual_logits = np.average([probe.label_logits for probe in probes], axis=0, weights=counts)
        if len(self._labels.names) > 1:
            # Without its own label, a probe is a near miss. That sets the scale, which differs from job to job.
            misses = [self._lifts(probe)[count > 0].max() for probe, count in zip(probes[1:], counts[1:], strict=True)]
            self._applies_from += _MISS_SHARE * float(np.mean(misses))

    def scores(self, features: Features) -> Scores:
        """Above 0 for a label that seems to apply."""
        scores = self._lifts(features) - self._applies_from
        if self._labels.multiple:  # A label that applies lifts its neighbours too.
            scores -= _BEST_SHARE * max(float(scores.max()), 0.0)
        return scores

    def _lifts(self, features: Features) -> Scores:
        spelling = np.array(self._meanings.likeness(features.text))
        scores: Scores = features.label_logits - self._usual_logits + _SPELLING_WEIGHT * spelling
        return scores
