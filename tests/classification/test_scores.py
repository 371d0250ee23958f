"""The probabilities of whole answers, against llama.cpp's own logits."""

import math

import numpy as np
import pytest

from localgen.decoding.scoring import score_answers
from localgen.decoding.token_sequence import TokenSequence
from tests.answers import log_softmax, next_logprobs, token_of


def test_a_raw_prompt_scores_whole_options(tiny, oracle):
    options = ["1", "12", "123", "7", "", "1234567", *(f"9{number}" for number in range(40))]
    ends = [*tiny.vocabulary.end_tokens, token_of(tiny, "\n")]

    def score(option):
        steps = [next_logprobs(oracle, "x\n" + option[:size]) for size in range(len(option) + 1)]
        tokens = sum(step[token_of(tiny, digit)] for step, digit in zip(steps, option, strict=False))
        return tokens + np.logaddexp.reduce(steps[-1][ends])

    found = tiny.classify("x\n", options, raw=True)
    assert list(found) == options
    assert np.log(list(found.values())) == pytest.approx(log_softmax(list(map(score, options))), abs=0.05)


def logits_after(tokens):
    return np.random.default_rng(list(tokens)).normal(0, 2, 6).astype(np.float32)


def scored(answers, **limits):
    steps, rows = score_answers(TokenSequence([1], {}), answers, [0], **limits), 0
    try:
        while True:
            for query in next(steps):
                query.logits = [logits_after(query.tokens[: row + 1]) for row in query.rows]
                rows += len(query.rows)
    except StopIteration as end:
        return end.value, rows


@pytest.mark.parametrize("seed", range(5))
def test_only_unlikely_answers_are_given_up(seed):
    random = np.random.default_rng(seed)
    answers = [tuple(random.integers(1, 6, random.integers(0, 7)).tolist()) for _ in range(200)]
    exact = [
        sum(log_softmax(logits_after([1, *answer[:at]]))[token] for at, token in enumerate([*answer, 0]))
        for answer in answers
    ]
    whole, all_rows = scored(answers)
    assert whole == pytest.approx(exact, abs=1e-3)
    some, rows = scored(answers, floor=-6)
    assert all(
        score == pytest.approx(truth, abs=1e-3) or (score == -math.inf and truth < -6)
        for score, truth in zip(some, exact, strict=True)
    )
    assert rows < all_rows / 2
    assert scored(answers, width=2)[1] <= 2 * 6
