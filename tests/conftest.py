import os
from pathlib import Path

import pytest

import localgen

pytest_plugins = ["tests.model_fixtures"]

TEST_MODEL = "smollm2-135m"
CORPUS = Path(os.environ.get("LOCALGEN_CORPUS") or Path(__file__).resolve().parents[2] / "shared" / "corpus").resolve()
CORPUS_PARTS = (
    "maskbench.jsonl.xz",
    "json-schema-test-suite/*",
    "vocab/*",
    "gbnf/*",
    "chat-templates/*",
    "labelled/*/task.json",
)


def pytest_addoption(parser):
    parser.addoption("--require-corpus", action="store_true", help="Fail, rather than skip, without the test corpus.")


def pytest_configure(config):
    missing = [part for part in CORPUS_PARTS if not any(CORPUS.glob(part))]
    if missing and config.getoption("--require-corpus"):
        raise pytest.UsageError(f"the test corpus at {CORPUS} lacks {', '.join(missing)}; see docs/contributing.md")
    _keep_to_own_cores()


def _keep_to_own_cores():
    """A model takes a thread for each core that it may use, and llama.cpp's threads crawl when they share one."""
    if (worker := os.environ.get("PYTEST_XDIST_WORKER")) and hasattr(os, "sched_setaffinity"):
        cores, workers = sorted(os.sched_getaffinity(0)), int(os.environ["PYTEST_XDIST_WORKER_COUNT"])
        os.sched_setaffinity(0, cores[int(worker.removeprefix("gw")) :: workers] or cores)


@pytest.fixture(scope="session", autouse=True)
def _isolated_session(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOCALGEN_MODEL", TEST_MODEL)  # No test may fetch or run the large default.
        _isolate(patch, tmp_path_factory.mktemp("user"))
        yield


@pytest.fixture(autouse=True)
def _isolated_test(_isolated_session, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        _isolate(patch, tmp_path_factory.mktemp("user"))
        yield


def _isolate(patch, folder):
    """Keeps tests away from the user's settings and history. The model cache is shared, to fetch the model once."""
    for kind in ("CONFIG", "DATA", "STATE"):
        patch.setenv(f"XDG_{kind}_HOME", str(folder / kind.lower()))
    patch.setenv("LOCALGEN_PROMPT_CACHE", "0")


@pytest.fixture(scope="session")
def corpus():
    """The folder of outside test data."""
    if not CORPUS.is_dir():
        pytest.skip(f"no test corpus at {CORPUS}; set LOCALGEN_CORPUS")
    return CORPUS


@pytest.fixture(scope="session")
def model_path():
    return localgen.models.path(TEST_MODEL)


@pytest.fixture(scope="session")
def model(model_path):
    """The real model, shared by all tests: do not close it."""
    with localgen.load(model_path, threads=int(os.environ.get("LOCALGEN_TEST_THREADS", "1"))) as loaded:
        yield loaded
