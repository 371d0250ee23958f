"""Constraints that are one regular language: a regex, or a choice of texts."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from localgen.constraints.constraint import Constraint, Recipe
from localgen.constraints.matching.compiled import CompiledGrammar, Purpose
from localgen.constraints.regex.parser import parse_regex, with_inline_flags
from localgen.constraints.regex.to_terms import whole_match
from localgen.constraints.term_store import TermStore
from localgen.errors import ConstraintError


@dataclass(frozen=True)
class _Regex(Recipe):
    source: str

    def build(self, store: TermStore, purpose: Purpose) -> CompiledGrammar:
        tree = parse_regex(self.source)
        return CompiledGrammar.of_term(store, whole_match(store.terms, tree), [tree])


@dataclass(frozen=True)
class _Choice(Recipe):
    choices: tuple[str, ...]

    @property
    def source(self) -> str:  # type: ignore[override]
        return "\n".join(self.choices)

    def build(self, store: TermStore, purpose: Purpose) -> CompiledGrammar:
        return CompiledGrammar.of_term(store, store.terms.words(self.choices), self.choices)


def regex(pattern: str | re.Pattern[str]) -> Constraint[str]:
    r"""The whole output matches `pattern`. `\d`, `\w` and `\s` are ASCII."""
    if isinstance(pattern, re.Pattern) and isinstance(pattern.pattern, str):
        pattern = with_inline_flags(pattern)
    if not isinstance(pattern, str):
        raise ConstraintError(f"a regex is a text, not {type(pattern).__name__}")
    return Constraint("regex", _Regex(pattern), str)


def choice(options: Iterable[str]) -> Constraint[str]:
    """The output is one of `options`."""
    if isinstance(options, str | bytes) or not isinstance(options, Iterable):
        raise ConstraintError(f"choice takes a list of texts, not one {type(options).__name__}")
    choices = list(options)
    if not choices:
        raise ConstraintError("a choice needs at least one option")
    for number, option in enumerate(choices, 1):
        if not isinstance(option, str):
            raise ConstraintError(f"option {number} is {option!r}, which is not a text")
        if not option.isascii() and re.search("[\ud800-\udfff]", option):
            raise ConstraintError(f"option {number} holds half of a surrogate pair, which UTF-8 cannot spell")
    return Constraint("choice", _Choice(tuple(dict.fromkeys(choices))), str)
