"""The KV cache on its own, with passes that are chosen rather than scheduled."""

import contextlib
import random

import numpy as np
import pytest

from localgen.runtime.cache import KVCache, Query
from localgen.runtime.context import Context
from localgen.runtime.passes import Outcome, StatesWanted
from localgen.runtime.weights import Weights
from tests.llama_oracle import llama_oracle
from tests.tiny_models import ARCHITECTURES, build_model


@contextlib.contextmanager
def opened(path):
    with (
        contextlib.closing(Weights(path)) as weights,
        contextlib.closing(Context(weights, size=2048, sequences=5, threads=1, gpu=False)) as context,
        llama_oracle(path, weights=True) as oracle,
    ):
        yield KVCache(context, rewindable=not weights.facts().recurrent), oracle


def answer(cache, *queries):
    """Returns how many tokens were read."""
    read = 0
    while waiting := [query for query in queries if query.pending]:
        cache.place(waiting)
        segments = cache.plan(waiting)
        if cache.forward(segments) is Outcome.FULL:
            cache.make_room(waiting)
        else:
            read += sum(len(segment.tokens) for segment in segments.values())
    return read


def going_on(tokens, rows=None):
    query = Query(tokens, rows)
    query.has_room = True
    return query


def assert_close(rows, expected):
    assert np.abs(np.array(rows) - expected).max() < 0.02 * np.abs(expected).max()


@pytest.mark.parametrize("architecture", ["sliding-window", "shared-cache"])
def test_drafts_and_steps_back_in_a_sliding_cache_that_wraps_around(tmp_path, architecture):
    """The sliding layers have 512 cells, and three sequences put about 1,500 tokens through them."""
    chance = random.Random(0)
    prompt = chance.choices(range(256), k=600)
    sequences, answered, read, drafted = [[*prompt, first] for first in range(3)], [], 0, 0
    with opened(build_model(tmp_path / "model.gguf", architecture)) as (cache, oracle):
        for _ in range(30):
            drafts = [chance.choices(range(256), k=chance.randint(0, 19)) for _ in sequences]
            queries = [
                going_on(tokens + draft, range(len(tokens) - 1, len(tokens) + len(draft)))
                for tokens, draft in zip(sequences, drafts, strict=True)
            ]
            read += answer(cache, *queries)
            drafted += sum(map(len, drafts))
            answered += queries
            for tokens, draft in zip(sequences, drafts, strict=True):
                tokens += draft[: chance.randint(0, len(draft))]
                if chance.random() < 0.1:
                    del tokens[-chance.randint(1, 30) :]
                tokens.append(chance.randrange(256))
        for query in answered[-3:] + chance.sample(answered, 5):
            assert_close(query.logits, oracle.logits(query.tokens.tolist())[-len(query.logits) :])
    assert read < 3 * len(prompt) + drafted  # A step back to behind a window is rare, and costs a reading.


def test_a_cancelled_pass_spoils_no_state_that_lay_beside_it(tmp_path):
    texts = [[first, first + 1, first + 2] for first in (10, 20, 30)]
    with opened(build_model(tmp_path / "model.gguf", "hybrid")) as (cache, oracle):
        for tokens in texts:
            answer(cache, Query(tokens))
        # llama.cpp moves the middle state away, to have the outer two side by side.
        cancelled = [going_on([*texts[0], 5]), going_on([*texts[2], 5])]
        cache.place(cancelled)
        cache.context.abort.set(True)
        assert cache.forward(cache.plan(cancelled)) is Outcome.ABORTED
        cache.context.abort.set(False)
        answer(cache, query := going_on([*texts[1], 7]))
        assert_close(query.logits, oracle.logits([*texts[1], 7])[-1:])


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_states_and_logits_are_right_in_any_mix(tmp_path, architecture):
    """A pass that ends early leaves the upper layers' memory unwritten, which no deeper query may then go on from."""
    chance = random.Random(1)
    starts = [chance.choices(range(256), k=size) for size in (0, 20, 300)]
    with opened(build_model(tmp_path / "model.gguf", architecture)) as (cache, oracle):
        choices = [(0,), (2, 1), (1,)] if architecture == "shared-cache" else [(0,)]
        for _ in range(8):
            asked = []
            for start in chance.choices(starts, k=chance.randint(1, 6)):
                tokens = start + chance.choices(range(256), k=chance.randint(1, 30))
                wanted = StatesWanted(chance.choice(choices), chance.choice([0, len(start)]))
                wanted, rows = chance.choice(
                    [(None, None), (wanted, None), (wanted, None), (wanted, [len(tokens) - 1])]
                )
                asked.append((Query(tokens, rows, states=wanted), tokens, wanted))
            answer(cache, *(query for query, _, _ in asked))
            for query, tokens, wanted in asked:
                if query.logits:
                    assert_close(query.logits, oracle.logits(tokens)[-1:])
                for index, layer in enumerate(query.layers):
                    assert_close(query.states[:, index], oracle.states(tokens, layer)[wanted.start :])


def test_texts_share_a_pass_for_states_and_a_prefix_from_memory(tmp_path):
    prefix = list(range(20))
    with opened(build_model(tmp_path / "model.gguf")) as (cache, _):
        answer(cache, Query(prefix, states=StatesWanted((0,))))
        queries = [Query([*prefix, first, 9], states=StatesWanted((0,), len(prefix))) for first in range(30, 34)]
        cache.place(queries)
        segments = cache.plan(queries)
        assert [len(segment.tokens) for segment in segments.values()] == [2] * 4
        assert cache.forward(segments) is None and not any(query.pending for query in queries)
        assert answer(cache, Query([*prefix, 5])) == len(prefix) + 1
