"""Beam search, against brute force over llama.cpp's own logits."""

import itertools

import pytest

import localgen
from tests.answers import check, favour, log_softmax, next_logprobs, token_of


@pytest.mark.parametrize("width", [27, 40])
def test_a_wide_beam_finds_what_brute_force_finds(tiny, oracle, width):
    digits = [token_of(tiny, digit) for digit in "123"]

    def score(text):
        steps = [(log_softmax(next_logprobs(oracle, "x" + text[:at])[digits]), int(text[at])) for at in (0, 2, 3)]
        return sum(step[digit - 1] for step, digit in steps)

    results = tiny.beam_search("x", localgen.regex("[1-3]#[1-3]{2}"), beams=width, raw=True)
    scores = {f"{a}#{b}{c}": score(f"{a}#{b}{c}") for a, b, c in itertools.product("123", repeat=3)}
    assert len(results) == 27
    assert {result.text: result.score for result in results} == pytest.approx(scores, abs=0.02)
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
