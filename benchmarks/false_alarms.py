"""How often right answers carry a warning of their own, and how often wrong ones do, on the corpus's labelled tasks.

python benchmarks/false_alarms.py [--model NAME] [--rows N] [--task NAME ...] [--show]
"""

import argparse
import json
import random
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from corpus import FOLDER

import localgen

LABELLED = FOLDER / "labelled"
TASKS = ("snips-*", "crossner-*", "banking-20")
MAX_TOKENS = 256


class Verdict(NamedTuple):
    unit: str
    """Either "answers" or "fields"."""
    right: bool
    warned: bool


def plain(value: Any) -> Any:
    """As the corpus scores: without case, spaces and punctuation, and a list as a set."""
    if isinstance(value, list):
        return {plain(item) for item in value}
    return "" if value is None else "".join(filter(str.isalnum, str(value).casefold()))


def verdicts(result: localgen.Result[Any], label: Any) -> Iterator[Verdict]:
    """For each field of an object, and last for the whole. A warning about the whole answer falls on every field."""
    warnings = result.answer_warnings
    if not isinstance(label, dict):
        yield Verdict("answers", result.value == label, bool(warnings))
        return
    right = {key: plain(result.value.get(key)) == plain(member) for key, member in label.items()}
    for key in label:
        warned = any(warning.startswith((f"/{key}:", f"/{key}/", "the answer")) for warning in warnings)
        yield Verdict("fields", right[key], warned)
    yield Verdict("answers", all(right.values()), bool(warnings))


def measure(model: localgen.Model, name: str, count: int, seed: int, *, show: bool) -> Counter[Verdict]:
    task = json.loads((LABELLED / name / "task.json").read_text(encoding="utf-8"))
    rows = list(map(json.loads, (LABELLED / name / "test.jsonl").read_bytes().splitlines()))
    rows = random.Random(seed).sample(rows, min(count, len(rows)))
    constraint = localgen.json_schema(task["schema"]) if "schema" in task else localgen.choice(task["options"])
    texts = [row["text"] for row in rows]
    results = model.generate_many(texts, constraint, system=task["instructions"], max_tokens=MAX_TOKENS)
    counts: Counter[Verdict] = Counter()
    for row, result in zip(rows, results, strict=True):
        found = list(verdicts(result, row["value"]))
        counts.update(found)
        if show and any(verdict.right and verdict.warned for verdict in found):
            print(f"{name}: {result.text}", *result.answer_warnings, sep="\n    ")
    return counts


def table_row(name: str, counts: Counter[Verdict]) -> str:
    cells = []
    for unit in ("answers", "fields"):
        for right in (True, False):
            warned = counts[Verdict(unit, right, True)]
            total = warned + counts[Verdict(unit, right, False)]
            cells.append(f"{warned / total:.1%} ({warned} of {total})" if total else "")
    return f"| {name} | {' | '.join(cells)} |"


def main() -> None:
    names = [folder.name for pattern in TASKS for folder in sorted(LABELLED.glob(pattern))]
    if not names:
        raise SystemExit(f"there are no tasks in {LABELLED}; set LOCALGEN_CORPUS")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="granite-4.0-350m")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--rows", type=int, default=30, help="of each task")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--task", nargs="+", choices=names, default=names)
    parser.add_argument("--show", action="store_true", help="print each answer that has a false alarm")
    arguments = parser.parse_args()
    print("| With a warning | Right answers | Wrong answers | Right fields | Wrong fields |\n|---|---|---|---|---|")
    total: Counter[Verdict] = Counter()
    with localgen.load(arguments.model, threads=arguments.threads) as model:
        for name in arguments.task:
            counts = measure(model, name, arguments.rows, arguments.seed, show=arguments.show)
            print(table_row(name, counts), flush=True)
            total += counts
    print(table_row("all", total))


if __name__ == "__main__":
    main()
