"""Prompts, the decoding loop, budget, stops, beams and many sequences at once."""

from localgen.generation.errors import TooLongError
from localgen.generation.loading import load
from localgen.generation.model import Model
from localgen.generation.options import Options
from localgen.generation.processor import LogitsProcessor
from localgen.generation.results import Candidate, Result, Token, Trace, Usage
from localgen.generation.stream import Event, Stream

__all__ = [
    "Candidate",
    "Event",
    "LogitsProcessor",
    "Model",
    "Options",
    "Result",
    "Stream",
    "Token",
    "TooLongError",
    "Trace",
    "Usage",
    "load",
]
