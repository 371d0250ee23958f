import json

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import localgen

CAT = {"properties": {"kind": {"const": "cat"}, "lives": {"maximum": 9}}, "type": "object"}
DOG = {"properties": {"kind": {"const": "dog"}, "tricks": {"type": "array"}}, "type": "object"}


@pytest.mark.parametrize(
    ("schema", "value", "reason"),
    [
        ({"maximum": 5}, 9, "9 is above the maximum, 5"),
        ({"minimum": 1.5}, 1, "1 is below the minimum, 1.5"),
        ({"exclusiveMaximum": 5}, 5, "5 must be below 5"),
        ({"minimum": 0, "exclusiveMinimum": True}, 0, "0 must be above 0"),
        ({"multipleOf": 0.1, "maximum": 0}, 0.3, "0.3 is above the maximum, 0"),
        ({"type": ["integer", "null"]}, True, "true is not an integer or null"),
        ({"enum": ["high", None]}, "High", '"High" is not "high" or null; did you mean "high"?'),
        ({"enum": list(range(20))}, 20, "20 is not 0, 1, 2, 3, 4, 5, 6 or 13 others"),
        ({"maxLength": 2}, "äöü", "3 characters are above the maximum, 2"),
        ({"minItems": 2}, [1], "1 item is below the minimum, 2"),
        ({"pattern": r"^\p{Lu}"}, "é", r'"é" does not match the pattern ^\p{Lu}'),
        ({"format": "date"}, "2023-02-29", '"2023-02-29" is not a valid date'),
        ({"uniqueItems": True}, [1, 1], "the items must all differ"),
        ({"anyOf": [{"type": "integer", "maximum": 5}, {"type": "null"}]}, 9, "9 is above the maximum, 5"),
        ({"anyOf": [{"type": "integer"}, {"const": "n/a"}]}, [], '[] is not "n/a" or an integer'),
        ({"anyOf": [{"maximum": 1}, {"minimum": 5}]}, 3, '3 fits none of the 2 alternatives of "anyOf"'),
        ({"oneOf": [{"maximum": 5}, {"minimum": 1}]}, 3, '3 fits more than one alternative of "oneOf"'),
        ({"propertyNames": {"pattern": "^a"}}, {"b": 1}, 'the key "b" does not match the pattern ^a'),
    ],
)
def test_a_fault_is_told_in_the_schemas_words(schema, value, reason):
    constraint = localgen.json_schema({"properties": {"v": schema}})
    assert constraint.faults(json.dumps({"v": value})) == (localgen.Fault(f"v: {reason}", 1, 7),)


@pytest.mark.parametrize(
    "items",
    [[1, 1.0], [1, True], [0, False], [[1], [True]], [{"a": 1, "b": 2}, {"b": 2, "a": 1.0}], [[], {}], ["1", 1]],
)
def test_repeats_are_those_that_jsonschema_finds(items):
    schema = {"uniqueItems": True, "maxItems": 1}
    faults = localgen.json_schema(schema).faults(json.dumps(items))
    assert len(faults) == len(list(jsonschema.Draft202012Validator(schema).iter_errors(items)))


def test_each_fault_has_its_path_and_its_place():
    pets = {"items": {"$ref": "#/$defs/pet"}}
    schema = {"properties": {"my pets": pets, "owner": {}}, "additionalProperties": False, "required": ["owner"]}
    constraint = localgen.json_schema({**schema, "$defs": {"pet": {"oneOf": [CAT, DOG]}}})
    text = '\n{"my pets": [{"kind": "dog", "x": "],"},\n  {"lives": 10, "kind": "cat"}],\n "onwer": 1}\n'
    assert list(map(str, constraint.faults(text))) == [
        'line 2, column 1: the key "owner" is missing',
        'line 3, column 13: "my pets"[1].lives: 10 is above the maximum, 9',
        'line 4, column 2: onwer: the schema has no such key; did you mean "owner"?',
    ]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (' {"a": 1, "b": 2}\n', []),
        ('{"a":1, "b": 2}', ["whitespace"]),
        ('{"b": 2, "a": 1}', ["key_order"]),
        ('{"a": 1, "c": 2}', ["extra_keys"]),
        ('{\n"b": 2, "a": 1, "c": 0}', ["whitespace", "key_order", "extra_keys"]),
    ],
)
def test_a_valid_text_names_the_options_that_refuse_it(text, options):
    faults = localgen.json_schema({"properties": {"a": {}, "b": {}}}).faults(text)
    assert [fault.option for fault in faults] == options
    assert all(fault.reason.startswith("valid, but") for fault in faults)


@pytest.mark.parametrize(
    ("schema", "text", "words"),
    [
        ({}, "{'a': 1}", "straight double quotes"),
        ({}, '{"a": 1,}', "trailing commas"),
        ({}, "", "ends too early"),
        ({"properties": {"a": {"const": 1}}}, '{"a": 2, "a": 1}', "appears twice"),
        ({"maximum": 5}, "5.00000000000000000001", "expected"),
        ({"patternProperties": {r"\p{L}": {"type": "null"}}}, '{"a": 1}', "'null' but found"),
    ],
)
def test_what_jsonschema_cannot_see_is_still_a_fault(schema, text, words):
    (fault,) = localgen.json_schema(schema).faults(text)
    assert words in fault.reason
    assert fault.option is None


def test_formats_that_are_not_enforced_are_no_fault():
    constraint = localgen.json_schema({"format": "date", "maxLength": 3}, formats=False)
    assert [fault.reason for fault in constraint.faults('"soon"')] == ["4 characters are above the maximum, 3"]


def test_other_kinds_speak_of_characters():
    year = localgen.regex("[0-9]{4}")
    assert year.faults("2025") == ()
    assert list(map(str, year.faults("20x5"))) == [str(year.explain("20x5"))]


SCHEMA = {
    "type": "object",
    "properties": {"a": {"type": ["integer", "array"], "maximum": 5, "items": {"$ref": "#"}}, "b": {"enum": ["x", 1]}},
    "required": ["a"],
}
LEAVES = st.none() | st.integers(0, 7) | st.sampled_from(["x", '"],', "é"])
VALUES = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("abc"), inner), max_leaves=6
)


@settings(max_examples=80, derandomize=True, deadline=None)
@given(st.dictionaries(st.sampled_from("abc"), VALUES), st.sampled_from([None, 0, 2]))
def test_a_text_is_called_valid_exactly_when_jsonschema_says_so(value, indent):
    text = json.dumps(value, indent=indent)
    faults = localgen.json_schema(SCHEMA).faults(text)
    assert all(fault.option for fault in faults) == jsonschema.Draft202012Validator(SCHEMA).is_valid(value)
    assert not any(fault.reason.startswith("expected") for fault in faults)
