"""Seconds for `localgen run` with a long system prompt, before and after the prompt cache has it.

python benchmarks/second_run.py [--model NAME]
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from tasks import ORDER, order_cases, share_right

import localgen

SHOWN_ORDERS = 28  # About 2,000 tokens.


def run(flags: list[str], message: str, folder: str) -> tuple[float, Any]:
    command = [sys.executable, "-m", "localgen", "run", message, "--no-stdin", "--jsonl", "--prompt-cache", *flags]
    started = time.perf_counter()
    done = subprocess.run(command, env=os.environ | {"LOCALGEN_CACHE": folder}, stdout=subprocess.PIPE, check=True)
    return time.perf_counter() - started, json.loads(done.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="granite-4.0-350m")
    parser.add_argument("--threads", default="2")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    shown = [f"{text}\n{json.dumps(order)}" for text, order in order_cases(SHOWN_ORDERS, seed=0)]
    flags = ["--model", str(localgen.models.path(arguments.model)), "--threads", arguments.threads]
    flags += ["--schema", json.dumps(ORDER), "--system", "\n\n".join(["Extract the order, like this.", *shown])]
    times: dict[str, list[float]] = {"first": [], "second": []}
    for number in range(arguments.rounds):
        with tempfile.TemporaryDirectory() as folder:
            for name, (message, order) in zip(times, order_cases(2, seed=number + 1), strict=True):
                seconds, result = run(flags, message, folder)
                times[name].append(seconds)
                usage, right = result["usage"], share_right(result["value"], order)
                size = sum(path.stat().st_size for path in Path(folder, "prompts").iterdir()) / 1e6
                tokens = f"{usage['cached_tokens']} of {usage['prompt_tokens']} tokens cached"
                print(f"{name} run: {seconds:.2f} s, {tokens}, {right:.0%} of fields right, {size:.0f} MB on disk")
    first, second = map(statistics.median, times.values())
    print(f"medians: {first:.2f} s and {second:.2f} s, or {first / second:.1f} times as fast")


if __name__ == "__main__":
    main()
