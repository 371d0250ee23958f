"""Stored pickles of errors name this module."""

from localgen.errors import TooLongError

__all__ = ["TooLongError"]
