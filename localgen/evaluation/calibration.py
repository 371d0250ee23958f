"""From a model's raw confidence to the chance that its answer is right, fitted on labelled rows."""

import contextlib
import json
import math
import os
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import localgen
from localgen import InputError
from localgen.constraints import pointer
from localgen.evaluation import logistic
from localgen.evaluation.marking import Marks, pairs_of
from localgen.evaluation.scorecard import MarkedRow
from localgen.tasks.answerers import Answerer, Documents, Outcomes
from localgen.tasks.methods import METHOD_VERSIONS
from localgen.tasks.outcomes import LabelResult, RowOutcome, chosen_labels, outcome_of
from localgen.tasks.task import Task

FORMAT = "localgen-calibration"
FORMAT_VERSION = 1
ACCEPT_ABOVE = 0.85

_LABEL = "label "
_MAY_DIFFER = ("deterministic", "max_tokens", "seed", "today", "prompt", "layout", "method_version")  # In a later job.


@dataclass(frozen=True)
class Curve:
    """Two regressions: each field's chance from its raw confidence, and the row's from the product of its fields'."""

    field_weights: dict[str, float]
    row_weights: dict[str, float]
    fields: list[str] | None
    """The keys that were labelled, or None if the answer was as a whole."""

    @classmethod
    def fit(cls, rows: Sequence[MarkedRow], fields: list[str] | None, labels: Collection[str]) -> Self:
        """Each of the job's `labels` gets an offset, since some draw the texts of others and some are always right."""
        names = {_LABEL + label for label in labels}
        parts = [
            (features, is_right(row.marks, key))
            for row in rows
            for key, features in _fields(row.outcome, fields, names)
        ]
        curve = cls(logistic.fit([each for each, _ in parts], [each for _, each in parts], _field_prior), {}, fields)
        if len(parts) == len(rows):
            return curve
        # Fields go wrong together, so a row is right more often than the product says.
        products = [_row_features(curve.field_chances(row.outcome).values()) for row in rows]
        return replace(curve, row_weights=logistic.fit(products, [row.is_right for row in rows], _row_prior))

    def field_chances(self, outcome: RowOutcome) -> dict[str | None, float]:
        """The key None stands for an answer that has no fields."""
        weights = self.field_weights
        return {key: logistic.predict(weights, features) for key, features in _fields(outcome, self.fields, weights)}

    def chance(self, outcome: RowOutcome) -> float:
        if outcome.finish_reason == "failed":
            return 0.0
        chances = self.field_chances(outcome).values()
        return logistic.predict(self.row_weights, _row_features(chances)) if self.row_weights else math.prod(chances)


def is_right(marks: Marks, key: str | None) -> bool:
    return not any(key is None or pair.keys[:1] == (key,) for pair in (*marks.wrong, *marks.missed))


def raw_confidence(outcome: RowOutcome, place: str = "") -> float:
    """Where a list or an object has none of its own, that of its members together."""
    known = outcome.confidence or {}
    if place in known:
        return known[place]
    below = [key for key in known if key.startswith(place + "/")]
    return math.prod(known[key] for key in below if key.rpartition("/")[0] not in below)


def _fields(
    outcome: RowOutcome, labelled: Collection[str] | None, offsets: Container[str]
) -> Iterator[tuple[str | None, dict[str, float]]]:
    members: dict[str | None, Any] = {}
    if isinstance(outcome.value, dict):
        members = {key: value for key, value in outcome.value.items() if labelled is None or key in labelled}
    for key, value in (members or {None: outcome.value}).items():
        place = "" if key is None else pointer([key])
        state = "filled" if any(pairs_of(value)) else "empty"
        features = {state: 1.0, f"{state} slope": logistic.logit(raw_confidence(outcome, place))}
        if isinstance(value, str) and _LABEL + value in offsets:
            features[_LABEL + value] = 1.0
        yield key, features | ({f"{state} {place}": 1.0} if place else {})


def _field_prior(name: str) -> tuple[float, float]:
    is_offset = "/" in name or name.startswith(_LABEL)
    return (0.0, 1.0) if is_offset else (0.5, 0.7) if name.endswith("slope") else (0.0, 2.5)


def _row_features(chances: Iterable[float]) -> dict[str, float]:
    return {"offset": 1.0, "slope": logistic.logit(math.prod(chances))}


def _row_prior(name: str) -> tuple[float, float]:
    return (1.0, 0.2) if name == "slope" else (0.0, 0.7)


class Calibration:
    """Turns the raw confidence of one job's answers into the chance that they are right. An evaluation fits it."""

    def __init__(self, curve: Curve, job: dict[str, str], model: dict[str, str], accept_above: float) -> None:
        self._curve = curve
        self._job = job
        self._model = model
        self.accept_above = accept_above
        """An answer whose chance is no higher needs a look."""

    def chance(self, result: "localgen.Result[Any] | dict[str, float]") -> float:
        """That all of an answer is right. It takes a result made with `confidence=True`, or what `classify` gives."""
        self._check_version("this calibration")
        if self._job["method"] == "classify" and not isinstance(result, LabelResult):
            odds = result if isinstance(result, dict) else result.value
            return self._curve.chance(RowOutcome("complete", *chosen_labels(odds, multiple="multiple" in self._job)))
        if isinstance(result, dict) or result.confidence is None:
            raise InputError(f"this calibration needs a result of `{self._job['method']}` with confidence=True")
        return self._curve.chance(outcome_of(result, "generate"))

    def _check_version(self, name: str) -> None:
        versions = {str(method): str(version) for method, version in METHOD_VERSIONS.items()}
        if self._job.get("method_version", "1") != versions.get(method := self._job["method"]):
            raise InputError(
                f"{name} was fitted on the answers of another version of `{method}`, so its chances no longer hold. "
                "Fit it again with `localgen eval`"
            )

    def save(self, path: str | os.PathLike[str]) -> None:
        content = {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            "model": self._model,
            "job": self._job,
            "accept_above": self.accept_above,
            "fields": self._curve.fields,
            "field": self._curve.field_weights,
            "row": self._curve.row_weights,
        }
        Path(path).write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        if (content := _read(path)) is None:
            raise InputError(f"{os.fspath(path)} is not a calibration; `localgen eval --save-calibration` writes one")
        try:
            if content["version"] > FORMAT_VERSION:
                raise InputError(f"{os.fspath(path)} was written by a newer localgen; upgrade to use it")
            weights = [{name: _number(each) for name, each in content[part].items()} for part in ("field", "row")]
            job = {"method": content["job"]["method"], **content["job"]}
            model = {key: content["model"][key] for key in ("name", "fingerprint")}
            return cls(Curve(weights[0], weights[1], content["fields"]), job, model, _number(content["accept_above"]))
        except (KeyError, TypeError, ValueError, AttributeError):
            raise InputError(f"{os.fspath(path)} is damaged; fit the calibration again") from None


def may_replace(path: Path) -> bool:
    return not path.exists() or (path.is_file() and (not path.stat().st_size or _read(path) is not None))


def _read(path: str | os.PathLike[str]) -> dict[str, Any] | None:
    text = localgen.read_text(path)
    try:
        content = json.loads(text)
    except ValueError:
        return None
    return content if isinstance(content, dict) and content.get("format") == FORMAT else None


def _number(value: Any) -> float:
    if not math.isfinite(value):
        raise ValueError(value)
    return float(value)


class RowFlagger:
    """Gives each row of a batch job its chance, and accepts those that need no look."""

    def __init__(self, path: Path, task: Task, accept_above: float | None) -> None:
        """Refuses another job than the calibration was fitted on: its chances would be false."""
        self._path = path
        self._fit = fit = Calibration.load(path)
        self.accept_above = fit.accept_above if accept_above is None else accept_above
        self.settings = (fit._curve, self.accept_above)
        self._is_outdated = False
        facts = task.facts()
        for name in (name for name in {**fit._job, **facts} if name not in _MAY_DIFFER):
            if (theirs := fit._job.get(name, "none")) != (ours := facts.get(name, "none")):
                what = "another constraint" if name == "constraint" else f"{name}: {theirs}, and this job has {ours}"
                raise self._misfit(what)

    def check_version(self, *, is_resumed: bool) -> str | None:
        """A job that an earlier localgen started can be finished, but with no chances. Returns the warning."""
        try:
            self._fit._check_version(str(self._path))
        except InputError as error:
            if not is_resumed:
                raise
            self._is_outdated = True
            return f"{error}, and add --overwrite. This run gives its rows no chance, so each needs a look"
        return None

    def wrap(self, answerer: Answerer) -> Answerer:
        if answerer.model.fingerprint != self._fit._model["fingerprint"]:
            raise self._misfit(f"another model, {self._fit._model['name']}")

        def answer(documents: Documents) -> Outcomes:
            with contextlib.closing(answerer.answer(documents)) as outcomes:
                for outcome in outcomes:
                    chance = None if self._is_outdated else float(f"{self._fit._curve.chance(outcome):.4g}")
                    yield replace(outcome, chance_right=chance, accepted=(chance or 0) > self.accept_above)

        return replace(answerer, answer=answer)

    def _misfit(self, what: str) -> InputError:
        return InputError(f"{self._path} was fitted with {what}. Run the same job, or fit again with `localgen eval`")
