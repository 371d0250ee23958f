"""Constraints that take seconds, and the means to hold a thread in the middle of one."""

import contextlib
import threading

import localgen
from localgen.kernel import interruption

EXPLOSIVE = {"type": "string", "pattern": "^(a|b)*a(a|b){24}$", "not": {"pattern": "a(a|b){23}$"}}
MANY_CASES = {"patternProperties": {f"x{n}y": {"minLength": n} for n in range(40)}}
AMBIGUOUS = 'root ::= root root root | "a"'

SLOW_WORK = {
    "compiling in the kernel": lambda: localgen.json_schema(EXPLOSIVE),
    "compiling in Python": lambda: localgen.json_schema(MANY_CASES),
    "reading a grammar": lambda: localgen.grammar("root ::= " + "a " * 999_000),
    "reading a wide schema": lambda: localgen.json_schema({"prefixItems": [{"minimum": n} for n in range(99_000)]}),
    "reading a long line": lambda: localgen.json_schema(", ".join(f"p{n} int" for n in range(99_000))),
    "parsing": lambda: localgen.grammar(AMBIGUOUS).accepts("a" * 9000),
    "deriving": lambda: localgen.regex("a?b?" * 3000).accepts("ab" * 5000),
}


class Hold:
    """As a watcher, it stops long work at a checkpoint where `when()` holds, until it is released."""

    def __init__(self, when=lambda: True):
        self.when, self.reached, self.released = when, threading.Event(), threading.Event()

    def __call__(self):
        if self.when():
            self.reached.set()
            assert self.released.wait(60)

    @contextlib.contextmanager
    def during(self, work):
        """The block runs while another thread is held in `work`, which is cancelled afterwards."""

        def run():
            interruption.watchers.set((self,))
            with interruption.ended_by(self.released):
                work()

        thread = threading.Thread(target=run)
        thread.start()
        try:
            assert self.reached.wait(60)
            yield
            assert thread.is_alive()
        finally:
            self.released.set()
            thread.join()
