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
OF_THE_MACHINE = ("threads", "gpu_layers")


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
            "settings": {
                name: value for name, value in spec.settings.items() if name not in ("deterministic", *OF_THE_MACHINE)
            },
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
        self.learns = task.method != "generate"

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

    def shown(self, case: Case) -> "localgen.Document":
        """What the model is given of a case, or else what there is to see of it."""
        document, own = self.task.document(case.row), case.row.document
        if isinstance(document, localgen.LocalgenError):
            return localgen.Document(case.longest_text)
        return own if own and own.text == document.text else document

    def right_answer(self, case: Case) -> Any:
        """Raises KeyError if a field is not checked, and InputError if the labels do not fit the constraint."""
        return self._whole({column.key: case.labels[column.key].value for column in self.form.columns})

    def example(self, case: Case) -> Example | None:
        """None unless it has a text and a whole, valid answer. It is model-labelled until it is wholly checked."""
        values = case.proposed | {key: label.value for key, label in case.labels.items()}
        with contextlib.suppress(KeyError, localgen.LocalgenError):
            if values and isinstance(document := self.task.document(case.row), localgen.Document):
                is_checked = all(column.key in case.labels for column in self.form.columns)
                return Example(document.text, self._whole(values), case.name, None if is_checked else case.labelled_by)
        return None

    def examples(self, cases: list[Case]) -> list[Example]:
        """In the order in which they were checked."""
        ordered = sorted((case for case in cases if not case.is_test), key=lambda case: case.checked_at)
        return list(filter(None, map(self.example, ordered)))

    def _whole(self, values: dict[str, Any]) -> Any:
        form = self.form
        for column in form.columns:
            if lacking := form.lacking(column, values[column.key]):
                raise localgen.InputError(f"the items of {column.name} have no {lacking} yet; fill it in, or accept")
        return form.whole({column.key: form.fitted(column, values[column.key]) for column in form.columns})
