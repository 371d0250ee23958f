"""Checked cases as a task's folder, and such a folder as cases."""

import json
from dataclasses import replace
from pathlib import Path

import localgen
from localgen.evaluation import Scorecard
from localgen.evaluation.scored_rows import ScoredRows
from localgen.tables.reading import TableReader
from localgen.tables.rows import InputRow
from localgen.tasks.folders import CONSTRAINT_KEYS, DEFINITION
from localgen_tui.session import constraint_files, settings
from localgen_tui.session.cases.case import Case, CheckedValue
from localgen_tui.session.cases.case_job import CaseJob, CompiledJob
from localgen_tui.session.spec import ConstraintText, RunSpec


def write_task(folder: Path, job: CompiledJob, cases: list[Case]) -> tuple[int, int]:
    """Returns how many rows are to be scored, and how many are examples. Each has its prompt as its text."""
    examples = list(job.marked_examples(cases))
    card = Scorecard(None, [text for text, _ in examples])
    tests = [(text, value) for _, text, value in job.labelled(cases) if not card.is_example(text)]
    if not tests and not any(case.proposed for case in cases):
        raise localgen.InputError("a task needs a checked row that is not an example")
    if folder.is_file() or (any(folder.glob("[!.]*")) and not (folder / DEFINITION).exists()):
        raise localgen.InputError(f"{folder} holds other things; give the task a folder of its own")
    job.task.replace(examples=examples, test=tests or None, prompt="").save(folder)
    return len(tests), len(examples)


def read_task(folder: Path, spec: RunSpec) -> tuple[CaseJob, list[Case]]:
    """The job has the model of `spec`, and its settings unless the task has its own."""
    task = localgen.Task.load(folder)
    if task.settings.get("multiple"):
        raise localgen.InputError(f"the rows of {folder} have several labels each, and here a case gets one")
    own = json.loads(json.dumps(task.definition().get("settings", {}), default=str))
    chosen = {**spec.settings, **settings.pick(own, settings.ALL)}
    spec = replace(spec, constraint=_written(task), system=task.instructions or "", prompt="", settings=chosen)
    job, rows, unlabelled = CaseJob(spec, task.method == "generate"), [], []
    if task.test:
        scored = ScoredRows(task, {}, (), TableReader(), find_labels=False)
        scored.choose([task.replace(examples=None)], limit=None, shuffle=False)
        unlabelled, bound = scored.labelled.unlabelled_fields, scored.bound(task)
        rows = [(str(each.number), bound.document(each.row), each.expected) for each in scored.rows]
    rows += [
        (f"example {count}", localgen.Document(text), value) for count, (text, value) in enumerate(task.examples, 1)
    ]
    teachers = {f"example {count}": each.labelled_by for count, each in enumerate(task.examples, 1)}
    columns, cases = CompiledJob(job, ["text"]).form.columns, []
    for name, document, value in rows:
        row = (
            InputRow.of_document(document, {})
            if isinstance(document, localgen.Document)
            else InputRow({}, str(document))
        )
        is_example = name.startswith("example")
        known = (column for column in columns if is_example or not set(column.keys[:1]).intersection(unlabelled))
        labels = {column.key: CheckedValue(column.cell(value)) for column in known}
        if teacher := teachers.get(name):
            proposed = {key: label.value for key, label in labels.items()}
            cases.append(Case(name, row, is_example=True, labelled_by=teacher, proposed=proposed))
        else:
            cases.append(Case(name, row, labels=labels, is_example=is_example))
    if not cases:
        raise localgen.InputError(f"{folder} has a {DEFINITION}, but neither test rows nor examples")
    return job, cases


def _written(task: "localgen.Task") -> ConstraintText:
    definition = task.definition()
    if (key := next((key for key in CONSTRAINT_KEYS if key in definition), None)) is None:
        return ConstraintText("none")
    if isinstance(source := definition[key], Path):
        return constraint_files.read(source)
    if key == "options" and task.answer_constraint:
        about = {label: (task.descriptions or {}).get(label) for label in task.answer_constraint.choices or ()}
        source = "\n".join(f"{label}: {' '.join(text.split())}" if text else label for label, text in about.items())
    text = source if isinstance(source, str) else json.dumps(source, ensure_ascii=False, indent=2)
    return ConstraintText(CONSTRAINT_KEYS[key], text)
