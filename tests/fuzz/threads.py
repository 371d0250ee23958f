"""Threads that share constraints, stores and forks of matchers get the answers that one thread gets.

python -m tests.fuzz.threads [--runs N] [--seed S]
scripts/sanitize.sh --threads runs this under ThreadSanitizer.
"""

import argparse
import collections
import contextlib
import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from unittest import mock

import localgen
from localgen.constraints import term_store
from localgen.kernel import interruption
from tests.constraints import oracles
from tests.constraints.hard import AMBIGUOUS, EXPLOSIVE
from tests.fuzz.random_schemas import random_schema

THREADS = 4
VOCABULARY = oracles.byte_vocabulary(*oracles.JSON_WORDS)
_SET = {"type": "array", "uniqueItems": True}


def _subjects(rng):
    """How to make each constraint, and a text to check. Only a call of some milliseconds lets other threads run."""
    records = [{"name": f"n{n}", "tags": [n, 0.5]} for n in range(rng.randint(50, 200))]
    return [
        (partial(localgen.json_schema, {"anyOf": [random_schema(rng), {"type": "null"}]}), "null"),
        (partial(localgen.json_schema, _SET), json.dumps(records)),
        (partial(localgen.json_schema, _SET | {"items": {"type": "integer"}, "minItems": 100}), "[1, 1]"),
        (partial(localgen.grammar, AMBIGUOUS), "a" * rng.randint(50, 100)),
        (partial(localgen.regex, "a?b?" * rng.randint(50, 100)), "ab" * 60),
        (partial(localgen.regex, f"(?![ab]*a[ab]{{{rng.randint(6, 9)}}}$)[ab]*"), "ab" * 30),
    ]


def _answer(make, text, seed, handed_on):
    try:
        constraint = make()
    except localgen.ConstraintError as error:
        return str(error)
    if seed % 2:
        return constraint.explain(text)

    def hand_on(matcher, tokens, written):
        handed_on.append((matcher.fork(), tokens.tolist(), matcher.location))
        with contextlib.suppress(IndexError):
            fork, expected, location = handed_on.popleft()  # Often another thread's, whose original goes on.
            assert oracles.allowed(fork, VOCABULARY).tolist() == expected and fork.location == location
            fork.advance(expected[-1])

    return oracles.random_walk(constraint, VOCABULARY, seed, 8, hand_on)


def _cancelled_work(constraint):
    cancel = threading.Event()
    cancel.set()
    for work in (partial(constraint.accepts, "a" * 9000), partial(localgen.json_schema, EXPLOSIVE)):
        with interruption.ended_by(cancel):
            work()


def share(seed):
    rng = random.Random(seed)
    subjects = _subjects(rng)
    questions = [(number, rng.randrange(1000)) for number in range(len(subjects)) for _ in range(2)]
    rng.shuffle(questions)
    expected = [_answer(*subjects[number], asked, collections.deque()) for number, asked in questions]

    term_store.TermStore.retire()
    limits = {"SHARE": rng.choice((30_000, term_store.SHARE)), "MACHINE_BYTES": rng.choice((2**16, 2**25))}
    with mock.patch.multiple(term_store, **limits), ThreadPoolExecutor(THREADS) as pool:
        for number, (make, text) in enumerate(subjects[1:-1], 1):  # Each thread compiles the other two itself.
            subjects[number] = mock.Mock(return_value=make()), text
        handed_on = collections.deque()
        cancelled = pool.submit(_cancelled_work, subjects[3][0]())
        answers = [pool.submit(_answer, *subjects[number], asked, handed_on) for number, asked in questions]
        assert [answer.result() for answer in answers] == expected
        cancelled.result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for seed in range(options.seed, options.seed + options.runs):
        print(f"seed {seed}", flush=True)
        share(seed)


if __name__ == "__main__":
    main()
