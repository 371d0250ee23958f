"""A real overruling, a number cut by its bound, is reported by `run`, `batch` and the server."""

import contextlib
import csv
import io
import json

import pytest

from localgen.cli.options import ModelChoice
from tests.cli.commands import invoke
from tests.server.serving import Watched, serving

SCHEMA = {"type": "object", "properties": {"age": {"type": "integer", "maximum": 99}}, "required": ["age"]}
FLAGS = ["--schema", json.dumps(SCHEMA), "--max-tokens", 40]


@pytest.fixture(autouse=True)
def _wants_180(tiny, on_logits, monkeypatch):
    """After the key, wherever it stands: a tool's arguments come inside the text of a call."""

    def prefer(tokens, row):
        written = b"".join(tiny.vocabulary.pieces[token] for token in tokens).rpartition(b'"age":')[2]
        if b" 180}".startswith(written) and (byte := b" 180}"[len(written) :][:1]):
            row[tiny.vocabulary.pieces.index(byte)] = 100

    on_logits(prefer)
    monkeypatch.setattr(ModelChoice, "load", lambda choice, **more: contextlib.nullcontext(tiny))


@pytest.fixture
def warning(tiny, _wants_180):
    (warning,) = tiny.generate("How old?", SCHEMA, max_tokens=40).answer_warnings
    assert warning.startswith("/age") and "180" in warning
    return warning


@pytest.mark.parametrize("mode", [[], ["--samples", 1], ["--jsonl"]])
def test_run(warning, mode):
    result = invoke("run", "How old?", *FLAGS, *mode)
    assert (result.exit_code, result.stderr) == (0, f"warning: {warning}\n")
    assert json.loads(result.stdout).get("warnings") == ([warning] if "--jsonl" in mode else None)


def test_batch(warning):
    result = invoke("batch", "-", "--output-format", "csv", *FLAGS, stdin="How old?\n")
    assert [row["warnings"] for row in csv.DictReader(io.StringIO(result.stdout))] == [warning]
    assert f"1 row with warnings. The first is row 1: {warning}" in result.stderr


def test_the_server(tiny, warning):
    asked = {"max_tokens": 40, "extra_body": {"json_schema": SCHEMA}}
    tools = [{"type": "function", "function": {"name": "set_age", "parameters": SCHEMA}}]
    with serving(Watched(tiny)) as site:
        answer = site.chat(n=2, **asked)
        assert [answer.warnings, *(choice.warnings for choice in answer.choices)] == [[warning]] * 3
        *earlier, last = (chunk.choices[0] for chunk in site.chat(stream=True, **asked))
        assert (last.finish_reason, last.warnings) == ("stop", [warning])
        assert not any(hasattr(choice, "warnings") for choice in earlier)
        called = site.chat(tools=tools, tool_choice="required", max_tokens=40)
        assert called.choices[0].warnings == [f"set_age: {warning}"]
        site.chat(max_tokens=40, extra_body={"json_schema": SCHEMA, "recover": False})
        assert site.model.options[-1]["recover"] is False
