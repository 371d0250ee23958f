import csv
import dataclasses
import json
import threading
from pathlib import Path

import pytest

import localgen
from localgen.evaluation import evaluate
from localgen.evaluation.scored_rows import ScoredRows
from localgen.tables.reading import TableReader
from tests.cli.commands import invoke
from tests.evaluation.tasks import report_of, write_csv


@dataclasses.dataclass
class Person:
    name: str
    age: int


def test_a_class_and_a_real_model(model, tmp_path):
    pairs = [("Ada is 36.", Person("Ada", 36)), ("Bob is 7 years old.", Person("Bob", 99))]
    direct = [model.generate(text, Person).value for text, _ in pairs]
    right = sum((a.name == b.name) + (a.age == b.age) for a, (_, b) in zip(direct, pairs, strict=True))
    for _ in range(2):
        assert evaluate(model, pairs, Person, method="generate", resume=tmp_path).score == right / 4
    assert 0 < right < 4


@pytest.mark.parametrize(
    "job",
    [
        ("--choice", "yes,no"),
        ("--classify", "--choice", "yes,maybe", "--none", "no"),
        ("--extract", "--schema", '{"properties": {"label": {"type": ["string", "null"]}}, "required": ["label"]}'),
    ],
)
def test_batch_gives_the_answers_that_were_scored(tiny_path, tmp_path, monkeypatch, job):
    monkeypatch.chdir(tmp_path)
    write_csv("rows.csv", [("text", "label"), *((f"yes or no {n}", ["yes", "no"][n % 2]) for n in range(20))])
    job = ("rows.csv", *job, "-m", tiny_path, "--threads", 1, "--deterministic")
    (run,) = report_of(*job, "--save-calibration", "fit.json")["runs"]
    invoke("batch", *job, "--keep", "text", "-o", "out.csv", "--calibration", "fit.json")
    rows = list(csv.DictReader(Path("out.csv").read_text(encoding="utf-8").splitlines()))
    scored = [answer["value"] for answer in sorted(run["answers"], key=lambda answer: answer["row"])]
    expected = [value["label"] or "" if isinstance(value, dict) else value for value in scored]
    assert [row.get("label", row.get("value")) for row in rows] == expected
    assert all(0 < float(row["chance_right"]) < 1 for row in rows)


def test_a_cancelled_row_is_not_a_wrong_one(tiny):
    cancel = threading.Event()
    cancel.set()
    with pytest.raises(localgen.GenerationError, match="cancelled"):
        evaluate(tiny, [("a", "yes"), ("b", "no")], ["yes", "no"], method="generate", cancel=cancel)


@pytest.mark.parametrize("name", ["banking-77", "snips-play-music", "crossner-ai", "litbank", "credit-agreements"])
def test_public_tasks_are_read_as_they_stand(corpus, name):
    folder = corpus / "labelled" / name
    scored = ScoredRows(folder, {"examples": None}, (), TableReader(), find_labels=True)
    limit = 1 if name == "credit-agreements" else None
    scored.choose([scored.task], limit=limit, shuffle=False)
    rows = scored.rows
    lines = (folder / "test.jsonl").read_text(encoding="utf-8").splitlines()[:limit]
    assert [row.expected for row in rows] == [json.loads(line)["value"] for line in lines]
    assert all(row.row.fields["text"] for row in rows)
