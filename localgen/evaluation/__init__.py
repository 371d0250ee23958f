"""Scores a job against rows whose right answers are known: the work behind `localgen eval`."""

from localgen.evaluation.api import Evaluation, evaluate
from localgen.evaluation.calibration import Calibration

__all__ = ["Calibration", "Evaluation", "evaluate"]
