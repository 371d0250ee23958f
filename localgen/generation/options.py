"""The options that every generating call takes, their defaults and their checks."""

import difflib
import math
import numbers
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, TypedDict

import numpy as np

from localgen.errors import GenerationError

VARIED_TEMPERATURE = 0.7
MAX_STOPS = 64


class Options(TypedDict, total=False):
    """Keyword arguments of `generate` and its relatives. None always stands for the default."""

    max_tokens: int | None
    """For reasoning and answer together. Default: all that the context leaves."""
    temperature: float | None
    """Default: 0 under a constraint; 0.7 for free text and for `samples`."""
    top_k: int | None
    top_p: float | None
    min_p: float | None
    repeat_penalty: float | None
    presence_penalty: float | None
    frequency_penalty: float | None
    logit_bias: Mapping[int, float] | None
    seed: int | None
    """Default: a new one, reported in the result."""
    stop: str | Sequence[str] | None
    """Under a constraint, a stop string counts only where the text before it is a whole, valid answer."""
    system: str | None
    raw: bool | None
    """Give the prompt string to the model as it is, with no chat template."""
    show_schema: bool | None
    """Describe the constraint to the model. Default: yes, unless `raw`."""
    think: bool | str | None
    """Default: thinking models think. True makes other models write a free draft first. A string is the thought."""
    think_tokens: int | None
    """The most tokens of reasoning. Default: half of the budget, and at most 1,024."""
    prefix: Sequence[int] | None
    """Token ids that the answer starts with."""
    trace: bool | None
    confidence: bool | None
    speculate: bool | None
    """Guess tokens from the prompt and check them in one pass. Default: yes. It changes only the speed."""
    deterministic: bool | None
    """Run alone and from an empty cache, so that a seed repeats exactly."""
    cancel: threading.Event | None


@dataclass(frozen=True)
class Settings:
    """`Options`, checked and with the defaults filled in."""

    max_tokens: int | None = None
    temperature: float = 0.0
    top_k: int = 0
    top_p: float = 1.0
    min_p: float = 0.0
    repeat_penalty: float = 1.0
    presence_penalty: float = 0.0
    frequency_penalty: float = 0.0
    logit_bias: Mapping[int, float] = field(default_factory=dict)
    seed: int | None = None
    stop: tuple[str, ...] = ()
    system: str | None = None
    raw: bool = False
    show_schema: bool = True
    think: bool | str | None = None
    think_tokens: int | None = None
    prefix: tuple[int, ...] = ()
    trace: bool = False
    confidence: bool = False
    speculate: bool = True
    deterministic: bool = False
    cancel: threading.Event | None = None


_WHOLE_NUMBERS = {"max_tokens": (1, None), "top_k": (0, 2**31 - 1), "think_tokens": (0, None), "seed": (None, None)}
_NUMBERS = {
    "temperature": (0, 1e6),
    "top_p": (0, 1),
    "min_p": (0, 1),
    "repeat_penalty": (0.01, 100),
    "presence_penalty": (-100, 100),
    "frequency_penalty": (-100, 100),
}
_SWITCHES = ("raw", "show_schema", "trace", "confidence", "speculate", "deterministic")


def read_options(options: Mapping[str, Any], vocabulary_size: int, *, varied: bool) -> Settings:
    """`varied` says whether the default is to sample, rather than to take the likeliest token."""
    known = [item.name for item in fields(Settings)]
    for name in options:
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            raise GenerationError(f"there is no option {name!r}" + (f"; did you mean {close[0]!r}?" if close else ""))
    given = {name: value for name, value in options.items() if value is not None}
    for name, value in given.items():
        if name in _WHOLE_NUMBERS:
            given[name] = whole_number(name, value, *_WHOLE_NUMBERS[name])
        elif name in _NUMBERS:
            given[name] = _number(name, value, *_NUMBERS[name])
        elif name in _SWITCHES and not isinstance(value, int | np.bool_):  # "false" would turn it on.
            raise GenerationError(f"{name} must be True or False, not {value!r:.40}")
    given["stop"] = _stop_strings(given.get("stop", ()))
    _expect("prefix", given.get("prefix", ()), Iterable, "a list of token ids")
    _expect("logit_bias", given.get("logit_bias", {}), Mapping, "a mapping from token ids to numbers")
    _expect("system", given.get("system", ""), str, "a string")
    _expect("think", given.get("think", False), (bool, str), "True, False or a string")
    if "cancel" in given and not hasattr(given["cancel"], "is_set"):
        raise GenerationError("cancel must be a threading.Event")
    last = vocabulary_size - 1
    given["prefix"] = tuple(whole_number("a token of prefix", token, 0, last) for token in given.get("prefix", ()))
    given["logit_bias"] = {
        whole_number("a token of logit_bias", token, 0, last): _number("a bias", bias, -math.inf, 1e6)
        for token, bias in given.get("logit_bias", {}).items()
    }
    given.setdefault("temperature", VARIED_TEMPERATURE if varied else 0.0)
    given.setdefault("show_schema", not given.get("raw"))
    return Settings(**given)


def whole_number(name: str, value: Any, least: int | None, most: int | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise GenerationError(f"{name} must be a whole number, not {value!r}")
    number = int(value)
    if least is not None and number < least:
        raise GenerationError(f"{name} must be at least {least}, not {number}")
    if most is not None and number > most:
        raise GenerationError(f"{name} must be at most {most}, not {number}")
    return number


def _number(name: str, value: Any, least: float, most: float) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not (value <= most and not value < least):
        raise GenerationError(f"{name} must be a number from {least:g} to {most:g}, not {value!r}")
    return -1e300 if value < -1e300 else float(value)


def _stop_strings(value: Any) -> tuple[str, ...]:
    _expect("stop", value, Iterable, "a string or a list of strings")
    stops = (value,) if isinstance(value, str) else tuple(value)
    if not all(isinstance(stop, str) and stop for stop in stops):
        raise GenerationError("each stop string must be a string with at least one character")
    if len(stops) > MAX_STOPS:
        raise GenerationError(f"there are {len(stops)} stop strings; the limit is {MAX_STOPS}")
    return stops


def _expect(name: str, value: Any, kind: type | tuple[type, ...], description: str) -> None:
    if not isinstance(value, kind):
        raise GenerationError(f"{name} must be {description}, not {type(value).__name__}")
