"""The server as a process: its socket, its parent, and how it stops."""

import asyncio
import os
import secrets
import socket
import sys
import threading
from collections.abc import Callable
from typing import Any

import psutil
import uvicorn
from uvicorn.protocols.http.auto import AutoHTTPProtocol

import localgen
from localgen.ancestry import launchers_and_starter
from localgen.server.app import Service

_PARENT_POLL_SECONDS = 0.2
_SHUTDOWN_SECONDS = 5


def listen(host: str, port: int) -> socket.socket:
    """Port 0 picks a free one."""
    address = "127.0.0.1" if host.lower() == "localhost" else host  # Whatever the hosts file says.
    try:
        return socket.create_server((address, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = (error.strerror or str(error)).partition(" (while")[0]  # os.strerror lacks Windows's socket errors.
        advice = "; --port 0 picks a free port" if port else ""
        raise localgen.LocalgenError(f"cannot listen on {host} port {port}: {reason}{advice}") from error


def base_url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/v1"


def watch_parent(pid: int | None, stop: threading.Event) -> None:
    """Sets `stop` when the process `pid` ends, however it ends. None is the one that started this one."""
    try:
        parent = _starter() if pid is None else psutil.Process(pid)
    except psutil.NoSuchProcess:
        parent = None
    if parent is None:
        stop.set()
        return

    def watch() -> None:
        while _is_alive(parent) and not stop.wait(_PARENT_POLL_SECONDS):
            pass
        stop.set()

    threading.Thread(target=watch, name="localgen parent watch", daemon=True).start()


def run(service: Service, listener: socket.socket, stop: threading.Event, ready: Callable[[], None]) -> None:
    """Serves until `stop` is set or, on the main thread, until SIGINT or SIGTERM."""

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            ready()

        async def on_tick(self, counter: int) -> bool:
            return await super().on_tick(counter) or stop.is_set()

        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            service.cancel_all()
            await super().shutdown(sockets)

    config = uvicorn.Config(
        service.app,
        log_config=None,
        access_log=False,
        lifespan="off",
        http=_connection,  # type: ignore[arg-type]
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    Server(config).run([listener])


def _connection(*, app_state: dict[str, Any], **rest: Any) -> asyncio.Protocol:
    """Each gets a name of its own. Its address would not do, since another program can take a port over."""
    return AutoHTTPProtocol(app_state={**app_state, "connection": secrets.token_hex()}, **rest)  # type: ignore[call-arg]


def _starter() -> psutil.Process | None:
    starter = launchers_and_starter()[1]
    # Init may have adopted this process before it could look. A parent that is itself process 1 shares its session.
    if sys.platform != "win32" and starter is not None and starter.pid == 1 and os.getsid(1) != os.getsid(0):
        return None
    return starter


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return True
