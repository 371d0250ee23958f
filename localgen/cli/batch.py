"""`localgen batch`: many texts in, a table out."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import localgen
from localgen.cli.calibration import accept_above_option, calibration_option, row_flagger
from localgen.cli.constraints import ConstraintChoice, compile_and_warn, constraint_options
from localgen.cli.examples import examples_option, read_examples
from localgen.cli.extraction import ExtractionChoice, extraction_options
from localgen.cli.inputs import InputChoice, input_options
from localgen.cli.options import (
    POSITIVE,
    ModelChoice,
    SectionedCommand,
    at_most_one,
    generation_options,
    model_options,
    read_side_file,
)
from localgen.cli.progress import Meter, plain_count
from localgen.cli.tables import OutputChoice, output_options
from localgen.cli.terminal import NOT_ALL_GOOD, counted, note

if TYPE_CHECKING:
    from localgen.batch import Answerer, BatchRun, Destination, Question, RowCounts


@click.command(cls=SectionedCommand, short_help="Turn a file or folder of texts into a table.")
@click.argument("source", metavar="INPUT")
@output_options
@click.option(
    "-p", "--prompt", "--template", metavar="TEXT", help="The prompt, with {column} for a row's value. Default: {text}."
)
@click.option("--prompt-file", metavar="FILE", help="The prompt, from a file.")
@click.option("--limit", type=POSITIVE, metavar="N", help="Try only the first N rows. A later run goes on from there.")
@click.option("--parallel", type=POSITIVE, metavar="N", help="Rows that a model works on at once.")
@click.option("--cluster", metavar="ADDRESS", help="Run on the workers of a Dask cluster.")
@click.option("--extract", is_flag=True, help="Quote every value from the row's text, as `localgen extract` does.")
@click.option("--evidence", is_flag=True, help="With --extract: add each value's quote, offsets and page.")
@examples_option
@calibration_option
@accept_above_option
@input_options
@extraction_options
@constraint_options
@model_options
@generation_options
def batch(
    *,
    source: str,
    target: OutputChoice,
    prompt: str | None,
    prompt_file: str | None,
    limit: int | None,
    parallel: int | None,
    cluster: str | None,
    extract: bool,
    evidence: bool,
    examples: str | None,
    calibration: Path | None,
    accept_above: float | None,
    reading: InputChoice,
    extraction: ExtractionChoice,
    shape: ConstraintChoice,
    model: ModelChoice,
    options: dict[str, Any],
) -> None:
    """Answer a prompt for each row of INPUT: a table, a folder of documents, lines of text, or - for stdin.

    A table is CSV, JSON Lines, .xlsx or Parquet.

    If the job is interrupted, the same command resumes it. The exit status is 3 if some rows failed.

    \b
      localgen batch reviews.csv -o rated.csv --schema sentiment --prompt "Review: {body}"
      localgen batch invoices/ -o items.csv --schema invoice --explode items
      localgen batch contracts/ -o facts.xlsx --extract --schema "parties [str], signed date?" --review facts.html
    """
    from localgen import batch as jobs
    from localgen.batch import version1

    at_most_one(prompt=prompt, prompt_file=prompt_file)
    target.check(source)
    if extract:
        extraction.check(shape, target.own_files())
    elif given := "--evidence" if evidence else extraction.first_given:
        raise click.UsageError(f"{given} needs --extract.")
    if target.version1_input:  # For the schema and the prompt.
        click.get_current_context().params["encoding"] = reading.encoding or version1.CODE_PAGE
        shape = dataclasses.replace(shape, bundled_sources=version1.BUNDLED_SOURCES)
    constraint = dataclasses.replace(shape, portable=bool(cluster)).build_and_warn()
    template = jobs.Template(read_side_file(prompt_file).strip() if prompt_file else prompt or "")
    if extract and template.text.strip() and not (template.names or template.possible_names):
        raise click.UsageError("With --extract, the prompt is the text to quote from. Give instructions with --system.")
    side_files = [prompt_file, shape.schema_file, shape.grammar, examples, calibration, extraction.review]
    ignored = target.own_files() + [Path(name) for name in side_files if name and os.path.isfile(name)]
    wanted = template.names or template.possible_names
    asked = options | extraction.options | read_examples(examples, constraint)
    if calibration:
        asked["confidence"] = True
    question = jobs.Question(constraint, asked, "extract" if extract else "generate")
    flagger = row_flagger(calibration, question, accept_above)
    if target.version1_input:
        referenced = version1.mentioned_texts(shape.schema)
    else:
        referenced = [read_side_file(str(path)) for path in constraint.referenced_files] if constraint else []
    with jobs.open_input(source, reading.options(wanted, ignored, target.version1_input)) as rows:
        for remark in rows.notes:
            note(remark, label="note")
        for remark in rows.warnings:
            note(remark, label="warning")
        prompter = template.bind(rows.columns)
        layout = target.layout(
            rows, constraint, shape, confidence="confidence" in options, evidence=evidence, calibrated=bool(flagger)
        )
        settings = _settings(template.text, shape, referenced, model, question)
        settings |= {"--calibration": flagger.settings} if flagger else {}
        with target.open(rows, layout, settings, reviewed=bool(extraction.review)) as output:
            ask = prompter.document if extract else lambda row: prompter.prompt(row.fields)
            job = jobs.BatchRun(rows, ask, output, limit=limit, retry=target.retry_failed)
            with _answerer(_job_model(model, output), question, parallel, cluster) as answerer:
                _run(job, flagger.wrap(answerer) if flagger else answerer, target)
            reviewed = jobs.reviewed_rows(rows.rows(), output.finished(), prompter)
            extraction.write_review(source, reviewed, job.tally.rows.total())
    if flagger:
        done = job.tally.rows.total()
        note(f"{done - job.tally.accepted:,} of {counted(done, 'row')} need a look: see the column needs_look")
    _summarise(job.tally, rows.count, target)


def _settings(
    template: str, shape: ConstraintChoice, referenced: list[str], model: ModelChoice, question: Question
) -> dict[str, object]:
    """What decides the answers, under the names that the user knows."""
    constraint = question.constraint
    flags = question.options | {"context": model.context, "chat_template": model.chat_template, "speculate": None}
    flags["extract"] = question.method == "extract" or None
    if "examples" in flags:  # Where their file lies does not matter.
        flags["examples"] = [(example.text, example.value) for example in question.options["examples"]]
    return {
        "the prompt": template,
        "the constraint": constraint and (constraint.kind, constraint.source, referenced, shape.spelling),
        **{f"--{name.replace('_', '-')}": value for name, value in flags.items() if value is not None},
    }


def _job_model(model: ModelChoice, output: Destination) -> ModelChoice:
    from localgen.batch import resumed_model

    if model.model_name or not (earlier := output.earlier_model()):
        return model
    if (name := resumed_model(earlier)) != localgen.models.default():
        note(f"going on with {name}, the model that this job started with", label="note")
    return dataclasses.replace(model, model_name=name)


@contextlib.contextmanager
def _answerer(model: ModelChoice, question: Question, parallel: int | None, cluster: str | None) -> Iterator[Answerer]:
    from localgen import batch as jobs

    more = {"parallel": parallel} if parallel else {}
    name = model.model_name or localgen.models.chosen_default()
    if model.model_name and os.path.exists(model.model_name):  # Workers and later runs have another current folder.
        name = os.path.abspath(model.model_name)
    if cluster is None:
        name = name or localgen.models.default()
        with model.load(**more) as loaded:
            compile_and_warn(question.constraint, loaded)
            yield jobs.local_answerer(loaded, name, question)
        return
    with jobs.cluster_answerer(cluster, model.load_options() | more | {"name": name}, question, note) as answerer:
        yield answerer


def _run(job: BatchRun, answerer: Answerer, target: OutputChoice) -> None:
    tally = job.tally
    if earlier := tally.rows.total():
        note(f"{counted(earlier, 'row')} already in {target.path}; {tally.to_do:,} to do")
    meter = Meter(plain_count, " rows", bar=target.is_file or not sys.stdout.isatty())

    def show() -> None:
        if tally.to_do:
            meter.update("Answering", tally.done, tally.to_do)

    try:
        with contextlib.closing(meter):
            show()
            job.run(answerer, show)
    except KeyboardInterrupt:
        if target.is_file:
            without = " without --overwrite" if target.overwrite else ""
            note(f"Stopped. Finished rows are saved; the same command{without} goes on from there.")
        raise


def _summarise(tally: RowCounts, total: int, target: OutputChoice) -> None:
    rows = tally.rows
    counts = ", ".join(f"{rows[kind]:,} {kind}" for kind in ("complete", "shortened", "failed"))
    scope = counted(total, "row") if rows.total() == total else f"the first {rows.total():,} of {total:,} rows"
    note(f"{counts} ({scope}{f' in {target.path}' if target.is_file else ''})")
    if tally.warned:
        note(f"{counted(tally.warned, 'row')} with warnings. The first is {tally.first_warning}")
        if not target.shows_warnings:
            note(f"{target.path} was started with no column for warnings. --overwrite starts again with one.")
    if rows["failed"]:
        note(f"The first failure is {tally.first_failure}")
        if target.is_file:
            note("--retry-failed runs them again. You may first correct them, or raise --context or --max-tokens.")
        sys.exit(NOT_ALL_GOOD)
