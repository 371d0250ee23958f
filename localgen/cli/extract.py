"""`localgen extract`: the facts of one document, each quoted from it."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import re
import sys
from pathlib import Path
from typing import Any

import click

import localgen
from localgen.cli import reports, stdin
from localgen.cli.constraints import ConstraintChoice, schema_options
from localgen.cli.extraction_flags import NO_SCHEMA, ExtractionChoice, extraction_options
from localgen.cli.highlight import print_line
from localgen.cli.options import (
    ModelChoice,
    SectionedCommand,
    encoding_option,
    examples_option,
    extraction_generation_options,
    model_options,
    prompt_cache_option,
)
from localgen.cli.progress import Meter, plain_count
from localgen.cli.terminal import NOT_ALL_GOOD, note

_SUFFIX = re.compile(r"\.[A-Za-z]\w{0,4}$")


@click.command(cls=SectionedCommand, short_help="Pull facts out of a document, each quoted from it.")
@click.argument("sources", metavar="[FILE]", nargs=-1)
@click.option("--text", metavar="TEXT", help="The text itself, in place of FILE.")
@examples_option
@encoding_option
@click.option("--jsonl", is_flag=True, help="Print the whole result, with each value's quote, offsets and page.")
@click.option("--stats", is_flag=True, help="Report tokens, speed and the seed.")
@schema_options
@extraction_options
@model_options
@prompt_cache_option
@extraction_generation_options
def extract(
    *,
    sources: tuple[str, ...],
    text: str | None,
    examples: Path | None,
    encoding: str | None,
    jsonl: bool,
    stats: bool,
    shape: ConstraintChoice,
    extraction: ExtractionChoice,
    model: ModelChoice,
    prompt_cache: bool,
    options: dict[str, Any],
) -> None:
    """Fill a schema from FILE (PDF, picture, .docx, HTML, .eml or text) or from stdin, and print the value as JSON.

    Every value stands in the text. A field with ? is null if the text does not give it. If a field without ? is
    missing, the rest is printed and the exit status is 3.

    \b
      localgen extract contract.pdf --schema "parties [str], signed date?, governing_law?"
      localgen extract invoice.docx --schema models.py:Invoice --locale de --review invoice.html
    """
    from localgen.tasks.outcomes import outcome_of

    if shape.schema is None:
        raise click.UsageError(NO_SCHEMA)
    extraction.check()
    constraint = shape.build_and_warn()
    assert constraint
    name, document = _document(sources, text, encoding)
    for warning in document.warnings:
        note(warning, label="warning")
    options |= localgen.Task(constraint, examples=examples, encoding=encoding, **extraction.options).arguments()
    missing = None
    with model.load(prompt_cache=prompt_cache) as loaded, contextlib.closing(Meter(plain_count, " parts")) as meter:

        def show(progress: localgen.Progress) -> None:
            if (progress.total or 0) > 1:
                meter.update(f"Reading {name}", progress.done, progress.total)

        try:
            result = loaded.extract(document, constraint, progress=show, **options)
        except localgen.MissingFieldsError as error:
            missing, result = error, error.result
        statistics = reports.statistics(result, loaded)
    outcome = outcome_of(missing or result, "extract")
    outcome = dataclasses.replace(outcome, warnings=(*document.warnings, *outcome.warnings))
    more = {"evidence": outcome.evidence} | ({"finish_reason": "failed", "error": outcome.error} if missing else {})
    print_line(reports.json_line(result, with_trace=False, **more) if jsonl else result.text, is_json=True)
    shown = {*constraint.warnings, *document.warnings}
    for warning in filter(None, [*(each for each in result.warnings if each not in shown), reports.ending(result)]):
        note(warning, label="warning")
    if result.confidence and not jsonl:
        note(reports.confidence(result), end="")
    if stats:
        note(statistics, dim=True, end="")
    if extraction.review:
        from localgen.batch.review import Reviewed

        extraction.write_review(name, [Reviewed(name, document, outcome)], 1)
    if missing:
        note(str(missing), label="error")
        sys.exit(NOT_ALL_GOOD)


def _document(sources: tuple[str, ...], text: str | None, encoding: str | None) -> tuple[str, localgen.Document]:
    if len(sources) > 1 or any(map(os.path.isdir, sources)):
        raise click.UsageError("extract reads one file. For many, use `localgen batch FOLDER --extract`.")
    if sources and text is not None:
        raise click.UsageError("Give FILE or --text, not both.")
    source = sources[0] if sources else "-"
    if text is None and _is_prose(source):
        note("the argument names no file, so it is taken as the text", label="note")
        text = source
    if text is not None:
        name, document = "the text", localgen.Document(text)
    elif source != "-":
        name, document = source, localgen.read_document(source, encoding=encoding)
    elif stdin.is_redirected() or (sources and sys.stdin):
        name, document = "standard input", localgen.read_document(sys.stdin.buffer, encoding=encoding)
    else:
        raise click.UsageError("There is no text. Name a file, give --text, or pipe it in.")
    if not document.text.strip():
        raise localgen.InputError(f"{name} is empty")
    return name, document


def _is_prose(argument: str) -> bool:
    """A mistyped path must not be taken for a text."""
    is_path = os.path.lexists(argument) or _SUFFIX.search(argument) or os.path.isdir(os.path.dirname(argument))
    return not is_path and len(argument.split()) > 1
