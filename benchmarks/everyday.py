"""How often everyday prompts get the right answer, beside llama.cpp's server with the same prompt. All are greedy.

python benchmarks/everyday.py [--model NAME] [--llama-server PATH] [--answers FILE] [--ask NAME ...] [--differences]
"""

import argparse
import concurrent.futures
import json
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from contenders import serving
from everyday_cases import CATEGORIES, Case
from everyday_checks import is_right

import localgen

MAX_TOKENS = 128  # Over twice what any right answer needs, however it is indented.
SLOTS = 8
SERVER = "llama-server"
# Name -> options of json_schema, and options of generate.
VARIANTS: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "defaults": ({}, {}),
    "no-recover": ({}, {"recover": False}),
    "flexible": ({"whitespace": "flexible"}, {}),
}


class Question(NamedTuple):
    category: str
    case: Case
    prompt: str
    """As the model is given it."""
    prompt_tokens: int


class Reply(NamedTuple):
    text: str
    warnings: list[str]


class Replies:
    """One model's replies, kept in a JSON Lines file if there is one. A later line replaces an earlier one."""

    def __init__(self, model: str, file: Path | None) -> None:
        self._model, self._file = model, file
        lines = file.read_text(encoding="utf-8").splitlines() if file and file.exists() else []
        self._known = {json.dumps(row["key"]): Reply(row["text"], row["warnings"]) for row in map(json.loads, lines)}

    def get(self, contender: str, question: Question) -> Reply | None:
        return self._known.get(json.dumps(self._key(contender, question)))

    def add(self, contender: str, question: Question, reply: Reply) -> None:
        key = self._key(contender, question)
        self._known[json.dumps(key)] = reply
        if self._file:
            with self._file.open("a", encoding="utf-8") as file:
                print(json.dumps({"key": key, **reply._asdict()}), file=file)

    def _key(self, contender: str, question: Question) -> list[Any]:
        return [self._model, contender, question.prompt, question.case.schema]


def prepare(model: localgen.Model, categories: list[str]) -> Iterator[Question]:
    cancelled = threading.Event()
    cancelled.set()  # A cancelled call gives its prompt without running the model.
    for category in categories:
        for case in CATEGORIES[category]:
            result = model.generate(case.prompt, case.schema, cancel=cancelled)
            yield Question(category, case, result.prompt, result.usage.prompt_tokens)


def ask_localgen(model: localgen.Model, variant: str, questions: list[Question]) -> Iterator[Reply]:
    spelling, options = VARIANTS[variant]

    def ask(question: Question) -> Reply:
        constraint = localgen.json_schema(question.case.schema, **spelling)
        result = model.generate(question.case.prompt, constraint, max_tokens=MAX_TOKENS, **options)
        return Reply(result.text, list(result.answer_warnings))

    with concurrent.futures.ThreadPoolExecutor(SLOTS) as pool:
        yield from pool.map(ask, questions)


def ask_server(program: str, model: localgen.Model, questions: list[Question]) -> Iterator[Reply]:
    with serving(program, str(model.path), model.threads, SLOTS, ["--cache-ram", "0"]) as fetch:

        def ask(question: Question) -> Reply:
            # Given as tokens, so that the server adds no template and no start token of its own.
            tokens = fetch("/tokenize", {"content": question.prompt, "parse_special": True})["tokens"]
            if len(tokens) != question.prompt_tokens:
                raise SystemExit(f"the server reads other tokens than localgen in {question.prompt!r}")
            body = {"prompt": tokens, "json_schema": question.case.schema, "n_predict": MAX_TOKENS, "temperature": 0}
            return Reply(fetch("/completion", body)["content"], [])

        with concurrent.futures.ThreadPoolExecutor(SLOTS) as pool:
            yield from pool.map(ask, questions)


def print_table(questions: list[Question], table: dict[str, list[Reply]]) -> None:
    categories = list(dict.fromkeys(question.category for question in questions))
    headings = [
        f"right, of {len(questions)}",
        *(f"{category} ({len(CATEGORIES[category])})" for category in categories),
        "right, with a warning",
        "wrong, with a warning",
    ]
    print(f"| | {' | '.join(headings)} |\n|---|{'---|' * len(headings)}")
    for contender, replies in table.items():
        right = [is_right(reply.text, q.case.expected) for q, reply in zip(questions, replies, strict=True)]
        cells: list[object] = [contender, sum(right)]
        cells += [sum(ok for q, ok in zip(questions, right, strict=True) if q.category == name) for name in categories]
        for verdict in (True, False):
            warned = [bool(reply.warnings) for reply, ok in zip(replies, right, strict=True) if ok == verdict]
            cells.append("" if contender == SERVER else f"{sum(warned)} of {len(warned)}")
        print(f"| {' | '.join(map(str, cells))} |")


def print_cases(questions: list[Question], table: dict[str, list[Reply]], *, every: bool) -> None:
    for question, *replies in zip(questions, *table.values(), strict=True):
        right = [is_right(reply.text, question.case.expected) for reply in replies]
        if every or len(set(right)) > 1:
            print(f"\n{question.category}: {question.case.prompt}")
            for contender, reply, ok in zip(table, replies, right, strict=True):
                print(f"  {'right' if ok else 'WRONG'}  {contender:12}  {reply.text!r:.200}", *reply.warnings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="granite-4.0-350m")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--llama-server", metavar="PATH", help="is asked only what --answers lacks")
    parser.add_argument("--answers", type=Path, metavar="FILE", help="keeps the answers from run to run")
    parser.add_argument(
        "--ask", nargs="*", choices=VARIANTS, default=list(VARIANTS), help="anew; the rest come from --answers"
    )
    parser.add_argument("--category", nargs="+", choices=CATEGORIES, default=list(CATEGORIES))
    parser.add_argument("--differences", action="store_true", help="show the cases that only some get right")
    parser.add_argument("--all-cases", action="store_true", help="show every answer")
    arguments = parser.parse_args()

    with localgen.load(arguments.model, threads=arguments.threads, gpu_layers=0) as model:
        questions = list(prepare(model, arguments.category))
        replies = Replies(model.path.name, arguments.answers)
        for variant in arguments.ask:
            for question, reply in zip(questions, ask_localgen(model, variant, questions), strict=True):
                replies.add(variant, question, reply)
    unasked = [question for question in questions if replies.get(SERVER, question) is None]
    if arguments.llama_server and unasked:
        for question, reply in zip(unasked, ask_server(arguments.llama_server, model, unasked), strict=True):
            replies.add(SERVER, question, reply)

    table = {}
    for contender in [*VARIANTS, SERVER]:
        known = [reply for question in questions if (reply := replies.get(contender, question))]
        if len(known) == len(questions):
            table[contender] = known
        elif known:
            print(f"{contender} is left out: {len(questions) - len(known)} of its answers are missing.")
    print(f"{model.name}: {model.description}\n")
    print_table(questions, table)
    if arguments.differences or arguments.all_cases:
        print_cases(questions, table, every=arguments.all_cases)


if __name__ == "__main__":
    main()
