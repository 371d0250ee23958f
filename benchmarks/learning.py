"""What examples teach: scores on the corpus's test rows, the time that it takes, and how that grows.

python benchmarks/learning.py [--model NAME] [--threads N] {scores [TASKS:EXAMPLES ...], teacher MODEL, growth}
"""

import argparse
import threading
import time
from collections.abc import Callable

import numpy as np
import psutil
from corpus import FOLDER
from tasks import ORDER, RECEIPT, order_cases, receipt_cases

import localgen
from localgen.evaluation import evaluate
from localgen.tasks import teaching

LABELLED = FOLDER / "labelled"
RUNS = (
    *("snips-*:8", "snips-*:20", "snips-*:100", "crossner-*:8", "crossner-*:100", "recipes:8", "recipes:50"),
    *("receipt-items:8", "receipt-items:50", "requests-de:100", "requests-ar:100", "requests-zh:100"),
    *("banking-20:200", "banking-77:770", "sentiment-id:100", "emotions:300"),
)


def row(*cells: object) -> None:
    print("", *(f"{each:.3g}" if isinstance(each, float) else each for each in cells), "", sep=" | ", flush=True)


def tasks(pattern: str) -> list[localgen.Task]:
    if not (folders := sorted(LABELLED.glob(pattern))):
        raise SystemExit(f"there is no task {pattern} in {LABELLED}; set LOCALGEN_CORPUS")
    return list(map(localgen.Task.load, folders))


def scores(model: localgen.Model, runs: list[str], rows: int | None) -> None:
    """From each task's first examples. Figures are means over the tasks, and times are the processor's."""
    row("Tasks", "Examples", "Rows", "Score", "Expected", "Seconds to learn", "ms a row")
    for pattern, count in (run.split(":") for run in runs):
        found, scored = [], 0
        for task in tasks(pattern):
            started = time.process_time()
            task = task.replace(examples=task.examples[: int(count)]).learn(model)
            learnt = time.process_time()
            run = evaluate(model, task, limit=rows)
            scored += (size := run.report()["rows"])
            found.append([run.score, task.fit.f1, learnt - started, 1000 * (time.process_time() - learnt) / size])
        row(pattern, count, scored, *np.mean(found, axis=0).tolist())


def taught(model: localgen.Model, teacher: localgen.Model, pattern: str, rows: int | None) -> None:
    """The teacher labels 60 of the examples' texts, and sees none of their values."""
    row("Task", "The teacher", "Taught by it")
    for number, task in enumerate(tasks(pattern), 1):
        texts, task = [localgen.Document(each.text) for each in task.examples], task.replace(examples=None)
        examples = [each for each in teaching.labelled(task, teacher, teaching.varied(texts, 60)) if each]
        pupil = evaluate(model, task.replace(examples=examples), limit=rows)
        row(number, evaluate(teacher, task, limit=rows).score, pupil.score)


def long_documents(count: int) -> list[tuple[str, object]]:
    """A receipt, and then the items of four more."""
    receipts = receipt_cases(5 * count, seed=0)
    items = ["\n".join(text.split("\n")[3:-2]) for text, _ in receipts]
    return [("\n\n".join([receipts[at][0], *items[at + 1 : at + 5]]), receipts[at][1]) for at in range(0, 5 * count, 5)]


def with_peak_memory(work: Callable[[], object]) -> tuple[object, int]:
    """The process's, with the model."""
    done, sizes = threading.Event(), []

    def watch() -> None:
        while not done.wait(0.05):
            sizes.append(psutil.Process().memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    result = work()
    done.set()
    return result, max(sizes, default=0)


def growth(model: localgen.Model, short: list[int], long: list[int]) -> None:
    row("Examples", "Characters", "Seconds", "MB at the most", "Held-out F1")
    jobs = [(ORDER, order_cases(count, seed=0)) for count in short] + [(RECEIPT, long_documents(each)) for each in long]
    for schema, examples in jobs:
        task, started = localgen.Task(schema, examples=examples), time.process_time()
        score, peak = with_peak_memory(lambda task=task: task.learn(model).fit.f1)
        row(len(examples), sum(len(text) for text, _ in examples), time.process_time() - started, peak >> 20, score)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="granite-4.0-350m")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--rows", type=int, help="The first so many test rows of each task.")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("scores").add_argument("runs", nargs="*", default=RUNS)
    (teacher := commands.add_parser("teacher")).add_argument("teacher")
    teacher.add_argument("--tasks", default="snips-*")
    (sizes := commands.add_parser("growth")).add_argument("--short", type=int, nargs="*", default=[100, 1000, 10_000])
    sizes.add_argument("--long", type=int, nargs="*", default=[20, 200])
    arguments = parser.parse_args()
    with localgen.load(arguments.model, threads=arguments.threads) as model:
        if arguments.command == "scores":
            scores(model, arguments.runs, arguments.rows)
        elif arguments.command == "growth":
            growth(model, arguments.short, arguments.long)
        else:
            with localgen.load(arguments.teacher, threads=arguments.threads) as larger:
                taught(model, larger, arguments.tasks, arguments.rows)


if __name__ == "__main__":
    main()
