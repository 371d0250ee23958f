"""Keywords and known faults, each with texts on both sides of the line."""

import json
import pickle
from decimal import Decimal

import pytest

import localgen
from tests.constraints.oracles import (
    EVERY_SPELLING,
    JSON_WORDS,
    assert_valid,
    byte_vocabulary,
    random_walk,
    validator_for,
)

VOCABULARY = byte_vocabulary(*JSON_WORDS)
DRAFT_4 = {"$schema": "http://json-schema.org/draft-04/schema#"}
INTEGER, NULL, STRING = {"type": "integer"}, {"type": "null"}, {"type": "string"}


def text(**keywords):
    return STRING | keywords


def object_of(properties, **keywords):
    return {"type": "object", "properties": properties} | keywords


def unique(items, **keywords):
    return {"type": "array", "items": items, "uniqueItems": True} | keywords


# name: (schema, accepted, rejected), in the default style
CASES = {
    "non-ASCII enum": (
        {"enum": ["晴れ", "дождь", "brouillard givré"]},
        ['"晴れ"', '"brouillard givré"'],
        [json.dumps("晴れ")],
    ),
    "length with escapes": (
        text(maxLength=2),
        [r'"\"\n"', '"🦀🦀"', r'"\ud83e\udd80a"'],
        ['"\t"', '"abc"', r'"\ud83e"', r'"\udd80"'],
    ),
    "odd members": (
        {"enum": ["in/out", '6" nail', False, None, {"n": [2]}]},
        ['"in/out"', r'"6\" nail"', "false", "null", '{"n": [2]}'],
        [r'"in\/out"', "False", "0", '{"n": []}', "{}"],
    ),
    "shorthand classes": (text(pattern=r"^\w{2}\/\d{3}\S?$"), ['"ab/123"'], ['"ab/12"', '"ab/١٢٣"']),
    "unanchored": (text(pattern="[0-9]"), ['"room 4b"'], ['"room"']),
    "half anchored": (text(pattern="^inv-"), ['"inv-x y"'], ['"an inv-"']),
    "alternatives stay quoted": (text(pattern="^up$|^down$"), ['"up"', '"down"'], ['"up', 'down"', '"updown"']),
    "dot": (text(pattern="^.{3}$"), [r'"a\"b"'], ['"a"b"', r'"a\nb"', r'"a\"']),
    "lookahead": (text(pattern="^(?!-)(?!.*--)[a-z-]{1,12}$"), ['"a-b"'], ['"-a"', '"a--b"']),
    "zod email": (
        text(
            format="email",
            pattern=r"^(?!\.)(?!.*\.\.)([A-Za-z0-9_'+\-\.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9\-]*\.)+[A-Za-z]{2,}$",
        ),
        ['"a.b@example.com"'],
        ['".a@example.com"', '"a..b@example.com"'],
    ),
    "references": (
        object_of({"a": {"anyOf": [INTEGER, NULL]}, "b": {"$ref": "#/properties/a/anyOf/0"}, "sub": {"$ref": "#"}}),
        ['{"b": 1}', '{"sub": ' * 30 + "{}" + "}" * 30],
        ['{"b": null}'],
    ),
    "keywords beside oneOf": (
        object_of(
            {"id": INTEGER, "x": NULL, "y": NULL}, required=["id"], oneOf=[{"required": ["x"]}, {"required": ["y"]}]
        ),
        ['{"id": 1, "x": null}', '{"id": 1, "y": null}'],
        ['{"id": 1}', '{"x": null}', '{"id": 1, "x": null, "y": null}'],
    ),
    "unique enum": (unique({"enum": [1, 2, 3]}), ["[3, 1, 2]", "[]"], ["[1, 1]", "[1, 2, 3, 1]"]),
    "unique strings": (unique(STRING, minItems=3), ['["a", "b", ""]'], [r'["a", "b", "\u0061"]', '["a", "b"]']),
    "unique numbers": (unique({"type": "number"}), ["[1, 1.5, 10]"], ["[1, 1.0]", "[100, 1e2]"]),
    "unique objects": (
        unique(object_of({"a": {"type": "boolean"}}, required=["a"], additionalProperties=False), minItems=2),
        ['[{"a": true}, {"a": false}]'],
        ['[{"a": true}, {"a": true}]'],
    ),
    "multiples": (INTEGER | {"multipleOf": 7}, ["0", "-14", "7000000000000000000007"], ["8", "-0"]),
    "cents": ({"type": "number", "multipleOf": 0.01}, ["19.99", "3", "0.10"], ["19.999", "1e-3"]),
    "range": (
        {"type": "number", "exclusiveMinimum": -2, "maximum": 3},
        ["-0.25", "0.001", "3.0"],
        ["-2", "-2.0", "3.01", "1e1", "01", "-1.99999999999999999999"],
    ),
    "narrow range": (
        {"type": "number", "exclusiveMinimum": 1, "exclusiveMaximum": 1.0000000000000004},
        ["1.0000000000000002"],
        ["1"],
    ),
    "distant range": (INTEGER | {"minimum": 1e100}, [str(10**100)], [str(10**100 - 1)]),
    "finite numbers": ({"type": "number"}, ["6.02e23", "0.30000000000000004"], ["1e999", "1" * 400, "NaN"]),
    "safe integers": (
        INTEGER | {"minimum": -9007199254740991, "maximum": 9007199254740991},
        ["48213", "9007199254740991", "-9007199254740991"],
        ["9007199254740992", "1.0"],
    ),
    "draft 4 bounds": (DRAFT_4 | INTEGER | {"minimum": 1, "exclusiveMinimum": True}, ["2"], ["1"]),
    "dates": (
        text(format="date"),
        ['"2028-02-29"', '"2000-02-29"'],
        ['"2027-02-29"', '"1900-02-29"', '"2027-06-31"', '"2027-05-00"', '"0000-01-01"'],
    ),
    "times": (
        text(format="date-time"),
        ['"2027-01-02T03:04:05Z"'],
        ['"2027-01-02T03:04:05"', '"2016-12-31T23:59:60Z"'],
    ),
    "a rare form where no other fits": (
        text(format="email", pattern="@localhost$"),
        ['"root@localhost"'],
        ['"@localhost"'],
    ),
    "a discriminator that cannot be there": (
        {"discriminator": {"propertyName": "k"}, "oneOf": [object_of({"a": NULL}, additionalProperties=False)]},
        ["{}"],
        ['{"k": 1}'],
    ),
    "unique after parsing": (unique({"type": "number"}), ["[0.1, 0.2]"], ["[0.10000000000000000001, 0.1]"]),
    "a long constant": ({"const": list(range(1300))}, [str(list(range(1300)))], ["[]"]),
    "declared order": (
        object_of({"working": STRING, "answer": INTEGER}, required=["answer"]),
        ['{"working": "", "answer": 1}', '{"answer": 1}'],
        ['{"answer": 1, "working": ""}', '{"answer": 1, "more": 1}'],
    ),
    "reversed order": (
        object_of({"answer": INTEGER, "working": STRING}),
        ['{"answer": 1, "working": ""}'],
        ['{"working": "", "answer": 1}'],
    ),
    "keys that are asked for": (
        object_of({"a": NULL}, required=["z"], patternProperties={"^x": INTEGER}),
        ['{"z": [], "x1": 1, "x2": 2}'],
        ['{"z": 1, "y": 1}', '{"z": 1, "x": null}'],
    ),
    "spare keys": (object_of({"a": NULL}, minProperties=2), ['{"a": null, "b": 1}'], ['{"a": null}']),
    "spare keys end a recursion": (object_of({"a": {"$ref": "#"}}, minProperties=1), ['{"b": 1}'], ["{}"]),
    "few keys": (
        {"type": "object", "propertyNames": {"enum": ["a", "b"]}, "minProperties": 2},
        ['{"b": 1, "a": 1}'],
        ['{"a": 1, "a": 1}', '{"a": 1}'],
    ),
    "contains": (
        {"type": "array", "contains": NULL, "minContains": 2, "maxContains": 3, "maxItems": 4},
        ["[null, 1, null]"],
        ["[null]", "[null, null, null, null]", "[1, 1, 1, null]"],
    ),
    "conditional": (
        object_of({"n": INTEGER}, required=["n"])
        | {"if": object_of({"n": {"minimum": 5}}), "then": {"required": ["why"]}},
        ['{"n": 4}', '{"n": 5, "why": 0}'],
        ['{"n": 5}'],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_case(name):
    schema, accepted, rejected = CASES[name]
    constraint, validator = localgen.json_schema(schema), validator_for(schema)
    assert [text for text in accepted if not constraint.accepts(text)] == []
    assert [text for text in rejected if constraint.accepts(text)] == []
    for seed in range(5):
        assert_valid(validator, random_walk(constraint, VOCABULARY, seed))


@pytest.mark.parametrize("options", [{}, EVERY_SPELLING])
def test_no_key_comes_twice_however_it_is_escaped(options):
    schema = object_of({"n": INTEGER}, additionalProperties=STRING, minProperties=2)
    constraint = localgen.json_schema(schema, **options)
    assert constraint.accepts('{"n": 1, "k": "x"}')
    for twice in (
        '{"n": 1, "n": "x"}',
        r'{"n": 1, "\u006e": "x"}',
        '{"k": "a", "k": "b"}',
        r'{"🦀": "", "\ud83e\udd80": ""}',
    ):
        assert not constraint.accepts(twice)


@pytest.mark.parametrize(
    ("whitespace", "dumps"),
    [("inline", {}), ("compact", {"separators": (",", ":")}), ("indent", {"indent": 2})],
)
def test_fixed_styles_write_as_json_dumps_does(whitespace, dumps):
    value = {"a": [1, {"b": [[], {}]}, None], "c": {"d": "e"}}
    constraint = localgen.json_object(whitespace)
    assert constraint.accepts(json.dumps(value, **dumps))
    assert not constraint.accepts(json.dumps(value, indent=3))
    assert localgen.json_schema({"const": value}, whitespace).example() == json.dumps(value, **dumps)


def test_flexible_style_takes_every_spelling_within_caps():
    constraint = localgen.json_schema(
        object_of({"é": INTEGER, "x": {"type": "number", "minimum": 0}}), **EVERY_SPELLING
    )
    assert constraint.accepts(r'{"x":8.854e-12,' + " " * 128 + r'"\u00E9" : 30.0, "more": ' + "9" * 64 + "}")
    assert not constraint.accepts("{" + " " * 129 + "}")
    assert not constraint.accepts("{} ")


def test_whitespace_may_be_a_regex_of_blanks():
    constraint = localgen.json_schema({"type": "array"}, whitespace=localgen.regex(" ?"))
    assert constraint.accepts("[ 1,2 , 3]")
    assert not constraint.accepts("[1,  2]")
    with pytest.raises(localgen.ConstraintError, match="blanks and nothing else"):
        localgen.json_schema({}, whitespace=localgen.regex("[ x]*"))


def test_openapi_keywords():
    constraint = localgen.json_schema(object_of({"n": INTEGER | {"format": "int32", "nullable": True}}, required=["n"]))
    assert constraint.accepts('{"n": null}') and constraint.accepts('{"n": -2147483648}')
    assert not constraint.accepts('{"n": 2147483648}')


def test_formats_can_be_annotations():
    assert localgen.json_schema(text(format="date"), formats=False).accepts('"soon"')
    assert localgen.json_schema(text(format="colour")).accepts('"soon"')


@pytest.mark.parametrize(
    "wrap",
    [
        lambda schema: {"type": "json_schema", "json_schema": {"name": "n", "strict": True, "schema": schema}},
        lambda schema: {"type": "json_object", "schema": schema},
        lambda schema: {"name": "n", "schema": schema},
    ],
)
def test_a_schema_is_taken_out_of_its_wrapper(wrap):
    assert localgen.json_schema(wrap(INTEGER)).schema == INTEGER


def test_response_format():
    assert localgen.response_format({"type": "json_object"}).example() == "{}"
    assert localgen.response_format({"type": "regex", "regex": "a{2}"}).example() == "aa"
    with pytest.raises(localgen.ConstraintError, match="json_schema"):
        localgen.response_format({"type": "xml"})


@pytest.mark.parametrize(
    ("schema", "pointer", "words"),
    [
        ({"$ref": "#"}, "", "refers to itself"),
        ({"$ref": "#/nowhere"}, "/$ref", "refers to nothing"),
        ({"$ref": "https://example.invalid/a.json"}, "/$ref", "nothing is downloaded"),
        (object_of({"a/b": text(pattern="(a")}), "/properties/a~1b/pattern", "never closed"),
        (text(pattern=r"(a)\1"), "/pattern", "backreferences"),
        (object_of({"a": {"type": "strng"}}), "/properties/a/type", "did you mean 'string'"),
        (object_of({"a": text(required=True)}), "/properties/a/required", "list of names"),
        (object_of({"a": 5}), "/properties/a", "expected a schema"),
        (text(minLength=-1), "/minLength", "whole number"),
        (
            object_of({"a": INTEGER | {"minimum": 2, "maximum": 1}}, required=["a"]),
            "/properties/a",
            "no value satisfies",
        ),
        (object_of({"a": {"$ref": "#"}}, required=["a"]), "/properties/a", "nest for ever"),
        (object_of({}, required=["a"], additionalProperties=False), "", "'a' is not allowed"),
        (unique({"type": "boolean"}, minItems=3), "", "no value satisfies"),
        ({"type": "array", "not": {"uniqueItems": True}}, "", "uniqueItems"),
        (INTEGER | {"not": {"multipleOf": 123456789}}, "", "multipleOf"),
        ({"$defs": {"unused": {"type": "strng"}}}, "/$defs/unused/type", "did you mean"),
        (object_of({"a": text(minLength=2_000_000)}), "/properties/a/minLength", "limit"),
        (
            unique({"type": "number", "exclusiveMinimum": 1e15, "exclusiveMaximum": 1e15 + 1}, minItems=12),
            "",
            "no value",
        ),
        (False, "", "no value satisfies"),
    ],
)
def test_a_refusal_names_the_place_and_the_cause(schema, pointer, words):
    with pytest.raises(localgen.ConstraintError, match=words) as caught:
        localgen.json_schema(schema)
    assert caught.value.pointer == pointer


def test_keywords_without_effect_earn_warnings():
    (warning,) = localgen.json_schema(object_of({"minLenght": text(maxLenght=3)}, **{"x-note": 1})).warnings
    assert "#/properties/minLenght" in warning and "did you mean 'maxLength'" in warning
    (warning,) = localgen.json_schema(DRAFT_4 | INTEGER | {"const": 1}).warnings
    assert "draft 4" in warning


def test_only_a_file_may_refer_to_files(tmp_path):
    folder = tmp_path / "my schémas"
    folder.mkdir()
    (folder / "part.yaml").write_text("$defs:\n  small: {type: integer, maximum: 3}\n")
    (folder / "main.json").write_text(json.dumps({"type": "array", "items": {"$ref": "part.yaml#/$defs/small"}}))
    constraint = localgen.json_schema(folder / "main.json")
    with pytest.raises(localgen.ConstraintError, match="loaded from a file"):
        localgen.json_schema({"$ref": (folder / "main.json").as_uri()})
    (folder / "part.yaml").unlink()
    copy = pickle.loads(pickle.dumps(constraint))
    assert copy.accepts("[3]") and not copy.accepts("[4]")
    with pytest.raises(localgen.ConstraintError, match=r"part\.yaml"):
        localgen.json_schema(folder / "main.json")


def test_a_constraint_does_not_follow_changes_to_its_schema():
    schema = {"enum": [1]}
    constraint = localgen.json_schema(schema)
    schema["enum"].append(2)
    constraint.schema["enum"].append(3)
    assert constraint.schema == {"enum": [1]}


def test_explain():
    constraint = localgen.json_schema(object_of({"é": {"type": "boolean"}}, required=["é"]), "indent")
    failure = constraint.explain('{\n  "é": maybe\n}')
    assert (failure.accepted, failure.line, failure.column, failure.location) == (False, 2, 8, "#/properties/é")
    assert "'true" in str(failure) and "maybe" in str(failure)
    assert constraint.explain(constraint.example()).accepted


@pytest.mark.parametrize("options", [{}, EVERY_SPELLING])
@pytest.mark.parametrize("bounds", [{}, {"exclusiveMinimum": -2097152, "maximum": 1e13}, {"exclusiveMinimum": 0}])
@pytest.mark.parametrize("step", ["1048576", "0.123456789", "1234.56", "10007"])
def test_steps_with_many_digits(step, bounds, options):
    schema = {"type": "number", "multipleOf": json.loads(step), "not": {"const": 3 * json.loads(step)}} | bounds
    constraint, validator = localgen.json_schema(schema, **options), validator_for(schema)
    for factor in (-3, -2, -1, 0, 1, 2, 3, 25, 1000, 9973):
        for offset in ("0", "1", "0.01"):
            number = format((Decimal(step) * factor + Decimal(offset)).normalize(), "f")
            assert constraint.accepts(number) == validator.is_valid(Decimal(number)), number
    for seed in range(20):
        assert_valid(validator, random_walk(constraint, VOCABULARY, seed, steps=seed))


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        ({"name": STRING, "age": INTEGER}, "is this a schema"),
        ({"type": "object", "age": INTEGER}, "belongs under 'properties'"),
        (text(format="datetime"), "did you mean 'date-time'"),
        (INTEGER | {"$defs": {"unused": {"minLenght": 1}}}, "did you mean 'minLength'"),
    ],
)
def test_a_schema_that_does_less_than_it_seems_to_earns_a_warning(schema, words):
    assert words in localgen.json_schema(schema).warnings[0]


@pytest.mark.parametrize("own_id", ["urn:example:main", "app://schemas/main.json", "https://example.invalid/main.json"])
def test_files_are_found_whatever_their_ids(tmp_path, own_id):
    (tmp_path / "main.json").write_text(json.dumps({"$id": own_id, "$ref": "part.json#small"}))
    part = {"$id": "https://other.invalid/part.json", "$defs": {"a": {"$anchor": "small", "$ref": "leaf.json"}}}
    (tmp_path / "part.json").write_text(json.dumps(part))
    (tmp_path / "leaf.json").write_text('{"const": 7}')
    assert localgen.json_schema(tmp_path / "main.json").example() == "7"


def test_round_steps_take_exponents():
    constraint = localgen.json_schema({"type": "number", "multipleOf": 3000}, **EVERY_SPELLING)
    assert [constraint.accepts(number) for number in ("3e+16", "1.2e4", "1e+16", "1.2e3")] == [True, True, False, False]
