"""One generation, from its first token to its place in the history."""

import json
import time
from dataclasses import dataclass, field, replace
from typing import Any

import localgen
from localgen_tui.session.spec import ConstraintText, RunSpec

FREE_TEXT_TOKENS = 512


@dataclass
class TracedRun:
    spec: RunSpec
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
    """About the constraint."""
    answer_warnings: list[str] = field(default_factory=list)
    created: float = field(default_factory=time.time)
    picked: list[int] = field(default_factory=list)
    """The positions of the tokens that the user chose."""
    partial: object = None
    inherited: "tuple[localgen.Token, ...]" = ()
    """In a branch, the tokens before the changed one. The API reports a prefix as free, whatever it once was."""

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
        self.confidence = result.confidence or {}
        self.answer_warnings = list(result.answer_warnings)
        self.warnings = [warning for warning in result.warnings if warning not in result.answer_warnings]
        self.ending = result.finish_reason

    def branch(self, position: int, token: int) -> "TracedRun":
        """A run that starts as this one did, but takes `token` at `position`."""
        kept = tuple(self.tokens[:position])
        spec = self.spec.branched([*(earlier.id for earlier in kept), token])
        picked = [*(earlier for earlier in self.picked if earlier < position), position]
        return TracedRun(spec.pin(think=self.reasoning) if self.reasoning else spec, picked=picked, inherited=kept)

    def again(self) -> "TracedRun":
        return TracedRun(self.spec, picked=self.picked, inherited=tuple(self.tokens[: max(self.picked, default=0)]))

    def move_to(self, model: str) -> None:
        if model != self.spec.model:  # Token ids mean nothing to another model.
            self.spec, self.inherited, self.picked = replace(self.spec.branched([]), model=model), (), []

    def unconstrained(self) -> "TracedRun":
        """The same prompt and sampling with no constraint. It is capped, as small models can ramble for pages."""
        settings = {"temperature": 0.0, "max_tokens": FREE_TEXT_TOKENS, **self.spec.settings}
        seed = {name: value for name, value in self.spec.pinned.items() if name == "seed"}
        return TracedRun(replace(self.spec, constraint=ConstraintText("none"), settings=settings, pinned=seed))
