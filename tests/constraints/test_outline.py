"""The outline of a schema, and JSON Pointers."""

import json

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

import localgen
from localgen.constraints import Outline, pointer, pointer_steps

JSON_TYPES = {dict: "object", list: "array", str: "string", int: "integer", float: "number", bool: "boolean"}


class Node(BaseModel):
    name: str
    children: list["Node"]
    parent: "Node | None" = None


def fits(value, outline):
    if value is None:
        return outline.nullable
    if value in outline.options or outline.is_untyped:
        return True
    members = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return JSON_TYPES[type(value)] in outline.types and all(fits(each, outline.child(key)) for key, each in members)


@pytest.mark.parametrize("name", [name for name, entry in localgen.library().items() if entry.kind == "json_schema"])
def test_valid_values_fit_the_outline(name):
    constraint = localgen.library()[name].constraint()
    outline = Outline.of(constraint)
    for text in map(constraint.example, range(5)):
        assert fits(json.loads(text), outline), text
        jsonschema.validate(json.loads(text), outline.schema)


def test_a_recursive_schema_is_a_cycle():
    node = Outline.of(localgen.json_schema(Node)).fields["children"].items
    assert node.fields["children"].items is node
    assert (list(node.fields), node.required) == (["name", "children", "parent"], {"name", "children"})
    assert node.is_closed() and not node.is_closed(extra_keys=True)
    assert node.fields["parent"].is_record and node.fields["parent"].nullable and not node.nullable


def test_options_are_joined_across_unions_and_cut_by_intersections():
    schema = {"anyOf": [{"allOf": [{"enum": ["a", "b"]}, {"enum": ["b", "c"]}]}, {"type": ["boolean", "null"]}]}
    outline = Outline.of(schema)
    assert (outline.options, outline.nullable, outline.is_enumerated) == (["b", True, False], True, True)
    assert not Outline.of({"anyOf": [schema, {"type": "string"}]}).is_enumerated


def test_no_field_is_lost_among_many_unions_and_conditions():
    unions = [{"anyOf": [{"properties": {f"{side}{n}": {}}} for side in "ab"]} for n in range(20)]
    condition = {"if": {}, "then": {"properties": {"zip": {"type": "integer"}}}, "required": ["other"]}
    outline = Outline.of({"allOf": [*unions, condition]})
    assert (len(outline.fields), outline.fields["zip"].types, outline.undeclared) == (41, {"integer"}, ["other"])
    wide = Outline.of({"anyOf": [{"const": number} for number in range(1000)]})
    assert wide.options == list(range(1000))


@settings(max_examples=50, derandomize=True)
@given(st.lists(st.text("~/01a")))
def test_pointers_read_back(path):
    assert pointer_steps(pointer(path)) == path


def test_pointers_are_those_of_rfc_6901():
    assert pointer(["a/b", "m~n", 0, ""], "/foo") == "/foo/a~1b/m~0n/0/"
