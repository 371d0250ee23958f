import csv
import io
import json

import pydantic
import pytest

import localgen
from localgen.batch import RowOutcome
from localgen.batch.layouts import Layout
from localgen.tables.columns import answer_columns
from localgen.tables.rows import InputRow


class Address(pydantic.BaseModel):
    city: str
    zip: str | None


class Item(pydantic.BaseModel):
    name: str
    price: float


class Order(pydantic.BaseModel):
    id: int
    address: Address | None
    items: list[Item]
    parent: "Order | None"


def columns(schema, explode=None):
    return answer_columns(schema and localgen.json_schema(schema), explode)


def table(schema, outcomes, fields=None, *, explode=None, confidence=False):
    layout = Layout("csv", list(fields or {}), columns(schema, explode), confidence=confidence)
    data = layout.start + b"".join(layout.render(InputRow(fields or {}), outcome) for outcome in outcomes)
    return list(csv.reader(io.StringIO(data.decode(), newline="")))


def test_nested_fields_and_one_row_for_each_item():
    items = [{"name": "pen", "price": -12.5}, {"name": "ink", "price": 3}]
    outcomes = [
        RowOutcome(
            "complete", {"id": 7, "address": {"city": "Oslo", "zip": None}, "items": items, "parent": {"id": 1}}
        ),
        RowOutcome("shortened", {"id": 8, "address": None, "items": [], "parent": None}),
        RowOutcome.failure("too long"),
    ]
    header, *rows = table(Order.model_json_schema(), outcomes, {"id": "a"}, explode="items")
    values = "output.id,address.city,address.zip,items.name,items.price,parent"
    assert ",".join(header) == f"id,{values},finish_reason,error,warnings"
    assert rows == [
        ["a", "7", "Oslo", "", "pen", "-12.5", '{"id": 1}', "complete", "", ""],
        ["a", "7", "Oslo", "", "ink", "3", '{"id": 1}', "complete", "", ""],
        ["a", "8", "", "", "", "", "", "shortened", "", ""],
        ["a", "", "", "", "", "", "", "failed", "too long", ""],
    ]


def test_warnings_follow_the_item():
    value = {"id": 7, "items": [{"name": name, "price": 1} for name in "ab"]}
    outcome = RowOutcome("complete", value, warnings=["/items/1/price: odd", "/items: short", "/items/7: gone"])
    _, *rows = table(Order.model_json_schema(), [outcome], explode="items")
    assert [row[-1] for row in rows] == ["/items: short\n/items/7: gone", "\n".join(outcome.warnings)]


def test_confidence_follows_the_item():
    schema = {"type": "array", "items": {"type": "object", "properties": {"a/b": {}}}}
    outcome = RowOutcome("complete", [{"a/b": 1}, {"a/b": 2}], {"": 0.1, "/0/a~1b": 0.2, "/1/a~1b": 0.5})
    assert table(schema, [outcome], explode="value", confidence=True) == [
        ["a/b", "finish_reason", "error", "confidence", "a/b.confidence", "warnings"],
        ["1", "complete", "", "0.1", "0.2", ""],
        ["2", "complete", "", "0.1", "0.5", ""],
    ]


def test_what_has_no_column_of_its_own_is_kept():
    schema = {"anyOf": [{"type": "object", "properties": {"a": {}}, "additionalProperties": True}, {"type": "string"}]}
    rows = table(schema, [RowOutcome("complete", {"a": 1, "b": True}), RowOutcome("complete", "none")])
    assert [row[:2] for row in rows] == [["a", "*"], ["1", '{"b": true}'], ["", "none"]]


def test_an_unknown_list_names_the_known_ones():
    with pytest.raises(localgen.LocalgenError, match="the lists are 'items'"):
        columns(Order, "item")


def test_shared_definitions_cannot_explode_the_header():
    levels = {
        str(level): {"type": "object", "properties": {str(key): {"$ref": f"#/$defs/{level + 1}"} for key in range(10)}}
        for level in range(30)
    }
    assert len(columns({"$ref": "#/$defs/0", "$defs": levels | {"30": {}}})) < 1100


@pytest.mark.parametrize("text", ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "\t=1", " \n=1", "＝1", "-A1", "+44 20 7946"])
def test_text_never_becomes_a_formula(text):
    header, row = table(
        {"type": "object", "properties": {text: {}}}, [RowOutcome("complete", {text: text})], {"in": text}
    )
    assert [header[1], *row[:2]] == ["'" + text] * 3


@pytest.mark.parametrize(("value", "cell"), [(-12.5, "-12.5"), ("-12.5", "-12.5"), (-1e-7, "-1e-07"), (False, "false")])
def test_numbers_stay_numbers(value, cell):
    assert table(None, [RowOutcome("complete", value)])[1][0] == cell


def test_json_lines_keep_clashing_columns_and_odd_text():
    fields = {"value": "a\u2028\ud800", "error": 1}
    line = Layout("jsonl", list(fields), []).render(InputRow(fields), RowOutcome.failure("why")).decode()
    assert len(line.splitlines()) == 1
    assert json.loads(line) == fields | {"output.value": None, "finish_reason": "failed", "output.error": "why"}


@pytest.mark.parametrize("name", [name for name, entry in localgen.library().items() if entry.kind == "json_schema"])
def test_every_answer_to_a_bundled_schema_fits_its_columns(name):
    constraint = localgen.library()[name].constraint()
    outcomes = [RowOutcome("complete", json.loads(constraint.example(seed=seed))) for seed in range(10)]
    header, *rows = table(constraint.schema, outcomes)
    assert not any(column.endswith("*") for column in header)
    assert {len(row) for row in rows} == {len(header)}
