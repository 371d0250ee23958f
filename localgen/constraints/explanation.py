"""Says where a text leaves a constraint, and what was expected there."""

import itertools
from dataclasses import dataclass

from localgen import kernel
from localgen.constraints.matching.compiled import CompiledGrammar, feed

_MOST_SHOWN = 12
_END = "the end of the text"


@dataclass(frozen=True)
class Explanation:
    """`offset` counts characters from 0; `line` and `column` count from 1. For an accepted text they mark its end."""

    accepted: bool
    offset: int
    line: int
    column: int
    found: str
    expected: tuple[str, ...]
    location: str  # The JSON Pointer of the schema in force, or the name of the grammar rule.

    def __bool__(self) -> bool:
        return self.accepted

    def __str__(self) -> str:
        if self.accepted:
            return "accepted"
        return f"line {self.line}, column {self.column}: {_mismatch(self)}"


@dataclass(frozen=True)
class Fault:
    """One reason why a text is not accepted. `line` and `column` count from 1."""

    reason: str
    line: int
    column: int
    option: str | None = None
    """If the schema itself allows the text, the option of `json_schema` that does not."""

    def __str__(self) -> str:
        return f"line {self.line}, column {self.column}: {self.reason}"


def fault_at(text: str, offset: int, reason: str) -> Fault:
    return Fault(reason, text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset))


def as_fault(explanation: Explanation, text: str, start: int = 0) -> Fault:
    """`explanation` is of the part of `text` that begins at `start`."""
    return fault_at(text, start + explanation.offset, _mismatch(explanation))


def _mismatch(explanation: Explanation) -> str:
    *others, last = explanation.expected
    expected = f"{', '.join(others)} or {last}" if others else last
    found = repr(explanation.found) if explanation.found else _END
    where = f" (in {explanation.location})" if explanation.location else ""
    return f"expected {expected} but found {found}{where}"


def explain(compiled: CompiledGrammar, state: kernel.MatchState, data: bytes) -> Explanation:
    start, taken = state.fork(), feed(state, data)
    before = data[:taken].decode(errors="ignore")
    if len(before.encode()) < taken:  # Back to the start of the character.
        feed(state := start, before.encode())
    rest = data[len(before.encode()) :]
    accepted = not rest and state.can_finish()
    return Explanation(
        accepted=accepted,
        offset=len(before),
        line=before.count("\n") + 1,
        column=len(before) - before.rfind("\n"),
        found=rest[:80].decode(errors="replace")[:20],
        expected=() if accepted else _expected(state),
        location="" if accepted else compiled.location(state),
    )


def _expected(state: kernel.MatchState) -> tuple[str, ...]:
    allowed = state.next_bytes()
    if len(allowed) <= _MOST_SHOWN and not set(b"012") <= set(allowed):
        names = [_continuation(state, byte) for byte in allowed]
    else:
        names = _runs(state, bytes(byte for byte in allowed if byte < 0x80))
        if allowed[-1] >= 0x80:
            names.append("a character beyond ASCII")
    names = list(dict.fromkeys(names))
    if len(names) > _MOST_SHOWN:
        names[_MOST_SHOWN:] = [f"{len(names) - _MOST_SHOWN} more"]
    return (*names, _END) if state.can_finish() else tuple(names)


def _continuation(state: kernel.MatchState, byte: int) -> str:
    ahead = state.fork()
    ahead.feed(bytes([byte]))
    text = (bytes([byte]) + ahead.forced_bytes()).decode(errors="ignore")
    return repr(text[:40]) if text else "a character beyond ASCII"


def _runs(state: kernel.MatchState, allowed: bytes) -> list[str]:
    names = []
    for _, pairs in itertools.groupby(enumerate(allowed), lambda pair: pair[1] - pair[0]):
        run = [byte for _, byte in pairs]
        if len(run) > 2:
            names.append(f"{chr(run[0])!r} to {chr(run[-1])!r}")
        else:
            names.extend(_continuation(state, byte) for byte in run)
    return names
