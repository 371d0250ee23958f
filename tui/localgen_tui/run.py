"""One generation, from its first token to its place in the history."""

import json
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import localgen
from localgen_tui.request import Request, Shape

FREE_TEXT_TOKENS = 512


@dataclass
class Run:
    request: Request
    text: str = ""
    reasoning: str = ""
    tokens: "list[localgen.Token]" = field(default_factory=list)
    usage: "localgen.Usage | None" = None
    ending: str = ""
    """Empty while it runs; then a finish reason, or "failed"."""
    error: str = ""
    sent: str = ""
    """The prompt as the model saw it."""
    confidence: dict[str, float] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    created: float = field(default_factory=time.time)
    picked: list[int] = field(default_factory=list)
    """The positions of the tokens that the user chose."""
    partial: object = None
    inherited: "tuple[localgen.Token, ...]" = ()
    """In a branch, the tokens before the changed one. The library reports a prefix as free, whatever it once was."""

    @property
    def has_answer(self) -> bool:
        return self.ending not in ("", "cancelled", "failed")

    @property
    def value(self) -> object:
        """The JSON value, or as much of it as there is."""
        return json.loads(self.text) if self.has_answer else self.partial

    def kind_at(self, position: int) -> str:
        return "picked" if position in self.picked else self.tokens[position].kind

    def add(self, event: "localgen.Event") -> None:
        self.text += event.text
        self.reasoning += event.reasoning
        self.partial = event.partial
        for token in event.tokens:
            position = len(self.tokens)
            self.tokens.append(self.inherited[position] if position < len(self.inherited) else token)

    def finish(self, result: "localgen.Result[Any]") -> None:
        self.text, self.reasoning = result.text, result.reasoning
        self.tokens = [*self.inherited[: len(result.tokens)], *result.tokens[len(self.inherited) :]]
        forced_before = sum(token.kind == "forced" for token in self.inherited[: len(result.tokens)])
        self.usage = replace(result.usage, forced_tokens=result.usage.forced_tokens + forced_before)
        self.confidence, self.warnings = result.confidence or {}, list(result.warnings)
        self.ending = result.finish_reason

    def branch(self, position: int, token: int) -> "Run":
        """A run that starts as this one did, but takes `token` at `position`."""
        kept = tuple(self.tokens[:position])
        request = self.request.branched([*(earlier.id for earlier in kept), token])
        picked = [*(earlier for earlier in self.picked if earlier < position), position]
        return Run(request.pin(think=self.reasoning) if self.reasoning else request, picked=picked, inherited=kept)

    def again(self) -> "Run":
        return Run(self.request, picked=self.picked, inherited=tuple(self.tokens[: max(self.picked, default=0)]))

    def unconstrained(self) -> "Run":
        """The same prompt and sampling with no constraint. It is capped, as small models can ramble for pages."""
        settings = {"temperature": 0.0, "max_tokens": FREE_TEXT_TOKENS, **self.request.settings}
        seed = {name: value for name, value in self.request.pinned.items() if name == "seed"}
        return Run(replace(self.request, shape=Shape("none"), settings=settings, pinned=seed))

    def to_record(self) -> dict[str, Any]:
        record = asdict(replace(self, tokens=[], partial=None, inherited=()))
        del record["partial"], record["inherited"]
        return {**record, "tokens": list(map(_pack, self.tokens))}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Run":
        parts = {
            "request": Request.from_record(record["request"]),
            "tokens": list(map(_unpack, record["tokens"])),
            "usage": record["usage"] and localgen.Usage(**record["usage"]),
        }
        return cls(**{**record, **parts})


def _pack(token: "localgen.Token") -> list[Any]:
    """Lists rather than objects: the traces are most of the history's size."""
    row: list[Any] = [token.id, token.text, token.kind]
    if trace := token.trace:
        sides = [
            [(one.id, one.text, one.probability, one.allowed) for one in side] for side in (trace.before, trace.after)
        ]
        row += [trace.logprob, *sides, trace.removed, trace.location]
    return row


def _unpack(row: list[Any]) -> "localgen.Token":
    number, text, kind, *traced = row
    if not traced:
        return localgen.Token(number, text, kind)
    logprob, before, after, removed, location = traced
    before, after = (tuple(localgen.Candidate(*one) for one in side) for side in (before, after))
    return localgen.Token(number, text, kind, localgen.Trace(logprob, before, after, removed, location))
