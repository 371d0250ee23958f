"""`extract`, `batch --extract` and `--examples`, on a real model."""

import contextlib
import csv
import json
from email.message import EmailMessage
from pathlib import Path

import pytest
from selectolax.lexbor import LexborHTMLParser

import localgen
from localgen.cli.options import ModelChoice
from tests.cli.commands import invoke
from tests.document_files import SCAN, pdf

SCHEMA = ("--schema", "name, signed date")
PAGES = ("", "Ada Lovelace is the tenant.", SCAN, "Signed on 04/02/2025.")
SHOT = {"text": "Bo Li is the tenant. Signed on 1 May 2020.", "value": {"name": "Bo Li", "signed": "2020-05-01"}}


@pytest.fixture(autouse=True)
def folder(model, monkeypatch, tmp_path):
    monkeypatch.setattr(ModelChoice, "load", lambda choice, **more: contextlib.nullcontext(model))
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    Path("in/lease.pdf").write_bytes(pdf(*PAGES))
    Path("shots.jsonl").write_text(json.dumps(SHOT))


def marked(path, label):
    return [mark.text() for mark in LexborHTMLParser(Path(path).read_text("utf-8")).css(f".text mark[title={label}]")]


def test_a_pdf_with_evidence_and_a_review():
    flags = ["--locale", "en-GB", "--examples", "shots.jsonl", "--jsonl", "--review", "review.html"]
    result = invoke("extract", "in/lease.pdf", *SCHEMA, *flags)
    assert result.exit_code == 0, result.stderr
    record, text = json.loads(result.stdout), localgen.read_document("in/lease.pdf").text
    assert record["value"]["signed"] == "2025-02-04"
    assert record["evidence"]["/signed"]["page"] == 4
    assert [box["page"] for box in record["evidence"]["/signed"]["boxes"]] == [4]
    name = record["evidence"]["/name"]
    assert text[name["start"] : name["end"]] == name["text"] == "".join(marked("review.html", "name"))
    assert result.stderr.count("no text can be read from page 3") == 1


@pytest.mark.parametrize("arguments", [("--text", "It is due on Friday."), ("It is due on Friday.",), ("-",), ()])
def test_a_text_or_stdin(arguments):
    flags = ("--schema", "due date", "--today", "2024-11-20")
    result = invoke("extract", *arguments, *flags, stdin="Due tomorrow.".encode("utf-16"))
    assert result.exit_code == 0, result.stderr
    assert (json.loads(result.stdout)["due"] == "2024-11-21") == (arguments in [("-",), ()])


def test_a_missing_field_is_named_and_the_rest_is_printed():
    result = invoke("extract", "--text", "Ada Lovelace is the tenant.", *SCHEMA)
    value = json.loads(result.stdout)
    assert (result.exit_code, value["signed"]) == (3, None)
    assert value["name"] in "Ada Lovelace is the tenant."
    assert "signed" in result.stderr.partition("error: ")[2]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (("extract", "my lease.pdf", *SCHEMA), 1, "no such file"),
        (("extract", "in/my lease", *SCHEMA), 1, "no such file"),
        (("extract", "in", *SCHEMA), 2, "batch FOLDER --extract"),
        (("extract", *SCHEMA), 1, "standard input is empty"),
        (("extract", "in/lease.pdf"), 2, "--schema"),
        (("extract", "in/lease.pdf", *SCHEMA, "--review", "shots.jsonl"), 1, "not a review page"),
        (("extract", "in/lease.pdf", "--schema", "name int", "--examples", "shots.jsonl"), 1, "shots.jsonl, line 1"),
        (("batch", "in", *SCHEMA, "--evidence"), 2, "needs --extract"),
        (("batch", "in", *SCHEMA, "--extract", "-p", "Find the tenant."), 2, "--system"),
        (("batch", "in", *SCHEMA, "--extract", "-o", "a.csv", "--review", "a.csv"), 2, "the same file"),
    ],
)
def test_mistakes_are_found_before_the_model_loads(arguments, status, message, monkeypatch):
    monkeypatch.delattr(ModelChoice, "load")
    result = invoke(*arguments)
    assert (result.exit_code, result.stdout) == (status, "")
    assert message in result.stderr


def test_a_folder_is_extracted_resumed_and_reviewed():
    message = EmailMessage()
    message.set_content("Ada Lovelace is the tenant.", cte="base64")
    Path("in/mail.eml").write_bytes(bytes(message))
    job = ["batch", "in", "-o", "out.csv", "--extract", "--evidence", *SCHEMA, "--locale", "en-US"]
    job += ["--examples", "shots.jsonl", "--review", "in/review.html"]
    assert invoke(*job, "--limit", 1).exit_code == 0
    assert invoke(*job).exit_code == 3
    with open("out.csv", encoding="utf-8") as file:
        lease, mail = csv.DictReader(file)
    assert (lease["signed"], lease["signed.text"], lease["signed.page"]) == ("2025-04-02", "04/02/2025", "4")
    text = localgen.read_document("in/lease.pdf").text
    assert text[int(lease["signed.start"]) : int(lease["signed.end"])] == "04/02/2025"
    assert lease["warnings"].count("page 3") == 1
    assert (mail["finish_reason"], mail["signed"]) == ("failed", "")
    assert mail["name"] and mail["name"] in "Ada Lovelace is the tenant."
    assert marked("in/review.html", "signed") == ["04/02/2025"]
    Path("shots.jsonl").write_text(json.dumps(SHOT).replace("Bo Li", "Al"))
    assert "different settings (--examples)" in invoke(*job).stderr


def test_offsets_hold_in_the_copied_cell():
    flags = ("--extract", "--evidence", "--schema", "age int", "--review", "review.html")
    record = json.loads(invoke("batch", "-", "--input-format", "csv", *flags, stdin="id,text\n1,   Ada is 36.").stdout)
    found = record["evidence"]["/age"]
    assert record["text"][found["start"] : found["end"]] == "36"
    assert marked("review.html", "age") == ["36"]


def test_run_takes_documents_and_examples():
    result = invoke("run", "-f", "in/lease.pdf", *SCHEMA, "--examples", "shots.jsonl", "--show-prompt", "--no-stdin")
    assert result.exit_code == 0
    assert 0 < result.stderr.index(SHOT["text"]) < result.stderr.index(PAGES[1])
    assert "warning: in/lease.pdf: no text can be read from page 3" in result.stderr


@pytest.mark.parametrize("command", [("run", "--jsonl"), ("extract", "--jsonl"), ("batch", "-", "--extract")])
def test_a_python_class_gives_plain_json(command):
    Path("m.py").write_text("import datetime, pydantic\nclass Lease(pydantic.BaseModel):\n  signed: datetime.date")
    result = invoke(*command, "--schema", "m.py:Lease", stdin="Signed on 2020-05-01.")
    assert json.loads(result.stdout)["value"] == {"signed": "2020-05-01"}
