"""The job as a shell command, and the checked table as a file."""

import contextlib
import hashlib
import itertools
import re
from dataclasses import replace
from pathlib import Path

import localgen
from localgen.batch.layouts import Layout
from localgen.private_files import create_like, make_private
from localgen.tables.rows import InputRow
from localgen.tables.writing import json_lines
from localgen.tasks.outcomes import RowOutcome
from localgen.tasks.task import digest
from localgen_tui.session import snippets
from localgen_tui.session.cases.case import Case, columns_of
from localgen_tui.session.cases.case_job import CompiledJob
from localgen_tui.session.cases.sources import Origin, read_cases
from localgen_tui.session.cases.standings import Review

_READING_FLAGS = {"format": "input_format", "quoting": "quotes"}
_CHECKED = {"unchecked": "no", "partly": "partly", "misfit": "partly"}


def batch_command(job: CompiledJob, cases: list[Case], origin: Origin | None, output: Path, side: Path) -> str:
    """It names the file that was opened if that still holds just these cases.

    What else it needs goes into `side`, named by its content, so that an earlier command goes on meaning the same.
    """
    task = job.task.replace(examples=job.examples(cases))
    side.mkdir(mode=0o700, parents=True, exist_ok=True)
    task.save(folder := side / f"task-{digest(task.facts())[:8]}")
    flags = [f"--output={output}", f"--task={folder}", *["--evidence"] * (task.method == "extract")]
    if origin and _still_holds(origin, job, cases):
        source = origin.path
        flags += [snippets.option_flag(_READING_FLAGS.get(name, name), one) for name, one in origin.options.items()]
    else:
        lines = json_lines(case.row.exact for case in cases if not case.row.error)
        make_private(source := side / f"cases-{hashlib.sha256(lines).hexdigest()[:8]}.jsonl")
        if source.read_bytes() != lines:  # A job may be reading it.
            source.write_bytes(lines)
    return snippets.shell_command("batch", source, [*flags, *_model_flags(job)])


def eval_command(job: CompiledJob, folder: Path) -> str:
    return snippets.shell_command("eval", folder, _model_flags(job))


def free_path(name: str, ending: str, origin: Origin | None) -> Path:
    """In the current folder, unless a file there would become one of the cases."""
    folder, stem = Path.cwd(), re.sub(r"[^\w.-]+", "-", Path(name).stem).strip("-.") or "cases"
    if origin and folder.resolve().is_relative_to(origin.path.resolve()):
        folder = origin.path.parent
    word, dot, suffix = ending.partition(".")
    paths = (folder / f"{stem}-{word}{f'-{n}' * (n > 1)}{dot}{suffix}" for n in itertools.count(1))
    return next(path for path in paths if not dot or not path.exists())


def write_table(path: Path, review: Review, origin: Origin | None = None) -> None:
    """The columns of `localgen batch` and one more, `checked`. A checked value takes the place of the model's."""
    if (suffix := path.suffix.lower()) not in (".csv", ".tsv"):
        raise localgen.InputError("name the table .csv or .tsv")
    columns = columns_of(review.cases)
    name = next(name for count in itertools.count() if (name := "output." * count + "checked") not in columns)
    layout = Layout(suffix[1:], [*columns, name], review.columns)
    lines = [layout.start]
    for case in review.cases:
        answer, cells = review.answer(case), {column.key: review.value(case, column) for column in review.columns}
        is_whole = all(column.key in case.labels for column in review.columns)
        row = InputRow(case.row.exact | {name: _CHECKED.get(review.standing(case).state, "yes" if is_whole else "no")})
        outcome = RowOutcome("complete") if is_whole else answer.outcome if answer else RowOutcome("")
        lines.append(layout.render(row, replace(outcome, value=review.job.form.joined(cells))))
    if origin:
        create_like(path, origin.path)
    path.write_bytes(b"".join(lines))


def _model_flags(job: CompiledJob) -> list[str]:
    spec = job.job.spec
    chosen = ({"model": spec.model} if spec.model else {}) | spec.load_options()
    return [snippets.option_flag(name, value) for name, value in chosen.items()]


def _still_holds(origin: Origin, job: CompiledJob, cases: list[Case]) -> bool:
    with contextlib.suppress(localgen.LocalgenError, OSError):
        if origin.kind == "rows":
            read, _ = read_cases(origin, job.task.template.columns)
            return [case.row.digest() for case in read] == [case.row.digest() for case in cases]
    return False
