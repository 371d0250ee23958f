"""The selected cell as a grid of its own, where it holds a list of objects."""

from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from localgen.tables.columns import Column
from localgen_tui.cases.grid import CellGrid, GridColumn, Pieces, width_of
from localgen_tui.cases.looks import CORRECTED, FAINT, counted, value_text
from localgen_tui.session.cases.case import Case
from localgen_tui.session.cases.evidence import label_places
from localgen_tui.session.cases.standings import Review
from localgen_tui.session.session import Session
from localgen_tui.text import one_line
from localgen_tui.widgets.content import MUTED, literal
from localgen_tui.widgets.pane import Pane

_WIDEST, _ROWS_MEASURED = 40, 60


class ItemsPane(Pane):
    """Below the last item is an empty row. What is put there makes a new one."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("plus", "screen.do('add_item')", "Add"),
        Binding("minus", "screen.do('remove_item')", "Remove"),
        Binding("insert", "screen.do('add_item')", show=False),
        Binding("delete", "screen.do('remove_item')", show=False),
        Binding("escape", "screen.do('table')", "Back"),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__(session, id="items")
        self.grid = CellGrid(self._cell, pinned=1)
        self.parts: list[Column] = []
        self.count = 0
        self._value: Any = None
        self._doubted: set[str] = set()
        self._new: set[int] = set()
        self._shown: object = None

    def compose(self) -> ComposeResult:
        yield self.grid

    def enter(self) -> None:
        self.screen.set_focus(self.grid)

    @property
    def part(self) -> Column:
        return self.parts[self.grid.column]

    @property
    def pointer(self) -> str:
        return self.part.pointer(self.grid.row)

    @property
    def value(self) -> Any:
        return self.part.cell(self._value, self.grid.row) if self.grid.row < self.count else None

    def show(self, review: Review, case: Case | None, column: Column) -> None:
        self.parts = review.job.form.parts(column) if case else []
        if not (case and self.parts):
            return
        items, answer = review.value(case, column) or [], review.answer(case)
        self._value, self.count = review.job.form.joined({column.key: items}), len(items)
        self._doubted = {pointer for pointer, span in label_places(review, case, column).items() if span is None}
        if answer and not review.is_labelled(case, column):
            self._doubted |= {warning.partition(": ")[0] for warning in answer.outcome.warnings}
        given = review.given(case, column) or []
        is_corrected = answer is not None and column.key in case.labels
        self._new = {index for index, item in enumerate(items) if is_corrected and item not in given}
        columns = [GridColumn([("", "")], width := len(str(self.count)) + 1, width)]
        for index, part in enumerate(self.parts, 1):
            title = [(one_line(part.name.removeprefix(f"{column.name}.")), "")]
            widths = (width_of(self._cell(row, index)) for row in range(min(self.count, _ROWS_MEASURED)))
            wanted = min(max(width_of(title), *widths, 1), _WIDEST)
            columns.append(GridColumn(title, min(wanted, 6), wanted))
        self.grid.show(columns, self.count + 1)
        if self._shown != (case, column):
            self._shown = case, column
            self.grid.place(0, 0)
        self.border_title = literal(f"{one_line(column.name, 24)}: {counted(self.count, 'item')}")

    def _cell(self, row: int, index: int) -> Pieces:
        if row == self.count:
            return [("+", MUTED)] if index == 0 else [("new", FAINT)] * (index == 1)
        if index == 0:
            return [(str(row + 1), MUTED), (CORRECTED * (row in self._new), "$text-error")]
        part = self.parts[index - 1]
        value, mark = part.cell(self._value, row), "! " * (part.pointer(row) in self._doubted)
        return [(mark, "bold $text-warning"), (value_text(value), FAINT if value in (None, []) else "")]
