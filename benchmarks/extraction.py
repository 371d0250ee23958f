"""How right `extract` is on the corpus's labelled tasks, beside `generate` and LangExtract over llama-server.

python benchmarks/extraction.py [--run TASKS:EXAMPLES:ROWS ...] [--ask NAME ...] [--llama-server PATH] [--answers FILE]
"""

import argparse
import contextlib
import json
import random
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from corpus import FOLDER
from extraction_peer import langextract

import localgen

LABELLED = FOLDER / "labelled"
RUNS = (
    *("snips-*:0:100", "snips-*:8:100", "snips-*:100:100"),
    *("crossner-*:0:150", "crossner-*:8:150", "crossner-*:100:150"),
    *("litbank:0:30", "credit-agreements:0:5"),
)
CONTENDERS = ("extract", "generate", "LangExtract")
GENERATE_TOKENS = 300
GENERATE_CHARACTERS = 12_000  # Of a longer text `generate` gets the start: the context holds no more.


class Task(NamedTuple):
    instructions: str
    schema: dict[str, Any]
    examples: list[tuple[str, Any]]


Answer = dict[str, Any]
"""Its "value", the "seconds" since the answer before, and for `extract` the "tokens" of its prompts."""
Contender = Callable[[Task, list[str]], Iterator[Answer]]


def extract(model: localgen.Model) -> Contender:
    def ask(task: Task, texts: list[str]) -> Iterator[Answer]:
        for outcome in model.extract_many(texts, task.schema, system=task.instructions, examples=task.examples):
            if isinstance(outcome, localgen.MissingFieldsError):
                outcome = outcome.result
            if isinstance(outcome, Exception):
                raise outcome
            yield {"value": outcome.value, "tokens": outcome.usage.prompt_tokens}

    return ask


def generate(model: localgen.Model) -> Contender:
    def ask(task: Task, texts: list[str]) -> Iterator[Answer]:
        starts = [text[:GENERATE_CHARACTERS] for text in texts]
        options = {"system": task.instructions, "examples": task.examples, "max_tokens": GENERATE_TOKENS}
        for outcome in model.stream_many(starts, task.schema, **options):
            yield {"value": {} if isinstance(outcome, Exception) else outcome.value}

    return ask


def read_rows(path: Path) -> list[tuple[str, Any]]:
    rows = map(json.loads, path.read_bytes().splitlines())
    return [(row.get("text") or localgen.read_document(path.parent / row["file"]).text, row["value"]) for row in rows]


def read_task(folder: Path, examples: int, count: int, *, tuning: bool) -> tuple[Task, list[tuple[str, Any]]]:
    """The first examples, and a seeded sample of the test rows. For tuning, the rows are the last examples instead."""
    task = json.loads((folder / "task.json").read_text(encoding="utf-8"))
    known = read_rows(folder / "examples.jsonl") if examples or tuning else []
    if tuning:
        known, rows = known[:-count], known[-count:]
    else:
        rows = read_rows(folder / "test.jsonl")
        random.Random(0).shuffle(rows)
    return Task(task["instructions"], task["schema"], known[:examples]), rows[:count]


def plain(value: Any) -> str:
    return "".join(filter(str.isalnum, str(value).casefold()))


def plain_set(value: Any) -> set[str]:
    return {plain(item) for item in (value if isinstance(value, list) else [value]) if item is not None} - {""}


def tally(task: Task, text: str, label: dict[str, Any], value: dict[str, Any]) -> Counter[str]:
    counts, source = Counter[str](), plain(text)
    for key, member in label.items():
        wanted, given = plain_set(member), plain_set(value.get(key))
        counts.update(wanted=len(wanted), given=len(given), right=len(wanted & given))
        counts.update(fields=1, fields_right=wanted == given, absent=not wanted, filled=bool(given and not wanted))
        if "format" not in task.schema["properties"][key]:
            counts.update(invented=sum(each not in source for each in given))
    return counts


def table_row(tasks: str, examples: int, contender: str, counts: Counter[str], tokens: int) -> str:
    cells = [
        *(tasks, examples, counts["rows"], contender),
        f"{2 * counts['right'] / (counts['wanted'] + counts['given']):.2f}",
        f"{counts['fields_right']} of {counts['fields']}",
        f"{counts['filled'] / counts['absent']:.0%}" if counts["absent"] else "",
        f"{counts['invented'] / max(counts['given'], 1):.0%}",
        tokens or "",
        f"{counts['seconds'] / counts['rows']:.2f}",
    ]
    return f"| {' | '.join(map(str, cells))} |"


class Answers:
    """Kept in a JSON Lines file, so that a run can be continued, or made larger."""

    def __init__(self, path: Path | None) -> None:
        lines = path.read_bytes().splitlines() if path and path.exists() else []
        self._path, self.known = path, dict(map(json.loads, lines))

    def add(self, key: str, answer: Answer) -> None:
        self.known[key] = answer
        if self._path:
            with self._path.open("a", encoding="utf-8") as file:
                print(json.dumps([key, answer]), file=file)


def measure(run: str, name: str, contender: Contender, answers: Answers, *, tuning: bool) -> str | None:
    tasks, examples, count = run.split(":")
    counts, tokens = Counter[str](), 0
    if name == "LangExtract" and not 0 < int(examples) <= 12:  # It needs an example, and shows all that it is given.
        return None
    for folder in sorted(LABELLED.glob(tasks)):
        task, rows = read_task(folder, int(examples), int(count), tuning=tuning)
        keys = [f"{name} {folder.name} {examples} {f'tuning {count} ' * tuning}{index}" for index in range(len(rows))]
        unasked = {key: text for key, (text, _) in zip(keys, rows, strict=True) if key not in answers.known}
        last = time.perf_counter()
        for key, answer in zip(unasked, contender(task, list(unasked.values())), strict=True):
            answers.add(key, answer | {"seconds": time.perf_counter() - last})
            last = time.perf_counter()
        for key, (text, label) in zip(keys, rows, strict=True):
            counts += tally(task, text, label, answers.known[key]["value"])
            counts.update(rows=1, seconds=answers.known[key]["seconds"])
            tokens = max(tokens, answers.known[key].get("tokens", 0))
    if not counts:
        raise SystemExit(f"there is no task {tasks} in {LABELLED}; set LOCALGEN_CORPUS")
    return table_row(tasks, int(examples), name, counts, tokens)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="granite-4.0-350m")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--run", nargs="+", default=RUNS, help="ROWS counts for each of the tasks")
    parser.add_argument("--ask", nargs="+", choices=CONTENDERS, default=CONTENDERS)
    parser.add_argument("--llama-server", help="without it, LangExtract is left out")
    parser.add_argument("--answers", type=Path, help="a file that keeps the answers; those in it are not asked again")
    parser.add_argument("--tuning", action="store_true", help="score on the last examples, not on the test rows")
    arguments = parser.parse_args()
    answers = Answers(arguments.answers)
    print("| Tasks | Examples | Rows | | F1 | Fields right | Absent fields filled | Not in the text ", end="")
    print("| Most tokens read | Seconds a row |")
    print("|---" * 10 + "|")
    with contextlib.ExitStack() as stack:
        model = stack.enter_context(localgen.load(arguments.model, threads=arguments.threads))
        contenders = {"extract": extract(model), "generate": generate(model)}
        if arguments.llama_server and "LangExtract" in arguments.ask:
            peer = langextract(arguments.llama_server, str(model.path), model.threads)
            contenders["LangExtract"] = stack.enter_context(peer)
        for run in arguments.run:
            for name in filter(contenders.__contains__, arguments.ask):
                if row := measure(run, name, contenders[name], answers, tuning=arguments.tuning):
                    print(row, flush=True)


if __name__ == "__main__":
    main()
