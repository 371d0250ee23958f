"""How often the model makes exactly the right calls, on a seeded sample of the Berkeley Function Calling Leaderboard.

    python benchmarks/tool_calls.py --model M [--cases 20] [--llama-server PROGRAM]

A case is right if the calls have the expected names, only known arguments, and an accepted value for each; strings are
compared without case, blanks and punctuation. An irrelevance case is right if there is no call.
"""

import argparse
import contextlib
import json
import random
import re
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import jsonschema
from contenders import serving
from corpus import FOLDER

import localgen

CATEGORIES = ("simple_python", "multiple", "irrelevance")
MAX_TOKENS = 192
_TYPES = {"dict": "object", "float": "number", "tuple": "array"}

Calls = list[tuple[str, str]]  # Names, and arguments as JSON.


class Case(NamedTuple):
    id: str
    messages: list[dict[str, str]]
    tools: list[dict[str, Any]]
    expected: list[dict[str, Any]]


def read_cases(category: str, count: int, seed: int) -> list[Case]:
    def rows(name: str) -> list[Any]:
        path = FOLDER / "labelled" / "bfcl" / name
        return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()] if path.exists() else []

    answers = {row["id"]: row["ground_truth"] for row in rows(f"possible_answer/{category}.jsonl")}
    cases = rows(f"{category}.jsonl")
    random.Random(seed).shuffle(cases)
    return [
        Case(row["id"], row["question"][0], list(map(_tool, row["function"])), answers.get(row["id"], []))
        for row in cases[:count]
    ]


def _tool(function: dict[str, Any]) -> dict[str, Any]:
    return {"type": "function", "function": {**function, "parameters": _schema(function["parameters"])}}


def _schema(given: dict[str, Any]) -> dict[str, Any]:
    schema = {key: value for key, value in given.items() if key != "optional" and (key, value) != ("type", "any")}
    if "type" in schema:
        schema["type"] = _TYPES.get(schema["type"], schema["type"])
    if "properties" in schema:
        schema["properties"] = {key: _schema(member) for key, member in schema["properties"].items()}
    if "items" in schema:
        schema["items"] = _schema(schema["items"])
    return schema


def _fits(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, dict):  # It maps each key to its accepted values, of which "" stands for absence.
        if not isinstance(value, dict) or not value.keys() <= wanted.keys():
            return False
        return all(
            any(_fits(value[key], each) for each in accepted) if key in value else "" in accepted
            for key, accepted in wanted.items()
        )
    if isinstance(wanted, list):
        return isinstance(value, list) and len(value) == len(wanted) and all(map(_fits, value, wanted))
    if isinstance(wanted, str) and isinstance(value, str):
        return re.sub(r"[ ,./\-_*^]", "", value).lower() == re.sub(r"[ ,./\-_*^]", "", wanted).lower()
    return bool(value == wanted) and isinstance(value, bool) == isinstance(wanted, bool)


def is_valid(case: Case, calls: Calls) -> bool:
    schemas = {tool["function"]["name"]: tool["function"]["parameters"] for tool in case.tools}
    try:
        return all(jsonschema.Draft202012Validator(schemas[name]).is_valid(json.loads(text)) for name, text in calls)
    except (KeyError, ValueError):
        return False


def is_right(case: Case, calls: Calls) -> bool:
    return len(calls) == len(case.expected) and all(
        name in wanted and _fits(json.loads(text), wanted[name])
        for (name, text), wanted in zip(calls, case.expected, strict=True)
    )


def ask_localgen(model: localgen.Model, case: Case) -> Calls:
    result = model.generate(case.messages, tools=case.tools, max_tokens=MAX_TOKENS)
    return [(call.name, call.text) for call in result.tool_calls]


def ask_server(fetch: Callable[..., Any], case: Case) -> Calls:
    options = {"temperature": 0, "max_tokens": MAX_TOKENS, "parallel_tool_calls": True}
    answer = fetch("/v1/chat/completions", {"messages": case.messages, "tools": case.tools, **options})
    calls = answer["choices"][0]["message"].get("tool_calls") or []
    return [(call["function"]["name"], call["function"]["arguments"]) for call in calls]


def measure(name: str, ask: Callable[[Case], Calls], cases: list[Case], show: bool) -> None:
    right, invalid, started = 0, 0, time.perf_counter()
    for case in cases:
        calls = ask(case)
        valid = is_valid(case, calls)
        good = valid and is_right(case, calls)
        right, invalid = right + good, invalid + (not valid)
        if show:
            print(f"  {'right' if good else 'wrong'} {case.id}: {calls}", flush=True)
    seconds = (time.perf_counter() - started) / len(cases)
    print(f"{name}: {right} of {len(cases)} right, {invalid} invalid, {seconds:.2f} s a case", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="granite-4.0-350m")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--category", nargs="+", default=CATEGORIES, choices=CATEGORIES)
    parser.add_argument("--cases", type=int, default=20, help="of each category")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--llama-server", metavar="PROGRAM", help="ask it too")
    parser.add_argument("--only-llama-server", action="store_true")
    parser.add_argument("--show", action="store_true", help="print every case's calls")
    args = parser.parse_args()
    with contextlib.ExitStack() as stack:
        model = stack.enter_context(localgen.load(args.model, threads=args.threads, gpu_layers=0))
        contenders = {} if args.only_llama_server else {"localgen": lambda case: ask_localgen(model, case)}
        if args.llama_server:
            flags = ["--jinja", "-c", "4096"]
            fetch = stack.enter_context(serving(args.llama_server, str(model.path), args.threads, 1, flags))
            contenders["llama-server"] = lambda case: ask_server(fetch, case)
        for category in args.category:
            for name, ask in contenders.items():
                measure(f"{category}, {name}", ask, read_cases(category, args.cases, args.seed), args.show)


if __name__ == "__main__":
    main()
