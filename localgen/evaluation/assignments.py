"""A task and the user's choices, put together: the same for the command and for Python."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import localgen
from localgen import InputError
from localgen.batch import InputOptions, Question
from localgen.batch.answering import Method
from localgen.evaluation.labels import WHOLE, label_schema, labels_in
from localgen.evaluation.marking import plain_text
from localgen.evaluation.setups import Setup, best_method
from localgen.evaluation.sheets import Sheet, read_sheet, sheet_of_pairs
from localgen.evaluation.tasks import Task, read_task

_MOST_LABELS_FOUND = 1000


@dataclass(frozen=True)
class Assignment:
    task: Task
    sheet: Sheet
    constraint: "localgen.Constraint[Any] | None"
    labels: "localgen.Constraint[Any] | None"
    """What right answers and examples must fit."""
    options: dict[str, Any]
    found_labels: bool
    """Whether the options are the table's own labels."""

    def setup(self, method: Method | None, prompt: str = "", **options: Any) -> Setup:
        """`examples` have been read already."""
        method = method or self.task.method or best_method(self.constraint)
        if method != "generate" and method != best_method(self.constraint):
            raise InputError(f"to {method}, give {'a list of options' if method == 'classify' else 'a schema'}")
        options = self.options | {name: value for name, value in options.items() if value is not None}
        constraint = self.constraint
        if method != "classify":
            options.pop("descriptions", None)
            if any([options.pop("multiple", None), options.pop("none", None)]):
                constraint = self.labels
        return Setup(
            Question(constraint, {name: value for name, value in options.items() if value != []}, method), prompt
        )


def open_assignment(
    source: Path | Iterable[Any],
    constraint: "localgen.Constraint[Any] | None",
    options: dict[str, Any],
    *,
    truth: Sequence[str] = (),
    reading: InputOptions,
    find_labels: bool,
) -> Assignment:
    """`constraint` and `options` outrank the task's own. With no constraint, the labels may be taken as the options."""
    task = read_task(source, reading.encoding) if isinstance(source, Path) else Task(Path())
    given = {"system": task.instructions, "descriptions": None if constraint else task.descriptions}
    options = {name: value for name, value in given.items() if value} | options
    task = replace(task, method=None) if constraint else task
    constraint = constraint or task.constraint
    sheet = read_sheet(task.table, constraint, truth, reading) if isinstance(source, Path) else sheet_of_pairs(source)
    rows, column = list(sheet.rows.values()), sheet.answers.columns.get(WHOLE, "")
    none = [options["none"]] if options.get("none") else []
    if found_labels := constraint is None and find_labels and task.method != "generate":
        found = [
            label
            for label in labels_in(sheet.rows, column, multiple=bool(options.get("multiple")))
            if label not in none
        ]
        if not 2 <= len(found) + len(none) <= _MOST_LABELS_FOUND:
            raise InputError(
                f"the column {column!r} of {sheet.name} has {len(found):,} different label{'s' * (len(found) != 1)}; "
                "say what the answers are with --choice, --schema or --regex"
            )
        constraint = localgen.choice(found)
        sheet = replace(sheet, warnings=[*sheet.warnings, *_look_alikes(found)])
    if not (constraint and constraint.choices):
        return Assignment(task, sheet, constraint, constraint, options, found_labels)
    if any(isinstance(row.fields.get(column), list) for row in rows):
        options["multiple"] = True
    labels = label_schema(list(dict.fromkeys([*constraint.choices, *none])), multiple=bool(options.get("multiple")))
    return Assignment(task, sheet, constraint, labels, options, found_labels)


def _look_alikes(labels: list[str]) -> Iterator[str]:
    first: dict[str, str] = {}
    for label in labels:
        if (other := first.setdefault(plain_text(label), label)) != label:
            yield f"{other!r} and {label!r} count as two labels; if they are one, spell them alike"
