"""`localgen learn`: the saved fit, and the examples that a teacher labels."""

import enum
import json
import pickle
from pathlib import Path

import numpy as np
import pydantic
import pytest

import localgen
from localgen import Task
from localgen.tasks import fits, teaching
from tests.cli.commands import invoke
from tests.extraction.conftest import believes  # noqa: F401
from tests.extraction.test_learning import ORDER, made, order
from tests.tiny_models import build_model

ORDERS, NEW = made(order, 64), made(order, 6, seed=1)
TEXTS = [text for text, _ in NEW]
TASKS = {
    "extract": lambda: Task(ORDER, examples=ORDERS, test=NEW),
    "few": lambda: Task("who?", examples=[(text, {"who": value["who"]}) for text, value in ORDERS[:2]]),
    "classify": lambda: Task(["ship", "air"], examples=[(text, value["way"]) for text, value in ORDERS[:9]]),
}


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in TEXTS))


@pytest.fixture
def run(tiny_path):
    return lambda *arguments: invoke(*arguments, "--model", tiny_path, "--threads", 1)


def values(task, model):
    return [each.value for each in task.run(model, TEXTS)]


@pytest.mark.parametrize("kind", TASKS)
def test_a_saved_fit_answers_as_its_examples_do_without_them(tiny, run, kind):
    (task := TASKS[kind]()).save("task")
    result = run("learn", "task")
    assert result.exit_code == 0 and f"From {len(task.examples)} examples, expect" in result.stdout
    with np.load("task/fit.npz", allow_pickle=False) as arrays:
        assert (ORDERS[0][0].encode() in b"".join(arrays[name].tobytes() for name in arrays)) == (kind == "few")
    Path("task/examples.jsonl").unlink()
    shipped = pickle.loads(pickle.dumps(Task.load("task")))
    assert not shipped.examples and shipped.facts() == task.facts()
    assert values(shipped, tiny) == values(task, tiny)
    shipped.save("copy")
    assert values(Task.load("copy"), tiny) == values(task, tiny)


def test_a_fit_to_a_python_enum_keeps_its_names_when_it_is_loaded(tiny):
    ways = enum.IntEnum("Way", ["ship", "air", "van"])  # No example has the last, so the model is asked.
    examples = [(text, {"way": ways[value["way"]].value}) for text, value in ORDERS[:3]]
    (task := Task(pydantic.create_model("Row", way=ways), examples=examples).learn(tiny)).save("task")
    Path("task/examples.jsonl").unlink()
    [before], [after] = (each.run(tiny, TEXTS[:1]) for each in (task, Task.load("task")))
    assert (after.prompt, after.confidence) == (before.prompt, pytest.approx(before.confidence, abs=0.01))
    assert after.value == {"way": before.value.way.value}


def test_batch_and_eval_use_it(tiny, run):
    TASKS["extract"]().learn(tiny).save("task")
    Path("task/examples.jsonl").unlink()
    result = run("batch", "in.jsonl", "--task", "task")
    assert [json.loads(line)["value"] for line in result.stdout.splitlines()] == [value for _, value in NEW]
    [scored] = json.loads(run("eval", "task", "--json").stdout)["runs"]
    assert (scored["score"], scored["examples"]) == (1, 64)
    assert Task.load("task", examples=[]).fit is None


@pytest.mark.parametrize("change", ["instructions", "schema", "examples", "another model", "damaged", "newer"])
def test_a_fit_that_does_not_hold_is_never_used(tiny, load_tiny, monkeypatch, change):
    task = Task(["ship", "air"], examples=[(text, value["way"]) for text, value in ORDERS[:9]])
    with monkeypatch.context() as patch:
        patch.setattr(fits, "FORMAT_VERSION", fits.FORMAT_VERSION + (change == "newer"))
        task.learn(tiny).save("task")
    model = load_tiny(seed=1) if change == "another model" else tiny
    changes = {"instructions": {"instructions": "How?"}, "schema": {"options": ["ship", "air", "van"]}}
    (task := task.replace(**(changes | {"examples": {"examples": task.examples[1:]}}).get(change, {}))).save("task")
    if change == "damaged":
        Path("task/fit.npz").write_bytes(Path("task/fit.npz").read_bytes()[:-200])
    loaded = Task.load("task")
    [result], [expected] = loaded.run(model, TEXTS[:1]), task.run(model, TEXTS[:1])
    assert result.probabilities == pytest.approx(expected.probabilities, abs=1e-4)
    assert change in " ".join([*loaded.warnings, *result.warnings])
    if change != "examples":
        Path("task/examples.jsonl").unlink()
        with pytest.raises(localgen.InputError, match=change):
            Task.load("task").run(model, TEXTS)


def test_a_fit_of_the_first_format_still_opens(tiny):
    """It was made by `TASKS[...]().learn(tiny).save(...)`. Other features or prompts need a new version."""
    for kind in ("extract", "classify"):
        task = TASKS[kind]()
        shipped = task.replace(examples=None)
        shipped.saved_fit = saved = fits.SavedFit.read(Path(__file__).with_name(f"fit-1-{kind}.npz"))
        object.__setattr__(saved, "fingerprint", tiny.fingerprint)
        assert values(shipped, tiny) == values(task, tiny)


def test_a_teachers_rows_teach_and_are_never_right_answers(run, believes, tiny):  # noqa: F811
    known = dict(ORDERS + NEW)
    believes(tiny, lambda text: {"who": known[text]["who"]})
    Task("who str", test=[(text, {"who": value["who"]}) for text, value in NEW]).save("task")
    Path("rows.csv").write_text("id,text\n" + "".join(f'{n},"{text}"\n' for n, text in enumerate([*known, *known])))
    teacher = build_model(Path("big.gguf"), seed=1)
    for total in (3, 6):
        result = run("learn", "task", "--from", "rows.csv", "--teacher", teacher, "--rows", 3)
        assert result.exit_code == 0 and f"{total} are model-labelled" in result.stdout, result.stderr
    task = Task.load("task")
    assert len({each.text for each in task.examples} - set(TEXTS)) == 6 and not task.staleness(tiny.fingerprint)
    assert all(each.labelled_by == "big" and each.value["who"] == known[each.text]["who"] for each in task.examples)
    result = run("eval", "task/examples.model-labelled.jsonl", "--extract", "--schema", "who str")
    assert result.exit_code == 1 and "none is checked" in result.stderr

    Path("task/examples.csv").write_text(f'text,who\n"{task.examples[0].text}",for\n')
    Task.load("task").save("copy")
    corrected = Task.load("copy")
    assert [each.labelled_by for each in corrected.examples] == [None] + ["big"] * 5
    assert "examples changed" in corrected.staleness()


def test_a_sample_has_each_kind_of_row():
    texts = [
        f"{kind} {number}"
        for kind, count in (("my card is lost", 90), ("send money", 6), ("close it", 4))
        for number in range(count)
    ]
    chosen = teaching.varied(map(localgen.Document, texts), 3)
    assert {each.text.split()[0] for each in chosen} == {"my", "send", "close"}


@pytest.mark.parametrize(
    ("task", "flags", "message"),
    [
        (Task("who str"), [], "has no examples"),
        (Task("who str", method="generate"), [], "learns nothing"),
        (Task("who str"), ["--from", "in.jsonl"], "go together"),
    ],
)
def test_what_cannot_be_learnt_is_refused(run, task, flags, message):
    task.save("task")
    result = run("learn", "task", *flags)
    assert result.exit_code and message in result.stderr and not Path("task/fit.npz").exists()
