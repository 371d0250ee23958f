"""Time to label a message of banking-77: `classify` with its examples, and llama-server with the labels in its prompt.

python benchmarks/classify_speed.py --llama-server PATH [--rows N]
"""

import argparse
import contextlib
import json
import statistics
import time
from collections.abc import Callable

from contenders import Workload, llama_server
from corpus import FOLDER
from end_to_end import SLOTS, SPECULATING

import localgen

TASK = FOLDER / "labelled" / "banking-77"
Labeller = Callable[[list[str]], list[str]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llama-server", required=True, help="a llama-server compiled for this CPU")
    parser.add_argument("--model", default="granite-4.0-350m")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rows", type=int, default=2 * SLOTS, help="in a round")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    task = json.loads((TASK / "task.json").read_bytes())
    rows = list(map(json.loads, (TASK / "test.jsonl").read_bytes().splitlines()))
    labels = task["options"]
    system = f"{task['instructions']} Answer with one of these, in quotes:\n" + "\n".join(labels)

    with contextlib.ExitStack() as stack:
        model = stack.enter_context(localgen.load(arguments.model, threads=arguments.threads, gpu_layers=0))
        options = {"examples": TASK / "examples.jsonl", "system": task["instructions"]}

        def server(slots: int, flags: list[str]) -> Labeller:
            ask = stack.enter_context(
                llama_server(arguments.llama_server, str(model.path), model.threads, slots, flags)
            )
            return lambda texts: [json.loads(each.text) for each in ask(Workload(system, texts, {"enum": labels}, 40))]

        labellers: dict[str, Labeller] = {
            "localgen": lambda texts: [result.text for result in model.classify_many(texts, labels, **options)],
            "llama-server": server(1, []),
            "llama-server, speculating": server(1, SPECULATING.split()),
            f"llama-server, {SLOTS} slots": server(SLOTS, []),
        }
        ready, times, right = {}, {name: list[float]() for name in labellers}, dict.fromkeys(labellers, 0)
        for name, label in labellers.items():
            began = time.perf_counter()
            label([row["text"] for row in rows[-SLOTS:]])
            ready[name] = time.perf_counter() - began
        for number in range(arguments.rounds):
            part = rows[number * arguments.rows :][: arguments.rows]
            for name, label in labellers.items():
                began = time.perf_counter()
                found = label([row["text"] for row in part])
                times[name].append((time.perf_counter() - began) / len(part))
                right[name] += sum(row["value"] == each for row, each in zip(part, found, strict=True))
    print(f"| | First {SLOTS} rows, s | Then a row, ms | Right, of {arguments.rows * arguments.rounds} |")
    print("|---" * 4 + "|")
    for name in labellers:
        print(f"| {name} | {ready[name]:.0f} | {1000 * statistics.median(times[name]):.0f} | {right[name]} |")


if __name__ == "__main__":
    main()
