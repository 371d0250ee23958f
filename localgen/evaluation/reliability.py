"""How far a calibration can be trusted. Each row is judged by a fit that has not seen it."""

import random
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from localgen.evaluation.calibration import Curve, is_right, raw_confidence
from localgen.evaluation.scorecard import MarkedRow
from localgen.evaluation.uncertainty import wilson

MIN_ROWS = 20

_FOLDS = 10
_BINS = 10
_LEVELS = (0.5, 0.7, 0.85, 0.95)  # Fixed, since the best of many thresholds would look better than it is.
_SIMULATIONS = 200


def answered(rows: Iterable[MarkedRow]) -> list[MarkedRow]:
    return [row for row in rows if row.outcome.finish_reason != "failed"]


def reliability(
    marked: Sequence[MarkedRow], fit: Callable[[list[MarkedRow]], Curve], accept_above: float
) -> dict[str, Any] | None:
    rows = answered(marked)
    if len(rows) < MIN_ROWS:
        return None
    random.Random(0).shuffle(rows)
    folds = [[row for index, row in enumerate(rows) if index % _FOLDS != fold] for fold in range(_FOLDS)]
    curves = list(map(fit, folds))
    chances = [curves[index % _FOLDS].chance(row.outcome) for index, row in enumerate(rows)]
    right = [row.is_right for row in rows]
    by_field = [
        (chance, is_right(row.marks, key))
        for index, row in enumerate(rows)
        for key, chance in curves[index % _FOLDS].field_chances(row.outcome).items()
    ]
    return {
        "rows": len(rows),
        "error": calibration_error(chances, right),
        "error_by_chance": _error_by_chance(chances),
        "raw_error": calibration_error([raw_confidence(row.outcome) for row in rows], right),
        "field_error": calibration_error([each for each, _ in by_field], [each for _, each in by_field]),
        "accept_above": accept_above,
        "levels": [_level(level, chances, right, len(marked)) for level in sorted({*_LEVELS, accept_above})],
    }


def calibration_error(chances: Sequence[float], right: Sequence[bool]) -> float:
    """The gap between the chance that is claimed and the share that is right, averaged over ten bins of equal width."""
    claimed = np.array(chances)
    bins = np.minimum((claimed * _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, claimed - np.array(right))).sum() / len(claimed))


def _error_by_chance(chances: Sequence[float]) -> float:
    """What exactly true chances would score on so few rows."""
    draws = np.random.default_rng(0).random((_SIMULATIONS, len(chances))) < np.array(chances)
    return float(np.mean([calibration_error(chances, right) for right in draws]))


def _level(above: float, chances: Sequence[float], right: Sequence[bool], total: int) -> dict[str, Any]:
    accepted = [is_so for chance, is_so in zip(chances, right, strict=True) if chance > above]
    share = sum(accepted) / len(accepted) if accepted else None
    interval = None if share is None else list(wilson(share, len(accepted)))
    return {"above": above, "rows": len(accepted), "share": len(accepted) / total, "right": share, "interval": interval}
