"""Checking rows, and looking at them in another order."""

from collections.abc import Callable
from functools import partial
from typing import Any

import localgen
from localgen.tables.cell_parser import spelled
from localgen.tables.columns import Column
from localgen_tui.cases.comparing import CompareDialog
from localgen_tui.cases.dialogs import CorrectionDialog, PickDialog
from localgen_tui.cases.items_pane import ItemsPane
from localgen_tui.cases.job_pane import JobPane
from localgen_tui.cases.looks import value_text
from localgen_tui.cases.table import TablePane
from localgen_tui.session.cases.answers import CaseRun
from localgen_tui.session.cases.case import Case
from localgen_tui.session.cases.casebook import Casebook
from localgen_tui.session.cases.evidence import hint
from localgen_tui.session.cases.standings import ORDERS
from localgen_tui.text import one_line, printable, sentence


class ReviewActions:
    def __init__(self, book: Casebook, table: TablePane, items: ItemsPane, job: JobPane) -> None:
        self._book, self._labeller, self._table, self._items, self._job = book, book.labeller, table, items, job

    def accept(self, *, advance: bool = True) -> None:
        self._labeller.accept(self._case)
        self._table.grid.action_move(int(advance), 0)

    def toggle_test(self) -> None:
        self._labeller.toggle_test(self._case)

    def uncheck(self) -> None:
        if self._case.labels or self._case.proposed:
            self._labeller.uncheck(self._case)
            self._table.notify("Unchecked. Press u to undo.", timeout=3)

    def undo(self) -> None:
        self._table.go_to(case := self._labeller.undo())
        self._table.notify(f"Took back the last step in {one_line(case.name, 40)}.", markup=False, timeout=2)
        self._table.grid.action_move(0, 0)

    def correct(self, *, is_new: bool = False) -> None:
        """Opens its dialog at once, so that no letter that is typed ahead is taken for a command."""
        review, (column, keep) = self._book.review, self._target(is_new=is_new)
        value = None if is_new else self._items.value if self._items.parts else review.value(self._case, column)
        if not (options := review.job.form.options(column)):
            self._type(column, keep, spelled(value))
            return
        lines = ["– no value" if option is None else value_text(option) for option in options]
        dialog = PickDialog(f"Correct “{column.name}”", lines, options.index(value) if value in options else 0)
        self._table.app.push_screen(
            dialog.add_class("-over-table"), lambda at: None if at is None else keep(options[at])
        )

    def remove_item(self) -> None:
        if self._items.grid.row < self._items.count:
            self._labeller.remove_item(self._case, self._table.column, self._items.grid.row)

    def take_words(self, start: int, end: int, *, adding: bool) -> None:
        """Words that are no such value, such as a date without its year, are handed over to be mended."""
        case, review, items = self._case, self._book.review, self._items
        words, (column, keep) = review.document(case).text[start:end], self._target(is_new=adding)
        try:
            if items.parts:
                text = " ".join(words.split())
                keep(review.job.form.read(column, spelled([text]) if "array" in column.outline.types else text))
            else:
                self._labeller.take_words(case, column, start, end, adding=adding)
        except localgen.InputError as error:
            if adding and not items.parts:
                raise
            self._type(column, keep, " ".join(words.split()), str(error))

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

    def _target(self, *, is_new: bool) -> tuple[Column, Callable[[Any], None]]:
        """The selected cell, or that of the selected item or a new one below it; and what corrects it."""
        case, column, items = self._case, self._table.column, self._items
        part, index = items.part if items.parts else column, min(items.grid.row + is_new, items.count)

        def keep(value: Any) -> None:
            if part is column:
                self._labeller.correct(case, column, value)
            else:
                self._labeller.correct_item(case, column, index, part, value, is_new=is_new)
                items.grid.action_move(index - items.grid.row, 0)
            if advice := hint(self._book.review, case, column):
                self._table.notify(printable(sentence(advice)), severity="warning", markup=False)

        return part, keep

    def _type(self, column: Column, keep: Callable[[Any], None], text: str, problem: str = "") -> None:
        advice = "Put semicolons between items. " if "array" in column.outline.types else ""
        advice += "Leave it empty if the text gives none."
        read = partial(self._book.review.job.form.read, column)
        dialog = CorrectionDialog(column.name, text, read, advice * bool(column.keys), problem)
        self._table.app.push_screen(dialog, lambda typed: keep(typed[0]) if typed else None)
