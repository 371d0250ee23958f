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
from localgen.cli.calibration_flags import accept_above_option, calibration_option
from localgen.cli.constraints import ConstraintChoice, compile_and_warn, constraint_options
from localgen.cli.extraction_flags import NO_SCHEMA, ExtractionChoice, extraction_options
from localgen.cli.input_flags import input_options
from localgen.cli.label_flags import LabelChoice, label_options
from localgen.cli.learning import has_lessons, tell_of_fit, with_fit
from localgen.cli.options import (
    POSITIVE,
    ModelChoice,
    SectionedCommand,
    at_most_one,
    chosen_encoding,
    examples_option,
    generation_options,
    image_column_option,
    model_options,
    read_side_file,
)
from localgen.cli.output_flags import output_options
from localgen.cli.progress import Meter, plain_count
from localgen.cli.prompts import read_messages
from localgen.cli.terminal import NOT_ALL_GOOD, counted, note, stopping_on_signals, write

if TYPE_CHECKING:
    from localgen.batch.destination import Destination
    from localgen.batch.job import BatchJob
    from localgen.tables.reading import InputTable, TableReader
    from localgen.tasks.answerers import Answerer


@click.command(cls=SectionedCommand, short_help="Turn a file or folder of texts into a table.")
@click.argument("source", metavar="INPUT")
@output_options
@click.option(
    "--task", "folder", type=Path, metavar="FOLDER", help="A saved task. Other flags outrank its own choices."
)
@click.option("-p", "--prompt", metavar="TEXT", help="The prompt, with {column} for a row's value. Default: {text}.")
@click.option("--prompt-file", metavar="FILE", help="The prompt, from a file.")
@click.option("--messages", metavar="FILE|JSON", help="A conversation, as for `run`. Each row continues it.")
@click.option("--show-prompt", is_flag=True, help="Report what the model was given for the first row.")
@click.option("--limit", type=POSITIVE, metavar="N", help="Try only the first N rows. A later run goes on from there.")
@click.option("--parallel", type=POSITIVE, metavar="N", help="Rows that a model works on at once.")
@click.option("--cluster", metavar="ADDRESS", help="Run on the workers of a Dask cluster.")
@click.option("--extract", is_flag=True, help="Quote every value from the row's text, as `localgen extract` does.")
@click.option("--classify", is_flag=True, help="Give each row a label from --choice or --labels, and its probability.")
@click.option("--own-prior", is_flag=True, help="With --classify: take the labels to be about equally common in INPUT.")
@image_column_option
@examples_option
@calibration_option
@accept_above_option
@input_options
@extraction_options
@label_options
@constraint_options
@model_options
@generation_options
@stopping_on_signals()
def batch(
    *,
    source: str,
    output: dict[str, Any],
    folder: Path | None,
    prompt: str | None,
    prompt_file: str | None,
    messages: str | None,
    show_prompt: bool,
    limit: int | None,
    parallel: int | None,
    cluster: str | None,
    extract: bool,
    classify: bool,
    own_prior: bool,
    image_column: str | None,
    examples: Path | None,
    calibration: Path | None,
    accept_above: float | None,
    reader: TableReader,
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
      localgen batch invoices/ -o items.csv --task tasks/invoices --explode items
      localgen batch tickets.csv -o sorted.csv --classify --choice billing,delivery,repair --examples shots.csv
      localgen batch contracts/ -o facts.xlsx --extract --schema "parties [str], signed date?" --review facts.html
    """
    from localgen.batch.destination import Destination
    from localgen.batch.earlier_formats import format_of
    from localgen.batch.job import open_job
    from localgen.batch.output import own_files
    from localgen.batch.review import reviewed_rows
    from localgen.evaluation.calibration import RowFlagger
    from localgen.tasks import folders

    at_most_one(prompt=prompt, prompt_file=prompt_file)
    at_most_one(extract=extract, classify=classify)
    at_most_one(cluster=cluster, show_prompt=show_prompt)
    at_most_one(calibration=calibration, own_prior=own_prior)
    if accept_above is not None and not calibration:
        raise click.UsageError("--accept-above needs --calibration.")
    if extract and not (folder or shape.schema):
        raise click.UsageError(NO_SCHEMA)
    try:
        (target := Destination(**output)).check(source)
    except localgen.InputError as error:
        raise click.UsageError(str(error)) from None
    extraction.check(own_files(target.path) if target.path else ())
    job_format = format_of(target, shape.schema, shape.spelling)
    click.get_current_context().params["encoding"] = reader.encoding or job_format.encoding
    shape = dataclasses.replace(shape, portable=bool(cluster))
    if not folder:
        labels.check(classifies=classify, has_labels=shape.given)
    prompt = read_side_file(prompt_file).strip() if prompt_file else prompt
    if extract and prompt and "{" not in prompt:
        raise click.UsageError("With --extract, the prompt is the text to quote from. Give instructions with --system.")
    flags = {
        "method": "extract" if extract else "classify" if classify else None if folder else "generate",
        "prompt": prompt,
        "messages": messages and read_messages(messages, chosen_encoding()),
        "image_column": image_column,
        "examples": examples,
    }
    given = labels.task_arguments(shape) | options | extraction.options
    given |= {name: value for name, value in flags.items() if value is not None}
    task = localgen.Task.load(folder, **given) if folder else localgen.Task(**given)
    _check_method(task, "--evidence" if target.evidence else extraction.first_given, own_prior, target.explode)
    flagger = RowFlagger(calibration, task, accept_above) if calibration else None
    side_files = [prompt_file, shape.schema_file, shape.grammar, shape.lark, examples, calibration, extraction.review]
    side_files += [labels.labels_file, messages, *(folders.own_files(folder) if folder else ())]
    reader = dataclasses.replace(reader, ignored=[Path(name) for name in side_files if name and os.path.isfile(name)])

    def remark(rows: InputTable) -> None:
        for label, remarks in (("note", rows.notes), ("warning", [*task.warnings, *rows.warnings])):
            for each in remarks:
                note(each, label=label)

    with open_job(
        task,
        source,
        target,
        reader,
        limit=limit,
        own_prior=own_prior,
        calibration=flagger and flagger.settings,
        settings=model.settings(),
        job_format=job_format,
        on_input=remark,
        stream=write,
    ) as job:
        if flagger and (doubt := flagger.check_version(is_resumed=bool(job.output.earlier_model))):
            note(doubt, label="warning")
        with _answerer(job, model, parallel, cluster, show_prompt) as answerer:
            _run(job, flagger.wrap(answerer) if flagger else answerer, target)
        reviewed = reviewed_rows(job.source.rows(), job.output.outcomes(), job.task)
        extraction.write_review(source, reviewed, job.tally.rows.total())
    _summarise(job, target)


def _check_method(task: localgen.Task, extraction_flag: str | None, own_prior: bool, explode: str | None) -> None:
    """The method may be the folder's."""
    at_most_one(extract=task.method == "extract", messages=task.settings.get("messages"))
    at_most_one(messages=task.settings.get("messages"), raw=task.settings.get("raw"))
    at_most_one(image_column=task.image_column, raw=task.settings.get("raw"))
    at_most_one(classify=task.method == "classify", explode=explode)
    if own_prior and task.method != "classify":
        raise click.UsageError("--own-prior needs --classify.")
    if extraction_flag and task.method != "extract":
        raise click.UsageError(f"{extraction_flag} needs --extract.")


@contextlib.contextmanager
def _answerer(
    job: BatchJob, model: ModelChoice, parallel: int | None, cluster: str | None, show_prompt: bool
) -> Iterator[Answerer]:
    from localgen.batch.job import resumed_model
    from localgen.tasks.answerers import local_answerer
    from localgen.tasks.cluster import cluster_answerer

    if not model.model_name and (earlier := job.output.earlier_model):
        model = dataclasses.replace(model, model_name=resumed_model(earlier, model.lora))
        if model.model_name != localgen.models.default():
            note(f"going on with {model.model_name}, the model that this job started with", label="note")
    task, name = job.task, model.model_name or localgen.models.chosen_default()
    if model.model_name and os.path.exists(model.model_name):  # Workers and later runs have another current folder.
        name = os.path.abspath(model.model_name)
    if cluster:
        loading = model.load_options() | {"name": name, "parallel": parallel}
        learns = bool(job.tally.to_do) and has_lessons(task)
        with cluster_answerer(task, cluster, loading, note, learns=learns) as (answerer, taught):
            if stale := task.staleness(answerer.model.fingerprint):
                note(stale, label="warning")
            if learns:
                tell_of_fit(taught)
            yield answerer
        return
    with model.load(parallel=parallel) as loaded:
        compile_and_warn(task.constraint, loaded)
        task = with_fit(task, loaded) if job.tally.to_do else task
        show = (lambda prompt: note(prompt, dim=True)) if show_prompt else None
        yield local_answerer(task, loaded, name or localgen.models.default(), show)


def _run(job: BatchJob, answerer: Answerer, target: Destination) -> None:
    tally = job.tally
    if earlier := tally.rows.total():
        note(f"{counted(earlier, 'row')} already in {target.path}; {tally.to_do:,} to do")
    meter = Meter(plain_count, " rows", bar=bool(target.path) or not sys.stdout.isatty())

    def show() -> None:
        if tally.to_do:
            meter.update("Answering", tally.done, tally.to_do)

    try:
        with contextlib.closing(meter):
            show()
            job.run(answerer, show)
    except KeyboardInterrupt:
        if target.path:
            without = " without --overwrite" if target.overwrite else ""
            note(f"Stopped. Finished rows are saved; the same command{without} goes on from there.")
        raise


def _summarise(job: BatchJob, target: Destination) -> None:
    total, layout = job.source.count, job.layout
    tally, task, done = job.tally, job.task, job.tally.rows.total()
    if layout.calibrated:
        note(f"{done - tally.accepted:,} of {counted(done, 'row')} need a look: see the column needs_look")
    if tally.outdated:
        older = f"an earlier version of `{task.method}` answered {counted(tally.outdated, 'row')} of {target.path}"
        note(f"{older}; --overwrite answers all with this one", label="warning")
    if usual := tally.usual_answer:
        is_choice = task.method == "generate" and task.constraint and task.constraint.choices
        advice = "use --classify, which does not favour the first option" if is_choice else "give --examples"
        note(
            f"{usual[1]:,} of {counted(done, 'row')} have the same answer, {usual[0]:.80}. "
            f"If that is not right, see what the model is given with --show-prompt, or {advice}.",
            label="warning",
        )
    counts = ", ".join(f"{tally.rows[kind]:,} {kind}" for kind in ("complete", "shortened", "failed"))
    scope = counted(total, "row") if done == total else f"the first {done:,} of {total:,} rows"
    note(f"{counts} ({scope}{f' in {target.path}' if target.path else ''})")
    if tally.warned:
        note(f"{counted(tally.warned, 'row')} with warnings. The first is {tally.first_warning}")
        if not layout.warnings:
            note(f"{target.path} was started with no column for warnings. --overwrite starts again with one.")
    if tally.rows["failed"]:
        note(f"The first failure is {tally.first_failure}")
        if target.path:
            note("--retry-failed runs them again. You may first correct them, or raise --context or --max-tokens.")
        sys.exit(NOT_ALL_GOOD)
