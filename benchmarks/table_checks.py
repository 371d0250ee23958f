"""How often the checks of lists warn of right answers, and of answers that were spoilt in one place. Needs no model.

python benchmarks/table_checks.py
"""

import json
import random
from collections import Counter
from collections.abc import Iterator
from typing import Any

import corpus
from table_cases import Case, cases
from table_topics import FINAL

import localgen
from localgen.extraction.checks.lists import list_warnings
from localgen.extraction.findings import Finding
from localgen.extraction.slots import Slot
from localgen.extraction.spans import Span
from localgen.extraction.tables.grids import grids_of
from localgen.values import ValueReader

Findings = dict[tuple[str | int, ...], Finding]
_NUMBER = Slot.of({"type": "number"})


def from_table(case: Case) -> Findings | None:
    """Every cell of the items, and the last total if there is one."""
    grids, cells = grids_of(localgen.Document(case.source), ValueReader)
    if len(grids) != 1:
        return None
    findings: Findings = {}
    for number, (row, texts) in enumerate(zip(grids[0].rows, grids[0].texts, strict=True)):
        for column, (span, text, kind) in enumerate(zip(row, texts, grids[0].kinds, strict=True)):
            value = cells.read(text, _NUMBER).json if kind == "number" else None
            if number < len(case.items) and text:
                findings["items", number, str(column)] = Finding(value or json.dumps(text), 1, span=span)
            elif value:
                findings["total",] = Finding(value, 1, span=span)
    return findings


def spoilt(findings: Findings, rng: random.Random) -> Iterator[tuple[str, Findings]]:
    count = 1 + max(int(path[1]) for path in findings if path[1:])
    with_total = " (with a total)" if ("total",) in findings else " (with none)"
    if count > 2:
        for name, lost in (
            ("the last item is lost", count - 1),
            ("an inner item is lost", rng.randrange(1, count - 1)),
        ):
            kept = {path: each for path, each in findings.items() if path[1:2] != (lost,)}
            yield name + with_total, {(p[0], p[1] - (p[1] > lost), p[2]) if p[1:] else p: f for p, f in kept.items()}
        if figures := [path for path, each in findings.items() if path[1:] and each.json[-1].isdigit()]:
            path = rng.choice(figures)
            yield (
                "any one figure is wrong",
                findings | {path: Finding("1" + findings[path].json.lstrip("-"), 1, span=findings[path].span)},
            )


def from_labels(text: str, value: dict[str, Any]) -> Findings:
    """Each label at its first place after the item before."""
    findings: Findings = {}
    for key, items in value.items():
        start = 0
        for number, item in enumerate(items if isinstance(items, list) else ()):
            parts = {(name,): each for name, each in item.items()} if isinstance(item, dict) else {(): item}
            places = {path: text.find(str(each), start) for path, each in parts.items() if each is not None}
            for path, place in places.items():
                span = Span(place, place + len(str(parts[path]))) if place >= 0 else None
                findings[key, number, *path] = Finding(json.dumps(parts[path]), 1, span=span)
                start = max(start, span.end if span else 0)
    return findings


def main() -> None:
    warned, seen, rng = Counter[str](), Counter[str](), random.Random(0)

    def check(name: str, findings: Findings, text: str) -> None:
        seen[name] += 1
        warned[name] += any(list_warnings(findings, text, ValueReader(text), {}))

    for case in cases(FINAL, 2027, 300):
        if len(case.items) <= 40 and (findings := from_table(case)):
            check("right: generated tables", findings, case.source)
            for name, wrong in spoilt(findings, rng):
                check(name, wrong, case.source)
    for task in ("receipt-items", "recipes", "crossner-ai"):
        path = corpus.FOLDER / "labelled" / task / "examples.jsonl"
        for row in map(json.loads, path.read_text(encoding="utf-8").splitlines() if path.exists() else ()):
            check(f"right: {task}", from_labels(row["text"], row["value"]), row["text"])
    for name in sorted(seen):
        print(f"{name}: {warned[name]} of {seen[name]} get a warning")


if __name__ == "__main__":
    main()
