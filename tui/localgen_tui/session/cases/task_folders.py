"""Checked cases as a task's folder, and such a folder as cases."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path

import localgen
from localgen.evaluation.scored_rows import ScoredRows
from localgen.tables.reading import TableReader
from localgen.tables.rows import InputRow, find_column
from localgen.tables.writing import json_lines
from localgen.tasks.folders import CONSTRAINT_KEYS, DEFINITION
from localgen_tui.session import constraint_files, settings
from localgen_tui.session.cases.case import Case, CheckedValue, text_column
from localgen_tui.session.cases.case_job import CaseJob, CompiledJob
from localgen_tui.session.spec import ConstraintText, RunSpec


def check_folder(folder: Path) -> None:
    if folder.is_file() or (any(folder.glob("[!.]*")) and not (folder / DEFINITION).exists()):
        raise localgen.InputError(f"{folder.name} holds other things; give the task a folder of its own")


def write_task(folder: Path, task: "localgen.Task", job: CompiledJob, cases: list[Case]) -> int:
    """`task` has the examples and their fit. Returns how many test rows it is given."""
    check_folder(folder)
    tests = [(case, each) for case in cases if case.is_test and (each := job.example(case)) and not each.labelled_by]
    with tempfile.TemporaryDirectory() as scratch:
        rows: list[tuple[str, object]] | Path | None = [(each.text, each.value) for _, each in tests] or None
        if tests and task.prompt:  # The prompt is filled from a row's own columns.
            columns = {name.partition(".")[0] for name in task.template.columns} or {text_column(cases)}
            named = (
                {name: case.row.exact.get(find_column(name, case.row.fields) or name) for name in columns}
                for case, _ in tests
            )
            rows = Path(scratch, "test.jsonl")
            rows.write_bytes(
                json_lines(row | {"value": each.value} for row, (_, each) in zip(named, tests, strict=True))
            )
        task.replace(test=[] if rows is None else rows).save(folder)
    return len(tests)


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
        rows = [
            (each.row.fields.get("file") or str(each.number), bound.document(each.row), each.expected)
            for each in scored.rows
        ]
    columns, cases = CompiledJob(job, ["text"]).form.columns, []
    for name, document, value in rows:
        fields = {"file": name} if (folder / name).is_file() else {}
        row = (
            InputRow.of_document(document, fields)
            if isinstance(document, localgen.Document)
            else InputRow(fields, str(document))
        )
        known = (column for column in columns if not set(column.keys[:1]).intersection(unlabelled))
        cases.append(Case(name, row, labels={one.key: CheckedValue(one.cell(value)) for one in known}, is_test=True))
    for count, example in enumerate(task.examples, 1):
        case = Case(f"example {count}", InputRow.of_document(localgen.Document(example.text), {}), checked_at=count)
        cells = {column.key: column.cell(example.value) for column in columns}
        if example.labelled_by:
            case.proposed, case.labelled_by = cells, example.labelled_by
        else:
            case.labels = {key: CheckedValue(value) for key, value in cells.items()}
        cases.append(case)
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
