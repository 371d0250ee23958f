"""What is asked of a model, and what makes two jobs the same."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

import localgen
from localgen.batch import Question
from localgen.batch.answering import Method

_NO_EFFECT_ON_ANSWERS = ("cancel", "confidence", "speculate", "trace")


@dataclass(frozen=True)
class Setup:
    """A job, but for its model."""

    question: Question
    prompt: str = ""
    """A template, as for `batch`."""


def best_method(constraint: "localgen.Constraint[Any] | None") -> Method:
    kind = constraint.kind if constraint else None
    return "classify" if kind == "choice" else "extract" if kind == "json_schema" else "generate"


def job_facts(question: Question) -> dict[str, str]:
    """All in a question that decides the answers. The values are short enough to show in a message."""
    constraint, options = question.constraint, question.options
    facts: dict[str, str] = {"method": question.method}
    if constraint:
        referenced = [localgen.read_text(path) for path in constraint.referenced_files]
        facts["constraint"] = digest(
            [constraint.kind, sorted(constraint.choices or ()) or constraint.source, referenced]
        )
    for name, value in options.items():
        if name == "examples":
            facts |= {name: f"{len(value)} with the digest {digest([list(each) for each in value])}"} if value else {}
        elif name not in _NO_EFFECT_ON_ANSWERS and value is not None and (value or name != "multiple"):
            text = json.dumps(value, ensure_ascii=False, default=str, sort_keys=True)
            facts[name] = text if len(text) <= 200 else f"{text[:60]}... with the digest {digest(text)}"
    return facts


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()[:16]
