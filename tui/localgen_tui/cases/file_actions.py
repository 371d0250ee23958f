"""Getting cases in, and the table, the task and the command out."""

import asyncio
from dataclasses import replace

import localgen
from localgen_tui import terminal
from localgen_tui.cases.dialogs import NewTextDialog, PickDialog, ReadingDialog
from localgen_tui.cases.job_pane import JobPane
from localgen_tui.cases.looks import counted
from localgen_tui.cases.table import TablePane
from localgen_tui.dialogs.base import Confirm
from localgen_tui.dialogs.paths import AskPath
from localgen_tui.session.cases import exports, sources, task_folders
from localgen_tui.session.cases.casebook import Casebook
from localgen_tui.text import one_line, printable, sentence
from localgen_tui.widgets.content import cell


class CaseFileActions:
    def __init__(self, book: Casebook, table: TablePane, job: JobPane) -> None:
        self._book, self._table, self._job = book, table, job

    async def open(self) -> None:
        ask = self._table.app.push_screen_wait
        if not (
            path := await ask(AskPath("Open a table, a folder of documents, a file or a task", "Open", folders=True))
        ):
            return
        kind, path = sources.kind_of(path), path.resolve()
        earlier = known.origin if (known := self._book.known(path)) else None
        if kind is None:
            ways = ["One document", "A case on each line, or a table"]
            way = await ask(PickDialog(f"What is {path.name}?", ways, int(bool(earlier and earlier.kind == "rows"))))
            if way is None:
                return
            kind = "rows" if way else "document"
        await self._read(sources.Origin(path, kind, earlier.options if earlier else {}))

    async def read_again(self) -> None:
        if (origin := self._book.case_set.origin) is None:
            raise localgen.InputError("these texts were typed, and have no file")
        if (options := await self._table.app.push_screen_wait(ReadingDialog(origin.options))) is not None:
            await self._read(replace(origin, options=options))

    def add(self) -> None:
        def add(text: str) -> str:
            self._table.go_to(self._book.add_text(text))
            return f"Added. {counted(len(self._book.cases), 'case')} in all."

        def show(_: None) -> None:
            self._table.enter()
            self._table.grid.action_move(0, 0)

        self._table.app.push_screen(NewTextDialog(add), show)

    async def choose_set(self) -> None:
        sets = self._book.store.sets()
        lines = [
            cell(one_line(one.case_set.name), 24, "bold") + f"{counted(one.cases, 'case')}, {one.labelled:,} checked"
            for one in sets
        ]
        number = await self._table.app.push_screen_wait(PickDialog("Earlier cases", [*lines, "Start with no cases"]))
        if number is not None:
            await self._book.switch_to(sets[number].case_set if number < len(sets) else None)
            self._arrive()

    async def remove(self) -> None:
        if case := self._table.case:
            question = f"Remove {one_line(case.name, 60)}{' and its labels' * bool(case.labels)} for good?"
            if not (case.labels or case.is_typed) or await self._confirm(question, "Remove"):
                await self._book.remove(case)

    async def delete_set(self) -> None:
        book = self._book
        checked = counted(sum(bool(case.labels) for case in book.cases), "checked row")
        if await self._confirm(f"Delete the cases of {book.case_set.name} for good, with {checked}?", "Delete"):
            await book.delete_set()
            self._arrive()

    async def save(self) -> None:
        ways = ["The table with your corrections, as CSV", "The checked rows, as a task for localgen eval"]
        if (way := await self._table.app.push_screen_wait(PickDialog("Save", ways))) is not None:
            await (self.save_task() if way else self.save_table())

    async def save_table(self) -> None:
        case_set = self._book.case_set
        suggestion = exports.free_path(case_set.name, "checked.csv", case_set.origin)
        if not (path := await self._table.app.push_screen_wait(AskPath("Save the table", "Save", str(suggestion)))):
            return
        if case_set.origin and path.resolve() == case_set.origin.path:
            raise localgen.InputError("that is the file that the cases come from; choose another name")
        if not path.is_file() or await self._confirm(f"{path} exists. Replace it?", "Replace"):
            exports.write_table(path, self._book.review, case_set.origin)
            self._say(f"Saved {path}")

    async def save_task(self) -> None:
        book = self._book
        job, suggestion = await book.compile(), exports.free_path(book.case_set.name, "task", book.case_set.origin)
        if not (
            path := await self._table.app.push_screen_wait(
                AskPath("Save as a task", "Save", str(suggestion), folders=True)
            )
        ):
            return
        if (path / "task.json").exists() and not await self._confirm(f"{path} holds a task. Replace it?", "Replace"):
            return
        tests, examples = task_folders.write_task(path, job, book.cases)
        rows = counted(tests, "row") + f" and {counted(examples, 'example')}" * bool(examples)
        doubt = " The job is newer than the table's run, so its score may differ." * bool(book.outdated)
        await self._copy(
            exports.eval_command(job, path), f"Saved {rows} in {path}, and copied the command that scores them.{doubt}"
        )

    async def copy_batch(self) -> None:
        book, case_set = self._book, self._book.case_set
        job, output = await book.compile(), exports.free_path(case_set.name, "answers.csv", case_set.origin)
        command = await asyncio.to_thread(
            exports.batch_command, job, book.cases, case_set.origin, output, book.side_folder
        )
        await self._copy(command, f"Copied the command. It writes {output}.")

    async def _read(self, origin: sources.Origin) -> None:
        while True:
            try:
                self._table.border_subtitle = "reading…"
                remarks = await self._book.open(origin)
                break
            except localgen.LocalgenError as error:
                if origin.kind == "task" or " --" not in str(error):  # No flag of `batch` would mend it.
                    raise
                problem = str(error).replace(f"{origin.path.parent}/", "")
            finally:
                self._table.show_summary()
            if (options := await self._table.app.push_screen_wait(ReadingDialog(origin.options, problem))) is None:
                return
            origin = replace(origin, options=options)
        for remark in remarks:
            advice = " For that, choose Read the cases again in the palette." * (" --" in remark)
            self._table.notify(printable(sentence(remark) + advice), severity="warning", markup=False, timeout=12)
        self._arrive()

    def _arrive(self) -> None:
        self._job.load()
        self._table.go_to(None, 0)
        self._table.grid.action_move(0, 0)
        written = self._book.job.spec.constraint
        is_sample = (entry := self._book.session.sidebar.library.get(written.name)) and entry.source == written.source
        needs_job = self._book.cases and not self._book.runs and (is_sample or not written.source.strip())
        self._table.call_after_refresh(self._job.offer_constraint if needs_job else self._table.enter)

    async def _copy(self, command: str, notice: str) -> None:
        app = self._table.app
        app.copy_to_clipboard(command)
        self._say(notice)
        if not app.is_headless:
            await asyncio.to_thread(terminal.copy_with_system_tool, command)

    async def _confirm(self, question: str, verb: str) -> bool:
        return bool(await self._table.app.push_screen_wait(Confirm(question, verb)))

    def _say(self, notice: str) -> None:
        self._table.notify(printable(notice), markup=False, timeout=6)
