"""Getting the table, the task, the command and the review page out."""

import asyncio
import contextlib
import os
import shlex
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import localgen
from localgen.batch.job import RowCounts
from localgen_tui import terminal
from localgen_tui.cases.dialogs import PickDialog
from localgen_tui.cases.looks import counted
from localgen_tui.cases.output_dialogs import AskTable, Notice, ProgressDialog
from localgen_tui.cases.table import TablePane
from localgen_tui.dialogs.base import Confirm
from localgen_tui.dialogs.paths import AskPath
from localgen_tui.session.cases import exports, table_output, task_folders
from localgen_tui.session.cases.casebook import Casebook
from localgen_tui.session.cases.loop import TeachingLoop


class OutputActions:
    def __init__(
        self, book: Casebook, loop: TeachingLoop, table: TablePane, ready: Callable[[], Awaitable[bool]]
    ) -> None:
        """`ready` sees to it that the job can run, and that there is a model."""
        self._book, self._loop, self._table, self._ready = book, loop, table, ready
        self._stopped = threading.Event()

    async def save(self) -> None:
        ways = ["The task, with what it has learnt", "The table as it is, as .xlsx or CSV"]
        if (way := await self._table.app.push_screen_wait(PickDialog("Save", ways))) is not None:
            await (self.write_table(whole_input=False) if way else self.save_task())

    async def write_table(self, *, whole_input: bool) -> None:
        book, origin = self._book, self._book.case_set.origin
        job = await book.compile() if whole_input and book.outdated else book.review.job
        dialog = AskTable(
            "Run the whole input into" if whole_input else "Save the table",
            _short(exports.free_path(book.case_set.name, "checked.xlsx", origin)),
            partial(table_output.check_target, origin=origin),
            has_evidence=job.task.method == "extract",
            items=next((column.name for column in job.form.columns if job.form.parts(column)), None),
        )
        if not (path := await self._table.app.push_screen_wait(dialog)):
            return
        if whole_input and not await self._ready():
            return
        if (overwrite := await self._may_overwrite(path, may_go_on=whole_input)) is None:
            return
        target, outputs = replace(dialog.destination(path), overwrite=overwrite), list[table_output.TableOutput]()
        title = "Batch" if whole_input else "Saving"
        async with self._waiting(title, lambda: outputs[0].counts if outputs else RowCounts()):
            if whole_input:
                await self._loop.run(afresh=False)
                if self._stopped.is_set():
                    return
            outputs.append(output := table_output.TableOutput(book.review, origin, target, whole_input=whole_input))
            if whole_input:
                await self._loop.with_task("writing", output.write)
            else:
                await book.leave()
                await asyncio.to_thread(output.write, job.task, None, self._stopped)
        tally, checked = output.counts, book.review.tally().checked
        more = [(tally.warned, "with warnings"), (tally.rows["failed"], "failed")]
        review = book.review
        more += [
            (sum(not (review.answer(one) or one.labels or one.proposed) for one in book.cases), "not answered yet")
        ]
        words = f"{counted(tally.rows.total(), 'row')}, {checked:,} checked by you" + "".join(
            f", {count:,} {what}" for count, what in more if count
        )
        self._table.app.push_screen(Notice("Written", f"{words}, in", _short(path)))

    async def save_task(self) -> None:
        book, ask = self._book, self._table.app.push_screen_wait
        origin = book.case_set.origin
        suggestion = exports.free_path(book.case_set.name, "task", origin)
        path = await ask(
            AskPath("Save the task", "Save", _short(suggestion), folders=True, check=task_folders.check_folder)
        )
        if not path or (
            (path / "task.json").exists()
            and not await ask(Confirm(f"{_short(path)} holds a task. Replace it?", "Replace"))
        ):
            return
        if (task := await self._taught()) is None:
            return
        job = await book.compile()
        tests = task_folders.write_task(path, task, job, book.cases)
        parts = [counted(len(task.examples), "example"), *["its fit"] * bool(task.fit)]
        parts += [counted(tests, "test row")] * bool(tests)
        flags = [
            f"--task {shlex.quote(_short(path))}",
            *[f"--model {shlex.quote(job.job.spec.model)}"] * bool(job.job.spec.model),
        ]
        words = f"Saved the job with {' and '.join(parts)}. To run it:"
        self._table.app.push_screen(Notice("Saved", words, f"localgen batch INPUT -o OUTPUT.xlsx {' '.join(flags)}"))

    async def copy_batch(self) -> None:
        book, case_set, app = self._book, self._book.case_set, self._table.app
        job, output = await book.compile(), exports.free_path(case_set.name, "answers.csv", case_set.origin)
        if (task := await self._taught()) is None:
            return
        command = await asyncio.to_thread(
            exports.batch_command, job, task, book.cases, case_set.origin, output, book.side_folder
        )
        app.copy_to_clipboard(command)
        app.push_screen(Notice("Copied", "This answers every row anew, the checked ones too:", command))
        if not app.is_headless:
            await asyncio.to_thread(terminal.copy_with_system_tool, command)

    async def open_review_page(self) -> None:
        book, path, app = self._book, self._book.side_folder / "review.html", self._table.app
        async with self._waiting("Review page"):
            await asyncio.to_thread(
                table_output.write_review_page, path, book.case_set.name, book.review, list(self._table.rows)
            )
        is_open = not app.is_headless and await asyncio.to_thread(terminal.open_in_browser, path)
        words = "It is open in your browser." if is_open else "Open it in a browser. Its address is copied:"
        if not is_open:
            app.copy_to_clipboard(path.as_uri())
        app.push_screen(Notice("Review page", words, path.as_uri()))

    async def _taught(self) -> "localgen.Task | None":
        job = await self._book.compile()
        if not ((examples := job.examples(self._book.cases)) and job.learns):
            return job.task.replace(examples=examples)
        if not await self._ready():
            return None
        async with self._waiting("Learning"):
            task: localgen.Task = await self._loop.with_task("learning", lambda task, *_: task)
        return task

    async def _may_overwrite(self, path: Path, *, may_go_on: bool) -> bool | None:
        """None if nothing is to be written."""
        ask = self._table.app.push_screen_wait
        if may_go_on and table_output.is_unfinished(path):
            way = await ask(PickDialog(f"{path.name} is from a batch", ["Go on where it stopped", "Replace it"]))
            return None if way is None else bool(way)
        return not path.exists() or await ask(Confirm(f"{_short(path)} exists. Replace it?", "Replace")) or None

    @contextlib.asynccontextmanager
    async def _waiting(self, title: str, counts: Callable[[], RowCounts] = RowCounts) -> AsyncIterator[None]:
        book, self._stopped, was_working = self._book, threading.Event(), self._book.turn.locked()

        def state() -> tuple[str, int, int]:
            if book.progress:
                return "Answering", book.progress.done, book.progress.total
            return (book.session.runner.host.activity or "writing").capitalize(), counts().done, counts().to_do

        def stop() -> None:
            self._stopped.set()
            book.stop()

        await self._table.app.push_screen(dialog := ProgressDialog(title, state, stop))
        try:
            yield
        finally:
            while dialog.is_attached and not dialog.is_active:  # The palette may be open over it.
                await asyncio.sleep(0.1)
            dialog.dismiss(None)
            if was_working and not self._stopped.is_set():
                book.relabelled()  # The model goes back to the table.


def _short(path: Path) -> str:
    """From the current folder, if it lies in that or beside it."""
    is_near = path.is_relative_to(Path.cwd().parent)
    return os.path.relpath(path) if is_near else str(path)
