"""localgen and its peers behind one interface, for the benchmarks. All are greedy, with the same prompt."""

import concurrent.futures
import contextlib
import json
import multiprocessing
import socket
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple


class Workload(NamedTuple):
    system: str
    messages: list[str]
    schema: dict[str, Any]
    max_tokens: int

    def conversations(self) -> list[list[dict[str, str]]]:
        return [
            [{"role": "system", "content": self.system}, {"role": "user", "content": text}] for text in self.messages
        ]


class Answer(NamedTuple):
    text: str
    tokens: int
    passes: int | None = None
    read: int | None = None
    """Tokens of the prompt that were not in the cache."""


Contender = Callable[[Workload], list[Answer]]

_loaded: Any = None


def _load_localgen(path: str, threads: int) -> None:
    import localgen

    global _loaded
    _loaded = localgen.load(path, threads=threads, gpu_layers=0)
    assert not _loaded.warnings, _loaded.warnings  # Such as that the fast products are off.


def _load_llama(path: str, threads: int) -> None:
    import llama_cpp

    global _loaded
    _loaded = llama_cpp.Llama(path, n_ctx=4096, n_threads=threads, n_threads_batch=threads, verbose=False)


def ask_localgen(work: Workload, *, many: bool = False, speculate: bool = True) -> list[Answer]:
    options = {"max_tokens": work.max_tokens, "temperature": 0, "show_schema": False, "speculate": speculate}
    if many:
        results = _loaded.generate_many(work.conversations(), work.schema, **options)
    else:
        results = [_loaded.generate(messages, work.schema, **options) for messages in work.conversations()]
    return [
        Answer(
            each.text,
            len(each.tokens),
            None if many else each.usage.forward_passes,
            each.usage.prompt_tokens - each.usage.cached_tokens,
        )
        for each in results
    ]


def ask_llama(work: Workload) -> list[Answer]:
    options = {"response_format": {"type": "json_object", "schema": work.schema}, "max_tokens": work.max_tokens}
    return [
        _answer(_loaded.create_chat_completion(messages, temperature=0, **options)) for messages in work.conversations()
    ]


def _answer(completion: dict[str, Any]) -> Answer:
    return Answer(completion["choices"][0]["message"]["content"], completion["usage"]["completion_tokens"])


@contextlib.contextmanager
def own_process(library: str, path: str, threads: int) -> Iterator[Callable[..., Contender]]:
    """Two OpenMP teams in one process slow each other even while one is idle."""
    load = _load_localgen if library == "localgen" else _load_llama
    context = multiprocessing.get_context("spawn")
    with concurrent.futures.ProcessPoolExecutor(1, context, load, (path, threads)) as pool:
        yield lambda ask, **options: lambda work: pool.submit(ask, work, **options).result()


@contextlib.contextmanager
def serving(program: str, path: str, threads: int, slots: int, flags: list[str]) -> Iterator[Callable[..., Any]]:
    """Runs llama-server, and gives the function that sends a JSON body to one of its routes."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = {
        "-m": path,
        "-t": threads,
        "-np": slots,
        "-c": 1024 * slots,
        "-ngl": 0,
        "--host": "127.0.0.1",
        "--port": port,
    }
    command = [program, *(str(word) for pair in settings.items() for word in pair), *flags]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def fetch(route: str, body: dict[str, Any] | None = None) -> Any:
        data = body and json.dumps(body).encode()
        request = urllib.request.Request(f"http://127.0.0.1:{port}{route}", data, {"Content-Type": "application/json"})
        with opener.open(request, timeout=600) as response:
            return json.load(response)

    fetch.address = f"http://127.0.0.1:{port}"
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with contextlib.suppress(OSError):
                    fetch("/health")
                    break
                time.sleep(0.1)
            else:
                raise SystemExit(f"{' '.join(command)} ended with status {server.returncode}")
            yield fetch
        finally:
            server.terminate()


@contextlib.contextmanager
def llama_server(program: str, path: str, threads: int, slots: int, flags: list[str]) -> Iterator[Contender]:
    def ask(work: Workload) -> list[Answer]:
        shape = {"type": "json_schema", "json_schema": {"name": "answer", "schema": work.schema}}
        options = {"response_format": shape, "max_tokens": work.max_tokens, "temperature": 0}
        bodies = [{"messages": messages, **options} for messages in work.conversations()]
        with concurrent.futures.ThreadPoolExecutor(slots) as pool:
            return list(pool.map(lambda body: _answer(fetch("/v1/chat/completions", body)), bodies))

    with serving(program, path, threads, slots, flags) as fetch:
        yield ask
