"""Many real generations and extractions from several threads, with mixed constraints, tight budgets and cancellations.

python benchmarks/soak.py [--generations 10000]

Fails if a finished answer is invalid by an independent check, if a quote is not in its text, or if memory grows.
"""

import argparse
import ast
import collections
import concurrent.futures
import functools
import json
import random
import re
import statistics
import sys
import threading
from collections.abc import Callable
from typing import Any

import jsonschema
import psutil
from tasks import CITIES, ORDER, order_cases, record

import localgen

ALLOWED_GROWTH_MB = 25
PROMPTS = ["Two kettles for Omar in Cairo.", "Name some cities.", "What is 12 times 7?", "Écris un mot 🦀", "Go on."]
EXTRACTION_SHARE = 0.05
REMARKS = ["", ' Marked "urgent" \\ 🦀', "\nDue on 3 March 2021.", " 配送先は大阪です。", " Total: 1.603,53 €"]
FIELDS = {
    "customer": {"type": ["string", "null"]},
    "city": {"type": "string", "maxLength": 12},
    "quantity": {"type": ["integer", "null"], "minimum": 5},
    "price": {"type": "number"},
    "due": {"type": ["string", "null"], "format": "date"},
    "shipping": {"enum": ["standard", "express", None]},
    "names": {"type": "array", "items": {"type": "string"}, "uniqueItems": True, "maxItems": 3},
}
ARITHMETIC = 'root ::= term ([-+*] term)*\nterm ::= [1-9] [0-9]* | "(" root ")"'


def pick_constraint(generator: random.Random) -> tuple[Any, Callable[[str], object]]:
    """A constraint, most often a new one, and a check of its text that does not use localgen."""
    size = generator.randint(1, 500)
    kind = generator.choice(["schema"] * 4 + ["regex", "choice", "grammar", "none"])
    if kind == "regex":
        pattern = rf"[A-ZÉ][a-zé]{{1,{size}}}( \d+)+"
        return localgen.regex(pattern), re.compile(pattern, re.ASCII).fullmatch
    if kind == "choice":
        options = generator.sample(CITIES, 3)
        return localgen.choice(options), options.__contains__
    if kind == "grammar":
        return localgen.grammar(ARITHMETIC), ast.parse
    if kind == "none":
        return None, lambda text: isinstance(text, str)
    schema = generator.choice(
        [
            ORDER,
            {"type": "array", "items": {"type": "string", "maxLength": size}, "minItems": 2},
            {
                "type": "array",
                "items": record(n={"type": "number", "maximum": size}),
                "uniqueItems": True,
                "minItems": 2,
            },
            record(count={"type": "integer", "minimum": size}, parts={"type": "array", "items": {"$ref": "#"}}),
            record(note={"type": ["string", "null"]}, ratio={"type": "number", "exclusiveMinimum": 0, "maximum": size}),
        ]
    )
    whitespace = generator.choice(["inline", "indent", "compact", "flexible"])
    validator = jsonschema.Draft202012Validator(schema)
    return localgen.json_schema(schema, whitespace=whitespace), lambda text: validator.is_valid(json.loads(text))


def extract_one(model: localgen.Model, seed: int) -> str:
    generator = random.Random(seed)
    text = order_cases(1, seed)[0][0] + generator.choice(REMARKS)
    schema = record(**dict(generator.sample(sorted(FIELDS.items()), generator.randint(1, 2))))
    cancel = threading.Event()
    if generator.random() < 0.2:
        threading.Timer(generator.random(), cancel.set).start()
    start = functools.partial(model.extract, text, schema, cancel=cancel, seed=seed)
    try:
        try:
            result = start(max_tokens=generator.randint(4, 32))
        except localgen.TooLongError as error:
            result = start(max_tokens=error.needed)
        outcome = result.finish_reason
    except localgen.MissingFieldsError as error:
        result, outcome = error.result, "lacks a field"
    for pointer, quote in result.evidence.items():
        value = result.value
        for step in pointer.split("/")[1:]:
            value = value[int(step) if isinstance(value, list) else step]
        is_respelled = isinstance(value, str) and pointer != "/due" and value.split() != quote.text.split()
        if text[quote.start : quote.end] != quote.text or is_respelled:
            raise SystemExit(f"seed {seed}: {pointer} of {result} is not in the text")
    is_finished = outcome not in ("cancelled", "lacks a field")
    if is_finished and not jsonschema.Draft202012Validator(schema).is_valid(json.loads(result.text)):
        raise SystemExit(f"seed {seed}: {result} is invalid")
    return f"extraction {outcome}"


def run_one(model: localgen.Model, seed: int) -> str:
    generator = random.Random(seed)
    if generator.random() < EXTRACTION_SHARE:
        return extract_one(model, seed)
    constraint, is_valid = pick_constraint(generator)
    budget = generator.randint(2, 32)
    options = {"temperature": generator.choice([0, 0.7, 1.5]), "trace": generator.random() < 0.1, "show_schema": False}
    start = functools.partial(model.stream, generator.choice(PROMPTS), constraint, seed=seed, **options)
    try:
        stream = start(max_tokens=budget)
    except localgen.TooLongError as error:  # Then the tightest budget that there can be.
        stream = start(max_tokens=(budget := error.needed))
    cancel_at = generator.randint(0, 10) if generator.random() < 0.2 else None
    streamed = ""
    for index, event in enumerate(stream):
        streamed += event.text
        if index == cancel_at:
            stream.cancel()
    result = stream.result
    if streamed != result.text or len(result.tokens) > budget:
        raise SystemExit(f"seed {seed}: {result} does not match its stream or its budget")
    if result.finish_reason != "cancelled" and not is_valid(result.text):
        raise SystemExit(f"seed {seed}: {result} is invalid")
    return result.finish_reason


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="smollm2-135m")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--generations", type=int, default=10_000)
    arguments = parser.parse_args()
    outcomes: collections.Counter[str] = collections.Counter()
    megabytes = []
    with (
        localgen.load(arguments.model, threads=arguments.threads) as model,
        concurrent.futures.ThreadPoolExecutor(16) as pool,
    ):
        for outcome in pool.map(lambda seed: run_one(model, seed), range(arguments.generations)):
            outcomes[outcome] += 1
            megabytes.append(psutil.Process().memory_info().rss / 1e6)
            if len(megabytes) % 100 == 0:
                print(f"{len(megabytes)} done, {megabytes[-1]:.0f} MB", file=sys.stderr)
    fifth = max(len(megabytes) // 5, 1)
    levels = [statistics.median(megabytes[start : start + fifth]) for start in range(0, len(megabytes), fifth)]
    print(dict(outcomes.most_common()))
    print("resident MB in each fifth of the run:", ", ".join(f"{level:.0f}" for level in levels))
    if levels[-1] - levels[1] > ALLOWED_GROWTH_MB:
        raise SystemExit("memory grew")


if __name__ == "__main__":
    main()
