"""What the model is told of a constraint."""

import json

import localgen
from localgen.prompting.describe import describe
from tests.answers import object_of


def test_the_schema_is_shown_compactly_with_its_descriptions(tiny):
    schema = object_of(
        title={"type": "string", "title": "Title", "description": "As printed"}, code={"const": {"$id": 1}}
    )
    schema |= {"$schema": "https://json-schema.org/draft/2020-12/schema", "additionalProperties": False}
    prompt = tiny.generate("Hi", schema, max_tokens=40).prompt
    assert '{"title": string (As printed), "code": {"$id": 1}}' in prompt
    assert "$schema" not in prompt and "additionalProperties" not in prompt
    assert "As printed" not in tiny.generate("Hi", schema, max_tokens=40, show_schema=False).prompt


def test_references_are_written_out_and_an_intricate_schema_is_shown_as_it_is():
    part = {"type": "object", "properties": {"size": {"type": ["integer", "null"], "minimum": 1}}}
    schema = object_of(parts={"type": "array", "items": {"$ref": "#/$defs/part"}}) | {"$defs": {"part": part}}
    assert describe(localgen.json_schema(schema)).endswith('{"parts": [{"size"?: integer | null (minimum 1)}, ...]}')
    part["properties"]["inner"] = {"$ref": "#/$defs/part"}
    for intricate in (schema, {"type": "string", "not": {"const": "x"}}):
        assert json.loads(describe(localgen.json_schema(intricate)).splitlines()[-1]) == intricate


def test_a_huge_list_of_options_does_not_fill_the_prompt():
    options = [f"sku-{number}" for number in range(5000)]
    assert (
        len(describe(localgen.choice(options)) + describe(localgen.json_schema(object_of(sku={"enum": options})))) < 200
    )
