"""`batch --classify`, conversations, and the warning about one answer for every row."""

import csv
import itertools
import json
from pathlib import Path

import pytest

from tests.batch.jobs import run
from tests.cli.commands import invoke

TEXTS = ["rain storm", "bank loan", "storm cloud", "loan interest"]
SHOTS = [
    (f"{first} and {second}", label)
    for label, words in {"A": "rain storm cloud", "B": "bank loan interest"}.items()
    for first, second in itertools.permutations(words.split(), 2)
]


@pytest.fixture
def classify(tiny_path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("shots.csv").write_text("text,label\n" + "".join(f"{text},{label}\n" for text, label in SHOTS))
    return lambda *flags: run("in.txt", "\n".join(TEXTS), "--classify", "-m", tiny_path, "--threads", 1, *flags)


def table(name):
    with open(name, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_each_row_gets_what_the_library_gives(classify, tiny):
    result, rows = classify("-c", "A,B", "--examples", "shots.csv", "--show-prompt")
    assert [row["label"] for row in rows] == ["A", "B", "A", "B"]
    expected = tiny.classify(TEXTS[1], ["A", "B"], examples=Path("shots.csv"))
    assert rows[1]["probability"] == pytest.approx(expected["B"], abs=0.01)
    assert TEXTS[0] in result.stderr and TEXTS[1] not in result.stderr


@pytest.mark.parametrize("flags", [[], ["--own-prior"], ["--none", "other"], ["--multiple"]])
def test_a_resumed_job_gives_the_answers_of_a_whole_one(classify, flags):
    classify("-c", "rain,loan", "-o", "whole.csv", *flags)
    classify("-c", "rain,loan", "-o", "parts.csv", "--limit", 1, *flags)
    assert classify("-c", "rain,loan", "-o", "parts.csv", *flags)[0].exit_code == 0
    for whole, part in zip(table("whole.csv"), table("parts.csv"), strict=True):
        assert whole["label"] == part["label"]
        assert float(whole["probability"]) == pytest.approx(float(part["probability"]), abs=0.01)


def test_another_method_does_not_resume_the_job(classify):
    classify("-c", "A,B", "-o", "out.csv", "--limit", 1)
    assert "--own-prior" in classify("-c", "A,B", "-o", "out.csv", "--own-prior")[0].stderr
    assert len(table("out.csv")) == 1


def test_descriptions_reach_the_model_in_every_command(classify, tiny_path):
    Path("labels.csv").write_text("label,description\nA,rain storm cloud\nB,bank loan interest\n")
    flags = ["--labels", "labels.csv", "--show-schema", "--show-prompt"]
    assert "A: rain storm cloud" in classify(*flags)[0].stderr
    result = invoke("run", "rain", "--classify", "--none", "other", "-m", tiny_path, "--threads", 1, *flags)
    assert "A: rain storm cloud" in result.stderr and list(json.loads(result.stdout)) == ["A", "B", "other"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "needs --choice or --labels"),
        (["-c", "A,B", "--extract"], "cannot be used together"),
        (["-c", "A,B", "--labels", "shots.csv"], "takes the place of --choice"),
        (["-c", "A,C", "--examples", "shots.csv"], "shots.csv, row 8"),
    ],
)
def test_mistakes(classify, flags, message):
    result, _ = classify(*flags)
    assert result.exit_code and message in result.stderr


def test_each_row_continues_the_conversation(echo):
    talk = [{"role": "user", "content": "one"}, {"role": "assistant", "content": "1"}]
    run("in.txt", "two\nthree\n", "--messages", json.dumps(talk))
    assert echo.asked == [[*talk, {"role": "user", "content": text}] for text in ("two", "three")]


@pytest.mark.parametrize(("same", "other", "is_warned"), [(20, 1, True), (27, 3, False), (5, 0, False)])
def test_nearly_one_answer_for_every_row_is_worth_a_warning(echo, same, other, is_warned):
    data = "yes\n" * same + "no\n" * other
    run("in.txt", data, "-o", "out.csv", "--limit", 4)
    result, _ = run("in.txt", data, "-o", "out.csv")
    assert (f'{same} of {same + other} rows have the same answer, "yes"' in result.stderr) == is_warned
    assert result.exit_code == 0
