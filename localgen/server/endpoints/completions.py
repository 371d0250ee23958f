"""/v1/completions: the model continues a text, with no chat template."""

import dataclasses
from collections import Counter

from localgen.server.choice import Json
from localgen.server.endpoints.chat import ChatEndpoint
from localgen.server.endpoints.endpoint import Wire
from localgen.server.fields import Fields
from localgen.server.request import MOST_CHOICES, MOST_TOP_LOGPROBS, ChatRequest, Served, read_request

_ONLY_FOR_A_CHAT = (
    "messages",
    "tools",
    "tool_choice",
    "parallel_tool_calls",
    "top_logprobs",
    "reasoning_effort",
    "verbosity",
    "chat_template_kwargs",
    "continue_final_message",
)


class CompletionsEndpoint(ChatEndpoint):
    _ID_PREFIX = "cmpl"
    _OBJECT = _CHUNK_OBJECT = "text_completion"

    def __init__(self, served: Served, wire: Wire) -> None:
        super().__init__(served, wire)
        self._echoes: dict[int, str] = {}
        self._offsets: Counter[int] = Counter()

    def read(self, body: object) -> list[ChatRequest]:
        fields = Fields(body)
        fields.exclude(*_ONLY_FOR_A_CHAT)
        self._places["messages"] = "prompt"
        prompts = _prompts(fields)
        fields.one_of("suffix", "")
        best_of = fields.optional("best_of", int)
        top, echo = fields.count("logprobs", 0, MOST_TOP_LOGPROBS), fields.optional("echo", bool)
        if echo and top is not None:
            raise fields.refusal("echo", "cannot be used with logprobs: a prompt has none", "unsupported_value")
        chat = {"messages": [{"role": "user", "content": prompts[0]}], "logprobs": top is not None, "top_logprobs": top}
        self._request = request = read_request(fields.rest() | chat, self._served)
        if best_of not in (None, 1, request.choices):
            raise fields.refusal("best_of", "can only be equal to n here", "unsupported_value")
        if len(prompts) * request.choices > MOST_CHOICES:
            raise fields.refusal("prompt", f"and n ask for more than {MOST_CHOICES} choices", "array_above_max_length")
        texts = [prompt for prompt in prompts for _ in range(request.choices)]
        self._echoes = dict(enumerate(texts)) if echo else {}
        self._offsets.update(dict(enumerate(map(len, texts))))
        options = {**request.options, "raw": True}
        return [dataclasses.replace(request, turns=text, options=options) for text in texts]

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


def _prompts(fields: Fields) -> list[str]:
    given = fields.take("prompt")
    prompts = given if isinstance(given, list) else [given]
    if given is None or not prompts:
        raise fields.refusal("prompt", "is required", "missing_required_parameter")
    if not all(isinstance(prompt, str) for prompt in prompts):
        raise fields.refusal("prompt", "must be a string or an array of strings, not of token ids", "invalid_type")
    return prompts
