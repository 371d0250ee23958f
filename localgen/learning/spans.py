"""From a regression's outputs for words to the probabilities of spans: a conditional random field over them.

For each tag a word has three outputs: that it is inside a span, begins one, and ends one. A span's score is a sum of
them, with weights that are fitted to held-out outputs, so that its probability is near its chance of being right.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from localgen.learning.regression import Matrix

Array: TypeAlias = NDArray[np.float64]

INSIDE, BEGINS, ENDS = range(3)
LEAST = 0.01
"""A span that is less probable is not reported."""
# For the three outputs: the weight of a tag's own, of the sum over all tags, and a bias. These are the medians of
# fits to requests in four languages, names, recipes and receipts. Few examples leave them as they are.
_USUAL = np.array([[2.5, 4.0, 5.5], [0.0, 1.5, 2.0], [-0.8, -5.5, 0.0]])
_PRIOR, _BIAS_PRIOR = 0.3, 1.0
_PIECE, _MOST_WORDS = 48, 12_000  # For fitting, texts are cut into pieces of about this many words.
_STEPS = 25
_BOUND = 30.0


class TaggedSpan(NamedTuple):
    first: int
    last: int
    tag: int
    probability: float


@dataclass(frozen=True)
class SpanModel:
    weights: Array
    biases: Array
    """For a span of each tag."""
    layers: list[list[int]]
    """The tags of one layer do not overlap."""

    @classmethod
    def fit(cls, outputs: Sequence[Matrix], targets: Sequence[Matrix], layers: list[list[int]]) -> "SpanModel":
        """From some texts' held-out outputs and their targets, each by word, tag and kind of output."""
        count = targets[0].shape[1]
        pieces = [piece for pair in zip(outputs, targets, strict=True) for piece in _pieces(*pair)]
        pieces = pieces[:: -(-sum(len(each) for each, _ in pieces) // _MOST_WORDS)]
        (given, is_word), (wanted, _) = (_padded(each) for each in zip(*pieces, strict=True))
        # A tag that only one text has was unknown when that text was held out, which says nothing of new texts.
        is_known = np.sum([each[:, :, BEGINS].any(axis=0) for each in targets], axis=0) > 1
        known = [tags for layer in layers if (tags := [tag for tag in layer if is_known[tag]])]
        start = np.concatenate([_USUAL.ravel(), np.zeros(count)])
        prior = np.repeat([_PRIOR, _BIAS_PRIOR], [_USUAL.size, count])
        bases = np.stack([given, np.broadcast_to(given.sum(axis=2, keepdims=True), given.shape), np.ones_like(given)])

        def model(point: Array) -> SpanModel:
            return cls(point[: _USUAL.size].reshape(_USUAL.shape), point[_USUAL.size :], layers)

        def loss(point: Array) -> tuple[float, Array]:
            scores, errors = model(point)._scores(given), np.zeros_like(given)
            total = float(prior @ (point - start) ** 2) / 2
            for tags in known:
                chain = _Chain(scores[:, :, tags], is_word)
                total += chain.log_total - float((scores * wanted)[:, :, tags].sum())
                errors[:, :, tags] = chain.marginals() - wanted[:, :, tags]
            slopes = np.einsum("wnk,nk->wk", bases.reshape(3, -1, 3), errors.reshape(-1, 3)).ravel()
            return total, np.concatenate([slopes, errors[..., BEGINS].sum(axis=(0, 1))]) + prior * (point - start)

        return model(_minimum(loss, start))

    def spans(self, texts: Sequence[Matrix]) -> list[list[TaggedSpan]]:
        """From each text's outputs. They overlap where the model is in doubt."""
        found, by_length = [list[TaggedSpan]() for _ in texts], defaultdict[int, list[int]](list)
        for index, outputs in enumerate(texts):
            by_length[len(outputs).bit_length()].append(index)
        for indexes in by_length.values():
            padded, is_word = _padded([texts[index] for index in indexes])
            scores = self._scores(padded)
            for tags in self.layers:
                for text, first, tag, last, probability in _Chain(scores[:, :, tags], is_word).spans():
                    found[indexes[text]].append(TaggedSpan(first, last, tags[tag], probability))
        return found

    def _scores(self, outputs: Array) -> Array:
        own, shared, bias = self.weights
        scores: Array = outputs * own + outputs.sum(axis=2, keepdims=True) * shared + bias
        scores[..., BEGINS] += self.biases
        return scores.clip(-_BOUND, _BOUND)


class _Chain:
    """The forward and backward sums over all ways to mark spans. Arrays are by word, text and tag."""

    def __init__(self, scores: Array, is_word: NDArray[np.bool_]) -> None:
        inside, self._begins, self._ends = np.moveaxis(np.exp(scores), -1, 0).copy()
        inside *= is_word[..., None]
        # Scaled so that the sum of the ways with no span open is always 1.
        self._open, self._scales = np.empty_like(inside), np.empty((*is_word.shape, 1))
        ways = np.zeros_like(inside[0])
        for word in range(len(inside)):
            ways = (ways + self._begins[word]) * inside[word]
            self._scales[word] = scale = 1 + (ways * self._ends[word]).sum(axis=1, keepdims=True)
            self._open[word] = ways = ways / scale
        self._steps, self.log_total = inside / self._scales, float(np.log(self._scales).sum())
        self._from_open, self._from_closed = np.empty_like(inside), np.empty_like(self._scales)
        ways, closed = np.zeros_like(ways), np.ones_like(self._scales[0])
        for word in reversed(range(len(inside))):
            self._from_closed[word] = closed
            self._from_open[word] = ways = ways + self._ends[word] * closed
            ways = ways * self._steps[word]
            closed = closed / self._scales[word] + (ways * self._begins[word]).sum(axis=1, keepdims=True)

    def marginals(self) -> Array:
        begins, ends = self._begins * self._steps * self._from_open, self._open * self._ends * self._from_closed
        return np.stack([self._open * self._from_open, begins, ends], axis=-1)

    def spans(self) -> list[tuple[int, int, int, int, float]]:
        """Each as its text, first word, tag, last word and probability, in that order. All grow a word at a time."""
        first, text, tag = np.nonzero(self._begins * self._steps * self._from_open >= LEAST)
        places, ways = np.stack([text, first, tag, first]), self._begins[first, text, tag]
        found: list[tuple[int, int, int, int, float]] = []
        while len(ways):
            text, _, tag, last = places
            ways = ways * self._steps[last, text, tag]
            ended = (ways * self._ends[last, text, tag] * self._from_closed[last, text, 0]).clip(max=1)
            found += zip(*places[:, ended >= LEAST].tolist(), ended[ended >= LEAST].tolist(), strict=True)
            goes_on = (ways * self._from_open[last, text, tag] >= LEAST) & (last + 1 < len(self._steps))
            places, ways = places[:, goes_on], ways[goes_on]
            places[-1] += 1
        return sorted(found)


def _pieces(outputs: Matrix, targets: Matrix) -> Iterator[tuple[Matrix, Matrix]]:
    start = 0
    for after in (np.flatnonzero((targets[:, :, INSIDE] == targets[:, :, ENDS]).all(axis=1)) + 1).tolist():
        if after - start >= _PIECE or after == len(targets):
            yield outputs[start:after], targets[start:after]
            start = after


def _padded(texts: Sequence[Matrix]) -> tuple[Array, NDArray[np.bool_]]:
    lengths = np.array([len(each) for each in texts])
    padded = np.zeros((lengths.max(), len(texts), *texts[0].shape[1:]))
    for index, each in enumerate(texts):
        padded[: len(each), index] = each
    return padded, np.arange(lengths.max())[:, None] < lengths


def _minimum(loss: Callable[[Array], tuple[float, Array]], point: Array) -> Array:
    """By BFGS, for a convex loss that also gives its slope. SciPy would be a heavy dependency for this alone."""
    value, slope = loss(point)
    inverse = np.eye(len(point)) / max(float(np.linalg.norm(slope)), 1.0)
    for _ in range(_STEPS):
        step = -inverse @ slope
        while (trial := loss(point + step))[0] > value and np.abs(step).max() > 1e-4:
            step /= 4
        change = trial[1] - slope
        if trial[0] > value or step @ change <= 1e-9:
            break
        point, (value, slope) = point + step, trial
        turn = np.eye(len(point)) - np.outer(step, change) / (step @ change)
        inverse = turn @ inverse @ turn.T + np.outer(step, step) / (step @ change)
    return point
