"""An answer's warnings reach its row and the summary, also across a resume."""

import csv
import json
from pathlib import Path

import pytest

from tests.cli.commands import invoke

WARNINGS = ('/a: the model wanted to write "=1,\t2…"', "/b: it began to repeat itself")


@pytest.fixture
def job(echo):
    Path("in.txt").write_text("calm\nodd\ncalm\nodd\n")
    echo.warn = lambda prompt: WARNINGS if prompt == "odd" else ()
    return lambda output, *flags: invoke("batch", "in.txt", "-o", output, *flags)


def table(name, delimiter=","):
    with open(name, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def warnings_in(name):
    if name.endswith(".jsonl"):
        return [tuple(json.loads(line).get("warnings", ())) for line in Path(name).read_bytes().splitlines()]
    return [tuple(row["warnings"].splitlines()) for row in table(name, "\t" if name.endswith(".tsv") else ",")]


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.tsv"])
def test_rows_and_the_summary_have_them_after_a_resume(job, echo, name):
    assert "warning" not in job(name, "--limit", 1).stderr
    assert "1 row with warnings" in job(name, "--limit", 2).stderr
    Path(name).write_bytes(Path(name).read_bytes()[:-9])  # The second row now comes from the journal.
    result = job(name)
    assert (result.exit_code, len(echo.asked)) == (0, 4)
    assert f"2 rows with warnings. The first is row 2: {WARNINGS[0]}" in result.stderr
    assert warnings_in(name) == [(), WARNINGS, (), WARNINGS]


def test_a_field_named_warnings_keeps_its_column(job, echo, monkeypatch):
    monkeypatch.setattr("localgen.cli.batch.compile_and_warn", lambda *_: None)
    echo.answer = lambda prompt: {"warnings": prompt}
    job("out.csv", "--schema", '{"type": "object", "properties": {"warnings": {"type": "string"}}}')
    row = table("out.csv")[1]
    assert (row["warnings"], row["output.warnings"]) == ("odd", "\n".join(WARNINGS))


def test_recover_is_a_setting_of_the_job(job):
    job("out.jsonl", "--limit", 1, "--no-recover")
    assert "different settings (--recover)" in job("out.jsonl").stderr
    assert job("out.jsonl", "--no-recover").exit_code == 0
