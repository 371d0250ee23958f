"""Checking rows, and looking at them in another order."""

from functools import partial

import localgen
from localgen.tables.cell_parser import spelled
from localgen_tui.cases.comparing import CompareDialog
from localgen_tui.cases.dialogs import CorrectionDialog, PickDialog
from localgen_tui.cases.job_pane import JobPane
from localgen_tui.cases.looks import counted, value_text
from localgen_tui.cases.table import TablePane
from localgen_tui.session.cases.answers import CaseRun
from localgen_tui.session.cases.case import Case
from localgen_tui.session.cases.casebook import Casebook
from localgen_tui.session.cases.standings import ORDERS
from localgen_tui.text import one_line


class ReviewActions:
    def __init__(self, book: Casebook, table: TablePane, job: JobPane) -> None:
        self._book, self._labeller, self._table, self._job = book, book.labeller, table, job

    def accept(self, *, advance: bool = True) -> None:
        self._labeller.accept(self._case)
        self._table.grid.action_move(int(advance), 0)

    def toggle_example(self) -> None:
        self._labeller.toggle_example(self._case)

    def uncheck(self) -> None:
        if self._case.labels:
            self._labeller.uncheck(self._case)
            self._table.notify("Unchecked. Press u to undo.", timeout=3)

    def undo(self) -> None:
        self._table.go_to(case := self._labeller.undo())
        self._table.notify(f"Took back the last step in {one_line(case.name, 40)}.", markup=False, timeout=2)
        self._table.grid.action_move(0, 0)

    def use_checked_as_examples(self) -> None:
        count = self._labeller.use_checked_as_examples()
        self._table.notify(f"{counted(count, 'example')}. Check other rows to get a score, or press u to undo.")

    def correct(self) -> None:
        """Opens its dialog at once, so that no letter that is typed ahead is taken for a command."""
        review, case, column = self._book.review, self._case, self._table.column
        value = review.value(case, column)
        if not (options := review.job.form.options(column)):
            self._type(spelled(value))
            return
        current = options.index(value) if value in options else 0

        def keep(number: int | None) -> None:
            if number is not None:
                self._labeller.correct(case, column, options[number])

        lines = ["– no value" if option is None else value_text(option) for option in options]
        dialog = PickDialog(f"Correct “{column.name}”", lines, current)
        self._table.app.push_screen(dialog.add_class("-over-table"), keep)

    def take_words(self, start: int, end: int, *, adding: bool) -> None:
        """Words that are no such value, such as a date without its year, are handed over to be mended."""
        case, column, review = self._case, self._table.column, self._book.review
        try:
            self._labeller.take_words(case, column, start, end, adding=adding)
        except localgen.InputError as error:
            if adding:
                raise
            words = review.document(case).text[start:end]
            self._type(" ".join(words.split()), str(error), ((start, words),))

    async def sort(self) -> None:
        names = [*list(ORDERS)[1:], "as opened"]
        dialog = PickDialog("Sort", [name.capitalize() for name in names])
        if (number := await self._table.app.push_screen_wait(dialog)) is not None:
            self._table.sort(names[number], ORDERS[names[number]])

    async def compare(self) -> None:
        if len(self._book.runs) < 2:
            self._table.notify("A comparison needs two runs. Change the job, and run it again.", severity="warning")
            return
        chosen = await self._table.app.push_screen_wait(CompareDialog(self._book))
        if isinstance(chosen, CaseRun):
            self.restore(chosen)
        elif chosen:
            columns = self._book.review.columns
            self._table.go_to(chosen.case, columns.index(chosen.column) if chosen.column in columns else None)
            self._table.grid.action_move(0, 0)

    def restore(self, run: CaseRun | None = None) -> None:
        if (run := run or self._book.review.run) is None:
            raise localgen.InputError("these cases have not been run yet")
        self._book.restore(run.job, with_model=True)
        self._job.load()

    @property
    def _case(self) -> Case:
        if (case := self._table.case) is None:
            raise localgen.InputError("no case is selected")
        return case

    def _type(self, text: str, problem: str = "", quotes: tuple[tuple[int, str], ...] = ()) -> None:
        form, case, column = self._book.review.job.form, self._case, self._table.column
        hint = "Put semicolons between items. " if "array" in column.outline.types else ""
        hint += "Leave it empty if the text gives none."
        dialog = CorrectionDialog(column.name, text, partial(form.read, column), hint * bool(column.keys), problem)

        def keep(typed: tuple[object] | None) -> None:
            if typed:
                self._labeller.correct(case, column, typed[0], quotes)

        self._table.app.push_screen(dialog, keep)
