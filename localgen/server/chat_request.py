"""Reads a chat completion request. Each parameter is honoured, refused, or known to leave the answer alone."""

import json
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NoReturn

from pydantic import Field

from localgen.server.answer_formats import Format, FormatFields
from localgen.server.bodies import MOST_ITEMS, Body
from localgen.server.chat_messages import ChatMessage, Turns, read_turns
from localgen.server.chat_tools import Toolbox, ToolFields
from localgen.server.errors import ApiError, refusal
from localgen.server.recent_items import RecentItems

MOST_CHOICES = 16
MOST_TOP_LOGPROBS = 20
_PASSED_ON = {
    *("temperature", "top_k", "top_p", "min_p", "repeat_penalty", "presence_penalty", "frequency_penalty"),
    *("show_schema", "deterministic", "recover", "seed", "stop"),
}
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
    caching: "CacheFields"
    only_reads: bool = False
    """The prompt is read and counted, and the answer is left empty."""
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


class CacheFields(Body):
    model: str = ""
    user: Any = None
    safety_identifier: Any = None
    prompt_cache_key: str = ""
    cache_prompt: bool = True

    def scope(self, client: str) -> str:
        """For `localgen.cache_scope`. `client` stands for the sender where the request has no key."""
        if not self.cache_prompt:
            return secrets.token_hex()
        return json.dumps([self.prompt_cache_key or [client], self.user, self.safety_identifier])


class _StreamOptions(Body):
    ignored = ("include_obfuscation",)
    at_rest = {"continuous_usage_stats": False}
    include_usage: bool = False


class _Chat(CacheFields, FormatFields, ToolFields):
    ignored = (
        *("metadata", "store", "service_tier", "prediction", "prompt_cache_retention", "prompt_cache_options"),
        *("id_slot", "n_keep", "timings_per_token", "keep_alive", "ttl", "request_id"),
    )
    at_rest = {
        **dict.fromkeys(("mirostat", "dry_multiplier", "xtc_probability", "dynatemp_range", "min_tokens"), 0),
        "modalities": ["text"],
        "typical_p": 1,
        "reasoning_format": "auto",
        "ignore_eos": False,
        "echo": False,
        "skip_special_tokens": True,
    }
    messages: list[ChatMessage] = Field(max_length=MOST_ITEMS)
    n: int = Field(1, ge=1, le=MOST_CHOICES)
    stream: bool = False
    stream_options: _StreamOptions = _StreamOptions()
    logprobs: bool = False
    top_logprobs: int = Field(0, ge=0, le=MOST_TOP_LOGPROBS)
    max_tokens: int = -1
    max_completion_tokens: int = -1
    n_predict: int = -1
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    verbosity: Literal["low", "medium", "high"] = "medium"
    chat_template_kwargs: dict[str, Any] | None = None
    continue_final_message: bool = False
    add_generation_prompt: bool | None = None
    logit_bias: dict[str, Any] = {}
    # `Model.stream` checks the ranges of these.
    temperature: float | None = None
    top_k: int | None = None
    top_p: float | None = None
    min_p: float | None = None
    repeat_penalty: float | None = None
    repetition_penalty: float | None = None
    presence_penalty: float | None = None
    frequency_penalty: float | None = None
    show_schema: bool | None = None
    deterministic: bool | None = None
    recover: bool | None = None
    seed: int | None = None
    stop: Any = None

    def options(self) -> dict[str, Any]:
        options = {name: getattr(self, name) for name in _PASSED_ON} | {
            "max_tokens": self._token_limit(),
            "system": _VERBOSITY[self.verbosity],
            "template_variables": self.chat_template_kwargs,
            "continue_message": self.continue_final_message or None,
            "trace_candidates": self.top_logprobs or None,
            "think": self.reasoning_effort and self.reasoning_effort != "none",
            "think_tokens": _THINK_TOKENS.get(self.reasoning_effort or ""),
        }
        if self.top_logprobs and not self.logprobs:
            raise refusal("top_logprobs", "needs logprobs to be true")
        if self.add_generation_prompt == self.continue_final_message:
            raise refusal(
                "add_generation_prompt", "must be the opposite of continue_final_message", "unsupported_value"
            )
        if not isinstance(self.stop, str | list | None):
            raise refusal("stop", "must be a string or an array of strings", "invalid_type")
        if self.top_k == -1:  # vLLM's word for no limit.
            options["top_k"] = 0
        if self.n > 1 and self.temperature is None:
            options["temperature"] = _VARIED_TEMPERATURE
        if self.repetition_penalty is not None:
            if self.repeat_penalty not in (None, self.repetition_penalty):
                raise refusal("repetition_penalty", "is another name for repeat_penalty, which has another value")
            options["repeat_penalty"] = self.repetition_penalty
        try:
            options["logit_bias"] = {int(token): bias for token, bias in self.logit_bias.items()} or None
        except ValueError:
            raise refusal("logit_bias", "must have token ids as its keys") from None
        return {name: value for name, value in options.items() if value is not None}

    def _token_limit(self) -> int | None:
        limits: dict[str, int] = {
            name: getattr(self, name) for name in ("max_tokens", "max_completion_tokens", "n_predict")
        }
        for name, limit in limits.items():
            if limit != -1 and not 1 <= limit <= 2**53:
                raise refusal(name, f"must be from 1 to {2**53}, or -1 for no limit")
        return min((limit for limit in limits.values() if limit != -1), default=None)


def read_request(body: object, served: Served) -> ChatRequest:
    chat = _Chat.read(body)
    check_model_name(chat.model, served.names)
    effort = None if chat.reasoning_effort == "none" else chat.reasoning_effort
    return ChatRequest(
        turns=read_turns(chat.messages),
        options=chat.options(),
        format=chat.format(served.spelling),
        toolbox=chat.toolbox(),
        choices=chat.n,
        top_logprobs=chat.top_logprobs if chat.logprobs else None,
        stream=chat.stream,
        stream_usage=chat.stream_options.include_usage,
        caching=chat,
        effort=_NEAREST_EFFORT.get(effort or "", effort),
    )
