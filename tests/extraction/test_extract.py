"""`extract` on one short text. What the model wants is scripted, unless a test takes the real one."""

import dataclasses
import datetime
import decimal
import enum
import json
import pickle
import random

import jsonschema
import pydantic
import pytest

import localgen
from localgen.extraction.asking import thresholds
from tests.answers import object_of, token_of

STRING, OPTIONAL = {"type": "string"}, {"type": ["string", "null"]}
NAMES = {"type": "array", "items": STRING}


def test_values_come_with_their_places_and_an_invented_one_is_null(tiny, believes):
    text = 'Ship to Zoë "Z" Li,\r\n  12 Main\nSt.'
    believes(tiny, lambda _: {"name": 'Zoë "Z" Li', "street": "12 Main St", "city": "Paris"})
    result = tiny.extract(text, "name, street, city?")
    assert result.value == json.loads(result.text) == {"name": 'Zoë "Z" Li', "street": "12 Main St", "city": None}
    assert {at: each.text for at, each in result.evidence.items()} == {"/name": 'Zoë "Z" Li', "/street": "12 Main\nSt"}
    assert all(text[each.start : each.end] == each.text and each.page is None for each in result.evidence.values())
    assert pickle.loads(pickle.dumps(result)) == result


def test_the_rest_of_a_word_costs_no_pass(tiny, believes):
    believes(tiny, lambda text: {"name": text})
    short, long = (tiny.extract(text, "name str", speculate=False) for text in ("Abc", "Abcdefghijklmopqrst"))
    assert long.value == {"name": "Abcdefghijklmopqrst"}
    assert long.usage.forward_passes == short.usage.forward_passes


def test_a_new_text_compiles_nothing(tiny, monkeypatch):
    schema = localgen.json_schema("name?, tags [str]")
    tiny.extract("one", schema)
    monkeypatch.setattr(localgen.Automaton, "__init__", None)
    assert set(tiny.extract("two", schema).value) == {"name", "tags"}


@pytest.mark.parametrize(
    ("text", "kind", "written", "value"),
    [
        ("Es kostet 12,50 €.", "float", "12,50 €", 12.5),
        ("Es kostet 12,50 €.", "float", "1250", 12.5),
        ("Summe 1.603,53 €", "float", "1603.53", 1603.53),
        ("No. 000817", "int", "000817", 817),
        ("a table for six", "int", "6", 6),
        ("am 23.11.2024", "date", "23.11.2024", "2024-11-23"),
        ("am 23.11.2024 14:22", "date", "23.11.2024 14:22", "2024-11-23"),
        ("on March 3rd, 2021", "date", "2021-03-03", "2021-03-03"),
    ],
)
def test_numbers_and_dates_are_quoted_then_read(tiny, believes, text, kind, written, value):
    believes(tiny, lambda _: {"it": written})
    result = tiny.extract(text, f"it {kind}")
    assert result.value == {"it": value}
    assert result.evidence["/it"].text in text


@pytest.mark.parametrize(
    ("text", "written", "value"),
    [
        ("It raised $2.5 million in May", "2.5 million", 2_500_000),
        ("Discount -4.50", "4.50", -4.5),
        ("For $5 million we sold 5 aircraft", "5", 5),
        ("Up by 4.50 after -4.50", "-4.50", -4.5),
        ("From -4.50 to 4.50", "4.50", 4.5),
    ],
)
def test_a_careless_spelling_points_at_a_number_unless_it_is_another(tiny, believes, text, written, value):
    believes(tiny, lambda _: {"x": written})
    assert tiny.extract(text, "x number").value == {"x": value}


def test_a_decimal_field_is_read_as_a_number(tiny, believes):
    believes(tiny, lambda _: {"total": "1.603,53 €"})
    bill = dataclasses.make_dataclass("Bill", [("total", decimal.Decimal)])
    assert tiny.extract("Summe 1.603,53 €", bill).value.total == decimal.Decimal("1603.53")


def test_a_blank_text_is_not_judged(tiny, believes):
    believes(tiny, lambda _: {"paid": False, "summary": "Nothing"})
    assert tiny.extract(" \n", "paid bool?, summary freeform?").value == {"paid": None, "summary": None}


def test_a_one_of_at_the_root_holds(tiny, believes):
    believes(tiny, lambda text: {"a": "Ada", "b": "Bo" if "Bo" in text else None})
    fields = {"a": {"type": "string"}, "b": {"type": "string"}}
    schema = {"type": "object", "properties": fields, "oneOf": [{"required": ["a"]}, {"required": ["b"]}]}
    assert tiny.extract("Ada alone", schema).value == {"a": "Ada"}
    with pytest.raises(localgen.MissingFieldsError):
        tiny.extract("Ada and Bo", schema)


def test_a_real_model_reads_a_decimal_comma(model):
    assert model.extract("The lamp costs 12,50 €.", object_of(price={"type": "number"})).value == {"price": 12.5}


def test_an_ambiguous_date_is_settled_by_the_locale_or_warned_of(tiny, believes):
    believes(tiny, lambda _: {"due": "04/02/2025"})
    assert tiny.extract("by 04/02/2025", "due date").answer_warnings[0].startswith("/due: ")
    result = tiny.extract("by 04/02/2025", "due date", locale="en-GB")
    assert (result.value, result.warnings) == ({"due": "2025-02-04"}, ())


def test_a_number_out_of_bounds_cannot_be_quoted(tiny, believes):
    believes(tiny, lambda _: {"age": "300"})
    assert tiny.extract("300 or so", object_of(age={"type": ["integer", "null"], "maximum": 120})).value == {
        "age": None
    }


def test_a_required_field_that_is_absent_is_an_error_with_the_rest(tiny, believes):
    believes(tiny, lambda _: {"name": "Ada", "a/b": "Paris"})
    with pytest.raises(localgen.MissingFieldsError, match="/a~1b") as caught:
        tiny.extract("Ada is here", object_of(name=STRING, **{"a/b": STRING}))
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.fields == ("/a~1b",)
    assert error.result.value == json.loads(error.text) == {"name": "Ada", "a/b": None}
    assert error.result.evidence["/name"].start == 0


def test_words_go_to_the_surer_of_two_fields(tiny, believes):
    def hesitate(written, row):
        if written == b'{"country": "':
            row[token_of(tiny, "N")] = row.max()

    believes(tiny, lambda _: {"city": "Oslo", "country": "Oslo"}, then=hesitate)
    assert tiny.extract("in Oslo", "country?").value == {"country": "Oslo"}
    assert tiny.extract("in Oslo", "country?, city?").value == {"country": None, "city": "Oslo"}


def test_a_quote_keeps_the_sources_case(tiny, believes):
    believes(tiny, lambda _: {"shop": "a"})
    assert tiny.extract("to A now", "shop?").value == {"shop": "A"}


def test_a_list_is_in_the_texts_order_without_repeats(tiny, believes):
    believes(tiny, lambda _: {"people": ["Bo", "Ada", "Bo"]})
    result = tiny.extract("Ada met Bo in Oslo. Bo left.", "people [str]")
    assert result.value == {"people": ["Ada", "Bo"]}
    assert [result.evidence[f"/people/{index}"].start for index in (0, 1)] == [0, 8]


def test_a_list_that_only_repeats_itself_is_ended(tiny, believes):
    believes(tiny, lambda _: {"lines": [{"name": "Tea"}] * 200})
    result = tiny.extract("Tea", object_of(lines={"type": "array", "items": object_of(name=STRING)}))
    assert (result.value, result.finish_reason) == ({"lines": [{"name": "Tea"}]}, "complete")
    assert result.usage.output_tokens < 150


def test_a_value_is_placed_beside_its_label(tiny, believes):
    believes(tiny, lambda _: {"total": "9.50"})
    text = "Subtotal 9.50\nTotal 9.50\nCash 9.50"
    assert tiny.extract(text, "total float").evidence["/total"].start == text.index("Total") + 6


def test_items_keep_to_their_own_lines(tiny, believes):
    lines = [{"name": "Tea", "count": "2"}, {"name": "Bun", "count": "2"}, {"name": "Tea", "count": "2"}]
    believes(tiny, lambda _: {"lines": [*lines, lines[1]]})
    item = object_of(name=STRING, count={"type": "integer"})
    result = tiny.extract("Tea 2 each\nBun 2 each\nTea 2 each", object_of(lines={"type": "array", "items": item}))
    assert result.value == {"lines": [{**line, "count": 2} for line in lines]}
    assert [result.evidence[f"/lines/{index}/count"].start for index in range(3)] == [4, 15, 26]


def test_python_types_with_judged_and_free_fields(tiny, believes):
    class Size(enum.IntEnum):
        SMALL = 1
        LARGE = 2

    class Address(pydantic.BaseModel):
        city: str

    class Order(pydantic.BaseModel):
        day: datetime.date
        size: Size
        paid: bool
        note: str = pydantic.Field(json_schema_extra={"x-freeform": True})
        to: Address
        sender: Address | None
        currency: str = "EUR"

    wanted = {"day": "3 May 2021", "size": "LARGE", "paid": True, "note": "My words", "to": {"city": "Oslo"}}
    believes(tiny, lambda _: wanted | {"sender": {"city": "Paris"}, "currency": "USD"})
    result = tiny.extract("A large one to Oslo, 3 May 2021", Order)
    assert result.value == Order(**wanted | {"day": "2021-05-03", "size": 2}, sender=None)
    assert Order.model_validate_json(result.text) == result.value
    assert set(result.evidence) == {"/day", "/to/city"}
    example = ("To Oslo, 1 May 2020", {**wanted, "day": "2020-05-01", "size": 1})
    assert '"size": "SMALL"' in tiny.extract("To Oslo, 3 May 2021", Order, examples=[example]).prompt


def test_an_examples_value_cannot_leak(tiny, believes):
    believes(tiny, lambda _: {"name": "Ada Lovelace"})
    result = tiny.extract("Nobody came.", "name?", examples=[("Ada Lovelace came.", {"name": "Ada Lovelace"})])
    assert 'Ada Lovelace came.<|im_end|>\n<|im_start|>assistant\n{"name": "Ada Lovelace"}' in result.prompt
    assert result.value["name"] in (None, "Nobody", "Nobody came")


def test_an_example_shows_a_number_as_its_text_has_it(tiny):
    assert (
        '{"price": "12,50 €"}' in tiny.extract("3", "price float?", examples=[("nur 12,50 €", {"price": 12.5})]).prompt
    )


@pytest.mark.parametrize(
    ("source", "schema", "options", "message"),
    [
        (None, "a?", {}, "the source must be a text"),
        ("x", localgen.regex("a+"), {}, "needs a JSON Schema"),
        ("x", "a?", {"stop": "a"}, "does not take stop"),
        ("x", "a?", {"today": "2024-01-01"}, "datetime.date"),
        ("x", "a?", {"locale": "nowhere"}, "locale"),
        ("x", "a?", {"progress": 1}, "progress must be a function"),
        ("x", "a int", {"examples": [("x", {"a": 1}), ("y", {"a": "many"})]}, r"examples\[1\]"),
        ("x", "a?", {"system": "word " * 3000}, "no room for the text"),
    ],
)
def test_a_bad_call_names_its_cause(tiny, source, schema, options, message):
    with pytest.raises(localgen.LocalgenError, match=message):
        tiny.extract(source, schema, **options)


TAGGED = [object_of(kind={"const": "a"}, x=STRING), object_of(kind={"const": "b"}, y={"type": "integer"})]
SCHEMAS = [
    STRING,
    NAMES | {"maxItems": 2, "uniqueItems": True},
    object_of(a=OPTIONAL | {"maxLength": 4}, b={"type": "string", "pattern": "^[A-Z]"}, c={"type": "number"}),
    object_of(a={"enum": ["x", "y", None]}, b={"type": "boolean"}, c={"type": "array", "items": {"enum": [1, 2]}}),
    {"type": "array", "items": {"oneOf": TAGGED}},
    {"anyOf": TAGGED},
    {"type": "object", "additionalProperties": {"type": "integer"}},
    {"type": "array", "prefixItems": [STRING, {"type": "integer"}], "items": False, "minItems": 2},
    object_of(name=STRING, children={"type": "array", "items": {"$ref": "#"}}),
    {"type": "object", "properties": {"name": STRING, "next": {"$ref": "#"}, "any": {}}},
    object_of(a={"anyOf": [{"const": "none"}, STRING]}, b={"type": "array", "items": NAMES}),
]


@pytest.mark.parametrize("schema", SCHEMAS, ids=range(len(SCHEMAS)))
def test_whatever_a_model_writes_the_answer_is_valid_and_from_the_text(tiny, schema, monkeypatch):
    for name in ("LEAST", "LEAST_IF_REQUIRED", "HOPELESS"):
        monkeypatch.setattr(thresholds, name, 0.0)
    answered = 0
    for seed in range(8):
        rng = random.Random(seed)
        text = " ".join(rng.sample(["Ada", '"Bo"', "C:\\x", "7", "12.5", "上海", "and\n", "Zoë", "41"], 7))
        try:
            result = tiny.extract(text, schema, temperature=1.5, seed=seed, max_tokens=rng.choice([45, 120]))
        except localgen.MissingFieldsError as error:
            result = error.result
        else:
            jsonschema.validate(result.value, schema)
            answered += 1
        for at, evidence in result.evidence.items():
            value = result.value
            for key in at.split("/")[1:]:
                value = value[int(key) if isinstance(value, list) else key.replace("~1", "/").replace("~0", "~")]
            assert text[evidence.start : evidence.end] == evidence.text
            assert value == (" ".join(evidence.text.split()) if isinstance(value, str) else float(evidence.text))
    assert answered


def test_doubt_between_two_spellings_of_a_number_is_no_doubt_of_it(load_tiny, believes):
    def torn(written, row):
        if written.endswith(b': "'):
            row[model.vocabulary.pieces.index(b"2")] = row.max()

    model = load_tiny()
    believes(model, lambda _: {"quantity": "two"}, then=torn)
    result = model.extract("We need two lamps and 25 desks.", "quantity int?", confidence=True)
    assert result.value == {"quantity": 2} and result.confidence["/quantity"] > 0.9
