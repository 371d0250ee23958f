"""The settings that a person can change, described once for the form, the run and the copied code."""

import datetime
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import localgen


@dataclass(frozen=True)
class Setting:
    """`name` is the keyword in localgen's API. Only values that differ from the default are ever stored."""

    name: str
    label: str
    type: type
    hint: str = ""
    least: float = -math.inf
    most: float = math.inf
    choices: tuple[tuple[str, Any], ...] = ()
    """Labels and values; the first is the default."""

    def parse(self, text: str) -> Any:
        """The value of what was typed; None for the default."""
        if self.type is str:
            return text.replace("\\n", "\n") or None
        if not text.strip():
            return None
        if self.type is datetime.date:
            try:
                return datetime.date.fromisoformat(text.strip()).isoformat()  # As text, to be stored as JSON.
            except ValueError:
                raise localgen.InputError(f"{self.label} must be a date like 2025-12-31") from None
        try:
            value = self.type(text)
        except ValueError:
            value = math.nan
        if not self.least <= value <= self.most or value in (math.inf, -math.inf):
            noun = "a whole number" if self.type is int else "a number"
            bounds = f" from {self.least:g} to {self.most:g}" if self.most < math.inf else f", {self.least:g} or more"
            raise localgen.InputError(f"{self.label} must be {noun}{bounds if self.least > -math.inf else ''}")
        return value

    def spell(self, value: Any) -> str:
        labels = {option: label for label, option in self.choices}
        return labels[value] if value in labels else "" if value is None else str(value).replace("\n", "\\n")


def _switch(name: str, label: str, *, default: bool) -> Setting:
    choices = (("on", None), ("off", False)) if default else (("off", None), ("on", True))
    return Setting(name, label, bool, choices=choices)


def _one_of(name: str, label: str, default: str, *others: str) -> Setting:
    return Setting(name, label, str, choices=((default, None), *((other, other) for other in others)))


SAMPLING = (
    Setting("temperature", "Temperature", float, "0; free text 0.7", 0),
    Setting("seed", "Seed", int, "new each run"),
    Setting("top_k", "Top-k", int, "off", 0),
    Setting("top_p", "Top-p", float, "1", 0, 1),
    Setting("min_p", "Min-p", float, "0", 0, 1),
    Setting("repeat_penalty", "Repeat penalty", float, "1", 0.01, 100),
)
ANSWER = (
    Setting("max_tokens", "Max tokens", int, "all that fit", 1),
    Setting("stop", "Stop at", str, "text; \\n = newline"),
    Setting("think", "Think first", bool, choices=(("auto", None), ("on", True), ("off", False))),
    Setting("think_tokens", "Think tokens", int, "up to 1024", 0),
    _switch("show_schema", "Show schema", default=True),
    _switch("raw", "Raw prompt", default=False),
    _switch("deterministic", "Exact reruns", default=True),
    _switch("recover", "Recover", default=True),
)
CONSTRAINT = (
    _one_of("whitespace", "Whitespace", "inline", "indent", "compact", "flexible"),
    _one_of("key_order", "Key order", "schema", "any"),
    _switch("extra_keys", "Extra keys", default=False),
    _switch("formats", "Check formats", default=True),
    Setting("start", "Start rule", str, "root"),
)
LOADING = (
    Setting("context", "Context", int, "auto", 1),
    Setting("threads", "Threads", int, "auto", 1),
    Setting("gpu_layers", "GPU layers", int, "auto", -1),
)
EXTRACTION = (
    Setting("locale", "Locale", str, "to extract: en-GB"),
    Setting("today", "Today", datetime.date, "to extract: a date"),
)
GROUPS = {"Sampling": SAMPLING, "Answer": ANSWER + EXTRACTION, "Constraint": CONSTRAINT, "Model": LOADING}
ALL = tuple(setting for group in GROUPS.values() for setting in group)


def pick(values: Mapping[str, Any], group: tuple[Setting, ...]) -> dict[str, Any]:
    return {setting.name: values[setting.name] for setting in group if setting.name in values}


def summary(values: Mapping[str, Any]) -> str:
    return " · ".join(f"{one.label.lower()} {one.spell(values[one.name])}" for one in ALL if one.name in values)
