"""The ways of asking, and the version of each."""

from typing import Literal

Method = Literal["generate", "extract", "classify"]

BEST_METHODS: dict[str, Method] = {"json_schema": "extract", "choice": "classify"}
"""By the kind of constraint. Any other is generated."""

METHOD_VERSIONS: dict[Method, int] = {"generate": 1, "extract": 5, "classify": 3}
"""Raise one with any change that gives other answers or confidences, such as a new prompt or threshold.

Saved answers and calibrations carry it. Those that have none are of version 1.
"""
