"""/v1/chat/completions."""

import secrets
import time
from collections.abc import Sequence

from localgen.server.chat_request import ChatRequest, Served, read_request
from localgen.server.choice import Choice, Json
from localgen.server.endpoints import functions
from localgen.server.endpoints.endpoint import Endpoint, Wire, totals


class ChatEndpoint(Endpoint):
    _ID_PREFIX = "chatcmpl"
    _OBJECT = "chat.completion"
    _CHUNK_OBJECT = "chat.completion.chunk"
    _request: ChatRequest

    def __init__(self, served: Served, wire: Wire) -> None:
        super().__init__(served, wire)
        name = f"{self._ID_PREFIX}-{secrets.token_hex(12)}"
        self._head = {"id": name, "created": int(time.time()), "model": served.names[0]}
        self._offers_functions = False

    def read(self, body: object) -> list[ChatRequest]:
        if isinstance(body, dict):
            self._offers_functions = bool(body.get("functions"))
            body = functions.as_tools(body, self._places)
        self._request = read_request(body, self._served)
        return [self._request] * self._request.choices

    async def chunk(self, choice: Json) -> None:
        if self._request.stream:
            await self._chunk({"choices": [self._worded(choice)]})

    async def finish(self, choices: Sequence[Choice]) -> None:
        ending = totals(self._request, choices)
        if self._request.stream:
            if self._request.stream_usage:
                await self._chunk({"choices": [], **ending})
            await self._wire.event("[DONE]", last=True)
        else:
            worded = [self._worded(choice.completed()) for choice in choices]
            await self._wire.whole({**self._head, "object": self._OBJECT, "choices": worded, **ending})

    def _worded(self, choice: Json) -> Json:
        """A choice, or a piece of one, as the client expects it."""
        return functions.as_function_call(choice) if self._offers_functions else choice

    async def _chunk(self, fields: Json) -> None:
        await self._wire.event({**self._head, "object": self._CHUNK_OBJECT, **fields})
