"""A batch job that names no model keeps the one that it started with, whatever the default becomes."""

import contextlib
import os
import sqlite3
from pathlib import Path

import pytest

from localgen import models
from tests.cli.commands import child_environment, invoke
from tests.store.test_default_model import FILES, GRANITE, SMOLLM2
from tests.tiny_models import build_model


@pytest.fixture(autouse=True)
def _published(home, hub):
    for seed, (repository, file) in enumerate(FILES.values()):
        hub.repositories[repository] = {file: build_model(home / file, seed=seed).read_bytes()}
    Path("in.txt").write_text("one\ntwo\nthree\n")


def batch(*flags):
    return invoke("batch", "in.txt", "-o", "out.jsonl", "--choice", "a,b", "--threads", 1, *flags)


def half_done(*flags, named=True):
    assert batch("--limit", 1, *flags).exit_code == 0
    if not named:  # As localgen wrote it when SmolLM2 was its only default.
        with contextlib.closing(sqlite3.connect("out.jsonl.progress")) as journal, journal:
            assert journal.execute("DELETE FROM facts WHERE name = 'model_name'").rowcount == 1


def finished(*flags):
    result = batch(*flags)
    assert result.exit_code == 0, result.stderr
    assert "already in" in result.stderr and Path("out.jsonl").read_text().count("\n") == 3
    return result.stderr


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize(
    "change",
    [lambda: models.pull(GRANITE), lambda: models.set_default(GRANITE), lambda: models.remove(SMOLLM2)],
    ids=["granite is pulled", "granite is saved", "smollm2 is deleted"],
)
def test_a_job_keeps_its_model(change, named):
    models.pull(SMOLLM2)
    half_done(named=named)
    change()
    had_granite = models.show(GRANITE).downloaded
    assert models.default() == GRANITE
    assert f"going on with {SMOLLM2}" in batch("--limit", 2).stderr
    assert "2 rows already" in finished()
    assert models.show(GRANITE).downloaded == had_granite


def test_an_unnamed_saved_default_is_fetched_again():
    models.set_default(GRANITE)
    half_done(named=False)
    models.remove(GRANITE)
    models.set_default(GRANITE)
    assert "going on with" not in finished()
    assert not models.show(SMOLLM2).downloaded


def test_a_default_whose_file_was_moved(home):
    models.set_default(FILES[SMOLLM2][1])
    half_done()
    models.set_default(Path(FILES[SMOLLM2][1]).rename("moved.gguf"))
    assert "going on with" not in finished()


def test_another_model_by_name_is_refused_and_starting_again_takes_the_default():
    models.pull(SMOLLM2)
    half_done()
    assert "different model" in batch("--model", GRANITE).stderr
    half_done("--overwrite")
    finished("--model", GRANITE)


def test_workers_keep_the_default_that_they_have(home, hub):
    distributed = pytest.importorskip("distributed")
    models.pull(SMOLLM2, cache_dir=home / "worker")
    hub.requests.clear()
    environment = child_environment() | {"LOCALGEN_CACHE": str(home / "worker")}
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, env=environment, **local) as cluster:
        os.environ["LOCALGEN_CACHE"] = str(home / "cache")  # Dask sets the worker's variables here too.
        assert models.default() == GRANITE
        half_done("--cluster", cluster.scheduler_address)
        assert hub.requests == []
        models.pull(GRANITE, cache_dir=home / "worker")
        finished("--cluster", cluster.scheduler_address)
