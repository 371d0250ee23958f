"""Which rows of a table count as right answers, and what settles their cells."""

from pathlib import Path

import pytest

import localgen
from localgen.evaluation.scored_rows import ScoredRows
from localgen.tables.number_formats import shown
from localgen.tables.reading import TableReader

STATUS = "finish_reason,error"


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def examples(table, schema=("x", "y")):
    Path(name := "t.jsonl" if table.startswith("{") else "t.csv").write_text(table)
    return dict(map(tuple, localgen.Task(schema, examples=Path(name)).examples))


@pytest.mark.parametrize(
    ("table", "kept"),
    [
        ("text,label,checked\na,x,TRUE\nb,y,FALSE\n", "a"),
        ('{"text": "a", "value": "x", "checked": true}\n{"text": "b", "value": "y", "checked": false}', "a"),
        (f"text,label,{STATUS},checked\na,x,complete,,ok\nb,y,complete,,no\nc,y,complete,,\nd,y,,,\n", "ad"),
        ("text,label,checked\na,x,Monday\nb,y,no\n", "ab"),
    ],
)
def test_unchecked_rows_are_left_out(table, kept):
    assert "".join(examples(table)) == kept


def test_the_marks_are_never_the_text():
    with pytest.raises(localgen.InputError, match="no column is named 'text'"):
        examples("label,checked\nx,yes\n")


def test_a_list_is_checked_as_a_whole():
    rows = ["a,1,complete,,yes", "a,2,complete,,", "b,3,complete,,yes", "b,4,complete,,no"]
    table = "\n".join([f"text,items.n,{STATUS},checked", *rows])
    assert examples(table, "items [{n int}]") == {"a": {"items": [{"n": 1}, {"n": 2}]}}


@pytest.mark.parametrize(("truth", "warns"), [([], True), (["topic"], False)])
def test_eval_says_when_the_answers_are_the_models_own(truth, warns):
    Path("t.csv").write_text(f"text,topic,label,{STATUS}\na,y,x,complete,\nb,x,y,complete,\n")
    scored = ScoredRows(Path("t.csv"), {}, truth, TableReader(), find_labels=True)
    assert any("flatters" in warning for warning in scored.warnings) == warns


def test_only_columns_of_numbers_settle_a_number():
    assert examples("text,other,n\na,2.5,1.250\n", "other float, n float")["a"]["n"] == 1.25
    with pytest.raises(localgen.InputError, match=r"1\.250"):
        examples("text,other,n\na,2.5,1.250\n", "other, n float")


def test_the_output_of_a_folder_reads_back_beside_it():
    for name in ("letters/a.txt", "letters/old/b.txt", "other/a.txt"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(name)
    table = f"file,label,{STATUS}\na.txt,x,complete,\nold/b.txt,y,complete,\n"
    assert examples(table) == {"letters/a.txt": "x", "letters/old/b.txt": "y"}
    localgen.Task(["x", "y"], examples=Path("t.csv")).save("tasks/new")
    assert [text for text, _ in localgen.Task.load("tasks/new").examples] == ["letters/a.txt", "letters/old/b.txt"]
    with pytest.raises(localgen.InputError, match="no such file"):
        examples(f"file,label,{STATUS}\na.txt,x,complete,\n")


def test_a_hyphen_before_a_number_stays():
    assert [shown(7, '"INV-"0'), shown(-7, '"$"0;"$"-0'), shown(7, '0"-"')] == ["INV-7", "-$7", 7]
    assert shown(-7, '0;"▲"0') == "▲7"
