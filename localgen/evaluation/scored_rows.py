"""A task's labelled rows, and the choice of those to score."""

import itertools
import os
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from localgen import Document, InputError
from localgen.evaluation.comparable import comparable
from localgen.evaluation.scorecard import Scorecard
from localgen.tables.cells import cell_text
from localgen.tables.example_files import read_examples
from localgen.tables.labelled_rows import LabelledRow, LabelledTable
from localgen.tables.reading import InputTable, TableReader
from localgen.tables.rows import InputRow, find_column
from localgen.tasks.task import Task

_MOST_LABELS_FOUND = 1000


class ScoredRows:
    """Its `task` has what the table adds: the labels as the options, or that a row may have several."""

    def __init__(
        self, source: Any, given: dict[str, Any], truth: Sequence[str], reader: TableReader, *, find_labels: bool
    ) -> None:
        """`source` is a Task, its folder, a table or pairs. `given` are arguments of Task, which outrank its own."""
        self.has_own_task = isinstance(source, Task) or (isinstance(source, Path) and source.is_dir())
        if self.has_own_task:
            task = source.replace(**given) if isinstance(source, Task) else Task.load(source, **given)
        else:
            task = Task(**given, test=source)
        if task.test is None:
            raise InputError("the task has no rows to score: its folder needs a test.jsonl or test.csv")
        if isinstance(task.test, os.PathLike):
            wanted, encoding = reader.wanted or task.template.columns, reader.encoding or task.encoding
            reader = replace(reader, wanted=wanted, encoding=encoding)
            self.labelled = table = LabelledTable.read(Path(task.test), task.constraint, truth, reader)
        else:
            self.labelled = table = LabelledTable(_table_of_pairs(task.test), task.constraint)
        self.name, self.warnings = table.table.name, [*task.warnings, *table.table.warnings]
        if table.may_be_unchecked:
            self.warnings.append(
                f"localgen wrote the answers in {self.name}, so each that you have not checked flatters the score. "
                "Add a column 'checked', with yes in the rows that you have"
            )
        if table.blank + table.unchecked == table.table.count:
            cause = "none is checked" if table.unchecked else f"{', '.join(map(repr, table.answers.values()))} is empty"
            raise InputError(f"{self.name} has no labelled rows: {cause}")
        self.found_labels = task.constraint is None and find_labels and not self.has_own_task
        if table.holds_lists and (self.found_labels or (task.constraint and task.constraint.choices)):
            task = task.replace(multiple=True)
        self.task = task.replace(options=self._labels(task)) if self.found_labels else task
        self.rows: list[LabelledRow] = []
        self.examples_left_out = 0

    def choose(self, tasks: Sequence[Task], *, limit: int | None, shuffle: bool) -> None:
        """A row that is an example of any of the tasks is left out of all, so that they are compared on the same."""
        rows = self.labelled.rows(self.task.answer_constraint, self.task.settings.get("locale"))
        if self.task.constraint is None:  # Free text is compared as text, though JSON may hold a number.
            rows = [replace(row, expected=cell_text(row.expected)) for row in rows]
        if shuffle:
            random.Random(0).shuffle(rows)
        card = Scorecard(None, (example.text for task in tasks for example in task.examples))
        bound = list({task.prompt: self.bound(task) for task in tasks}.values())

        def unseen() -> Iterator[LabelledRow]:
            for each in rows:
                row = each.row if self.task.image_column else self.labelled.with_document(each.row)
                if any(card.is_example(text) for task in bound for text in _texts(task, row)):
                    self.examples_left_out += 1
                else:
                    yield replace(each, row=row)

        self.rows = sorted(itertools.islice(unseen(), limit), key=lambda row: row.number)
        if not self.rows:
            raise InputError(
                f"every row of {self.name} is also an example, and would be right for that reason. "
                "Label other rows to score, or move some out of the examples"
            )

    def bound(self, task: Task) -> Task:
        """The model is never shown a right answer."""
        shown = self.labelled.columns
        if find_column("file", shown) and not find_column("text", shown):
            shown = [*shown, "text"]
        for name in task.template.columns:
            if find_column(name.partition(".")[0], self.labelled.answers.values()) and not find_column(name, shown):
                raise InputError(f"the prompt holds {{{name}}}, which is the right answer")
        return task.for_columns(shown, self.labelled.folder)

    def _labels(self, task: Task) -> list[str]:
        none, first = task.settings.get("none"), dict[str, str]()
        found = [label for label in self.labelled.labels(multiple=bool(task.settings.get("multiple"))) if label != none]
        if not 2 <= len(found) + bool(none) <= _MOST_LABELS_FOUND:
            raise InputError(
                f"the column {self.labelled.whole!r} of {self.name} has {len(found):,} different "
                f"label{'s' * (len(found) != 1)}; say what the answers are with --choice, --schema or --regex"
            )
        for label in found:
            if (other := first.setdefault(comparable(label), label)) != label:
                self.warnings.append(f"{other!r} and {label!r} count as two labels; if they are one, spell them alike")
        return found


def _table_of_pairs(pairs: Any) -> InputTable:
    try:
        rows = [InputRow({"text": text, "value": value}) for text, value in read_examples(pairs)]
    except InputError as error:
        raise InputError(str(error).replace("examples", "task", 1)) from None
    if not rows:
        raise InputError("the task has no rows")
    return InputTable("the task", rows.__iter__, "jsonl", columns=["text", "value"], count=len(rows))


def _texts(task: Task, row: InputRow) -> Iterator[str]:
    """An example may hold the whole prompt, or only a cell that goes into it."""
    if isinstance(document := task.document(row), Document):
        yield document.text
        cells = (cell_text(cell) for cell in row.fields.values() if task.prompt)
        yield from (cell for cell in cells if cell.strip() and cell in document.text)
