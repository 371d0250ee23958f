"""A floor for each kind of task on Granite-4.0-350m, so that a change to a prompt or threshold cannot lose unseen.

Each floor is a row or two below what its rows score, since logits vary a little between processors. Raise it with a
gain. The samples are too small to publish or to tune on: docs/benchmarks.md has the figures. `-s` prints the scores.
"""

import importlib
import shlex
from pathlib import Path

import pytest

import localgen
from localgen.evaluation import evaluate
from tests.released.surface import invoke


@pytest.fixture(scope="module")
def default_model():
    try:
        path = localgen.models.path("granite-4.0-350m", download=False)
    except localgen.ModelError:
        pytest.skip("granite-4.0-350m is not on this machine; `make demo` fetches it")
    with localgen.load(path, threads=1) as model:
        yield model


@pytest.fixture
def benchmark_module(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    return importlib.import_module


def check(score, floor):
    print(f" {score:.2f}")
    assert score >= floor


@pytest.mark.parametrize(
    ("task", "rows", "examples", "floor"),
    [
        pytest.param("banking-20", 30, 0, 0.60, id="labels"),
        pytest.param("banking-20", 20, 40, 0.55, id="labels with examples"),
        pytest.param("snips-play-music", 10, 0, 0.50, id="fields"),
        pytest.param("snips-search-creative-work", 15, 100, 0.90, id="fields with examples"),
        pytest.param("requests-de", 20, 100, 0.70, id="German fields with examples"),
        pytest.param("requests-zh", 15, 0, 0.12, id="Chinese fields"),
        pytest.param("crossner-literature", 5, 0, 0.25, id="lists of names"),
        pytest.param("receipt-items", 6, 0, 0.60, id="line items"),
        pytest.param("receipt-items", 3, 4, 0.55, id="line items with examples"),
        pytest.param("invoices", 3, 0, 0.75, id="numbers and dates from PDFs"),
    ],
)
def test_labelled_task(default_model, corpus, task, rows, examples, floor):
    folder = corpus / "labelled" / task
    known = list(localgen.read_examples(folder / "examples.jsonl")) if examples else []
    spread = known[:: len(known) // examples] if examples else []
    check(evaluate(default_model, folder, limit=rows, examples=spread).score, floor)


def test_the_readme_shows_what_its_command_prints(default_model, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[1])
    shown = Path("README.md").read_text(encoding="utf-8").partition("```console\n$ ")[2].partition("```")[0]
    command, *rows = shown.replace("\\\n", "").splitlines()
    printed = invoke(*shlex.split(command)[1:], "--model", default_model.path, "--threads", 1).stdout
    assert printed.splitlines() == rows


def test_generate(default_model, benchmark_module):
    is_right = benchmark_module("everyday_checks").is_right
    cases = [case for cases in benchmark_module("everyday_cases").CATEGORIES.values() for case in cases][::7]
    streams = [default_model.stream(case.prompt, case.schema, max_tokens=64) for case in cases]
    right = [is_right(stream.result.text, case.expected) for stream, case in zip(streams, cases, strict=True)]
    check(sum(right) / len(right), 0.80)


def test_tool_calls(default_model, corpus, benchmark_module):
    bfcl = benchmark_module("tool_calls")
    right = []
    for case in [case for category in bfcl.BFCL for case in bfcl.read_cases(category, 2, seed=0)]:
        calls = default_model.generate(case.messages, tools=case.tools, max_tokens=64).tool_calls
        right.append(bfcl.is_right(case, [(call.name, call.text) for call in calls]))
    check(sum(right) / len(right), 0.66)
