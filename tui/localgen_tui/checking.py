"""Compiles a constraint and tests a text against it, with no model. It can be slow, so call it from a thread."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import localgen
from localgen_tui.faults import describe
from localgen_tui.places import Place, place_of
from localgen_tui.request import Shape
from localgen_tui.text import sentence

_ANY_LAYOUT = {"whitespace": "flexible", "key_order": "any", "extra_keys": True}


@dataclass(frozen=True)
class Problem:
    message: str
    place: Place | None = None


@dataclass(frozen=True)
class Check:
    constraint: "localgen.Constraint[Any] | None" = None
    example: str = ""
    problem: Problem | None = None


@dataclass(frozen=True)
class Verdict:
    message: str
    style: str
    place: Place | None = None


def check(shape: Shape, settings: Mapping[str, Any]) -> Check:
    if not shape.source.strip():
        return Check()
    try:
        constraint = shape.build(settings)
        return Check(constraint, constraint.example() if constraint else "")
    except localgen.ConstraintError as error:
        if error.line is not None:
            return Check(problem=Problem(str(error), (error.line - 1, (error.column or 1) - 1)))
        place = None if error.pointer is None else place_of(error.pointer, shape.source)
        return Check(problem=Problem(f"line {place[0] + 1}, {error}" if place else str(error), place))
    except Exception as error:
        return Check(problem=Problem(describe(error)))


def judge(shape: Shape, settings: Mapping[str, Any], constraint: "localgen.Constraint[Any]", text: str) -> Verdict:
    try:
        explanation = constraint.explain(text)
        if explanation.accepted:
            return Verdict("✓ Accepted.", "$text-success")
        # Pasted JSON is seldom laid out as the model would write it, and that must not hide a real fault.
        if shape.kind == "json_schema" and (lenient := check(shape, {**settings, **_ANY_LAYOUT}).constraint):
            if lenient.accepts(text.strip()):
                message = "✓ Valid, though the model would lay it out differently."
                return Verdict(message, "$text-warning")
            explanation = lenient.explain(text.rstrip())
    except Exception as error:
        return Verdict(f"✗ {sentence(describe(error))}", "$text-error")
    place = (explanation.line or 1) - 1, (explanation.column or 1) - 1
    return Verdict(f"✗ {sentence(str(explanation))}", "$text-error", place)
