"""Pickles written by the release open, and behave as they did. They name classes by module, so those paths stay."""

import datetime
import pickle

import pytest

import localgen
from tests.released.surface import FIXTURES, MODEL

# For each file: the kind, an accepted text, its value, and a text that only the pickled options or files reject.
CONSTRAINTS = {
    "schema": ("json_schema", '{"age": 36}', {"age": 36}, '{"age": -1}'),
    "schema-options": ("json_schema", '{"b":"x","z":1,"a":2}', {"a": 2, "b": "x", "z": 1}, '{"b": "x", "a": 2}'),
    "schema-whitespace-regex": ("json_schema", "[1 ,2]", [1, 2], "[1,  2]"),
    "schema-files": ("json_schema", '{"lines": [{"count": 2}]}', {"lines": [{"count": 2}]}, '{"lines": [{}]}'),
    "schema-python-type": ("json_schema", '["2024-02-29"]', [datetime.date(2024, 2, 29)], '["2024-13-01"]'),
    "json-object": ("json_schema", '{"a": []}', {"a": []}, "[]"),
    "regex": ("regex", "Ab-12", "Ab-12", "ab-1"),
    "choice": ("choice", "two\nlines", "two\nlines", "two"),
    "grammar": ("grammar", "((x))", "((x))", "root"),
}  # fmt: skip


def opened(name):
    return pickle.loads((FIXTURES / "pickles" / f"{name}.pickle").read_bytes())


@pytest.fixture(scope="module")
def tiny():
    with localgen.load(MODEL, threads=1) as model:
        yield model


@pytest.mark.parametrize("name", CONSTRAINTS)
def test_constraints(name, tiny):
    kind, accepted, value, rejected = CONSTRAINTS[name]
    for constraint in (opened(name), pickle.loads(pickle.dumps(opened(name)))):
        assert isinstance(constraint, localgen.Constraint)
        assert (constraint.kind, constraint.parse(accepted)) == (kind, value)
        assert constraint.accepts(accepted) and not constraint.accepts(rejected)
        assert constraint.accepts(tiny.generate("Answer.", constraint, max_tokens=40, seed=1).text)


def test_constraints_keep_their_definitions():
    assert opened("schema").schema["properties"] == {"age": {"type": "integer", "minimum": 0}}
    assert opened("regex").source == r"(?i)[a-z]{2}-\d{2}"
    assert opened("choice").choices == ("yes", "née", "two\nlines")
    assert opened("grammar").source == 'root ::= "root" | nest\nnest ::= "(" nest ")" | "x"'


def test_a_result():
    result = opened("result")
    assert isinstance(result, localgen.Result) and isinstance(result.usage, localgen.Usage)
    assert (result.text, result.value, result.finish_reason, result.seed) == ('{"age": 7}', {"age": 7}, "complete", 1)
    assert "".join(token.text for token in result.tokens) == result.text
    assert result.usage.output_tokens == len(result.tokens)
    assert isinstance(result.tokens[0].trace.before[0], localgen.Candidate)
    assert pickle.loads(pickle.dumps(result)) == result  # Reads every field, also those added since.


def test_errors():
    errors = {type(error): error for error in opened("errors")}
    plain = [localgen.LocalgenError, localgen.InputError, localgen.ModelError]
    assert [str(errors[kind]) for kind in plain] == ["why"] * 3
    assert (str(errors[localgen.ConstraintError]), errors[localgen.ConstraintError].pointer) == ("at #/a: why", "/a")
    assert errors[localgen.GenerationError].text == "so far"
    too_long = errors[localgen.TooLongError]
    assert (too_long.part, too_long.needed, too_long.available) == ("answer", 9, 4)


def test_a_vocabulary():
    vocabulary = opened("vocabulary")
    assert (vocabulary.pieces, vocabulary.end_tokens, vocabulary.special) == ((b"a", b"b", b""), {2}, {"</s>": 2})
    assert localgen.regex("ba").compile(vocabulary).matcher().completion() == [1, 0]


def test_other_values_can_be_pickled():
    explanation, entry = localgen.regex("a").explain("b"), localgen.library()["person"]
    values = [explanation, entry, localgen.models.show(MODEL), localgen.Progress("load", "mine", 1, 2)]
    assert pickle.loads(pickle.dumps(values)) == values
