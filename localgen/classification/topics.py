"""What the model expects a text to be about, from one row of logits however many labels there are.

The prompt lists no labels, so none has a position. A label scores the mean logit of its tokens, so its length does not
count, less the same for texts that it does not fit, so the commonness of its words does not either.
"""

from collections.abc import Sequence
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

_ENDING = "The message is about:"
_MORE_ENDINGS = ('In other words, "', "Keywords:")  # Each draws out another side of a text, for examples to be told by.
_MOST_PROBES = 16
_TEXTS_AT_ONCE = 4
_SPELLING_WEIGHT = 4.0
_MISS_SHARE = 0.5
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


class Impression(NamedTuple):
    """All that is kept of the model's reading of a text."""

    text: str
    states: NDArray[np.float16]
    """One for each ending of the prompt."""
    label_logits: Scores


class TopicReader:
    def __init__(
        self, resources: ModelResources, labels: Labels, words: LabelWords, system: str, *, has_examples: bool
    ) -> None:
        self._endings = (_ENDING, *_MORE_ENDINGS) if has_examples else (_ENDING,)
        self._prompts, self._labels, self._words, self._system = resources.prompts, labels, words, system
        self._meanings = TextIndex(labels.meanings)
        self._usual_logits = np.zeros(len(labels.names))
        self._applies_from = 1.0
        self.probes: list[Impression] = []

    def prompts(self, text: str) -> list[Prompt]:
        texts = (f"Message: {text.strip()}\n{ending}" for ending in self._endings)
        return [self._prompts.build(each, system=self._system, raw=True) for each in texts]

    def impression(self, text: str, answered: Sequence[Query]) -> Impression:
        rows = [query.logits[0] for query in answered]
        log_sum(rows[0])  # Refuses a damaged model's logits.
        return Impression(text, self._words.states(rows), self._words.logits(rows[0]))

    def read(self, texts: Sequence[str], prompts: Sequence[list[Prompt]]) -> Steps[list[Impression]]:
        found: list[Impression] = []
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            groups = [[Query(each.tokens) for each in group] for group in prompts[start : start + _TEXTS_AT_ONCE]]
            yield [query for group in groups for query in group]
            found += [self.impression(texts[index], group) for index, group in enumerate(groups, start)]
        return found

    def probe_texts(self) -> list[str]:
        """Texts of the labels' own domain, to be had with no rows: the labels themselves. Each fits only its own."""
        return [NO_CONTENT, *evenly(self._labels.meanings, _MOST_PROBES)]

    def take_probes(self, probes: list[Impression]) -> None:
        counts = np.ones((len(probes), len(self._labels.names)))
        for probe, label in enumerate(evenly(range(len(self._labels.names)), _MOST_PROBES), 1):
            counts[probe, label] = 0
        self._usual_logits = np.average([probe.label_logits for probe in probes], axis=0, weights=counts)
        self.probes = probes
        if len(self._labels.names) > 1:
            # Without its own label, a probe is a near miss. That sets the scale, which differs from job to job.
            misses = [self._lifts(probe)[count > 0].max() for probe, count in zip(probes[1:], counts[1:], strict=True)]
            self._applies_from = _MISS_SHARE * float(np.mean(misses))

    def scores(self, impression: Impression) -> Scores:
        """Above 0 for a label that seems to apply."""
        scores = self._lifts(impression) - self._applies_from
        if self._labels.multiple:  # A label that applies lifts its neighbours too.
            scores -= _BEST_SHARE * max(float(scores.max()), 0.0)
        return scores

    def _lifts(self, impression: Impression) -> Scores:
        spelling = np.array(self._meanings.likeness(impression.text))
        scores: Scores = impression.label_logits - self._usual_logits + _SPELLING_WEIGHT * spelling
        return scores
