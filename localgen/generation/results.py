"""Stored pickles of results name this module."""

from localgen.decoding.results import Candidate, Result, Token, Trace, Usage

__all__ = ["Candidate", "Result", "Token", "Trace", "Usage"]
