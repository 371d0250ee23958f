"""Who may use the server: the checks of Host, Origin and the API key."""

import ipaddress
import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

import localgen
from localgen.server.errors import ApiError

_HOST = re.compile(r"(?:\[(?P<bracketed>[0-9a-f:.]+)\]|(?P<plain>[\w.-]+))(?::\d*)?")
_ORIGIN = re.compile(r"[a-z][a-z0-9+.-]*://[^/\s*]*")
_ANY_PAGE = ("*", "null")  # Any page can send "null", from a sandboxed frame.


@dataclass(frozen=True)
class Access:
    """`host` is the address to listen on. Settings that would open the model to strangers are refused."""

    host: str = "127.0.0.1"
    api_key: str | None = None
    origins: tuple[str, ...] = ()
    host_names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        advice = "needs an API key: set LOCALGEN_API_KEY, or pass --api-key"
        if self.api_key is not None and not re.fullmatch(r"[!-~]+", self.api_key):
            raise localgen.LocalgenError("the API key must be printable ASCII, with no blanks, and not empty")
        if not self.api_key and not _is_loopback(self.host):
            raise localgen.LocalgenError(f"listening on {self.host!r}, which is not a loopback address, {advice}")
        for origin in self.origins:
            if origin in _ANY_PAGE:
                if not self.api_key:
                    raise localgen.LocalgenError(f"the origin {origin} admits every web page, so it {advice}")
            elif not _ORIGIN.fullmatch(origin):
                raise localgen.LocalgenError(f"{origin!r} is not an origin, such as http://localhost:5173")

    def middleware(self) -> list[Middleware]:
        # A browser's preflight carries no key, so CORS answers it between the two checks.
        return [
            Middleware(_Gate, check=self._check_source),
            Middleware(CORSMiddleware, allow_origins=self.origins, allow_methods=("GET", "POST"), allow_headers=("*",)),
            Middleware(_Gate, check=self._check_key),
        ]

    def _check_source(self, headers: Headers) -> None:
        host = headers.get("host", "")
        if not self._is_our_name(host):
            message = f"this server does not answer to the host {host!r}; --allow-host adds a name"
            raise ApiError(message, status=403, code="host_not_allowed")
        for origin in headers.getlist("origin"):
            if origin not in self.origins and "*" not in self.origins:
                message = f"pages from {origin!r} may not use this server; --allow-origin admits them"
                raise ApiError(message, status=403, code="origin_not_allowed")

    def _is_our_name(self, header: str) -> bool:
        """A page that points its own domain at this machine (DNS rebinding) still sends that domain."""
        match = _HOST.fullmatch(header.lower())
        if not match:
            return False
        name = match["bracketed"] or match["plain"]
        if _is_loopback(name) or name in map(str.lower, (self.host, *self.host_names)):
            return True
        return not _is_loopback(self.host) and _address(name) is not None

    def _check_key(self, headers: Headers) -> None:
        if self.api_key is None:
            return
        scheme, _, key = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not secrets.compare_digest(key.strip().encode(), self.api_key.encode()):
            raise ApiError(
                "the API key is wrong or missing; send it as `Authorization: Bearer KEY`",
                status=401,
                code="invalid_api_key",
                headers={"WWW-Authenticate": "Bearer"},
            )


@dataclass
class _Gate:
    app: ASGIApp
    check: Callable[[Headers], None]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self.app
        try:
            self.check(Headers(scope=scope))
        except ApiError as error:
            app = error.response()
        await app(scope, receive, send)


def _address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(text)
    except ValueError:
        return None


def _is_loopback(name: str) -> bool:
    address = _address(name)
    return address.is_loopback if address else name.lower() == "localhost"
