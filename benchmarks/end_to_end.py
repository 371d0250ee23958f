"""Time to a valid record, beside llama-cpp-python and llama.cpp's own server.

python benchmarks/end_to_end.py --llama-server PATH [--workload NAME ...] [--plot docs/end-to-end.svg]
"""

import argparse
import contextlib
import json
import random
import shlex
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from contenders import Answer, Contender, Workload, ask_llama, ask_localgen, llama_server, own_process
from corpus import FOLDER
from tasks import CITIES, ORDER, RECEIPT, order_cases, receipt_cases, record, share_right

import localgen

SLOTS = 12
STORY = record(story={"type": "string"})
IDEAS = record(ideas={"type": "array", "items": {"type": "string"}, "minItems": 5, "maxItems": 5})
# The fastest settings known for llama-server where an answer copies its prompt. Its default is no speculation.
SPECULATING = "--spec-type ngram-mod --spec-ngram-mod-n-match 2 --spec-ngram-mod-n-min 1 --spec-ngram-mod-n-max 4"
Round = tuple[Workload, list[Any]]


def _copying(noun: str, schema: dict[str, Any], cases: list[tuple[str, Any]]) -> Round:
    messages, expected = zip(*cases, strict=True)
    system = f"Extract the {noun} as JSON that follows this schema:\n{json.dumps(schema, separators=(',', ':'))}"
    return Workload(system, list(messages), schema, 120), list(expected)


def orders(count: int, seed: int) -> Round:
    return _copying("order", ORDER, order_cases(count, seed))


def receipts(count: int, seed: int) -> Round:
    return _copying("receipt", RECEIPT, receipt_cases(count, seed))


def requests(count: int, seed: int) -> Round:
    """Unlike the orders, which have three layouts, these are in people's own words."""
    folder = FOLDER / "labelled" / "snips-add-to-playlist"
    rows = list(map(json.loads, (folder / "test.jsonl").read_bytes().splitlines()))
    cases = [(row["text"], row["value"]) for row in rows[seed * SLOTS :][:count]]
    return _copying("request", json.loads((folder / "task.json").read_bytes())["schema"], cases)


def _cities(count: int, seed: int) -> list[str]:
    return [CITIES[(seed * count + number) % len(CITIES)] for number in range(count)]


def ideas(count: int, seed: int) -> Round:
    messages = [f"Give five short ideas for a rainy day in {city}." for city in _cities(count, seed)]
    return Workload("Answer in JSON, with a list of sentences under the key ideas.", messages, IDEAS, 128), []


def stories(count: int, seed: int) -> Round:
    messages = [f"Write a long story about a winter night in {city}." for city in _cities(count, seed)]
    return Workload('Answer in JSON: {"story": "..."}', messages, STORY, 128), []


@dataclass
class Tally:
    per_record: list[float] = field(default_factory=list)
    per_token: list[float] = field(default_factory=list)
    right: list[float] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)

    def add(self, milliseconds: float, answers: list[Answer], expected: list[Any]) -> None:
        self.per_record.append(milliseconds / len(answers))
        self.per_token.append(milliseconds / sum(answer.tokens for answer in answers))
        self.right += [share_right(_parsed(a.text), value) for a, value in zip(answers, expected, strict=False)]
        self.answers += answers

    def cells(self, rate: float) -> list[str]:
        tokens = [answer.read + answer.tokens for answer in self.answers if answer.read is not None]
        passes = [answer.passes for answer in self.answers if answer.passes is not None]
        return [
            f"{statistics.median(self.per_record):,.0f} ({min(self.per_record):,.0f} to {max(self.per_record):,.0f})",
            f"{statistics.median(self.per_token):.1f}",
            f"{statistics.mean(answer.tokens for answer in self.answers):.0f}",
            f"{statistics.mean(passes):.0f}" if passes else "",
            f"{statistics.mean(self.right):.1%}" if self.right else "",
            f"{statistics.mean(tokens) * rate:,.0f}" if tokens else "",
        ]


def _parsed(text: str) -> Any:
    try:
        return json.loads(text[text.find("{") : text.rfind("}") + 1])
    except ValueError:
        return None


def long_batch_rate(ask: Contender, seed: int) -> float:
    """Milliseconds for a token of a prompt of about 240, which is read in one pass."""
    numbers = random.Random(seed).choices(range(100, 1000), k=110)
    started = time.perf_counter()
    (answer,) = ask(Workload("", [" ".join(map(str, numbers))], {"const": 0}, 4))
    return (time.perf_counter() - started) * 1000 / (answer.read or 1)


def race(
    contenders: dict[str, Contender], make: Callable[[int, int], Round], count: int, rounds: int
) -> dict[str, Tally]:
    """Each round has new messages, the same for all. An untimed round first caches the system prompt."""
    tallies = {name: Tally() for name in contenders}
    ours = next(iter(contenders.values()))
    rates = [long_batch_rate(ours, seed) for seed in random.sample(range(10**6), 3)]
    for name, ask in contenders.items():
        ask(make(SLOTS if "slots" in name else 1, rounds)[0]._replace(max_tokens=48))
    for number in range(rounds):
        work, expected = make(count, number)
        for name in list(contenders)[:: -1 if number % 2 else 1]:
            started = time.perf_counter()
            answers = contenders[name](work)
            tallies[name].add((time.perf_counter() - started) * 1000, answers, expected)
            print(f"round {number + 1}, {name}: {tallies[name].per_record[-1]:.0f} ms", file=sys.stderr)
    print(f"\n| {make.__name__} | ms per record (range) | ms per token | tokens | passes | fields right | floor, ms |")
    print("|---" * 7 + "|")
    for name, tally in tallies.items():
        print(f"| {name} | {' | '.join(tally.cells(statistics.median(rates)))} |", flush=True)
    return tallies


def plot(tallies: dict[str, Tally], title: str, path: str) -> None:
    from matplotlib.figure import Figure

    times = {name: statistics.median(tally.per_record) for name, tally in tallies.items()}
    names = sorted(times, key=times.__getitem__, reverse=True)
    figure = Figure(figsize=(8, 3.4), layout="constrained")
    axes = figure.subplots()
    colours = ["#1f6feb" if name.startswith("localgen") else "#9aa4b0" for name in names]
    axes.bar_label(axes.barh(names, [times[name] for name in names], color=colours), fmt="{:,.0f}", padding=4)
    axes.set(title=title, xlabel="milliseconds per record (less is better)", xmargin=0.1)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None} if path.endswith(".svg") else None)


def main() -> None:
    workloads = ["orders", "many", "requests", "receipts", "ideas", "stories"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llama-server", help="a llama-server compiled for this CPU")
    parser.add_argument("--server-flags", default=SPECULATING, help="for a second server, beside one at its defaults")
    parser.add_argument("--server-model", help="for a third server: the same model in another format")
    parser.add_argument("--model", default="granite-4.0-350m")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--records", type=int, default=SLOTS, help="orders in a round")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--workload", nargs="+", choices=workloads, default=workloads)
    parser.add_argument("--more", action="store_true", help="add llama-cpp-python, and localgen with no drafts")
    parser.add_argument("--plot", help="of the orders")
    arguments = parser.parse_args()
    path, threads, rounds = str(localgen.models.path(arguments.model)), arguments.threads, arguments.rounds
    with contextlib.ExitStack() as stack:

        def ours(**options: bool) -> Contender:
            # A process each, or one would find the messages of the other in its cache.
            return stack.enter_context(own_process("localgen", path, threads))(ask_localgen, **options)

        def servers(name: str, slots: int) -> dict[str, Contender]:
            kinds = {name: (path, [])}
            if arguments.server_flags:
                kinds[f"{name}, speculating"] = path, shlex.split(arguments.server_flags)
            if other := arguments.server_model:
                kinds[f"{name}, {other}"] = str(localgen.models.path(other)), []
            return {
                name: stack.enter_context(llama_server(arguments.llama_server, file, threads, slots, flags))
                for name, (file, flags) in (kinds.items() if arguments.llama_server else ())
            }

        single = {"localgen": ours(), **servers("llama-server", 1)}
        if arguments.more:
            single["llama-cpp-python"] = stack.enter_context(own_process("llama", path, threads))(ask_llama)
            single["localgen, no drafts"] = ours(speculate=False)
        tallies: dict[str, Tally] = {}
        if "orders" in arguments.workload:
            tallies |= race(single, orders, arguments.records, rounds)
        if "many" in arguments.workload:
            batched = {"localgen, generate_many": ours(many=True), **servers(f"llama-server, {SLOTS} slots", SLOTS)}
            tallies |= race(batched, orders, arguments.records, rounds)
        if arguments.plot:
            plot(tallies, f"Six-field records, {arguments.model}, {threads} threads", arguments.plot)
        if "requests" in arguments.workload:
            race(single, requests, arguments.records, rounds)
        for make in (receipts, ideas, stories):
            if make.__name__ in arguments.workload:
                race(single, make, 1, 2 * rounds)


if __name__ == "__main__":
    main()
