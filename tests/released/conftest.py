import shutil
import socket

import pytest

from tests.released.surface import FIXTURES


@pytest.fixture(autouse=True)
def _empty_machine(tmp_path, monkeypatch):
    """No model of the developer's is in sight, and none is fetched."""
    monkeypatch.setenv("LOCALGEN_OFFLINE", "1")
    for variable in ("LOCALGEN_CACHE", "HF_HUB_CACHE", "OLLAMA_MODELS"):
        monkeypatch.setenv(variable, str(tmp_path / variable.lower()))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        yield


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """A copy of what a user of the release had on disk, in the places where localgen looks for it."""
    folder = shutil.copytree(FIXTURES, tmp_path / "stored")
    monkeypatch.setenv("LOCALGEN_CACHE", str(folder / "store/cache"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(folder / "store/config"))
    monkeypatch.setenv("XDG_DATA_HOME", str(folder / "workbench"))
    monkeypatch.chdir(folder / "batch")
    return folder
