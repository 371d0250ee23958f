"""JSON Schema, regex, choice and GBNF, each compiled to the kernel's grammar and matched against tokens."""

from localgen.constraints.constraint import Constraint
from localgen.constraints.explanation import Explanation, Fault
from localgen.constraints.gbnf import grammar
from localgen.constraints.matching import Automaton, Matcher, StepLimitError
from localgen.constraints.outline import Outline
from localgen.constraints.patterns import choice
from localgen.constraints.pointers import pointer, pointer_steps
from localgen.constraints.schema import (
    ByName,
    TypeHint,
    by_name,
    is_python_type,
    json_object,
    json_schema,
    validator_of,
)

# The function `regex` stays in patterns.py: here, its name is a package's.
__all__ = [
    "Automaton",
    "ByName",
    "Constraint",
    "Explanation",
    "Fault",
    "Matcher",
    "Outline",
    "StepLimitError",
    "TypeHint",
    "by_name",
    "choice",
    "grammar",
    "is_python_type",
    "json_object",
    "json_schema",
    "pointer",
    "pointer_steps",
    "validator_of",
]
