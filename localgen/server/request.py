"""Reads a chat completion request. Each parameter is honoured, refused, or known to leave the answer alone."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from localgen.server.conversation import Turns, read_conversation
from localgen.server.errors import ApiError
from localgen.server.fields import Fields
from localgen.server.formats import Format, read_format
from localgen.server.tools import Toolbox, read_tools

MOST_CHOICES = 16
MOST_TOP_LOGPROBS = 8  # As many as a trace holds.
_SAMPLING = (
    "temperature",
    "top_k",
    "top_p",
    "min_p",
    "repeat_penalty",
    "presence_penalty",
    "frequency_penalty",
)
_WITHOUT_EFFECT = (
    "user",
    "metadata",
    "store",
    "service_tier",
    "safety_identifier",
    "prediction",
    "prompt_cache_key",
    "prompt_cache_retention",
    "cache_prompt",
)
_THINK_TOKENS = {"minimal": 64, "low": 256, "medium": 1024, "high": 4096}
_VARIED_TEMPERATURE = 0.7


@dataclass(frozen=True)
class ChatRequest:
    turns: Turns
    format: Format | None
    toolbox: Toolbox | None
    options: dict[str, Any]
    """For `Model.stream`, which checks their ranges."""
    choices: int
    top_logprobs: int | None
    """None when no log-probabilities are wanted."""
    stream: bool
    stream_usage: bool


def read_request(body: bytes, model_names: Sequence[str], *, model_thinks: bool) -> ChatRequest:
    try:
        return _read(Fields(_parse(body)), model_names, model_thinks)
    except RecursionError:
        raise ApiError("the request body is nested too deeply", code="invalid_json") from None


def check_model_name(name: str, model_names: Sequence[str]) -> None:
    """The name is only ever compared, so it cannot make the server read or fetch anything."""
    if name.lower() not in ("", "default", *map(str.lower, model_names)):
        message = f"this server runs only the model {model_names[0]!r}, not {name!r}; --alias gives it another name"
        raise ApiError(message, status=404, param="model", code="model_not_found")


def _parse(body: bytes) -> object:
    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"{constant} is not a JSON number")

    try:
        return json.loads(body, parse_constant=refuse)
    except ValueError as error:
        raise ApiError(f"the request body is not valid JSON: {error}", code="invalid_json") from None


def _read(request: Fields, model_names: Sequence[str], model_thinks: bool) -> ChatRequest:
    check_model_name(request.optional("model", str) or "", model_names)
    turns = read_conversation(request)
    choices = request.count("n", 1, MOST_CHOICES) or 1
    top_logprobs = _top_logprobs(request)
    options = _options(request) | _thinking(request, model_thinks)
    if choices > 1:
        options.setdefault("temperature", _VARIED_TEMPERATURE)
    stream = request.optional("stream", bool) or False
    stream_options = request.child("stream_options")
    stream_usage = stream_options.optional("include_usage", bool) or False
    stream_options.finish("include_obfuscation")
    request.one_of("modalities", ["text"])
    request.one_of("verbosity", "medium")
    answer_format, toolbox = read_format(request), read_tools(request)
    request.finish(*_WITHOUT_EFFECT)
    return ChatRequest(turns, answer_format, toolbox, options, choices, top_logprobs, stream, stream_usage)


def _options(request: Fields) -> dict[str, Any]:
    options = {name: request.take(name) for name in _SAMPLING}
    options |= {name: request.optional(name, bool) for name in ("show_schema", "deterministic", "recover")}
    options["seed"] = request.optional("seed", int)
    limits = [request.count(name, 1, 2**53) for name in ("max_tokens", "max_completion_tokens")]
    options["max_tokens"] = min(filter(None, limits), default=None)
    options["stop"] = request.take("stop")
    if not isinstance(options["stop"], str | list | None):
        raise request.refusal("stop", "must be a string or an array of strings", "invalid_type")
    biases = request.optional("logit_bias", dict) or {}
    try:
        options["logit_bias"] = {int(token): bias for token, bias in biases.items()} or None
    except ValueError:
        raise request.refusal("logit_bias", "must have token ids as its keys") from None
    return {name: value for name, value in options.items() if value is not None}


def _thinking(request: Fields, model_thinks: bool) -> dict[str, Any]:
    effort = request.one_of("reasoning_effort", "none", *(_THINK_TOKENS if model_thinks else ()))
    if effort is None:
        return {}
    return {"think": False} if effort == "none" else {"think": True, "think_tokens": _THINK_TOKENS[effort]}


def _top_logprobs(request: Fields) -> int | None:
    count = request.count("top_logprobs", 0, MOST_TOP_LOGPROBS)
    if request.optional("logprobs", bool):
        return count or 0
    if count:
        raise request.refusal("top_logprobs", "needs logprobs to be true")
    return None
