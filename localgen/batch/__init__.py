"""Runs a task over an input, into an output that can be resumed: the work behind `localgen batch`."""

from localgen.batch.job import run_batch
from localgen.tasks.outcomes import RowOutcome

__all__ = ["RowOutcome", "run_batch"]
