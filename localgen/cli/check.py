"""`localgen check`: try a constraint with no model."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import random
import re
import sys
import time
from typing import Any

import click

import localgen
from localgen.cli import stdin
from localgen.cli.constraints import ConstraintChoice, bundled_entry, constraint_options
from localgen.cli.options import SectionedCommand, at_most_one, encoding_option, read_side_file
from localgen.cli.terminal import NOT_ALL_GOOD, note, printable, table, write

_EXCERPT = 36
_MOST_FAULTS = 10
_ACCEPTING_FLAGS = {"whitespace": "--whitespace flexible", "key_order": "--key-order any", "extra_keys": "--extra-keys"}
_GRAMMAR_RULE = re.compile(r"^[ \t]*[\w-]+[ \t]*::=", re.MULTILINE)


@click.command(cls=SectionedCommand, short_help="Compile a constraint, show examples, or test a text. Needs no model.")
@click.argument("arguments", metavar="[FILE|NAME] [TEXT|FILE]", nargs=-1)
@constraint_options
@click.option("--text", metavar="TEXT", help="The text to test, as a flag.")
@click.option("-f", "--file", metavar="FILE", help="The text to test, from a file.")
@click.option(
    "--stdin/--no-stdin", "use_stdin", default=None, help="Wait for stdin, or ignore it. Default: test it if it comes."
)
@encoding_option
@click.option(
    "--examples", type=click.IntRange(min=0), default=3, metavar="N", help="How many random examples. Default: 3."
)
@click.option("--seed", type=int, metavar="N", help="For the random examples.")
@click.option("--list", "show_library", is_flag=True, help="List the bundled constraints.")
@click.option("--source", is_flag=True, help="Print the constraint itself, for instance to adapt a bundled one.")
def check(
    *,
    arguments: tuple[str, ...],
    shape: ConstraintChoice,
    text: str | None,
    file: str | None,
    use_stdin: bool | None,
    encoding: str | None,
    examples: int,
    seed: int | None,
    show_library: bool,
    source: bool,
) -> None:
    """Compile a constraint and print a shortest example and random ones. Given a text, say whether it is accepted
    and, if not, where it fails (exit status 3).

    \b
      localgen check person
      localgen check --regex '[0-9]{4}' 20x5
      localgen check order.yaml --file answer.json
    """
    started = time.monotonic()
    if show_library:
        write(table([(entry.name, _title(entry.kind), entry.description) for entry in localgen.library().values()]))
        return
    if arguments and not shape.given:
        shape, arguments = _with_named(shape, arguments[0]), arguments[1:]
    if len(arguments) + (text is not None) > 1:
        raise click.UsageError("Give one text to test; put it in quotes if it has spaces.")
    text = arguments[0] if arguments else text
    at_most_one(text=text, file=file)
    constraint = shape.build_and_warn()
    if constraint is None:
        raise click.UsageError("Name a constraint: a file, a name from --list, or a flag such as --regex.")
    if source:
        bundled = bundled_entry(shape.schema or shape.grammar or "")
        same = bundled and bundled.kind == constraint.kind and bundled.constraint().source == constraint.source
        write((bundled.source if bundled and same else constraint.source).rstrip("\n") + "\n")
        return

    if arguments and os.path.isfile(arguments[0]) and not constraint.accepts(arguments[0]):
        note(f"Testing the file {arguments[0]}; --text would test its name.", dim=True)
        text, file = None, arguments[0]
    if text is None or arguments == ("-",):
        if file is not None:
            text = localgen.read_text(file, encoding=encoding)
        elif use_stdin or arguments:
            text = stdin.read_stdin(encoding)
        elif use_stdin is None:
            text = stdin.read_stdin_if_any(encoding, started) or None
        if text and not constraint.accepts(text):
            text = text.removesuffix("\n")  # Editors and echo add one.
    if text is None:
        _show_examples(constraint, examples, seed)
    else:
        _test(constraint, text)


def _title(kind: str) -> str:
    return localgen.constraint_kinds()[kind].title


def _with_named(shape: ConstraintChoice, name: str) -> ConstraintChoice:
    content = name
    if os.path.isfile(name):
        with contextlib.suppress(localgen.InputError):  # Building the constraint reports it.
            content = read_side_file(name)
    is_grammar = name.lower().endswith(localgen.constraint_kinds()["grammar"].suffixes) or _GRAMMAR_RULE.search(content)
    return dataclasses.replace(shape, grammar=name) if is_grammar else dataclasses.replace(shape, schema=name)


def _show_examples(constraint: localgen.Constraint[Any], count: int, seed: int | None) -> None:
    note(f"The {_title(constraint.kind)} compiles. A shortest example:", dim=True)
    write(constraint.example() + "\n")
    if count:
        note("Random examples:", dim=True)
    seeds = random.Random(seed)
    for _ in range(count):
        example = constraint.example(seed=seeds.getrandbits(32))
        write(example + ("\n\n" if "\n" in example else "\n"))


def _test(constraint: localgen.Constraint[Any], text: str) -> None:
    faults = constraint.faults(text)
    if not faults:
        write("accepted\n")
        return
    lines = text.split("\n")
    for fault in faults[:_MOST_FAULTS]:
        write(f"rejected: {printable(str(fault))}\n")
        write(_excerpt(lines[fault.line - 1], fault.column - 1))
    if len(faults) > _MOST_FAULTS:
        note(f"These are the first {_MOST_FAULTS} faults; there are more.")
    if flags := [_ACCEPTING_FLAGS[fault.option] for fault in faults if fault.option]:
        note(
            "The text fits the schema, but is not spelled as a model would have to write it. "
            f"To accept it, add {' '.join(flags)}"
        )
    sys.exit(NOT_ALL_GOOD)


def _excerpt(line: str, column: int) -> str:
    from rich.cells import cell_len

    before = ("..." if column > _EXCERPT else "") + line[max(0, column - _EXCERPT) : column]
    after = line[column : column + _EXCERPT] + ("..." if len(line) > column + _EXCERPT else "")
    before, after = (printable(part).replace("\t", " ") for part in (before, after))
    return f"  {before}{after}\n  {' ' * cell_len(before)}^\n"
