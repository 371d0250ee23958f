"""`localgen eval`: how often a job is right."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import localgen
from localgen.cli.calibration_flags import accept_above_option, share
from localgen.cli.constraints import ConstraintChoice, compile_and_warn, constraint_options
from localgen.cli.eval_tables import findings_text, score_text
from localgen.cli.extraction_flags import ExtractionChoice, extraction_options
from localgen.cli.input_flags import input_options
from localgen.cli.label_flags import LabelChoice, label_options
from localgen.cli.options import (
    POSITIVE,
    ModelChoice,
    SectionedCommand,
    at_most_one,
    generation_options,
    image_column_option,
    model_options,
    without,
)
from localgen.cli.progress import Meter, plain_count
from localgen.cli.terminal import NOT_ALL_GOOD, counted, note, printable, stopping_on_signals, write
from localgen.cli.variant_flags import Variants, variant_options

if TYPE_CHECKING:
    from localgen.evaluation.scored_rows import ScoredRows
    from localgen.evaluation.scored_runs import AnswerCache, ScoredRun
    from localgen.tables.reading import TableReader


@click.command("eval", cls=SectionedCommand, short_help="Score a job against rows whose right answers are known.")
@click.argument("task", type=Path)
@click.option(
    "--truth",
    multiple=True,
    metavar="[FIELD=]COLUMN",
    help="The column of right answers. Default: label, value, or one named after each field.",
)
@click.option("--limit", type=POSITIVE, metavar="N", help="Score only the first N rows.")
@click.option("--sample", type=POSITIVE, metavar="N", help="Score N rows drawn at random, the same ones each time.")
@click.option("--json", "as_json", is_flag=True, help="Print every finding as JSON.")
@click.option("--fail-below", type=share, help="Exit with status 3 if a score is below this, such as 0.9 or 90%.")
@click.option("--save-calibration", type=Path, metavar="FILE", help="For `batch --calibration`.")
@accept_above_option
@click.option("--fresh", is_flag=True, help="Ask the model again, though earlier runs have left answers.")
@click.option("--parallel", type=POSITIVE, metavar="N", help="Rows that a model works on at once.")
@image_column_option
@variant_options
@without("any_json", "model_name", "system", "system_file", "confidence")
@input_options
@extraction_options
@label_options
@constraint_options
@model_options
@generation_options
@stopping_on_signals()
def evaluate(
    *,
    task: Path,
    truth: tuple[str, ...],
    limit: int | None,
    sample: int | None,
    as_json: bool,
    fail_below: float | None,
    save_calibration: Path | None,
    accept_above: float | None,
    fresh: bool,
    parallel: int | None,
    image_column: str | None,
    variants: Variants,
    reader: TableReader,
    extraction: ExtractionChoice,
    labels: LabelChoice,
    shape: ConstraintChoice,
    model: ModelChoice,
    options: dict[str, Any],
) -> None:
    """Score a job on TASK: a table with a column of right answers, or a folder with task.json and test.jsonl.

    It takes the flags of `batch`. If it is interrupted, the same command resumes it.

    \b
      localgen eval labelled.csv --classify --choice billing,delivery,repair --truth topic
      localgen eval labelled.csv --extract --schema "name?, city?" --no-examples --examples shots.csv
      localgen eval tasks/intents -m granite-4.0-350m -m smollm2-360m --limit 100
    """
    from localgen.evaluation.calibration import ACCEPT_ABOVE
    from localgen.evaluation.report import report
    from localgen.evaluation.review_rows import marked_reviews
    from localgen.evaluation.scored_rows import ScoredRows
    from localgen.evaluation.scored_runs import AnswerCache
    from localgen.private_files import state_folder
    from localgen.tasks.retention import EVALUATIONS
    from localgen.tasks.row_template import Template

    at_most_one(limit=limit, sample=sample)
    extraction.check()
    methods = list(variants.arguments["method"])
    labels.check(classifies="classify" in methods or (task.is_dir() and not methods), has_labels=True)
    given = labels.task_arguments(shape) | options | extraction.options
    given |= {"image_column": image_column} if image_column else {}
    given |= {"examples": None} if variants.arguments["examples"] else {}
    wanted = [name for prompt in variants.arguments["prompt"].values() for name in Template(prompt).names]
    reader = dataclasses.replace(reader, wanted=[*wanted, *(name.rpartition("=")[2] for name in truth)])
    scored = ScoredRows(task, given, truth, reader, find_labels=methods != ["generate"])
    tasks = variants.tasks(scored.task if methods else _usual_task(scored))
    if extraction.options and not any(each.method == "extract" for each in tasks.values()):
        raise click.UsageError(f"--{next(iter(extraction.options))} needs --extract.")
    scored.choose(list(tasks.values()), limit=limit or sample, shuffle=bool(sample))
    _remark(scored)
    if save_calibration:
        _check_calibration(save_calibration, len(tasks) * len(variants.models), len(scored.rows))
    for name in variants.models[1:]:  # Rather than after the first model's work.
        localgen.models.show(name)
    cache, runs = AnswerCache(state_folder(EVALUATIONS), fresh, model.settings()), []
    for name in variants.models:
        shown = f"{name}, " if len(variants.models) > 1 else ""
        named = {(shown + label).removesuffix(", "): each for label, each in tasks.items()}
        runs += _run(dataclasses.replace(model, model_name=name), named, scored, parallel, cache)
    accept_above = ACCEPT_ABOVE if accept_above is None else accept_above
    found = report(runs, accept_above)
    write(json.dumps(found, ensure_ascii=False, default=str) + "\n" if as_json else printable(findings_text(found)))
    extraction.write_review(str(task), marked_reviews(runs), len(runs) * len(scored.rows))
    if save_calibration:
        _save_calibration(save_calibration, runs[0], accept_above)
    low = [run for run in runs if run.score < (fail_below or 0)]
    for run in low:
        note(f"{run.name} scores {score_text(run.metric, run.score)}, which is below --fail-below {fail_below:g}")
    if low:
        sys.exit(NOT_ALL_GOOD)


def _usual_task(scored: ScoredRows) -> localgen.Task:
    """Flags mean what they mean to `batch`, so that the job that is scored is the job that is run."""
    if (best := scored.task.method) == "generate" or scored.found_labels or scored.has_own_task:
        return scored.task
    note(f"scoring plain generation, as `batch` does with these flags; --{best} is often better", label="note")
    return scored.task.replace(method="generate")


def _remark(scored: ScoredRows) -> None:
    table, constraint = scored.labelled, scored.task.constraint
    for warning in scored.warnings:
        note(warning, label="warning")
    notes = list(table.table.notes)
    if scored.found_labels and constraint:
        count = len(constraint.choices or ())
        notes.append(f"classifying among the {count:,} labels in the column {table.whole!r}; --choice says otherwise")
    if table.unchecked:
        notes.append(f"left out as not checked: {counted(table.unchecked, 'row')}")
    if table.blank:
        advice = "" if table.whole else " Where a text has none of the fields, write null in one."
        notes.append(f"left out as not labelled: {counted(table.blank, 'row')} with no right answer.{advice}")
    if table.unlabelled_fields:
        notes.append(f"not scored, for want of a column: {', '.join(table.unlabelled_fields)}")
    if scored.examples_left_out:
        notes.append(f"left out for being among the examples: {counted(scored.examples_left_out, 'row')}")
    for remark in notes:
        note(remark, label="note")


def _run(
    model: ModelChoice, tasks: dict[str, localgen.Task], scored: ScoredRows, parallel: int | None, cache: AnswerCache
) -> list[ScoredRun]:
    from localgen.evaluation.scored_runs import ScoredRun

    runs = []
    with model.load(parallel=parallel) as loaded:
        compile_and_warn(scored.task.constraint, loaded)
        for label, task in tasks.items():
            name = label or loaded.name
            if stale := task.staleness(loaded.fingerprint):
                note(stale, label="warning")
            try:
                with contextlib.closing(Meter(plain_count, " rows")) as meter:
                    runs.append(ScoredRun(name, loaded, task, scored, cache, functools.partial(meter.update, name)))
            except KeyboardInterrupt:
                note(f"Stopped. The answers are saved; the same command{' without --fresh' * cache.fresh} goes on.")
                raise
            if reused := runs[-1].reused:
                note(f"{name}: {counted(reused, 'answer')} from an earlier run; --fresh asks again", label="note")
    return runs


def _check_calibration(path: Path, runs: int, rows: int) -> None:
    from localgen.evaluation.calibration import may_replace
    from localgen.evaluation.reliability import MIN_ROWS

    if runs > 1:
        raise click.UsageError("A calibration is for one job: give --save-calibration one model, prompt and so on.")
    if rows < MIN_ROWS:
        raise localgen.InputError(f"a calibration needs at least {MIN_ROWS} labelled rows, and there are {rows}")
    if not path.parent.is_dir():
        raise localgen.InputError(f"{path.parent}: no such folder")
    if not may_replace(path):
        raise localgen.InputError(f"{path} exists and is not a calibration. Choose another name")


def _save_calibration(path: Path, run: ScoredRun, accept_above: float) -> None:
    if (calibration := run.calibration(accept_above)) is None:
        raise localgen.InputError(f"too many rows failed to fit a calibration; {path} is not written")
    calibration.save(path)
    note(f"Give `batch` the same flags and --calibration {path} to flag the rows that need a look.")
