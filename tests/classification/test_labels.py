"""The probabilities of whole labels, against llama.cpp's own logits."""

import numpy as np
import pytest

from tests.answers import log_softmax, next_logprobs, token_of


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
