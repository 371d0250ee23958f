"""Threads, cancellation, asyncio, memory and exit."""

import asyncio
import concurrent.futures
import gc
import logging
import shutil
import subprocess
import sys
import threading
import time

import pytest

import localgen
from localgen.runtime.context import Context
from localgen.runtime.passes import Outcome
from tests.answers import PERSON, check, never_end
from tests.platforms import posix_only

LONG = "word " * 3000


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def run_python(code, *arguments):
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.fixture
def passes(monkeypatch):
    """`started` is set once a pass begins. `outcomes` gets None for each that goes through, or else the reason."""

    class Passes:
        started, outcomes = threading.Event(), []

    forward = Context.forward

    def watched(self, runs):
        Passes.started.set()
        answer = forward(self, runs)
        Passes.outcomes.append(answer if isinstance(answer, Outcome) else None)
        return answer

    monkeypatch.setattr(Context, "forward", watched)
    return Passes


def test_four_threads_share_a_model_while_a_fifth_prints(tiny_path, capfd):
    with localgen.load(tiny_path, threads=1) as model, concurrent.futures.ThreadPoolExecutor(5) as pool:
        printer = pool.submit(lambda: [print(number) or time.sleep(0.001) for number in range(50)])
        results = list(pool.map(lambda number: model.generate(f"call {number}.", PERSON), range(40)))
        printer.result()
    for number, result in enumerate(results):
        check(result, PERSON)
        assert f"call {number}." in result.prompt
    assert capfd.readouterr() == ("".join(f"{number}\n" for number in range(50)), "")


def test_close_in_the_middle_of_a_run(model_path, passes):
    model = localgen.load(model_path, threads=1, parallel=1)
    streams = [model.stream(LONG), model.stream("Waiting its turn")]
    passes.started.wait()
    model.close()
    assert [stream.result.finish_reason for stream in streams] == ["cancelled"] * 2
    assert model.closed and not model.loaded
    with pytest.raises(localgen.ModelError, match="closed"):
        model.generate("Hi")
    model.close()


def test_cancel_interrupts_the_pass_that_reads_a_long_prompt(model, passes):
    cancel = threading.Event()
    threading.Thread(target=lambda: passes.started.wait() and cancel.set()).start()
    result = model.generate(LONG, cancel=cancel)
    assert (result.finish_reason, result.text, result.value) == ("cancelled", "", None)
    assert model.generate("Ada Lovelace is 36 years old.", PERSON).value == {"name": "Ada Lovelace", "age": 36}
    assert passes.outcomes[0] is Outcome.ABORTED


def test_cancelling_one_call_leaves_the_others_right(model, passes):
    with model.stream("other " + LONG) as unwanted:
        wanted = model.stream("Ada Lovelace is 36 years old.", PERSON)
        passes.started.wait()
    assert unwanted.result.finish_reason == "cancelled"
    assert wanted.result.value == {"name": "Ada Lovelace", "age": 36}


def test_every_kind_of_call_can_be_cancelled(tiny):
    cancel = threading.Event()
    cancel.set()
    assert tiny.beam_search("", PERSON, cancel=cancel)[0].finish_reason == "cancelled"
    assert tiny.samples("", PERSON, count=2, cancel=cancel)[1].finish_reason == "cancelled"
    assert list(tiny.stream("", PERSON, cancel=cancel)) == []
    with pytest.raises(localgen.GenerationError, match="cancelled"):
        tiny.classify("", ["a", "b"], cancel=cancel)


def test_a_cancelled_batch_prepares_no_more_prompts(tiny):
    cancel = threading.Event()
    cancel.set()
    results = tiny.generate_many(["Hi"] * 100, PERSON, cancel=cancel)
    assert [result.finish_reason for result in results] == ["cancelled"] * 100
    assert sum(result.usage.prompt_tokens > 0 for result in results) == 1
    samples = tiny.samples("Hi", PERSON, count=3, seed=7, cancel=cancel)
    assert [(sample.seed, sample.usage.prompt_tokens) for sample in samples] == [(7, 0), (8, 0), (9, 0)]


def test_a_task_cancelled_between_two_events_cancels_its_stream(model):
    async def read(stream, begun):
        async for _ in stream:
            begun.set()
            await asyncio.sleep(60)

    async def main():
        stream, begun = model.stream("Count.", logit_bias=never_end(model), max_tokens=200), asyncio.Event()
        task = asyncio.create_task(read(stream, begun))
        await begun.wait()
        task.cancel()
        assert (await stream).finish_reason == "cancelled"

    asyncio.run(main())


def test_a_dropped_stream_stops(model, passes):
    for _ in model.stream("Count.", logit_bias=never_end(model), max_tokens=500):
        break
    model.generate("Hi", max_tokens=1, deterministic=True)  # It waits until nothing else runs.
    assert len(passes.outcomes) < 50


def test_asyncio_awaits_iterates_and_cancels(model, tiny):
    async def main():
        results = await asyncio.gather(*(tiny.stream(f"call {number}", PERSON) for number in range(3)))
        async with tiny.stream("", PERSON) as stream:
            events = [event async for event in stream]
        assert events[-1].partial == (await stream).value
        for result in results:
            check(result, PERSON)

        slow = model.stream("async " + LONG)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(slow, 0.05)
        assert slow.result.finish_reason == "cancelled"

        cancel = threading.Event()
        asyncio.get_running_loop().call_later(0.05, cancel.set)
        assert (await model.stream("event " + LONG, cancel=cancel)).finish_reason == "cancelled"

    asyncio.run(main())


def test_the_gil_is_free_while_the_model_computes(model, passes):
    with model.stream("gil " + LONG):
        passes.started.wait()
        time.sleep(0.01)
        assert passes.outcomes == []  # This thread runs, and the first pass has not returned.


def test_loading_reports_progress_on_the_callers_thread_and_can_be_cancelled(model_path, caplog):
    reports = []
    with caplog.at_level(logging.DEBUG, "localgen.llama"):
        localgen.load(model_path, progress=lambda p: reports.append((p, threading.current_thread()))).close()
    assert {(progress.stage, thread) for progress, thread in reports} == {("load", threading.current_thread())}
    done = [progress.done for progress, _ in reports]
    assert done == sorted(set(done)) and (done[0], done[-1]) == (0, model_path.stat().st_size)
    assert "llama_model_loader" in caplog.text

    threads, cancel = threading.active_count(), threading.Event()
    with pytest.raises(localgen.ModelError, match="cancelled"):
        localgen.load(model_path, progress=lambda _: cancel.set(), cancel=cancel)
    with pytest.raises(ZeroDivisionError):
        localgen.load(model_path, progress=lambda _: 1 / 0)
    eventually(lambda: threading.active_count() <= threads)


@pytest.mark.parametrize(
    "option",
    [{"threads": 0}, {"context": "big"}, {"parallel": 300}, {"idle_timeout": 0}, {"progress": True}, {"cancel": True}],
)
def test_bad_load_options_are_refused(tiny_path, option):
    with pytest.raises(localgen.ModelError, match=next(iter(option))):
        localgen.load(tiny_path, **option)


def test_an_idle_model_is_unloaded_and_comes_back(tiny_path, tmp_path):
    path = shutil.copy(tiny_path, tmp_path / "copy.gguf")
    with localgen.load(path, threads=1, idle_timeout=0.05) as model:
        first = model.generate("Hi", PERSON)
        eventually(lambda: not model.loaded)
        assert model.generate("Hi", PERSON).text == first.text
        model.unload()
        assert not model.loaded
        path.unlink()
        with pytest.raises(localgen.ModelError, match="cannot read"):
            model.generate("Hi")


def test_a_forgotten_model_is_freed_but_not_under_its_stream(tiny_path):
    threads = threading.active_count()
    stream = localgen.load(tiny_path, threads=1).stream("Hi", PERSON)
    gc.collect()
    check(stream.result, PERSON)
    del stream
    gc.collect()
    eventually(lambda: threading.active_count() <= threads)


@pytest.mark.parametrize(
    "last_line", ["", "next(stream := model.stream('Hi'))", "stream = model.stream('word ' * 3000)"]
)
def test_exit_with_things_left_open_is_clean(model_path, last_line):
    code = f"import localgen, sys\nmodel = localgen.load(sys.argv[1], threads=1)\n{last_line}"
    assert run_python(code, model_path) == ""


@posix_only
def test_the_process_is_left_as_it_was_found(tiny_path):
    code = """
import llama_cpp, os, psutil, signal, sys  # Importing llama_cpp opens the null device twice.
def state():
    return [signal.getsignal(number) for number in signal.valid_signals()], psutil.Process().num_fds()
before, sys.stdout, sys.stderr = state(), None, None
import localgen
with localgen.load(sys.argv[1]) as model:
    model.generate("Hi", localgen.json_object(), max_tokens=9)
os._exit(state() != before)
"""
    assert run_python(code, tiny_path) == ""


@posix_only
def test_a_forked_child_gets_an_error_rather_than_a_hang(tiny_path):
    code = """
import localgen, os, sys, warnings
warnings.simplefilter("ignore")
model = localgen.load(sys.argv[1], threads=1)
if os.fork():
    os.wait()
else:
    try:
        model.generate("Hi")
    except localgen.ModelError as error:
        print(error)
"""
    assert "after a fork" in run_python(code, tiny_path)


def test_fifty_loads_leak_nothing(tiny_path):
    code = """
import gc, localgen, psutil, sys, weakref
for number in range(50):
    with localgen.load(sys.argv[1], threads=1, context=8192) as model:
        model.generate("a", localgen.choice(["b", "c"]), raw=True)
    vocabulary, model = weakref.ref(model.vocabulary), None
    gc.collect()
    assert vocabulary() is None
    process = psutil.Process()
    print(process.memory_info().rss, process.num_threads())
"""
    lines = [tuple(map(int, line.split())) for line in run_python(code, tiny_path).splitlines()]
    for column, slack in enumerate([3e6, 0]):
        assert min(line[column] for line in lines[-10:]) <= max(line[column] for line in lines[5:15]) + slack
