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

_FRAME = "Message: {}\nThe message is about:"
_MOST_PROBES = 16
_TEXTS_AT_ONCE = 8
_SPELLING_WEIGHT = 4.0
_MISS_SHARE = 0.5
_BEST_SHARE = 0.5
# Logits are a linear image of the model's last hidden state, so a few thousand of them hold all that it does.
_STATE_SIZE = 4096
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

    def state(self, row: Logits) -> NDArray[np.float32]:
        sample = row[self._sampled]
        centred: NDArray[np.float32] = sample - sample.mean()
        return centred

    def logits(self, row: Logits) -> Scores:
        """Measured from that of an average token."""
        sums = np.bincount(self._owners, row[self._tokens] - row[self._sampled].mean(), len(self._sizes))
        means: Scores = sums / self._sizes
        return means


class Impression(NamedTuple):
    """All that is kept of the model's reading of a text."""

    text: str
    state: NDArray[np.float32]
    label_logits: Scores


class TopicReader:
    def __init__(self, resources: ModelResources, labels: Labels, words: LabelWords, system: str) -> None:
        self._prompts, self._labels, self._words, self._system = resources.prompts, labels, words, system
        self._meanings = TextIndex(labels.meanings)
        self._usual_logits = np.zeros(len(labels.names))
        self._applies_from = 1.0
        self.probes: list[Impression] = []

    def prompt(self, text: str) -> Prompt:
        return self._prompts.build(_FRAME.format(text.strip()), system=self._system, raw=True)

    def impression(self, text: str, row: Logits) -> Impression:
        log_sum(row)  # Refuses a damaged model's logits.
        return Impression(text, self._words.state(row), self._words.logits(row))

    def read(self, texts: Sequence[str], prompts: Sequence[Prompt]) -> Steps[list[Impression]]:
        found: list[Impression] = []
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            queries = [Query(prompt.tokens) for prompt in prompts[start : start + _TEXTS_AT_ONCE]]
            yield queries
            found += [self.impression(texts[index], each.logits[0]) for index, each in enumerate(queries, start)]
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
