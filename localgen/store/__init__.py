"""Finds, downloads, imports and checks model files."""

from localgen.store.fetching import resolve
from localgen.store.job import Progress
from localgen.store.preflight import CheckedModel, check_model

__all__ = ["CheckedModel", "Progress", "check_model", "resolve"]
