"""Whatever came before and whatever runs beside it, a call gets the logits of its own tokens."""

import contextlib
import itertools
import random
import threading
from types import SimpleNamespace

import llama_cpp
import numpy as np
import pytest

import localgen
from localgen.kernel.interruption import watchers
from localgen.runtime import scheduler
from localgen.runtime.cache import Query
from localgen.runtime.context import Context
from localgen.runtime.jobs import BatchStats, Job
from localgen.runtime.passes import NoStatesError, StatesWanted
from tests.answers import PERSON, check, never_end
from tests.llama_oracle import llama_oracle
from tests.runtime.faults import hosts_log, log_error

ARCHITECTURES = ["llama", "sliding-window", "recurrent", "hybrid"]
SHARED = "A long shared beginning, well past any sliding window: "


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("parallel", [1, 4])
def test_every_row_equals_a_fresh_evaluation(load_tiny, on_logits, architecture, parallel):
    model = load_tiny(architecture, load={"context": 256, "parallel": parallel})
    rows = []
    on_logits(lambda tokens, row: rows.append((tokens, row.copy())))
    options = {"show_schema": False, "seed": 1, "temperature": 1}
    for prompt in [SHARED + "P", SHARED + "P", SHARED + "Q", SHARED + "Q and more", "other"]:
        check(model.generate(prompt, PERSON, **options), PERSON)
    next(model.stream(SHARED + "abandoned", logit_bias=never_end(model)))
    with pytest.raises(localgen.TooLongError):
        model.generate("#" * 300)
    # Together these outgrow the context, so some are evicted and read again.
    long = model.generate_many([SHARED + str(n) for n in range(5)], max_tokens=150, logit_bias=never_end(model), seed=2)
    assert [len(result.tokens) for result in long] == [150] * 5
    for result in model.beam_search(SHARED, PERSON, beams=5, show_schema=False):
        check(result, PERSON)
    before_classify = len(rows)
    model.classify(SHARED, ["a", "ab", "abc", "xyz", "12", "13"], show_schema=False)
    with llama_oracle(model.path, weights=True) as oracle:
        for tokens, row in random.Random(0).sample(rows, 120) + rows[before_classify:]:
            expected = oracle.logits(tokens)[-1]
            assert np.abs(row - expected).max() < 0.02 * np.abs(expected).max()


def test_a_prompt_is_not_read_twice(tiny):
    first = tiny.generate(SHARED + "one", PERSON, deterministic=True)
    assert first.usage.cached_tokens == 0
    tiny.generate("Something else entirely, in between. " * 3, raw=True, max_tokens=1)
    turns = [{"role": "user", "content": SHARED + "one"}, {"role": "assistant", "content": "Yes."}]
    longer = tiny.generate([*turns, {"role": "user", "content": "Again"}], PERSON)
    assert longer.usage.cached_tokens >= first.usage.prompt_tokens


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_many_prompts_share_their_prefix_and_their_passes(load_tiny, monkeypatch, architecture):
    model, forward, passes = load_tiny(architecture), Context.forward, []
    monkeypatch.setattr(Context, "forward", lambda self, runs: passes.append(runs) or forward(self, runs))
    prompts = [f"{number} is the number" for number in range(40)]
    results = model.generate_many(prompts, PERSON, recover=False)
    assert all(prompt in result.prompt for prompt, result in zip(prompts, results, strict=True))
    assert max(map(len, passes)) > 1
    assert sum(run.start == 0 for runs in passes for run in runs) <= 2


def test_stream_many_reads_lazily_and_puts_errors_in_their_place(tiny):
    numbers = itertools.count()
    prompts = ("#" * 3000 if number == 2 else f"row {number}." for number in numbers)
    rows = tiny.stream_many(prompts, PERSON)
    first = list(itertools.islice(rows, 5))
    rows.close()
    assert isinstance(first.pop(2), localgen.TooLongError)
    assert all(f"row {number}." in result.prompt for number, result in zip([0, 1, 3, 4], first, strict=True))
    assert next(numbers) <= 5 + 4 * tiny.parallel
    with pytest.raises(localgen.TooLongError):
        tiny.generate_many(["fine", "#" * 3000], PERSON)
    with pytest.raises(localgen.GenerationError, match="list of prompts"):
        tiny.generate_many("one prompt", PERSON)
    assert tiny.generate_many([], PERSON) == []


def test_cancel_ends_an_endless_supply_of_prompts(tiny):
    cancel, reasons = threading.Event(), []
    for result in tiny.stream_many(itertools.repeat("Hi"), PERSON, cancel=cancel):
        reasons.append(result.finish_reason)
        cancel.set()
    assert reasons[0] == "complete" and len(reasons) <= 4 * tiny.parallel + 1
    assert [r.finish_reason for r in tiny.generate_many(["a", "b"], PERSON, cancel=cancel)] == ["cancelled"] * 2


@pytest.mark.parametrize("sign", ["status", "log", "log that a host has taken"])
def test_a_failed_pass_is_not_used_and_the_next_call_gets_a_new_context(load_tiny, on_logits, monkeypatch, sign):
    """As on Metal: the failure shows when the pass is waited for, and the context never works again."""
    model, broken, rows = load_tiny(), [], []
    expected = model.generate("Hi", PERSON, deterministic=True).text
    decode, free = llama_cpp.llama_process, llama_cpp.llama_free

    def synchronize(context):
        broken.append(context)
        log_error("ggml_metal_synchronize: error: command buffer 0 failed with status 5")

    monkeypatch.setattr(llama_cpp, "llama_process", lambda *args: -3 if broken else decode(*args))
    monkeypatch.setattr(llama_cpp, "llama_free", lambda context: broken.clear() or free(context))
    on_logits(lambda tokens, row: rows.append(row))
    with monkeypatch.context() as patch, hosts_log(lambda *_: None) if "host" in sign else contextlib.nullcontext():
        patch.setattr(llama_cpp, "llama_synchronize", synchronize)
        broken += [None] * (sign == "status")
        with pytest.raises(localgen.GenerationError, match=f"failed to run the model: .*status {-3 if broken else 5}"):
            model.generate("Hi", PERSON)
    assert rows == []
    assert model.generate("Hi", PERSON, deterministic=True).text == expected


def test_a_job_that_was_busy_with_a_mask_outlives_a_failed_pass(load_tiny, monkeypatch):
    model, failed = load_tiny(), threading.Event()

    def steps():
        for watch in watchers.get():  # As the kernel does during a slow mask.
            watch()
        failed.wait(60)
        yield [query := Query([1, 2, 3])]
        return len(query.logits)

    monkeypatch.setattr(scheduler, "_SLOW_STEP_SECONDS", -1)
    model._scheduler.submit(slow := Job(SimpleNamespace(stats=BatchStats(), steps=steps, cancelled=int)))
    with monkeypatch.context() as patch, pytest.raises(localgen.GenerationError, match="failed to run"):
        patch.setattr(llama_cpp, "llama_process", lambda *_: -3)
        model.generate("Hi")
    failed.set()
    assert slow.result() == 1


def test_a_sliding_cache_much_shorter_than_the_text_gives_the_same_rows(load_tiny, on_logits, monkeypatch):
    model = load_tiny("sliding-window", load={"context": 2048, "parallel": 4})  # Its sliding layers have 512 cells.
    forward, passes, rows = Context.forward, [], []
    monkeypatch.setattr(Context, "forward", lambda self, runs: passes.append(runs) or forward(self, runs))
    on_logits(lambda tokens, row: rows.append((tokens, row.copy())))
    long = "".join(random.Random(0).choices("abc xyz", k=700))

    def tokens_read(call):
        passes.clear()
        call()
        return sum(len(run.tokens) for runs in passes for run in runs)

    options = {"show_schema": False, "seed": 1, "temperature": 1}
    assert tokens_read(lambda: model.generate(long, PERSON, **options)) > 700
    # Neither recovery nor branches make it read the long text again.
    assert tokens_read(lambda: model.generate(long + "P", PERSON, **options)) < 300
    assert tokens_read(lambda: model.generate_many([long + str(n) for n in range(4)], PERSON, **options)) < 700
    assert tokens_read(lambda: model.beam_search(long + "Q", PERSON, beams=3, show_schema=False)) < 700
    # Its start has slid out of the cache.
    assert tokens_read(lambda: model.generate(long[:60], PERSON, **options)) > 60
    assert passes[0][0].start == 0
    with llama_oracle(model.path, weights=True) as oracle:
        for tokens, row in random.Random(0).sample(rows, 10):
            expected = oracle.logits(tokens)[-1]
            assert np.abs(row - expected).max() < 0.02 * np.abs(expected).max()


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_scopes_share_nothing_even_when_they_run_together(load_tiny, architecture):
    model = load_tiny(architecture, load={"parallel": 4})

    def started(key, ending):
        with localgen.cache_scope(key):
            return model.stream(SHARED + ending, max_tokens=2, temperature=0)

    first = [stream.result for stream in [started(key, "one") for key in "abc"]]
    assert [result.usage.cached_tokens for result in first] == [0, 0, 0]
    assert [started("a", ending).result.usage.cached_tokens for ending in ("two", "six")][1] > 20
    assert started("", "one").result.usage.cached_tokens == started("d", "one").result.usage.cached_tokens == 0


@pytest.mark.parametrize("architecture", ["llama", "shared-cache"])
def test_a_job_is_told_of_states_that_cannot_be_had_and_may_go_on(load_tiny, architecture):
    def steps():
        layers = model._scheduler.backend.facts.state_layers
        yield [Query([1, 2, 3], states=StatesWanted((layers - 1,)))]
        with pytest.raises(NoStatesError):
            yield [Query([1, 2, 3], states=StatesWanted((layers,)))]
        yield [query := Query([1, 2, 3])]
        return query.logits

    model = load_tiny(architecture)
    model._scheduler.submit(job := Job(SimpleNamespace(stats=BatchStats(), steps=steps)))
    with llama_oracle(model.path, weights=True) as oracle:
        assert np.allclose(job.result(), oracle.logits([1, 2, 3])[-1:], atol=0.01)
