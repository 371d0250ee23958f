"""Takes one feature through one interface in a new process, and measures that from its start to its exit."""

import base64
import contextlib
import http.client
import json
import os
import signal
import subprocess
import sys
import threading
import time
import urllib.parse
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from interface_features import FEATURES, IMAGE_TOKENS, LABELS, SCHEMA, TASKS
from interface_programs import AT_ONCE, TOOL, sources

PROGRAMS = Path(__file__).with_name("interface_programs.py").absolute()


class Measure(NamedTuple):
    seconds: float
    processor: float
    floor: float
    start: float
    """The seconds before the first pass."""
    mebibytes: int


class Run:
    """A process that keeps its caches and state in its folder. Its peak memory is at least this one's."""

    def __init__(self, folder: Path, *arguments: object) -> None:
        self._folder, self._began = folder, time.time()
        own = dict.fromkeys(("LOCALGEN_CACHE", "XDG_DATA_HOME", "XDG_STATE_HOME"), str(folder / "home"))
        with (folder / "errors.txt").open("w") as errors:
            self.process = subprocess.Popen(
                [sys.executable, PROGRAMS, *map(str, arguments)],
                cwd=folder,
                env=os.environ | own,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            )

    def ended(self, *expected: int) -> tuple[Measure, list[str]]:
        """With the lines that it has printed."""
        lines = self.process.stdout.read().splitlines()
        _, status, usage = os.wait4(self.process.pid, 0)
        seconds, self.process.returncode = time.time() - self._began, os.waitstatus_to_exitcode(status)
        if self.process.returncode not in (expected or [0]):
            raise SystemExit(f"{self.process.args} failed:\n{(self._folder / 'errors.txt').read_text()}")
        passes = self._folder / "passes.json"
        floor, first = json.loads(passes.read_text()) if passes.exists() else (0, self._began)
        peak = usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10)
        return Measure(seconds, usage.ru_utime + usage.ru_stime, floor, first - self._began, peak), lines


def measure(name: str, interface: str, size: int, folder: Path, model: Path, threads: int) -> Measure:
    flags = ["--model", model, "--threads", threads, "--image-max-tokens", IMAGE_TOKENS]
    if interface == "server":
        with _serving(Run(folder, "command", name, "serve", "--port", 0, "--exit-with-parent", *flags)) as run:
            answers = _ask_server(run.process.stdout.readline().strip(), name, folder)
        found, _ = run.ended(130, 0)  # The latter where a shell has started this in the background.
    elif interface == "batch":
        source = "files" if (folder / "files").is_dir() else "rows.csv"
        found, _ = Run(folder, "command", name, "batch", source, "-o", "out.jsonl", "--task", "task", *flags).ended()
        answers = (folder / "out.jsonl").read_text().splitlines()
    elif interface == "command":
        found, answers = Run(folder, "command", name, *_arguments(name, folder), *flags).ended()
    else:
        found, answers = Run(folder, interface, name, model, threads).ended()
    count, wanted = len(answers), FEATURES[name].answers(size)
    if name == "learn":
        count = wanted * (folder / "task/fit.npz").exists()
    elif name == "eval" and interface != "workbench":
        count = json.loads("".join(answers))["rows"]
    if count != wanted:
        raise SystemExit(f"{name} through the {interface} gave {count} answers of {wanted}")
    return found


def _arguments(name: str, folder: Path) -> list[object]:
    feature, source = FEATURES[name], next(sources(folder))
    task, examples = TASKS[feature.task], ["--examples", "task/examples.jsonl"] * feature.has_examples
    if name in ("eval", "learn"):
        return [name, "task", *["--json"] * (name == "eval")]
    if feature.task == "extract":
        return ["extract", *["--text"] * isinstance(source, str), source, "--schema", SCHEMA, *examples]
    if feature.task == "generate":
        return ["run", source, "--schema", SCHEMA]
    choice = ["--choice", ",".join(task["options"])]
    if feature.task == "classify":
        return ["run", source, "--classify", *choice, "--system", task["instructions"], *examples]
    return ["run", task["prompt"], "--image", source, *choice]


@contextlib.contextmanager
def _serving(run: Run) -> Iterator[Run]:
    try:
        yield run
    finally:
        os.kill(run.process.pid, signal.SIGINT)


def _request(name: str, source: Any) -> tuple[str, dict[str, Any]]:
    task = TASKS[FEATURES[name].task]
    if name == "classify":
        question = {"type": "choice", "instructions": task["instructions"], "criteria": dict.fromkeys(LABELS)}
        return "systemone", {"state": source, "questions": {"shipping": question}}
    if name == "pictures":
        url = "data:image/png;base64," + base64.b64encode(source.read_bytes()).decode()
        source = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": task["prompt"]}]
        asked = {"response_format": {"type": "regex", "regex": "|".join(task["options"])}}
    elif name == "tools":
        asked = {"tools": [{"type": "function", "function": TOOL}], "tool_choice": "required"}
    else:
        fields = {"customer": {"type": ["string", "null"]}, "quantity": {"type": ["integer", "null"]}}
        asked = {"json_schema": {"type": "object", "properties": fields, "required": list(fields)}}
    return "chat/completions", {"messages": [{"role": "user", "content": source}], **asked}


def _ask_server(address: str, name: str, folder: Path) -> list[Any]:
    """As one client with many connections."""
    url, own = urllib.parse.urlsplit(address), threading.local()

    def ask(source: Any) -> Any:
        own.connection = getattr(own, "connection", None) or http.client.HTTPConnection(url.hostname, url.port)
        route, body = _request(name, source)
        data = json.dumps(body | {"model": "default", "prompt_cache_key": "one client"}).encode()
        own.connection.request("POST", f"{url.path}/{route}", data, {"Content-Type": "application/json"})
        if (reply := own.connection.getresponse()).status != 200:
            raise SystemExit(f"the server refused {name}: {reply.read().decode()}")
        return json.load(reply)

    with ThreadPoolExecutor(AT_ONCE) as pool:
        return list(pool.map(ask, sources(folder)))
