"""A table that the workbench wrote, as cases with their labels."""

import contextlib
import itertools
import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import localgen
from localgen.tables.cells import cell_text
from localgen.tables.columns import named_columns
from localgen.tables.labelled_rows import LabelledTable
from localgen.tables.reading import InputTable
from localgen.tables.rows import InputRow
from localgen_tui.session import inference
from localgen_tui.session.cases.case import CheckedValue
from localgen_tui.session.cases.case_job import CaseJob, CompiledJob
from localgen_tui.session.spec import ConstraintText

MARKS = {"yes", "no", "partly", ""}


class SavedTable:
    """The input's columns stand before `checked`, and the answer's between that and `finish_reason`."""

    def __init__(self, table: InputTable, marks: str) -> None:
        self._table, self._marks, at = table, marks, table.columns.index(marks)
        self.inputs = table.columns[:at]
        self._answers = list(itertools.takewhile(lambda name: _bare(name) != "finish_reason", table.columns[at + 1 :]))
        self._answers = (
            self._answers[:1] if list(map(_bare, self._answers)) == ["label", "probability"] else self._answers
        )
        self._rows = list(table.rows())

    @classmethod
    def of(cls, table: InputTable) -> "SavedTable | None":
        marks = [name for name in table.columns[1:-1] if _bare(name) == "checked"][-1:]
        if not marks or "finish_reason" not in map(_bare, table.columns):
            return None
        saved = cls(table, marks[0])
        return saved if saved._answers and set(map(saved._mark, saved._rows)) <= MARKS else None

    def job(self, known: Sequence[CaseJob]) -> CaseJob:
        """The first that gives these columns, or else one whose constraint is made from the cells."""
        for job in known:
            with contextlib.suppress(localgen.LocalgenError):
                compiled = CompiledJob(job, [*self.inputs, *["text"] * ("file" in self.inputs)])
                names = [_bare(name) for name in self._answers]
                found = [name for _, name in named_columns(compiled.form.outline, names)]
                if found == names or (names in (["label"], ["value"]) and not compiled.form.columns[0].keys):
                    self._labelled(compiled, "yes")
                    return job
        return CaseJob(replace(known[0].spec, constraint=self._inferred(), prompt=""))

    def rows(self, job: CaseJob) -> Iterable[tuple[InputRow, dict[str, CheckedValue], dict[str, Any]]]:
        """Each with its labels and, if it was partly checked, its values."""
        compiled = CompiledJob(replace(job, spec=replace(job.spec, prompt="")), ["text"])
        checked, partly = self._labelled(compiled, "yes"), {}
        with contextlib.suppress(localgen.InputError):
            partly = self._labelled(compiled, "partly")
        table, columns = LabelledTable(self._table, compiled.constraint), compiled.form.columns
        has_items, last = any(0 in column.keys for column in table.answers), None
        for number, row in enumerate(self._rows, 1):
            if (fields := {name: row.exact.get(name) for name in self.inputs}) == last and has_items:
                continue
            own, last = InputRow(fields, place=row.place), fields
            try:
                own = table.with_document(own)
            except localgen.InputError as error:
                own = replace(own, error=str(error))
            labels = {one.key: CheckedValue(one.cell(checked[number])) for one in columns if number in checked}
            yield own, labels, {one.key: one.cell(partly[number]) for one in columns if number in partly}

    def _labelled(self, job: CompiledJob, mark: str) -> dict[int, Any]:
        rows = [
            replace(row, fields=row.fields | {self._marks: "yes" if self._mark(row) == mark else "no"})
            for row in self._rows
        ]
        table = LabelledTable(replace(self._table, rows=rows.__iter__), job.constraint)
        return {each.number: each.expected for each in table.rows(job.constraint, job.task.settings.get("locale"))}

    def _mark(self, row: InputRow) -> str:
        return cell_text(row.fields.get(self._marks)).strip().lower()

    def _inferred(self) -> ConstraintText:
        if list(map(_bare, self._answers)) == ["label"]:
            labels = dict.fromkeys(cell_text(row.fields.get(self._answers[0])) for row in self._rows)
            return ConstraintText("choice", "\n".join(filter(None, labels)))
        if list(map(_bare, self._answers)) == ["value"]:
            return ConstraintText("none")
        inputs = [[row.fields.get(name) for name in self.inputs] for row in self._rows]
        has_items = any(one == other for one, other in itertools.pairwise(inputs))
        examples = [self._example(row, has_items=has_items) for row in self._rows]
        schema = inference.schema_from("\n".join(map(json.dumps, examples)))
        return ConstraintText("json_schema", json.dumps(schema, indent=2, ensure_ascii=False))

    def _example(self, row: InputRow, *, has_items: bool) -> dict[str, Any]:
        example: dict[str, Any] = {}
        for name in self._answers:
            value: Any = cell_text(row.fields.get(name)).removesuffix(" 00:00:00") or None
            with contextlib.suppress(ValueError, TypeError):
                value = json.loads(value)
            parent, dot, key = _bare(name).partition(".")
            holder = example.setdefault(parent, [{}] if has_items else {}) if dot else example
            (holder[0] if isinstance(holder, list) else holder)[key or parent] = value
        return example


def _bare(name: str) -> str:
    return name.rpartition("output.")[2]
