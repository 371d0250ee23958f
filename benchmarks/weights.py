"""What each format of one model's weights gains in speed, and loses in accuracy against the first.

python benchmarks/weights.py MODEL MODEL ... [--part scores speed] [--answers FOLDER]
"""

import argparse
import contextlib
import json
import statistics
import time
from pathlib import Path
from typing import Any

from contenders import ask_localgen, own_process
from corpus import FOLDER
from end_to_end import orders, receipts
from tasks import ORDER, order_cases

import localgen
from localgen.evaluation import Evaluation, evaluate

LABELLED = FOLDER / "labelled"
EXAMPLES, SNIPS_ROWS, ORDER_ROWS = 8, 50, 60
ROUNDS = 5


def evaluations(model: localgen.Model, answers: Path | None) -> dict[str, list[Evaluation]]:
    """One list for each method."""

    def first_examples(task: Path) -> list[tuple[str, Any]]:
        rows = map(json.loads, (task / "examples.jsonl").read_bytes().splitlines()[:EXAMPLES])
        return [(row["text"], row["value"]) for row in rows]

    return {
        "classify": [evaluate(model, LABELLED / "banking-20", examples=[], resume=answers)],
        "extract": [
            evaluate(model, task, examples=first_examples(task), limit=SNIPS_ROWS, resume=answers)
            for task in sorted(LABELLED.glob("snips-*"))
        ],
        "generate": [evaluate(model, order_cases(ORDER_ROWS, 0), ORDER, method="generate", resume=answers)],
    }


def scores(names: list[str], threads: int, answers: Path | None) -> None:
    print("| Model | MB | classify | extract | generate | Mean | Lowest p against the first |\n" + "|---" * 7 + "|")
    first: list[Evaluation] = []
    for name in names:
        with localgen.load(name, threads=threads) as model:
            found, size = evaluations(model, answers), model.path.stat().st_size
        each = [task for tasks in found.values() for task in tasks]
        first = first or each
        means = [100 * statistics.mean(task.score for task in tasks) for tasks in found.values()]
        cells = [f"{mean:.1f}" for mean in (*means, statistics.mean(means))]
        chance = min(task.p_value(other) for task, other in zip(each, first, strict=True))
        print(f"| {name} | {size / 1e6:.0f} | {' | '.join(cells)} | {chance:.3f} |", flush=True)


def speed(names: list[str], threads: int) -> None:
    """Medians of interleaved rounds. The first round only caches the system prompts."""
    times: dict[tuple[str, str], list[float]] = {}
    with contextlib.ExitStack() as stack:
        paths = {name: str(localgen.models.path(name)) for name in names}
        askers = {name: stack.enter_context(own_process("localgen", paths[name], threads)) for name in names}
        for seed in range(1 + ROUNDS):
            for make, count in ((orders, 4), (receipts, 1)):
                for name, asker in askers.items():
                    began = time.perf_counter()
                    asker(ask_localgen)(make(count, seed)[0])
                    times.setdefault((name, make.__name__), []).append((time.perf_counter() - began) / count)
    print("\n| Model | An order, ms | A receipt, ms |\n|---|---|---|")
    for name in names:
        cells = [f"{1000 * statistics.median(times[name, kind][1:]):,.0f}" for kind in ("orders", "receipts")]
        print(f"| {name} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--part", nargs="+", choices=("scores", "speed"), default=("scores", "speed"))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--answers", type=Path, help="Keeps the answers, to resume. Empty it after a change of code.")
    arguments = parser.parse_args()
    if "scores" in arguments.part:
        scores(arguments.models, arguments.threads, arguments.answers)
    if "speed" in arguments.part:
        speed(arguments.models, arguments.threads)


if __name__ == "__main__":
    main()
