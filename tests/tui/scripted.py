"""A model that says what it is told, and can be held at any point. Constraints and result types are the real ones."""

import asyncio
import contextlib
import math
import threading
from types import SimpleNamespace

import localgen

PERSON = [
    ('{"', "forced"),
    ("name", "forced"),
    ('":', "forced"),
    (' "', "free"),
    ("Ada", "free"),
    (" Lovelace", "free"),
    ('",', "free"),
    (' "age":', "forced"),
    (" 36", "overridden"),
    (",", "free"),
    (' "city":', "forced"),
    (' "', "free"),
    ("London", "free"),
    ('"}', "forced"),
]
PERSON_TEXT = "".join(text for text, _ in PERSON)
OTHER_TOKEN = 900


def token(number, text, kind, wanted=""):
    taken, other = localgen.Candidate(number, text, 0.15, True), localgen.Candidate(OTHER_TOKEN, " null", 0.05, True)
    before = (localgen.Candidate(901, " thirty", 0.8, False), taken, other)
    after = (localgen.Candidate(number, text, 0.75, True), localgen.Candidate(OTHER_TOKEN, " null", 0.25, True))
    removed = 0.8 if kind == "overridden" else 0.1
    trace = localgen.Trace(math.log(0.75), before, after, removed, "/properties/age")
    return localgen.Token(number, text, kind, trace, wanted=wanted if kind == "overridden" else "")


class Script:
    def __init__(self):
        self.on_disk = {"small"}
        self.pieces = PERSON
        self.reasoning = ""
        self.ending = "complete"
        self.wanted = ""
        self.warnings = ()
        self.error = None
        self.hold = None  # "load", "download", or the number of tokens after which to wait for `go`.
        self.go = threading.Event()
        self.calls = []
        self.loads = []

    def default(self):
        return "small"

    def list(self):
        return [self.show(name) for name in ("small", "large")]

    def show(self, name=None):
        name = name or "small"
        if name not in ("small", "large"):
            raise localgen.ModelError(f"there is no model named {name}")
        facts = {"size": 145_000_000, "quantization": "Q8_0", "context": 8192, "architecture": "llama"}
        unknown = dict.fromkeys(("path", "parameters", "licence", "problem"))
        here = name in self.on_disk
        state = {"downloaded": here, "removable": here, "origin": "localgen" if here else "catalogue"}
        about = {"description": f"A {name} model", "default": name == "small", "warnings": ()}
        return localgen.models.ModelInfo(name=name, **facts, **unknown, **state, **about)

    def path(self, name, *, progress, cancel):
        if not self.show(name).downloaded:
            progress(localgen.Progress("download", name, 58_000_000, 145_000_000))
            self._wait_at("download", cancel)
            self.on_disk.add(name)

    def load(self, name, *, progress, cancel, download, **options):
        assert not download and name in self.on_disk
        progress(localgen.Progress("load", name, 1, 4))
        self._wait_at("load", cancel)
        self.loads.append((name, options))
        facts = {"name": name, "path": None, "backend": "CPU", "threads": 2, "context": 4096, "warnings": ()}
        return SimpleNamespace(
            **facts, vocabulary=SimpleNamespace(end_tokens={902}), stream=self._stream, close=lambda: None
        )

    def _wait_at(self, point, cancel):
        while self.hold == point and not self.go.wait(0.005):
            if cancel.is_set():
                raise localgen.ModelError("cancelled")

    def _stream(self, prompt, constraint, *, cancel, **options):
        if cancel.is_set():  # The prompt is being counted.
            usage = localgen.Usage(prompt_tokens=len(str(prompt).split()))
            return contextlib.nullcontext(SimpleNamespace(usage=usage))
        self.calls.append(SimpleNamespace(prompt=prompt, constraint=constraint, options=options))
        if self.error:
            raise self.error
        pieces = self.pieces if constraint else [("Ada is ", "free"), ("36.", "free")]
        return _Stream(self, pieces, prompt, options.get("seed", 1000 + len(self.calls)), cancel)


class _Stream:
    def __init__(self, script, pieces, prompt, seed, cancel):
        self._script, self._pieces, self._cancel, self._tokens = script, pieces, cancel, []
        self.prompt, self.seed = f"<user>{prompt}", seed

    @property
    def prompt_read(self):
        return 0.25 if self._script.hold == 0 and not self._script.go.is_set() else 1

    @property
    def usage(self):
        forced = sum(token.kind == "forced" for token in self._tokens)
        times = {"prompt_tokens": 2000, "seconds": 0.5, "mask_seconds": 0.0012}
        return localgen.Usage(output_tokens=len(self._tokens), forced_tokens=forced, budget=200, **times)

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        pass

    async def __aiter__(self):
        script = self._script
        yield SimpleNamespace(text="", reasoning=script.reasoning, tokens=(), partial=None)
        for number, (text, kind) in enumerate(self._pieces):
            while script.hold == number and not script.go.is_set():
                if self._cancel.is_set():
                    return
                await asyncio.sleep(0.005)
            self._tokens.append(token(number, text, kind, script.wanted))
            yield SimpleNamespace(text=text, reasoning="", tokens=(self._tokens[-1],), partial={"name": "Ada"})

    def __await__(self):
        ending = "cancelled" if len(self._tokens) < len(self._pieces) else self._script.ending
        text, confidence = "".join(token.text for token in self._tokens), {"": 0.3, "/name": 0.97, "/age": 0.42}
        more = {"reasoning": self._script.reasoning, "confidence": confidence}
        more |= dict.fromkeys(("warnings", "answer_warnings"), self._script.warnings)
        result = localgen.Result(text, None, ending, tuple(self._tokens), self.usage, self.seed, **more)
        return asyncio.sleep(0, result).__await__()
