"""Jobs that the release left half done resume with the same command, and finish whole."""

import contextlib
import csv
import io
import json
import re
import sqlite3
from pathlib import Path

import pytest

import localgen
from tests.released.surface import FIXTURES, invoke

JOBS = json.loads((FIXTURES / "batch/commands.json").read_text(encoding="utf-8"))


def resumed(output, status=0):
    before = Path(output).read_bytes()
    result = invoke(*JOBS[output])
    assert result.exit_code == status, result.stderr
    assert "3 rows already" in result.stderr
    after = Path(output).read_bytes()
    assert after.startswith(before)
    return after.decode("utf-8-sig")


def test_json_lines(stored):
    rows = [json.loads(line) for line in resumed("people.jsonl", status=3).splitlines()]
    assert [row["id"] for row in rows] == [1, 2, 3, 4, 5, 6]
    assert rows.pop(1)["finish_reason"] == "failed"
    for row in rows:
        assert row.keys() >= {"id", "text", "value", "finish_reason", "confidence"}
        assert list(row["value"]) == ["name", "age", "city"]


def test_a_failed_row_can_be_corrected_and_retried(stored):
    source = Path("people-input.jsonl")
    source.write_bytes(source.read_bytes().replace(b'""', b'"Ines is 7."'))
    assert invoke(*JOBS["people.jsonl"], "--retry-failed").exit_code == 0
    rows = [json.loads(line) for line in Path("people.jsonl").read_bytes().splitlines()]
    assert [row["id"] for row in rows if row["value"]] == [1, 2, 3, 4, 5, 6]


def test_csv_from_a_spreadsheet_under_a_schema_in_two_files(stored):
    header, *rows = csv.reader(io.StringIO(resumed("orders.csv"), newline=""))
    assert header[:3] == ["Nr", "Kunde", "lines.count"]
    customers = ["Müller", "Søren", "José", "Françoise", "Weiß", "Zoë"]
    assert [row[:2] for row in rows] == [[f"00{n}", name] for n, name in enumerate(customers, 1) for _ in range(2)]
    assert all(len(row) == len(header) and 1 <= int(row[2]) <= 9 for row in rows)


def test_tsv_with_sampling_flags(stored):
    rows = list(csv.DictReader(io.StringIO(resumed("labels.tsv"), newline=""), delimiter="\t"))
    assert [row["text"] for row in rows] == [f"Review {number}" for number in range(1, 7)]
    assert {row["value"] for row in rows} <= {"good", "bad"}


def test_a_schema_that_names_a_sibling_by_its_id(stored):
    rows = [json.loads(line) for line in resumed("by-id.jsonl").splitlines()]
    assert [list(row["value"]) for row in rows] == [["a", "b"]] * 6


@pytest.mark.parametrize(
    ("output", "columns"), [("anchored.csv", ["a", "b", "output.text", "'@c.m", "'@c.*"]), ("root.tsv", ["value"])]
)
def test_an_object_behind_an_anchor_or_id_stays_in_one_cell(stored, output, columns):
    assert invoke(*JOBS[output], "--limit", 3).exit_code == 0  # A second resumption must work too.
    header, *rows = csv.reader(io.StringIO(resumed(output), newline=""), delimiter="," if "csv" in output else "\t")
    assert header[2 : header.index("finish_reason")] == columns
    assert [list(json.loads(row[2])) for row in rows] == [["n"]] * 6


def test_starting_again_spreads_that_object(stored):
    assert invoke(*JOBS["root.tsv"], "--overwrite", "--limit", 3).exit_code == 0
    assert resumed("root.tsv").startswith("line\ttext\tn\t")


def test_a_changed_schema_is_still_refused(stored):
    Path("line.json").write_text(Path("line.json").read_text().replace("9", "8"))
    assert "different settings (the constraint)" in invoke(*JOBS["orders.csv"]).stderr


def test_windows_1252_that_would_be_guessed_as_another_code_page(stored):
    assert localgen.read_text("western.txt") != Path("western.txt").read_text("cp1252")
    rows = [json.loads(line) for line in resumed("western.jsonl").splitlines()]
    assert [row["text"] for row in rows] == Path("western.txt").read_text("cp1252").splitlines()


def test_a_folder_with_files_whose_code_page_was_refused(stored):
    rows = [json.loads(line) for line in resumed("mixed.jsonl", status=3).splitlines()]
    assert [row["finish_reason"] == "failed" for row in rows] == [False, True, False, False, False]


@pytest.mark.parametrize("torn", [False, True])
def test_a_killed_job_over_a_folder(stored, torn):
    assert Path("killed.jsonl.progress-wal").stat().st_size
    if torn:
        Path("killed.jsonl").write_bytes(Path("killed.jsonl").read_bytes()[:-9])
    rows = [json.loads(line) for line in resumed("killed.jsonl").splitlines()]
    assert [row["file"] for row in rows] == [f"{number}.txt" for number in range(1, 6)]
    assert all(re.fullmatch("[0-9]{4}", row["value"]) for row in rows)


def test_a_table_keeps_its_columns_over_several_runs(stored):
    header = Path("labels.tsv").read_bytes().splitlines()[0]
    for limit in ("4", "6"):
        assert invoke(*JOBS["labels.tsv"], "--limit", limit).exit_code == 0
    assert [line.count(b"\t") for line in Path("labels.tsv").read_bytes().splitlines()] == [header.count(b"\t")] * 7


def test_a_table_that_was_stopped_before_its_first_row(stored):
    output = Path("labels.tsv")
    output.write_bytes(output.read_bytes().splitlines(keepends=True)[0])
    with contextlib.closing(sqlite3.connect("labels.tsv.progress")) as journal, journal:
        journal.execute("DELETE FROM rows")
    assert invoke(*JOBS["labels.tsv"]).exit_code == 0
    assert len(output.read_bytes().splitlines()) == 7


def test_a_bundled_schema_whose_text_has_changed(stored):
    rows = list(csv.DictReader(io.StringIO(resumed("names.csv"), newline="")))
    assert [row["text"] for row in rows] == [f"Review {number}" for number in range(1, 7)]
    assert all(isinstance(json.loads(row["people"]), list) for row in rows)
