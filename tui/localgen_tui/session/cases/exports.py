"""The job as a shell command, and names for what is saved."""

import contextlib
import hashlib
import itertools
import re
from pathlib import Path

import localgen
from localgen.private_files import make_private
from localgen.tables.writing import json_lines
from localgen.tasks.task import digest
from localgen_tui.session import snippets
from localgen_tui.session.cases.case import Case
from localgen_tui.session.cases.case_job import CompiledJob
from localgen_tui.session.cases.sources import Opening, Origin

_READING_FLAGS = {"format": "input_format", "quoting": "quotes"}


def batch_command(
    job: CompiledJob, task: "localgen.Task", cases: list[Case], origin: Origin | None, output: Path, side: Path
) -> str:
    """It names the file that was opened if that still holds just these cases.

    What else it needs goes into `side`, named by its content, so that an earlier command goes on meaning the same.
    """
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


def free_path(name: str, ending: str, origin: Origin | None) -> Path:
    """In the current folder, unless a file there would become one of the cases."""
    folder, stem = Path.cwd(), re.sub(r"[^\w.-]+", "-", Path(name).stem.removesuffix("-checked")).strip("-.") or "cases"
    if origin and folder.resolve().is_relative_to(origin.path.resolve()):
        folder = origin.path.parent
    word, dot, suffix = ending.partition(".")
    paths = (folder / f"{stem}-{word}{f'-{n}' * (n > 1)}{dot}{suffix}" for n in itertools.count(1))
    return next(path for path in paths if not dot or not path.exists())


def _model_flags(job: CompiledJob) -> list[str]:
    spec = job.job.spec
    chosen = ({"model": spec.model} if spec.model else {}) | spec.load_options()
    return [snippets.option_flag(name, value) for name, value in chosen.items()]


def _still_holds(origin: Origin, job: CompiledJob, cases: list[Case]) -> bool:
    with contextlib.suppress(localgen.LocalgenError, OSError):
        if origin.kind == "rows":
            read = Opening(origin, cases).cases(job.task.template.columns)
            return [case.row.digest() for case in read] == [case.row.digest() for case in cases]
    return False
