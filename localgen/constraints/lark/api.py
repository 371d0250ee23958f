"""`lark`: from a Lark grammar's text or file to a constraint."""

import os

from localgen.constraints.constraint import Constraint
from localgen.constraints.gbnf.lowering import CheckedRules
from localgen.constraints.gbnf.recipe import RulesRecipe
from localgen.constraints.lark.reading import read_lark
from localgen.constraints.lark.rules import RuleSplitter
from localgen.errors import ConstraintError
from localgen.files import read_text


def lark(text: str | os.PathLike[str], start: str = "start") -> Constraint[str]:
    """The output is what `lark.Lark(text, start=start)` parses. The grammar is given as its text or as a Path."""
    if isinstance(text, os.PathLike):
        text = read_text(text)
    if not isinstance(text, str) or not isinstance(start, str):
        raise ConstraintError("a grammar is a text or a Path, and its start rule a name")
    if text.endswith(".lark") and "\n" not in text and ": " not in text:
        raise ConstraintError(f"{text!r} is taken as the grammar's text; to read a file, pass a pathlib.Path")
    return Constraint("lark", _Lark(text, start), str)


class _Lark(RulesRecipe):
    usual_start = "start"

    def read(self) -> CheckedRules:
        return RuleSplitter(read_lark(self.source, self.start)).rules()
