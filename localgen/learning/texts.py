"""Learns what holds of a whole text: ridge regression on its likeness to some of the examples (a kernel)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from localgen.learning.features import Scaler, gram_counts
from localgen.learning.reading import States, TextReading, unit
from localgen.learning.regression import Matrix, Ridge

T = TypeVar("T")

_MOST_LANDMARKS = 1500  # Every example is fitted, but as a blend of this many, which keeps the cost linear.
# Shares of the peaks, the summing state in a lower and the top layer, and the spelling. A question takes whichever do
# best when held out: the lower layer tells more of a text's tone.
_MIXES = np.array([(0.3, 0, 0.6, 0.1), (0.3, 0.4, 0.2, 0.1), (0.3, 0.15, 0.2, 0.35), (0.05, 0, 0.05, 0.9)], np.float32)
_INTERCEPT = 0.1  # Lets it learn how common each label is.
_PENALTY = 0.06
_JITTER = 1e-3  # Equal texts would make the kernel singular.
_TEXTS_AT_ONCE = 512


class TextStates(NamedTuple):
    """All that is kept of the reading of a text."""

    states: States
    grams: NDArray[np.uint8]

    @classmethod
    def of(cls, reading: TextReading) -> "TextStates":
        return cls(reading.whole(), gram_counts(reading.text))

    @classmethod
    def joined(cls, parts: Sequence["TextStates"]) -> "TextStates":
        """Of a text that was read in parts."""
        states = np.array([each.states for each in parts], np.float32).sum(axis=0)
        return cls(unit(states).astype(np.float16), np.max([each.grams for each in parts], axis=0))


@dataclass(frozen=True)
class TextRegression:
    scaler: Scaler
    rarity: Matrix
    """Of each run of bytes: its inverse document frequency."""
    states: States
    grams: NDArray[np.uint8]
    """These two are the landmarks'."""
    mixes: Matrix
    weights: Matrix
    """These two have a column for each output."""

    @classmethod
    def fit(
        cls, texts: Sequence[TextStates], targets: Matrix, questions: Sequence[slice]
    ) -> tuple["TextRegression", Matrix]:
        """`questions` divide the columns of `targets`. Also returns what each text would get from all the others."""
        spread = np.sum([each.grams > 0 for each in texts], axis=0)
        rarity = (np.log((1 + len(texts)) / (1 + spread)) + 0.1).astype(np.float32)
        chosen = evenly(range(len(texts)), _MOST_LANDMARKS)
        mixes, weights = (np.zeros((rows, targets.shape[1]), np.float32) for rows in (_MIXES.shape[1], len(chosen)))
        landmarks = _stacked([texts[index] for index in chosen])
        made = cls(Scaler.of([each.states for each in texts]), rarity, *landmarks, mixes, weights)
        batches = (texts[start : start + _TEXTS_AT_ONCE] for start in range(0, len(texts), _TEXTS_AT_ONCE))
        likeness = np.concatenate([made._likeness(*_stacked(batch)) for batch in batches])
        fits = [_fit(likeness @ mix + np.float32(_INTERCEPT), chosen, targets) for mix in _MIXES]
        held_out = np.zeros_like(targets)
        for columns in questions:
            best = int(np.argmin([np.square(outputs - targets)[:, columns].sum() for _, outputs in fits]))
            mixes[:, columns] = _MIXES[best, :, None]
            weights[:, columns], held_out[:, columns] = (each[:, columns] for each in fits[best])
        return replace(made), held_out

    def predict(self, text: TextStates) -> Matrix:
        """Near 1 for what holds of the text, and near 0 for the rest."""
        by_part = self._likeness(*_stacked([text]))[0].T @ self.weights
        outputs: Matrix = (by_part * self.mixes).sum(axis=0) + _INTERCEPT * self.weights.sum(axis=0)
        return outputs

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_landmarks"}

    @cached_property
    def _landmarks(self) -> list[Matrix]:
        return self._directions(self.states, self.grams)

    def _directions(self, states: States, grams: NDArray[np.uint8]) -> list[Matrix]:
        scaled = self.scaler(states)
        by_spelling = unit(np.log1p(grams, dtype=np.float32) * self.rarity)
        return [unit(scaled[:, :2].reshape(len(states), -1)), scaled[:, 2].copy(), scaled[:, 3].copy(), by_spelling]

    def _likeness(self, states: States, grams: NDArray[np.uint8]) -> Matrix:
        """By text, landmark and part."""
        *by_states, spelling = map(np.inner, self._directions(states, grams), self._landmarks)
        return np.stack([*(np.exp(each - 1) for each in by_states), spelling], axis=-1)


def evenly(items: Sequence[T], most: int) -> list[T]:
    """All of them, or else `most` from the first to the last."""
    count = min(len(items), most)
    return [items[index * len(items) // count] for index in range(count)]


def _stacked(texts: Sequence[TextStates]) -> tuple[States, NDArray[np.uint8]]:
    return np.concatenate([each.states for each in texts]), np.stack([each.grams for each in texts])


def _fit(kernel: Matrix, landmarks: list[int], targets: Matrix) -> tuple[Matrix, Matrix]:
    """The weights of the landmarks, and the held-out outputs. The rows are Nyström's features of the kernel."""
    among = kernel[landmarks].astype(np.float64) + _JITTER * np.eye(len(landmarks))
    whitening = np.linalg.inv(np.linalg.cholesky(among)).T.astype(np.float32)
    rows = kernel @ whitening
    ridge = Ridge(lambda _: rows, [len(rows)], _PENALTY)
    held_out = ridge.held_out(targets, [range(index, index + 1) for index in range(len(rows))])
    return whitening @ ridge.weights(targets), np.concatenate(held_out)
