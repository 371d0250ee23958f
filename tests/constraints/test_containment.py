"""No constraint hurts the rest of the process: not its stack, its memory, its other threads or its children."""

import _thread
import gc
import json
import os
import subprocess
import sys
import textwrap
import threading
from pathlib import Path

import numpy as np
import pytest

import localgen
from localgen import kernel
from localgen.constraints import term_store
from localgen.constraints.schema.reduce.algebra import Algebra
from localgen.constraints.term_store import TermStore
from localgen.kernel import interruption
from tests.constraints.hard import AMBIGUOUS, EXPLOSIVE, MANY_CASES, SLOW_WORK, Hold
from tests.constraints.oracles import allowed, byte_vocabulary, random_walk

VOCABULARY = byte_vocabulary()
RICH = {
    "type": "object",
    "properties": {
        "id": {"type": "string", "pattern": "^(?!x)[a-z]{2,30}(-[0-9]+)?$"},
        "tags": {"type": "array", "uniqueItems": True, "minItems": 2, "items": {"enum": ["a", "b", 1]}},
        "some": {"type": "array", "contains": {"const": 1}, "minContains": 2, "maxItems": 4},
    },
    "required": ["id", "tags"],
    "anyOf": [{"required": ["some"]}, {"minProperties": 4}],
    "additionalProperties": {"type": "integer", "multipleOf": 7},
}
MAKERS = [lambda: localgen.json_schema(RICH), lambda: localgen.grammar('root ::= root root | "(" root ")" | [ab]{1,3}')]


def run_apart(source):
    """In a process of its own, so that a crash is a failure."""
    prelude = "import os, sys, threading, localgen\nfrom tests.constraints.hard import *\n"
    command = [sys.executable, "-W", "ignore", "-c", prelude + textwrap.dedent(source)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2], timeout=300)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


def small_one_works():
    constraint = localgen.json_schema({"type": "integer", "maximum": 41})
    return constraint.accepts("41") and json.loads(random_walk(constraint, VOCABULARY, 0)) <= 41


@pytest.fixture
def own_stores(monkeypatch):
    """Each store that is made for one constraint alone."""
    stores, make = [], TermStore.__init__

    def noted(store, *, shared=True):
        make(store, shared=shared)
        stores.extend([] if shared else [store])

    monkeypatch.setattr(TermStore, "__init__", noted)
    return stores


def test_nothing_overflows_a_small_stack():
    outcomes = run_apart("""
        import gc, numpy
        from localgen import grammar, json_schema, regex
        from localgen.constraints import term_store

        def nest(wrap, depth, value):
            for _ in range(depth):
                value = wrap(value)
            return value

        def chain_of_lookaheads():
            terms = term_store.TermStore().terms
            link = [terms.lookahead(terms.words(["a"]), False), terms.repeat(terms.words(["a"]), 0, 1)]
            chain = terms.seal(terms.concat(link * 30_000))
            with localgen.kernel.WorkLimits(5_000_000):
                terms.is_empty(chain)

        long_tokens = localgen.Vocabulary([bytes([b]) for b in range(128)] + [b"a" * 1024, b"[" * 1024, b""], [130])
        either = [{"anyOf": [{"required": [f"a{n}"]}, {"required": [f"b{n}"]}]} for n in range(1200)]
        SET = {"type": "array", "uniqueItems": True}
        CASES = [
            lambda: regex("(?=a)a?" * 300),
            lambda: regex("(" * 255 + "a" + "|b)*c" * 255),
            lambda: regex("(?=a)a" * 1500),
            lambda: grammar("root ::= " + "(" * 255 + '"a"' + '|"b" root)* "c"' * 255),
            lambda: json_schema({"type": "array", "contains": {"const": 1}, "minContains": 1000, "maxContains": 1000}),
            lambda: json_schema(nest(lambda x: {**SET, "minItems": 1, "items": x}, 20, {})),
            lambda: json_schema(nest(lambda x: {"oneOf": [x, {"type": "null"}]}, 190, {})),
            lambda: json_schema(nest(lambda x: {"not": x}, 9000, {})),
            lambda: json_schema(nest(lambda x: list[x], 600, int)),
            lambda: json_schema(True).parse("[" * 9000 + "]" * 9000),
            chain_of_lookaheads,
        ]

        def run():
            for make in CASES:
                try:
                    constraint = make()
                    constraint.compile(long_tokens).matcher().fill_mask(numpy.zeros(5, numpy.uint32))
                    print(constraint.accepts(constraint.example()))
                except (localgen.LocalgenError, localgen.kernel.TooComplex) as error:
                    print(type(error).__name__)
            print(json_schema({"type": "object", "allOf": either}).accepts("1"))
            print(json_schema(SET).accepts("[" * 30_000))
            gc.collect()

        threading.stack_size(512 * 1024)
        threading.Thread(target=run).start()
    """)
    assert outcomes == ["True"] * 6 + ["ConstraintError"] * 3 + ["GenerationError", "TooComplex", "False", "False"]


def test_a_chain_of_lookaheads_is_exact_or_refused(monkeypatch):
    constraint = localgen.regex("(?=a)a?" * 200)
    assert [constraint.accepts("a" * n) for n in (0, 1, 137, 200, 201)] == [False, True, True, True, False]
    monkeypatch.setattr(term_store, "WORK_ALLOWANCE", 6_000_000)
    with pytest.raises(localgen.ConstraintError, match="too complex"):
        localgen.regex("(?=a)a?" * 3000)


def test_a_step_past_its_limit_fails_only_that_match(monkeypatch):
    monkeypatch.setattr(term_store, "STEP_ALLOWANCE", 20_000)
    monkeypatch.setattr(term_store, "SHARE", 10_000)
    constraint = localgen.grammar(AMBIGUOUS)
    innocent, guilty = (constraint.compile(VOCABULARY).matcher() for _ in range(2))
    with pytest.raises(localgen.ConstraintError, match="too complex to match"):
        for _ in range(2000):
            guilty.advance(ord("a"))
    with pytest.raises(localgen.ConstraintError, match="too complex to match"):
        constraint.accepts("a" * 2000)
    innocent.advance(ord("a"))
    assert innocent.can_finish and constraint.accepts("aaa") and not constraint.accepts("aa")


def test_one_match_cannot_take_all_memory(monkeypatch):
    monkeypatch.setattr(term_store, "SHARED_MATCHING_BYTES", 2**18)
    monkeypatch.setattr(term_store, "MATCHING_BYTES", 2**20)
    constraint = localgen.regex("x{0,1000000}")
    with pytest.raises(localgen.ConstraintError, match="time or memory"):
        constraint.accepts("x" * 100_000)
    assert constraint.accepts("x" * 100)


def test_a_long_text_is_many_steps(monkeypatch, own_stores):
    monkeypatch.setattr(term_store, "STEP_ALLOWANCE", 500_000)
    text = json.dumps([0] * 30_000)
    assert localgen.json_schema({"type": "array", "maxItems": 30_000}).accepts(text) and not own_stores


@pytest.mark.parametrize("name", SLOW_WORK)
def test_slow_work_can_be_cancelled(name):
    cancel = threading.Event()
    cancel.set()
    with pytest.raises(localgen.ConstraintError, match="cancelled"), localgen.cancellable(cancel):
        SLOW_WORK[name]()
    assert small_one_works()


@pytest.mark.parametrize("name", SLOW_WORK)
def test_ctrl_c_ends_slow_work(name, request):
    gc.disable()  # Python drops a Ctrl-C that lands in the callback for an earlier test's garbage.
    request.addfinalizer(gc.enable)
    hold = Hold()
    hold.released.set()
    presser = threading.Thread(target=lambda: hold.reached.wait(60) and _thread.interrupt_main())
    presser.start()
    watched, refused = interruption.watchers.set((hold,)), False
    with pytest.raises(KeyboardInterrupt):
        try:
            SLOW_WORK[name]()
        except localgen.ConstraintError:
            refused = True
        finally:
            interruption.watchers.reset(watched)
            presser.join()
    assert not refused and small_one_works()


def test_ctrl_c_at_the_end_of_a_compilation_leaves_no_limit_on_the_thread():
    outcomes = run_apart("""
        import _thread, functools, operator, signal
        from localgen.constraints import term_store

        signal.signal(signal.SIGINT, signal.default_int_handler)
        # No Python runs between the two, so the signal is handled while the error is on its way out.
        press_and_fail = map(operator.call, [_thread.interrupt_main, functools.partial(divmod, 1, 0)])
        try:
            term_store.in_some_store(lambda store: list(press_and_fail), term_store.TermStore.current(), 1000)
        except KeyboardInterrupt:
            terms = term_store.TermStore().terms
            print(terms.is_empty(terms.seal(terms.words([f"{n:x}" * 20 for n in range(60_000)]))))
    """)
    assert outcomes == ["False"]


def test_only_long_calls_let_go_of_the_gil():
    outcomes = run_apart("""
        small, cancel, stage = localgen.regex("ab+"), threading.Event(), ["short calls"]
        ambiguous = localgen.grammar(AMBIGUOUS)

        def work():
            for _ in range(1000):
                small.accepts("abb")
            stage[0] = "the long call"
            with interruption.ended_by(cancel):
                ambiguous.accepts("a" * 9000)
            stage[0] = "after it"

        sys.setswitchinterval(1000)  # So this thread runs again only if that one gives way.
        threading.Thread(target=work).start()
        print(stage[0])
        cancel.set()
    """)
    assert outcomes == ["the long call"]


@pytest.mark.parametrize("name", ["compiling in the kernel", "parsing", "deriving"])
def test_small_constraints_do_not_wait_for_a_hard_one(name, own_stores):
    running = localgen.regex("ab+").compile(VOCABULARY).matcher()
    checkpoints = iter(range(10**9))
    with Hold(lambda: own_stores and next(checkpoints) > 5).during(SLOW_WORK[name]):
        running.advance(ord("a"))
        assert small_one_works() and running.forced_bytes() == b"b" and len(own_stores) == 1


def test_a_thread_that_waits_for_its_turn_can_be_cancelled(own_stores):
    constraint, cancel = localgen.grammar(AMBIGUOUS), threading.Event()
    cancel.set()
    checkpoints = iter(range(10**9))
    held = Hold(lambda: own_stores and next(checkpoints) > 2).during(lambda: constraint.accepts("a" * 9000))
    with held, pytest.raises(localgen.ConstraintError, match="cancelled"), localgen.cancellable(cancel):
        constraint.accepts("a")
    assert constraint.accepts("a")


def test_a_signal_handler_may_use_the_constraint_that_it_interrupts():
    constraint, answers, cancel = localgen.grammar(AMBIGUOUS), [], threading.Event()

    def handler():
        token = interruption.watchers.set(())
        answers.append(constraint.accepts("aaa") and small_one_works())
        interruption.watchers.reset(token)
        cancel.set()

    watched = interruption.watchers.set((handler,))
    with interruption.ended_by(cancel):
        constraint.accepts("a" * 9000)
    interruption.watchers.reset(watched)
    assert answers and all(answers)


@pytest.mark.parametrize("schema", [EXPLOSIVE, MANY_CASES])
def test_a_refusal_keeps_nothing(schema, monkeypatch, own_stores):
    monkeypatch.setattr(term_store, "WORK_ALLOWANCE", 3_000_000)
    monkeypatch.setattr(term_store, "SHARE", 200_000)
    TermStore.retire()
    schema = {**schema, "title": "refused"}
    light = localgen.regex("ab+")
    with pytest.raises(localgen.ConstraintError, match="too complex") as kept:
        localgen.json_schema(schema)
    assert TermStore.current().memory() < 2 * 2**20 and light.accepts("abb")
    for store in own_stores:
        with pytest.raises(kernel.Displaced):
            store.memory()
    gc.collect()
    algebras = [each for each in gc.get_objects() if type(each) is Algebra]
    assert kept.value and not any(algebra.documents.root.schema == schema for algebra in algebras)


@pytest.mark.parametrize("make", MAKERS)
def test_a_move_to_another_store_changes_no_mask(make, monkeypatch, own_stores):
    expected = [random_walk(make(), VOCABULARY, seed) for seed in range(6)]
    for seed, share in enumerate([30, 100, 300, 1000, 3000, 10_000]):
        TermStore.retire()
        constraint = make()
        constraint.compile(VOCABULARY)._linked.current[1].limit(10**7, share, 2**30)
        assert random_walk(constraint, VOCABULARY, seed) == expected[seed]
    assert len(own_stores) >= 2


@pytest.mark.parametrize("make", MAKERS)
def test_work_that_stops_anywhere_leaves_the_caches_whole(make, monkeypatch):
    def in_small_steps(call, *arguments):
        for work in range(0, 10**7, 7):
            try:
                with kernel.WorkLimits(work + work * work // 500):
                    return call(*arguments)
            except kernel.TooComplex:
                stops.append(work)
        raise AssertionError("it never ends")

    reference, stops = make().compile(VOCABULARY).matcher(), []
    text = random_walk(make(), VOCABULARY, 3).encode()[:80]
    TermStore.retire()
    for power in range(20, 120):
        with monkeypatch.context() as patch:
            patch.setattr(term_store, "WORK_ALLOWANCE", int(1.1**power))
            try:
                make().compile(VOCABULARY)
            except localgen.ConstraintError:
                stops.append(power)
    matcher = make().compile(VOCABULARY).matcher()
    for byte in text:
        in_small_steps(matcher._state.fill_mask, np.zeros((len(VOCABULARY) + 31) // 32, np.uint32))
        assert in_small_steps(matcher._state.completion_tokens) == reference.completion()
        assert allowed(matcher, VOCABULARY).tolist() == allowed(reference, VOCABULARY).tolist()
        assert in_small_steps(matcher._state.advance, byte)
        reference.advance(byte)
    assert len(stops) > 50


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
def test_a_child_forked_in_the_middle_of_a_call_works():
    outcomes = run_apart("""
        import signal
        from localgen.constraints import term_store

        term_store.SHARE = 10**12  # So that the fork finds the shared store in use.
        vocabulary = localgen.Vocabulary([b"a", b"b", b""], [2])
        older, ambiguous = localgen.regex("ab+"), localgen.grammar(AMBIGUOUS)
        matcher = older.compile(vocabulary).matcher()
        matcher.advance(0)
        checkpoints = iter(range(10**9))
        held = Hold(lambda: next(checkpoints) > 2).during(lambda: ambiguous.accepts("a" * 9000))
        with held, vocabulary._index_lock():
            if (child := os.fork()) == 0:
                signal.alarm(60)
                newer = localgen.regex("b+a").compile(vocabulary).matcher()
                print(newer.completion(), matcher.completion(), older.accepts("abb"), ambiguous.accepts("aaa"))
                sys.stdout.flush()
                os._exit(0)
            print(os.waitpid(child, 0)[1])
        print(matcher.completion())
    """)
    assert outcomes == ["[1, 0] [1] True True", "0", "[1]"]


def test_a_program_can_end_while_a_daemon_thread_is_in_the_kernel():
    outcomes = run_apart("""
        import time

        class Lingers:
            def __del__(self, sleep=time.sleep):
                sleep(0.2)

        hold, sys.lingers = Hold(), Lingers()
        hold.released.set()

        def work():
            interruption.watchers.set((hold,))
            SLOW_WORK["parsing"]()

        threading.Thread(target=work, daemon=True).start()
        print(hold.reached.wait(60))
    """)
    assert outcomes == ["True"]
