"""Learns labels from examples: kernel ridge regression on the model's state after a text, and on its spelling."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from localgen.classification.labels import Scores, evenly
from localgen.classification.topics import Impression
from localgen.prompting.examples import TextIndex

_MOST_LANDMARKS = 1500  # Every example is fitted, but as a blend of this many, which keeps the cost linear.
_SPELLING_SHARES = (0.1, 0.25, 0.9)  # Whichever does best on held-out examples.
_INTERCEPT = 0.1  # Lets it learn how common each label is.
_RIDGE = 0.06
_JITTER = 1e-3  # Equal texts would make the kernel singular.


class _Fit(NamedTuple):
    spelling_share: float
    weights: Scores
    held_out: Scores


class Regression:
    def __init__(self, examples: Sequence[Impression], targets: Scores, others: Sequence[Impression]) -> None:
        """`targets` has a row for each example, with 1 for its labels. `others` only help to find the usual state."""
        self._centre = np.mean([each.states for each in (*examples, *others)], axis=0, dtype=np.float32)
        landmarks = evenly(examples, _MOST_LANDMARKS)
        self._states = self._directions(landmarks)
        self._index = TextIndex([each.text for each in landmarks])
        by_state, by_spelling = self._likeness(examples)
        fits = (_fit(by_state, by_spelling, share, targets) for share in _SPELLING_SHARES)
        self._fit = min(fits, key=lambda fit: float(np.square(fit.held_out - targets).sum()))

    @property
    def held_out(self) -> Scores:
        """What each example would get from all the others."""
        return self._fit.held_out

    def predict(self, impression: Impression) -> Scores:
        """Near 1 for a label that applies, and near 0 for the rest."""
        scores: Scores = _kernel(*self._likeness([impression]), self._fit.spelling_share)[0] @ self._fit.weights
        return scores

    def _likeness(self, impressions: Sequence[Impression]) -> tuple[Scores, Scores]:
        """To each landmark, by state and by spelling."""
        by_state = np.exp((self._directions(impressions) @ self._states.T).astype(np.float64) - 1)
        return by_state, np.array([np.array(self._index.likeness(each.text)) for each in impressions])

    def _directions(self, impressions: Sequence[Impression]) -> NDArray[np.float32]:
        """Their products are the mean of the cosines of each ending."""
        states = np.array([each.states for each in impressions]) - self._centre
        states /= np.linalg.norm(states, axis=2, keepdims=True).clip(1e-6) * states.shape[1] ** 0.5
        return np.asarray(states.reshape(len(impressions), -1))


def _kernel(by_state: Scores, by_spelling: Scores, spelling_share: float) -> Scores:
    return (1 - spelling_share) * by_state + spelling_share * by_spelling + _INTERCEPT


def _fit(by_state: Scores, by_spelling: Scores, spelling_share: float, targets: Scores) -> _Fit:
    kernel = _kernel(by_state, by_spelling, spelling_share)
    among_landmarks = kernel[evenly(range(len(kernel)), _MOST_LANDMARKS)] + _JITTER * np.eye(kernel.shape[1])
    solver = np.linalg.solve(kernel.T @ kernel + _RIDGE * among_landmarks, kernel.T)
    weights, leverage = solver @ targets, np.einsum("ij,ji->i", kernel, solver)[:, None]
    return _Fit(spelling_share, weights, (kernel @ weights - leverage * targets) / (1 - leverage))
