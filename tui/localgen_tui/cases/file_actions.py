"""Getting cases in."""

from dataclasses import replace
from pathlib import Path

import localgen
from localgen_tui.cases.dialogs import NewTextDialog, PickDialog, ReadingDialog
from localgen_tui.cases.job_pane import JobPane
from localgen_tui.cases.looks import counted
from localgen_tui.cases.table import TablePane
from localgen_tui.dialogs.base import Confirm
from localgen_tui.dialogs.paths import AskPath
from localgen_tui.faults import describe
from localgen_tui.session.cases import sources
from localgen_tui.session.cases.casebook import Casebook
from localgen_tui.text import one_line, printable, sentence
from localgen_tui.widgets.content import cell


class CaseFileActions:
    def __init__(self, book: Casebook, table: TablePane, job: JobPane) -> None:
        self._book, self._table, self._job = book, table, job
        self.arrived_at: object = None

    async def open(self) -> None:
        """A path that cannot be opened comes back, with the cause."""
        typed = problem = ""
        title, ask = "Open a table, a folder of documents, a file or a task", self._table.app.push_screen_wait
        while path := await ask(dialog := AskPath(title, "Open", typed, folders=True, problem=problem)):
            try:
                await self.open_path(path)
                break
            except (localgen.LocalgenError, OSError) as error:
                typed, problem = dialog.typed, describe(error).replace(f"{path.parent}/", "")

    async def open_path(self, path: Path) -> None:
        ask = self._table.app.push_screen_wait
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
            await self._read(replace(origin, options=options), afresh=True)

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
            self.arrive()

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
            self.arrive()

    async def _read(self, origin: sources.Origin, *, afresh: bool = False) -> None:
        if not self._book.cases:  # Scans take a while to read, and the schema can be typed meanwhile.
            self._job.offer_constraint()
        while True:
            try:
                remarks = await self._book.open(origin, afresh=afresh)
                break
            except localgen.LocalgenError as error:
                if origin.kind == "task" or " --" not in str(error):  # No flag of `batch` would mend it.
                    raise
                problem = str(error).replace(f"{origin.path.parent}/", "")
            if (options := await self._table.app.push_screen_wait(ReadingDialog(origin.options, problem))) is None:
                return
            origin = replace(origin, options=options)
        for remark in remarks:
            advice = " For that, choose Read the cases again in the palette." * (" --" in remark)
            self._table.notify(printable(sentence(remark) + advice), severity="warning", markup=False, timeout=12)
        self.arrive()

    def arrive(self) -> None:
        """At the cell where these cases were left, or else at the job, if that is still to be written."""
        book = self._book
        book.drop_first_sample()
        self._job.load()
        case_id, column = book.case_set.cursor
        self._table.go_to(next((case for case in book.cases if case.id == case_id), None), column)
        self._table.grid.action_move(0, 0)
        self.arrived_at = book.case_set
        is_new = book.cases and not book.runs and not any(case.labels or case.proposed for case in book.cases)
        if not (is_new and self._job.is_being_typed):
            self._job.offer_constraint() if is_new else self._table.enter()

    async def _confirm(self, question: str, verb: str) -> bool:
        return bool(await self._table.app.push_screen_wait(Confirm(question, verb)))
