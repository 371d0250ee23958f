"""`grammar`: from GBNF text or a file to a constraint."""

import os
import weakref
from dataclasses import dataclass

from localgen.constraints.constraint import Constraint, Recipe
from localgen.constraints.gbnf.lowering import CheckedRules
from localgen.constraints.gbnf.parser import parse_gbnf
from localgen.constraints.matching.compiled import CompiledGrammar, Purpose
from localgen.constraints.term_store import TermStore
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


# A grammar is compiled once for each purpose and store. Those compilations share one tree, and keep it alive.
_in_use: "weakref.WeakValueDictionary[_Grammar, CheckedRules]" = weakref.WeakValueDictionary()


@dataclass(frozen=True)
class _Grammar(Recipe):
    source: str
    start: str
    has_named_rules = True

    def options(self) -> dict[str, str]:
        return {} if self.start == "root" else {"start": self.start}

    def build(self, store: TermStore, purpose: Purpose) -> CompiledGrammar:
        rules = _in_use[self] = _in_use.get(self) or CheckedRules(parse_gbnf(self.source), self.start)
        return rules.compiled(store, purpose)
