"""Time to a valid record, beside llama-cpp-python and llama.cpp's own server.

python benchmarks/end_to_end.py --llama-server PATH [--plot docs/end-to-end.svg]
"""

import argparse
import contextlib
import json
import shlex
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from contenders import Answer, Contender, Workload, ask_llama, ask_localgen, llama_server, own_process
from tasks import CITIES, ORDER, order_cases, record, share_right

import localgen

SLOTS = 12
STORY = record(story={"type": "string"})
Round = tuple[Workload, list[Any]]


def orders(count: int, seed: int) -> Round:
    messages, expected = zip(*order_cases(count, seed), strict=True)
    system = f"Extract the order as JSON that follows this schema:\n{json.dumps(ORDER, separators=(',', ':'))}"
    return Workload(system, list(messages), ORDER, 120), list(expected)


def stories(count: int, seed: int) -> Round:
    cities = [CITIES[(seed * count + number) % len(CITIES)] for number in range(count)]
    messages = [f"Write a long story about a winter night in {city}." for city in cities]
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

    def cells(self) -> list[str]:
        passes = [answer.passes for answer in self.answers if answer.passes is not None]
        return [
            f"{statistics.median(self.per_record):,.0f} ({min(self.per_record):,.0f} to {max(self.per_record):,.0f})",
            f"{statistics.median(self.per_token):.1f}",
            f"{statistics.mean(answer.tokens for answer in self.answers):.0f}",
            f"{statistics.mean(passes):.0f}" if passes else "",
            f"{statistics.mean(self.right):.1%}" if self.right else "",
        ]


def _parsed(text: str) -> Any:
    try:
        return json.loads(text[text.find("{") : text.rfind("}") + 1])
    except ValueError:
        return None


def race(
    contenders: dict[str, Contender], make: Callable[[int, int], Round], count: int, rounds: int
) -> dict[str, Tally]:
    """Each round has new messages, the same for all. An untimed round first caches the system prompt."""
    tallies = {name: Tally() for name in contenders}
    for name, ask in contenders.items():
        ask(make(SLOTS if "slots" in name else 1, rounds)[0]._replace(max_tokens=48))
    for number in range(rounds):
        work, expected = make(count, number)
        for name in list(contenders)[:: -1 if number % 2 else 1]:
            started = time.perf_counter()
            answers = contenders[name](work)
            tallies[name].add((time.perf_counter() - started) * 1000, answers, expected)
            print(f"round {number + 1}, {name}: {tallies[name].per_record[-1]:.0f} ms", file=sys.stderr)
    print("| | ms per record (range) | ms per token | tokens | passes | fields right |\n|---|---|---|---|---|---|")
    for name, tally in tallies.items():
        print(f"| {name} | {' | '.join(tally.cells())} |", flush=True)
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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llama-server", help="a llama-server compiled for this CPU")
    parser.add_argument("--server-flags", default="", help="more flags for it")
    parser.add_argument("--model", default="smollm2-360m")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--records", type=int, default=12)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--workload", nargs="+", choices=["orders", "stories"], default=["orders", "stories"])
    parser.add_argument("--plot")
    arguments = parser.parse_args()
    path, threads = str(localgen.models.path(arguments.model)), arguments.threads
    with contextlib.ExitStack() as stack:

        def ours(**options: bool) -> Contender:
            # A process each, or one would find the messages of the other in its cache.
            return stack.enter_context(own_process("localgen", path, threads))(ask_localgen, **options)

        single = {"llama-cpp-python": stack.enter_context(own_process("llama", path, threads))(ask_llama)}
        batched = {}
        if program := arguments.llama_server:
            flags = shlex.split(arguments.server_flags)
            single["llama-server"] = stack.enter_context(llama_server(program, path, threads, 1, flags))
            batched[f"llama-server, {SLOTS} slots"] = stack.enter_context(
                llama_server(program, path, threads, SLOTS, flags)
            )
        single["localgen"] = ours()
        ablations = {"localgen, no constraint": ours(constrained=False), "localgen, no drafts": ours(speculate=False)}
        batched["localgen, generate_many"] = ours(many=True)

        if "orders" in arguments.workload:
            tallies = race(single | ablations | batched, orders, arguments.records, arguments.rounds)
            if arguments.plot:
                plot(tallies, f"Six-field records, {arguments.model}, {threads} threads", arguments.plot)
        if "stories" in arguments.workload:
            print("\nOne long free-text field:\n")
            race(single, stories, 1, 3 * arguments.rounds)


if __name__ == "__main__":
    main()
