import contextlib
import json
import pickle
import random

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from localgen import InputError
from localgen.files import DataError, parse_data, read_data

TEXT = st.text('ab /*#,]}"\\é\n:', max_size=8)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT,
    lambda children: st.lists(children, max_size=4) | st.dictionaries(TEXT, children, max_size=4),
    max_leaves=12,
)


def with_comments(value):
    if isinstance(value, dict):
        return (
            "{ // it's \"open\n"
            + "".join(f"{json.dumps(k)} /* : */ : {with_comments(v)}," for k, v in value.items())
            + "}"
        )
    if isinstance(value, list):
        return "[" + "".join(f"{with_comments(item)}, /* ] */" for item in value) + "]"
    return json.dumps(value)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(VALUES)
def test_every_spelling_gives_the_same_value(value):
    value = {"value": value}
    for text in (json.dumps(value), with_comments(value), yaml.safe_dump(value, sort_keys=False)):
        assert json.dumps(parse_data(text)) == json.dumps(value)


def test_yaml_scalars_mean_what_they_do_in_json():
    text = "enum: [no, on, y, 2024-01-01, 12:30, 007, 1_000, 1e3, 1.5, 2, true, null, '3', !!str 4]\n200: x\nnull: y"
    assert parse_data(text) == {
        "enum": ["no", "on", "y", "2024-01-01", "12:30", "007", "1_000", 1000.0, 1.5, 2, True, None, "3", "4"],
        "200": "x",
        "null": "y",
    }


def test_a_yaml_number_may_have_a_plus_sign():
    assert json.dumps(parse_data("enum: [+1, -1, +0.5, +007, '+1']")) == '{"enum": [1, -1, 0.5, "+007", "+1"]}'


def test_json_keeps_its_exact_values_beside_comments():
    text = '# note\n["\\ud83d\\ude00", 12345678901234567890123, 1.0, "// a", {"a": {"a": 1}, "b": "a"},]'
    assert repr(parse_data(text)) == repr(["😀", 12345678901234567890123, 1.0, "// a", {"a": {"a": 1}, "b": "a"}])


def test_yaml_copied_from_a_web_page():
    assert parse_data("a:\n\xa0\xa0b:\xa05\xa0km\n\xa0 c:\n  -\xa0d") == {"a": {"b": "5\xa0km", "c": ["d"]}}


def test_yaml_anchors_and_merges_agree_with_pyyaml():
    text = "a: &a {x: 1, z: 2}\nb: &b {x: 5, w: 6}\nc: {<<: [*a, *b], z: 3}\nd: *a\n"
    assert parse_data(text) == yaml.safe_load(text)


@pytest.mark.parametrize(
    ("text", "line", "column", "reason"),
    [
        ('{"a": 1,\n "\\u0061": 2}', 2, 2, "appears twice"),
        ("a: 1\na: 2", 2, 1, "appears twice"),
        ('/* a\nb */ {"a": 1 "b": 2}', 2, 14, "expecting ','"),
        ('{"a": NaN}', 1, 7, "not a JSON number"),
        ("[,]", 1, 2, "expecting value"),
        ("[1,,]", 1, 4, "expecting value"),
        ("{“a”: 1}", 1, 2, "straight double quotes"),
        ('{"pattern": "\\d"}', 1, 14, "backslash"),
        ("[1 /* a", 1, 4, "never closed"),
        ("[" + "9" * 5000 + "]", 1, 2, "digits"),
        ("[" * 401 + "]" * 401, 1, 401, "400 levels"),
        ("[" * 100_000, 1, 401, "400 levels"),
        ("a: " + "[" * 500, 1, 403, "400 levels"),
        ("a: &a " + "[" * 300 + "]" * 300 + "\nb: " + "[" * 200 + "*a" + "]" * 200, 2, 204, "400 levels"),
        ("a:\n\tb: 1", 2, 1, "not tabs"),
        ("a: 1\n---\nb: 2", 3, 1, "second YAML document"),
        ("a: &a [*a]", 1, 8, "$ref"),
        ("a: !!python/name:os.getcwd ''", 1, 4, "no meaning in JSON"),
        (" \n", 1, 1, "empty"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_faults_have_a_place(text, line, column, reason):
    with pytest.raises(DataError) as caught:
        parse_data(text)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.line, error.column) == (line, column)
    assert reason in str(error)


def test_aliases_cannot_explode():
    text = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40))
    with pytest.raises(InputError, match="aliases"):
        parse_data(text)


def test_a_code_fence_is_named():
    with pytest.raises(InputError, match="remove the Markdown code fence"):
        parse_data("```yaml\ntype: string\n```")


def test_files(tmp_path):
    path = tmp_path / "Schéma 1.YML"
    path.write_bytes("{type: string}\r\n".encode("utf-16"))
    assert read_data(path) == {"type": "string"}
    path = tmp_path / "pasted.json"
    path.write_text('{"a":\xa01}\n', encoding="utf-8")
    assert read_data(path) == {"a": 1}
    path.write_text("type: string")
    with pytest.raises(InputError, match=r"pasted\.json: line 1, column 1"):
        read_data(path)


def test_damaged_text_gives_a_value_or_an_input_error():
    rng = random.Random(9)
    seeds = [
        '{"a": [1, 2.5e3, "x\\n"], /* c */ "b": {"c": null,},}',
        "a: &x [1, {b: 'c'}]\nd:\n  - *x\n  - <<: {e: |\n f}\n",
    ]
    parsed = 0
    for _ in range(3000):
        text = list(rng.choice(seeds))
        for _ in range(rng.randint(1, 3)):
            text[rng.randrange(len(text))] = rng.choice('{}[]",:*&!#/\\\n\t\0\ud800\u2028 -?<1')
        with contextlib.suppress(InputError):
            json.dumps(parse_data("".join(text)))
            parsed += 1
    assert parsed > 50
