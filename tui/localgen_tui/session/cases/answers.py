"""A job's answers to the cases. As rows are checked, the newest run's are replaced."""

import heapq
import time
from dataclasses import dataclass, field
from typing import Any

import localgen
from localgen.tasks.active_learning import ActiveLearner
from localgen.tasks.outcomes import LabelResult, RowOutcome, outcome_of
from localgen_tui.session.cases.case_job import CaseJob, CompiledJob
from localgen_tui.session.cases.field_tokens import FieldTokens

_MOST_TOKENS_KEPT_WHOLE = 500
_LABELS_KEPT = 5

Outcome = localgen.Result[Any] | localgen.LocalgenError


@dataclass(frozen=True)
class CaseAnswer:
    outcome: RowOutcome
    likeliest: dict[str, float] = field(default_factory=dict)
    """Of a classification: the first few labels, with their probabilities."""
    basis: str = ""
    """Names the examples that it was learnt from, and whether the case was held out."""
    has_seen: bool = False
    """One of them has its text, so it must not be scored."""
    doubt: float = 0.0
    own: str | None = None
    """The learner's record of the model's own answer."""

    @classmethod
    def of(cls, result: Outcome, learner: ActiveLearner, text: str, basis: str, *, has_seen: bool) -> "CaseAnswer":
        outcome = outcome_of(result, learner.task.method)
        odds = result.probabilities if isinstance(result, LabelResult) else {}
        likeliest = dict(heapq.nlargest(_LABELS_KEPT, odds.items(), key=lambda label: label[1]))
        return cls(outcome, likeliest, basis, has_seen, learner.doubt(text, outcome), learner.own_answers.get(text))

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

    def differences(self, job: CaseJob) -> list[str]:
        is_older = any(answer.outcome.is_outdated(self.job.method) for answer in self.answers.values())
        return [*self.job.differences(job), *["localgen's method"] * is_older]


def tokens_to_keep(job: CompiledJob, outcome: Outcome) -> "list[localgen.Token]":
    result = outcome.result if isinstance(outcome, localgen.MissingFieldsError) else outcome
    if isinstance(result, localgen.LocalgenError | LabelResult):
        return []
    if job.job.method != "extract" or len(result.tokens) <= _MOST_TOKENS_KEPT_WHOLE:
        return list(result.tokens)
    quoted = [(pointer, one.text) for pointer, found in result.evidence.items() for one in (found, *found.rivals)]
    return FieldTokens(result.tokens).needed_for([*quoted, *((column.pointer(), "") for column in job.form.columns)])
