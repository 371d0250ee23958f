import csv
import io
import json
import random
import tracemalloc
from pathlib import Path

import pytest

import localgen
from localgen.cli import command_line
from tests.batch.jobs import run
from tests.cli.commands import invoke
from tests.document_files import SCAN, pdf
from tests.platforms import posix_only

TEXTS = ["Zoë, 31; lives in Köln", 'He said "no"\nand left', "café – 5 €"]


def spreadsheet(rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("flags", [(), ("--prompt", "{TEXT}")])
@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_spreadsheet_forms_give_the_same_rows(echo, delimiter, codec, flags):
    rows = [["Survey, spring; draft", "", ""], ["Exported", "Monday", ""], [], ["ID", " Text ", ""], ["", "", ""]]
    rows += [[f"00{number}", text, ""] for number, text in enumerate(TEXTS)] + [[]]
    result, records = run("mes données.CSV", spreadsheet(rows, delimiter).encode(codec), *flags)
    assert result.exit_code == 0
    assert records == [
        {"ID": f"00{number}", "Text": text, "value": text, "finish_reason": "complete"}
        for number, text in enumerate(TEXTS)
    ]
    assert "header is line 4" in result.stderr
    assert ("Windows-1252" in result.stderr) == (codec == "cp1252")


@pytest.mark.parametrize(
    ("name", "data", "flags", "prompts"),
    [
        ("a.csv", "sep=;\nid;text\n1;a, b", (), ["a, b"]),
        ("a.csv", 'text\na, b\n"c; d"\n', (), ["a, b", "c; d"]),
        ("a.csv", "review\na, b\nc\nd", (), ["a, b", "c", "d"]),
        ("a.csv", "review\nGood, I think.\nBad, I fear.", (), ["Good, I think.", "Bad, I fear."]),
        ("a.csv", "All reviews\n\nid;review\n1;a\n2;b", (), ["a", "b"]),
        ("a.csv", 'id, review\n1, "a, b"', (), ["a, b"]),
        ("a.csv", "Text\nid,text\n1,a", ("--header-row", 2), ["a"]),
        (
            "a.csv",
            "first name;city\nAda;{city}",
            ("-p", '{First_Name} of {city} {"a": {"b": 1}} {{x}}'),
            ['Ada of {city} {"a": {"b": 1}} {x}'],
        ),
        ("a.csv", "id,body\n1,a", ("-p", "Rate: {{ body }}"), ["Rate: a"]),
        ("a.tsv", 'id\ttext\n1\t"Great" film', (), ['"Great" film']),
        ("a.txt", "id\tbody\n1\ta", ("-p", "{body}"), ["a"]),
        (
            "a.txt",
            "one, two\r\n\r\nthree\u2028four",
            ("-p", "Translate."),
            ["Translate.\n\none, two", "Translate.\n\nthree\u2028four"],
        ),
        ("a.jsonl", '// note\n{"text": "a"}\n\n{"Text": "b", "n": NaN}\n"c"', ("-p", "{text}"), ["a", "b", "c"]),
        ("a.json", '[\n {"user": {"name": "Ada"}, "tags": [1]}\n]', ("-p", "{user.name} {tags}"), ["Ada [1]"]),
    ],
)
def test_prompts(echo, name, data, flags, prompts):
    result, _ = run(name, data, *flags)
    assert (result.exit_code, echo.asked) == (0, prompts), result.stderr


@pytest.mark.parametrize(
    ("name", "data", "flags", "message"),
    [
        ("a.csv", "Text\nid,text\n1,a", (), "--header-row"),
        ("a.csv", "Ada lives in London.\nBob does not.", (), "--input-format lines"),
        ("a.csv", "a,b;c\n1,2;3", (), "--delimiter"),
        ("a.csv", "title,body\na,b", (), "--prompt"),
        ("a.csv", "id,body\n1,a", ("-p", "{bdoy}"), "Did you mean 'body'"),
        ("a.csv", "text,text\na,b", (), "2 columns named 'text'"),
        ("a.csv", "id,text\n1,Привет".encode("cp1251"), ("--encoding", "utf-8"), "line 2 is not valid UTF-8"),
        ("a.csv", "id,text\n", (), "no rows"),
        ("a.csv", ",,\n", (), "no header"),
        ("a.txt", "id\ttext\n1\ta", (), "--input-format"),
        ("a.pdf", b"%PDF-1.4\n", (), "localgen extract"),
        ("a.jsonl", "plain text", (), "line 1 is not valid JSON"),
    ],
)
def test_doubt_is_refused_with_the_way_out(echo, name, data, flags, message):
    result, _ = run(name, data, "-o", "out.jsonl", *flags)
    assert result.exit_code == 1
    assert message in result.stderr
    assert [path.name for path in Path().iterdir()] == [name]


@pytest.mark.parametrize(
    ("name", "before", "bad", "after"),
    [
        *(("a.csv", "id,text\n1,a", bad, '3,"c"') for bad in ('2,"open', "2,x,y", "2", "2, ")),
        *(
            ("a.jsonl", '{"text": "a"}', bad, '{"text": "c"}')
            for bad in ('{"text": ', "7", '{"id": 2}', '{"text": null}')
        ),
        ("a.jsonl", '{"text": "a"}', '{"text": "x", "text": "y"}', '{"text": "c"}'),
        pytest.param("a.jsonl", '{"text": "a"}', "[" * 5000, '{"text": "c"}', id="deep"),
    ],
)
def test_a_bad_row_fails_in_its_place(echo, name, before, bad, after):
    result, records = run(name, f"{before}\n{bad}\n{after}\n")
    assert [(record["value"], "error" in record) for record in records] == [("a", False), (None, True), ("c", False)]
    assert result.exit_code == 3
    assert "2 complete, 0 shortened, 1 failed" in result.stderr


def test_a_folder_may_hold_its_own_output(echo):
    Path("in/sub").mkdir(parents=True)
    Path("in/b.txt").write_bytes("é\r\nb\r\n".encode("utf-16"))
    Path("in/a.pdf").write_bytes(b"%PDF-1.4")
    Path("in/.DS_Store").write_bytes(b"\0\0\0\1")
    Path("in/sub/c.md").write_text("c")
    for flags in (("--limit", 2), ()):
        assert invoke("batch", "in", "-o", "in/out.jsonl", *flags).exit_code == 3
    records = [json.loads(line) for line in Path("in/out.jsonl").read_text("utf-8").splitlines()]
    assert [(each["file"], each["value"]) for each in records] == [
        ("a.pdf", None),
        ("b.txt", "é\nb"),
        ("sub/c.md", "c"),
    ]
    assert "damaged" in records[0]["error"]


def test_stdin(echo):
    assert invoke("batch", "-", stdin='{"text": "a"}\n{"text": "b"}\n').exit_code == 0
    assert echo.asked == ["a", "b"]


def test_memory_does_not_grow_with_the_file(echo, monkeypatch):
    monkeypatch.setattr("localgen.files.text._EXAMINED", 1 << 20)

    def peak(rows):
        Path("in.txt").write_text(("word " * 4000 + "\n") * rows)
        echo.answer = lambda prompt: echo.asked.clear()
        tracemalloc.start()
        try:
            command_line(["batch", "in.txt", "-o", f"{rows}.jsonl"], standalone_mode=False)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(60) + 1_000_000 > peak(300)


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.txt"])
def test_damaged_input_gives_rows_or_a_clear_error(echo, name):
    rng = random.Random(5)
    whole = b'{"text": "a", "n": [1.5]}\n{"text": "b"}\n' if name == "a.jsonl" else b'T\nid,text\n1,"a\nb"\n2,c\n'
    statuses = set()
    for _ in range(200):
        data = bytearray(whole[: rng.randint(1, 2 * len(whole))])
        for _ in range(rng.randint(1, 4)):
            data[rng.randrange(len(data))] = rng.choice(b'",;\t\n\r\0 []{}\\\xe9\xff\x1f')
        result, _ = run(name, bytes(data), *rng.choice([(), ("--header-row", 2), ("--delimiter", ";")]))
        assert "a bug in localgen" not in result.stderr, data
        statuses.add(result.exit_code)
    assert {0, 1} <= statuses


def test_guessed_encodings_are_told_once_for_stdin_and_for_a_folder(echo):
    data = "Привет из Москвы".encode("cp1251")
    result = invoke("batch", "-", stdin=data)
    assert result.stderr.count("standard input is not UTF-8 and was read as Windows-1251; --encoding") == 1
    Path("texts").mkdir()
    for number in range(8):
        Path("texts", f"{number}.txt").write_bytes(data)
    result = invoke("batch", "texts")
    assert result.stderr.count(".txt is not UTF-8") == 5
    assert "in all, 8 files were read as Windows-1251" in result.stderr
    assert echo.asked == ["Привет из Москвы"] * 9
    assert "read as" not in invoke("batch", "texts", "--encoding", "cp1251").stderr


def test_keep_takes_a_list_unless_it_names_a_column(echo):
    _, records = run("a.csv", 'id,text,"a,b",c\n1,hi,2,3', "--keep", "id, c", "--keep", "a,b")
    assert records == [{"id": "1", "c": "3", "a,b": "2", "value": "hi", "finish_reason": "complete"}]


def test_an_object_spread_over_lines_is_not_read_line_by_line(echo):
    result, records = run("a.json", json.dumps({"text": "hi", "tags": ["a", "b"]}, indent=2))
    assert (result.exit_code, records) == (1, [])
    assert "one object a line" in result.stderr


def test_a_lone_header_that_could_be_a_row_is_pointed_out(echo):
    assert "'Great' was read as the column's name" in run("a.csv", "Great\nAwful")[0].stderr
    assert "note" not in run("a.csv", "Text\nAwful")[0].stderr


@posix_only
def test_linked_folders_are_read_once(echo):
    for name in ("texts/a.txt", "elsewhere/b.txt"):
        Path(name).parent.mkdir()
        Path(name).write_text(name)
    Path("texts/more").symlink_to("../elsewhere")
    Path("elsewhere/loop").symlink_to("../texts")
    assert invoke("batch", "texts").exit_code == 0
    assert echo.asked == ["texts/a.txt", "elsewhere/b.txt"]


def test_a_constraint_in_the_input_folder_is_not_a_row(echo):
    echo.vocabulary = localgen.Vocabulary([b"1", b""], [1])
    Path("a.txt").write_text("hi")
    Path("schema.json").write_text('{"const": 1}')
    assert invoke("batch", ".", "--schema", "schema.json").exit_code == 0
    assert echo.asked == ["hi"]


def test_fields_in_referenced_files_become_columns(echo):
    def record(**fields):
        return {"type": "object", "properties": fields}

    Path("parts").mkdir()
    Path("order.json").write_text(json.dumps(record(item={"$ref": "parts/item.json#/$defs/item"})))
    parts = {"item": record(price={"$ref": "#/$defs/price"}), "price": {"$ref": "money.json"}}
    Path("parts/item.json").write_text(json.dumps({"$defs": parts}))
    Path("parts/money.json").write_text(json.dumps(record(amount={"type": "number"})))
    Path("a.txt").write_text("hi")
    echo.vocabulary = localgen.Vocabulary([*(bytes([byte]) for byte in range(256)), b""], [256])
    echo.answer = lambda prompt: {"item": {"price": {"amount": -12.5}}}
    table = invoke("batch", "a.txt", "--schema", "order.json", "--keep", "text", "--output-format", "csv").stdout
    assert table.splitlines() == ["text,item.price.amount,finish_reason,error,warnings", "hi,-12.5,complete,,"]


def test_a_folder_holds_documents(echo):
    Path("in").mkdir()
    Path("in/a.eml").write_text("Content-Transfer-Encoding: base64\n\nSGVsbG8=")
    Path("in/b.html").write_text("<style>p { color: red }</style><p>Hello")
    Path("in/c.pdf").write_bytes(pdf("Hello", SCAN))
    result = invoke("batch", "in")
    assert echo.asked == ["Hello"] * 3
    assert "1 row with warnings. The first is row 3: " in result.stderr
    assert "page 2" in json.loads(result.stdout.splitlines()[2])["warnings"][0]
    assert "markup and all" in invoke("batch", "in/b.html").stderr
