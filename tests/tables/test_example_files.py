import dataclasses
import datetime as dt
import enum
import json
import pickle
from decimal import Decimal

import pydantic
import pytest

import localgen
from localgen import InputError, read_examples

ORDER = localgen.json_schema(
    {
        "type": "object",
        "properties": {
            "customer_name": {"type": "string"},
            "total": {"type": ["number", "null"], "minimum": 0, "multipleOf": 0.01},
            "due": {"type": ["string", "null"], "format": "date"},
            "paid": {"type": "boolean"},
            "tags": {"type": "array", "items": {"enum": ["new", "rush"]}},
            "ship": {"$ref": "#/$defs/place"},
        },
        "required": ["customer_name", "total", "due", "paid", "tags"],
        "$defs": {"place": {"type": "object", "properties": {"zip": {"type": "string"}}}},
    }
)
FIRST = {"customer_name": "Zoë", "total": 1219.99, "due": "2025-02-04", "paid": True, "tags": ["new", "rush"]}
SECOND = {"customer_name": "Li", "total": None, "due": "2025-02-28", "paid": False, "tags": [], "ship": {"zip": "01"}}
PAIRS = [("one,\ntwo", FIRST), ("three", SECOND)]
ROWS = [{"text": text, "value": value} for text, value in PAIRS]
HEADER = "text,customer_name,total,due,paid,tags\n"


def from_file(tmp_path, name, content, constraint=ORDER, encoding="utf-8"):
    (tmp_path / name).write_bytes(content.encode(encoding))
    return [tuple(example) for example in read_examples(tmp_path / name, constraint)]


@pytest.mark.parametrize(
    ("name", "encoding", "content"),
    [
        ("a.jsonl", "utf-8", "\n".join(map(json.dumps, ROWS))),
        ("a.jsonl", "utf-16", "\r\n\r\n".join(map(json.dumps, ROWS))),
        ("a.json", "utf-8", json.dumps(ROWS, indent=2)),
        (
            "a.csv",
            "utf-8-sig",
            "id,text,customer_name,total,due,paid,tags,ship.zip\n"
            '1,"one,\ntwo",Zoë,"$1,219.99",2025-02-04,TRUE,"[""new"", ""rush""]",\n2,three,Li,,2025-02-28,FALSE,,01\n',
        ),
        (
            "a.csv",
            "cp1252",
            "Orders;;\r\n;;\r\nText;Customer Name;Total;Due;Paid;Tags;Ship.Zip\r\n"
            '"one,\ntwo";Zoë ;1.219,99 €;04/02/2025;WAHR;New|rush;\r\nthree;Li;;28/02/2025;no;;01\r\n;;;;;;\r\n',
        ),
    ],
)
def test_every_way_to_save_them_gives_the_same_examples(tmp_path, name, encoding, content):
    assert from_file(tmp_path, name, content, encoding=encoding) == PAIRS


def test_a_row_may_name_a_file_beside_the_examples(tmp_path):
    (tmp_path / "letter.txt").write_text("Dear Li")
    labels = localgen.choice(["yes", "no"])
    assert from_file(tmp_path, "a.jsonl", '{"file": "letter.txt", "value": "no"}', labels) == [("Dear Li", "no")]
    assert from_file(tmp_path, "a.csv", "file,polite\nletter.txt,yes ", labels) == [("Dear Li", "yes")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.jsonl",
            json.dumps(ROWS[0]) + '\n\n{"text": "a", value}',
            r"a.jsonl: line 3 is not valid JSON: .* column 15",
        ),
        ("a.jsonl", '{"txt": "a", "by": "b", "value": 1}', "no column is named 'text' or 'file'; .* 'txt', 'by'"),
        ("a.jsonl", json.dumps({"file": "gone.txt", "value": FIRST}), r"line 1: .*gone.txt: no such file"),
        ("a.jsonl", "\n", "there are no rows"),
        ("a.csv", "a,b\n1,2", "no column is known to hold the right answers"),
        ("a.csv", HEADER.replace("total", "totl") + "a,Li,1,,yes,", "no column is named 'total'; is it 'totl'"),
        ("a.csv", HEADER + "a,Li,1,04/02/2025,yes,", r"row 2: column due: .* could be 2025-02-04; write it like"),
        ("a.csv", HEADER + "a,Li,1,,yes,\nb,Li,lots,,yes,", r"row 3: column total: 'lots' holds no number"),
        ("a.csv", HEADER + "a,Li,#DIV/0!,,yes,", r"row 2: column total: '#DIV/0!' is not just a number"),
        ("a.csv", HEADER + "a,Li,1,,maybe,", r"row 2: field /paid: 'maybe' is not of type 'boolean'"),
        ("a.csv", HEADER + "a,,1,,yes,", r"row 2: 'customer_name' is a required property"),
        ("a.csv", HEADER + 'a,Li,1,,yes,"new, rush"', "one item or several"),
        ("a.csv", HEADER + "a, b,Li,1,,yes,new", "line 2 has 7 cells and the header has 6"),
        ("a.csv", HEADER + '"a,Li,1,,yes,', "line 2 has a double quote that is not closed"),
    ],
)
def test_a_fault_in_a_file_is_placed(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        from_file(tmp_path, name, content)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"total": "12"}, "field /total: '12' is not of type"),
        ({"total": 0.125}, "field /total: 0.125 does not fit the multipleOf 0.01"),
        ({"total": float("nan")}, "the value is not JSON"),
        ({"due": "4 May"}, "field /due: '4 May' does not fit the format 'date'"),
        ({"tags": ["rsh"]}, "field /tags/0: .*did you mean 'rush'"),
        ({"ship": {"zip": 1}}, "field /ship/zip: 1 is not of type 'string'"),
        ({"dew": None}, "field /dew: the schema has no such field; did you mean 'due'"),
    ],
)
def test_a_wrong_value_is_named_by_its_field(change, message):
    with pytest.raises(InputError, match=rf"examples\[1\]: {message}"):
        read_examples([PAIRS[1], ("a", FIRST | change)], ORDER)


def test_values_take_the_schemas_order_and_absent_fields_are_null():
    (example,) = read_examples([("a", {"tags": [], "paid": True, "customer_name": "Li"})], ORDER)
    assert json.dumps(example.value) == '{"customer_name": "Li", "total": null, "due": null, "paid": true, "tags": []}'
    assert read_examples(pickle.loads(pickle.dumps([example])), ORDER) == [example]


def test_a_valid_value_need_not_be_in_the_constraints_style():
    spaced = localgen.json_schema(ORDER.schema, localgen.regex("  "))
    assert [tuple(example) for example in read_examples(PAIRS, spaced)] == PAIRS


def test_instances_of_the_schemas_type():
    class Size(enum.Enum):
        SMALL = "small"

    @dataclasses.dataclass
    class Line:
        size: Size
        price: pydantic.condecimal(ge=0)

    class Bill(pydantic.BaseModel):
        day: dt.date = pydantic.Field(alias="Day")
        lines: list[Line]

    bill, constraint = (
        Bill(Day=dt.date(2025, 1, 2), lines=[Line(Size.SMALL, Decimal("19.99"))]),
        localgen.json_schema(Bill),
    )
    (example,) = read_examples([("a", bill)], constraint)
    assert constraint.parse(json.dumps(example.value)) == bill


def test_other_kinds_of_constraint_check_the_text():
    assert read_examples([("a", 1984)], localgen.regex(r"\d{4}"))[0].value == "1984"
    with pytest.raises(InputError, match=r"examples\[0\]: '19x' does not fit the regex"):
        read_examples([("a", "19x")], localgen.regex(r"\d{4}"))
    with pytest.raises(InputError, match="not one of the options; did you mean 'good'"):
        read_examples([("a", "Good")], localgen.choice(["good", "bad"]))


@pytest.mark.parametrize(("examples", "message"), [("a.csv", "pathlib.Path"), (["ab"], "a text and its value")])
def test_what_is_not_pairs(examples, message):
    with pytest.raises(InputError, match=message):
        read_examples(examples, ORDER)
