"""GBNF grammars as constraints: parsed, reviewed for mistakes, and lowered to the kernel's grammar."""

from localgen.constraints.gbnf.api import grammar

__all__ = ["grammar"]
