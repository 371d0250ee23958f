"""The routes that generate. Each reads its request as a chat request, and words the chat's choices in its own way."""

from localgen.server.endpoints.chat import ChatEndpoint
from localgen.server.endpoints.completions import CompletionsEndpoint
from localgen.server.endpoints.endpoint import Endpoint, Wire
from localgen.server.endpoints.responses import ResponsesEndpoint

ENDPOINTS: dict[str, type[Endpoint]] = {
    "/v1/chat/completions": ChatEndpoint,
    "/v1/responses": ResponsesEndpoint,
    "/v1/completions": CompletionsEndpoint,
}

__all__ = ["ENDPOINTS", "Endpoint", "Wire"]
