"""`localgen serve`: the model behind OpenAI's API, for apps in other languages."""

import logging
import threading
from typing import Any

import click

import localgen
from localgen.cli.options import POSITIVE, ModelChoice, SectionedCommand, encoding_option, model_options
from localgen.cli.terminal import note, write


@click.command(cls=SectionedCommand)
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="Default: 127.0.0.1. Others need an API key.")
@click.option("--port", type=click.IntRange(0, 65535), default=8080, metavar="N", help="Default: 8080. 0: a free one.")
@click.option(
    "--api-key",
    envvar="LOCALGEN_API_KEY",
    metavar="KEY",
    help="Required of every request. LOCALGEN_API_KEY keeps it out of the process list.",
)
@click.option("--allow-origin", multiple=True, metavar="ORIGIN", help="Admit web pages from there. Repeatable.")
@click.option("--allow-host", multiple=True, metavar="NAME", help="Answer to this host name too. Repeatable.")
@click.option("--alias", "aliases", multiple=True, metavar="NAME", help="Another name for the model. Repeatable.")
@click.option("--parallel", type=POSITIVE, metavar="N", help="Requests in a batch. Default: 16; 4 if recurrent.")
@click.option("--queue", type=click.IntRange(min=0), default=48, metavar="N", help="More that may wait. Default: 48.")
@click.option(
    "--idle-timeout",
    type=click.FloatRange(min=0, min_open=True),
    metavar="SECONDS",
    help="Unload the model after so long without a request.",
)
@click.option(
    "--whitespace",
    type=click.Choice(["inline", "indent", "compact", "flexible"]),
    default="inline",
    help="JSON layout, unless a request says. Default: inline.",
)
@click.option("--key-order", type=click.Choice(["schema", "any"]), default="schema", help="Likewise. Default: schema.")
@click.option("--shared-cache", is_flag=True, help="Reuse prompts across connections. Only for a single client.")
@click.option("--exit-with-parent", is_flag=True, help="Stop when the process that started this one ends.")
@click.option("--parent-pid", type=POSITIVE, metavar="PID", help="Stop when this process ends.")
@encoding_option
@model_options
def serve(
    *,
    model: ModelChoice,
    host: str,
    port: int,
    api_key: str | None,
    allow_origin: tuple[str, ...],
    allow_host: tuple[str, ...],
    parallel: int | None,
    idle_timeout: float | None,
    exit_with_parent: bool,
    parent_pid: int | None,
    encoding: str | None,
    **serving: Any,
) -> None:
    """Serve a model through OpenAI's API.

    Prints one line to stdout when it is ready: the base URL for clients.
    """
    try:
        from localgen import server
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in ("starlette", "uvicorn"):
            raise
        raise localgen.LocalgenError("the server needs the serve extra: pip install 'localgen[serve]'") from error

    access = server.Access(host, api_key, tuple(origin.lower() for origin in allow_origin), allow_host)
    stop = threading.Event()
    if exit_with_parent or parent_pid:
        server.watch_parent(parent_pid, stop)
    with server.listen(host, port) as listener:
        try:
            loaded = model.load(parallel=parallel, idle_timeout=idle_timeout, cancel=stop)
        except localgen.ModelError:
            if stop.is_set():
                return
            raise

        def announce() -> None:
            note(f"Serving {loaded.name} on {loaded.backend}. Ctrl-C stops.", dim=True)
            write(server.base_url(listener) + "\n")

        with loaded:
            logging.getLogger("localgen.server").addHandler(logging.StreamHandler())
            server.run(server.Service(loaded, access, **serving), listener, stop, announce)
