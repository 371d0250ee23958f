"""How much of a score, or of the difference between two, could be chance."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

Interval = tuple[float, float]
Count = tuple[float, float]
"""Of one row: its right values, and its errors (values that are wrong, plus values that are missed)."""

_Z = 1.959963984540054  # 95% of a normal distribution lies within it.
_ALL_SWAPS_UP_TO = 14
_RANDOM_SWAPS = 20_000


def wilson(share: float, count: float) -> Interval:
    """Wilson's 95% interval."""
    if count <= 0:
        return 0.0, 1.0
    pull = _Z**2 / count
    centre = (share + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return max(0.0, min(share, centre - reach)), min(1.0, max(share, centre + reach))


def f1(counts: Sequence[Count]) -> float:
    right, errors = sum(right for right, _ in counts), sum(errors for _, errors in counts)
    return 2 * right / (2 * right + errors) if right else 0.0


def f1_interval(counts: Sequence[Count]) -> Interval:
    """F1 is 2J / (1 + J), and J = right / (right + errors) is a share, so Wilson's interval serves.

    A row's values tend to be right or wrong together, so the count is the effective one of Korn and Graubard. A
    bootstrap would be too narrow on a few rows, and have no width where all are right.
    """
    rows = [(right, right + errors) for right, errors in counts if right + errors]
    total = sum(size for _, size in rows)
    share = sum(right for right, _ in rows) / total if total else 0.0
    effective = float(len(rows))
    if len(rows) > 1 and 0 < share < 1:
        variance = sum((right - share * size) ** 2 for right, size in rows) / total**2 * len(rows) / (len(rows) - 1)
        effective = min(total, share * (1 - share) / variance) if variance else total
        effective *= (_Z / _student(len(rows) - 1)) ** 2
    low, high = wilson(share, effective)
    return 2 * low / (1 + low), 2 * high / (1 + high)


def _student(freedom: int) -> float:
    """What `_Z` is for Student's distribution, by the Cornish-Fisher series."""
    return _Z + (_Z**3 + _Z) / (4 * freedom) + (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / (96 * freedom**2)


def mcnemar(only_first: int, only_second: int) -> float:
    """The exact two-sided p-value, from the rows that just one of two jobs has right."""
    count = only_first + only_second
    tail: int = sum(math.comb(count, wins) for wins in range(min(only_first, only_second) + 1))
    return min(1.0, 2 * tail / (1 << count))


def swap_test(first: Sequence[Count], second: Sequence[Count]) -> float:
    """The two-sided p-value of a difference in F1: how often swapping rows between the jobs gives one as large."""
    ours, theirs = (np.array(counts, dtype=float).reshape(-1, 2) for counts in (first, second))
    steps = (theirs - ours)[(theirs != ours).any(axis=1)]
    is_exact = len(steps) <= _ALL_SWAPS_UP_TO
    if is_exact:
        moved = np.array(list(itertools.product((0.0, 1.0), repeat=len(steps)))) @ steps
    else:
        kinds, repeats = np.unique(steps, axis=0, return_counts=True)
        moved = np.random.default_rng(0).binomial(repeats, 0.5, (_RANDOM_SWAPS, len(kinds))) @ kinds
        moved = np.vstack([np.zeros(2), moved])
    totals = np.stack([ours.sum(axis=0) + moved, theirs.sum(axis=0) - moved])
    scores = 2 * totals[..., 0] / np.maximum(2 * totals[..., 0] + totals[..., 1], 1)
    gaps = np.abs(scores[0] - scores[1])
    return float(np.mean(gaps >= gaps[0] - 1e-12))  # The first swaps nothing.


def holm(p_values: Sequence[float]) -> list[float]:
    """Raises p-values so that making several comparisons does not make a false finding likelier."""
    adjusted, floor = list(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[index] = floor = max(floor, min(1.0, (len(p_values) - rank) * p_values[index]))
    return adjusted
