"""Reads a chat completion request. Each parameter is honoured, refused, or known to leave the answer alone."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

from localgen.server.conversation import Turns, read_conversation
from localgen.server.errors import ApiError
from localgen.server.fields import Fields
from localgen.server.formats import Format, read_format
from localgen.server.recent_items import RecentItems
from localgen.server.tools import Toolbox, read_tools

MOST_CHOICES = 16
MOST_TOP_LOGPROBS = 20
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
    "prompt_cache_options",
    "cache_prompt",
    "id_slot",
    "n_keep",
    "timings_per_token",
    "keep_alive",
    "ttl",
    "request_id",
)
_ONLY_AT_REST = {
    "modalities": ["text"],
    "mirostat": 0,
    "typical_p": 1,
    "dry_multiplier": 0,
    "xtc_probability": 0,
    "dynatemp_range": 0,
    "min_tokens": 0,
    "ignore_eos": False,
    "echo": False,
    "skip_special_tokens": True,
    "reasoning_format": "auto",
}
"""Parameters that are not implemented, each with the value at which it does nothing."""
_VERBOSITY = {"low": "Answer briefly.", "medium": None, "high": "Answer in full detail."}
_THINK_TOKENS = {"minimal": 64, "low": 256, "medium": 1024, "high": 4096, "xhigh": 16384, "max": 65536}
_NEAREST_EFFORT = {"minimal": "low", "xhigh": "high", "max": "high"}  # Few templates know these.
_VARIED_TEMPERATURE = 0.7


@dataclass(frozen=True)
class Served:
    """What a request is read against."""

    names: Sequence[str]
    """Of the model. Replies give the first."""
    spelling: Mapping[str, str]
    """`whitespace` and `key_order`, for requests that do not give them."""
    recent: RecentItems = field(default_factory=RecentItems)


@dataclass(frozen=True)
class ChatRequest:
    turns: Turns | str
    """A string is for the option `raw`."""
    format: Format | None
    toolbox: Toolbox | None
    options: dict[str, Any]
    """For `Model.stream`, which checks their ranges."""
    choices: int
    top_logprobs: int | None
    """None when no log-probabilities are wanted."""
    stream: bool
    stream_usage: bool
    effort: str | None = None
    """For the template's variable `reasoning_effort`, if the template accepts it."""


def check_model_name(name: str, model_names: Sequence[str]) -> None:
    """The name is only ever compared, so it cannot make the server read or fetch anything."""
    if name.lower() not in ("", "default", *map(str.lower, model_names)):
        message = f"this server runs only the model {model_names[0]!r}, not {name!r}; --alias gives it another name"
        raise ApiError(message, status=404, param="model", code="model_not_found")


def parse_body(body: bytes) -> object:
    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"{constant} is not a JSON number")

    try:
        return json.loads(body, parse_constant=refuse)
    except ValueError as error:
        raise ApiError(f"the request body is not valid JSON: {error}", code="invalid_json") from None


def read_request(body: object, served: Served) -> ChatRequest:
    request = Fields(body)
    check_model_name(request.optional("model", str) or "", served.names)
    turns = read_conversation(request)
    choices = request.count("n", 1, MOST_CHOICES) or 1
    top_logprobs = _top_logprobs(request)
    effort = request.one_of("reasoning_effort", "none", *_THINK_TOKENS)
    options = _options(request) | _thinking(effort) | _template_options(request)
    if top_logprobs:
        options["trace_candidates"] = top_logprobs
    if choices > 1:
        options.setdefault("temperature", _VARIED_TEMPERATURE)
    stream = request.optional("stream", bool) or False
    stream_options = request.child("stream_options")
    stream_usage = stream_options.optional("include_usage", bool) or False
    stream_options.one_of("continuous_usage_stats", False)
    stream_options.finish("include_obfuscation")
    for name, value in _ONLY_AT_REST.items():
        request.one_of(name, value)
    answer_format, toolbox = read_format(request, served.spelling), read_tools(request)
    request.finish(*_WITHOUT_EFFECT)
    effort = None if effort == "none" else _NEAREST_EFFORT.get(effort, effort)
    return ChatRequest(turns, answer_format, toolbox, options, choices, top_logprobs, stream, stream_usage, effort)


def _options(request: Fields) -> dict[str, Any]:
    options = {name: request.take(name) for name in _SAMPLING}
    options |= {name: request.optional(name, bool) for name in ("show_schema", "deterministic", "recover")}
    options["seed"] = request.optional("seed", int)
    options["max_tokens"] = _token_limit(request)
    options["system"] = _VERBOSITY[request.one_of("verbosity", *_VERBOSITY) or "medium"]
    if options["top_k"] == -1:  # vLLM's word for no limit.
        options["top_k"] = 0
    if (penalty := request.take("repetition_penalty")) is not None:
        if options["repeat_penalty"] not in (None, penalty):
            raise request.refusal("repetition_penalty", "is another name for repeat_penalty, which has another value")
        options["repeat_penalty"] = penalty
    options["stop"] = request.take("stop")
    if not isinstance(options["stop"], str | list | None):
        raise request.refusal("stop", "must be a string or an array of strings", "invalid_type")
    biases = request.optional("logit_bias", dict) or {}
    try:
        options["logit_bias"] = {int(token): bias for token, bias in biases.items()} or None
    except ValueError:
        raise request.refusal("logit_bias", "must have token ids as its keys") from None
    return {name: value for name, value in options.items() if value is not None}


def _token_limit(request: Fields) -> int | None:
    limits = []
    for name in ("max_tokens", "max_completion_tokens", "n_predict"):
        limit = request.optional(name, int)
        if limit is not None and limit != -1:
            if not 1 <= limit <= 2**53:
                raise request.refusal(name, f"must be from 1 to {2**53}, or -1 for no limit")
            limits.append(limit)
    return min(limits, default=None)


def _thinking(effort: str | None) -> dict[str, Any]:
    if effort is None:
        return {}
    return {"think": False} if effort == "none" else {"think": True, "think_tokens": _THINK_TOKENS[effort]}


def _template_options(request: Fields) -> dict[str, Any]:
    continues = request.optional("continue_final_message", bool) or False
    request.one_of("add_generation_prompt", not continues)
    options = {"template_variables": request.optional("chat_template_kwargs", dict), "continue_message": continues}
    return {name: value for name, value in options.items() if value}


def _top_logprobs(request: Fields) -> int | None:
    count = request.count("top_logprobs", 0, MOST_TOP_LOGPROBS)
    if request.optional("logprobs", bool):
        return count or 0
    if count:
        raise request.refusal("top_logprobs", "needs logprobs to be true")
    return None
