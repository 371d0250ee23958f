"""`evaluate`, and what it gives back."""

import functools
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

import localgen
from localgen.batch import InputOptions
from localgen.evaluation.assignments import open_assignment
from localgen.evaluation.calibration import ACCEPT_ABOVE, Calibration
from localgen.evaluation.report import report
from localgen.evaluation.sheets import Selection, Sheet
from localgen.evaluation.trials import Memory, Trial, run_trial


class Evaluation:
    """How right one model was on one task. Made by `evaluate`."""

    def __init__(self, sheet: Sheet, selection: Selection, trial: Trial) -> None:
        self.metric: Literal["accuracy", "f1"] = trial.metric
        self.score = trial.score
        self.interval = trial.interval
        """The 95% confidence interval of the score."""
        self._sheet = sheet
        self._selection = selection
        self._trial = trial

    @functools.cached_property
    def calibration(self) -> Calibration | None:
        """None where fewer than twenty rows have an answer."""
        return self._trial.calibration(ACCEPT_ABOVE)

    def report(self) -> dict[str, Any]:
        """Every finding, as `localgen eval --json` prints it."""
        return report(self._sheet, self._selection, [self._trial], ACCEPT_ABOVE)

    def p_value(self, other: "Evaluation") -> float:
        """How often chance alone would part two equally good jobs by as much. Both must be of the same rows."""
        return self._trial.p_value(other._trial)

    def __repr__(self) -> str:
        low, high = self.interval
        return f"<Evaluation: {self.metric} {self.score:.3f} ({low:.3f} to {high:.3f}), {len(self._trial.rows)} rows>"


def evaluate(
    model: "localgen.Model",
    task: str | os.PathLike[str] | Iterable[tuple[str | os.PathLike[str], Any]],
    constraint: Any = None,
    *,
    method: Literal["generate", "extract", "classify"] | None = None,
    examples: Iterable[Any] | os.PathLike[str] | None = None,
    truth: str | Iterable[str] = (),
    prompt: str = "",
    limit: int | None = None,
    resume: str | os.PathLike[str] | None = None,
    progress: "Callable[[localgen.Progress], object] | None" = None,
    **options: Any,
) -> Evaluation:
    """Scores `model` on a task's folder, a table, or (text, right answer) pairs.

    `constraint` is what `extract` takes as a schema, a list of labels, or a Constraint. `examples=[]` leaves out a
    folder's own. `resume` is a folder in which answers are kept. `options` go to the method.
    """
    if method not in (None, "generate", "extract", "classify"):
        raise localgen.InputError(f"method must be 'generate', 'extract' or 'classify', not {method!r}")
    if limit is not None and not (isinstance(limit, int) and limit > 0):
        raise localgen.InputError(f"limit must be a whole number above 0, not {limit!r}")
    if method == "classify" and isinstance(constraint, Mapping):
        options["descriptions"], constraint = dict(constraint), list(constraint)
    if isinstance(constraint, list | tuple):
        constraint = localgen.choice(constraint)
    elif not isinstance(constraint, localgen.Constraint | None):
        constraint = localgen.json_schema(constraint)
    assignment = open_assignment(
        Path(task) if isinstance(task, str | os.PathLike) else task,
        constraint,
        options,
        truth=[truth] if isinstance(truth, str) else list(truth),
        reading=InputOptions(),
        find_labels=method != "generate",
    )
    shown = localgen.read_examples(assignment.task.examples if examples is None else examples, assignment.labels)
    setup = assignment.setup(method, prompt, examples=shown)
    selection = assignment.sheet.select(assignment.labels, [setup], limit=limit, shuffle=False)

    def tell(done: int, total: int) -> None:
        if progress:
            progress(localgen.Progress("evaluate", model.name, done, total))

    memory = None if resume is None else Memory(Path(resume), False, {"context": model.context})
    trial = run_trial(model.name, model, setup, assignment.sheet, selection, memory=memory, progress=tell)
    return Evaluation(assignment.sheet, selection, trial)
