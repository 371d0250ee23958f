"""Shows a task's learning, for the commands that take examples."""

from __future__ import annotations

import contextlib

import localgen
from localgen.cli.progress import Meter, plain_count
from localgen.cli.terminal import counted, note


def learnt(task: localgen.Task, model: localgen.Model) -> localgen.Task:
    """The task with a fit for that model: its own if that holds, and else a new one."""
    if stale := task.staleness(model.fingerprint):
        note(stale, label="warning")
    with contextlib.closing(Meter(plain_count, " examples")) as meter:
        return task.learn(model, progress=lambda at: meter.update("Learning", at.done, at.total))


def tell_of_fit(task: localgen.Task, *, with_score: bool = True) -> None:
    for warning in task.fit.warnings if task.fit else ():
        note(warning, label="warning")
    if with_score and task.fit and task.fit.f1 is not None:
        note(expectation(task), label="note")


def expectation(task: localgen.Task) -> str:
    from localgen.evaluation.uncertainty import wilson

    assert task.fit is not None
    count, score, taught = task.fit.examples, task.fit.f1, sum(bool(each.labelled_by) for each in task.examples)
    if score is None:
        return f"From {counted(count, 'example')}, there is no telling what score to expect."
    is_accuracy = task.method == "classify" and not {"multiple", "none"} & task.arguments().keys()
    form = "{:.0%} right ({:.0%} to {:.0%})" if is_accuracy else "an F1 of {:.2f} ({:.2f} to {:.2f})"
    said = f"From {count:,} examples, expect {form.format(score, *wilson(score, count))} on texts like them."
    doubt = f" {taught:,} are model-labelled, so that is agreement with a model, and not how often it is right."
    return said + doubt if taught else said


def has_lessons(task: localgen.Task) -> bool:
    return task.method != "generate" and bool(task.examples or task.fit)


def with_fit(task: localgen.Task, model: localgen.Model) -> localgen.Task:
    """Learns before the first row, so that what there is to say of it comes first."""
    if has_lessons(task):
        tell_of_fit(task := learnt(task, model))
    return task
