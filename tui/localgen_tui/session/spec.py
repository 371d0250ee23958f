"""Everything that decides an answer: enough to run it, store it, and write it as code."""

import contextlib
from collections.abc import Container, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import localgen
from localgen_tui.session import settings

KINDS = localgen.constraint_kinds()
LABELS = {name: kind.title[0].upper() + kind.title[1:] for name, kind in KINDS.items()}
LABELS |= {"grammar": "GBNF", "lark": "Lark", "none": "None"}

Turns = tuple[tuple[str, str], ...]
"""A conversation, as pairs of message and answer."""

_CERTAIN = 1e6


@dataclass(frozen=True)
class ConstraintText:
    """A constraint as it is written. `kind` is a key of `KINDS`, or "none"."""

    kind: str = "json_schema"
    source: str = ""
    name: str = ""
    path: str = ""
    stamp: str = field(default="", compare=False)
    """A digest of the text that its file had when it was last read or written."""

    @property
    def title(self) -> str:
        return self.name or ("free text" if self.kind == "none" else LABELS[self.kind])

    def argument(self, values: Mapping[str, Any]) -> str | list[str] | Path:
        """What the kind's function is given. It compiles, so it can be slow."""
        try:
            KINDS[self.kind].build(self.source, **self.options(values))
        except localgen.ConstraintError as error:
            if self._path_may_mend(error):
                return Path(self.path)
        return KINDS[self.kind].argument(self.source)

    def options(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {name: values[name] for name in KINDS[self.kind].options if name in values} if self.kind in KINDS else {}

    def build(self, values: Mapping[str, Any]) -> "localgen.Constraint[Any] | None":
        if (kind := KINDS.get(self.kind)) is None:
            return None
        try:
            return kind.build(self.source, **self.options(values))
        except localgen.ConstraintError as error:
            if not self._path_may_mend(error):
                raise
        return kind.build(Path(self.path), **self.options(values))

    def _path_may_mend(self, error: localgen.ConstraintError) -> bool:
        """Only a schema given as a path can refer to the files beside it. The file must hold this very text."""
        with contextlib.suppress(localgen.InputError):
            if self.path and error.pointer is not None:
                return localgen.read_text(self.path).strip() == self.source.strip()
        return False


def suffix_of(kind: str) -> str:
    return KINDS[kind].suffixes[0] if kind in KINDS else ".txt"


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
