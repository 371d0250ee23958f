from pathlib import Path

import pytest

from localgen.store import discovery
from tests.store.stand_in_hub import Hub
from tests.tiny_models import build_model


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A user with no models anywhere, and too little memory for the large default."""
    home = tmp_path / "home é"
    home.mkdir()
    for name in ("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_TOKEN", "OLLAMA_MODELS", "LOCALGEN_OFFLINE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.delenv("LOCALGEN_MODEL")
    monkeypatch.setattr("localgen.store.memory.total_memory", lambda: 4 * 10**9)
    folders = {"HOME": home, "USERPROFILE": home, "HF_HOME": home / "hf", "LOCALGEN_CACHE": home / "cache"}
    for name, folder in folders.items():
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    monkeypatch.setattr(discovery, "bundled_folder", lambda name: home / "bundled")
    monkeypatch.setattr(discovery, "_OLLAMA_SERVICE_FOLDERS", ())
    monkeypatch.chdir(home)
    return home


@pytest.fixture
def hub(home, monkeypatch):
    import huggingface_hub.constants

    import localgen.store.hub

    hub = Hub()
    monkeypatch.setenv("HF_ENDPOINT", hub.url)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr(huggingface_hub.constants, "HF_TOKEN_PATH", str(home / "no token"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(localgen.store.hub, "RETRY_DELAYS", (0, 0, 0))
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    yield hub
    hub.close()


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The bytes of a small model."""
    return build_model(tmp_path_factory.mktemp("tiny") / "tiny.gguf").read_bytes()
