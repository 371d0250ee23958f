import gc
import itertools
import json
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

import localgen
from localgen.constraints import term_store
from localgen.constraints.matching import automaton
from tests.constraints import oracles
from tests.constraints.oracles import JSON_WORDS, allowed, byte_vocabulary, fed, random_walk, spell

VOCABULARY = byte_vocabulary(*JSON_WORDS)
BOOLEAN = {"type": "boolean"}


def assert_masks_match(constraint, vocabulary, language):
    """Brute force: a token is allowed if and only if the text then begins some member of the language."""
    language = {text.encode() for text in language}
    prefixes = {text[:length] for text in language for length in range(len(text) + 1)}
    pending, met = [(b"", constraint.compile(vocabulary).matcher())], set()
    while pending:
        text, matcher = pending.pop()
        expected = [token for token, piece in enumerate(vocabulary.pieces) if piece and text + piece in prefixes]
        ends = sorted(vocabulary.end_tokens) if text in language else []
        assert allowed(matcher, vocabulary).tolist() == expected + ends, text
        assert text + spell(vocabulary, matcher.completion()) in language
        assert all(member.startswith(text + matcher.forced_bytes()) for member in language if member.startswith(text))
        for token in expected:
            if (longer := text + vocabulary.pieces[token]) not in met:
                met.add(longer)
                pending.append((longer, twin := matcher.fork()))
                twin.advance(token)
    assert met | {b""} == prefixes


def dumps(values):
    return [json.dumps(value, ensure_ascii=False) for value in values]


def arrangements(members, sizes):
    return [list(chosen) for size in sizes for chosen in itertools.permutations(members, size)]


@pytest.mark.parametrize(
    ("schema", "options", "values"),
    [
        (
            {"type": "integer", "minimum": -15, "maximum": 130, "not": {"multipleOf": 4}},
            {},
            [n for n in range(-15, 131) if n % 4],
        ),
        ({"type": "array", "items": {"enum": ["a", "b", "é"]}, "uniqueItems": True}, {}, arrangements("abé", range(4))),
        (
            {"type": "array", "items": {"enum": [1, 12, None, [1]]}, "uniqueItems": True, "minItems": 3},
            {},
            arrangements([1, 12, None, [1]], (3, 4)),
        ),
        (
            {
                "type": "object",
                "propertyNames": {"pattern": "^[ab]?$"},
                "additionalProperties": {"const": 1},
                "minProperties": 2,
            },
            {},
            [dict.fromkeys(keys, 1) for keys in arrangements(["", "a", "b"], (2, 3))],
        ),
        (
            {
                "type": "object",
                "properties": {name: {"const": 1} for name in ("a", "ab", "b")},
                "dependentRequired": {"a": ["b"]},
                "maxProperties": 2,
            },
            {"key_order": "any"},
            [
                dict.fromkeys(keys, 1)
                for keys in arrangements(["a", "ab", "b"], range(3))
                if "a" not in keys or "b" in keys
            ],
        ),
    ],
)
def test_schema_masks_equal_brute_force(schema, options, values):
    assert_masks_match(localgen.json_schema(schema, **options), VOCABULARY, dumps(values))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.sets(st.text("abé🦀", max_size=4), min_size=1, max_size=6),
    st.lists(st.tuples(st.text("abé🦀", min_size=1, max_size=3), st.integers(0, 2), st.integers(1, 9)), max_size=12),
)
def test_choice_masks_equal_brute_force_with_tokens_that_split_characters(options, cuts):
    vocabulary = byte_vocabulary(*filter(None, (text.encode()[start:end] for text, start, end in cuts)))
    assert_masks_match(localgen.choice(options), vocabulary, options)


@pytest.fixture(scope="module")
def llama3(corpus):
    return localgen.Vocabulary.from_gguf(corpus / "vocab" / "llama-bpe.gguf")


@pytest.mark.parametrize(
    ("pattern", "text"),
    [("[a-z]{2,20}", "qu"), (r'[^"\n]{0,40}"', "so far"), (r"(\w+ ){2}\d+\.", "a "), ("[-= ]{30,100}", "=")],
)
def test_masks_on_a_real_vocabulary_equal_partial_matching(llama3, pattern, text):
    compiled, mask = (
        regex.compile(pattern, regex.ASCII),
        set(allowed(fed(localgen.regex(pattern), llama3, text), llama3).tolist()),
    )
    for token, piece in enumerate(llama3.pieces):
        if piece and piece.decode(errors="ignore").encode() == piece:
            assert (token in mask) == bool(compiled.fullmatch(text + piece.decode(), partial=True)), piece


@pytest.mark.parametrize(
    ("schema", "text"),
    [
        ({"type": "array", "items": {"type": "string", "maxLength": 20}}, '["abc'),
        ({"type": "array", "items": {"type": "string", "minLength": 3, "maxLength": 40, "pattern": "x.$"}}, '["'),
        ({"type": "array", "items": {"type": "string"}, "uniqueItems": True}, '["", ").", "'),
        ({"type": "object", "properties": {")": BOOLEAN}}, '{"]": 1, "'),
    ],
)
def test_shortcuts_on_a_real_vocabulary_change_nothing(llama3, schema, text):
    matcher = fed(localgen.json_schema(schema, **oracles.EVERY_SPELLING), llama3, text)
    oracles.assert_mask_is_stepwise(llama3)(matcher, allowed(matcher, llama3), text)


def test_bytes_without_a_token_lead_to_no_dead_end():
    vocabulary = byte_vocabulary("a\x04", without=b"\x04\xf1z")
    constraint = localgen.choice(["a\x04", "b\U00040000", "cz", "d"])
    assert_masks_match(constraint, vocabulary, ["d"])
    assert "U+0004" in constraint.compile(vocabulary).warnings[0]
    assert localgen.regex(".*").compile(vocabulary).warnings == ()
    escaped = localgen.json_schema({"const": "\x04"}).compile(vocabulary)
    assert (spell(vocabulary, escaped.matcher().completion()), escaped.warnings) == (rb'"\u0004"', ())
    optional = localgen.json_schema({"type": "object", "properties": {"z": BOOLEAN}})
    assert_masks_match(optional, vocabulary, ["{}"])


def test_characters_that_exist_only_as_whole_tokens():
    vocabulary = localgen.Vocabulary([b"a", "é".encode(), b"a\xc3", b""], [3])
    assert allowed(localgen.regex("a[éè]").compile(vocabulary).matcher(), vocabulary).tolist() == [0]
    assert random_walk(localgen.regex("a[éè]"), vocabulary, seed=0) == "aé"


def test_a_vocabulary_that_cannot_finish_is_an_error():
    with pytest.raises(localgen.ConstraintError, match=r"cannot finish.*'z'"):
        localgen.regex("az").compile(byte_vocabulary(without=b"z"))
    with pytest.raises(localgen.ConstraintError, match=r"cannot finish.*\}"):
        localgen.json_object().compile(byte_vocabulary(without=b"}"))
    two = localgen.json_schema({"type": "array", "items": {"enum": ["a", "z"]}, "uniqueItems": True, "minItems": 2})
    with pytest.raises(localgen.ConstraintError, match="cannot finish"):
        two.compile(byte_vocabulary(without=b"z"))


def test_a_wrong_token_or_mask_changes_nothing():
    matcher = localgen.regex("ab").compile(VOCABULARY).matcher()
    for token in (ord("b"), -1, 10**12, 2**70, "a", *VOCABULARY.end_tokens):
        with pytest.raises(localgen.ConstraintError):
            matcher.advance(token)
    for words in (np.zeros(3, np.uint32), np.zeros(400, np.float32), [0] * 10):
        with pytest.raises(localgen.ConstraintError, match="uint32"):
            matcher.fill_mask(words)
    matcher.advance(np.int32(ord("a")))
    assert matcher.forced_bytes() == b"b"


def test_longer_tokens_are_seen():
    matcher = localgen.regex("abd").compile(VOCABULARY).matcher()
    assert matcher.allows_longer(b"a") and not matcher.allows_longer(b"ab")


UNIQUE_OBJECTS = {"type": "array", "uniqueItems": True, "minItems": 3, "items": {"type": "object"}}


def test_threads_share_a_constraint():
    constraint = localgen.json_schema(UNIQUE_OBJECTS)
    with ThreadPoolExecutor(4) as pool:
        texts = list(pool.map(lambda seed: random_walk(constraint, VOCABULARY, seed), range(24)))
    assert texts == [random_walk(localgen.json_schema(UNIQUE_OBJECTS), VOCABULARY, seed) for seed in range(24)]


def test_full_caches_are_replaced_without_a_change_in_masks(monkeypatch):
    expected = [random_walk(localgen.json_schema(UNIQUE_OBJECTS), VOCABULARY, seed) for seed in range(6)]
    monkeypatch.setattr(term_store, "TERM_STORE_BYTES", 1)
    monkeypatch.setattr(term_store, "MACHINE_BYTES", 1)
    monkeypatch.setattr(automaton, "MASK_CACHE_BYTES", 2000)
    constraint = localgen.json_schema(UNIQUE_OBJECTS)
    first = weakref.ref(term_store.TermStore._current)
    assert [random_walk(constraint, VOCABULARY, seed) for seed in range(6)] == expected
    assert 0 < constraint.compile(VOCABULARY)._linked.current[0].store.token_readers[VOCABULARY].cached() <= 4000
    del constraint
    gc.collect()
    assert first() is None


def test_a_constraint_does_not_keep_a_vocabulary_alive():
    constraint, vocabulary = localgen.json_object(), byte_vocabulary()
    assert constraint.compile(vocabulary) is constraint.compile(vocabulary)
    gone = weakref.ref(vocabulary)
    del vocabulary
    assert gone() is None
