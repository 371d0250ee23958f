import dataclasses
import datetime
import decimal
import json
import math
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import localgen
from localgen import Task
from localgen.evaluation import evaluate
from tests.cli.commands import invoke
from tests.platforms import posix_only

TEXTS = ["Ada is 36.", "Bo is 7 years old."]
PEOPLE = [("Cy is 52.", {"name": "Cy", "age": 52})]


@dataclasses.dataclass
class Person:
    name: str | None
    age: int | None


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_task_gives_what_the_method_gives(model):
    results = Task(Person, instructions="Who?", examples=PEOPLE).run(model, TEXTS)
    direct = model.extract_many(TEXTS, Person, system="Who?", examples=PEOPLE)
    assert [(each.value, each.evidence) for each in results] == [(each.value, each.evidence) for each in direct]


def test_a_classification_has_the_form_of_the_right_answers(tiny):
    (result,) = Task(options={"a": "rain", "b": None}).run(tiny, ["rain"])
    assert result.probabilities == pytest.approx(tiny.classify("rain", {"a": "rain", "b": None}), abs=1e-3)
    assert result.confidence == {"": result.probabilities[result.value]} == {"": max(result.probabilities.values())}
    (result,) = Task(["a", "b"], examples=[("x", ["a", "b"])]).run(tiny, ["rain"])
    assert result.value == [label for label, odds in result.probabilities.items() if odds > 0.5]


@pytest.mark.parametrize("task", [Task("name?"), Task(["a", "b"]), Task(localgen.regex("[ab]"))], ids=repr)
def test_each_source_gets_a_result_or_an_error_in_its_place(tiny, task):
    Path("a.html").write_text("<p>Ada")
    sources = [
        Path("gone.txt"),
        "Bo",
        " ",
        Path("a.html"),
        7,
        {"id": 1, "body": "Cy"},
        localgen.Document("Di", (), ("!",)),
    ]
    results = list(task.run(tiny, sources))
    assert [isinstance(each, localgen.LocalgenError) for each in results] == [1, 0, 1, 0, 1, 0, 0]
    assert "no such file" in str(results[0])
    assert results[-1].answer_warnings[0] == "!"


def test_sources_are_read_only_a_little_ahead(tiny):
    endless = (f"row {number}" for number in range(10**9))
    results = Task(localgen.regex("[ab]")).run(tiny, endless)
    assert next(results).value in "ab"
    results.close()
    assert int(next(endless).split()[1]) <= 4 * tiny.parallel + 1


def test_a_row_fills_the_prompt(tiny):
    task = Task(localgen.regex("a"), prompt="{Subject}: {body}", raw=True)
    (result,) = task.run(tiny, [{"subject": "x", "body": "{y}"}])
    assert result.prompt.endswith("x: {y}")


TASKS = {
    "line": lambda: Task("name?, age int?", examples=PEOPLE, locale="de", today=datetime.date(2025, 3, 1)),
    "class": lambda: Task(Person, method="generate", examples=[("Cy", Person("Cy", None))], logit_bias={5: -1.0}),
    "labels": lambda: Task(options={"b": "é", "a": None}, none="other", examples=[("x", "other")], prompt="{body}"),
    "several": lambda: Task(["a", "b"], multiple=True, instructions="Sort."),
    "layout": lambda: Task(localgen.json_schema("n int", localgen.regex(" ?"), "any", formats=False)),
    "regex": lambda: Task(localgen.regex("[ab]+")),
    "grammar": lambda: Task(localgen.grammar('top ::= "a"', start="top")),
    "free text": lambda: Task(max_tokens=5),
}


@pytest.mark.parametrize("name", TASKS)
def test_a_task_survives_saving_and_pickling(name):
    task = TASKS[name]()
    task.save("task")
    for again in (Task.load("task"), pickle.loads(pickle.dumps(task))):
        assert (again.facts(), again.settings) == (task.facts(), task.settings)
    assert len({json.dumps(each().facts()) for each in TASKS.values()}) == len(TASKS)


def test_a_folder_takes_along_all_that_it_needs():
    Path("old/parts").mkdir(parents=True)
    files = {
        "task.json": '{"schema": "main.json", "source": "ours", // A comment.\n}',
        "main.json": '{"type": "object", "properties": {"n": {"$ref": "parts/n.json"}}, "required": ["n"]}',
        "parts/n.json": '{"type": "integer"}',
        "parts/a.txt": "It is 7.",
        "test.csv": "file,n\nparts/a.txt,7\n",
        "examples.csv": "text;n\nb;1.250,0\n",
    }
    for name, text in files.items():
        Path("old", name).write_text(text)
    task = Task.load("old")
    facts = task.facts()
    task.save("old")
    assert json.loads(Path("old/task.json").read_text())["source"] == "ours"
    with pytest.raises(localgen.InputError, match=r"other rows in examples\.csv"):
        task.replace(examples=[("c", {"n": 1})]).save("old")
    task.save("new")
    shutil.rmtree("old")
    assert Task.load("new").facts() == facts
    assert list(map(tuple, localgen.read_examples(Path("new/test.csv"), task.constraint))) == [("It is 7.", {"n": 7})]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Task("a?", options=["b"]), "not both"),
        (lambda: Task("a?", method="classify"), "give a list of options"),
        (lambda: Task("a?", temprature=1), "did you mean 'temperature'"),
        (lambda: Task("a?", prompt="Find a."), "text to quote from"),
        (lambda: Task(["a", "b"], examples=[("x", "c")]), r"examples\[0\]"),
        (lambda: Task.load("."), "has no task.json"),
        (lambda: Task("a?").run(None, "one text"), "must be a list"),
    ],
)
def test_mistakes(make, message):
    with pytest.raises(localgen.InputError, match=message):
        make()


def test_a_newer_folder_is_refused():
    Path("task.json").write_text('{"version": 3, "schema": "a?"}')
    with pytest.raises(localgen.InputError, match="newer localgen"):
        Task.load(".")


@pytest.mark.parametrize("task", [Task("name?", examples=[("Cy", {"name": "Cy"})]), Task(["a", "b"])], ids=repr)
def test_the_library_batch_and_eval_give_the_same_answers(tiny, tiny_path, task):
    right = task.examples[0].value if task.examples else "a"
    task.replace(test=[(text, right) for text in TEXTS], deterministic=True).save("in")
    for number, text in enumerate(TEXTS):
        Path(f"in/{number}.txt").write_text(text)
    values = [result.value for result in Task.load("in").run(tiny, sorted(Path("in").glob("*.txt")))]
    result = invoke("batch", "in", "--task", "in", "-m", tiny_path, "--threads", 1)
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert [row.get("value", row.get("label")) for row in rows] == values, result.stderr
    (run,) = evaluate(tiny, Task.load("in")).report()["runs"]
    assert [answer["value"] for answer in sorted(run["answers"], key=lambda answer: answer["row"])] == values


def test_saving_loses_no_file_of_a_folder_that_is_no_task():
    Path("data").mkdir()
    Path("data/examples.jsonl").write_text(rows := '{"text": "Cy", "value": {"name": "Cy"}}\n')
    for examples in (None, [("Bo", {"name": "Bo"})]):
        with pytest.raises(localgen.InputError, match=r"examples\.jsonl would be lost"):
            Task("name?", examples=examples).save("data")
    Task("name?", examples=Path("data/examples.jsonl")).save("data")
    assert Path("data/examples.jsonl").read_text() == rows


@posix_only
def test_saved_rows_are_private():
    Task(Person, examples=PEOPLE).save("new")
    assert Path("new/examples.jsonl").stat().st_mode & 0o777 == 0o600


def test_a_saved_task_reads_its_tables_as_it_did():
    Path("t.csv").write_bytes("text,name\nΚαλημέρα Άννα,Άννα\n".encode("cp1253"))
    Task("name?", examples=Path("t.csv"), encoding="cp1253", today=datetime.datetime(2025, 1, 2, 3)).save("new")
    task = Task.load("new", encoding=None)
    assert [tuple(each) for each in task.examples] == [("Καλημέρα Άννα", {"name": "Άννα"})]
    assert task.settings == {"today": datetime.date(2025, 1, 2)}


def test_a_row_may_come_from_a_data_frame_or_a_database():
    task = Task(method="generate", prompt="{a}|{b}|{0}")
    assert task.document({"a": math.nan, "b": np.int64(3), 0: decimal.Decimal("1.50")}).text == "|3|1.50"
    assert "nothing in" in str(Task("name?").document({"text": math.nan}))
