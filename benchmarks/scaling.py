"""How the engine's cost grows: with the length of the text, the size of a constraint, and the number of schemas.

python benchmarks/scaling.py
"""

import json
import random
import time
from collections.abc import Callable
from itertools import cycle, islice
from typing import Any

import numpy as np
import psutil
from corpus import FOLDER, maskbench
from mask_engines import Tokens

import localgen
from localgen import grammar, json_schema, regex

STRING = {"type": "string"}
WORDS = [f"word{number % 7}" for number in range(2500)]
KEYS = [f"key{number}" for number in range(1500)]


def array(items: Any, **keywords: Any) -> localgen.Constraint[Any]:
    return json_schema({"type": "array", "items": items, **keywords})


def long_texts(tokens: Tokens) -> None:
    cases: dict[str, tuple[localgen.Constraint[Any], Any]] = {
        "string, maxLength 100,000": (json_schema(STRING | {"maxLength": 100_000}), " ".join(WORDS)),
        "array, maxItems 100,000": (array(STRING, maxItems=100_000), WORDS),
        "object with free keys": (localgen.json_object(), dict.fromkeys(KEYS, 1)),
        "json.gbnf": (grammar(FOLDER / "gbnf" / "json.gbnf"), {"words": WORDS}),
    }
    print("| mean step, µs | tokens 50-250 | tokens 4,800-5,000 |\n|---|---|---|")
    for name, (constraint, value) in cases.items():
        matcher, steps = constraint.compile(tokens.vocabulary).matcher(), []
        for token in tokens.of(json.dumps(value))[:5000]:
            began = time.perf_counter()
            matcher.fill_mask(tokens.mask)
            matcher.advance(token)
            steps.append((time.perf_counter() - began) * 1e6)
        print(f"| {name} | {np.mean(steps[50:250]):,.0f} | {np.mean(steps[4800:5000]):,.0f} |")


def sets(tokens: Tokens) -> None:
    """Arrays of 500 distinct items. A step here also forks and finds the shortest ending, as generation does."""
    generator, integer = random.Random(0), {"type": "integer"}
    person = {"type": "object", "properties": {"name": STRING, "age": integer}, "required": ["name", "age"]}
    cases: dict[str, tuple[Any, list[Any]]] = {
        "strings": (STRING, KEYS[:500]),
        "integers": (integer, list(range(500))),
        "fractions": ({"type": "number"}, [generator.random() for _ in range(500)]),
        "objects": (person, [{"name": KEYS[n], "age": n % 90} for n in range(500)]),
        "sets of integers": (
            {"items": integer, "type": "array", "uniqueItems": True},
            [[0, n + 1] for n in range(500)],
        ),
        "integers from 0 to 999": (integer | {"minimum": 0, "maximum": 999}, generator.sample(range(1000), 500)),
    }
    print("\n| uniqueItems: mean step, µs | items 5-25 | items 480-500 | all 500, ms |\n|---|---|---|---|")
    for name, (items, values) in cases.items():
        automaton = array(items, uniqueItems=True).compile(tokens.vocabulary)
        text = tokens.of(json.dumps(values))
        matcher, steps = automaton.matcher(), []
        for token in text:
            began = time.thread_time()
            matcher.fill_mask(tokens.mask)
            matcher = matcher.fork()
            matcher.advance(token)
            matcher.completion_size()
            steps.append((time.thread_time() - began) * 1e6)
        a, b, c = (len(tokens.of(json.dumps(values[:count]))) for count in (5, 25, 480))
        print(f"| {name} | {np.mean(steps[a:b]):,.0f} | {np.mean(steps[c:]):,.0f} | {sum(steps) / 1e3:,.0f} |")


def first_mask(build: Callable[[], localgen.Constraint[Any]], tokens: Tokens) -> str:
    began, refused = time.perf_counter(), ""
    try:
        build().compile(tokens.vocabulary).matcher().fill_mask(tokens.mask)
    except localgen.ConstraintError:
        refused = " (refused)"
    return f"{(time.perf_counter() - began) * 1e3:,.1f}{refused}"


def large_constraints(tokens: Tokens) -> None:
    builders: dict[str, Callable[[int], localgen.Constraint[Any]]] = {
        "maxLength and maxItems": lambda n: array(STRING | {"maxLength": n}, maxItems=n),
        "enum": lambda n: json_schema({"enum": [f"sku-{i}" for i in range(n)]}),
        "properties": lambda n: json_schema({"type": "object", "properties": {f"p{i}": STRING for i in range(n)}}),
        "regex alternatives": lambda n: regex("|".join(f"sku-{i}" for i in range(n))),
        "grammar rules": lambda n: grammar(
            "\n".join(f'r{i} ::= "a" r{i + 1} | "b"' for i in range(n)) + f'\nr{n} ::= "c"', start="r0"
        ),
        "an exploding negation": lambda n: json_schema(STRING | {"not": {"pattern": f"a.{{{n}}}$"}}),
    }
    print("\n| compile + first mask, ms | 2,000 | 20,000 |\n|---|---|---|")
    for name, build in builders.items():
        print(
            f"| {name} | {' | '.join(first_mask(lambda n=n, build=build: build(n), tokens) for n in (2000, 20_000))} |"
        )  # type: ignore[misc]


def many_schemas(tokens: Tokens) -> None:
    """MaskBench has 8,527 schemas; the second time round, an added key makes each a new one."""
    cases, sizes = [case for case in maskbench() if isinstance(case.schema, dict)], []
    random.Random(0).shuffle(cases)
    for number, case in enumerate(islice(cycle(cases), 10_000)):
        schema = case.schema | {"properties": case.schema.get("properties", {}) | {f"extra{number}": STRING}}
        try:
            matcher = json_schema(schema).compile(tokens.vocabulary).matcher()
        except localgen.ConstraintError:
            continue
        for token in matcher.completion()[:50]:
            matcher.fill_mask(tokens.mask)
            matcher.advance(token)
        sizes.append(psutil.Process().memory_info().rss / 2**20)
    medians = ", ".join(f"{np.median(part):.0f}" for part in np.array_split(sizes, 5))
    print(f"Resident MiB, median of each fifth of 10,000 schemas: {medians}; peak {max(sizes):.0f}\n")


if __name__ == "__main__":
    llama3 = Tokens(FOLDER / "vocab" / "llama-bpe.gguf")
    llama3.vocabulary.warmup()
    for part in (many_schemas, long_texts, sets, large_constraints):
        part(llama3)
