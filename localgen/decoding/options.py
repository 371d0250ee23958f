"""The options that every generating call takes, their defaults and their checks."""

import contextlib
import difflib
import math
import numbers
import os
import re
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from localgen.errors import GenerationError
from localgen.runtime.sampler_settings import SamplerSettings, within

if TYPE_CHECKING:
    from localgen.documents.picture_input import Picture

VARIED_TEMPERATURE = 0.7
MAX_STOPS = 64
_THOUGHT_SAMPLING = {"temperature": 0.6, "top_p": 0.95}  # What the model cards of Qwen3 and DeepSeek-R1 advise.
_URL = re.compile(r"data:|https?://", re.IGNORECASE)
_SET_BY_LOCALGEN = ("messages", "add_generation_prompt")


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
    examples: Iterable[Any] | os.PathLike[str] | None
    """(text, answer) pairs, or the Path of a JSON Lines or CSV file of them. Of many, the nearest are shown."""
    images: Sequence[Any] | os.PathLike[str] | None
    """For a vision model: paths, files' bytes or PIL images. They go before the user's last words."""
    raw: bool | None
    """Give the prompt string to the model as it is, with no chat template."""
    show_schema: bool | None
    """Describe the constraint to the model. Default: yes, unless `raw`."""
    think: bool | str | None
    """Default: thinking models think. True makes other models reason in plain text first. A string is the thought."""
    think_tokens: int | None
    """The most tokens of reasoning. Default: half of the budget, and at most 1,024."""
    template_variables: Mapping[str, Any] | None
    """For the chat template, such as `{"reasoning_effort": "low"}`."""
    continue_message: bool | None
    """Go on with the last message, which is the assistant's, rather than start another."""
    prefix: Sequence[int] | None
    """Token ids that the answer starts with."""
    trace: bool | None
    trace_candidates: int | None
    """How many tokens a trace lists before the mask, and after it. Default: 8."""
    confidence: bool | None
    speculate: bool | None
    """Guess tokens from the prompt and check them in one pass. Default: yes. It changes only the speed."""
    recover: bool | None
    """Keep the mask from making the answer wrong, and warn where it overrules the model. Default: yes."""
    deterministic: bool | None
    """Segment alone and from an empty cache, so that a seed repeats exactly."""
    cancel: threading.Event | None


@dataclass(frozen=True)
class Settings(SamplerSettings):
    """`Options`, checked and with the defaults filled in. A field's type and range say how its option is checked."""

    max_tokens: int | None = within(1, None, default=None)
    logit_bias: Mapping[int, float] = field(default_factory=dict)
    seed: int | None = within(None, None, default=None)
    stop: tuple[str, ...] = ()
    system: str | None = None
    examples: Iterable[Any] | os.PathLike[str] | None = None
    images: "tuple[Picture, ...]" = ()
    raw: bool = False
    show_schema: bool = True
    think: bool | str | None = None
    think_tokens: int | None = within(0, None, default=None)
    template_variables: Mapping[str, Any] = field(default_factory=dict)
    continue_message: bool = False
    prefix: tuple[int, ...] = ()
    trace: bool = False
    trace_candidates: int = within(1, 100, default=8)
    confidence: bool = False
    speculate: bool = True
    recover: bool = True
    deterministic: bool = False
    cancel: threading.Event | None = None


_FIELDS = {item.name: item for item in fields(Settings)}


def read_options(options: Mapping[str, Any], vocabulary_size: int, *, varied: bool) -> Settings:
    """`varied` says whether the default is to sample, rather than to take the likeliest token."""
    given: dict[str, Any] = {}
    for name, value in options.items():
        try:
            if name not in _FIELDS:
                hint = "".join(f"; did you mean {close!r}?" for close in difflib.get_close_matches(name, _FIELDS, n=1))
                raise GenerationError(f"there is no option {name!r}{hint}")
            if value is not None:
                given[name] = _checked(name, value, last_token=vocabulary_size - 1)
        except GenerationError as error:
            error.option = name
            raise
    given.setdefault("temperature", VARIED_TEMPERATURE if varied else 0.0)
    given.setdefault("show_schema", not given.get("raw"))
    return Settings(**given)


def for_thought(settings: Settings, options: Mapping[str, Any], published: Mapping[str, float]) -> Settings:
    """A greedy thought tends to loop, so the publisher's settings fill in what `options` leave out."""
    advised: dict[str, Any] = dict(_THOUGHT_SAMPLING)
    for name, value in published.items():
        with contextlib.suppress(GenerationError):  # Such as a top_k of -1, for none.
            advised[name] = _checked(name, value, last_token=0)
    return replace(settings, **{name: value for name, value in advised.items() if options.get(name) is None})


def _checked(name: str, value: Any, last_token: int) -> Any:
    item = _FIELDS[name]
    if limits := item.metadata.get("range"):
        return (_number if item.type is float else whole_number)(name, value, *limits)
    if item.type is bool and not isinstance(value, int | np.bool_):  # "false" would turn it on.
        raise GenerationError(f"{name} must be True or False, not {value!r:.40}")
    match name:
        case "stop":
            return _stop_strings(value)
        case "prefix":
            _expect(name, value, Iterable, "a list of token ids")
            return tuple(whole_number("a token of prefix", token, 0, last_token) for token in value)
        case "logit_bias":
            _expect(name, value, Mapping, "a mapping from token ids to numbers")
            return {
                whole_number("a token of logit_bias", token, 0, last_token): _number("a bias", bias, -math.inf, 1e6)
                for token, bias in value.items()
            }
        case "template_variables":
            _expect(name, value, Mapping, "a mapping from names to values")
            for key in value:
                if not isinstance(key, str) or key in _SET_BY_LOCALGEN:
                    raise GenerationError(f"template_variables cannot set {key!r:.40}")
            return dict(value)
        case "examples":
            _expect(name, value, (Iterable, os.PathLike), "a list of (text, value) pairs or a pathlib.Path")
        case "images":
            return _pictures(value)
        case "system":
            _expect(name, value, str, "a string")
        case "think":
            _expect(name, value, (bool, str), "True, False or a string")
        case "cancel" if not hasattr(value, "is_set"):
            raise GenerationError("cancel must be a threading.Event")
    return value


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


def _pictures(value: Any) -> "tuple[Picture, ...]":
    from localgen.documents.picture_input import Picture

    given = value if isinstance(value, list | tuple) else [value]
    named = (Path(each) if isinstance(each, str) and not _URL.match(each) else each for each in given)
    return tuple(Picture.of(each, f"images[{index}]") for index, each in enumerate(named))


def _expect(name: str, value: Any, kind: type | tuple[type, ...], description: str) -> None:
    if not isinstance(value, kind):
        raise GenerationError(f"{name} must be {description}, not {type(value).__name__}")
