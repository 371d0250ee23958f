"""Uses large constraints, each in a process of its own and on a small stack, within bounds on time and memory.

python -m tests.fuzz.large [--runs N] [--seed S] [--only NAME] [--scale F] [--untimed]

A refusal is a fair outcome. A wrong verdict, another exception, a crash or passing a bound is a failure. Times are
processor times, so a busy machine changes little. Python's garbage collector, which nothing can interrupt, has a bound
of its own.
"""

import argparse
import gc
import math
import multiprocessing
import pickle
import random
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import localgen
from localgen.constraints import term_store
from localgen.kernel import interruption
from tests.constraints import oracles
from tests.fuzz.large_inputs import MAKERS

STACK_BYTES = 512 * 1024
MOST_BYTES = 2 * 2**30
MOST_SECONDS = 20  # For one use. A text to check gets more for its length.
SECONDS_FOR_CHARACTER = 1e-5
COLLECTOR_FACTOR = 4  # A collection may take so many times as long as a stretch with no checkpoint.
VOCABULARY = oracles.byte_vocabulary(*oracles.JSON_WORDS, "a" * 1024, "[" * 1024)


class Watch:
    """Times each use of a constraint, and the longest stretch of it with no checkpoint."""

    def __init__(self, seconds, deafness):
        self.seconds, self.deafness = seconds, deafness
        self.notes, self.faults = [], []
        self._collecting_since = self._collected = self._longest_collection = 0.0

    def time_collection(self, phase, info):
        if phase == "start":
            self._collecting_since = time.thread_time()
        else:
            self._collected += (seconds := time.thread_time() - self._collecting_since)
            self._longest_collection = max(self._longest_collection, seconds)

    def __call__(self):
        now, caller = time.thread_time(), sys._getframe(2)
        place = f"{Path(caller.f_code.co_filename).name}:{caller.f_lineno}"
        self._longest = max(self._longest, (now - self._last - self._collected, self._place, place))
        self._last, self._place, self._collected = now, place, 0.0
        if now - self._began > self.seconds:
            raise TimeoutError

    def use(self, name, action):
        """None for a refusal."""
        self._began = self._last = time.thread_time()
        self._longest, self._place, result = (0, "", ""), "the start", None
        self._collected = self._longest_collection = 0.0
        watched = interruption.watchers.set((self,))
        try:
            try:
                result = action()
            except localgen.LocalgenError as error:
                self.notes.append(f"{name} refused ({error!s:.50})")
            self()
        except TimeoutError:
            self.faults.append(f"{name} took over {self.seconds:.0f} s")
        finally:
            interruption.watchers.reset(watched)
        if self._longest[0] > self.deafness:
            self.faults.append("{} could not be cancelled for {:.2f} s, from {} to {}".format(name, *self._longest))
        if self._longest_collection > self.deafness:
            is_fault = self._longest_collection > COLLECTOR_FACTOR * self.deafness
            (self.faults if is_fault else self.notes).append(f"a collection of {self._longest_collection:.2f} s")
        if self._last - self._began > 1:
            self.notes.append(f"{name} {self._last - self._began:.0f} s")
        return result

    def check(self, name, claim):
        if self.use(name, claim) is False:
            self.faults.append(f"{name} is wrong")


def _walk(constraint, seed):
    matcher, rng = constraint.compile(VOCABULARY).matcher(), random.Random(seed)
    for _ in range(8):
        matcher.advance(int(rng.choice(oracles.allowed(matcher, VOCABULARY))))
        assert isinstance(matcher.location, str) and isinstance(matcher.forced_bytes(), bytes)
    return matcher.completion()


def _try_all(case, watch, seed):
    if not (constraint := watch.use("compiling", case.make)):
        return
    watch.use("warnings", lambda: constraint.warnings)
    watch.check("accepts", lambda: constraint.accepts(case.text))
    watch.use("a walk", lambda: _walk(constraint, seed))
    if (example := watch.use("example", constraint.example)) is not None:
        watch.check("checking the example", lambda: constraint.accepts(example))
    name, claim = random.Random(seed).choice(
        [
            ("explain", lambda: not constraint.explain(case.text + "z")),
            ("faults", lambda: bool(constraint.faults(case.text + "z"))),
            ("pickle", lambda: pickle.loads(pickle.dumps(constraint)).source == constraint.source),
            ("parse", lambda: constraint.parse(case.text) is not NotImplemented),
        ]
    )
    watch.check(name, claim)


def _run(name, seed, options):
    import resource

    case = MAKERS[name](random.Random(seed), options.scale)
    term_store.WORK_ALLOWANCE = int(term_store.WORK_ALLOWANCE * options.scale)
    term_store.STEP_ALLOWANCE = int(term_store.STEP_ALLOWANCE * options.scale)
    seconds = 1 + MOST_SECONDS * options.scale + len(case.text) * SECONDS_FOR_CHARACTER
    watch = Watch(math.inf, math.inf) if options.untimed else Watch(seconds, options.deafness)
    gc.callbacks.append(watch.time_collection)
    print(f"{name} {seed}: {case.summary:.160}", end=": ", flush=True)
    resource.setrlimit(resource.RLIMIT_CPU, (10 * MOST_SECONDS, 10 * MOST_SECONDS))
    resource.setrlimit(resource.RLIMIT_DATA, (2 * MOST_BYTES, 2 * MOST_BYTES))
    threading.stack_size(STACK_BYTES)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(_try_all, case, watch, seed).result()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    if peak > MOST_BYTES:
        watch.faults.append("it took too much memory")
    print(", ".join([*watch.notes, f"{peak >> 20} MiB"]), flush=True)
    sys.exit("; ".join(watch.faults) or 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=25)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=MAKERS)
    parser.add_argument("--scale", type=float, default=1, help="shrinks the largest sizes and the work limits")
    parser.add_argument("--deafness", type=float, default=0.25, help="the most seconds between two checkpoints")
    parser.add_argument("--untimed", action="store_true", help="judge no times")
    options = parser.parse_args()
    gc.freeze()  # Or each child pays for copying the pages that its first collection touches.
    failures = 0
    for seed in range(options.seed, options.seed + options.runs):
        for name in [options.only] if options.only else MAKERS:
            child = multiprocessing.get_context("fork").Process(target=_run, args=(name, seed, options))
            child.start()
            child.join()
            if child.exitcode:
                failures += 1
                print(f"FAILED with status {child.exitcode}: --only {name} --seed {seed} --runs 1", flush=True)
    raise SystemExit(f"{failures} failures" if failures else 0)


if __name__ == "__main__":
    main()
