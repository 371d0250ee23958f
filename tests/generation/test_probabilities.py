"""Traces, confidence, classification and beams, against llama.cpp's own logits."""

import dataclasses
import itertools
import math

import numpy as np
import pydantic
import pytest

import localgen
from tests.generation.helpers import PERSON, check, favour, ids, log_softmax, record, token_of
from tests.llama_oracle import llama_oracle

CLOSE = {"abs": 0.02}


@pytest.fixture(scope="module")
def oracle(tiny_path):
    with llama_oracle(tiny_path, weights=True) as opened:
        yield opened


def next_logprobs(oracle, text):
    return log_softmax(oracle.logits([oracle.tokenize(character)[0] for character in text])[-1])


def test_a_trace_shows_what_the_mask_did(tiny, oracle):
    result = tiny.generate("x", localgen.regex("[1-3]#[1-3]"), raw=True, trace=True)
    assert [token.kind == "forced" for token in result.tokens] == [False, True, False]
    for index, (token, allowed) in enumerate(zip(result.tokens, ["123", "#", "123"], strict=True)):
        chances = np.exp(next_logprobs(oracle, "x" + result.text[:index]))
        kept = sum(chances[token_of(tiny, character)] for character in allowed)
        trace = token.trace
        assert 1 - trace.removed == pytest.approx(kept, rel=0.02)
        assert trace.logprob == pytest.approx(math.log(chances[token.id] / kept), **CLOSE)
        assert sorted(candidate.text for candidate in trace.after) == list(allowed)
        assert sum(candidate.probability for candidate in trace.after) == pytest.approx(1)
        assert [c.probability for c in trace.before] == pytest.approx(sorted(chances)[:-9:-1], rel=0.02)
        assert token.kind == "forced" or (token.kind == "free") == trace.before[0].allowed


def test_records_that_nobody_asks_for_are_not_made(tiny, on_logits):
    rows = []
    on_logits(lambda tokens, row: rows.append(len(tokens)))
    result = tiny.generate("", PERSON, speculate=False)
    assert result.confidence is None and all(token.trace is None for token in result.tokens)
    assert len(rows) == len(result.tokens) - result.usage.forced_tokens


def test_each_field_has_the_probability_of_its_own_tokens(tiny, on_logits):
    def fix(tokens, row):
        row[:] = -50
        row[[token_of(tiny, text) for text in "1234"]] = np.log([3, 1, 9, 1])

    on_logits(fix)
    pair = {"type": "array", "prefixItems": [{"enum": [3, 4]}, {"const": "é"}], "items": False, "minItems": 2}
    schema = record(**{"a/b": {"enum": [1, 2]}, "c": pair})
    expected = {"": 0.75 * 0.9, "/a~1b": 0.75, "/c": 0.9, "/c/0": 0.9, "/c/1": 1}
    for option in ("confidence", "trace"):
        assert tiny.generate("", schema, **{option: True}).confidence == pytest.approx(expected)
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


def test_classify_scores_whole_options(tiny, oracle):
    options = ["1", "12", "123", "7", *(f"9{number}" for number in range(40))]
    ends = [*tiny.vocabulary.end_tokens, token_of(tiny, "\n")]

    def score(option):
        steps = [next_logprobs(oracle, "x\n" + option[:size]) for size in range(len(option) + 1)]
        tokens = sum(step[token_of(tiny, digit)] for step, digit in zip(steps, option, strict=False))
        return tokens + np.logaddexp.reduce(steps[-1][ends])

    found = tiny.classify("x\n", options, raw=True)
    assert list(found) == options
    assert np.log(list(found.values())) == pytest.approx(log_softmax(list(map(score, options))), abs=0.05)


def test_classify_on_the_real_model(model):
    found = model.classify("Which city is the capital of France?", ["Rome", "Paris", "Paris Texas"], show_schema=False)
    assert found["Paris"] > 0.5


@pytest.mark.parametrize("width", [27, 40])
def test_a_wide_beam_finds_what_brute_force_finds(tiny, oracle, width):
    digits = [token_of(tiny, digit) for digit in "123"]

    def score(text):
        steps = [(log_softmax(next_logprobs(oracle, "x" + text[:at])[digits]), int(text[at])) for at in (0, 2, 3)]
        return sum(step[digit - 1] for step, digit in steps)

    results = tiny.beam_search("x", localgen.regex("[1-3]#[1-3]{2}"), beams=width, raw=True)
    scores = {f"{a}#{b}{c}": score(f"{a}#{b}{c}") for a, b, c in itertools.product("123", repeat=3)}
    assert len(results) == 27
    assert {result.text: result.score for result in results} == pytest.approx(scores, **CLOSE)
    assert [result.score for result in results] == sorted((result.score for result in results), reverse=True)


def test_beams_keep_the_budget_and_their_own_stops(tiny):
    schema = {"type": "array", "items": {"type": "integer"}, "minItems": 1}
    for budget in range(3, 14):
        results = tiny.beam_search("", schema, beams=3, max_tokens=budget, logit_bias=favour(tiny, ",", "1"))
        assert len({result.text for result in results}) == 3
        for result in results:
            check(result, schema)
            assert len(result.tokens) <= budget
        assert results[0].finish_reason == "shortened"
    bias = dict.fromkeys(favour(tiny, "1", "#"), 100)
    results = tiny.beam_search("", beams=4, stop="#", max_tokens=3, logit_bias=bias)
    assert {r.text: r.finish_reason for r in results} == {"": "stop", "1": "stop", "11": "stop", "111": "length"}


def test_real_beams_are_distinct_texts_and_read_the_prompt_once(model, monkeypatch):
    from localgen.runtime.context import Context

    forward, read = Context.forward, []
    monkeypatch.setattr(Context, "forward", lambda self, runs: read.extend(runs) or forward(self, runs))
    options = ["Paris", "Parma", "London", "Lisbon"]
    results = model.beam_search("Which city is the capital of France?", localgen.choice(options), beams=4)
    assert results[0].text == "Paris" and sorted(result.text for result in results) == sorted(options)
    assert all(run.start >= results[0].usage.prompt_tokens for run in read[1:])


@dataclasses.dataclass
class Point:
    x: bool


class Odd(pydantic.BaseModel):
    n: int = pydantic.Field(ge=1, le=4)

    @pydantic.field_validator("n")
    @classmethod
    def odd(cls, n):
        assert n % 2, "must be odd"
        return n


def test_a_class_comes_back_as_an_instance_and_a_refusal_carries_the_text(tiny):
    assert isinstance(tiny.generate("", Point).value, Point)
    with pytest.raises(localgen.GenerationError, match="must be odd") as caught:
        tiny.generate("", Odd, logit_bias=favour(tiny, "2"))
    assert caught.value.text == '{"n": 2}'
    assert sorted(result.value.n for result in tiny.beam_search("", Odd, beams=4)) == [1, 3]
