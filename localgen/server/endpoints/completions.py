"""/v1/completions: the model continues a text, with no chat template."""

import dataclasses
from collections import Counter
from typing import Annotated

from pydantic import BeforeValidator, Field

from localgen.server.bodies import Body, fault
from localgen.server.chat_request import MOST_CHOICES, MOST_TOP_LOGPROBS, ChatRequest, Served, read_request
from localgen.server.choice import Json
from localgen.server.endpoints.chat import ChatEndpoint
from localgen.server.endpoints.endpoint import Wire
from localgen.server.errors import refusal


def _as_prompts(given: object) -> list[object]:
    prompts = given if isinstance(given, list) else [given]
    if not all(isinstance(prompt, str) for prompt in prompts):
        raise fault("must be a string or an array of strings, not of token ids", code="invalid_type")
    return prompts


class _Completion(Body, extra="allow"):
    foreign = (
        *("messages", "tools", "tool_choice", "parallel_tool_calls", "top_logprobs", "reasoning_effort"),
        *("verbosity", "chat_template_kwargs", "continue_final_message"),
    )
    at_rest = {"suffix": ""}
    prompt: Annotated[list[str], Field(min_length=1), BeforeValidator(_as_prompts)]
    best_of: int = 1
    logprobs: int | None = Field(None, ge=0, le=MOST_TOP_LOGPROBS)
    echo: bool = False
    max_tokens: int | None = None


class CompletionsEndpoint(ChatEndpoint):
    _ID_PREFIX = "cmpl"
    _OBJECT = _CHUNK_OBJECT = "text_completion"

    def __init__(self, served: Served, wire: Wire) -> None:
        super().__init__(served, wire)
        self._echoes: dict[int, str] = {}
        self._offsets: Counter[int] = Counter()

    def read(self, body: object) -> list[ChatRequest]:
        asked = _Completion.read(body)
        self._places["messages"] = "prompt"
        if asked.echo and asked.logprobs is not None:
            raise refusal("echo", "cannot be used with logprobs: a prompt has none", "unsupported_value")
        only_reads = asked.max_tokens == 0
        chat = {
            "messages": [{"role": "user", "content": asked.prompt[0]}],
            "logprobs": asked.logprobs is not None,
            "top_logprobs": asked.logprobs,
            "max_tokens": 1 if only_reads else asked.max_tokens,
        }
        self._request = request = read_request(asked.rest | chat, self._served)
        if only_reads and request.format:
            raise refusal("max_tokens", "is 0, which leaves no room for a valid answer", "budget_too_small")
        if asked.best_of not in (1, request.choices):
            raise refusal("best_of", "can only be equal to n here", "unsupported_value")
        if len(asked.prompt) * request.choices > MOST_CHOICES:
            raise refusal("prompt", f"and n ask for more than {MOST_CHOICES} choices", "array_above_max_length")
        texts = [prompt for prompt in asked.prompt for _ in range(request.choices)]
        self._echoes = dict(enumerate(texts)) if asked.echo else {}
        self._offsets.update(dict(enumerate(map(len, texts))))
        options = {**request.options, "raw": True}
        return [dataclasses.replace(request, turns=text, options=options, only_reads=only_reads) for text in texts]

    def _worded(self, choice: Json) -> Json:
        worded = dict(choice)
        message = worded.pop("delta" if "delta" in choice else "message")
        worded["text"] = self._echoes.pop(choice["index"], "") + (message.get("content") or "")
        if thought := message.get("reasoning_content"):  # The prompt has opened one.
            worded["reasoning_content"] = thought
        if choice["logprobs"]:
            worded["logprobs"] = self._logprobs(choice["index"], choice["logprobs"]["content"])
        return worded

    def _logprobs(self, index: int, entries: list[Json]) -> Json:
        offsets = []
        for entry in entries:
            offsets.append(self._offsets[index])
            self._offsets[index] += len(entry["token"])
        return {
            "tokens": [entry["token"] for entry in entries],
            "token_logprobs": [entry["logprob"] for entry in entries],
            "top_logprobs": [
                {other["token"]: other["logprob"] for other in [*entry["top_logprobs"], entry]} for entry in entries
            ],
            "text_offset": offsets,
        }
