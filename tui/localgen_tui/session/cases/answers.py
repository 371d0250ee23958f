"""One run of a job over the cases. It asks as `localgen batch` does, so the cases share batches."""

import contextlib
import hashlib
import heapq
import itertools
import json
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import localgen
from localgen.batch import Answerer, RowOutcome, local_answerer
from localgen.evaluation import Scorecard
from localgen_tui.session.cases.case import Case
from localgen_tui.session.cases.field_tokens import FieldTokens
from localgen_tui.session.cases.job import CaseJob, CompiledJob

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

    @property
    def is_empty(self) -> bool:
        return self.outcome.finish_reason == "failed" and self.outcome.value is None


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
        return [*self.job.differences(job), *["examples"] * (example_digest != self.example_digest)]


def digest_of(examples: list[tuple[str, Any]]) -> str:
    return hashlib.sha256(json.dumps(examples).encode()).hexdigest()[:16]


def to_answer(job: CompiledJob, cases: list[Case], examples: list[tuple[str, Any]]) -> list[Case]:
    """A case with an example's text would be shown its own answer, so it is not asked."""
    card = Scorecard(job.constraint, [text for text, _ in examples])
    return [
        case for case in cases if isinstance(text := _prompt(job, case), RowOutcome) or not card.is_example(text.text)
    ]


def answer_cases(
    model: "localgen.Model",
    job: CompiledJob,
    cases: list[Case],
    examples: list[tuple[str, Any]],
    cancel: threading.Event,
) -> "Iterator[tuple[Case, CaseAnswer, list[localgen.Token]]]":
    question, results = job.question(examples), list[Any]()
    question = replace(question, options=question.options | {"cancel": cancel})
    answerer = local_answerer(model, model.name, question, on_result=results.append)
    for start, end in itertools.pairwise((*_GROUP_STARTS, len(cases))):
        if cases[start:end] and not cancel.is_set():
            yield from _answer_group(answerer, results, job, cases[start:end], cancel)


def _answer_group(
    answerer: Answerer, results: list[Any], job: CompiledJob, cases: list[Case], cancel: threading.Event
) -> "Iterator[tuple[Case, CaseAnswer, list[localgen.Token]]]":
    """The answerer adds each outcome's whole result to `results`."""
    to_ask, to_give = itertools.tee(_prompt(job, case) for case in cases)
    documents = (prompt for prompt in to_ask if not isinstance(prompt, RowOutcome))
    prompts = documents if job.job.method == "extract" else (document.text for document in documents)
    with contextlib.closing(answerer.answer(prompts)) as outcomes:
        for case, prompt in zip(cases, to_give, strict=True):
            if isinstance(prompt, RowOutcome):
                yield case, CaseAnswer(prompt), []
                continue
            if (outcome := next(outcomes, None)) is None or cancel.is_set():
                return
            outcome = replace(outcome, warnings=(*case.row.warnings, *outcome.warnings))
            result = results.pop()
            result = result.result if isinstance(result, localgen.MissingFieldsError) else result
            if not isinstance(result, localgen.Result):
                yield case, CaseAnswer(outcome), []
            elif job.job.method == "classify":
                likeliest = heapq.nlargest(_LABELS_KEPT, result.value.items(), key=lambda label: label[1])
                yield case, CaseAnswer(outcome, dict(likeliest)), []
            else:
                yield case, CaseAnswer(outcome), _tokens_to_keep(job, result)


def _prompt(job: CompiledJob, case: Case) -> "localgen.Document | RowOutcome":
    try:
        return job.document(case)
    except localgen.LocalgenError as error:
        return RowOutcome.failure(error)


def _tokens_to_keep(job: CompiledJob, result: "localgen.Result[Any]") -> "list[localgen.Token]":
    if job.job.method != "extract" or len(result.tokens) <= _MOST_TOKENS_KEPT_WHOLE:
        return list(result.tokens)
    quoted = [(pointer, one.text) for pointer, found in result.evidence.items() for one in (found, *found.rivals)]
    return FieldTokens(result.tokens).needed_for([*quoted, *((column.pointer, "") for column in job.form.columns)])
