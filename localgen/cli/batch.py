"""`localgen batch`: many texts in, a table out."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import localgen
from localgen.cli.calibration import accept_above_option, calibration_option, row_flagger
from localgen.cli.constraints import ConstraintChoice, compile_and_warn, constraint_options
from localgen.cli.examples import examples_option, read_examples
from localgen.cli.extraction import ExtractionChoice, extraction_options
from localgen.cli.inputs import InputChoice, input_options
from localgen.cli.labels import LabelChoice, label_options
from localgen.cli.options import (
    POSITIVE,
    ModelChoice,
    SectionedCommand,
    at_most_one,
    chosen_encoding,
    generation_options,
    model_options,
    read_side_file,
)
from localgen.cli.progress import Meter, plain_count
from localgen.cli.prompts import read_messages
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
@click.option("--messages", metavar="FILE|JSON", help="A conversation, as for `run`. Each row continues it.")
@click.option("--show-prompt", is_flag=True, help="Report what the model was given for the first row.")
@click.option("--limit", type=POSITIVE, metavar="N", help="Try only the first N rows. A later run goes on from there.")
@click.option("--parallel", type=POSITIVE, metavar="N", help="Rows that a model works on at once.")
@click.option("--cluster", metavar="ADDRESS", help="Run on the workers of a Dask cluster.")
@click.option("--extract", is_flag=True, help="Quote every value from the row's text, as `localgen extract` does.")
@click.option("--evidence", is_flag=True, help="With --extract: add each value's quote, offsets and page.")
@click.option("--classify", is_flag=True, help="Give each row a label from --choice or --labels, and its probability.")
@click.option("--own-prior", is_flag=True, help="With --classify: take the labels to be about equally common in INPUT.")
@examples_option
@calibration_option
@accept_above_option
@input_options
@extraction_options
@label_options
@constraint_options
@model_options
@generation_options
def batch(
    *,
    source: str,
    target: OutputChoice,
    prompt: str | None,
    prompt_file: str | None,
    messages: str | None,
    show_prompt: bool,
    limit: int | None,
    parallel: int | None,
    cluster: str | None,
    extract: bool,
    evidence: bool,
    classify: bool,
    own_prior: bool,
    examples: str | None,
    calibration: Path | None,
    accept_above: float | None,
    reading: InputChoice,
    extraction: ExtractionChoice,
    labels: LabelChoice,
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
      localgen batch tickets.csv -o sorted.csv --classify --choice billing,delivery,repair --examples shots.csv
      localgen batch contracts/ -o facts.xlsx --extract --schema "parties [str], signed date?" --review facts.html
    """
    from localgen import batch as jobs
    from localgen.batch import version1

    at_most_one(prompt=prompt, prompt_file=prompt_file)
    at_most_one(extract=extract, classify=classify)
    at_most_one(extract=extract, messages=messages)
    at_most_one(messages=messages, raw=options.get("raw"))
    at_most_one(classify=classify, explode=target.explode)
    at_most_one(cluster=cluster, show_prompt=show_prompt)
    if own_prior and not classify:
        raise click.UsageError("--own-prior needs --classify.")
    target.check(source)
    if extract:
        extraction.check(shape, target.own_files())
    elif given := "--evidence" if evidence else extraction.first_given:
        raise click.UsageError(f"{given} needs --extract.")
    if target.version1_input:  # For the schema and the prompt.
        click.get_current_context().params["encoding"] = reading.encoding or version1.CODE_PAGE
        shape = dataclasses.replace(shape, bundled_sources=version1.BUNDLED_SOURCES)
    constraint, labelling = labels.build(dataclasses.replace(shape, portable=bool(cluster)), classify=classify)
    template = jobs.Template(read_side_file(prompt_file).strip() if prompt_file else prompt or "")
    if extract and template.text.strip() and not (template.names or template.possible_names):
        raise click.UsageError("With --extract, the prompt is the text to quote from. Give instructions with --system.")
    side_files = [prompt_file, shape.schema_file, shape.grammar, examples, calibration, extraction.review]
    side_files += [labels.labels_file, messages]
    ignored = target.own_files() + [Path(name) for name in side_files if name and os.path.isfile(name)]
    wanted = template.names or template.possible_names
    asked = options | extraction.options | labelling | read_examples(examples, labels.for_examples(constraint))
    if messages:
        asked["messages"] = read_messages(messages, chosen_encoding())
    if calibration:
        asked["confidence"] = True
    question = jobs.Question(constraint, asked, "extract" if extract else "classify" if classify else "generate")
    at_most_one(calibration=calibration, own_prior=own_prior)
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
            rows,
            constraint,
            shape,
            confidence="confidence" in options,
            evidence=evidence,
            calibrated=bool(flagger),
            labelled=classify,
        )
        settings = _settings(template.text, shape, referenced, model, question)
        settings |= {"--calibration": flagger.settings} if flagger else {}
        settings |= {"--own-prior": True} if own_prior else {}
        with target.open(rows, layout, settings, reviewed=bool(extraction.review)) as output:
            ask = prompter.document if extract else lambda row: prompter.prompt(row.fields)
            if own_prior:
                question = dataclasses.replace(question, options=asked | {"prior": jobs.sample_prompts(rows, ask)})
            job = jobs.BatchRun(rows, ask, output, limit=limit, retry=target.retry_failed)
            with _answerer(_job_model(model, output), question, parallel, cluster, show_prompt) as answerer:
                if classify and job.tally.to_do and (count := len(asked.get("examples", ()))):
                    note(f"the model first reads {counted(count, 'example')}", label="note")
                _run(job, flagger.wrap(answerer) if flagger else answerer, target)
            reviewed = jobs.reviewed_rows(rows.rows(), output.finished(), prompter)
            extraction.write_review(source, reviewed, job.tally.rows.total())
    if flagger:
        done = job.tally.rows.total()
        note(f"{done - job.tally.accepted:,} of {counted(done, 'row')} need a look: see the column needs_look")
    _warn_if_alike(job.tally, question)
    _summarise(job.tally, rows.count, target)


def _settings(
    template: str, shape: ConstraintChoice, referenced: list[str], model: ModelChoice, question: Question
) -> dict[str, object]:
    """What decides the answers, under the names that the user knows."""
    constraint = question.constraint
    flags = question.options | {"context": model.context, "chat_template": model.chat_template, "speculate": None}
    flags["extract"] = question.method == "extract" or None
    flags["classify"] = question.method == "classify" or None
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
def _answerer(
    model: ModelChoice, question: Question, parallel: int | None, cluster: str | None, show_prompt: bool
) -> Iterator[Answerer]:
    from localgen import batch as jobs

    more = {"parallel": parallel} if parallel else {}
    name = model.model_name or localgen.models.chosen_default()
    if model.model_name and os.path.exists(model.model_name):  # Workers and later runs have another current folder.
        name = os.path.abspath(model.model_name)
    if cluster is None:
        name = name or localgen.models.default()
        with model.load(**more) as loaded:
            compile_and_warn(question.constraint, loaded)
            yield jobs.local_answerer(loaded, name, question, _first_prompt_shower() if show_prompt else None)
        return
    with jobs.cluster_answerer(cluster, model.load_options() | more | {"name": name}, question, note) as answerer:
        yield answerer


def _first_prompt_shower() -> Callable[[str], None]:
    is_shown = False

    def show(prompt: str) -> None:
        nonlocal is_shown
        if not is_shown:
            note(prompt, dim=True)
        is_shown = True

    return show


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


def _warn_if_alike(tally: RowCounts, question: Question) -> None:
    if (usual := tally.usual_answer) is None:
        return
    answer, count = usual
    is_choice = question.method == "generate" and question.constraint and question.constraint.choices
    advice = "use --classify, which does not favour the first option" if is_choice else "give --examples"
    note(
        f"{count:,} of {counted(tally.rows.total(), 'row')} have the same answer, {answer:.80}. "
        f"If that is not right, see what the model is given with --show-prompt, or {advice}.",
        label="warning",
    )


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
