"""The table of the kinds of constraint."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from localgen.constraints.constraint import Constraint
from localgen.constraints.gbnf import grammar
from localgen.constraints.lark import lark
from localgen.constraints.openai import read_response_format
from localgen.constraints.patterns import choice, regex
from localgen.constraints.schema import json_schema
from localgen.files import read_text


@dataclass(frozen=True)
class ConstraintKind:
    """What a program needs in order to offer a kind of constraint without knowing it by name."""

    _function: Callable[..., Constraint[Any]]
    title: str
    suffixes: tuple[str, ...]
    """Of the files that hold one. The first is the one to save under."""
    options: tuple[str, ...] = ()
    """The function's keyword arguments that decide what is accepted."""
    argument: Callable[[str], str | list[str]] = str
    """What the function takes, given the text of a file or an editor."""
    _takes_paths: bool = False

    @property
    def name(self) -> str:
        """`Constraint.kind`, which is also the name of the function that makes one."""
        return self._function.__name__

    def build(self, source: str | os.PathLike[str], **options: Any) -> Constraint[Any]:
        """The constraint that a text or a file defines."""
        if isinstance(source, str):
            return self._function(self.argument(source), **options)
        return self._function(source if self._takes_paths else self.argument(read_text(source)), **options)


def _distinct_lines(text: str) -> list[str]:
    return list(dict.fromkeys(line for line in text.split("\n") if line.strip()))


_KINDS = (
    ConstraintKind(
        json_schema,
        "JSON Schema",
        (".json", ".jsonc", ".yaml", ".yml"),
        ("whitespace", "key_order", "extra_keys", "formats"),
        _takes_paths=True,
    ),
    ConstraintKind(regex, "regex", (".regex",), argument=lambda text: text.rstrip("\n")),
    ConstraintKind(choice, "choice", (".choice",), argument=_distinct_lines),
    ConstraintKind(grammar, "grammar", (".gbnf", ".bnf", ".ebnf"), ("start",), _takes_paths=True),
    ConstraintKind(lark, "Lark grammar", (".lark",), ("start",), _takes_paths=True),
)


def constraint_kinds() -> dict[str, ConstraintKind]:
    """The kinds of constraint, by name."""
    return {kind.name: kind for kind in _KINDS}


def response_format(wanted: Mapping[str, Any]) -> Constraint[Any]:
    """The constraint that a `response_format` of type `json_object`, `json_schema` or `regex` asks for."""
    kind, argument = read_response_format(wanted)
    return constraint_kinds()[kind]._function(argument)
