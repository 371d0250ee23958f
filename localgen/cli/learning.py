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
        task = task.learn(model, progress=lambda at: meter.update("Learning", at.done, at.total))
    for warning in task.fit.warnings if task.fit else ():
        note(warning, label="warning")
    return task


def expectation(task: localgen.Task) -> str:
    assert task.fit is not None
    known, taught = counted(task.fit.examples, "example"), sum(bool(each.labelled_by) for each in task.examples)
    if task.fit.f1 is None:
        return f"The {known} are too few to tell what score to expect."
    is_accuracy = task.method == "classify" and not {"multiple", "none"} & task.arguments().keys()
    score = f"{task.fit.f1:.0%} right" if is_accuracy else f"an F1 of {task.fit.f1:.2f}"
    if taught:
        doubt = f"{taught:,} are model-labelled, so that is agreement with a model, and not how often it is right"
        return f"From {known}, expect about {score}. {doubt}."
    return f"From {known}, expect about {score} on texts like them."


def with_fit(task: localgen.Task, model: localgen.Model) -> localgen.Task:
    """Learns before the first row, so that what there is to say of it comes first."""
    if task.method == "generate" or not (task.examples or task.fit):
        return task
    task = learnt(task, model)
    if task.fit and task.fit.f1 is not None:
        note(expectation(task), label="note")
    return task
