"""The routes, and the life of a request: admitted, read, answered, and cancelled if its client leaves."""

import asyncio
import logging
import secrets
import threading
import time
from collections.abc import Callable, Coroutine, Sequence
from functools import partial
from typing import Any, TypeVar

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.requests import Request as HttpRequest
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

import localgen
from localgen.server.access import Access
from localgen.server.chat_request import Served, check_model_name, parse_body
from localgen.server.choice import Choice, Json
from localgen.server.endpoints import ENDPOINTS, Endpoint, Wire, system_one
from localgen.server.errors import ApiError, json_response, shutting_down
from localgen.server.health import Health
from localgen.server.threads import in_thread

T = TypeVar("T")

LARGEST_BODY = 4 * 2**20
LARGEST_BODY_WITH_PICTURES = 32 << 20
BODY_SECONDS = 30
_POSTED = (*ENDPOINTS, system_one.PATH)
_SENDER_HEADERS = (b"authorization", b"forwarded", b"x-forwarded-for", b"x-real-ip")

_LOG = logging.getLogger(__name__)


class Service:
    """Serves one model. `queue` requests may wait beyond those in its batch. `app` is the ASGI application.

    `whitespace` and `key_order` are those of `json_schema`, for requests that do not give their own.
    `shared_cache` takes all requests without a `prompt_cache_key` to be from one client.
    """

    def __init__(
        self,
        model: localgen.Model,
        access: Access,
        *,
        queue: int,
        aliases: Sequence[str] = (),
        whitespace: str = "inline",
        key_order: str = "schema",
        shared_cache: bool = False,
    ) -> None:
        self._shared_cache = shared_cache
        self._model = model
        self._largest_body = LARGEST_BODY_WITH_PICTURES if model.mmproj else LARGEST_BODY
        self._listed_names = list(dict.fromkeys([*aliases, model.name]))
        self._names = [*self._listed_names, model.path.name, str(model.path)]
        self._served = Served(self._names, {"whitespace": whitespace, "key_order": key_order})
        self._started = int(time.time())
        self._capacity = model.parallel + queue
        self._admitted: set[threading.Event] = set()
        self._health = Health(model)
        self.app = Starlette(
            routes=[
                *(Route(path, self, methods=["POST"]) for path in _POSTED),
                Route("/v1/models", self._list_models),
                Route("/v1/models/{name:path}", self._show_model),
                Route("/health", self._show_health),
            ],
            middleware=access.middleware(),
            exception_handlers={ApiError: _error_response, HTTPException: _error_response},
        )

    def cancel_all(self) -> None:
        for cancel in self._admitted:
            cancel.set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if len(self._admitted) >= self._capacity:
            message = f"the queue is full: the server already has {self._capacity} requests"
            raise ApiError(message, status=429, code="queue_full", headers={"Retry-After": "1"})
        cancel = threading.Event()
        wire, client = Wire(scope, receive, send), self._client(scope)
        kind = next((kind for path, kind in ENDPOINTS.items() if scope["path"].endswith(path)), None)
        endpoint = kind(self._served, wire) if kind else None
        self._admitted.add(cancel)
        try:
            body = await _read_body(HttpRequest(scope, receive), self._largest_body)
            answer = partial(self._complete, endpoint) if endpoint else partial(self._decide, wire)
            await _while_connected(receive, answer(body, client, cancel))
        except ClientDisconnect:
            pass
        except Exception as error:
            refusal = _api_error(error)
            if refusal.status in (500, 503):
                self._health.note_failure(str(refusal))
            await (endpoint.fail(refusal) if endpoint else wire.refuse(refusal))
        finally:
            cancel.set()
            self._admitted.remove(cancel)

    def _client(self, scope: Scope) -> str:
        """The connection; and whom a proxy, which may share one among many, says that the request is from."""
        if self._shared_cache:
            return ""
        named = [value for name, value in scope["headers"] if name in _SENDER_HEADERS]
        return repr([scope.get("state", {}).get("connection") or secrets.token_hex(), named])

    async def _complete(self, endpoint: Endpoint, body: bytes, client: str, cancel: threading.Event) -> None:
        requests = await in_thread(lambda: _read(body, endpoint.read, cancel))
        scope = requests[0].caching.scope(client)
        choices = [Choice(self._model, each, n, scope, cancel, endpoint.chunk) for n, each in enumerate(requests)]
        async with asyncio.TaskGroup() as group:
            for choice in choices:
                group.create_task(choice.run())
        await endpoint.finish(choices)

    async def _decide(self, wire: Wire, body: bytes, client: str, cancel: threading.Event) -> None:
        asked = await in_thread(lambda: _read(body, system_one.Decisions.read, cancel))
        with localgen.cache_scope(asked.scope(client)):
            await wire.whole(await asked.answered(self._model, self._names, cancel))

    async def _list_models(self, _: HttpRequest) -> Response:
        return json_response({"object": "list", "data": [self._model_entry(name) for name in self._listed_names]})

    async def _show_model(self, request: HttpRequest) -> Response:
        name = request.path_params["name"]
        check_model_name(name, self._names)
        return json_response(self._model_entry(name if name in self._listed_names else self._names[0]))

    def _model_entry(self, name: str) -> Json:
        entry = {"id": name, "object": "model", "created": self._started, "owned_by": "localgen"}
        return {**entry, "context_length": self._model.context}

    async def _show_health(self, _: HttpRequest) -> Response:
        report = await self._health.report()
        load = {"requests": len(self._admitted), "capacity": self._capacity}
        return json_response({**report, **load}, 200 if report["status"] == "ok" else 503)


def _read(body: bytes, read: Callable[[object], T], cancel: threading.Event) -> T:
    try:
        with localgen.cancellable(cancel):
            return read(parse_body(body))
    except localgen.ConstraintError:  # Only a cancel: a refusal is an ApiError by now.
        raise shutting_down() from None
    except RecursionError:
        raise ApiError("the request body is nested too deeply", code="invalid_json") from None


async def _read_body(request: HttpRequest, largest: int) -> bytes:
    too_large = ApiError(f"the request body is larger than {largest >> 20} MiB", status=413, code="body_too_large")
    if int(request.headers.get("content-length", 0)) > largest:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for part in request.stream():
                body += part
                if len(body) > largest:
                    raise too_large
    except TimeoutError:
        raise ApiError(f"the request body did not arrive within {BODY_SECONDS} s", status=408) from None
    return bytes(body)


async def _while_connected(receive: Receive, work: Coroutine[Any, Any, None]) -> None:
    task = asyncio.ensure_future(work)
    disconnect = asyncio.ensure_future(receive())  # Once the body has been read, nothing else can arrive.
    try:
        await asyncio.wait([task, disconnect], return_when=asyncio.FIRST_COMPLETED)
    finally:
        task.cancel()
        disconnect.cancel()
    await asyncio.wait([task])
    if not task.cancelled():
        task.result()


def _api_error(error: Exception) -> ApiError:
    if isinstance(error, ExceptionGroup):
        return _api_error(error.exceptions[0])
    if isinstance(error, ApiError):
        return error
    if isinstance(error, localgen.LocalgenError):
        _LOG.error("%s", error)
        return ApiError(str(error), status=503 if isinstance(error, localgen.ModelError) else 500)
    _LOG.error("a request failed", exc_info=error)
    return ApiError("a bug in localgen; the server's log has the details", status=500)


async def _error_response(request: HttpRequest, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        message = f"there is no {request.method} {request.url.path}; see {', '.join(_POSTED)} and /v1/models"
        error = ApiError(message, status=error.status_code, code="unknown_url", headers=error.headers)
    return _api_error(error).response()
