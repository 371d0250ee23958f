"""GBNF grammars as constraints: parsed, reviewed for mistakes, and lowered to the kernel's grammar."""

from localgen.constraints.gbnf.api import _Grammar, grammar

__all__ = ["_Grammar", "grammar"]  # Pickles of version 0.1.0 look for _Grammar here.
