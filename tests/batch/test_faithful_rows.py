"""No row is lost or altered without a word. Where a table can be read in two ways, the message names the flag."""

import csv
import io
import json
import random
from pathlib import Path

import pytest

from localgen import Document
from localgen.tables import reading
from tests.batch.jobs import run
from tests.cli.commands import invoke


@pytest.mark.parametrize(
    ("data", "flags", "message"),
    [
        ("id,type,content\n1,image,A\n2,text,Hello\n3,text,Bye", (), "--prompt '{content}'"),
        ("id,type,content\n\n1,image,A\n\n2,text,Hello\n\n3,text,Bye", (), "--prompt '{content}'"),
        ("id,type,content\n1,image,A\n2,text,Hello\n3,text,Bye", ("-p", "{text}"), "line 1 or line 3"),
        ("id;type;content\na;prompt;Hello\nb;text;Bye", (), "--header-row"),
        (",type,content\na,text,Hello\nb,text,Bye", (), "--header-row"),
        ("word\napple\ntext\npear", (), "--header-row"),
        ("name,type,content\nann,image,x\nbob,image,z\n,,\ncy,text,Hello\ndi,image,y", (), "line 1 or line 5"),
        ("Who sent it?,Kind\nAnn B. Li,a picture\n\nBo,text\nCy,video", (), "line 1 or line 4"),
        ("type,content\ntext,Hello\nimage,cat", ("-p", "{text}"), "line 1 or line 2"),
        ("type,content,,\nimage,cat.png,,\ntext,Hello,me,you\nimage,dog.png,,", (), "line 1 or line 3"),
        ("What did you send?\na long letter.\ntext\nvideo", (), "line 1 or line 3"),
        ("name,city\nAda,Oslo\n\nid,text\n1,Hello", (), "line 1 or line 4"),
        (",Report\nname,body\nAda,Hello there.", (), "line 1 or line 2"),
    ],
)
def test_a_row_of_data_does_not_become_the_header(echo, data, flags, message):
    result, _ = run("a.csv", data, *flags)
    assert (result.exit_code, echo.asked) == (1, [])
    assert message in result.stderr


def test_random_tables_lose_no_row(echo):
    chance = random.Random(3)
    words = ["text", "prompt", "Hello", "two words", "7", "", "body", "A, b."]
    finished = 0
    for _ in range(150):
        header = chance.choice([["id", "body"], ["", "body"], ["kind", "body"], ["body"], ["id", "kind", "body"]])
        rows = [[chance.choice(words) for _ in header[1:]] + [chance.choice(words[:4])] for _ in range(6)]
        csv.writer(data := io.StringIO()).writerows([header, *rows])
        result, records = run("a.csv", data.getvalue(), *chance.choice([(), ("-p", "{body}")]))
        if result.exit_code != 1:
            finished += 1
            assert [record["value"] for record in records] == [row[-1] for row in rows], data.getvalue()
    assert finished > 75


@pytest.mark.parametrize(
    ("data", "flags"),
    [
        (",body\n0,a\n1,b", ()),
        (",body\n0,a\n1,b", ("--header-row", 1)),
        (";body\n0;a\n1;b", ()),
        ("Unnamed: 0,id,body\n0,7,a\n1,8,b", ()),
        (",,body\nx,0,a\nx,1,b", ("-p", "{body}")),
    ],
)
def test_the_index_that_pandas_writes(echo, data, flags):
    result, records = run("a.csv", data, *flags)
    assert (result.exit_code, echo.asked) == (0, ["a", "b"]), result.stderr
    assert "1" in records[1].values()


@pytest.mark.parametrize("delimiter", ["\t", ","])
def test_stray_quotes_that_join_rows_are_pointed_out(echo, delimiter):
    texts = ['"Best buy', "Fine", 'Screen of 15"', "Last"]
    data = "".join(f"{number}{delimiter}{text}\n" for number, text in [("id", "text"), *enumerate(texts)])
    result, records = run("a.tsv", data)
    assert "a quote on line 2 and one on line 4" in result.stderr
    assert "--no-quotes" in records[0]["warnings"][0]
    result, records = run("a.tsv", data, "--no-quotes")
    assert [record["text"] for record in records] == texts
    assert "warning" not in result.stderr


@pytest.mark.parametrize(
    "data",
    [
        'who\ttext\nann\t"Best buy\nbo\tFine\t\ncy\the said wow"\n',
        'who,text\nann,"Best buy\nbo,Fine\ncy,he said wow"\n',
        'who,text\nann,"Best buy\ncy,Screen of 15"\n',
        'who,text,stars\nann,"Best buy,5\nbo,Fine, I think,3\ncy,Good,4\ndi,he said wow",5\n',
    ],
)
def test_stray_quotes_are_pointed_out_in_untidy_and_narrow_tables(echo, data):
    assert "--no-quotes" in run("a.csv", data)[1][0]["warnings"][0]


def test_a_comma_that_moves_cells_over_an_empty_one_is_pointed_out(echo):
    _, (moved, padded) = run("a.csv", "id,text,note\n1,good, cheap,\n2,fine,none,\n")
    assert "line 2 has 4 cells and the header has 3" in moved["warnings"][0]
    assert "warnings" not in padded


def test_a_missing_value_in_one_column_keeps_its_row(echo):
    _, records = run("a.csv", 'text\na\n""\n\nb\n')
    assert [record["value"] for record in records] == ["a", None, "b"]


def test_a_failed_row_names_all_the_lines_that_it_took(echo):
    _, records = run("a.tsv", 'id\ttext\tsize\n1\ta\tb\n2\t"Best\tx\n3\ty\t15"\n')
    assert "lines 3 to 4" in records[1]["error"]


def test_a_letter_in_a_cell_raises_no_doubt(echo):
    assert "warning" not in run("a.csv", 'id,text\n1,"Hello\nDear Bob, thanks"\n')[0].stderr


@pytest.mark.parametrize("rows", [3, 3000])
def test_saving_the_input_stops_the_job(echo, rows):
    whole = "id,text\n" + "".join(f"{number},Row {number}\n" for number in range(rows))

    def save(prompt):
        if prompt == "Row 1":
            Path("a.csv").write_text(whole.replace("Row 0", "A much longer first row"))
        return prompt

    echo.answer = save
    result, _ = run("a.csv", whole, "-o", "out.jsonl")
    assert result.exit_code == 1
    assert "a.csv was saved or moved while the job was running" in result.stderr
    echo.answer = str
    assert run("a.csv", whole, "-o", "out.jsonl", "--limit", 3)[0].exit_code == 0
    assert [json.loads(line)["value"] for line in Path("out.jsonl").read_text().splitlines()] == [
        "Row 0",
        "Row 1",
        "Row 2",
    ]


def test_a_folder_is_listed_at_the_start_and_each_file_is_read_in_its_turn(echo, monkeypatch):
    Path("in").mkdir()
    for name in "abc":
        Path("in", name).write_text(name)
    read = []
    monkeypatch.setattr(reading, "read_document", lambda path, **_: read.append(path.name) or Document(path.name))
    echo.answer = lambda prompt: Path(f"in/0{prompt}").touch()
    for limit, names in ((1, "a"), (3, "abc")):
        assert invoke("batch", "in", "-o", "out.xlsx", "--limit", limit).exit_code == 0
        assert read == echo.asked == list(names)
        Path("in/0a").unlink(missing_ok=True)
    for name in "bc":
        Path(f"in/0{name}").unlink()
    Path("in/a").write_text("other")
    assert "different input" in invoke("batch", "in", "-o", "out.xlsx").stderr
    assert '"text": "a"' in invoke("batch", "in", "--keep", "file,Text").stdout


def test_numbers_are_copied_as_they_were_spelled(echo):
    fields = '"n": 12345678901234567.89, "all": [1.10, 1e5, -0, {"k": 1E-400}], "big": 123456789012345678901234567890'
    result, _ = run("a.jsonl", "{" + fields + "}", "-p", "{n}")
    assert result.stdout.startswith("{" + fields + ', "value": "12345678901234567.89"')
    table = invoke("batch", "a.jsonl", "-p", "{n}", "--output-format", "csv").stdout
    assert '12345678901234567.89,"[1.10, 1e5, -0, {""k"": 1E-400}]"' in table


@pytest.mark.parametrize(
    ("name", "data", "copied"),
    [
        ("a.csv", "id,text\n 1,   a ", {"id": " 1", "text": "   a "}),
        ("a.tsv", 'id\ttext\tb\n1\t  a\t "b"', {"text": "  a", "b": "b"}),
        ("a.csv", '"Name, first",text\nAda,  a', {"text": "  a"}),
        ("a.csv", "id, text\n1, a", {"text": "a"}),
        ("a.txt", "\t a \n", {"text": "\t a "}),
    ],
)
def test_blanks_are_copied(echo, name, data, copied):
    _, (record,) = run(name, data)
    assert copied.items() <= record.items()
    assert record["value"].startswith("a")


SURVEY = 'Id,Q1\nResponse ID,What do you think?\n"{""ImportId"":""_id""}","{""ImportId"":""QID1""}"\nR_1,Good\n'


def test_a_survey_with_three_rows_of_header(echo):
    result, _ = run("a.csv", SURVEY, "-p", "{Q1}")
    assert result.exit_code == 1
    assert "--skip-rows 2" in result.stderr
    assert [record["value"] for record in run("a.csv", SURVEY, "-p", "{Q1}", "--skip-rows", 2)[1]] == ["Good"]
    assert len(run("a.csv", SURVEY, "-p", "{Q1}", "--skip-rows", 0)[1]) == 3


@pytest.mark.parametrize("second", [",Open-Ended Response", "ResponseID,What do you think?"])
def test_a_survey_with_two_rows_of_header(echo, second):
    result, _ = run("a.csv", f"Id,Q1\n{second}\nR_1,Good\n", "-p", "{Q1}")
    assert result.exit_code == 1
    assert "--skip-rows 1" in result.stderr


def test_words_above_a_column_of_numbers_are_pointed_out(echo):
    data = "age,text\nHow old are you?,What do you think?\n31,a\n45,b\n18,c\n"
    assert "--skip-rows 1" in run("a.csv", data)[0].stderr
    assert "warning" not in run("a.csv", data.replace("How old are you?", "n/a"))[0].stderr
    assert "for a table" in run("a.jsonl", '"a"', "--skip-rows", 1)[0].stderr
