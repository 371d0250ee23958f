"""What people write by mistake, or in another tool's notation, and what they are told."""

import logging
from typing import Annotated, Literal

import pydantic
import pytest
from typing_extensions import TypeAliasType

import localgen

EMPTY = {"type": "object", "properties": {}}


def test_a_nested_object_with_no_properties_is_warned_of():
    schema = {"type": "object", "properties": {"env": EMPTY}}
    (warning,) = localgen.json_schema(schema).warnings
    assert warning.startswith("at #/properties/env") and "additionalProperties" in warning
    assert not localgen.json_schema(schema, extra_keys=True).warnings and not localgen.json_schema(EMPTY).warnings
    for said in (True, False):
        assert not localgen.json_schema({"items": EMPTY | {"additionalProperties": said}}).warnings


def test_a_misspelt_required_key():
    schema = {"type": "object", "properties": {"refund": {}}}
    (warning,) = localgen.json_schema(schema | {"required": ["refnd"]}).warnings
    assert "'refnd'" in warning and "did you mean 'refund'?" in warning
    assert not localgen.json_schema(schema | {"required": ["refund", "refunds", "id"]}).warnings


def test_yamls_null_is_a_type(tmp_path):
    (tmp_path / "name.yaml").write_text("type: [string, null]")
    (tmp_path / "top.yaml").write_text("$ref: name.yaml")
    for schema in ("type: [string, null]", "anyOf:\n- type: string\n- type: null", tmp_path / "top.yaml"):
        constraint = localgen.json_schema(schema)
        assert [constraint.accepts(text) for text in ("null", '"a"', "1")] == [True, True, False]
    assert localgen.json_schema("type: [string, null]").schema == {"type": ["string", "null"]}
    with pytest.raises(localgen.ConstraintError, match="in quotes"):
        localgen.json_schema("type:\ntitle: blank")


@pytest.mark.parametrize(
    ("source", "notation"),
    [
        ('start: "a" NAME\nNAME: /[a-z]+/', "Lark"),
        ("// sums\n%import common.NUMBER\n?start: NUMBER", "Lark"),
        ('digit = "0" | "1" ;', "EBNF"),
        ("grammar Sums;\nsum : INT ;", "ANTLR"),
    ],
)
def test_another_notation_is_named(source, notation):
    with pytest.raises(localgen.ConstraintError, match=f"this looks like {notation}.*; localgen reads GBNF"):
        localgen.grammar(source)


def test_one_slip_in_gbnf_is_not_another_notation():
    with pytest.raises(localgen.ConstraintError, match="expected '::='"):
        localgen.grammar('root ::= a\na: "x"')


class Part(pydantic.BaseModel):
    size: Literal["s", "m"]


@pytest.mark.parametrize(
    "kind",
    [
        *(list[Part], Literal["a", 1], Part | None, Annotated[int, pydantic.Field(ge=3, le=5)]),
        *(TypeAliasType("Parts", list[Part]), pydantic.JsonValue),
    ],
    ids=str,
)
def test_generate_takes_every_type(tiny, kind):
    result = tiny.generate("Hi", kind, max_tokens=30, seed=1)
    assert result.value == pydantic.TypeAdapter(kind).validate_json(result.text)


def test_a_call_logs_what_is_not_enforced_before_it_generates(tiny, caplog):
    with caplog.at_level(logging.WARNING, "localgen"), pytest.raises(localgen.TooLongError):
        tiny.generate("Hi", Annotated[Part, pydantic.AfterValidator(lambda part: part)], max_tokens=1)
    assert "the validator <lambda>" in caplog.text


def test_a_table_and_a_gap_among_the_prompts(tiny):
    class Table(list):
        columns = ("body",)

    with pytest.raises(localgen.GenerationError, match="pass one column"):
        tiny.generate_many(Table(["body"]), Part)
    for make in (list, iter):
        with pytest.raises(localgen.GenerationError, match=r"prompts\[1\]: .*not nan"):
            tiny.generate_many(make(["Hi", float("nan")]), Part)


def test_stop_strings_with_token_ids_are_refused_first(tiny):
    with pytest.raises(localgen.GenerationError, match="token ids") as caught:
        tiny.stream("Hi", localgen.grammar('root ::= <[70]> "a;b"'), stop=";")
    assert caught.value.option == "stop"
