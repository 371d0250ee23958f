"""The flags that name a constraint."""

from __future__ import annotations

import difflib
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

import localgen
from localgen.cli.options import Flag, at_most_one, chosen_encoding, option_group, read_side_file
from localgen.cli.python_classes import CLASS_IN_FILE, class_constraint
from localgen.cli.terminal import note

_INLINE_SCHEMA = re.compile(r"\s*([{\[]|/[/*]|(true|false)\s*$)|.*(\n|: )")
_LARK_RULE = re.compile(r"\w\w\s*:|\n")  # Not the letter of a drive.
_PATH = re.compile(r".*\.(json\w?|ya?ml|txt|py(:[\w.]*)?)|[^,?|]*[/\\][^,?|]*", re.IGNORECASE)


@dataclass(frozen=True)
class ConstraintChoice:
    schema: str | None
    any_json: bool = False
    regex: str | None = None
    choices: tuple[str, ...] = ()
    grammar: str | None = None
    lark: str | None = None
    start: str | None = None
    whitespace: str | None = None
    whitespace_regex: str | None = None
    key_order: str | None = None
    extra_keys: bool | None = None
    formats: bool | None = None
    portable: bool = False
    """Of a class, use only the schema: another machine does not have its file."""

    @property
    def given(self) -> bool:
        texts = {self.schema, self.regex, self.grammar, self.lark}
        return self.any_json or bool(self.choices) or texts != {None}

    @property
    def spelling(self) -> tuple[object, ...]:
        """What decides the answers besides the constraint's source."""
        return (self.start, self.whitespace, self.whitespace_regex, self.key_order, self.extra_keys, self.formats)

    @property
    def schema_file(self) -> str | None:
        in_file = CLASS_IN_FILE.fullmatch(self.schema or "")
        return in_file[1] if in_file else self.schema

    def build(self) -> localgen.Constraint[Any] | None:
        at_most_one(
            schema=self.schema,
            json=self.any_json,
            regex=self.regex,
            choice=self.choices,
            grammar=self.grammar,
            lark=self.lark,
        )
        at_most_one(whitespace=self.whitespace, whitespace_regex=self.whitespace_regex)
        if self.schema is not None:
            in_file = CLASS_IN_FILE.fullmatch(self.schema)
            if in_file and (os.path.isfile(in_file[1]) or not _is_inline(self.schema)):
                options = self._options("json_schema")
                typed = class_constraint(in_file[1], in_file[2], options)
                return localgen.json_schema(typed.source, **options) if self.portable else typed
            return self._named("json_schema", "schema", self.schema, inline=_is_inline(self.schema))
        if self.grammar is not None:
            return self._named("grammar", "grammar", self.grammar, inline="::=" in self.grammar)
        if self.lark is not None:
            return self._named("lark", "grammar", self.lark, inline=bool(_LARK_RULE.search(self.lark)))
        if self.any_json:
            # The other options change nothing for an object with no declared keys.
            return localgen.json_object(whitespace=self._options("json_schema").get("whitespace", "inline"))
        self._options(None)
        if self.regex is not None:
            return localgen.regex(self.regex)
        if len(self.choices) == 1:
            return localgen.choice([option.strip() for option in self.choices[0].split(",") if option.strip()])
        return localgen.choice(list(dict.fromkeys(self.choices))) if self.choices else None

    def build_and_warn(self) -> localgen.Constraint[Any] | None:
        constraint = self.build()
        for warning in constraint.warnings if constraint else ():
            note(warning, label="warning")
        if constraint and len(self.choices) == len(constraint.choices or ()) == 1:
            note("--choice has only one option; put commas between options, as in --choice yes,no", label="warning")
        return constraint

    def _named(self, kind: str, what: str, value: str, *, inline: bool) -> localgen.Constraint[Any]:
        is_file = os.path.exists(value) and not os.path.isdir(value)
        kind = "lark" if is_file and value.lower().endswith(".lark") else kind
        if not is_file and not inline:
            if (entry := bundled_entry(value)) is None:
                raise _unknown(what, value)
            return entry.constraint(**self._options(entry.kind))
        try:
            if kind == "json_schema" and os.path.isfile(value):  # By path, so that it can refer to files beside it.
                return localgen.json_schema(Path(value), **self._options(kind), encoding=chosen_encoding())
            source = read_side_file(value) if is_file else value
            return localgen.constraint_kinds()[kind].build(source, **self._options(kind))
        except localgen.LocalgenError as error:
            if not is_file or str(Path(value)) in str(error):
                raise
            raise localgen.InputError(f"{value}: {error}") from error

    def _options(self, kind: str | None) -> dict[str, Any]:
        """The keyword arguments for a constraint of this kind. A flag that it has no use for is refused."""
        flags = {
            "whitespace": self.whitespace if self.whitespace_regex is None else localgen.regex(self.whitespace_regex),
            "key_order": self.key_order,
            "extra_keys": self.extra_keys,
            "formats": self.formats,
            "start": self.start,
        }
        options = {name: value for name, value in flags.items() if value is not None}
        kinds = localgen.constraint_kinds()
        for name in options:
            if kind is None or name not in kinds[kind].options:
                owner = next(other for other in kinds.values() if name in other.options)
                also = " or --json" if owner.name == "json_schema" else ""
                raise click.UsageError(f"--{name.replace('_', '-')} needs a {owner.title}{also}.")
        return options


def _is_inline(schema: str) -> bool:
    """A mistyped name or path would be a valid list of one field, so such a field needs a type or a sign."""
    if _INLINE_SCHEMA.match(schema):
        return True
    if _PATH.fullmatch(schema) or bundled_entry(schema):
        return False
    is_typo = difflib.get_close_matches(schema.lower(), localgen.library(), cutoff=0.85)
    return bool(re.search(r"[,?\[{(|]", schema) or (" " in schema.strip() and not is_typo))


def bundled_entry(name: str) -> localgen.LibraryEntry | None:
    return localgen.library().get(re.sub("[_ ]", "-", name.lower()))


def compile_and_warn(constraint: localgen.Constraint[Any] | None, model: localgen.Model) -> None:
    """Shows the warnings that only this model's vocabulary causes."""
    if constraint:
        for warning in constraint.compile(model.vocabulary).warnings:
            if warning not in constraint.warnings:
                note(warning, label="warning")


def _unknown(what: str, value: str) -> localgen.InputError:
    names = list(localgen.library())
    close = difflib.get_close_matches(value.lower(), names, n=1)
    close = close or [name for name in names if value.lower() in name.split("-")]
    advice = f"Did you mean {close[0]}?" if close else "`localgen check --list` shows the bundled ones."
    if what == "schema" and value.isidentifier():
        advice += f" For one field of that name, write '{value} str'."
    return localgen.InputError(f"there is no file or bundled {what} named {value!r}. {advice}")


def _schema_flag() -> Flag:
    return Flag(
        "-s",
        "--schema",
        metavar="SCHEMA",
        help="Fields, as in 'name, age int, tags [str]'; a JSON Schema or its file; models.py:Person; or a name "
        "from `check --list`.",
    )


schema_options = option_group("Schema", "shape", ConstraintChoice, _schema_flag())
constraint_options = option_group(
    "Constraint",
    "shape",
    ConstraintChoice,
    _schema_flag(),
    Flag("--json", "any_json", is_flag=True, help="Any JSON object."),
    Flag("-r", "--regex", metavar="PATTERN", help="A pattern that the whole answer matches."),
    Flag(
        "-c",
        "--choice",
        "choices",
        multiple=True,
        metavar="A,B,...",
        help="The options. Or repeat the flag, one option each.",
    ),
    Flag("-g", "--grammar", metavar="FILE|NAME|GBNF", help="A GBNF grammar."),
    Flag("--lark", metavar="FILE|NAME|TEXT", help="A Lark grammar."),
    Flag("--start", metavar="RULE", help="The grammar's start rule. Default: root; in Lark, start."),
    Flag(
        "--whitespace",
        type=click.Choice(["inline", "indent", "compact", "flexible"]),
        help="JSON layout. Default: inline.",
    ),
    Flag("--whitespace-regex", metavar="PATTERN", help="The blanks allowed between JSON tokens."),
    Flag("--key-order", type=click.Choice(["schema", "any"]), help="Default: schema."),
    Flag("--extra-keys", is_flag=True, default=None, help="Allow keys that the schema neither declares nor forbids."),
    Flag("--formats/--no-formats", default=None, help="Enforce `format`. Default: yes."),
)
