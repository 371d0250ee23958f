"""Compiles a constraint and tests a text against it, with no model. It can be slow, so call it from a thread."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import localgen
from localgen_tui.faults import describe
from localgen_tui.places import Place, place_of
from localgen_tui.request import Shape


@dataclass(frozen=True)
class Problem:
    message: str
    place: Place | None = None


@dataclass(frozen=True)
class Check:
    constraint: "localgen.Constraint[Any] | None" = None
    example: str = ""
    problem: Problem | None = None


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


def test(constraint: "localgen.Constraint[Any]", text: str) -> Problem | None:
    """Why the text is rejected, or None if it is accepted."""
    try:
        explanation = constraint.explain(text)
    except Exception as error:
        return Problem(describe(error))
    if explanation.accepted:
        return None
    return Problem(str(explanation), ((explanation.line or 1) - 1, (explanation.column or 1) - 1))
