"""Workbooks and Parquet. What localgen writes is read back with another library, calamine."""

import datetime
import decimal
import io
import json
import sys
import zipfile
from pathlib import Path

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from python_calamine import CalamineWorkbook

import localgen
from localgen.batch.workbook_output import ResumableWorkbook
from tests.batch.jobs import run
from tests.cli.commands import invoke
from tests.document_files import saved

BYTES = localgen.Vocabulary([*(bytes([byte]) for byte in range(256)), b""], [256])
DAY = datetime.date(2024, 11, 23)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def cells(path="out.xlsx"):
    return CalamineWorkbook.from_filelike(io.BytesIO(Path(path).read_bytes())).get_sheet_by_index(0).to_python()


def test_a_sheet_keeps_its_types(echo):
    header = ["Text", "day", "zip", "share", "ok"]
    rows = [["Spring survey"], [], header, ["a\nb", DAY, 817, 0.25, True], [], ["c"], ["d", *[None] * 5, "aside"]]
    book = workbook(Data=rows, Empty=[])
    book["Data"]["C4"].number_format = "00000"
    result, records = run("a.xlsx", saved(book))
    assert echo.asked == ["a\nb", "c", "d"]
    assert [records[0][name] for name in header] == ["a\nb", "2024-11-23", "00817", 0.25, True]
    assert (records[1]["day"], records[2]["column 7"]) == (None, "aside")
    assert "header is line 3" in result.stderr


def test_several_sheets_need_a_choice(echo):
    data = saved(workbook(May=[["text"], ["a"]], June=[["text"], ["b"]]))
    assert "'May', 'June'; say which with --sheet" in run("a.xlsx", data)[0].stderr
    assert "there is no sheet 'July'" in run("a.xlsx", data, "--sheet", "July")[0].stderr
    assert run("a.xlsx", data, "--sheet", "june")[1][0]["value"] == "b"


def test_a_formula_with_no_saved_result_is_pointed_out(echo):
    assert "the first in B2" in run("a.xlsx", saved(workbook(S=[["text", "n"], ["a", "=1+1"]])))[0].stderr


def test_rows_past_the_declared_size_are_read(echo):
    whole = saved(workbook(S=[["text"], ["a"], ["b"]]))
    with zipfile.ZipFile(io.BytesIO(whole)) as old, zipfile.ZipFile(copy := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"A1:A3", b"A1:A2"))
    assert b"A1:A2" in copy.getvalue()
    assert len(run("a.xlsx", copy.getvalue())[1]) == 2


def test_bad_workbooks(echo, monkeypatch):
    whole = saved(workbook(S=[["text"], ["a" * 9000]]))
    assert "a.xlsx: it is damaged" in run("a.xlsx", whole[:-50])[0].stderr
    assert "no header" in run("a.xlsx", saved(workbook(S=[])))[0].stderr
    monkeypatch.setattr("localgen.tables.workbook_rows.MAX_UNPACKED_BYTES", 9000)
    assert "unpacks to more than the limit" in run("a.xlsx", whole)[0].stderr


def parquet(**columns):
    pyarrow.parquet.write_table(pyarrow.table(columns), data := io.BytesIO())
    return data.getvalue()


def test_parquet(echo, monkeypatch):
    data = parquet(
        text=["a"],
        day=[DAY],
        price=[decimal.Decimal("12345678901234567.80")],
        small=pyarrow.array([0.1], "float32"),
        missing=[float("nan")],
        user=[{"tags": ["x"]}],
        moment=pyarrow.array([1], pyarrow.timestamp("ns")),
    )
    result, (record,) = run("a.parquet", data, "-p", "{user.tags} {day}")
    assert '"price": 12345678901234567.80, "small": 0.1, "missing": null' in result.stdout
    assert record["value"] == '["x"] 2024-11-23'
    assert record["moment"].endswith("00:00:00.000000001")
    assert "cannot be read as Parquet" in run("a.parquet", data[:-9])[0].stderr
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "localgen[parquet]" in run("a.parquet", data)[0].stderr


def test_the_output_has_real_types_and_no_formulas(echo):
    fields = {
        "day": {"type": ["string", "null"], "format": "date"},
        "at": {"type": "string", "format": "date-time"},
        "price": {"type": "number"},
        "paid": {"type": "boolean"},
        "note": {"type": "string"},
    }
    answer = {"day": "2024-11-23", "at": "2024-11-23T10:00:00+01:00", "price": -12.5, "paid": True}
    echo.vocabulary, echo.answer = BYTES, lambda prompt: answer | {"note": prompt}
    texts = ["=1+1", "#N/A", "007", "2024-11-23", "a\x1bb _x0041_", "<r>&</r>", "@x 😀"]
    data = "".join(f'{{"text": {json.dumps(text)}, "id": 12345678901234567, "n": 1.50}}\n' for text in texts)
    schema = json.dumps({"type": "object", "properties": fields, "required": list(fields)})
    assert run("a.jsonl", data, "-o", "out.xlsx", "--schema", schema)[0].exit_code == 0
    header, *rows = cells()
    assert header == ["text", "id", "n", *fields, "finish_reason", "error", "warnings"]
    assert [row[:8] for row in rows] == [
        [text, "12345678901234567", 1.5, DAY, answer["at"], -12.5, True, text] for text in texts
    ]
    assert b"<f>" not in zipfile.ZipFile("out.xlsx").read("xl/worksheets/sheet1.xml")


def job(*flags):
    return invoke("batch", "a.txt", "-o", "out.xlsx", *flags)


def test_a_workbook_is_resumed_after_a_stop_a_kill_and_a_failure(echo, monkeypatch):
    Path("a.txt").write_text("a\nb\nc\nd\n")

    def stop_at_b(prompt):
        if prompt == "b":
            raise KeyboardInterrupt
        return prompt

    echo.answer = stop_at_b
    assert job().exit_code == 130
    assert [row[2] for row in cells()] == ["value", "a"]
    echo.answer = lambda prompt: localgen.GenerationError("no room") if prompt == "b" else prompt
    with monkeypatch.context() as killed:
        killed.setattr(ResumableWorkbook, "_finish", lambda self: None)
        job("--limit", 3)
    assert len(cells()) == 2
    echo.answer, echo.asked = str, []
    assert job("--retry-failed").exit_code == 0
    assert echo.asked == ["b", "d"]
    assert [row[2] for row in cells()] == ["value", *"abcd"]
    assert sorted(path.name for path in Path().iterdir()) == ["a.txt", "out.xlsx", "out.xlsx.progress"]


def test_a_workbook_that_someone_else_saved_is_not_replaced(echo):
    Path("a.txt").write_text("a\nb\n")
    Path("out.xlsx").write_bytes(theirs := saved(workbook(S=[["mine"]])))
    assert "already exists" in job().stderr
    assert job("--overwrite", "--limit", 1).exit_code == 0
    echo.answer = lambda prompt: Path("out.xlsx").write_bytes(theirs)
    for _ in ("during the run", "before it"):
        assert "was changed after localgen wrote it" in job().stderr
        assert Path("out.xlsx").read_bytes() == theirs


@pytest.mark.parametrize(("flags", "status", "message"), [((), 1, "--keep"), (("--keep", "line"), 3, "write CSV")])
def test_a_text_that_no_cell_holds_is_not_cut(echo, flags, status, message):
    Path("a.txt").write_text("x" * 40_000)
    result = job(*flags)
    assert result.exit_code == status
    assert message in result.stderr
