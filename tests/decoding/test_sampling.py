"""Errors while sampling, seeds, the sampler chain, and drafts."""

import collections
import subprocess
import sys

import numpy as np
import pytest

import localgen
from localgen.decoding.budget import BudgetState
from tests.answers import PERSON, check, favour, ids, object_of, token_of

LETTER = localgen.regex("[abcd]")


@pytest.fixture
def letters(tiny, on_logits):
    """The model wants `z`; among the allowed letters its odds are 8 : 4 : 2 : 1."""

    def fix(tokens, row):
        row[:] = -30
        row[[token_of(tiny, letter) for letter in "zabcd"]] = np.log([1000, 8, 4, 2, 1])

    on_logits(fix)


@pytest.mark.parametrize(
    ("options", "odds"),
    [
        ({"temperature": 1}, [8, 4, 2, 1]),
        ({"temperature": 0.5}, [64, 16, 4, 1]),
        ({"temperature": 1, "top_k": 2}, [8, 4, 0, 0]),
        ({"temperature": 1, "top_p": 0.9}, [8, 4, 2, 0]),
        ({"temperature": 1, "min_p": 0.3}, [8, 4, 0, 0]),
        ({"temperature": 0}, [1, 0, 0, 0]),
    ],
)
def test_the_mask_goes_before_the_other_samplers(tiny, letters, options, odds):
    count = 1000
    results = tiny.samples("x", LETTER, count=count, seed=1, raw=True, **options)
    seen = collections.Counter(result.text for result in results)
    for letter, share in zip("abcd", np.array(odds) / sum(odds), strict=True):
        assert abs(seen[letter] - count * share) <= 4 * np.sqrt(count * share * (1 - share))


def test_penalties(tiny, letters):
    four = localgen.regex("[abcd]{4}")
    assert tiny.generate("", four).text == "aaaa"
    assert tiny.generate("", four, presence_penalty=5).text == "abcd"
    assert tiny.generate("", four, frequency_penalty=0.5).text == "aaba"
    assert tiny.generate("", four, repeat_penalty=10).text == "abca"


def test_samples_are_the_answers_for_consecutive_seeds(tiny, letters):
    word = localgen.regex("[abcd]{12}")
    results = tiny.samples("", word, count=5, seed=40)
    assert len({result.text for result in results}) == 5
    for seed, result in enumerate(results, 40):
        assert (result.seed, result.text) == (seed, tiny.generate("", word, temperature=0.7, seed=seed).text)


def test_without_a_seed_processes_differ_and_report_theirs(tiny, tiny_path):
    code = (
        "import localgen, sys; model = localgen.load(sys.argv[1], threads=1);"
        "result = model.generate('Hi', max_tokens=9, deterministic=True);"
        "print(result.seed, *[token.id for token in result.tokens])"
    )
    runs = [subprocess.Popen([sys.executable, "-c", code, tiny_path], stdout=subprocess.PIPE) for _ in range(5)]
    lines = [tuple(map(int, run.communicate()[0].split())) for run in runs]
    assert len({line[0] for line in lines}) == 5 and len({line[1:] for line in lines}) > 1
    for seed, *tokens in lines:
        assert ids(tiny.generate("Hi", max_tokens=9, seed=seed, deterministic=True)) == tokens


def test_deterministic_repeats_to_the_last_bit_warm_cold_or_in_company(model):
    def run():
        return model.generate("Name a river.", temperature=1, seed=11, max_tokens=6, deterministic=True, trace=True)

    cold = run()
    model.generate("Name a river in Spain.", max_tokens=2)
    with model.stream("Name a hill.", max_tokens=4):
        assert run().tokens == cold.tokens


def test_drafts_and_batches_leave_the_sampled_tokens_alone(tiny, on_logits):
    def by_last_two_tokens(tokens, row):  # Repetitive, so that drafts often hit, and exact for any batch shape.
        row[:] = np.random.default_rng(tokens[-2:]).normal(size=len(row)) - 20
        row[[token_of(tiny, text) for text in 'ab",']] = np.random.default_rng(tokens[-2:]).normal(size=4) * 2

    on_logits(by_last_two_tokens)
    schema = object_of(a={"type": "string"}, b={"type": "array", "items": {"type": "string"}})
    drafted = 0
    for constraint in (schema, None):
        options = {"temperature": 1, "max_tokens": 60, "show_schema": False}
        together = tiny.samples("abab", constraint, count=8, seed=0, **options)
        for seed in range(8):
            plain, quick = (
                tiny.generate("abab", constraint, seed=seed, speculate=on, **options) for on in (False, True)
            )
            assert plain.tokens == quick.tokens == together[seed].tokens
            assert plain.usage.drafted_tokens == 0
            drafted += quick.usage.drafted_tokens
    assert drafted > 30


def test_drafts_save_passes_on_a_real_extraction(model):
    prompt = "Grace Brewster Murray Hopper, 85, lives in Arlington."
    schema = object_of(full_name={"type": "string"}, age={"type": "integer"}, city={"type": "string"})
    plain, quick = (model.generate(prompt, schema, speculate=on) for on in (False, True))
    assert quick.text == plain.text
    assert quick.usage.forward_passes < plain.usage.forward_passes


@pytest.mark.parametrize("fault", [RuntimeError("broken"), KeyboardInterrupt(), None], ids=repr)
def test_a_failing_mask_reaches_the_caller_and_lets_no_token_through(tiny, monkeypatch, fault):
    mask, calls = BudgetState.mask, []

    def failing(cursor):
        calls.append(cursor)
        if len(calls) == 3 and fault:
            raise fault
        return mask(cursor) * np.uint32(len(calls) != 3)

    monkeypatch.setattr(BudgetState, "mask", failing)
    texts = []
    with pytest.raises(type(fault) if fault else localgen.GenerationError):
        for event in tiny.stream("", localgen.regex(r"\d{9}"), logit_bias=favour(tiny, "x", "1")):
            texts.append(event.text)
    assert texts == ["1", "1"]
    check(tiny.generate("", PERSON), PERSON)


def test_broken_logits_are_an_error(tiny, on_logits):
    on_logits(lambda tokens, row: row.fill(np.nan))
    for call in (tiny.generate, tiny.beam_search):
        with pytest.raises(localgen.GenerationError, match="not finite"):
            call("", PERSON)


def test_banning_every_allowed_token_still_gives_a_valid_answer(tiny):
    bias = {token_of(tiny, letter): -np.inf for letter in "abcd"}
    assert tiny.generate("", LETTER, logit_bias=bias, temperature=1, top_p=0.5).text in "abcd"
