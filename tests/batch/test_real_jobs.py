"""Whole jobs on the real model, with processes that get killed."""

import csv
import json
import os
import signal
import time

import pytest

import localgen
from tests.cli.commands import child_environment, invoke, start
from tests.extraction.test_learning import ORDER, made, order
from tests.platforms import posix_only


def numbers_job(folder, model_path, count):
    """Each row's answer is its own number, so an answer in the wrong row shows."""
    (folder / "in.csv").write_text("id,text\n" + "".join(f"{n},{n}\n" for n in range(100, 100 + count)))
    flags = ["--raw", "--prompt", "{text}, {text}, {text}, {text}, ", "--regex", "[0-9]{3}", "--threads", 1]
    return ["batch", folder / "in.csv", "-o", folder / "out.jsonl", "--model", model_path, *flags]


def wait_for_rows(process, path, count):
    while not path.exists() or path.read_bytes().count(b"\n") < count:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)


def assert_whole(path, count):
    records = [json.loads(line) for line in path.read_text().splitlines()]
    assert [record["id"] for record in records] == [str(n) for n in range(100, 100 + count)]
    assert {record["finish_reason"] for record in records} == {"complete"}
    assert sum(record["value"] == record["id"] for record in records) > 0.8 * count


def test_text_to_table(tmp_path, model_path):
    (tmp_path / "in.txt").write_text(
        "Bo Li, 52, lives in Oslo.\n" + "word " * 600 + "\nJon Berg, age 41, lives in Rome."
    )
    flags = ["--schema", "person", "--confidence", "--context", 256, "--model", model_path, "--threads", 1]
    result = invoke("batch", tmp_path / "in.txt", "-o", tmp_path / "out.csv", *flags)
    with (tmp_path / "out.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert result.exit_code == 3
    assert [(row["age"], row["finish_reason"]) for row in rows] == [
        ("52", "complete"),
        ("", "failed"),
        ("41", "complete"),
    ]
    assert "context" in rows[1]["error"]
    assert 0 < float(rows[0]["confidence"]) <= float(rows[0]["age.confidence"]) <= 1


def test_killed_twice_then_finished(tmp_path, model_path):
    command = [*numbers_job(tmp_path, model_path, 12), "--parallel", 2]
    for rows in (2, 6):
        with start(*command) as process:
            try:
                wait_for_rows(process, tmp_path / "out.jsonl", rows)
            finally:
                process.kill()
    assert "already in" in invoke(*command).stderr
    assert_whole(tmp_path / "out.jsonl", 12)


def run_and_kill_a_worker(command, output, **worker_options):
    """Returns what the job has said."""
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with (
        pytest.importorskip("dask.config").set({"distributed.comm.timeouts.connect": "5s"}),  # Spent on the dead one.
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, memory_limit=0, env=child_environment(), **local, **worker_options
        ) as cluster,
        start(*command, "--parallel", 1, "--cluster", cluster.scheduler_address) as process,
    ):
        try:
            wait_for_rows(process, output, 1)
            # Between two rows, both may be idle for a moment.
            while not (busy := next((each for each in cluster.scheduler.workers.values() if each.processing), None)):
                assert process.poll() is None, "the job ended before a worker could be killed"
                time.sleep(0.002)
            os.kill(cluster.workers[busy.name].pid, signal.SIGKILL)
            assert process.wait(120) == 0, process.stderr.read()
            return process.stderr.read().decode()
        finally:
            process.kill()


@posix_only
def test_a_cluster_that_loses_one_of_two_workers(tmp_path, model_path):
    run_and_kill_a_worker(numbers_job(tmp_path, model_path, 100), tmp_path / "out.jsonl")
    assert_whole(tmp_path / "out.jsonl", 100)


COUNTING_FITS = """
from localgen.extraction.combining import learn
from localgen.generation import extracting

def counted(*arguments):
    with open({log!r}, "a") as log:
        log.write("fit")
    return learn(*arguments)

extracting.learn = counted
"""


@posix_only
def test_a_cluster_learns_once_though_it_loses_a_worker(tmp_path, tiny_path):
    rows, output = made(order, 120, seed=1), tmp_path / "out.jsonl"
    localgen.Task(ORDER, examples=made(order, 64)).save(tmp_path / "task")
    (tmp_path / "in.txt").write_text("\n".join(text for text, _ in rows))
    command = ["batch", tmp_path / "in.txt", "-o", output, "--task", tmp_path / "task", "--model", tiny_path]
    counting = COUNTING_FITS.format(log=str(tmp_path / "log"))
    said = run_and_kill_a_worker([*command, "--threads", 1], output, preload=[counting])
    assert (tmp_path / "log").read_text() == "fit" and "From 64 examples, expect" in said
    records = [json.loads(line) for line in output.read_text().splitlines()]
    assert [(each["text"], each["value"]["count"]) for each in records] == [(t, value["count"]) for t, value in rows]


def test_a_malformed_cluster_address(tmp_path, model_path):
    pytest.importorskip("distributed")
    result = invoke(*numbers_job(tmp_path, model_path, 1), "--cluster", "tcp://127.0.0.1:port")
    assert (result.exit_code, "tcp://HOST:8786" in result.stderr) == (1, True)
    assert not (tmp_path / "out.jsonl").exists()


def test_a_cluster_extracts_without_the_files_of_the_schema_and_the_examples(tmp_path, model_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.py").write_text("import pydantic\nclass Person(pydantic.BaseModel):\n  age: int")
    (tmp_path / "shots.csv").write_text("text,age\nBo is 52.,52")
    flags = ["--extract", "--evidence", "--schema", "m.py:Person", "--examples", "shots.csv"]
    flags += ["--model", model_path, "--threads", 1]
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, memory_limit=0, env=child_environment(), **local
    ) as cluster:
        result = invoke("batch", "-", *flags, "--cluster", cluster.scheduler_address, stdin="Ada is 36.")
    assert result.exit_code == 0, result.stderr
    record = json.loads(result.stdout)
    assert (record["value"], record["evidence"]["/age"]["start"]) == ({"age": 36}, 7)
