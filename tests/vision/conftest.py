import contextlib
import itertools

import pytest

import localgen
from localgen.runtime.projector import Projector
from tests.tiny_vision import build_vision_model


@pytest.fixture
def load_seeing(tmp_path):
    """Builds and loads a tiny vision model. `load` holds the options of `localgen.load`."""
    numbers = itertools.count()
    with contextlib.ExitStack() as stack:

        def build(*args, load=None, **kwargs):
            (folder := tmp_path / f"model {next(numbers)}").mkdir()
            path = build_vision_model(folder, *args, **kwargs)
            return stack.enter_context(localgen.load(path, **{"threads": 1} | (load or {})))

        yield build


@pytest.fixture
def seeing(load_seeing):
    return load_seeing()


@pytest.fixture
def encoded(monkeypatch):
    """Gains an item for each tile that is encoded."""
    tiles, encode = [], Projector.encode
    monkeypatch.setattr(Projector, "encode", lambda self, tile: tiles.append(tile) or encode(self, tile))
    return tiles
