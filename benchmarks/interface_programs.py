"""What interfaces.py starts: a user's program on the library, the command line, or the workbench, under a stopwatch.

Each runs in a folder that interface_features.py has filled, and prints a line for each answer.
"""

import atexit
import csv
import json
import os
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from interface_features import FEATURES, IMAGE_TOKENS, LABELS, SCHEMA, TASKS

import localgen

TOOL = {
    "name": "place_order",
    "description": "Place an order.",
    "parameters": {
        "type": "object",
        "properties": {"customer": {"type": "string"}, "quantity": {"type": "integer"}},
        "required": ["customer", "quantity"],
    },
}
AT_ONCE = 16


def time_passes(feature: str) -> None:
    """Leaves the floor in passes.json. A thread's own time leaves out what others do on its core meanwhile."""
    import llama_cpp

    first, seconds = [], [0.0]

    def watch(owner: Any, name: str) -> None:
        real = getattr(owner, name)

        def timed(*arguments: Any) -> Any:
            first[:] = first or [time.time()]
            began = time.thread_time()
            result = real(*arguments)
            seconds[0] += time.thread_time() - began
            return result

        setattr(owner, name, timed)

    watch(llama_cpp, "llama_process")
    if feature == "pictures":
        from llama_cpp import mtmd_cpp

        watch(mtmd_cpp, "mtmd_encode_chunk")
    if feature == "ocr":
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        watch(onnxruntime.InferenceSession, "run")
    atexit.register(lambda: Path("passes.json").write_text(json.dumps([seconds[0], *first])))


def sources(folder: Path = Path()) -> Iterator[Any]:
    if (folder / "files").is_dir():
        yield from sorted((folder / "files").iterdir())
    else:
        with (folder / "rows.csv").open(newline="") as file:
            yield from (row["text"] for row in csv.DictReader(file))


def library(feature: str, name: str, threads: str) -> None:
    task = localgen.Task.load("task")
    with localgen.load(name, threads=int(threads), image_max_tokens=IMAGE_TOKENS) as model:
        if feature == "tools":
            with ThreadPoolExecutor(AT_ONCE) as pool:
                results = pool.map(lambda text: model.generate(text, tools=[TOOL], tool_choice="required"), sources())
        elif feature == "eval":
            from localgen.evaluation import evaluate

            print(json.dumps(evaluate(model, task).report()))
            return
        elif feature == "learn":
            task.learn(model).save("task")
            return
        else:
            results = task.run(model, sources())
        for result in results:
            if isinstance(result, Exception):
                raise result
            print(json.dumps(result.value))


def workbench(feature: str, name: str, threads: str) -> None:
    """With no terminal, until every row is answered and drawn."""
    import asyncio

    from localgen_tui.app import Workbench
    from localgen_tui.session.spec import ConstraintText

    method = FEATURES[feature].task
    is_task = Path("task/test.jsonl").exists()
    path = Path("task" if is_task else "files" if Path("files").is_dir() else "rows.csv")
    app = Workbench(path.absolute(), name, {"threads": int(threads)})
    written = ConstraintText("choice", "\n".join(LABELS)) if method == "classify" else ConstraintText(source=SCHEMA)
    app.session.worksheets.edit(constraint=written, system=TASKS[method].get("instructions", ""))

    async def drive() -> None:
        async with app.run_test(size=(120, 35), notifications=True) as pilot:
            while not (app.cases and app.cases.book.cases and app.cases.files.arrived_at is app.cases.book.case_set):
                await asyncio.sleep(0.05)
            book = app.cases.book
            book.edit_job(generates=method == "generate")
            app.cases.job.load()
            app.cases.action_do("run")
            await asyncio.sleep(0.1)
            while not book.review.run or book.review.pending():
                if all(worker.is_finished for worker in app.workers):
                    raise SystemExit("\n".join(strip.text for strip in app.screen._compositor.render_strips()))
                await asyncio.sleep(0.1)
            await pilot.pause(0)
            for case in book.cases:
                if case.is_test or not is_task:
                    print(json.dumps(book.review.answer(case).outcome.value), file=sys.__stdout__)

    asyncio.run(drive())


def command(feature: str, *arguments: str) -> None:
    from localgen.__main__ import main

    sys.argv[1:] = arguments
    main()


if __name__ == "__main__":
    time_passes(sys.argv[2])
    {each.__name__: each for each in (library, workbench, command)}[sys.argv[1]](*sys.argv[2:])
