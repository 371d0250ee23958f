"""`grammar`: from GBNF text or a file to a constraint."""

import os

from localgen.constraints.constraint import Constraint
from localgen.constraints.gbnf.lowering import CheckedRules
from localgen.constraints.gbnf.parser import parse_gbnf
from localgen.constraints.gbnf.recipe import RulesRecipe
from localgen.errors import ConstraintError
from localgen.files import read_text


def grammar(gbnf: str | os.PathLike[str], start: str = "root") -> Constraint[str]:
    """The output is a sentence of a grammar in llama.cpp's GBNF, given as its text or as a Path."""
    if isinstance(gbnf, os.PathLike):
        gbnf = read_text(gbnf)
    if not isinstance(gbnf, str) or not isinstance(start, str):
        raise ConstraintError("a grammar is a text or a Path, and its start rule a name")
    if gbnf.endswith(".gbnf") and "::=" not in gbnf:
        raise ConstraintError(f"{gbnf!r} is taken as the grammar's text; to read a file, pass a pathlib.Path")
    return Constraint("grammar", _Grammar(gbnf, start), str)


class _Grammar(RulesRecipe):
    usual_start = "root"

    def read(self) -> CheckedRules:
        return CheckedRules(parse_gbnf(self.source), self.start)
