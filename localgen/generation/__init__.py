"""`Model` and its calls: thin, and the only part that knows prompting, decoding and the runtime alike."""

from localgen.decoding.options import Options
from localgen.decoding.results import Candidate, Evidence, Result, Token, ToolCall, Trace, Usage
from localgen.generation.loading import load
from localgen.generation.model import Model
from localgen.generation.processor import LogitsProcessor
from localgen.generation.stream import Event, Stream

__all__ = [
    "Candidate",
    "Event",
    "Evidence",
    "LogitsProcessor",
    "Model",
    "Options",
    "Result",
    "Stream",
    "Token",
    "ToolCall",
    "Trace",
    "Usage",
    "load",
]
