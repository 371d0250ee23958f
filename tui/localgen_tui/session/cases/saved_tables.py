"""A table that the workbench wrote, as cases with their labels."""

import contextlib
import itertools
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import localgen
from localgen.batch.layouts import LABELLED, VERDICT
from localgen.tables.cell_parser import TRUTH
from localgen.tables.cells import cell_text
from localgen.tables.columns import named_columns
from localgen.tables.labelled_rows import LabelledTable
from localgen.tables.reading import InputTable
from localgen.tables.rows import InputRow, find_column, plain_name
from localgen.tasks.task import digest
from localgen_tui.session import inference
from localgen_tui.session.cases.case import Case, CheckedValue
from localgen_tui.session.cases.case_job import CaseJob, CompiledJob
from localgen_tui.session.cases.form import AnswerForm
from localgen_tui.session.spec import ConstraintText

_MARKS = {"": "no", "partly": "partly", "x": "yes", "✓": "yes"} | {
    word: "yes" if is_true else "no" for word, is_true in TRUTH.items()
}
_STATUS = {plain_name(name) for name in ("finish_reason", "error", "warnings", "confidence", *LABELLED[1:], *VERDICT)}


def marks_column(columns: Sequence[str]) -> str | None:
    return next((name for name in reversed(columns) if _plain(name) == "checked"), None)


class SavedTable:
    """As it is written, the input's columns stand before `checked`, and the answer's between that and `finish_reason`.

    Once a person has moved or deleted columns, only a job that is known can tell which hold the answer.
    """

    def __init__(self, table: InputTable, marks: str) -> None:
        self._table, self._marks, self._rows = table, marks, list(table.rows())
        self._inputs: list[str] = []
        self._answers: list[str] = []
        self.remarks: list[str] = []

    @classmethod
    def of(cls, table: InputTable) -> "SavedTable | None":
        if (marks := marks_column(table.columns)) is None:
            return None
        saved = cls(table, marks)
        is_own = plain_name("finish_reason") in map(_plain, table.columns)
        return saved if is_own or None not in map(saved._mark, saved._rows) else None

    def job(self, known: Sequence[CaseJob]) -> CaseJob | None:
        """The first that gives these columns, or else one whose constraint is made from the cells."""
        columns, misfit = self._table.columns, None
        at, names = columns.index(self._marks), list(map(_plain, columns))
        end = next((end for end in range(at + 2, len(names)) if names[end] == plain_name("finish_reason")), None)
        between = columns[at + 1 : at + 2 if names[at + 1 : end] == list(LABELLED) else end]
        for job in known:
            try:
                form = CompiledJob(replace(job, spec=replace(job.spec, prompt="")), ["text"]).form
                self._answers = _answers(form, between if end else columns)
                if not self._answers or (end and len(self._answers) != len(between)):
                    continue
                self._inputs = columns[:at] if end else self._others()
                compiled = CompiledJob(job, [*self._inputs, *["text"] * ("file" in self._inputs)])
            except localgen.LocalgenError:
                continue
            try:
                self._labelled(compiled, "yes")
                return job
            except localgen.InputError as error:
                misfit = misfit or error
        if not (end and at):
            if misfit or plain_name("finish_reason") in names:
                self.remarks.append(f"its labels were not read: {misfit or 'its columns have been moved'}")
            return None
        if misfit:
            self.remarks.append(
                f"a label does not fit the schema that it had, so one was made from its cells: {misfit}"
            )
        self._inputs, self._answers = columns[:at], between
        return CaseJob(replace(known[0].spec, constraint=self._inferred(), prompt=""))

    def cases(self, job: CaseJob) -> Iterator[Case]:
        """Each with its labels and, if it was partly checked, its values."""
        compiled = CompiledJob(replace(job, spec=replace(job.spec, prompt="")), ["text"])
        try:  # Together, since one row's date may show how another's is to be read.
            values = self._labelled(compiled, "yes", "partly")
        except localgen.InputError as error:
            values = self._labelled(compiled, "yes")
            self.remarks.append(f"its partly checked rows are opened as unchecked: {error}")
        if odd := [row for row in self._rows if self._mark(row) is None]:
            self.remarks.append(f"{odd[0].place}: {self._marks} is neither yes nor no, so the row is unchecked")
        table, columns = LabelledTable(self._table, compiled.constraint), compiled.form.columns
        has_items = any(0 in column.keys for column in table.answers)

        def inputs(row: InputRow) -> dict[str, Any]:
            return {name: row.exact.get(name) for name in self._inputs}

        for _, group in itertools.groupby(enumerate(self._rows, 1), lambda at: inputs(at[1]) if has_items else at[0]):
            (number, row), *more = group
            own = InputRow(inputs(row), place=row.place)
            try:
                own = table.with_document(own)
            except localgen.InputError as error:
                own = replace(own, error=str(error))
            case = Case("", own, cells_in_file=digest([row.fields, *(other.fields for _, other in more)]))
            cells = {one.key: one.cell(values[number]) for one in columns if number in values}
            if self._mark(row) == "yes":
                case.labels = {key: CheckedValue(cell) for key, cell in cells.items()}
            elif cells:
                case.proposed, case.labelled_by = cells, "a model"
            yield case

    def _others(self) -> list[str]:
        """The columns that localgen did not add."""
        own = tuple(f"{name}." for name in (self._marks, *self._answers))
        return [name for name in self._table.columns if not f"{name}.".startswith(own) and _plain(name) not in _STATUS]

    def _labelled(self, job: CompiledJob, *marks: str) -> dict[int, Any]:
        rows = [
            replace(row, fields=row.fields | {self._marks: "yes" if self._mark(row) in marks else "no"})
            for row in self._rows
        ]
        table = LabelledTable(replace(self._table, rows=rows.__iter__), job.constraint)
        return {each.number: each.expected for each in table.rows(job.constraint, job.task.settings.get("locale"))}

    def _mark(self, row: InputRow) -> str | None:
        return _MARKS.get(cell_text(row.fields.get(self._marks)).strip().lower())

    def _inferred(self) -> ConstraintText:
        if list(map(_plain, self._answers)) == ["label"]:
            labels = dict.fromkeys(cell_text(row.fields.get(self._answers[0])) for row in self._rows)
            return ConstraintText("choice", "\n".join(filter(None, labels)))
        if list(map(_plain, self._answers)) == ["value"]:
            return ConstraintText("none")
        inputs = [[row.fields.get(name) for name in self._inputs] for row in self._rows]
        has_items = any(one == other for one, other in itertools.pairwise(inputs))
        examples = [self._example(row, has_items=has_items) for row in self._rows]
        schema = inference.schema_from("\n".join(map(json.dumps, examples)))
        return ConstraintText("json_schema", json.dumps(schema, indent=2, ensure_ascii=False))

    def _example(self, row: InputRow, *, has_items: bool) -> dict[str, Any]:
        example: dict[str, Any] = {}
        for name in self._answers:
            value: Any = cell_text(row.fields.get(name)).removesuffix(" 00:00:00") or None
            with contextlib.suppress(ValueError, TypeError):
                value = json.loads(value, parse_constant=str)
            parent, dot, key = _bare(name).partition(".")
            holder = example.setdefault(parent, [{}] if has_items else {}) if dot else example
            (holder[0] if isinstance(holder, list) else holder)[key or parent] = value
        return example


def _bare(name: str) -> str:
    return name.rpartition("output.")[2]


def _plain(name: str) -> str:
    return plain_name(_bare(name))


def _answers(form: AnswerForm, columns: Sequence[str]) -> list[str]:
    """Those that hold this form's answers. There are none unless each of its fields has one."""
    names = {_bare(name): name for name in columns}
    if not form.columns[0].keys and (whole := find_column("label", names) or find_column("value", names)):
        return [names[whole]]
    found = {column.keys: names[name] for column, name in named_columns(form.outline, list(names))}
    has_all = all(any(keys[: len(column.keys)] == column.keys for keys in found) for column in form.columns)
    return list(found.values()) * has_all
