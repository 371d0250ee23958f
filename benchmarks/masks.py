"""Mask times on MaskBench, beside llguidance and XGrammar.

python benchmarks/masks.py [--every 4] [--vocabulary llama-bpe] [--any-order] [--xgrammar] [--isolated]
"""

import argparse
import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from corpus import FOLDER, Case, maskbench
from mask_engines import Llguidance, Localgen, Run, Tokens, Xgrammar

from localgen.constraints.term_store import TermStore


@dataclass
class Times:
    """In microseconds."""

    first_mask: list[float] = field(default_factory=list)
    cold: list[float] = field(default_factory=list)
    warm: list[float] = field(default_factory=list)

    def figures(self) -> dict[str, float]:
        return {
            "compile + first mask, median": float(np.median(self.first_mask)),
            "compile + first mask, p99": float(np.percentile(self.first_mask, 99)),
            "cold step, mean": float(np.mean(self.cold)),
            "cold step, p99": float(np.percentile(self.cold, 99)),
            "warm step, mean": float(np.mean(self.warm)),
        }


def follow(run: Run, tokens: Tokens, instance: list[int], steps: list[float]) -> bool:
    """Whether every token, and then the end token, is in the mask."""
    fill, advance = run
    for token in instance:
        began = time.perf_counter()
        fill()
        spent = time.perf_counter() - began
        if not tokens.allowed(token):
            steps.append(spent * 1e6)
            return False
        began = time.perf_counter()
        advance(token)
        steps.append((spent + time.perf_counter() - began) * 1e6)
    fill()
    return tokens.allowed(tokens.end)


def measure(engine: Any, tokens: Tokens, case: Case, instances: list[list[int]]) -> Times | None:
    """None if the engine refuses the schema or misjudges an instance."""
    times, began = Times(), time.perf_counter()
    try:
        start = engine.compile("json_schema", case.schema)
    except Exception:  # Each peer refuses in its own way.
        return None
    start()[0]()
    times.first_mask.append((time.perf_counter() - began) * 1e6)
    for steps in (times.cold, times.warm):
        for instance, (_, valid) in zip(instances, case.instances, strict=True):
            if follow(start(), tokens, instance, steps) != valid:
                return None
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=4, help="take every Nth schema")
    parser.add_argument("--vocabulary", default="llama-bpe", help="a name in the corpus, such as gemma-4")
    parser.add_argument("--any-order", action="store_true", help='use key_order="any"')
    parser.add_argument("--xgrammar", action="store_true", help="add XGrammar, which is slow to compile")
    parser.add_argument("--isolated", action="store_true", help="empty localgen's shared caches before each schema")
    options = parser.parse_args()

    tokens = Tokens(FOLDER / "vocab" / f"{options.vocabulary}.gguf")
    engines: dict[str, Any] = {
        "localgen": Localgen(tokens, "any" if options.any_order else "schema"),
        "llguidance": Llguidance(tokens),
    }
    if options.xgrammar:
        engines["XGrammar"] = Xgrammar(tokens)
    totals, passed, tried = {name: Times() for name in engines}, dict.fromkeys(engines, 0), 0
    for case in maskbench(options.every):
        if not case.instances:
            continue
        if options.isolated:
            TermStore.retire()
        tried += 1
        instances = [tokens.of(text) for text, _ in case.instances]
        results = {name: measure(engine, tokens, case, instances) for name, engine in engines.items()}
        for name, times in results.items():
            passed[name] += times is not None
            if times and all(results.values()):
                for part in ("first_mask", "cold", "warm"):
                    getattr(totals[name], part).extend(getattr(times, part))

    ours = totals["localgen"]
    print(f"{tried} schemas with instances; all engines pass {len(ours.first_mask)}, with {len(ours.cold)} steps")
    print(f"| µs | {' | '.join(engines)} | localgen / llguidance |\n|{'---|' * (len(engines) + 2)}")
    print(f"| schemas passed | {' | '.join(f'{count / tried:.1%}' for count in passed.values())} | |")
    figures = {name: times.figures() for name, times in totals.items()}
    for figure, value in figures["localgen"].items():
        cells = " | ".join(f"{each[figure]:,.1f}" for each in figures.values())
        print(f"| {figure} | {cells} | {value / figures['llguidance'][figure]:.2f} |")


if __name__ == "__main__":
    main()
