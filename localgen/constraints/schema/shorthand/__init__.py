"""A schema in one line: "name, age int, tags [str], due date?: when it must be paid"."""

from localgen.constraints.schema.shorthand.recognition import read_shorthand

__all__ = ["read_shorthand"]
