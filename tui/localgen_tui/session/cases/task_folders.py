"""Checked cases as a folder that `localgen eval` reads, and such a folder as cases."""

import json
import re
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import localgen
from localgen.batch import InputRow
from localgen.evaluation import Scorecard
from localgen_tui.session import constraint_files
from localgen_tui.session.cases.case import Case, CheckedValue
from localgen_tui.session.cases.job import CaseJob, CompiledJob
from localgen_tui.session.spec import KINDS, ConstraintText, RunSpec

_FILES = ("task.json", "test.jsonl", "examples.jsonl")
_KINDS = {"schema": "json_schema", "options": "choice", "regex": "regex", "grammar": "grammar"}


def write_task(folder: Path, job: CompiledJob, cases: list[Case]) -> tuple[int, int]:
    """Returns how many rows are to be scored, and how many are examples."""
    labelled = list(job.labelled(cases))
    examples = [row for row in labelled if row[0].is_example]
    card = Scorecard(job.constraint, [text for _, text, _ in examples])
    tests = [row for row in labelled if not card.is_example(row[1])]
    if not tests:
        raise localgen.InputError("a task needs a checked row that is not an example")
    names = {path.name for path in folder.iterdir() if not path.name.startswith(".")} if folder.is_dir() else set()
    rivals = [name for name in names - set(_FILES) if Path(name).stem in ("test", "examples")]
    if folder.is_file() or rivals or (names and "task.json" not in names):
        raise localgen.InputError(f"{folder} holds other things; give the task a folder of its own")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch:  # A full disk must not spoil an older task.
        write_lines(Path(scratch, "task.json"), [_settings(job)], indent=2)
        for name, rows in zip(_FILES[1:], (tests, examples), strict=True):
            write_lines(
                Path(scratch, name), ({"id": case.name, "text": text, "value": value} for case, text, value in rows)
            )
        for name in _FILES:
            Path(scratch, name).replace(folder / name)
    if not examples:
        (folder / "examples.jsonl").unlink()
    return len(tests), len(examples)


def write_lines(path: Path, rows: Iterable[Mapping[str, Any]], indent: int | None = None) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
        file.writelines(json.dumps(row, ensure_ascii=False, indent=indent) + "\n" for row in rows)


def read_task(folder: Path, spec: RunSpec) -> tuple[CaseJob, list[Case]]:
    """The job has the model and the settings of `spec`."""
    try:
        settings = json.loads(localgen.read_text(folder / "task.json"))
        spec = replace(spec, constraint=_constraint(settings, folder), system=settings.get("instructions") or "")
        job = CaseJob(replace(spec, prompt=""), settings.get("method") == "generate")
        compiled = CompiledJob(job, ["text"])
    except (ValueError, TypeError, AttributeError, localgen.LocalgenError) as error:
        raise localgen.InputError(f"{folder / 'task.json'}: {error}") from None
    cases = []
    for name in ("test.jsonl", "test.csv", "examples.jsonl", "examples.csv"):
        rows = localgen.read_examples(folder / name, compiled.constraint) if (folder / name).exists() else []
        for number, (text, value) in enumerate(rows, 1):
            labels = {column.key: CheckedValue(column.cell(value)) for column in compiled.form.columns}
            row, is_example = InputRow({"text": text.strip()}, untrimmed={"text": text}), name.startswith("examples")
            cases.append(Case(f"{'example ' * is_example}{number}", row, labels=labels, is_example=is_example))
    if not cases:
        raise localgen.InputError(f"{folder} has a task.json, but neither test.jsonl nor test.csv")
    return job, cases


def _settings(job: CompiledJob) -> dict[str, Any]:
    spec, constraint = job.job.spec, job.constraint
    settings: dict[str, Any] = {"method": job.job.method} | (
        {"instructions": spec.system} if spec.system.strip() else {}
    )
    if constraint is None:
        return settings
    if constraint.choices:
        return settings | {"options": job.descriptions if any(job.descriptions.values()) else constraint.choices}
    if constraint.kind == "json_schema" and re.fullmatch(r"[^{.\n][^.\n]*", line := spec.constraint.source.strip()):
        return settings | {"schema": line}
    if constraint.kind == "json_schema":
        return settings | {"schema": spec.constraint.path if constraint.referenced_files else constraint.schema}
    return settings | {constraint.kind: KINDS[constraint.kind].argument(spec.constraint.source)}


def _constraint(settings: dict[str, Any], folder: Path) -> ConstraintText:
    key = next((key for key in _KINDS if key in settings), None)
    if key is None:
        return ConstraintText("none")
    source = settings[key]
    if key == "options":
        described = source.items() if isinstance(source, dict) else [(label, "") for label in source]
        source = "\n".join(f"{label}: {' '.join(about.split())}" if about else label for label, about in described)
    elif not isinstance(source, str):
        source = json.dumps(source, ensure_ascii=False, indent=2)
    elif key == "schema" and source.endswith((".json", ".yaml", ".yml")):
        return constraint_files.read(folder / source)
    return ConstraintText(_KINDS[key], source)
