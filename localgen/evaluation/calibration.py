"""From a model's raw confidence to the chance that its answer is right, fitted on labelled rows."""

import contextlib
import json
import math
import os
from collections.abc import Collection, Container, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import localgen
from localgen import InputError
from localgen.batch import Answerer, Question, outcome_of
from localgen.batch.answering import RowPrompt, label_outcome
from localgen.batch.columns import child_pointer
from localgen.batch.rows import RowOutcome
from localgen.evaluation import logistic
from localgen.evaluation.marking import Marks, pairs_of
from localgen.evaluation.setups import job_facts

FORMAT = "localgen-calibration"
FORMAT_VERSION = 1
ACCEPT_ABOVE = 0.85

_LABEL = "label "
_MAY_DIFFER = ("deterministic", "max_tokens", "seed", "today")  # Between the fit and a later job.

Case = tuple[RowOutcome, Marks]


@dataclass(frozen=True)
class Curve:
    """Two regressions: each field's chance from its raw confidence, and the row's from the product of its fields'."""

    field_weights: dict[str, float]
    row_weights: dict[str, float]
    fields: list[str] | None
    """The keys that were labelled, or None if the answer was as a whole."""

    @classmethod
    def fit(cls, cases: Sequence[Case], fields: list[str] | None, labels: Collection[str]) -> Self:
        """Each of the job's `labels` gets an offset, since some draw the texts of others and some are always right."""
        names = {_LABEL + label for label in labels}
        parts = [
            (features, is_right(marks, key))
            for outcome, marks in cases
            for key, features in _fields(outcome, fields, names)
        ]
        curve = cls(logistic.fit([each for each, _ in parts], [each for _, each in parts], _field_prior), {}, fields)
        if len(parts) == len(cases):
            return curve
        # Fields go wrong together, so a row is right more often than the product says.
        rows = [_row_features(curve.field_chances(outcome).values()) for outcome, _ in cases]
        return replace(curve, row_weights=logistic.fit(rows, [not marks.errors for _, marks in cases], _row_prior))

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


def raw_confidence(outcome: RowOutcome, pointer: str = "") -> float:
    """Where a list or an object has none of its own, that of its members together."""
    known = outcome.confidence or {}
    if pointer in known:
        return known[pointer]
    below = [key for key in known if key.startswith(pointer + "/")]
    return math.prod(known[key] for key in below if key.rpartition("/")[0] not in below)


def _fields(
    outcome: RowOutcome, labelled: Collection[str] | None, offsets: Container[str]
) -> Iterator[tuple[str | None, dict[str, float]]]:
    members: dict[str | None, Any] = {}
    if isinstance(outcome.value, dict):
        members = {key: value for key, value in outcome.value.items() if labelled is None or key in labelled}
    for key, value in (members or {None: outcome.value}).items():
        pointer = "" if key is None else child_pointer("", key)
        state = "filled" if any(pairs_of(value)) else "empty"
        features = {state: 1.0, f"{state} slope": logistic.logit(raw_confidence(outcome, pointer))}
        if isinstance(value, str) and _LABEL + value in offsets:
            features[_LABEL + value] = 1.0
        yield key, features | ({f"{state} {pointer}": 1.0} if pointer else {})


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
        if self._job["method"] == "classify":
            odds = result if isinstance(result, dict) else result.value
            return self._curve.chance(label_outcome(odds, multiple="multiple" in self._job))
        if isinstance(result, dict) or result.confidence is None:
            raise InputError(f"this calibration needs a result of `{self._job['method']}` with confidence=True")
        return self._curve.chance(outcome_of(result, with_evidence=False))

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_text(json.dumps(self._content(), indent=2) + "\n", encoding="utf-8")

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

    def _content(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            "model": self._model,
            "job": self._job,
            "accept_above": self.accept_above,
            "fields": self._curve.fields,
            "field": self._curve.field_weights,
            "row": self._curve.row_weights,
        }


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

    def __init__(self, path: Path, question: Question, accept_above: float | None) -> None:
        """Refuses another job than the calibration was fitted on: its chances would be false."""
        self._path = path
        self._fit = fit = Calibration.load(path)
        self.accept_above = fit.accept_above if accept_above is None else accept_above
        self.settings = (fit._curve, self.accept_above)
        facts = job_facts(question)
        for name in (name for name in {**fit._job, **facts} if name not in _MAY_DIFFER):
            if (theirs := fit._job.get(name, "none")) != (ours := facts.get(name, "none")):
                what = "another constraint" if name == "constraint" else f"{name}: {theirs}, and this job has {ours}"
                raise self._misfit(what)

    def wrap(self, answerer: Answerer) -> Answerer:
        if answerer.model.fingerprint != self._fit._model["fingerprint"]:
            raise self._misfit(f"another model, {self._fit._model['name']}")

        def answer(prompts: Iterable[RowPrompt]) -> Generator[RowOutcome, None, None]:
            with contextlib.closing(answerer.answer(prompts)) as outcomes:
                for outcome in outcomes:
                    chance = self._fit._curve.chance(outcome)
                    yield replace(outcome, chance_right=float(f"{chance:.4g}"), accepted=chance > self.accept_above)

        return replace(answerer, answer=answer)

    def _misfit(self, what: str) -> InputError:
        return InputError(f"{self._path} was fitted with {what}. Run the same job, or fit again with `localgen eval`")
