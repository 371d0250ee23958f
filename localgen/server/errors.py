"""Errors in OpenAI's shape."""

import json
from collections.abc import Mapping
from typing import Any

from starlette.responses import Response

_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
_LONGEST_MESSAGE = 2000  # Messages quote the request, which can be large.


class ApiError(Exception):
    def __init__(
        self,
        message: str,
        *,
        status: int = 400,
        param: str | None = None,
        code: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.param = param
        self.code = code
        self.headers = headers

    def renamed(self, places: Mapping[str, str]) -> "ApiError":
        """With the longest start of `param` that is in `places` replaced, in the message too."""
        old = self.param or ""
        start = old
        while start and start not in places:
            start = start.rpartition(".")[0]
        if not start:
            return self
        new = places[start] + old.removeprefix(start)
        message = new + str(self).removeprefix(old) if str(self).startswith(old) else str(self)
        return ApiError(message, status=self.status, param=new, code=self.code, headers=self.headers)

    def body(self) -> dict[str, Any]:
        kind = "server_error" if self.status >= 500 else _TYPES.get(self.status, "invalid_request_error")
        return {
            "error": {"message": str(self)[:_LONGEST_MESSAGE], "type": kind, "param": self.param, "code": self.code}
        }

    def response(self) -> Response:
        return json_response(self.body(), self.status, self.headers)


def refusal(param: str, problem: str, code: str = "invalid_value") -> ApiError:
    return ApiError(f"{param} {problem}", param=param, code=code)


def shutting_down() -> ApiError:
    """For a request that was cancelled while its client is still there."""
    return ApiError("the server is shutting down", status=503, code="shutting_down")


def json_response(body: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    # Escaped to ASCII, because a quoted request may hold half a surrogate pair.
    return Response(json.dumps(body), status, headers, "application/json")
