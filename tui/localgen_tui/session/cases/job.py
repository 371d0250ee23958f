"""What is asked of every case."""

import contextlib
import datetime
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import localgen
from localgen.batch import Question, Template
from localgen_tui.session import settings
from localgen_tui.session.cases.case import Case
from localgen_tui.session.cases.form import AnswerForm
from localgen_tui.session.spec import RunSpec

Method = Literal["generate", "extract", "classify"]

_METHODS: dict[str, Method] = {"json_schema": "extract", "choice": "classify"}
_LEFT_OUT = {"generate": (), "extract": ("stop", "raw"), "classify": ("stop",)}


@dataclass(frozen=True)
class CaseJob:
    spec: RunSpec
    """Its prompt is a template, as for `localgen batch`."""
    generates: bool = False
    """Though the constraint could be extracted or classified."""

    @property
    def method(self) -> Method:
        return "generate" if self.generates else _METHODS.get(self.spec.constraint.kind, "generate")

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
        self.descriptions = _labels_of(written.source) if job.method == "classify" or is_listed else {}
        """Each label, with its description if it has one."""
        self.constraint = localgen.choice(list(self.descriptions)) if self.descriptions else None
        self.constraint = self.constraint or written.build(job.spec.settings)
        self.form = AnswerForm(self.constraint)
        self.template = Template(job.spec.prompt.strip())
        if job.method == "extract" and self.template.text and not (self.template.names or self.template.possible_names):
            raise localgen.InputError(
                f"to extract, Prompt is the text to quote from, such as {{{columns[-1]}}}; put instructions in System"
            )
        self._prompter = self.template.bind(columns)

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
        if case.row.error:
            raise localgen.InputError(case.row.error)
        if self.job.method == "extract":
            return self._prompter.document(case.row)
        return localgen.Document(self._prompter.prompt(case.row.fields))

    def shown(self, case: Case) -> "localgen.Document":
        """The same, or else what there is to see of the case."""
        with contextlib.suppress(localgen.LocalgenError):
            return self.document(case)
        return localgen.Document(case.longest_text)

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
        return [(text, answer) for _, text, answer in self.labelled([case for case in cases if case.is_example])]

    def question(self, examples: list[tuple[str, Any]]) -> Question:
        options = self.job.options | ({"examples": examples} if examples else {})
        if self.job.method != "classify":
            options |= {"confidence": True, "trace": True}
        elif any(self.descriptions.values()):
            options["descriptions"] = self.descriptions
        return Question(self.constraint, options, self.job.method)


def _labels_of(source: str) -> dict[str, str]:
    """One on each line, as "label" or "label: description", or all on one line between commas."""
    lines = [line for line in source.split("\n") if line.strip()]
    if len(lines) == 1 and ": " not in lines[0]:
        lines = [label for label in lines[0].split(",") if label.strip()]
    labels: dict[str, str] = {}
    for label, _, description in (line.partition(": ") for line in lines):
        if labels.setdefault(label.strip(), description.strip()) != description.strip():
            raise localgen.InputError(f"the label {label.strip()!r} has two descriptions; one starts after ': '")
    if len(labels) < 2:
        raise localgen.InputError("write two labels or more, each on a line or all between commas")
    return labels
