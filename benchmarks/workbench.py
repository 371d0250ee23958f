"""How long the workbench takes, on a real model, from a checked row until the other rows are answered again and drawn.

The texts are those of a labelled task, numbered so that each is new. The model's own answers are taken to be empty.
"""

import argparse
import asyncio
import itertools
import json
import os
import statistics
import tempfile
import time
from pathlib import Path
from unittest import mock

import localgen
from localgen.extraction.call import ExtractionCall
from localgen.tables.example_files import read_examples
from localgen_tui.app import Workbench
from localgen_tui.session.cases.case import CheckedValue

COUNTS, REPEATS = (10, 30, 60), 3


async def measure(task, rows, threads):
    app = Workbench(Path(os.environ["XDG_DATA_HOME"], "cases.jsonl"))
    app.session.open_empty()
    app.session.worksheets.set_source(json.dumps(task.constraint.schema))
    app.session.worksheets.edit(settings={"threads": threads} if threads else {})
    async with app.run_test(size=(120, 35)) as pilot:
        while not (app.cases and app.cases.book.cases):
            await pilot.pause(0.1)
        book, loop, checked = app.cases.book, app.cases.loop, 0
        await book.compile()
        book.relabelled = lambda: None

        def check(count):
            for case, (_, value) in zip(book.cases[checked:count], rows[checked:count], strict=True):
                case.labels = {column.key: CheckedValue(column.cell(value)) for column in book.review.columns}
                book.review.relabelled([case])
            return count

        async def refit():
            app.cases.table.go_to(book.cases[checked + 5])
            await pilot.pause(0.2)
            started, clock = time.perf_counter(), time.process_time()
            running, spent = asyncio.create_task(loop.refit()), []
            for cases in ([book.cases[checked + 5]], book.cases[-1:], book.cases[:checked]):
                while not all(book.review.answer(case).basis.startswith(book.review.basis) for case in cases):
                    await asyncio.sleep(0.02)
                await pilot.pause(0)
                spent += [time.perf_counter() - started, time.process_time() - clock]
            await book.leave()
            await running
            return spent

        checked = check(5)
        await loop.run(afresh=False)
        print("| Checked rows | In sight | CPU | All rows | CPU | The score too | CPU |\n" + "|---" * 7 + "|")
        for count in COUNTS:
            times = []
            for step in range(count - REPEATS + 1, count + 1):
                checked = check(step)
                times.append(await refit())
            print(f"| {count} | {' | '.join(f'{statistics.median(each):.2f}' for each in zip(*times, strict=True))} |")


def empty_answer(call, text, seed, real=ExtractionCall.own_answer):
    if text not in call.kept.own_answers:
        nothing = {"trees": [None] * (count := len(call.plan.questions)), "warnings": [[]] * count, "shortened": False}
        call.kept.own_answers[text] = json.dumps(nothing)
    return real(call, text, seed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", type=Path)
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument("--model", default="granite-4.0-350m")
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    task = localgen.Task.load(arguments.task)
    known = itertools.cycle([*task.examples, *read_examples(task.test, task.constraint)])
    rows = [(f"{number}. {text}", value) for number, (text, value) in zip(range(arguments.cases), known, strict=False)]
    with tempfile.TemporaryDirectory() as folder, mock.patch.object(ExtractionCall, "own_answer", empty_answer):
        os.environ.update(XDG_DATA_HOME=folder, LOCALGEN_MODEL=arguments.model)
        Path(folder, "cases.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text, _ in rows))
        asyncio.run(measure(task, rows, arguments.threads))


if __name__ == "__main__":
    main()
