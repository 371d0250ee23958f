"""What the editors ask of every case, and the Task that is made of it."""

import contextlib
import datetime
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import localgen
from localgen.tables.example_files import Example
from localgen.tables.label_files import typed_labels
from localgen.tasks.methods import BEST_METHODS, Method
from localgen_tui.session import settings
from localgen_tui.session.cases.case import Case
from localgen_tui.session.cases.form import AnswerForm
from localgen_tui.session.spec import RunSpec

_LEFT_OUT = {"generate": (), "extract": ("stop", "raw"), "classify": ("stop",)}


@dataclass(frozen=True)
class CaseJob:
    spec: RunSpec
    """Its prompt is a template, as for `localgen batch`."""
    generates: bool = False
    """Though the constraint could be extracted or classified."""

    @property
    def method(self) -> Method:
        return "generate" if self.generates else BEST_METHODS.get(self.spec.constraint.kind, "generate")

    @property
    def options(self) -> dict[str, Any]:
        """Never `deterministic`, under which the cases could not share batches."""
        left_out = ("deterministic", *_LEFT_OUT[self.method])
        options = {name: value for name, value in self.spec.generate_options().items() if name not in left_out}
        if self.method == "extract":
            options |= settings.pick(self.spec.settings, settings.EXTRACTION)
        if "today" in options:
            options["today"] = datetime.date.fromisoformat(options["today"])
        return options

    def differences(self, other: "CaseJob") -> Iterator[str]:
        ours, theirs = self._facts(), other._facts()
        return (name for name in ours if ours[name] != theirs[name])

    def _facts(self) -> dict[str, object]:
        spec = self.spec
        return {
            "method": self.method,
            "constraint": (spec.constraint.kind, spec.constraint.source.strip()),
            "system prompt": spec.system.strip(),
            "prompt": spec.prompt.strip(),
            "model": spec.model,
            "settings": {name: value for name, value in spec.settings.items() if name != "deterministic"},
        }


class CompiledJob:
    """Raises LocalgenError for a job that cannot run on a table with these columns."""

    def __init__(self, job: CaseJob, columns: list[str]) -> None:
        self.job, written = job, job.spec.constraint
        if written.kind != "none" and not written.source.strip():
            raise localgen.InputError(f"write the {'labels' if written.kind == 'choice' else 'constraint'} first")
        is_listed = written.kind == "choice" and re.fullmatch(r"[^\n:]+,[^\n:]+", written.source.strip())
        labels = typed_labels(written.source) if job.method == "classify" or is_listed else None
        schema = None if labels else written.build(job.spec.settings)
        task = localgen.Task(schema, options=labels, method=job.method, prompt=job.spec.prompt.strip(), **job.options)
        task.schema_line = written.source.strip() if written.kind == "json_schema" else None
        self.task, self.constraint = task.for_columns(columns), task.constraint
        self.form = AnswerForm(self.constraint, task.settings.get("locale"))

    @classmethod
    def for_showing(cls, job: CaseJob, columns: list[str]) -> "CompiledJob":
        """Leaves out what is at fault, so that the cases can be seen whatever is in the editors."""
        plain = replace(job.spec, prompt=f"{{{columns[-1]}}}")
        unconstrained = replace(job.spec.constraint, kind="none")
        for spec in (job.spec, replace(job.spec, constraint=unconstrained), plain):
            try:
                return cls(replace(job, spec=spec), columns)
            except localgen.LocalgenError:
                continue
        return cls(CaseJob(RunSpec(unconstrained)), ["text"])

    def document(self, case: Case) -> "localgen.Document":
        """What the model is given of a case. Raises LocalgenError if there is nothing."""
        if isinstance(document := self.task.document(case.row), localgen.LocalgenError):
            raise document
        return document

    def shown(self, case: Case) -> "localgen.Document":
        """The same, or else what there is to see of the case."""
        document = self.task.document(case.row)
        return document if isinstance(document, localgen.Document) else localgen.Document(case.longest_text)

    def right_answer(self, case: Case) -> Any:
        """Raises KeyError if a field is not checked, and InputError if the labels do not fit the constraint."""
        return self.form.whole({column.key: case.labels[column.key].value for column in self.form.columns})

    def labelled(self, cases: list[Case]) -> Iterator[tuple[Case, str, Any]]:
        """Those that have a text and a whole right answer, with both."""
        for case in cases:
            try:
                answer = self.right_answer(case)
                yield case, self.document(case).text, answer
            except (KeyError, localgen.LocalgenError):
                continue

    def examples(self, cases: list[Case]) -> list[tuple[str, Any]]:
        return [(each.text, each.value) for each in self.marked_examples(cases)]

    def marked_examples(self, cases: list[Case]) -> Iterator[Example]:
        """One stays model-labelled until all of its fields are checked."""
        for case in (case for case in cases if case.is_example):
            values = case.proposed | {key: label.value for key, label in case.labels.items()}
            with contextlib.suppress(KeyError, localgen.LocalgenError):
                answer = self.form.whole({column.key: values[column.key] for column in self.form.columns})
                yield Example(self.document(case).text, answer, case.name, self.teacher(case))

    def teacher(self, case: Case) -> str | None:
        """The model whose values the case still has."""
        return case.labelled_by if any(column.key not in case.labels for column in self.form.columns) else None
