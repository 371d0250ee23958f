"""Logistic regression with a normal prior on each weight, which keeps a fit on twenty rows sane."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

Features = Mapping[str, float]

_SUREST = 1 - 5e-5  # Journals keep four digits of a probability.
_MAX_STEPS = 100


def logit(probability: float) -> float:
    probability = min(_SUREST, max(1 - _SUREST, probability))
    return math.log(probability / (1 - probability))


def predict(weights: Features, features: Features) -> float:
    return 0.5 + 0.5 * math.tanh(sum(weights.get(name, 0.0) * value for name, value in features.items()) / 2)


def fit(
    cases: Sequence[Features], outcomes: Sequence[bool], prior: Callable[[str], tuple[float, float]]
) -> dict[str, float]:
    """The likeliest weights, by Newton's method. `prior` gives a weight's mean and standard deviation."""
    names = sorted({name for features in cases for name in features})
    table = np.array([[features.get(name, 0.0) for name in names] for features in cases])
    means, spreads = np.array([prior(name) for name in names]).T
    truth, pull = np.array(outcomes, dtype=float), spreads**-2.0

    def loss(weights: np.ndarray) -> float:
        scores = table @ weights
        return float(np.sum(np.logaddexp(0, scores) - truth * scores) + pull @ (weights - means) ** 2 / 2)

    weights = means
    for _ in range(_MAX_STEPS):
        chances = 0.5 + 0.5 * np.tanh(table @ weights / 2)
        slope = table.T @ (chances - truth) + pull * (weights - means)
        step = np.linalg.solve((table.T * (chances * (1 - chances))) @ table + np.diag(pull), slope)
        while loss(weights - step) > loss(weights) and np.abs(step).max() > 1e-9:  # A whole step can overshoot.
            step /= 2
        weights = weights - step
        if np.abs(step).max() < 1e-7:
            break
    return dict(zip(names, map(float, weights), strict=True))
