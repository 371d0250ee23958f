"""Traces and confidence, against llama.cpp's own logits."""

import math

import numpy as np
import pytest

import localgen
from tests.answers import PERSON, ids, next_logprobs, object_of, token_of


def test_a_trace_shows_what_the_mask_did(tiny, oracle):
    result = tiny.generate("x", localgen.regex("[1-3]#[1-3]"), raw=True, trace=True)
    assert [token.kind == "forced" for token in result.tokens] == [False, True, False]
    for index, (token, allowed) in enumerate(zip(result.tokens, ["123", "#", "123"], strict=True)):
        chances = np.exp(next_logprobs(oracle, "x" + result.text[:index]))
        kept = sum(chances[token_of(tiny, character)] for character in allowed)
        trace = token.trace
        assert 1 - trace.removed == pytest.approx(kept, rel=0.02)
        assert trace.logprob == pytest.approx(math.log(chances[token.id] / kept), abs=0.02)
        assert sorted(candidate.text for candidate in trace.after) == list(allowed)
        assert sum(candidate.probability for candidate in trace.after) == pytest.approx(1)
        assert [c.probability for c in trace.before] == pytest.approx(sorted(chances)[:-9:-1], rel=0.02)
        assert token.kind == "forced" or (token.kind == "free") == trace.before[0].allowed


def test_traces_that_nobody_asks_for_are_not_made(tiny, on_logits):
    rows = []
    on_logits(lambda tokens, row: rows.append(len(tokens)))
    result = tiny.generate("", PERSON, speculate=False, recover=False)
    assert result.confidence is None and all(token.trace is None for token in result.tokens)
    assert len(rows) == len(result.tokens) - result.usage.forced_tokens


def test_each_field_has_the_probability_of_its_own_tokens(tiny, on_logits):
    def fix(tokens, row):
        row[:] = -50
        row[[token_of(tiny, text) for text in "1234"]] = np.log([3, 1, 9, 1])

    on_logits(fix)
    pair = {"type": "array", "prefixItems": [{"enum": [3, 4]}, {"const": "é"}], "items": False, "minItems": 2}
    schema = object_of(**{"a/b": {"enum": [1, 2]}, "c": pair})
    first, second = 3 / 14, 9 / 14  # What the mask removed counts too.
    expected = {"": first * second, "/a~1b": first, "/c": second, "/c/0": second, "/c/1": 1}
    for option in ("confidence", "trace"):
        assert tiny.generate("", schema, recover=False, **{option: True}).confidence == pytest.approx(expected)
    assert tiny.beam_search("", schema, confidence=True)[0].confidence == pytest.approx(expected)


def test_a_real_answer_can_be_inspected_and_continued_from_another_candidate(model):
    prompt = "Ada Lovelace is 36 years old."
    result = model.generate(prompt, PERSON, trace=True)
    assert result.confidence["/age"] > 0.5
    index, token = next((index, token) for index, token in enumerate(result.tokens) if token.text == "6")
    assert token.trace.location.endswith("/properties/age")
    other = next(candidate for candidate in token.trace.after[1:] if candidate.text.isdigit())
    again = model.generate(prompt, PERSON, prefix=[*ids(result)[:index], other.id], trace=True)
    assert again.value == {"name": "Ada Lovelace", "age": int("3" + other.text)}
    assert again.confidence["/age"] < result.confidence["/age"]
    with pytest.raises(localgen.GenerationError, match="token 0 of the prefix"):
        model.generate(prompt, PERSON, prefix=[other.id])
