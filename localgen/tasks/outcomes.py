"""What became of a row, as plain JSON: the form in which answers are saved, sent and scored."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from localgen.decoding.results import Evidence, Result
from localgen.errors import LocalgenError, MissingFieldsError
from localgen.tasks.methods import METHOD_VERSIONS, Method


@dataclass(frozen=True)
class RowOutcome:
    finish_reason: str
    value: Any = None
    confidence: dict[str, float] | None = None
    error: str | None = None
    warnings: Sequence[str] = ()
    """The text's and the answer's own. Those about the constraint would be the same in every row."""
    evidence: dict[str, dict[str, Any]] | None = None
    """Of an extraction, by JSON Pointer: the fields of a `localgen.Evidence`."""
    chance_right: float | None = 0.0
    accepted: bool = False
    """With the chance, from a calibration. A row that is not accepted needs a look."""
    method_version: int = 1

    @classmethod
    def failure(cls, error: object) -> "RowOutcome":
        return cls("failed", error=str(error))

    @property
    def is_empty(self) -> bool:
        return self.finish_reason == "failed" and self.value is None

    def is_outdated(self, method: Method) -> bool:
        """Whether another version of the method gave this answer."""
        return not self.is_empty and self.method_version != METHOD_VERSIONS[method]


CANCELLED = RowOutcome.failure("the model was closed")


@dataclass(frozen=True)
class LabelResult(Result[Any]):
    """A classification whose `value` is the label or the list of labels, like a task's right answers."""

    probabilities: dict[str, float] = field(default_factory=dict, hash=False)


def chosen_labels(probabilities: dict[str, float], *, multiple: bool) -> tuple[Any, dict[str, float]]:
    """The likeliest label or set of labels, and its probability in the form of a result's confidence."""
    if multiple:
        probability = math.prod(max(each, 1 - each) for each in probabilities.values())
        return [label for label, each in probabilities.items() if each > 0.5], {"": probability}
    label, probability = max(sorted(probabilities.items()), key=lambda item: item[1])
    return label, {"": probability}


def outcome_of(result: Result[Any] | LocalgenError, method: Method) -> RowOutcome:
    if isinstance(result, MissingFieldsError):  # The rest of the answer is worth keeping.
        return replace(outcome_of(result.result, method), finish_reason="failed", error=str(result))
    if isinstance(result, LocalgenError):
        return RowOutcome.failure(result)
    if result.finish_reason == "cancelled":
        return CANCELLED
    return RowOutcome(
        result.finish_reason,
        json_value(result),
        {key: float(f"{p:.4g}") for key, p in result.confidence.items()} if result.confidence else None,
        warnings=result.answer_warnings,
        evidence={key: _plain(found) for key, found in result.evidence.items()} if method == "extract" else None,
        method_version=METHOD_VERSIONS[method],
    )


def json_value(result: Result[Any]) -> Any:
    """Under a Python class, `value` is an instance of it."""
    try:
        return json.loads(json.dumps(result.value))
    except (TypeError, ValueError):
        return json.loads(result.text)


def _plain(found: Evidence) -> dict[str, Any]:
    place: dict[str, Any] = {"start": found.start, "end": found.end, "text": found.text, "page": found.page}
    place |= {"boxes": [asdict(box) for box in found.boxes]} if found.boxes else {}
    return place | ({"rivals": [_plain(rival) for rival in found.rivals]} if found.rivals else {})
