"""Structured output from local GGUF models. This module is the whole public API."""

import importlib
import logging
from typing import TYPE_CHECKING

from localgen.errors import (
    ConstraintError,
    GenerationError,
    InputError,
    LocalgenError,
    MissingFieldsError,
    ModelError,
    TooLongError,
)

if TYPE_CHECKING:
    from localgen import models
    from localgen.constraints import (
        Automaton,
        Constraint,
        Explanation,
        Fault,
        Matcher,
        choice,
        grammar,
        json_object,
        json_schema,
    )
    from localgen.constraints.kinds import ConstraintKind, constraint_kinds, response_format
    from localgen.constraints.lark import lark
    from localgen.constraints.library import LibraryEntry, library
    from localgen.constraints.patterns import regex
    from localgen.constraints.schema.freeform import Freeform
    from localgen.documents import Box, Document, read_document
    from localgen.files import open_text, read_text
    from localgen.generation import (
        Candidate,
        Event,
        Evidence,
        LogitsProcessor,
        Model,
        Options,
        Result,
        Stream,
        Token,
        ToolCall,
        Trace,
        Usage,
        load,
    )
    from localgen.kernel.interruption import cancellable
    from localgen.runtime.jobs import cache_scope
    from localgen.store import Progress
    from localgen.tables.example_files import read_examples
    from localgen.tasks.task import Task
    from localgen.vocabulary import Vocabulary

__version__ = "0.2.0"

__all__ = [
    "Automaton",
    "Box",
    "Candidate",
    "Constraint",
    "ConstraintError",
    "ConstraintKind",
    "Document",
    "Event",
    "Evidence",
    "Explanation",
    "Fault",
    "Freeform",
    "GenerationError",
    "InputError",
    "LibraryEntry",
    "LocalgenError",
    "LogitsProcessor",
    "Matcher",
    "MissingFieldsError",
    "Model",
    "ModelError",
    "Options",
    "Progress",
    "Result",
    "Stream",
    "Task",
    "Token",
    "TooLongError",
    "ToolCall",
    "Trace",
    "Usage",
    "Vocabulary",
    "cache_scope",
    "cancellable",
    "choice",
    "constraint_kinds",
    "grammar",
    "json_object",
    "json_schema",
    "lark",
    "library",
    "load",
    "models",
    "open_text",
    "read_document",
    "read_examples",
    "read_text",
    "regex",
    "response_format",
]

# Parts load on first use, so that `import localgen` and `--help` stay quick.
_PARTS = {
    "constraints": (
        "Automaton",
        "Constraint",
        "Explanation",
        "Fault",
        "Matcher",
        "choice",
        "grammar",
        "json_object",
        "json_schema",
    ),
    "constraints.kinds": ("ConstraintKind", "constraint_kinds", "response_format"),
    "constraints.lark": ("lark",),
    "constraints.library": ("LibraryEntry", "library"),
    "constraints.patterns": ("regex",),
    "constraints.schema.freeform": ("Freeform",),
    "documents": ("Box", "Document", "read_document"),
    "files": ("open_text", "read_text"),
    "generation": (
        "Candidate",
        "Options",
        "Trace",
        "Event",
        "Evidence",
        "LogitsProcessor",
        "Model",
        "Result",
        "Stream",
        "Token",
        "ToolCall",
        "Usage",
        "load",
    ),
    "kernel.interruption": ("cancellable",),
    "runtime.jobs": ("cache_scope",),
    "store": ("Progress",),
    "tables.example_files": ("read_examples",),
    "tasks.task": ("Task",),
    "vocabulary": ("Vocabulary",),
}

logging.getLogger(__name__).addHandler(logging.NullHandler())

if not TYPE_CHECKING:  # A visible __getattr__ would make type checkers accept any name.

    def __getattr__(name):
        if name == "models":
            return importlib.import_module("localgen.models")
        for part, names in _PARTS.items():
            if name in names:
                globals()[name] = value = getattr(importlib.import_module(f"localgen.{part}"), name)
                return value
        raise AttributeError(f"module 'localgen' has no attribute {name!r}")

    def __dir__():
        return __all__
