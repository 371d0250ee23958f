"""Tries a folder from portable_wheels.py: installs it offline with an empty PATH, and generates.

Run it with a Python that has localgen and a llama.cpp compiled for this CPU, such as .venv's: that is the yardstick.
"""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path
from typing import Any

import llama_cpp

import localgen

NATIVE = {"LLAMA_CPP_LIB_PATH": str(Path(llama_cpp.__file__).with_name("lib"))}

JOB = """
import json, logging, sys, time
import localgen

path, threads, prompts, tokens = json.loads(sys.argv[1])
logging.basicConfig(level=logging.DEBUG)
with localgen.load(path, threads=threads, download=False) as model:
    logging.disable()
    for prompt in prompts:  # Only the last counts.
        began = time.process_time()
        result = model.generate(prompt, localgen.regex("[A-Za-z ,.]{40,4000}"), max_tokens=tokens, speculate=False)
    cpu = time.process_time() - began
assert not model.warnings, model.warnings
usage = result.usage
reading = (usage.prompt_tokens - usage.cached_tokens) / usage.first_token_seconds
figures = {"reading": reading, "writing": usage.tokens_per_second, "cpu": cpu}
print(json.dumps({"text": result.text, "products": model._scheduler.backend.products.name, **figures}))
"""
LONG_PROMPT = "The ferry left the harbour at dawn, with two carts and a goat on board. " * 15 + "Go on with the story."
FIGURES = {"reading": "prompt tokens a second", "writing": "answer tokens a second", "cpu": "CPU seconds"}


def install(folder: Path, environment: Path) -> Path:
    python = environment / ("Scripts" if sys.platform == "win32" else "bin") / "python"
    command = [python, "-m", "pip", "install", "--quiet", "--no-index", "--no-cache-dir", "--find-links", folder]
    bare = {"PATH": "", "PIP_CONFIG_FILE": os.devnull, "SYSTEMROOT": os.environ.get("SYSTEMROOT", "")}
    began = time.perf_counter()
    venv.create(environment, with_pip=True)
    made = time.perf_counter()
    subprocess.run([*command, "localgen"], env=bare, check=True)
    print(f"{made - began:.1f} s to make an environment, {time.perf_counter() - made:.1f} s to install", flush=True)
    return python


def generate(python: list[Any], job: list[Any], environment: dict[str, str]) -> dict[str, Any]:
    command = [*python, "-I", "-c", JOB, json.dumps(job)]
    environment = os.environ | environment | {"LOCALGEN_PROMPT_CACHE": "0"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{done.stderr[-2000:]}\ngenerating ended with status {done.returncode}")
    variant = re.search(r"loaded CPU backend from .*ggml-cpu-([\w.]+)\.", done.stderr)
    return {**json.loads(done.stdout), "variant": variant and variant[1]}


def compare_speed(python: Path, model: str, threads: int | None, count: int) -> None:
    """The same Python code runs on both builds of llama.cpp, by turns."""
    job = [model, threads, ["Hi.", LONG_PROMPT], 48]
    rounds = [(generate([python], job, {}), generate([python], job, NATIVE)) for _ in range(count)]
    portable, native = zip(*rounds, strict=True)
    if native[0]["variant"]:
        sys.exit(f"{sys.executable} has a portable llama.cpp too, so there is nothing to compare with")
    builds = f"variant {portable[0]['variant']}, products {portable[0]['products']}"
    print(f"{builds}; the median of {count} rounds, and their range")
    for figure, unit in FIGURES.items():
        ours, theirs = ([run[figure] for run in runs] for runs in (portable, native))
        ratios = [one / other for one, other in zip(ours, theirs, strict=True)]
        print(f"{unit}: portable {summary(ours)}, native {summary(theirs)}, ratio {summary(ratios)}")


def summary(values: list[float]) -> str:
    return f"{statistics.median(values):.2f} ({min(values):.2f} to {max(values):.2f})"


def emulate(python: Path, model: str, cpu: str) -> None:
    job = [model, 1, ["What is the capital of France?"], 12]
    os.environ.pop("OPENBLAS_CORETYPE", None)  # It would hold NumPy to the real CPU's instructions.
    answer = generate(["qemu-x86_64", "-cpu", cpu, python], job, {})
    print(f"{cpu}: variant {answer['variant']}, products {answer['products']}, wrote {answer['text']!r}", flush=True)
    if "Paris" not in answer["text"]:
        sys.exit("the answer is wrong")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", help="by default, the default model")
    parser.add_argument("--threads", type=int, help="on a busy machine, take 1 and go by the CPU seconds")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--emulate", nargs="+", metavar="CPU", help="instead of timing, run on qemu's Nehalem, say")
    arguments = parser.parse_args()
    if arguments.emulate and not shutil.which("qemu-x86_64"):
        sys.exit("--emulate needs qemu-x86_64, from the package qemu-user")
    model = str(localgen.models.path(arguments.model))
    with tempfile.TemporaryDirectory() as scratch:
        python = install(arguments.folder, Path(scratch))
        for cpu in arguments.emulate or ():
            emulate(python, model, cpu)
        if not arguments.emulate:
            compare_speed(python, model, arguments.threads, arguments.rounds)


if __name__ == "__main__":
    main()
