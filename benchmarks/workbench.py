"""The processor time that the Cases screen takes for a key, with few cases, many cases, and one long document.

A stand-in answers in place of a model, so only the workbench is measured. Each time includes redrawing the screen.
"""

import argparse
import asyncio
import json
import os
import random
import re
import statistics
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from textual import events

import localgen
from localgen_tui.app import Workbench
from localgen_tui.session.cases.sources import Origin
from localgen_tui.session.cases.standings import ORDERS

FIELDS = ("customer", "product", "city", "courier", "reason")
WORDS = ("the", "parcel", "arrived", "late", "and", "we", "would", "like", "a", "replacement", "café", "of", "order")
PAGE_WORDS = 550
REPEATS = 15


def text_of(choose, words):
    text = choose.choices(WORDS, k=words)
    for field, at in zip(FIELDS, choose.sample(range(words), len(FIELDS)), strict=True):
        text[at] = f"{field}{choose.randrange(1000)}"
    return " ".join(word + "\n" * (at % 70 == 69) for at, word in enumerate(text))


def extract_many(documents, *_, **__):
    candidates = tuple(localgen.Candidate(number, "word", 0.1, True) for number in range(8))
    trace = localgen.Trace(-0.1, candidates, candidates, 0.1, "#")
    for document in documents:
        found = {field: re.search(rf"{field}\d+", document.text) for field in FIELDS}
        value = {field: match[0] for field, match in found.items()}
        evidence = {f"/{field}": localgen.Evidence(*match.span(), match[0]) for field, match in found.items()}
        pieces = re.findall(r"\w{1,4}|\W+", "".join(json.dumps({field: value[field]}) for field in FIELDS))
        tokens = tuple(localgen.Token(0, piece, "free", trace) for piece in pieces)
        more = {"evidence": evidence, "confidence": {"": len(document.text) % 97 / 97}}
        yield localgen.Result(json.dumps(value), value, "complete", tokens, localgen.Usage(), 0, **more)


async def measure(origin):
    app, times = Workbench(), {}
    app.session.open_empty()
    app.session.worksheets.set_source(", ".join(FIELDS))
    async with app.run_test(size=(120, 35)) as pilot:

        async def timed(name, action, repeats=1):
            spent = []
            for _ in range(repeats):
                started = time.process_time()
                if asyncio.iscoroutine(outcome := action()):
                    await outcome
                while app.has_keys_in_hand:
                    await asyncio.sleep(0.02)
                await pilot.pause(0.15)  # The tokens follow the cursor after a pause.
                spent.append(1000 * (time.process_time() - started))
            times[name] = statistics.median(spent)

        async def hold(key, count):
            for _ in range(count):
                app.post_message(events.Key(key, None))
            await pilot.pause()

        await pilot.press("f6")
        await pilot.pause(0.5)
        screen, book = app.cases, app.cases.book
        await timed("Open", lambda: book.open(origin))
        await timed("Take in every answer", book.run)
        screen.table.enter()
        with mock.patch.object(book, "changed"):  # Nearly all are checked, which is the most that the score can cost.
            for case in book.cases[REPEATS:]:
                book.labeller.accept(case)
        await timed("A key that does nothing", lambda: pilot.press("z"), REPEATS)
        turns = iter(["right", "left"] * REPEATS)
        await timed("Next field, with its evidence", lambda: pilot.press(next(turns)), REPEATS)
        if len(book.cases) > 1:
            await timed("Accept a row, and show the next", lambda: pilot.press("a"), REPEATS)
            await timed("Ten rows up, with the key held", lambda: hold("up", 10))
            await timed("Sort", lambda: screen.table.sort("", ORDERS["least sure first"]), 3)
        await timed("Correct a cell in its dialog (three keys)", lambda: pilot.press("e", "x", "enter"), 3)
        await timed("Make a row an example, or stop", lambda: pilot.press("x"), 5)
        await pilot.press("w")
        await timed("Page down in the source", lambda: pilot.press("pagedown"), REPEATS)
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument("--pages", type=int, default=100)
    arguments, choose, columns = parser.parse_args(), random.Random(0), {}
    model = SimpleNamespace(name="stand-in", path=__file__, warnings=(), extract_many=extract_many, close=lambda: None)
    known = SimpleNamespace(name=model.name, downloaded=True)
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch("localgen.load", return_value=model),
        mock.patch("localgen.models.show", return_value=known),
    ):
        origins = {}
        for count in (20, arguments.cases):
            rows = (json.dumps({"text": text_of(choose, 150)}) + "\n" for _ in range(count))
            (path := Path(folder, f"{count}.jsonl")).write_text("".join(rows))
            origins[f"{count:,} cases"] = Origin(path)
        (path := Path(folder, "long.txt")).write_text(text_of(choose, arguments.pages * PAGE_WORDS), encoding="utf-8")
        origins[f"{arguments.pages} pages"] = Origin(path, "document")
        for number, (name, origin) in enumerate(origins.items()):
            os.environ["XDG_DATA_HOME"] = str(Path(folder, f"data{number}"))
            columns[name] = asyncio.run(measure(origin))
    print(f"| Milliseconds | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
    for step in next(iter(columns.values())):
        print(f"| {step} | {' | '.join(f'{one[step]:,.0f}' if step in one else '' for one in columns.values())} |")


if __name__ == "__main__":
    main()
