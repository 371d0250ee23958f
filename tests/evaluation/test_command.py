import json
from pathlib import Path

import pytest

import localgen
from localgen.tasks.methods import METHOD_VERSIONS
from tests.cli.commands import invoke
from tests.evaluation.tasks import report_of, saying, write_csv, write_lines, write_task

YES_NO = {"instructions": "Is it so?", "options": ["yes", "no"]}
ORDER = json.dumps(
    {
        "type": "object",
        "properties": {
            "name": {"type": ["string", "null"]},
            "total": {"type": ["number", "null"]},
            "tags": {"type": "array", "items": {"type": "string"}},
        },
        "required": ["name", "total", "tags"],
    }
)


def rows(count, right, right_with_help=0):
    def answer(is_right):
        return "yes" if is_right else "no"

    return [(saying(n, answer(n < right), 0.9, answer(n < right_with_help), 0.9), "yes") for n in range(count)]


def test_a_folder_is_scored(parrot):
    write_task(YES_NO, rows(20, 13))
    shown = invoke("eval", "task").stdout
    assert "65.0% (95% interval: 43.3% to 81.9%)" in shown
    assert "7  “yes” was taken for “no”" in shown
    assert "Row 14: row 13" in shown
    report = report_of("task", "--limit", 14)
    assert (report["format"], report["version"], report["rows"]) == ("localgen-evaluation", 1, 14)
    assert (report["runs"][0]["method"], report["runs"][0]["system"]) == ("classify", "Is it so?")


@pytest.mark.parametrize("threshold, status", [("0.65", 0), ("65%", 0), ("66%", 3), ("66", 2), ("nan", 2)])
def test_a_threshold(parrot, threshold, status):
    write_task(YES_NO, rows(20, 13))
    assert invoke("eval", "task", "--fail-below", threshold).exit_code == status


def test_jobs_side_by_side(parrot):
    write_task(YES_NO, rows(30, 10, 20))
    write_lines("shots.jsonl", [{"text": "other", "value": "no"}])
    flags = ("task", "-m", "first", "-m", "second", "--no-examples", "--examples", "shots.jsonl")
    report = report_of(*flags)
    assert [(run["name"], round(run["score"] * 30)) for run in report["runs"]] == [
        ("first, no examples", 10),
        ("first, shots.jsonl", 20),
        ("second, no examples", 20),
        ("second, shots.jsonl", 20),
    ]
    assert [each["p_value"] for each in report["comparisons"]] == [3 * 2 / 2**10] * 3
    assert "+33.3 points: better (p = 0.0059)" in invoke("eval", *flags).stdout
    assert "could be chance" in invoke("eval", *flags, "--limit", 13).stdout


def test_an_example_is_scored_in_no_job(parrot):
    test = rows(6, 6, 6)
    write_task(YES_NO, test, examples=[(f" {test[1][0].upper()}!", "yes")])
    assert report_of("task", "--no-examples")["rows"] == 6
    report = report_of("task", "--no-examples", "--examples", "task/examples.jsonl", "--limit", 3, "-p", "Read: {text}")
    assert [sorted(answer["row"] for answer in run["answers"]) for run in report["runs"]] == [[1, 3, 4]] * 2
    assert "left out for being among the examples: 1 row" in invoke("eval", "task").stderr
    assert "is also an example" in invoke("eval", "task", "--examples", "task/test.jsonl").stderr


def test_it_resumes_and_asks_nothing_twice(parrot):
    test = rows(6, 4)
    test[3] = ("interrupt " + test[3][0], "yes")
    write_task(YES_NO, test)
    assert invoke("eval", "task").exit_code == 130
    assert report_of("task")["runs"][0]["score"] == 4 / 6
    assert parrot.asked == [text for text, _ in test[:4] + test[3:]]
    write_task(YES_NO, [(text, "no") for text, _ in reversed(test)])
    assert report_of("task")["runs"][0]["score"] == 2 / 6
    assert len(parrot.asked) == 7
    for count, change in enumerate((["--fresh"], ["--system", "Other"], ["-m", "second"], ["--generate"]), 1):
        report_of("task", *change)
        assert len(parrot.asked) == 7 + 6 * count


def test_a_sample_is_not_the_first_rows_and_stays_the_same(parrot):
    write_task(YES_NO, rows(100, 50))
    assert 0.25 < report_of("task", "--sample", 40)["runs"][0]["score"] < 0.75
    report_of("task", "--sample", 45)
    assert len(parrot.asked) == 45


def test_a_partly_labelled_spreadsheet(parrot):
    body = [
        [n, saying(n, "Billing", 0.9), gold] for n, gold in enumerate(["Billing", "", "billing ", "repair", "Billing"])
    ]
    write_csv("own.csv", [["Tickets of May"], ["id", "Body", "gold"], *body], delimiter=";")
    result = invoke("eval", "own.csv", "--truth", "gold")
    assert "75.0%" in result.stdout
    assert "among the 2 labels" in result.stderr and "1 row with no right answer" in result.stderr
    assert "which is the right answer" in invoke("eval", "own.csv", "--truth", "gold", "-p", "{body} {gold}").stderr
    assert "own.csv, row 4: 'repair'" in invoke("eval", "own.csv", "--truth", "gold", "-c", "Billing,repairs").stderr
    assert "--truth" in invoke("eval", "own.csv").stderr


def test_labels_that_look_alike_are_pointed_out(parrot):
    write_csv("own.csv", [["text", "label"], [saying(1, "top up", 1), "top up"], [saying(2, "top up", 1), "top-up."]])
    assert "'top up' and 'top-up.' count as two labels" in invoke("eval", "own.csv").stderr


def test_several_labels_in_a_cell(parrot):
    write_csv("own.csv", [["text", "label"], [saying(1, ["a"], 1), "a; b"], [saying(2, ["b"], 1), "[]"]])
    (run,) = report_of("own.csv", "--classify", "--multiple")["runs"]
    assert [(label["name"], label["recall"]) for label in run["fields"]] == [("a", 1), ("b", 0)]
    assert run["precision"] == 0.5


def test_a_column_for_each_field(parrot):
    answer = {"name": "Ada", "total": 1250.5, "tags": ["b", "a"]}
    texts = [saying(n, answer, 0.5) for n in range(3)]
    cells = [["Ada", "1.250,50", "a; b"], ["", "", ""], ["null", "", ""]]
    write_csv("own.csv", [["text", "Name", "total", "tags"], *([t, *c] for t, c in zip(texts, cells, strict=True))])
    report = report_of("own.csv", "--schema", ORDER, "--extract")
    assert (report["rows"], report["runs"][0]["recall"], report["runs"][0]["invented"]) == (2, 1, 1)
    report = report_of("own.csv", "--schema", ORDER, "--truth", "name=Name")
    assert (report["unlabelled_fields"], report["runs"][0]["given"]) == (["total", "tags"], 2)
    write_csv("own.csv", [["text", "name", "total", "tags"], [texts[0], "", "", ""], [texts[0], "Ada", "lots", ""]])
    assert "own.csv, row 2: column total" in invoke("eval", "own.csv", "--schema", ORDER).stderr


def test_rows_that_name_files(parrot):
    write_task(YES_NO, ())
    Path("task/a.html").write_text(f"<p>{saying(1, 'yes', 1)}</p>")
    write_lines("task/test.jsonl", [{"file": "a.html", "value": "yes"}, {"file": "gone.pdf", "value": "no"}])
    assert report_of("task", "--limit", 1)["runs"][0]["score"] == 1
    assert "test.jsonl, row 2: task/gone.pdf" in invoke("eval", "task").stderr


def test_the_review_page_and_the_terminal_keep_text_as_text(parrot):
    write_task(YES_NO, [(saying(1, "yes", 1), "yes"), ("<script>\x1b[2J " + saying(2, "no", 1), "yes")])
    assert "\x1b" not in invoke("eval", "task", "--review", "page.html").stdout
    page = Path("page.html").read_text(encoding="utf-8")
    assert page.index("Row 2: wrong") < page.index("“no” should be “yes”") < page.index("Row 1: right")
    assert "<script>" not in page


@pytest.mark.parametrize(
    "settings, message",
    [
        ('{"options": ["a", "b"],\n oops}', "task.json, line 2"),
        ('{"instructions": "x"}', "either 'schema' or 'options'"),
        ('{"regex": 7}', "'regex' must be a string"),
        ('{"options": ["a", "b"], "method": "sort"}', "'method' must be"),
        ('{"options": "yes,no"}', "must be a list"),
        ('{"schema": {"type": "strnig"}}', "task.json: "),
    ],
)
def test_a_bad_task_file(parrot, settings, message):
    write_task(YES_NO, rows(2, 2))
    Path("task/task.json").write_text(settings)
    result = invoke("eval", "task")
    assert (result.exit_code, parrot.asked) == (1, [])
    assert message in result.stderr


def test_rows_that_nobody_checked_are_not_labels(parrot):
    answer = {"name": "Ada"}
    rows = [("yes", "Bo"), ("no", "Ada"), ("partly", "Ada"), ("yes", "")]
    header = ["text", "name", "checked", "output.name", "finish_reason", "error"]
    write_csv("saved.csv", [header, *([saying(n, answer, 1), "x", *row, "complete", ""] for n, row in enumerate(rows))])
    report = report_of("saved.csv", "--extract", "--schema", "name?")
    assert (report["rows"], report["left_out"]["unchecked"], report["runs"][0]["score"]) == (2, 2, 0)
    assert "left out as not checked: 2 rows" in invoke("eval", "saved.csv", "--extract", "--schema", "name?").stderr
    examples = localgen.read_examples(Path("saved.csv"), localgen.json_schema("name?"))
    assert [example.value for example in examples] == [{"name": "Bo"}, {"name": None}]


def test_answers_of_another_version_of_the_method_are_not_scored(parrot, monkeypatch):
    write_task(YES_NO, rows(3, 3))
    report_of("task")
    monkeypatch.setitem(METHOD_VERSIONS, "extract", 99)
    report_of("task")
    assert len(parrot.asked) == 3
    monkeypatch.setitem(METHOD_VERSIONS, "classify", 99)
    assert report_of("task")["runs"][0]["method_version"] == 99
    assert len(parrot.asked) == 6


def test_a_column_of_ones_own_beside_localgens_answers(parrot):
    header = ["text", "gold", "checked", "value", "finish_reason", "error"]
    cells = ([saying(n, "yes", 1), gold, "no", "yes", "complete", ""] for n, gold in enumerate(["no", "", "yes"]))
    write_csv("saved.csv", [header, *cells])
    report = report_of("saved.csv", "--truth", "gold")
    assert (report["rows"], report["left_out"]["unlabelled"], report["runs"][0]["score"]) == (2, 1, 0.5)
    assert "none is checked" in invoke("eval", "saved.csv", "--truth", "value").stderr


def test_free_text_is_compared_as_text(parrot):
    write_task({"method": "generate"}, [(saying(1, "42", 1), 42)])
    assert report_of("task")["runs"][0]["score"] == 1
