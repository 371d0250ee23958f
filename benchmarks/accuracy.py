"""How often answers are right, with the defaults and with one of them changed.

python benchmarks/accuracy.py [--model NAME] [--cases N] [--task NAME ...]
"""

import argparse
import statistics
from typing import Any

from tasks import TASKS, Task, share_right

import localgen

# Variant -> options of json_schema, and options of generate_many.
VARIANTS: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "defaults": ({}, {}),
    "show_schema=False": ({}, {"show_schema": False}),
    "temperature=0.7": ({}, {"temperature": 0.7}),
    'whitespace="compact"': ({"whitespace": "compact"}, {}),
    'whitespace="indent"': ({"whitespace": "indent"}, {}),
    "think=True": ({}, {"think": True, "think_tokens": 100}),
}


def accuracy(model: localgen.Model, task: Task, variant: str, count: int) -> float | None:
    spelling, options = VARIANTS[variant]
    if spelling and task.kind != "json_schema":
        return None
    constraint, cases = task.constraint(**spelling), task.cases(count)
    limit = 100 + options.get("think_tokens", 0)
    streams = [
        model.stream(prompt, constraint, max_tokens=limit, seed=seed, **options)
        for seed, (prompt, _) in enumerate(cases)
    ]
    return statistics.mean(
        share_right(stream.result.value, case[1]) for stream, case in zip(streams, cases, strict=True)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="smollm2-360m")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--cases", type=int, default=24)
    parser.add_argument("--task", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--variant", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    arguments = parser.parse_args()
    print(f"| | {' | '.join(arguments.task)} |\n|---|{'---|' * len(arguments.task)}")
    with localgen.load(arguments.model, threads=arguments.threads) as model:
        for variant in arguments.variant:
            shares = [accuracy(model, TASKS[name], variant, arguments.cases) for name in arguments.task]
            cells = ["" if share is None else f"{share:.0%}" for share in shares]
            print(f"| {variant} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
