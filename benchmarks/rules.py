"""What each rule of `extract` gains: F1 as it is, and with one rule changed. No test row is used.

python benchmarks/rules.py [--model NAME] [--rows N] [--kind fields lists long]
"""

import argparse
import contextlib
import json
import random
import time
from collections.abc import Iterator
from typing import Any
from unittest.mock import patch

from accuracy import LABELLED
from extraction_cases import FIELDS, ITEMS, Case, score

import localgen
from localgen.extraction import cues, windows
from localgen.extraction.asking import asker, checking, demonstrations, merging, thresholds

REQUESTS = ("requests-de", "requests-zh", "requests-ar")
_NO_SECOND_OPINION = patch.object(checking.NameCheck, "_is_in_doubt", return_value=False)
CHANGES: dict[str, dict[str, Any]] = {
    "fields": {
        "no solved texts": patch.object(demonstrations, "demonstrations", return_value=[]),
        "no second opinion": _NO_SECOND_OPINION,
        "a bar of 0.1": patch.object(thresholds, "LEAST", 0.1),
        "words may be shared": patch.object(thresholds, "SURE", 0.0),
    },
    "lists": {
        "no second opinion": _NO_SECOND_OPINION,
        "no solved list": patch.object(demonstrations, "ITEMS", []),
        "no line asked again": patch.object(asker, "doubtful_lines", return_value=[]),
        "no lower bar in items": patch.object(thresholds, "LEAST_IF_REQUIRED", thresholds.LEAST),
        "misses end no list": patch.multiple(thresholds, MOST_MISSES=30, HOPELESS=0.0),
    },
    "long": {
        "place counts for nothing": patch.multiple(merging, _AT_THE_START=(0.75, 0.75), _LATER=(0.75, 0.75)),
        "near words count for nothing": patch.object(cues.Cues, "nearness", return_value=0.5),
        "windows of half the size": patch.object(windows, "WINDOW_TOKENS", windows.WINDOW_TOKENS // 2),
        "windows of twice the size": patch.object(windows, "WINDOW_TOKENS", windows.WINDOW_TOKENS * 2),
    },
}


def examples(task: str, rows: int) -> list[Case]:
    schema = json.loads((LABELLED / task / "task.json").read_text(encoding="utf-8"))["schema"]
    return [Case(schema, *each) for each in localgen.read_examples(LABELLED / task / "examples.jsonl")[:rows]]


def buried(rows: int) -> Iterator[Case]:
    """Short cases, each at a random place among 170 unrelated requests in German, Chinese and Arabic."""
    chance, others = random.Random(0), [each.text for task in REQUESTS for each in examples(task, 100)]
    for case in chance.sample(FIELDS, min(rows, len(FIELDS))):
        lines = chance.sample(others, 170)
        lines.insert(chance.randrange(len(lines)), f"\n{case.text}\n")
        yield case._replace(text="\n".join(lines))


def groups(kind: str, rows: int) -> dict[str, list[Case]]:
    if kind == "long":
        return {"buried": list(buried(rows))}
    if kind == "fields":
        return {task: examples(task, rows) for task in (*REQUESTS, "snips-book-restaurant")}
    return {"crossner-ai": examples("crossner-ai", rows), "recipes": examples("recipes", rows // 2), "cases": ITEMS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="granite-4.0-350m")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--rows", type=int, default=20)
    parser.add_argument("--kind", nargs="+", choices=CHANGES, default=list(CHANGES))
    arguments = parser.parse_args()
    for kind in arguments.kind:
        cases = groups(kind, arguments.rows)
        print(kind, *cases, "mean", "CPU seconds", sep=" | ")
        for name, change in {"as it is": contextlib.nullcontext(), **CHANGES[kind]}.items():
            # A model keeps what it has set up for a schema, so each change gets its own.
            with change, localgen.load(arguments.model, threads=arguments.threads) as model:
                start = time.process_time()
                scores = [score(model, each) for each in cases.values()]
                cells = (f"{each:.2f}" for each in (*scores, sum(scores) / len(scores)))
                print(name, *cells, round(time.process_time() - start), sep=" | ", flush=True)


if __name__ == "__main__":
    main()
