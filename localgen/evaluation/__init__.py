"""Scores a job against rows whose right answers are known: the work behind `localgen eval`."""

from localgen.evaluation.api import Evaluation, evaluate
from localgen.evaluation.calibration import Calibration
from localgen.evaluation.scorecard import Scorecard

__all__ = ["Calibration", "Evaluation", "Scorecard", "evaluate"]
