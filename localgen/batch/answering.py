"""Gets the answers from a model in this process."""

import contextlib
import hashlib
import os
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from typing import Any

import localgen
from localgen.batch.rows import RowOutcome

_SAMPLED_BYTES = 1 << 16
_SAMPLES = 16


@dataclass(frozen=True)
class Question:
    """What is asked of every row."""

    constraint: "localgen.Constraint[Any] | None"
    options: dict[str, Any]


@dataclass(frozen=True)
class ModelIdentity:
    fingerprint: str
    name: str | None
    """What to load it by."""


@dataclass(frozen=True)
class Answerer:
    model: ModelIdentity
    answer: Callable[[Iterable[str]], Generator[RowOutcome, None, None]]
    """Gives one outcome for each prompt, in order, reading the prompts only a little ahead."""


def local_answerer(model: "localgen.Model", name: str, question: Question) -> Answerer:
    def answer(prompts: Iterable[str]) -> Generator[RowOutcome, None, None]:
        with contextlib.closing(model.stream_many(prompts, question.constraint, **question.options)) as results:
            for result in results:
                if isinstance(result, localgen.LocalgenError):
                    yield RowOutcome.failure(result)
                elif result.finish_reason == "cancelled":
                    yield RowOutcome.failure("the model was closed")
                else:
                    odds = result.confidence and {key: float(f"{p:.4g}") for key, p in result.confidence.items()}
                    yield RowOutcome(result.finish_reason, result.value, odds, warnings=result.answer_warnings)

    return Answerer(ModelIdentity(fingerprint(model.path), name), answer)


def fingerprint(path: str | os.PathLike[str]) -> str:
    """From samples across the file: it may be gigabytes long, and may have been moved or renamed."""
    size = os.path.getsize(path)
    digest = hashlib.sha256(str(size).encode())
    with open(path, "rb") as file:
        for index in range(_SAMPLES):
            file.seek(size * index // _SAMPLES)
            digest.update(file.read(_SAMPLED_BYTES))
    return digest.hexdigest()
