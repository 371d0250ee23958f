"""Constraints that are one regular language: a regex, or a choice of texts."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from localgen.constraints.constraint import Constraint
from localgen.constraints.form import Form, Purpose
from localgen.constraints.syntax.regex_parser import parse_regex
from localgen.constraints.syntax.to_terms import whole_match
from localgen.constraints.workspace import Workspace
from localgen.errors import ConstraintError

_INLINE_FLAGS = {re.IGNORECASE: "i", re.MULTILINE: "m", re.DOTALL: "s", re.VERBOSE: "x"}


@dataclass(frozen=True)
class _Regex:
    source: str

    def build(self, workspace: Workspace, purpose: Purpose) -> Form:
        tree = parse_regex(self.source)
        return Form.of_term(workspace, whole_match(workspace.terms, tree), [tree])


@dataclass(frozen=True)
class _Choice:
    choices: tuple[str, ...]

    @property
    def source(self) -> str:
        return "\n".join(self.choices)

    def build(self, workspace: Workspace, purpose: Purpose) -> Form:
        return Form.of_term(workspace, workspace.terms.words(self.choices), self.choices)


def regex(pattern: str | re.Pattern[str]) -> Constraint[str]:
    r"""The whole output matches `pattern`. `\d`, `\w` and `\s` are ASCII."""
    if isinstance(pattern, re.Pattern) and isinstance(pattern.pattern, str):
        flags = "".join(letter for flag, letter in _INLINE_FLAGS.items() if pattern.flags & flag)
        pattern = f"(?{flags}){pattern.pattern}" if flags else pattern.pattern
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
