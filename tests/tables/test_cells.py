"""A cell means the same to every reader, and what localgen writes it reads back."""

import contextlib
import datetime
import io
import json
import sys
import zipfile
from pathlib import Path

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import localgen
from localgen.batch import RowOutcome
from localgen.batch.layouts import Layout
from localgen.tables.columns import answer_columns
from localgen.tables.labelled_rows import LabelledTable
from localgen.tables.reading import TableReader
from localgen.tables.rows import InputRow
from localgen.tables.workbook_writing import workbook
from localgen_tui.session.cases.form import AnswerForm


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sheet(value, number_format, name="a.xlsx"):
    book = openpyxl.Workbook()
    book.active.append(["text", "n"])
    book.active.append(["a", value])
    if isinstance(number_format, int):  # One that is built in, and so has no entry in the file.
        book.active["B2"].number_format = "0.0000"
    else:
        book.active["B2"].number_format = number_format
    book.save(name)
    if isinstance(number_format, int):
        rewritten(name, lambda data: data.replace(b'<xf numFmtId="164"', b'<xf numFmtId="%d"' % number_format))
    return name


def rewritten(name, change):
    with zipfile.ZipFile(io.BytesIO(Path(name).read_bytes())) as old, zipfile.ZipFile(name, "w") as new:
        for part in old.namelist():
            new.writestr(part, change(old.read(part)))


def fields(name):
    with TableReader().open(name) as table:
        return [row.fields for row in table.rows()]


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (0.15, "0%", "15%"),
        (0.07, "0.0%", "7.0%"),
        (0.1549, "0%", "15.49%"),
        (-0.5, "0%;[Red]-0%", "-50%"),
        (1219.9, '"$"#,##0.00', "$1,219.90"),
        (-5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "-$5.00"),
        (12.5, "#,##0.00\\ [$€-407]", "12.50 €"),
        (3, '0" kg"', "3 kg"),
        (817, "00000", "00817"),
        (12345678, "00000\\-0000", "01234-5678"),
        (12345678, "000-00-0000", "012-34-5678"),
        (2025550143, "[<=9999999]###-####;(###) ###-####", "(202) 555-0143"),
        (5550143, "[<=9999999]###-####;(###) ###-####", "555-0143"),
        (612345678, '0#" "##" "##" "##" "##', "06 12 34 56 78"),
        (42, '"INV-"0000', "INV-0042"),
        (1219.994, "#,##0.00", 1219.994),
        (-5, "#,##0_);\\(#,##0\\)", -5),
        (0.5, "# ?/?", 0.5),
        (1500, "0.00E+00", 1500),
        (1500, '#,##0,"K"', 1500),
        (7, "General", 7),
        (7, "@", 7),
        *((46000, built_in, datetime.date(2025, 12, 9)) for built_in in (31, 57, 58)),
        (0.5, 32, datetime.time(12)),
    ],
)
def test_a_number_keeps_what_its_format_means(value, number_format, shown):
    assert fields(sheet(value, number_format))[0]["n"] == shown


def test_a_formatted_number_is_copied_to_a_workbook_as_a_number():
    Path("b.xlsx").write_bytes(workbook(["n"], [None], [[fields(sheet(0.15, "0%"))[0]["n"]]]))
    cell = openpyxl.load_workbook("b.xlsx").active["A2"]
    assert (cell.value, cell.number_format) == (0.15, "0%")


def test_strict_open_xml():
    def strict(data):
        for part in (b"spreadsheetml", b"officeDocument"):
            data = data.replace(b"schemas.openxmlformats.org/%s/2006/" % part, b"purl.oclc.org/ooxml/%s/" % part)
        return data.replace(b't="n"><v>46000<', b't="d"><v>2025-12-09<')

    rewritten(sheet(46000, "yyyy-mm-dd"), strict)
    assert fields("a.xlsx") == [{"text": "a", "n": datetime.date(2025, 12, 9)}]


def test_nanoseconds_inside_lists_and_structs(monkeypatch):
    moment = pyarrow.timestamp("ns")
    kind = pyarrow.struct([("at", moment), ("all", pyarrow.list_(moment))])
    pyarrow.parquet.write_table(pyarrow.table({"log": pyarrow.array([{"at": 1, "all": [2]}, None], kind)}), "a.parquet")
    monkeypatch.setitem(sys.modules, "pandas", None)
    first, second = (row["log"] for row in fields("a.parquet"))
    assert [str(each)[-18:] for each in (first["at"], *first["all"])] == ["00:00:00.000000001", "00:00:00.000000002"]
    assert second is None


def readers(name, schema):
    constraint = localgen.json_schema(schema)
    yield lambda: localgen.read_examples(Path(name), constraint)[0].value["n"]
    yield lambda: LabelledTable.read(Path(name), constraint).rows(constraint)[0].expected["n"]


@pytest.mark.parametrize(
    ("value", "number_format", "schema", "label"),
    [
        (0.15, "0%", "n float", 15),
        (0.15, "0%", '{"type": "object", "properties": {"n": {"type": "number", "maximum": 1}}}', 0.15),
        (0.15, "0%", "n str", "15%"),
        (1.125, "General", "n float", 1.125),
        (1250, '"$"#,##0', "n int", 1250),
        (3, '0" kg"', "n int", 3),
        (817, "00000", "n str", "00817"),
        (datetime.date(2025, 4, 3), "dd/mm/yyyy", "n date", "2025-04-03"),
        (True, "General", "n bool", True),
    ],
)
def test_a_sheet_gives_examples_and_right_answers_as_it_shows_them(value, number_format, schema, label):
    assert [read() for read in readers(sheet(value, number_format), schema)] == [label] * 2


@pytest.mark.parametrize(
    ("cell", "number"),
    [("7-", -7), ("(7)", -7), ("($1,219.99)", -1219.99), ("−7", -7), ("12,-", 12), ("-1,25E+03", -1250), ("7--", None)],
)
def test_a_sign_is_never_dropped(cell, number):
    form = AnswerForm(localgen.json_schema("n float"))
    with pytest.raises(localgen.InputError) if number is None else contextlib.nullcontext():
        assert form.read(form.columns[0], cell) == number


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_doubtful_number_is_refused_by_all_until_something_settles_it(delimiter):
    form = AnswerForm(localgen.json_schema("n float"))
    Path("a.csv").write_text(f"text{delimiter}n\na{delimiter}1.250\n")
    for read in (*readers("a.csv", "n float"), lambda: form.read(form.columns[0], "1.250")):
        with pytest.raises(localgen.InputError, match="could be"):
            read()
    assert localgen.Task("n float", examples=Path("a.csv"), locale="de").examples[0].value == {"n": 1250}
    Path("a.csv").write_text(f"text{delimiter}n\na{delimiter}1.250\nb{delimiter}12.5\n")
    assert [read() for read in readers("a.csv", "n float")] == [1.25] * 2


TEXTS = st.text("a1'+-=@ ,;\"\n", min_size=1, max_size=4).filter(lambda text: text == text.strip())
ANSWERS = st.fixed_dictionaries(
    {
        "text": st.none() | TEXTS,
        "sign": st.sampled_from(["+", "-", "'+"]),
        "total": st.none() | st.sampled_from([1.125, -0.5, 1250, 1e-7]),
        "at": st.none() | st.fixed_dictionaries({"day": st.dates(datetime.date(1950, 1, 1)).map(str)}),
        "items": st.lists(st.fixed_dictionaries({"name": TEXTS, "tags": st.lists(TEXTS, max_size=2)}), max_size=3),
    }
)
SCHEMA = localgen.json_schema("text?, sign, total float?, at {day date}?, items [{name, tags [str]}]")


@pytest.mark.parametrize(
    ("form", "explode"), [("csv", None), ("tsv", "items"), ("xlsx", None), ("xlsx", "items"), ("jsonl", None)]
)
@given(st.lists(st.tuples(TEXTS, ANSWERS), min_size=1, max_size=3))
@settings(
    max_examples=20, derandomize=True, phases=[Phase.generate], deadline=None, suppress_health_check=list(HealthCheck)
)
def test_an_output_reads_back_as_examples(form, explode, pairs):
    layout = Layout(form, ["id", "text"], answer_columns(SCHEMA, explode), confidence=True, evidence=["text"])
    rows = [(InputRow({"id": n, "text": text}), RowOutcome("complete", value)) for n, (text, value) in enumerate(pairs)]
    rows.append((InputRow({"id": 9, "text": "b"}), RowOutcome.failure("too long")))
    if form == "xlsx":
        data = workbook(layout.header, layout.formats, [cells for row in rows for cells in layout.cells(*row)])
    else:
        data = layout.start + b"".join(layout.render(*row) for row in rows)
    (path := Path(f"out.{form}")).write_bytes(data)
    assert list(map(tuple, localgen.read_examples(path, SCHEMA))) == pairs


def test_a_label_reads_back_though_the_status_columns_are_gone():
    Path("a.csv").write_text("text,label\n'+ stays,'+\nb,'-\n")
    assert list(map(tuple, localgen.read_examples(Path("a.csv"), localgen.choice(["+", "-"])))) == [
        ("'+ stays", "+"),
        ("b", "-"),
    ]


def test_what_has_no_column_of_its_own_reads_back():
    schema = {"type": "object", "properties": {"a": {"type": "integer"}}, "additionalProperties": True}
    layout = Layout("csv", ["text"], answer_columns(constraint := localgen.json_schema(json.dumps(schema))))
    outcome = RowOutcome("complete", {"a": 1, "b": [2]})
    Path("a.csv").write_bytes(layout.start + layout.render(InputRow({"text": "t"}), outcome))
    assert localgen.read_examples(Path("a.csv"), constraint)[0].value == outcome.value


@pytest.mark.parametrize(
    ("schema", "table", "values"),
    [
        (
            "items [{n int}], by?",
            "text,items.n,by\na,1,\n,2,Bo\nb,3,\n",
            [[[{"n": 1}, {"n": 2}], "Bo"], [[{"n": 3}], None]],
        ),
        ("tags [str]", 'text,tags,finish_reason,error\na,x,,\na,"y, z",,\nb,,,\n', [[["x", "y, z"]], [[]]]),
        ("tags [str]", "text,tags\na,x\na,y\n", [[["x"]], [["y"]]]),
    ],
)
def test_a_row_for_each_item(schema, table, values):
    Path("a.csv").write_text(table)
    found = localgen.read_examples(Path("a.csv"), localgen.json_schema(schema))
    assert [list(example.value.values()) for example in found] == values


def test_two_columns_for_one_field_are_refused():
    Path("a.csv").write_text("text,n,n\na,1,2\n")
    with pytest.raises(localgen.InputError, match="several columns are named 'n'"):
        localgen.read_examples(Path("a.csv"), localgen.json_schema("n int"))
