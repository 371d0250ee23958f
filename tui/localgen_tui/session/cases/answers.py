"""One run of a job over the cases. It asks as `localgen batch` does, so the cases share batches."""

import contextlib
import heapq
import itertools
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import localgen
from localgen.evaluation import Scorecard
from localgen.tasks.outcomes import LabelResult, RowOutcome, outcome_of
from localgen_tui.session.cases.case import Case
from localgen_tui.session.cases.case_job import CaseJob, CompiledJob
from localgen_tui.session.cases.field_tokens import FieldTokens

_MOST_TOKENS_KEPT_WHOLE = 500
_LABELS_KEPT = 5
_GROUP_STARTS = (0, 1, 4, 10)  # Cases that share batches end together, so the first few go ahead in small groups.


@dataclass(frozen=True)
class CaseAnswer:
    outcome: RowOutcome
    likeliest: dict[str, float] = field(default_factory=dict)
    """Of a classification: the first few labels, with their probabilities."""

    @property
    def confidence(self) -> float | None:
        return (self.outcome.confidence or {}).get("")

    @property
    def remarks(self) -> list[str]:
        outcome = self.outcome
        is_cut = outcome.finish_reason in ("shortened", "length")
        return [*filter(None, [outcome.error]), *["the answer was cut to fit Max tokens"] * is_cut, *outcome.warnings]


@dataclass(eq=False)
class CaseRun:
    job: CaseJob
    example_count: int = 0
    example_digest: str = ""
    number: int = 1
    created: float = field(default_factory=time.time)
    answers: dict[int, CaseAnswer] = field(default_factory=dict)
    """By the id of the case."""
    id: int = 0
    """0 until it is stored, with its first answer."""

    def differences(self, job: CaseJob, example_digest: str) -> list[str]:
        is_older = any(answer.outcome.is_outdated(self.job.method) for answer in self.answers.values())
        others = {"examples": example_digest != self.example_digest, "localgen's method": is_older}
        return [*self.job.differences(job), *(name for name, differs in others.items() if differs)]


def to_answer(job: CompiledJob, cases: list[Case], examples: list[tuple[str, Any]]) -> list[Case]:
    """A case with an example's text would be shown its own answer, so it is not asked."""
    card = Scorecard(None, [text for text, _ in examples])
    return [case for case in cases if not card.is_example(job.shown(case).text)]


def answer_cases(
    model: "localgen.Model",
    job: CompiledJob,
    cases: list[Case],
    examples: list[tuple[str, Any]],
    cancel: threading.Event,
) -> "Iterator[tuple[Case, CaseAnswer, list[localgen.Token]]]":
    traced = None if job.task.method == "classify" else True
    task = job.task.replace(examples=examples, cancel=cancel, confidence=traced, trace=traced)
    for group in (cases[start:end] for start, end in itertools.pairwise((*_GROUP_STARTS, len(cases)))):
        if cancel.is_set() or not group:
            return
        with contextlib.closing(task.answer(model, (job.task.document(case.row) for case in group))) as results:
            for case, result in zip(group, results, strict=False):
                if cancel.is_set():
                    return
                outcome = outcome_of(result, task.method)
                result = result.result if isinstance(result, localgen.MissingFieldsError) else result
                if isinstance(result, LabelResult):
                    likeliest = heapq.nlargest(_LABELS_KEPT, result.probabilities.items(), key=lambda label: label[1])
                    yield case, CaseAnswer(outcome, dict(likeliest)), []
                else:
                    tokens = _tokens_to_keep(job, result) if isinstance(result, localgen.Result) else []
                    yield case, CaseAnswer(outcome), tokens


def _tokens_to_keep(job: CompiledJob, result: "localgen.Result[Any]") -> "list[localgen.Token]":
    if job.job.method != "extract" or len(result.tokens) <= _MOST_TOKENS_KEPT_WHOLE:
        return list(result.tokens)
    quoted = [(pointer, one.text) for pointer, found in result.evidence.items() for one in (found, *found.rivals)]
    return FieldTokens(result.tokens).needed_for([*quoted, *((column.pointer(), "") for column in job.form.columns)])
