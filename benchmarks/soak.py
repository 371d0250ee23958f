"""Many real calls from several threads, with mixed constraints, examples, pictures, tight budgets and cancellations.

python benchmarks/soak.py [--calls 10000] [--seconds S]

Fails if a finished answer is invalid by an independent check, if a quote is not in its text, if a question that is
asked again gets other probabilities, or if memory grows. The model must see pictures, and use localgen's products.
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
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jsonschema
import psutil
from PIL import Image
from tasks import CITIES, ORDER, order_cases, record

import localgen

ALLOWED_GROWTH_MB = 25
ALLOWED_DRIFT = 0.2  # Rounding varies with a pass's other calls. Another text's states or picture would give near 1.
PROMPTS = ["Two kettles for Omar in Cairo.", "Name some cities.", "What is 12 times 7?", "Écris un mot 🦀", "Go on."]
COLOURS = ["red", "green", "blue"]
PICTURE_SHARE = 0.05  # Of the generations.
LEARNT_FROM = order_cases(64, seed=-1)  # So many that `extract` answers from hidden states alone.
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


def sometimes_cancel(generator: random.Random) -> threading.Event:
    cancel = threading.Event()
    if generator.random() < 0.2:
        threading.Timer(generator.random(), cancel.set).start()
    return cancel


def extract_one(model: localgen.Model, seed: int, *, learns: bool) -> str:
    generator = random.Random(seed)
    text = order_cases(1, seed)[0][0] + generator.choice(REMARKS)
    schema = record(**dict(generator.sample(sorted(FIELDS.items()), generator.randint(1, 2))))
    options: dict[str, Any] = {"max_tokens": generator.randint(4, 32)}
    if learns:
        names = ("customer", "city", "quantity")
        schema = record(**{name: ORDER["properties"][name] for name in names})
        options = {"examples": [(given, {name: order[name] for name in names}) for given, order in LEARNT_FROM]}
    start = functools.partial(model.extract, text, schema, cancel=sometimes_cancel(generator))
    try:
        try:
            result = start(**options)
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
    return f"{'learnt ' if learns else ''}extraction {outcome}"


class Repeats:
    """The first probabilities that each question got, and the most by which later ones differed."""

    def __init__(self) -> None:
        self._first: dict[object, dict[str, float]] = {}
        self.drifts = [0.0]

    def classify(self, model: localgen.Model, seed: int, pictures: list[Path]) -> str:
        """One of the pictures or, if there are none, one of a few texts by what examples have taught."""
        generator = random.Random(seed)
        if pictures:
            text, labels, options = "What colour is it?", COLOURS, {"images": [generator.choice(pictures)]}
        else:
            text, labels = order_cases(1, generator.randrange(8))[0][0], ["standard", "express"]
            options = {"examples": [(given, order["shipping"]) for given, order in LEARNT_FROM[:16]]}
        (result,) = model.classify_many([text], labels, cancel=sometimes_cancel(generator), **options)
        if isinstance(result, localgen.LocalgenError):
            raise result
        if result.finish_reason != "cancelled":
            first = self._first.setdefault((text, *options.get("images", ())), result.value)
            self.drifts.append(drift := max(abs(first[label] - result.value[label]) for label in labels))
            if not drift <= ALLOWED_DRIFT:
                raise SystemExit(f"seed {seed}: {result.value} was {first} before")
        return f"{'picture' if pictures else 'learnt'} classification {result.finish_reason}"


def run_one(model: localgen.Model, pictures: list[Path], repeats: Repeats, seed: int) -> str:
    calls: list[Callable[[], str]] = [
        functools.partial(extract_one, model, seed, learns=False),
        functools.partial(extract_one, model, seed, learns=True),
        functools.partial(repeats.classify, model, seed, []),
        functools.partial(repeats.classify, model, seed, pictures),
        functools.partial(generate_one, model, seed, pictures),
    ]
    return random.Random(f"kind {seed}").choices(calls, weights=[3, 6, 6, 3, 82])[0]()


def generate_one(model: localgen.Model, seed: int, pictures: list[Path]) -> str:
    generator = random.Random(seed)
    constraint, is_valid = pick_constraint(generator)
    budget = generator.randint(2, 32)
    options = {"temperature": generator.choice([0, 0.7, 1.5]), "trace": generator.random() < 0.1, "show_schema": False}
    if generator.random() < PICTURE_SHARE:
        options["images"] = [generator.choice(pictures)]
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
    return f"{'picture ' if 'images' in options else ''}{result.finish_reason}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="smolvlm-256m")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--calls", type=int, default=10_000)
    parser.add_argument("--seconds", type=float, default=float("inf"), help="begin no call after that long")
    arguments = parser.parse_args()
    outcomes: collections.Counter[str] = collections.Counter()
    megabytes, repeats = [], Repeats()
    with (
        tempfile.TemporaryDirectory() as folder,
        localgen.load(arguments.model, threads=arguments.threads, gpu_layers=0, image_max_tokens=64) as model,
        concurrent.futures.ThreadPoolExecutor(16) as pool,
    ):
        products = model._scheduler.backend.products
        if products.name is None:
            raise SystemExit(f"the products are llama.cpp's, since {products.reason}")
        pictures = [Path(folder, f"{colour}.png") for colour in COLOURS]
        for picture in pictures:
            Image.new("RGB", (128, 128), picture.stem).save(picture)
        end = time.monotonic() + arguments.seconds

        def in_time(seed: int) -> str | None:
            return run_one(model, pictures, repeats, seed) if time.monotonic() < end else None

        for outcome in filter(None, pool.map(in_time, range(arguments.calls))):
            outcomes[outcome] += 1
            megabytes.append(psutil.Process().memory_info().rss / 1e6)
            if len(megabytes) % 100 == 0:
                print(f"{len(megabytes)} done, {megabytes[-1]:.0f} MB", file=sys.stderr)
    fifth = max(len(megabytes) // 5, 1)
    levels = [statistics.median(megabytes[start : start + fifth]) for start in range(0, len(megabytes), fifth)]
    print(f"{len(megabytes)} calls, with the products for {products.name}:", dict(outcomes.most_common()))
    print(f"repeated questions differed by at most {max(repeats.drifts):.3f}")
    print("resident MB in each fifth of the run:", ", ".join(f"{level:.0f}" for level in levels))
    if levels[-1] - levels[1] > ALLOWED_GROWTH_MB:
        raise SystemExit("memory grew")


if __name__ == "__main__":
    main()
