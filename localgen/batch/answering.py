"""Gets the answers from a model in this process."""

import contextlib
import dataclasses
import hashlib
import json
import math
import os
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import localgen
from localgen.batch.rows import RowOutcome

_SAMPLED_BYTES = 1 << 16
_SAMPLES = 16

RowPrompt: TypeAlias = "str | localgen.Document"
"""A document is for an extraction."""
Method = Literal["generate", "extract", "classify"]

CANCELLED = RowOutcome.failure("the model was closed")


@dataclass(frozen=True)
class Question:
    """What is asked of every row."""

    constraint: "localgen.Constraint[Any] | None"
    options: dict[str, Any]
    """They may hold `messages` that each row continues and, to classify, the `descriptions` of the choices."""
    method: Method = "generate"


@dataclass(frozen=True)
class ModelIdentity:
    fingerprint: str
    name: str | None
    """What to load it by."""


@dataclass(frozen=True)
class Answerer:
    model: ModelIdentity
    answer: Callable[[Iterable[RowPrompt]], Generator[RowOutcome, None, None]]
    """Gives one outcome for each prompt, in order, reading the prompts only a little ahead."""


def local_answerer(
    model: "localgen.Model",
    name: str,
    question: Question,
    on_prompt: Callable[[str], None] | None = None,
    on_result: "Callable[[localgen.Result[Any] | localgen.LocalgenError], object] | None" = None,
) -> Answerer:
    """`on_prompt` gets what the model was given for each row, and `on_result` all that it gave back."""
    ask: Any = getattr(model, "stream_many" if question.method == "generate" else f"{question.method}_many")
    options = dict(question.options)
    messages = options.pop("messages", None)
    asked_for: Any = question.constraint
    if question.method == "classify":
        asked_for = options.pop("descriptions", None) or asked_for.choices
        options.pop("confidence", None)

    def answer(prompts: Iterable[RowPrompt]) -> Generator[RowOutcome, None, None]:
        asked = ([*messages, {"role": "user", "content": each}] if messages else each for each in prompts)
        with contextlib.closing(ask(asked, asked_for, **options)) as results:
            for result in results:
                if on_prompt and isinstance(result, localgen.Result):
                    on_prompt(result.prompt)
                if on_result:
                    on_result(result)
                outcome = outcome_of(result, with_evidence=question.method == "extract")
                if question.method == "classify" and not outcome.error:
                    chosen = label_outcome(outcome.value, multiple=bool(options.get("multiple")))
                    outcome = dataclasses.replace(chosen, warnings=outcome.warnings)
                yield outcome

    return Answerer(ModelIdentity(fingerprint(model.path), name), answer)


def outcome_of(result: "localgen.Result[Any] | localgen.LocalgenError", *, with_evidence: bool) -> RowOutcome:
    if isinstance(result, localgen.MissingFieldsError):  # The rest of the answer is worth keeping.
        rest = outcome_of(result.result, with_evidence=with_evidence)
        return dataclasses.replace(rest, finish_reason="failed", error=str(result))
    if isinstance(result, localgen.LocalgenError):
        return RowOutcome.failure(result)
    if result.finish_reason == "cancelled":
        return CANCELLED
    odds = {key: float(f"{p:.4g}") for key, p in result.confidence.items()} if result.confidence else None
    evidence = {key: _plain(found) for key, found in result.evidence.items()} if with_evidence else None
    return RowOutcome(
        result.finish_reason, json_value(result), odds, warnings=result.answer_warnings, evidence=evidence
    )


def label_outcome(probabilities: dict[str, float], *, multiple: bool) -> RowOutcome:
    """The likeliest label or set of labels, with its probability as the confidence."""
    if multiple:
        value: object = [label for label, each in probabilities.items() if each > 0.5]
        probability = math.prod(max(each, 1 - each) for each in probabilities.values())
    else:
        value, probability = max(sorted(probabilities.items()), key=lambda item: item[1])
    return RowOutcome("complete", value, {"": float(f"{probability:.4g}")})


def json_value(result: "localgen.Result[Any]") -> Any:
    """Under a Python class, `value` is an instance of it."""
    try:
        return json.loads(json.dumps(result.value))
    except (TypeError, ValueError):
        return json.loads(result.text)


def _plain(found: "localgen.Evidence") -> dict[str, Any]:
    place = {"start": found.start, "end": found.end, "text": found.text, "page": found.page}
    return place | ({"rivals": [_plain(rival) for rival in found.rivals]} if found.rivals else {})


def fingerprint(path: str | os.PathLike[str]) -> str:
    """From samples across the file: it may be gigabytes long, and may have been moved or renamed."""
    size = os.path.getsize(path)
    digest = hashlib.sha256(str(size).encode())
    with open(path, "rb") as file:
        for index in range(_SAMPLES):
            file.seek(size * index // _SAMPLES)
            digest.update(file.read(_SAMPLED_BYTES))
    return digest.hexdigest()
