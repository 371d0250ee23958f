"""Compiles a constraint and tests a text against it, with no model."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import localgen
from localgen_tui.faults import describe
from localgen_tui.session.places import TextPosition, place_of
from localgen_tui.session.spec import ConstraintText, RunSpec, Worksheet
from localgen_tui.text import sentence

_ANY_LAYOUT = {"whitespace": "flexible", "key_order": "any", "extra_keys": True}


@dataclass(frozen=True)
class Problem:
    message: str
    place: TextPosition | None = None


@dataclass(frozen=True)
class Check:
    constraint: "localgen.Constraint[Any] | None" = None
    example: str = ""
    problem: Problem | None = None


@dataclass(frozen=True)
class Verdict:
    message: str
    level: Literal["success", "warning", "error"]
    place: TextPosition | None = None


class Checker:
    """Does one slow thing at a time, on another thread, however fast the typing."""

    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._last: tuple[ConstraintText, Mapping[str, Any], Check] | None = None
        self._newest: Worksheet | None = None

    def forget(self) -> None:
        self._last = None

    async def check(self, spec: RunSpec) -> Check:
        async with self._turn:
            return await self._check(spec)

    async def review(self, sheet: Worksheet) -> tuple[Check, Verdict | None] | None:
        """Checks the constraint and judges the sample. None if a newer review began meanwhile."""
        spec, verdict = sheet.spec, None
        self._newest = sheet
        async with self._turn:
            if self._newest is not sheet:
                return None
            found = await self._check(spec)
            if found.constraint and sheet.sample and self._newest is sheet:
                verdict = await asyncio.to_thread(judge, spec, found.constraint, sheet.sample)
        return (found, verdict) if self._newest is sheet else None

    async def _check(self, spec: RunSpec) -> Check:
        asked = spec.constraint, spec.settings
        if self._last is None or self._last[:2] != asked:
            self._last = *asked, await asyncio.to_thread(check, *asked)
        return self._last[2]


def check(written: ConstraintText, settings: Mapping[str, Any]) -> Check:
    if not written.source.strip():
        return Check()
    try:
        constraint = written.build(settings)
        return Check(constraint, constraint.example() if constraint else "")
    except localgen.ConstraintError as error:
        if error.line is not None:
            return Check(problem=Problem(str(error), (error.line - 1, (error.column or 1) - 1)))
        place = None if error.pointer is None else place_of(error.pointer, written.source)
        return Check(problem=Problem(f"line {place[0] + 1}, {error}" if place else str(error), place))
    except Exception as error:
        return Check(problem=Problem(describe(error)))


def judge_answer(spec: RunSpec, text: str) -> Verdict | None:
    constraint = check(spec.constraint, spec.settings).constraint
    return judge(spec, constraint, text) if constraint else None


def judge(spec: RunSpec, constraint: "localgen.Constraint[Any]", text: str) -> Verdict:
    written, settings = spec.constraint, spec.settings
    try:
        explanation = constraint.explain(text)
        if explanation.accepted:
            return Verdict("✓ Accepted.", "success")
        # Pasted JSON is seldom laid out as the model would write it, and that must not hide a real fault.
        if written.kind == "json_schema" and (lenient := check(written, {**settings, **_ANY_LAYOUT}).constraint):
            if lenient.accepts(text.strip()):
                message = "✓ Valid, though the model would lay it out differently."
                return Verdict(message, "warning")
            explanation = lenient.explain(text.rstrip())
    except Exception as error:
        return Verdict(f"✗ {sentence(describe(error))}", "error")
    place = (explanation.line or 1) - 1, (explanation.column or 1) - 1
    return Verdict(f"✗ {sentence(str(explanation))}", "error", place)
