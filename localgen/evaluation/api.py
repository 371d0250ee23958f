"""`evaluate`, and what it gives back."""

import functools
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

import localgen
from localgen.evaluation.calibration import ACCEPT_ABOVE, Calibration
from localgen.evaluation.report import report
from localgen.evaluation.scored_rows import ScoredRows
from localgen.evaluation.scored_runs import AnswerCache, ScoredRun
from localgen.tables.reading import TableReader
from localgen.tasks.task import Task


class Evaluation:
    """How right one model was on one task. Made by `evaluate`."""

    def __init__(self, run: ScoredRun) -> None:
        self.metric, self.score, self._run = run.metric, run.score, run
        self.interval = run.interval
        """The 95% confidence interval of the score."""

    @functools.cached_property
    def calibration(self) -> Calibration | None:
        """None where fewer than twenty rows have an answer."""
        return self._run.calibration(ACCEPT_ABOVE)

    def report(self) -> dict[str, Any]:
        """Every finding, as `localgen eval --json` prints it."""
        return report([self._run], ACCEPT_ABOVE)

    def p_value(self, other: "Evaluation") -> float:
        """How often chance alone would part two equally good jobs by as much. Both must be of the same rows."""
        return self._run.p_value(other._run)

    def __repr__(self) -> str:
        low, high = self.interval
        return f"<Evaluation: {self.metric} {self.score:.3f} ({low:.3f} to {high:.3f}), {len(self._run)} rows>"


def evaluate(
    model: "localgen.Model",
    task: Task | str | os.PathLike[str] | Iterable[tuple[str | os.PathLike[str], Any]],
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
    """Scores `model` on a Task's test rows, a task's folder, a table, or (text, right answer) pairs.

    `constraint` is what `extract` takes as a schema, a list of labels, or a Constraint. `examples=[]` leaves out a
    folder's own. `resume` is a folder in which answers are kept. `options` go to the method.
    """
    if limit is not None and not (isinstance(limit, int) and limit > 0):
        raise localgen.InputError(f"limit must be a whole number above 0, not {limit!r}")
    key = "options" if method == "classify" and isinstance(constraint, Mapping) else "schema"
    given = options | ({} if constraint is None else {key: constraint})
    source = Path(task) if isinstance(task, str | os.PathLike) else task
    given |= {} if examples is None else {"examples": None}  # They are read once the labels are known.
    truths = [truth] if isinstance(truth, str) else list(truth)
    scored = ScoredRows(source, given, truths, TableReader(), find_labels=method != "generate")
    chosen = {"method": method, "prompt": prompt or None, "examples": examples}
    asked = scored.task.replace(**{name: value for name, value in chosen.items() if value is not None})
    scored.choose([asked], limit=limit, shuffle=False)

    def tell(done: int, total: int) -> None:
        if progress:
            progress(localgen.Progress("evaluate", model.name, done, total))

    cache = None if resume is None else AnswerCache(Path(resume), False, {"context": model.context})
    return Evaluation(ScoredRun(model.name, model, asked, scored, cache, tell))
