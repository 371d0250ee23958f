"""Tiny models with random weights, and ways to script their logits."""

import contextlib
import itertools

import pytest

import localgen
from localgen.runtime.cache import KVCache
from tests.llama_oracle import llama_oracle
from tests.tiny_models import build_model


@pytest.fixture(scope="session")
def tiny_path(tmp_path_factory):
    return build_model(tmp_path_factory.mktemp("tiny") / "tiny.gguf")


@pytest.fixture(scope="session")
def tiny(tiny_path):
    """Random weights: llama.cpp's real machinery, at a fraction of a millisecond a pass."""
    with localgen.load(tiny_path, threads=1) as model:
        yield model


@pytest.fixture
def load_tiny(tmp_path):
    """Builds and loads a tiny model. `load` holds the options of `localgen.load`."""
    numbers = itertools.count()
    with contextlib.ExitStack() as stack:

        def build(*args, load=None, **kwargs):
            path = build_model(tmp_path / f"{next(numbers)}.gguf", *args, **kwargs)
            return stack.enter_context(localgen.load(path, threads=1, **(load or {})))

        yield build


@pytest.fixture
def on_logits(monkeypatch):
    """Calls `change(tokens, row)` on each row of logits, with the tokens that it follows."""
    forward = KVCache.forward

    def install(change):
        def changed(cache, runs):
            outcome = forward(cache, runs)
            for query, run in runs.items() if outcome is None else ():
                for position, row in zip(run.rows, query.logits[len(query.logits) - len(run.rows) :], strict=True):
                    change(query.tokens[: position + 1].tolist(), row)
            return outcome

        monkeypatch.setattr(KVCache, "forward", changed)

    return install


@pytest.fixture
def script(on_logits):
    """Makes a ChatML model want to write a text, in its longest tokens, and then end."""

    def install(model, text):
        vocabulary, wanted = model.vocabulary, text.encode()
        spellings = list(vocabulary.pieces)
        for name, token in vocabulary.special.items():
            spellings[token] = name.encode()

        def prefer(tokens, row):
            written = b"".join(spellings[token] for token in tokens).rpartition(b"assistant\n")[2]
            rest = wanted[len(written) :] if wanted.startswith(written) else b""
            for token, spelling in enumerate(spellings):
                if spelling and rest.startswith(spelling):
                    row[token] = 100 + 30 * len(spelling)
            row[min(vocabulary.end_tokens)] = 50

        on_logits(prefer)

    return install


@pytest.fixture(scope="session")
def oracle(tiny_path):
    """llama.cpp itself, on the tiny model."""
    with llama_oracle(tiny_path, weights=True) as opened:
        yield opened
