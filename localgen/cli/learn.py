"""`localgen learn`: fits a task's examples, and saves what was learnt in its folder."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
from pathlib import Path
from typing import TYPE_CHECKING

import click

import localgen
from localgen.cli.input_flags import input_options
from localgen.cli.learning import expectation, learnt, tell_of_fit
from localgen.cli.options import POSITIVE, ModelChoice, SectionedCommand, model_options
from localgen.cli.progress import Meter, plain_count
from localgen.cli.terminal import counted, note, printable, size, table, write

if TYPE_CHECKING:
    from localgen.tables.reading import TableReader

_USUAL_ROWS = 100
_MOST_FIELDS = 25


@click.command(cls=SectionedCommand)
@click.argument("folder", type=Path)
@click.option("--teacher", metavar="MODEL", help="A larger model, which first labels some of your rows as examples.")
@click.option("--from", "source", metavar="INPUT", help="Those rows: a table or a folder, as for `batch`.")
@click.option("--rows", "count", type=POSITIVE, metavar="N", help=f"How many it labels. Default: {_USUAL_ROWS}.")
@input_options
@model_options
def learn(
    folder: Path, teacher: str | None, source: str | None, count: int | None, reader: TableReader, model: ModelChoice
) -> None:
    """Learn from a task's examples once, and save the fit in its folder.

    `batch --task`, `eval` and `Task.run` then start at once, and need the examples no more. It prints the score to
    expect, from examples that were held out.

    \b
      localgen learn tasks/orders
      localgen learn tasks/orders --from orders.csv --teacher granite-3.3-2b --rows 100
    """
    from localgen.tasks import folders

    if bool(teacher) != bool(source) or (count and not teacher):
        raise click.UsageError("--teacher and --from go together, and --rows needs both.")
    task = localgen.Task.load(folder, encoding=reader.encoding)
    if task.method == "generate":
        raise localgen.InputError(f"{folder} is a task for generate, which is shown its examples and learns nothing")
    if teacher and source:
        choice = dataclasses.replace(model, model_name=teacher, lora=None, chat_template=None)
        _teach(task, folder, choice, source, count or _USUAL_ROWS, reader)
        task = localgen.Task.load(folder, encoding=reader.encoding)
    if not task.examples:
        raise localgen.InputError(
            f"{folder} has no examples; add an examples.csv or examples.jsonl, or give --teacher and --from"
        )
    task = task.replace(examples=task.examples)  # Without the fit that it has.
    with model.load() as loaded:
        tell_of_fit(task := learnt(task, loaded), with_score=False)
    assert task.saved_fit is not None
    folders.write_files(folder, {folders.FIT: (data := bytes(task.saved_fit))})
    write(_report(task))
    note(f"Saved {folder / folders.FIT} ({size(len(data))}), for {task.saved_fit.model}.")


def _teach(
    task: localgen.Task, folder: Path, teacher: ModelChoice, source: str, count: int, reader: TableReader
) -> None:
    from localgen.evaluation.scored_rows import ScoredRows
    from localgen.tables.reading import TableReader
    from localgen.tasks import folders, teaching

    known = [each.text for each in task.examples]
    if task.test:  # An example cannot be scored.
        scored = ScoredRows(task, {}, (), TableReader(encoding=reader.encoding), find_labels=False)
        scored.choose([task], limit=None, shuffle=False)
        tests = (scored.bound(task).document(each.row) for each in scored.rows)
        known += [each.text for each in tests if isinstance(each, localgen.Document)]
    reader = dataclasses.replace(reader, wanted=task.template.columns, ignored=folders.own_files(folder), lazy=True)
    with reader.open(source) as rows:
        step = max(rows.count // max(min(teaching.POOL * count, teaching.MOST_IN_POOL), count), 1)
        pool = map(
            task.for_columns(rows.columns).document,
            (row.loaded() for row in itertools.islice(rows.rows(), 0, None, step)),
        )
        documents = teaching.varied((each for each in pool if isinstance(each, localgen.Document)), count, known)
    if not documents:
        raise localgen.InputError(f"{rows.name} has no text that is not already an example or a test row")
    found = []
    with teacher.load() as loaded, contextlib.closing(Meter(plain_count, " rows")) as meter:
        try:
            meter.update(title := f"Labelling with {loaded.name}", 0, len(documents))
            for done, example in enumerate(teaching.labelled(task, loaded, documents), 1):
                found += [example] if example else []
                meter.update(title, done, len(documents))
        finally:  # They were slow to make.
            folders.add_model_labelled(folder, found)
    if failed := len(documents) - len(found):
        note(f"the teacher gave no valid answer for {counted(failed, 'row')}", label="warning")
    note(f"Added {counted(len(found), 'model-labelled example')} to {folder / folders.MODEL_LABELLED}.")


def _report(task: localgen.Task) -> str:
    assert task.fit is not None
    fields = task.fit.fields
    if len(fields) > _MOST_FIELDS:
        fields = sorted(fields, key=lambda each: each.f1 or 0)[:_MOST_FIELDS]
    extracts = task.method == "extract"
    rows = [["Field" if extracts else "Label", "Examples", "F1", "Answered by" * extracts]]
    for each in fields:
        way = {0.0: "what was learnt", 1.0: "asking the model"}.get(each.asked, "both")
        score = "-" if each.f1 is None else f"{each.f1:.2f}"
        rows.append([printable(each.name) or "the answer", f"{each.examples:,}", score, way * extracts])
    more = f"These are the worst {len(fields)} of {len(task.fit.fields):,}.\n" * (fields is not task.fit.fields)
    return f"{expectation(task)}\n" + (f"\n{table(rows)}{more}" if fields else "")
