"""What 0.1.0 last stored: jobs of format 2, calibrations, a report, task folders, cases, and history of format 3."""

import asyncio
import csv
import json
from pathlib import Path

import openpyxl
import pytest

from localgen.evaluation import Calibration
from localgen_tui.session.cases.casebook import Casebook
from localgen_tui.session.cases.sources import Origin
from localgen_tui.session.session import Session
from tests.released.surface import FIXTURES, invoke

JOBS = json.loads((FIXTURES / "0.1.0/commands.json").read_text(encoding="utf-8"))
MODEL = ("--model", "mine", "--threads", 1)


@pytest.fixture(autouse=True)
def folder(stored, monkeypatch):
    monkeypatch.chdir(stored / "0.1.0")


def rows_of(name):
    if name.endswith(".xlsx"):
        header, *rows = openpyxl.load_workbook(name).active.values
        return [dict(zip(header, row, strict=True)) for row in rows]
    lines = Path(name).read_text(encoding="utf-8").splitlines(keepends=True)
    if name.endswith(".jsonl"):
        return list(map(json.loads, lines))
    return list(csv.DictReader(lines, delimiter="\t" if name.endswith(".tsv") else ","))


@pytest.mark.parametrize("output", JOBS)
def test_a_half_done_job_is_finished(output):
    before = rows_of(output)
    for flags in (("--limit", 4), ()):
        result = invoke(*JOBS[output], *flags)
        assert result.exit_code == 0, result.stderr
        assert "rows already" in result.stderr
    after, source = rows_of(output), JOBS[output][1]
    assert after[: len(before)] == before
    key = "file" if source == "papers" else "text"
    assert len({row[key] for row in after}) == {"papers": 7, "labelled.csv": 24}.get(source, 6)


@pytest.mark.parametrize("output", ["papers.jsonl", "papers.xlsx"])
def test_a_folder_that_gained_a_file_is_refused(output):
    Path("papers/0.html").write_text("<p>New")
    assert "different input" in invoke(*JOBS[output]).stderr


@pytest.mark.parametrize("method", ["classify", "generate"])
def test_a_calibration_opens_whole(method):
    Calibration.load(f"{method}.calibration.json").save("again.json")
    old, new = (json.loads(Path(name).read_text()) for name in (f"{method}.calibration.json", "again.json"))
    assert old.pop("job").items() <= new.pop("job").items()
    assert old == new


def test_a_report_keeps_its_keys():
    def keys(value, path=""):
        members = value.items() if isinstance(value, dict) else [("", item) for item in value]
        inner = (keys(each, f"{path}/{key}") for key, each in members if isinstance(each, dict | list))
        return {f"{path}/{key}" for key, _ in members}.union(*inner)

    old = json.loads(Path("report.json").read_text(encoding="utf-8"))
    new = json.loads(invoke("eval", "labelled.csv", "--classify", "--labels", "labels.csv", "--json", *MODEL).stdout)
    assert (new["format"], new["version"]) == (old["format"], old["version"])
    assert keys(old) <= keys(new)


@pytest.mark.parametrize(
    ("name", "job", "expected"),
    [
        ("fields-task", ("extract", "Find them.", 1), [{"name": "Bo", "age": 52}, {"name": "@Cy", "age": 7}]),
        ("labels-task", ("classify", None, 0), ["good", "bad"]),
    ],
)
def test_a_task_folder_is_scored(name, job, expected):
    (run,) = json.loads(invoke("eval", name, "--json", *MODEL).stdout)["runs"]
    assert (run["method"], run["system"], run["examples"]) == job
    assert [answer["expected"] for answer in sorted(run["answers"], key=lambda answer: answer["row"])] == expected


def test_history_and_cases():
    data = Path("workbench/localgen").absolute()
    session = Session(data / "workbench.sqlite")
    book = Casebook(session, data)
    try:
        (summary,) = session.storage.search("zoë")
        assert session.storage.run(summary.id).tokens
        assert [(one.case_set.name, one.cases, one.labelled) for one in book.store.sets()] == [
            ("notes.csv", 7, 4),
            ("labelled.csv", 24, 2),
        ]
        states = [book.review.standing(case).state for case in book.cases]
        assert states == ["checked", "wrong", "wrong", "partly", *["unchecked"] * 3]
        assert [each.place for each in book.review.examples] == [book.cases[0].name]
        assert [case.is_test for case in book.cases] == [False, True, True, True, False, False, False]
        assert {key: label.value for key, label in book.cases[2].labels.items()} == {"/name": "@Cy", "/age": 7}
        assert [len(book.store.answers(run)) for run in book.runs] == [6, 6]
        assert book.store.tokens(book.runs[-1], book.cases[1])
        assert not any(case.is_test for case in book.store.cases(book.store.sets()[1].case_set.id))
        asyncio.run(book.open(Origin(Path("checked.csv").absolute())))
        assert {key: label.value for key, label in book.cases[2].labels.items()} == {"/name": "@Cy", "/age": 7}
    finally:
        book.close()
        session.close()
