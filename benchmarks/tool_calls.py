"""How often the model makes exactly the right calls, on a seeded sample of the Berkeley Function Calling Leaderboard.

    python benchmarks/tool_calls.py --model M [--cases 20] [--llama-server PROGRAM]

A case is right if the calls have the expected names, only known arguments, and an accepted value for each; strings are
compared without case, blanks and punctuation. An irrelevance case is right if there is no call. The cases of
tool_cases.py follow, and are counted apart. Each case has new tools, which both programs must read; with --known-tools
they have just read them for another message, as in an application.
"""

import argparse
import contextlib
import functools
import itertools
import json
import random
import re
import time
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import jsonschema
from contenders import serving
from corpus import FOLDER
from tool_cases import WRITTEN

import localgen

BFCL = ("simple_python", "multiple", "irrelevance")
MAX_TOKENS = 192
_TYPES = {"dict": "object", "float": "number", "tuple": "array"}

Calls = list[tuple[str, str]]  # Names, and arguments as JSON.
Tally = Counter[str]


class Case(NamedTuple):
    id: str
    messages: list[dict[str, str]]
    tools: list[dict[str, Any]]
    expected: list[dict[str, Any]]


Ask = Callable[[Case, int], Calls]  # With the most tokens to write.


def read_cases(category: str, count: int, seed: int) -> list[Case]:
    if category in WRITTEN:
        return [
            Case(f"{category}_{number}", [{"role": "user", "content": text}], list(map(_tool, functions)), expected)
            for number, (text, functions, expected) in enumerate(WRITTEN[category][:count])
        ]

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
    def is_call(call: tuple[str, str], wanted: dict[str, Any]) -> bool:
        return call[0] in wanted and _fits(json.loads(call[1]), wanted[call[0]])

    orders = itertools.permutations(case.expected)
    return len(calls) == len(case.expected) and any(all(map(is_call, calls, order)) for order in orders)


def ask_localgen(model: localgen.Model, case: Case, max_tokens: int) -> Calls:
    result = model.generate(case.messages, tools=case.tools, max_tokens=max_tokens)
    return [(call.name, call.text) for call in result.tool_calls]


def ask_server(fetch: Callable[..., Any], case: Case, max_tokens: int) -> Calls:
    options = {"temperature": 0, "max_tokens": max_tokens, "parallel_tool_calls": True}
    answer = fetch("/v1/chat/completions", {"messages": case.messages, "tools": case.tools, **options})
    calls = answer["choices"][0]["message"].get("tool_calls") or []
    return [(call["function"]["name"], call["function"]["arguments"]) for call in calls]


def measure(category: str, contenders: dict[str, Ask], cases: list[Case], show: bool, known: bool) -> dict[str, Tally]:
    """The contenders take turns, so that a change in the machine's speed touches all alike."""
    tallies = {name: Tally() for name in contenders}
    for case in cases:
        for name, ask in contenders.items():
            if known:
                ask(case._replace(messages=[*case.messages[:-1], {"role": "user", "content": "Hello."}]), 1)
            started = time.perf_counter()
            calls = ask(case, MAX_TOKENS)
            seconds, valid = time.perf_counter() - started, is_valid(case, calls)
            right = valid and is_right(case, calls)
            tallies[name].update(cases=1, right=right, invalid=not valid, ms=round(1000 * seconds))
            if show:
                print(f"  {'right' if right else 'wrong'} {case.id}, {name}, {seconds:.2f} s: {calls}", flush=True)
    report(category, tallies)
    return tallies


def report(category: str, tallies: dict[str, Tally]) -> None:
    for name, tally in tallies.items():
        counts = f"{tally['right']} of {tally['cases']} right, {tally['invalid']} invalid"
        print(f"{category}, {name}: {counts}, {tally['ms'] / tally['cases']:.0f} ms a case", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="granite-4.0-350m")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--category", nargs="+", default=[*BFCL, *WRITTEN], choices=[*BFCL, *WRITTEN])
    parser.add_argument("--cases", type=int, default=20, help="of each category")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--llama-server", metavar="PROGRAM", help="ask it too")
    parser.add_argument("--server-flags", action="append", metavar="FLAGS", help="repeat it for several servers")
    parser.add_argument("--known-tools", action="store_true", help="time a later message with the same tools")
    parser.add_argument("--show", action="store_true", help="print every case's calls")
    args = parser.parse_args()
    with contextlib.ExitStack() as stack:
        model = stack.enter_context(localgen.load(args.model, threads=args.threads, gpu_layers=0))
        contenders: dict[str, Ask] = {"localgen": functools.partial(ask_localgen, model)}
        for more in args.server_flags or [""] if args.llama_server else []:
            flags = ["--jinja", "-c", "4096", *more.split()]
            fetch = stack.enter_context(serving(args.llama_server, str(model.path), args.threads, 1, flags))
            contenders[f"llama-server {more}".strip()] = functools.partial(ask_server, fetch)
        totals = {name: Tally() for name in contenders}
        for category in args.category:
            cases = read_cases(category, args.cases, args.seed)
            tallies = measure(category, contenders, cases, args.show, args.known_tools)
            for name, tally in tallies.items() if category in BFCL else ():
                totals[name].update(tally)
        if totals["localgen"]:
            report("BFCL", totals)


if __name__ == "__main__":
    main()
