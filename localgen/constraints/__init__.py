"""JSON Schema, regex, choice and GBNF, each compiled to the kernel's grammar and matched against tokens.

Pickles name the classes that a constraint is made of by their modules, so each must stay importable from where it is.
"""

from localgen.constraints.constraint import Constraint
from localgen.constraints.explanation import Explanation, Fault
from localgen.constraints.gbnf import grammar
from localgen.constraints.matching import Automaton, Matcher, StepLimitError
from localgen.constraints.patterns import choice
from localgen.constraints.schema import (
    ByName,
    TypeHint,
    by_name,
    is_python_type,
    json_object,
    json_schema,
    validator_of,
)
from localgen.constraints.schema.read.keywords import FREEFORM

# The function `regex` stays in patterns.py: here, its name is a package's.
__all__ = [
    "FREEFORM",
    "Automaton",
    "ByName",
    "Constraint",
    "Explanation",
    "Fault",
    "Matcher",
    "StepLimitError",
    "TypeHint",
    "by_name",
    "choice",
    "grammar",
    "is_python_type",
    "json_object",
    "json_schema",
    "validator_of",
]
