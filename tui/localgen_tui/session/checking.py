"""Compiles a constraint and tests a text against it, with no model."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import localgen
from localgen_tui.faults import describe
from localgen_tui.session.places import TextPosition, place_of
from localgen_tui.session.schema_meaning import Field, fields, is_shorthand
from localgen_tui.session.spec import ConstraintText, RunSpec, Worksheet
from localgen_tui.text import sentence

_MOST_FAULTS = 10


@dataclass(frozen=True)
class Problem:
    message: str
    place: TextPosition | None = None


@dataclass(frozen=True)
class Check:
    constraint: "localgen.Constraint[Any] | None" = None
    example: str = ""
    problem: Problem | None = None
    fields: tuple[Field, ...] = ()
    """What the text means, if it is shorthand."""
    files: tuple[Path, ...] = ()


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
        self.referenced_files: tuple[Path, ...] = ()
        """Those of the last constraint that compiled, since a fault may be in one of them."""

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
                verdict = await asyncio.to_thread(judge, found.constraint, sheet.sample)
        return (found, verdict) if self._newest is sheet else None

    async def _check(self, spec: RunSpec) -> Check:
        asked = spec.constraint, spec.settings
        if self._last is None or self._last[:2] != asked:
            self._last = *asked, (found := await asyncio.to_thread(check, *asked))
            self.referenced_files = found.files if found.constraint else self.referenced_files
        return self._last[2]


def check(written: ConstraintText, settings: Mapping[str, Any]) -> Check:
    if not written.source.strip():
        return Check()
    try:
        if (constraint := written.build(settings)) is None:
            return Check()
        schema = constraint.schema
        meaning = tuple(fields(schema)) if isinstance(schema, dict) and is_shorthand(written.source, schema) else ()
        files = constraint.referenced_files if written.path else ()
        return Check(constraint, constraint.example(), fields=meaning, files=files)
    except localgen.ConstraintError as error:
        if error.line is not None:
            return Check(problem=Problem(str(error), (error.line - 1, (error.column or 1) - 1)))
        place = None if error.pointer is None else place_of(error.pointer, written.source)
        return Check(problem=Problem(f"line {place[0] + 1}, {error}" if place else str(error), place))
    except Exception as error:
        return Check(problem=Problem(describe(error)))


def judge_answer(spec: RunSpec, text: str) -> Verdict | None:
    constraint = check(spec.constraint, spec.settings).constraint
    return judge(constraint, text) if constraint else None


def judge(constraint: "localgen.Constraint[Any]", text: str) -> Verdict:
    try:
        faults = constraint.faults(text)
    except Exception as error:
        return Verdict(f"✗ {sentence(describe(error))}", "error")
    if not faults:
        return Verdict("✓ Accepted.", "success")
    if faults[0].option:
        return Verdict("\n".join(f"✓ {fault.reason.capitalize()}." for fault in faults), "warning")
    several_lines = "\n" in text.strip()
    lines = [f"✗ {fault.reason}" + f" (line {fault.line})" * several_lines for fault in faults[:_MOST_FAULTS]]
    return Verdict("\n".join(lines), "error", (faults[0].line - 1, faults[0].column - 1))
