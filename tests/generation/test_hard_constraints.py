"""A slow constraint slows, fails or is cancelled in its own generation alone."""

import json
import threading
import time
from types import SimpleNamespace

import pytest

import localgen
from localgen.constraints import Matcher, term_store
from localgen.constraints.gbnf.api import _Grammar
from localgen.kernel import interruption
from tests.constraints.hard import EXPLOSIVE, MANY_CASES, Hold
from tests.server.serving import CHAT, HELLO, Watched, serving

SMALL = localgen.regex("[ab]{5}")
TOOL = {"name": "f", "parameters": {"type": "object", "properties": {"a": EXPLOSIVE}}}


@pytest.fixture
def slow_masks(monkeypatch):
    """Gives a constraint whose masks pass checkpoints until they are released or interrupted."""
    hold, fill_mask = Hold(), Matcher.fill_mask

    def slowly(matcher, words):
        while matcher.allows(hold.token) and not hold.released.wait(0.01):
            interruption.checkpoint()
            hold.reached.set()
        fill_mask(matcher, words)

    def make(model):
        hold.token = model.vocabulary.pieces.index(b"x")
        return localgen.regex("[xy]{3}"), hold

    monkeypatch.setattr(Matcher, "fill_mask", slowly)
    yield make
    hold.released.set()


def test_other_generations_go_on_during_slow_masks(tiny, slow_masks):
    slow, hold = slow_masks(tiny)
    streams = [tiny.stream("a", slow) for _ in range(2)]
    assert hold.reached.wait(60)
    assert all(SMALL.accepts(result.text) for result in tiny.generate_many(["a", "b", "c"], SMALL))
    assert not any(stream.usage.output_tokens for stream in streams)
    hold.released.set()
    assert all(slow.accepts(stream.result.text) for stream in streams)


@pytest.mark.parametrize("how", ["event", "method", "close"])
def test_a_slow_mask_can_be_cancelled(load_tiny, slow_masks, how):
    model, cancel = load_tiny(), threading.Event()
    slow, hold = slow_masks(model)
    stream = model.stream("a", slow, cancel=cancel)
    assert hold.reached.wait(60) and SMALL.accepts(model.generate("a", SMALL).text)
    {"event": cancel.set, "method": stream.cancel, "close": model.close}[how]()
    assert stream.result.finish_reason == "cancelled"


def test_long_work_naps_only_while_a_model_runs(load_tiny, on_logits, monkeypatch):
    naps, running, napped = [], threading.Event(), threading.Event()
    monkeypatch.setattr(interruption, "time", SimpleNamespace(sleep=naps.append, monotonic=time.monotonic))
    model = load_tiny()
    on_logits(lambda *_: (interruption.checkpoint(), running.set(), napped.wait(60)))
    stream = model.stream("a", SMALL)
    assert running.wait(60) and not naps  # The model's own thread takes none.
    interruption.checkpoint()
    napped.set()
    assert len(naps) == 1 and SMALL.accepts(stream.result.text)
    model.close()
    naps.clear()
    interruption.checkpoint()
    assert not naps


def test_a_step_past_its_limit_fails_only_its_generation(tiny, monkeypatch):
    monkeypatch.setattr(term_store, "STEP_ALLOWANCE", 300_000)
    monkeypatch.setattr(term_store, "SHARE", 100_000)
    pattern = "(?:z|[xy]{2}" + "a?b?" * 3000 + ")"
    innocent = tiny.stream("a", localgen.regex("[ab]{100}"))
    options = {"logit_bias": {tiny.vocabulary.pieces.index(b"z"): -100}}
    guilty = tiny.stream("a", localgen.regex(pattern), **options)
    with pytest.raises(localgen.ConstraintError, match="too complex to match"):
        _ = guilty.result
    assert len(innocent.result.text) == 100
    with serving(Watched(tiny)) as site:
        error = site.refusal({"messages": HELLO, "response_format": {"type": "regex", "regex": pattern}, **options})
        assert (error["code"], error["param"]) == ("invalid_constraint", "response_format")


@pytest.mark.parametrize(
    "call",
    [
        lambda model, cancel: [model.generate("a", EXPLOSIVE, cancel=cancel)],
        lambda model, cancel: [model.stream("a", MANY_CASES, cancel=cancel).result],
        lambda model, cancel: [model.generate("a", tools=[TOOL], cancel=cancel)],
        lambda model, cancel: model.generate_many(["a", "b"], EXPLOSIVE, cancel=cancel),
        lambda model, cancel: model.samples("a", EXPLOSIVE, count=2, cancel=cancel),
        lambda model, cancel: model.beam_search("a", EXPLOSIVE, cancel=cancel),
        lambda model, cancel: [model.extract("a", TOOL["parameters"], cancel=cancel)],
        lambda model, cancel: list(model.extract_many(["a"], TOOL["parameters"], cancel=cancel)),
    ],
)
def test_cancel_ends_a_call_that_is_compiling(tiny, call):
    cancel = threading.Event()
    cancel.set()
    assert {(result.finish_reason, result.text) for result in call(tiny, cancel)} == {("cancelled", "")}


def test_clients_that_leave_end_their_compiling_and_hold_up_no_one(tiny, monkeypatch):
    clients, make = 40, localgen.json_schema  # More than asyncio has threads.
    begun, ended = threading.Semaphore(0), threading.Semaphore(0)

    def endless(schema, **options):
        if "endless" not in json.dumps(schema):
            return make(schema, **options)
        begun.release()
        try:
            for _ in range(3000):
                threading.Event().wait(0.02)
                interruption.checkpoint()
        except interruption.Interrupted:
            ended.release()
            raise

    monkeypatch.setattr(localgen, "json_schema", endless)
    with serving(Watched(tiny), queue=clients) as site:
        connections = [site.start({"messages": HELLO, "json_schema": {"title": "endless"}}) for _ in range(clients)]
        assert all(begun.acquire(timeout=30) for _ in connections)
        assert site.send("POST", CHAT, {"messages": HELLO, "json_schema": {"type": "boolean"}}).status == 200
        for connection in connections:
            connection.close()
        assert all(ended.acquire(timeout=30) for _ in connections)


@pytest.mark.parametrize("options", [{"trace": True, "deterministic": True}, {}])
def test_the_names_of_rules_cost_no_replay_and_no_compiling_on_the_scheduler(tiny, monkeypatch, options):
    builders, advances, build, advance = [], [], _Grammar.build, Matcher.advance
    monkeypatch.setattr(_Grammar, "build", lambda *a, **k: builders.append(threading.get_ident()) or build(*a, **k))
    monkeypatch.setattr(Matcher, "advance", lambda matcher, token: advances.append(token) or advance(matcher, token))
    result = tiny.generate("a", localgen.grammar("root ::= (x y){100}\nx ::= [0-4]\ny ::= [5-9]"), **options)
    assert builders == [threading.get_ident()] * 2
    assert len(result.tokens) > 95 and len(advances) < 25 * len(result.tokens)
    if options:
        assert {token.trace.location for token in result.tokens} <= {"x", "y"}
