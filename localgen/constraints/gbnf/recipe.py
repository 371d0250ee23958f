"""The recipe of any grammar that is read into GBNF's rules."""

import weakref
from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from localgen.constraints.constraint import Recipe
from localgen.constraints.gbnf.lowering import CheckedRules
from localgen.constraints.matching.compiled import CompiledGrammar, Purpose
from localgen.constraints.term_store import TermStore

# A grammar is compiled once for each purpose and store. Those compilations share one tree, and keep it alive.
_in_use: "weakref.WeakValueDictionary[RulesRecipe, CheckedRules]" = weakref.WeakValueDictionary()


@dataclass(frozen=True)
class RulesRecipe(Recipe):
    source: str
    start: str
    usual_start: ClassVar[str]
    has_named_rules = True

    @abstractmethod
    def read(self) -> CheckedRules: ...

    def options(self) -> dict[str, str]:
        return {} if self.start == self.usual_start else {"start": self.start}

    def build(self, store: TermStore, purpose: Purpose) -> CompiledGrammar:
        rules = _in_use[self] = _in_use.get(self) or self.read()
        return rules.compiled(store, purpose)
