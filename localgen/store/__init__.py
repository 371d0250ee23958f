"""Finds, downloads, imports and checks model files."""

from localgen.store.fetching import resolve
from localgen.store.preflight import CheckedModel, check_model
from localgen.store.progress import Progress

__all__ = ["CheckedModel", "Progress", "check_model", "resolve"]
