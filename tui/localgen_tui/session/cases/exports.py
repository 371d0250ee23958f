"""The job as a shell command, and the checked table as a file."""

import contextlib
import hashlib
import itertools
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import localgen
from localgen.batch import InputRow, RowOutcome, csv_layout, table_of
from localgen_tui.session import snippets
from localgen_tui.session.cases.case import Case, columns_of
from localgen_tui.session.cases.job import CompiledJob
from localgen_tui.session.cases.review import Review
from localgen_tui.session.cases.sources import Origin, read_cases
from localgen_tui.session.cases.task_folders import write_lines

_READING_FLAGS = {"format": "input_format", "quoting": "quotes"}
_CHECKED = {"unchecked": "no", "partly": "partly", "misfit": "partly"}


def batch_command(job: CompiledJob, cases: list[Case], origin: Origin | None, output: Path, side: Path) -> str:
    """It names the file that was opened if that still holds just these cases. What else it needs goes into `side`."""
    method, spec = job.job.method, job.job.spec
    flags = [f"--output={output}", *[f"--{method}"] * (method != "generate"), *["--evidence"] * (method == "extract")]
    if origin and _still_holds(origin, job, cases):
        source = origin.path
        flags += [snippets.option_flag(_READING_FLAGS.get(name, name), one) for name, one in origin.options.items()]
    else:
        source = _side_file(side, "cases", [case.row.exact for case in cases if not case.row.error])
    if any(job.descriptions.values()):
        labels = [{"label": label, "description": about} for label, about in job.descriptions.items()]
        flags.append(f"--labels={_side_file(side, 'labels', labels)}")
    else:
        listed = replace(spec, constraint=replace(spec.constraint, source="\n".join(job.descriptions)))
        flags += snippets.constraint_flags(listed if job.descriptions else spec)
    if examples := [{"text": text, "value": value} for text, value in job.examples(cases)]:
        flags.append(f"--examples={_side_file(side, 'examples', examples)}")
    flags += [f"--prompt={job.template.text}"] * bool(job.template.text)
    options = spec.constraint.options(spec.settings) | job.job.options
    return snippets.shell_command("batch", source, [*flags, *_flags(job, options)])


def eval_command(job: CompiledJob, folder: Path) -> str:
    """A task's folder has neither the model nor the settings."""
    spec, options = job.job.spec, {name: value for name, value in job.job.options.items() if name != "system"}
    layout = spec.constraint.options(spec.settings)  # Its flags count only beside the constraint's own.
    flags = [*snippets.constraint_flags(spec), f"--{job.job.method}"] if layout else []
    return snippets.shell_command("eval", folder, [*flags, *_flags(job, layout | options)])


def free_path(name: str, ending: str, origin: Origin | None) -> Path:
    """In the current folder, unless a file there would become one of the cases."""
    folder, stem = Path.cwd(), re.sub(r"[^\w.-]+", "-", Path(name).stem).strip("-.") or "cases"
    if origin and folder.resolve().is_relative_to(origin.path.resolve()):
        folder = origin.path.parent
    word, dot, suffix = ending.partition(".")
    paths = (folder / f"{stem}-{word}{f'-{n}' * (n > 1)}{dot}{suffix}" for n in itertools.count(1))
    return next(path for path in paths if not dot or not path.exists())


def write_table(path: Path, review: Review) -> None:
    """The columns of `localgen batch` and one more, `checked`. A checked value takes the place of the model's."""
    if (suffix := path.suffix.lower()) not in (".csv", ".tsv"):
        raise localgen.InputError("name the table .csv or .tsv")
    columns = columns_of(review.cases)
    name = next(name for count in itertools.count() if (name := "output." * count + "checked") not in columns)
    table = table_of([*(["file"] if columns == ["file", "text"] else columns), name], review.job.form.shape)
    layout = csv_layout(table, delimiter="\t" if suffix == ".tsv" else ",")
    lines = [layout.header]
    for case in review.cases:
        answer, cells = review.answer(case), {column.key: review.value(case, column) for column in review.columns}
        is_whole = all(column.key in case.labels for column in review.columns)
        row = InputRow(case.row.exact | {name: _CHECKED.get(review.standing(case).state, "yes" if is_whole else "no")})
        outcome = RowOutcome("complete") if is_whole else answer.outcome if answer else RowOutcome("")
        lines.append(layout.render(row, replace(outcome, value=review.job.form.joined(cells))))
    path.write_bytes(b"".join(lines))


def _flags(job: CompiledJob, options: Mapping[str, Any]) -> list[str]:
    spec = job.job.spec
    chosen = {**options, **({"model": spec.model} if spec.model else {}), **spec.load_options()}
    return [snippets.option_flag(name, value) for name, value in chosen.items()]


def _still_holds(origin: Origin, job: CompiledJob, cases: list[Case]) -> bool:
    with contextlib.suppress(localgen.LocalgenError, OSError):
        if origin.kind == "rows":
            read, _ = read_cases(origin, job.template.names or job.template.possible_names)
            return [case.row.digest() for case in read] == [case.row.digest() for case in cases]
    return False


def _side_file(folder: Path, stem: str, rows: Iterable[Mapping[str, Any]]) -> Path:
    """Named by its content, so that a command that was copied earlier goes on meaning the same."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = folder / f"{stem}-{hashlib.sha256(json.dumps(rows).encode()).hexdigest()[:8]}.jsonl"
    if not path.exists():
        write_lines(path.with_suffix(".part"), rows)
        path.with_suffix(".part").replace(path)
    return path
