"""`localgen eval`: how often a job is right."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import localgen
from localgen.cli.calibration import accept_above_option, share
from localgen.cli.constraints import ConstraintChoice, compile_and_warn, constraint_options
from localgen.cli.contenders import Contenders, contender_options
from localgen.cli.extraction import ExtractionChoice, extraction_options
from localgen.cli.findings import findings_text, score_text
from localgen.cli.inputs import InputChoice, input_options
from localgen.cli.labels import LabelChoice, label_options
from localgen.cli.options import (
    POSITIVE,
    ModelChoice,
    SectionedCommand,
    at_most_one,
    generation_options,
    model_options,
    without,
)
from localgen.cli.progress import Meter
from localgen.cli.terminal import NOT_ALL_GOOD, counted, note, printable, write

if TYPE_CHECKING:
    from localgen.evaluation.assignments import Assignment
    from localgen.evaluation.setups import Setup
    from localgen.evaluation.sheets import Selection
    from localgen.evaluation.trials import Memory, Trial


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
@contender_options
@without("any_json", "model_name", "system", "system_file", "confidence")
@input_options
@extraction_options
@label_options
@constraint_options
@model_options
@generation_options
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
    contenders: Contenders,
    reading: InputChoice,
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
    from localgen.batch import check_review_path
    from localgen.evaluation.assignments import open_assignment
    from localgen.evaluation.calibration import ACCEPT_ABOVE
    from localgen.evaluation.report import report
    from localgen.evaluation.review import marked_reviews

    at_most_one(limit=limit, sample=sample)
    if extraction.review:
        check_review_path(extraction.review)
    classifies = "classify" in contenders.methods or (task.is_dir() and not contenders.methods)
    constraint, labelling = labels.build(shape, classify=classifies, required=False)
    assignment = open_assignment(
        task,
        constraint,
        options | labelling,
        truth=truth,
        reading=reading.options([*contenders.columns, *(name.rpartition("=")[2] for name in truth)], (), None),
        find_labels=contenders.methods != ["generate"],
    )
    setups = contenders.setups(assignment, extraction.options)
    selection = assignment.sheet.select(
        assignment.labels, list(setups.values()), limit=limit or sample, shuffle=bool(sample)
    )
    _remark(assignment, selection)
    if save_calibration:
        _check_calibration(save_calibration, len(setups) * len(contenders.models), len(selection.rows))
    for name in contenders.models[1:]:  # Rather than after the first model's work.
        localgen.models.show(name)
    memory, trials = _memory(model, shape, fresh), []
    for name in contenders.models:
        shown = f"{name}, " if len(contenders.models) > 1 else ""
        named = {(shown + label).removesuffix(", "): setup for label, setup in setups.items()}
        trials += _run(dataclasses.replace(model, model_name=name), named, assignment, selection, parallel, memory)
    accept_above = ACCEPT_ABOVE if accept_above is None else accept_above
    found = report(assignment.sheet, selection, trials, accept_above)
    write(json.dumps(found, ensure_ascii=False, default=str) + "\n" if as_json else printable(findings_text(found)))
    extraction.write_review(str(task), marked_reviews(trials), len(trials) * len(selection.rows))
    if save_calibration:
        _save_calibration(save_calibration, trials[0], accept_above)
    low = [trial for trial in trials if trial.score < (fail_below or 0)]
    for trial in low:
        note(f"{trial.name} scores {score_text(trial.metric, trial.score)}, which is below --fail-below {fail_below:g}")
    if low:
        sys.exit(NOT_ALL_GOOD)


def _remark(assignment: Assignment, selection: Selection) -> None:
    sheet = assignment.sheet
    for warning in itertools.chain(assignment.task.warnings, sheet.warnings):
        note(warning, label="warning")
    notes = list(sheet.notes)
    if assignment.found_labels and assignment.constraint:
        count = len(assignment.constraint.choices or ())
        column = sheet.answers.columns[""]
        notes.append(f"classifying among the {count:,} labels in the column {column!r}; --choice says otherwise")
    if sheet.blank:
        advice = "" if "" in sheet.answers.columns else " Where a text has none of the fields, write null in one."
        notes.append(f"left out as not labelled: {counted(sheet.blank, 'row')} with no right answer.{advice}")
    if sheet.answers.unlabelled:
        notes.append(f"not scored, for want of a column: {', '.join(sheet.answers.unlabelled)}")
    if selection.examples_left_out:
        notes.append(f"left out for being among the examples: {counted(selection.examples_left_out, 'row')}")
    for remark in notes:
        note(remark, label="note")


def _memory(model: ModelChoice, shape: ConstraintChoice, fresh: bool) -> Memory:
    import platformdirs

    from localgen.evaluation.trials import Memory

    settings = {"context": model.context, "chat_template": model.chat_template, "spelling": shape.spelling}
    return Memory(platformdirs.user_state_path("localgen") / "eval", fresh, settings)


def _run(
    model: ModelChoice,
    setups: dict[str, Setup],
    assignment: Assignment,
    selection: Selection,
    parallel: int | None,
    memory: Memory,
) -> list[Trial]:
    from localgen.evaluation.trials import run_trial

    trials = []
    meter = Meter(lambda count: f"{count:,}" if isinstance(count, int) else f"{count:.2f}", " rows")
    with model.load(**({"parallel": parallel} if parallel else {})) as loaded:
        compile_and_warn(assignment.constraint, loaded)
        for label, setup in setups.items():
            name = label or loaded.name

            def show(done: int, total: int, name: str = name) -> None:
                meter.update(name, done, total)

            try:
                with contextlib.closing(meter):
                    trial = run_trial(name, loaded, setup, assignment.sheet, selection, memory=memory, progress=show)
            except KeyboardInterrupt:
                note(f"Stopped. The answers are saved; the same command{' without --fresh' * memory.fresh} goes on.")
                raise
            if trial.reused:
                note(f"{name}: {counted(trial.reused, 'answer')} from an earlier run; --fresh asks again", label="note")
            trials.append(trial)
    return trials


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


def _save_calibration(path: Path, trial: Trial, accept_above: float) -> None:
    if (calibration := trial.calibration(accept_above)) is None:
        raise localgen.InputError(f"too many rows failed to fit a calibration; {path} is not written")
    calibration.save(path)
    note(f"Give `batch` the same flags and --calibration {path} to flag the rows that need a look.")
