"""Learns labels from examples: kernel ridge regression on the model's state after a text, and on its spelling."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from localgen.classification.labels import Scores, evenly
from localgen.classification.topics import Features
from localgen.prompting.examples import TextIndex

_MOST_LANDMARKS = 1500  # Every example is fitted, but as a blend of this many, which keeps the cost linear.
# Shares of the states after the two endings, and of the spelling. It takes whichever do best on held-out examples.
_MIXES = ((0.45, 0.45, 0.1), (0.35, 0.35, 0.3), (0.05, 0.85, 0.1), (0.05, 0.05, 0.9))
_INTERCEPT = 0.1  # Lets it learn how common each label is.
_RIDGE = 0.06
_JITTER = 1e-3  # Equal texts would make the kernel singular.


class _Fit(NamedTuple):
    mix: Sequence[float]
    weights: Scores
    held_out: Scores


class Regression:
    def __init__(self, examples: Sequence[Features], targets: Scores) -> None:
        """`targets` has a row for each example, with 1 for its labels."""
        self._centre = np.mean([each.states for each in examples], axis=0, dtype=np.float32)
        landmarks = evenly(examples, _MOST_LANDMARKS)
        self._states = self._directions(landmarks)
        self._index = TextIndex([each.text for each in landmarks])
        likeness = self._likeness(examples)
        fits = (_fit(likeness, mix, targets) for mix in _MIXES)
        self._fit = min(fits, key=lambda fit: float(np.square(fit.held_out - targets).sum()))

    @property
    def held_out(self) -> Scores:
        """What each example would get from all the others."""
        return self._fit.held_out

    def predict(self, features: Features) -> Scores:
        """Near 1 for a label that applies, and near 0 for the rest."""
        scores: Scores = _kernel(self._likeness([features]), self._fit.mix)[0] @ self._fit.weights
        return scores

    def _likeness(self, featuress: Sequence[Features]) -> list[NDArray[np.float32]]:
        """To each landmark: by each state, and by spelling."""
        by_states = np.exp(self._directions(featuress) @ self._states.transpose(0, 2, 1) - 1)
        by_spelling = np.array([np.array(self._index.likeness(each.text), np.float32) for each in featuress])
        return [*by_states, by_spelling]

    def _directions(self, featuress: Sequence[Features]) -> NDArray[np.float32]:
        """By ending, and then by text."""
        states = (np.array([each.states for each in featuress]) - self._centre).swapaxes(0, 1)
        return np.ascontiguousarray(states / np.linalg.norm(states, axis=2, keepdims=True).clip(1e-6))


def _kernel(likeness: Sequence[NDArray[np.float32]], mix: Sequence[float]) -> Scores:
    mixed = sum(share * each for share, each in zip(mix, likeness, strict=True))
    return np.asarray(mixed, dtype=np.float64) + _INTERCEPT


def _fit(likeness: Sequence[NDArray[np.float32]], mix: Sequence[float], targets: Scores) -> _Fit:
    kernel = _kernel(likeness, mix)
    among_landmarks = kernel[evenly(range(len(kernel)), _MOST_LANDMARKS)] + _JITTER * np.eye(kernel.shape[1])
    solver = np.linalg.solve(kernel.T @ kernel + _RIDGE * among_landmarks, kernel.T)
    weights, leverage = solver @ targets, np.einsum("ij,ji->i", kernel, solver)[:, None]
    return _Fit(mix, weights, (kernel @ weights - leverage * targets) / (1 - leverage))
