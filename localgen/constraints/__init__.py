"""JSON Schema, regex, choice and GBNF, each compiled to the same byte-level form."""

from localgen.constraints.constraint import Constraint
from localgen.constraints.explanation import Explanation
from localgen.constraints.gbnf import grammar
from localgen.constraints.openai import response_format
from localgen.constraints.patterns import choice, regex
from localgen.constraints.schema import json_object, json_schema

__all__ = ["Constraint", "Explanation", "choice", "grammar", "json_object", "json_schema", "regex", "response_format"]
