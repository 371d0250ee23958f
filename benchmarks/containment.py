"""What a hard constraint does to the rest of the process.

python benchmarks/containment.py [--only WORDS] [--model NAME]

While each runs on one thread, another compiles and matches small constraints, or with --model also asks new questions.
Each then runs again three times, and is cancelled after a quarter, a half and three quarters of its time.
"""

import argparse
import contextlib
import functools
import gc
import itertools
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import psutil

import localgen
from localgen import grammar, json_schema, regex

NESTED_SETS = functools.reduce(
    lambda items, _: {"type": "array", "uniqueItems": True, "minItems": 1, "items": items},
    range(20),
    dict[str, object](type="integer"),
)
HARD: dict[str, Callable[[], object]] = {
    "A negated pattern with an exponential DFA": lambda: json_schema(
        {"type": "string", "pattern": "^(a|b)*a(a|b){24}$", "not": {"pattern": "a(a|b){23}$"}}
    ),
    "40 overlapping patternProperties": lambda: json_schema(
        {"patternProperties": {f"x{n}y": {"minLength": n} for n in range(40)}}
    ),
    "A chain of 30,000 lookaheads": lambda: regex("(?=a)a?" * 30_000),
    "Sets nested 20 deep": lambda: json_schema(NESTED_SETS),
    "10,000 bounded numbers": lambda: json_schema({"properties": {f"p{n}": {"minimum": n} for n in range(10_000)}}),
    "An enum of 500,000": lambda: json_schema({"enum": [str(n * n) for n in range(500_000)]}),
    "Matching an ambiguous grammar": lambda: grammar('root ::= root root root | "a"').accepts("a" * 9000),
    "Matching 20,000 optional parts": lambda: regex("a?b?" * 10_000).accepts("ab" * 5000),
}


def attempt(work: Callable[[], object], cancel: threading.Event) -> tuple[str, float]:
    """The outcome, and when it came."""
    try:
        with localgen.cancellable(cancel):
            work()
    except localgen.ConstraintError as error:
        return "cancelled" if "cancelled" in str(error) else "refused", time.perf_counter()
    return "done", time.perf_counter()


def small_constraints() -> Iterator[object]:
    for number in itertools.count():
        yield json_schema({"properties": {"n": {"maximum": number % 100}}}).accepts('{"n": 0}')
        time.sleep(0.002)


def answers(model: localgen.Model) -> Iterator[object]:
    for number in itertools.count():
        yield model.generate(f"{number} sheep stood by the river, and one went home. How many stayed?", regex("[0-9]"))


def longest_pause(steps: Iterator[object], is_over: Callable[[], bool]) -> float:
    longest, last = 0.0, time.perf_counter()
    while not is_over():
        next(steps)
        longest, last = max(longest, time.perf_counter() - last), time.perf_counter()
    return longest


def cancel_latency(pool: ThreadPoolExecutor, work: Callable[[], object], delay: float) -> float:
    """Counted from when the cancel was due, so a thread that keeps the GIL cannot hide it."""
    cancel, due = threading.Event(), time.perf_counter() + delay
    running = pool.submit(attempt, work, cancel)
    time.sleep(delay)
    cancel.set()
    return max(running.result()[1] - due, 0.0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="words in the name of a row")
    parser.add_argument("--model", help="also measure the pauses of calls on this model")
    options = parser.parse_args()

    with contextlib.ExitStack() as stack:
        pool, others = stack.enter_context(ThreadPoolExecutor(2)), [small_constraints()]
        if options.model:
            others.append(answers(stack.enter_context(localgen.load(options.model, threads=1))))
        steps = zip(*others, strict=True)
        next(steps)
        usual = longest_pause(steps, pool.submit(time.sleep, 1).done)
        print(f"With nothing beside them, the others' longest step takes {usual * 1e3:.0f} ms.")
        print("| | Outcome | Seconds | Longest pause of others, ms | Slowest cancel, ms | Memory kept, MiB |")
        print("|---|---|---|---|---|---|")
        for name, work in HARD.items():
            if options.only not in name:
                continue
            gc.collect()
            memory, began = psutil.Process().memory_info().rss, time.perf_counter()
            running = pool.submit(attempt, work, threading.Event())
            pause = longest_pause(steps, running.done)
            outcome, seconds = running.result()[0], running.result()[1] - began
            kept = max(psutil.Process().memory_info().rss - memory, 0) / 2**20
            latency = max(cancel_latency(pool, work, seconds * part) for part in (0.25, 0.5, 0.75))
            print(f"| {name} | {outcome} | {seconds:.1f} | {pause * 1e3:.0f} | {latency * 1e3:.0f} | {kept:.0f} |")


if __name__ == "__main__":
    main()
