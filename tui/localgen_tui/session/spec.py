"""Everything that decides an answer: enough to run it, store it, and write it as code."""

import contextlib
import re
from collections.abc import Container, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import localgen
from localgen_tui.session import settings

KINDS = {"json_schema": "JSON Schema", "regex": "Regex", "choice": "Choice", "grammar": "GBNF", "none": "None"}
SUFFIXES = {"json_schema": ".json", "regex": ".regex", "choice": ".choice", "grammar": ".gbnf", "none": ".txt"}

Turns = tuple[tuple[str, str], ...]
"""A conversation, as pairs of message and answer."""

_CERTAIN = 1e6
_REFERENCE_TO_FILE = re.compile(r"""\$ref["']?\s*+:\s*+["']?+[^#]""")


@dataclass(frozen=True)
class ConstraintText:
    """A constraint as it is written. `kind` is the name of the function in localgen that builds it, or "none"."""

    kind: str = "json_schema"
    source: str = ""
    name: str = ""
    path: str = ""
    stamp: str = field(default="", compare=False)
    """Tells whether the file has changed since it was read."""

    @property
    def title(self) -> str:
        return self.name or ("free text" if self.kind == "none" else KINDS[self.kind])

    def argument(self) -> str | list[str] | Path:
        if self.kind == "choice":
            return list(dict.fromkeys(line for line in self.source.split("\n") if line.strip()))
        if self.kind == "regex":
            return self.source.rstrip("\n")
        if self.kind == "json_schema" and self.path and _REFERENCE_TO_FILE.search(self.source):
            # Only a schema given as a path can refer to the files beside it.
            with contextlib.suppress(localgen.InputError):
                if localgen.read_text(self.path).strip() == self.source.strip():
                    return Path(self.path)
        return self.source

    def options(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return settings.pick(values, {"json_schema": settings.SCHEMA, "grammar": settings.GRAMMAR}.get(self.kind, ()))

    def build(self, values: Mapping[str, Any]) -> "localgen.Constraint[Any] | None":
        if self.kind == "none":
            return None
        constraint: localgen.Constraint[Any] = getattr(localgen, self.kind)(self.argument(), **self.options(values))
        return constraint


@dataclass(frozen=True)
class RunSpec:
    constraint: ConstraintText = ConstraintText()
    prompt: str = ""
    system: str = ""
    turns: Turns = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    model: str = ""
    """Empty for the default model."""
    pinned: Mapping[str, Any] = field(default_factory=dict)
    """Options that come from a run rather than from the form: its seed, and a branch's prefix and thought."""

    def pin(self, **options: Any) -> "RunSpec":
        return replace(self, pinned={**self.pinned, **options})

    def branched(self, prefix: list[int], end_tokens: Container[int] = ()) -> "RunSpec":
        """A prefix cannot hold an end token, so a last one is made certain instead."""
        pinned = {name: value for name, value in self.pinned.items() if name not in ("prefix", "logit_bias")}
        if prefix and prefix[-1] in end_tokens:
            pinned["logit_bias"], prefix = {prefix[-1]: _CERTAIN}, prefix[:-1]
        return replace(self, pinned={**pinned, "prefix": prefix} if prefix else pinned)

    def asks_the_same(self, other: "RunSpec") -> bool:
        """Whether the editors would look the same for both."""
        return replace(self, model="", pinned={}) == replace(other, model="", pinned={})

    def messages(self) -> list[dict[str, str]]:
        texts = [*(text for turn in self.turns for text in turn), self.prompt]
        return [{"role": "assistant" if index % 2 else "user", "content": text} for index, text in enumerate(texts)]

    def model_input(self) -> str | list[dict[str, str]]:
        return self.messages() if self.turns else self.prompt

    def load_options(self) -> dict[str, Any]:
        return settings.pick(self.settings, settings.LOADING)

    def generate_options(self) -> dict[str, Any]:
        options = {"system": self.system} if self.system.strip() else {}
        chosen = {**options, **settings.pick(self.settings, settings.SAMPLING + settings.ANSWER), **self.pinned}
        # Unlike the API, the workbench is deterministic unless told otherwise, so that history can rerun exactly.
        return {**chosen, "deterministic": True} if chosen.pop("deterministic", True) else chosen


@dataclass(frozen=True)
class Worksheet:
    """What is in the editors. The screen calls it a draft."""

    spec: RunSpec
    other_constraints: tuple[ConstraintText, ...] = ()
    """What was typed under the constraint editor's other tabs."""
    sample: str = ""
    unsaved: bool = False
    """Whether it held edits that were never run when it was stored."""
