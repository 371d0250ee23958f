import json
from typing import Annotated

import pydantic
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import localgen
from localgen import ConstraintError, json_schema
from localgen.constraints.schema.shorthand import read_shorthand
from localgen.prompting.describe import describe

STR, INT, MAYBE = {"type": "string"}, {"type": "integer"}, {"type": ["string", "null"]}
FREE = {"x-freeform": True}


def record(**properties):
    return {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}


def many(item):
    return {"type": "array", "items": item}


def told(schema, description):
    return schema | {"description": description}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "name, age int, tags [str], due date?: when it must be paid",
            record(name=STR, age=INT, tags=many(STR), due=told(MAYBE | {"format": "date"}, "when it must be paid")),
        ),
        ("parties [str], governing_law?", record(parties=many(STR), governing_law=MAYBE)),
        ("a? string, b str|None, c Optional[str], d: str?", record(a=MAYBE, b=MAYBE, c=MAYBE, d=MAYBE)),
        ("a int[], b list[int], c Array<Integer>, d list", record(a=many(INT), b=many(INT), c=many(INT), d=many(STR))),
        ("name: str, age: int", record(name=STR, age=INT)),
        ("name: str\nage: int", record(name=STR, age=INT)),
        ("type, items int, title", record(type=STR, items=INT, title=STR)),
        ('size S | M|"X L"?, stars 1|2.5', record(size={"enum": ["S", "M", "X L", None]}, stars={"enum": [1, 2.5]})),
        ("risk none|low, zip 01|02", record(risk={"enum": ["none", "low"]}, zip={"enum": ["01", "02"]})),
        (
            "lines [{sku: code, n int}], to {city}",
            record(lines=many(record(sku=told(STR, "code"), n=INT)), to=record(city=STR)),
        ),
        (
            "a: when, if ever, it is due (in days, weeks), b int",
            record(a=told(STR, "when, if ever, it is due (in days, weeks)"), b=INT),
        ),
        ('role str: "buyer, seller", city', record(role=told(STR, "buyer, seller"), city=STR)),
        ("a int: 1,000 at most, b: time of day", record(a=told(INT, "1,000 at most"), b=told(STR, "time of day"))),
        (
            "# People\r\ntitle: Mr, Ms\r\nage int,\r\nhome {\r\n  city\r\n}\r\n",
            record(title=told(STR, "Mr, Ms"), age=INT, home=record(city=STR)),
        ),
        ('größe int，名前、नाम?, "No. of días"', record(größe=INT, 名前=STR, नाम=MAYBE, **{"No. of días": STR})),
        (
            "gist freeform, points freeform [str], mood freeform?",
            record(gist=STR | FREE, points=many(STR) | FREE, mood=MAYBE | FREE),
        ),
        ("name: in full, city: of birth", record(name=told(STR, "in full"), city=told(STR, "of birth"))),
        ("name,", record(name=STR)),
    ],
)
def test_meaning(text, expected):
    constraint = json_schema(text)
    assert json.dumps(constraint.schema) == json.dumps(expected)
    assert not constraint.warnings


def test_a_file_may_hold_it_unless_it_is_named_as_json(tmp_path):
    for name in ("a.txt", "a.yaml", "a.json"):
        (tmp_path / name).write_text("name, age int: in years\r\n", encoding="utf-16")
    for name in ("a.txt", "a.yaml"):
        assert json_schema(tmp_path / name).schema == record(name=STR, age=told(INT, "in years"))
    with pytest.raises(ConstraintError, match="invalid JSON"):
        json_schema(tmp_path / "a.json")


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("a int: in years, badge number: on the card", "'badge_number'"),
        ("legs [{seat number}]", "'seat float'"),
    ],
)
def test_a_type_that_may_be_a_part_of_the_name_is_warned_of(text, advice):
    [warning] = json_schema(text).warnings
    assert advice in warning


def test_a_type_that_is_plainly_one_is_not():
    text = 'signed date?, arrival date, order_date date, start: time, "phone" number, order number|letter, size: number'
    assert not json_schema(text).warnings
    assert not json_schema("total number, unit_price number?").warnings


def test_generate_takes_it(tiny):
    value = tiny.generate("Hello", "paid bool, size S|M", seed=1).value
    assert value in [{"paid": paid, "size": size} for paid in (True, False) for size in "SM"]


def test_what_is_absent_is_null_and_times_need_no_zone():
    constraint = json_schema("signed date?, at time, paid bool, total float")
    assert constraint.accepts('{"signed": null, "at": "06:45:00", "paid": true, "total": 1.5}')
    assert not constraint.accepts('{"at": "06:45:00", "paid": true, "total": 1.5}')


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name, age itn", "line 1, column 11: 'itn' is not a type; did you mean 'int'"),
        ("name\nborn dates", "line 2, column 6: .*did you mean 'date'"),
        ("first name, age int", "column 7: .*write first_name"),
        ("name, phone number?", "column 13: .*write 'phone_number'"),
        ("name str: in full, Invoice Number: as printed", "write 'Invoice_Number'"),
        ("name, name", "column 7: the field 'name' appears twice"),
        ("tags [str, age int", r"column 6: this \[ is not closed"),
        ("lines [sku, n int]", "stand in braces"),
        ("to {city", "column 4: this { is not closed"),
        ("a, b}", "column 5: this } closes nothing"),
        ("age int city", "column 9: expected a comma"),
        ("id int|str", "put options in quotes"),
        ("size S|", "column 8: expected a type or an option"),
        ("role str: buyer, seller", "column 18: 'seller' could be a field or part of the description"),
        ("name str: in full, age itn", "did you mean 'int'"),
        ("a " + "[" * 500, "nested too deeply"),
        ("persn", "write 'persn str'"),
        *(
            (name, "pass a pathlib.Path")
            for name in ("a.json", "my schema.jsn", "schemas/person", r"C:\a\b", "m.py:Person")
        ),
        ('{"type": "object",, }', "invalid JSON"),
        ("{name, age int}", "invalid JSON"),
        ('"type": "object", "properties": {}}', "YAML"),
        ("type: object\nproperties:\n  a: {type: string\n", "YAML"),
        ("title: Person\ntype object\nproperties:\n  a: {}", "YAML"),
        ("title: Person\n  description: one", "YAML"),
        ("type: objet", "did you mean 'object'"),
        ("", "empty"),
    ],
)
def test_errors(text, message):
    with pytest.raises(ConstraintError, match=message):
        json_schema(text)


@pytest.mark.parametrize(
    "text",
    [
        "true",
        "type: string",
        "enum: [a, b]",
        "title: A, b",
        "description: text",
        "tpye: string",
        "foo: bar",
        "my note: a\nminimum: 1",
        "age:\n  type: integer",
    ],
)
def test_yaml_keeps_its_meaning(text):
    assert json_schema(text).schema == yaml.safe_load(text)


@settings(max_examples=400, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*"ab ,:?|[]{}\"'\n#(<1é", " int", " list", " freeform", "null", ", c"]), max_size=14).map(
        "".join
    )
)
def test_any_text_gives_a_schema_or_a_placed_error(text):
    try:
        schema = read_shorthand("x, " + text)
    except localgen.LocalgenError as error:
        assert error.line >= 1 and error.column >= 1
    else:
        assert schema is None or next(iter(schema["properties"])) == "x"


def test_freeform_has_one_meaning_and_is_not_shown_to_the_model():
    class Note(pydantic.BaseModel):
        gist: Annotated[str, localgen.Freeform]

    for constraint in (json_schema(Note), json_schema("gist freeform")):
        assert constraint.schema["properties"]["gist"]["x-freeform"] is True
        assert not constraint.warnings
        assert '{"gist": string}' in describe(constraint)


@pytest.mark.parametrize("spelling", ["freeform", "x-freefrom", "x-free-form"])
def test_a_misspelt_freeform_is_warned_of(spelling):
    assert "did you mean 'x-freeform'" in json_schema(STR | {spelling: True}).warnings[0]
