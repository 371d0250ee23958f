"""Seconds from the start of a process to its first sampled token, and from a cancel to the return of the call.

python benchmarks/startup.py [--model NAME]
"""

import argparse
import compileall
import json
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable

from tasks import ORDER

import localgen

PRELUDE = """
import json, sys
path, threads, schema = sys.argv[1], int(sys.argv[2]), json.loads(sys.argv[3])
messages = [{"role": "system", "content": "Extract the order."}, {"role": "user", "content": "Two kettles for Omar."}]
"""
PROGRAMS = {
    "llama-cpp-python": """
import llama_cpp
llama = llama_cpp.Llama(path, n_ctx=4096, n_threads=threads, n_threads_batch=threads, verbose=False)
shape = {"type": "json_object", "schema": schema}
next(llama.create_chat_completion(messages, response_format=shape, temperature=0, stream=True))
print(flush=True)
""",
    # Forced tokens come before the prompt is read, so they do not count.
    "localgen": """
import localgen
model = localgen.load(path, threads=threads, gpu_layers=0)
next(event for event in model.stream(messages, schema, show_schema=False) if event.tokens[0].kind != "forced")
print(flush=True)
""",
}


def first_token(program: str, path: str, threads: int) -> float:
    command = [sys.executable, "-c", PRELUDE + program, path, str(threads), json.dumps(ORDER)]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        if not (process.stdout and process.stdout.readline()):
            raise SystemExit("the program gave no token")
        return time.perf_counter() - started


def after_cancel(call: Callable[[threading.Event], object], delay: float) -> float:
    cancel, moment = threading.Event(), []
    timer = threading.Timer(delay, lambda: (moment.append(time.perf_counter()), cancel.set()))
    timer.start()
    call(cancel)
    ended = time.perf_counter()
    timer.join()
    return max(ended - moment[0], 0.0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="smollm2-360m")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    path, threads = str(localgen.models.path(arguments.model)), arguments.threads
    compileall.compile_dir(localgen.__path__[0], quiet=1)  # As pip does for an installed package.
    times: dict[str, list[float]] = {}
    for _ in range(arguments.rounds):
        for name, program in PROGRAMS.items():
            times.setdefault(f"start to first token, {name}", []).append(first_token(program, path, threads))

    def load(cancel: threading.Event) -> None:
        try:
            localgen.load(path, cancel=cancel).close()
        except localgen.ModelError:
            if not cancel.is_set():
                raise

    with localgen.load(path, threads=threads) as model:

        def read(cancel: threading.Event) -> None:
            model.generate("word " * 3000, cancel=cancel)
            model.generate("a", raw=True, max_tokens=1)

        times["cancel in a 3,000-token prompt, plus a one-token call"] = [
            after_cancel(read, 0.2) for _ in range(arguments.rounds)
        ]
    times["cancel in a load"] = [after_cancel(load, 0.02 * (number + 1)) for number in range(arguments.rounds)]
    print("| | median, s | worst, s |\n|---|---|---|")
    for name, seconds in times.items():
        print(f"| {name} | {statistics.median(seconds):.2f} | {max(seconds):.2f} |")


if __name__ == "__main__":
    main()
