"""The table of cases: a row for each, a column for each field, and the score beneath."""

from collections.abc import Iterator
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widgets import Button, Input, Static

from localgen.tables.columns import Column
from localgen_tui.cases.grid import CellGrid, GridColumn, Pieces, width_of
from localgen_tui.cases.looks import (
    CHANGED,
    CORRECTED,
    FAINT,
    ROW_MARKS,
    TEST_ROW,
    counted,
    field_colour,
    score_parts,
    sparkline,
    value_text,
)
from localgen_tui.session.cases.case import Case
from localgen_tui.session.cases.casebook import Casebook
from localgen_tui.session.cases.evidence import hint, label_places
from localgen_tui.session.cases.standings import ORDERS, Review, SortKey, by_column
from localgen_tui.text import one_line
from localgen_tui.widgets.content import MUTED, literal
from localgen_tui.widgets.editor import line_input
from localgen_tui.widgets.pane import Pane

_PINNED = 2
_SAMPLED = 60
_WIDEST = 40
_SHORT = 500  # Characters of a text that is quick to look through for every cell.
_ROWS_BESIDE_CASES = 6  # Borders, titles, the filter, a scroll bar and the score.
_WELCOME = (
    "Turn many texts into a table, and teach the model as you go.\n\n"
    "1  Open a table, a folder of documents or a file, or add texts.\n"
    "2  Say above what to extract or classify, and press enter.\n"
    "3  Accept or correct a few rows, and watch the rest come right.\n"
)


class TablePane(Pane):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "end_filter", "Show all")]

    def __init__(self, book: Casebook) -> None:
        super().__init__(book.session, id="table")
        self._book = book
        self.grid = CellGrid(self._cell, pinned=_PINNED)
        self.rows: list[Case] = []
        self._listed: tuple[Review | None, int, bool] = None, 0, False
        self._widths: tuple[object, list[int]] = None, []
        self._order: tuple[str, SortKey, bool] = "as opened", ORDERS["as opened"], False
        self._filter = line_input(id="filter", placeholder="words of a text, a name or a value")
        self._summary = Static(id="score")

    def compose(self) -> ComposeResult:
        with Vertical(id="welcome"):
            yield Static(_WELCOME, id="steps")
            with Horizontal():
                yield Button("Open ^o", "primary", action="screen.do('open')", compact=True, id="open")
                yield Button("Add a text +", action="screen.do('add')", compact=True)
                yield Button("Earlier cases f8", action="screen.do('sets')", compact=True)
        yield self._filter
        yield self.grid
        yield self._summary

    @property
    def case(self) -> Case | None:
        return self.rows[self.grid.row] if self.rows else None

    @property
    def column(self) -> Column:
        return self._book.review.columns[self.grid.column]

    def show_opening(self) -> None:
        opening = self._book.opening
        words = (
            f"Reading {one_line(opening.origin.path.name)}… Escape opens what has been read.\n" if opening else _WELCOME
        )
        self.query_one("#steps", Static).update(literal(words))

    def in_sight(self) -> list[Case]:
        """The selected one first."""
        top, row = self.grid.scroll_offset.y, self.grid.row
        return self.rows[row : top + self.grid.size.height] + self.rows[top:row]

    def enter(self) -> None:
        self.screen.set_focus(self.grid if self._book.cases else self.query_one("#open"))

    def show(self) -> None:
        """Rows keep their places while they are answered or checked."""
        book = self._book
        if self._listed != (
            listed := (book.review, len(book.cases), book.progress is None or bool(book.review.examples))
        ):
            self._listed = listed
            self._list()
        self.set_class(not book.cases, "-empty")
        self.styles.max_height = len(book.cases) + _ROWS_BESIDE_CASES if book.cases else None
        self.grid.show(list(self._columns()), len(self.rows))
        self.show_summary()

    def go_to(self, case: Case | None, column: int | None = None) -> None:
        if case and case not in self.rows and self._filter.value:
            self.action_end_filter()
        self.grid.place(
            self.rows.index(case) if case in self.rows else 0, self.grid.column if column is None else column
        )

    def sort(self, name: str, key: SortKey, *, reverse: bool = False) -> None:
        self._order = name, key, reverse
        self._list()
        self.show_summary()
        self.grid.action_move(-self.grid.row, 0)

    def start_filter(self) -> None:
        self.add_class("-filtered")
        self.screen.set_focus(self._filter)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "end_filter" or self.has_class("-filtered")

    def action_end_filter(self) -> None:
        self._filter.value = ""
        self.remove_class("-filtered")
        self._list()
        self.grid.focus()
        self.refresh_bindings()

    def show_summary(self) -> None:
        book = self._book
        count = f"{len(self.rows):,} of " * (len(self.rows) != len(book.cases)) + counted(len(book.cases), "case")
        self.border_title = literal(f"{one_line(book.case_set.name, 30)}: {count}" if book.cases else "Cases")
        self.border_subtitle = literal(self._order[0]) if book.cases else ""
        self._summary.update(Content.styled(" · ", FAINT).join(self._findings()), layout=False)

    @on(Input.Changed)
    def _filter_rows(self) -> None:
        self._list()
        self.show_summary()
        self.grid.action_move(0, 0)

    @on(Input.Submitted)
    def _keep_filter(self) -> None:
        self.grid.focus()

    @on(CellGrid.TitleClicked)
    def _sort_by_title(self, event: CellGrid.TitleClicked) -> None:
        if event.column < _PINNED:
            by_sureness = "warnings first" if self._order[0] == "least sure first" else "least sure first"
            name = by_sureness if event.column else "as opened"
            self.sort(name, ORDERS[name])
            return
        column = self._book.review.columns[event.column - _PINNED]
        name = f"by {one_line(column.name, 30)}"
        reverse = self._order[0] == name
        self.sort(name + ", falling" * reverse, by_column(column), reverse=reverse)

    def _list(self) -> None:
        review, (_, key, reverse), case = self._book.review, self._order, self.case
        words = self._filter.value.casefold().split()

        def fits(case: Case) -> bool:
            values = (value_text(review.value(case, column)) for column in review.columns)
            searched = "\n".join([case.name, review.document(case).text, *values]).casefold()
            return all(word in searched for word in words)

        cases = filter(fits, review.cases) if words else review.cases
        self.rows = sorted(cases, key=lambda case: key(review, case), reverse=reverse)
        self.grid.show(list(self._columns()), len(self.rows))
        self.grid.place(self.rows.index(case) if case in self.rows else self.grid.row, self.grid.column)

    def _measured(self) -> list[int]:
        """A sample of the rows is measured once. After that the columns only widen, for the rows in sight."""
        review, count, top = self._book.review, len(self.rows), self.grid.scroll_offset.y
        rows = range(top, min(top + self.grid.size.height, count))
        if self._widths[0] != (key := (review, count)):
            self._widths, rows = (key, [0] * (_PINNED + len(review.columns))), range(0, count, count // _SAMPLED + 1)
        for index, old in enumerate(widths := self._widths[1]):
            widths[index] = min(max([old, *(width_of(self._cell(row, index)) for row in rows)]), _WIDEST)
        return widths

    def _columns(self) -> Iterator[GridColumn]:
        review, widths = self._book.review, self._measured()
        scores = points[-1][1].fields if (points := review.estimates()) else {}
        yield GridColumn([("  case", MUTED)], 14, widths[0])
        yield GridColumn([("sure", MUTED)], 6, 6)
        for index, column in enumerate(review.columns):
            title = [(one_line(column.name), field_colour(self.app, index))]
            if review.earlier and column.key not in review.earlier_keys:
                title.append((" new", "not bold $text-warning"))
            width = max(widths[index + _PINNED], width_of(title))
            least = min(width, 10)
            if (f1 := scores.get(column.name)) is not None and len(review.columns) > 1:
                least = max(least, min(width_of(title), 12) + 5)
                title = [(one_line(column.name, 12), title[0][1]), (f" {f1:.2f}", f"not bold {MUTED}")]
            yield GridColumn(title, least, max(width, least))

    def _cell(self, row: int, index: int) -> Pieces:
        review, case = self._book.review, self.rows[row]
        answer, standing = review.answer(case), review.standing(case)
        if index == 0:
            mark, is_file = ROW_MARKS[standing.state], case.name == case.row.fields.get("file")
            start = "" if is_file else " " + one_line(case.longest_text, _WIDEST)
            marks = [(mark.glyph, mark.style), (TEST_ROW.glyph if case.is_test else " ", TEST_ROW.style)]
            return [*marks, (one_line(case.name), ""), (start, MUTED)]
        if index == 1 and (case.labels or case.proposed):
            is_lost = any(None in label_places(review, case, one).values() for one in review.columns)
            return [("     !", "bold $text-warning")] * is_lost
        if index == 1:
            if answer and answer.outcome.error:
                return [("failed", "$text-error")]
            sure = f"{min(answer.confidence, 0.99):4.0%}" if answer and answer.confidence is not None else "    "
            return [(sure, MUTED), (" !" if answer and answer.remarks else "", "bold $text-warning")]
        column = review.columns[index - _PINNED]
        if answer is None and not review.is_labelled(case, column):
            earlier = review.earlier_answer(case) if self._book.progress and column.key in review.earlier_keys else None
            return [(value_text(column.cell(earlier.outcome.value)), "$foreground 25%")] if earlier else []
        value = review.value(case, column)
        is_short_date = column.outline.formats and len(review.document(case).text) < _SHORT
        if value is None and is_short_date and hint(review, case, column):
            return [("– set Today", FAINT)]
        is_wrong, has_changed = column.key in standing.wrong, column.key in standing.changed
        style = "$text-warning" if has_changed else FAINT if value in (None, []) else ""
        marks = [(CHANGED * has_changed, "bold $text-warning"), (CORRECTED * is_wrong, "bold $text-error")]
        pieces = [*marks, (" " * (is_wrong or has_changed) + value_text(value, 2 * _WIDEST), style)]
        given = review.given(case, column) if is_wrong else None
        return (
            pieces
            if given in (None, []) or review.job.form.parts(column)
            else [*pieces, (" ", ""), (value_text(given, _WIDEST), f"strike {FAINT}")]
        )

    def _findings(self) -> Iterator[Content]:
        review = self._book.review
        tally = review.tally()
        if points := review.estimates():
            score, interval = score_parts(points[-1][1])
            curve = f" {sparkline([one.score for _, one in points])}" * (len(points) > 1)
            yield Content.assemble((score, "bold $text-success"), (f" {interval}", MUTED), (curve, "$text-success"))
        elif review.run and not review.run.answers:
            yield literal("The table fills as the model answers", MUTED)
        elif tally.states["partly"]:
            yield literal("Accept (a) the row when all of it is right", MUTED)
        elif review.run:
            yield literal("Press n for the best row to check", MUTED)
        elif review.job.job.spec.constraint.kind == "none":
            yield literal("Type above what is wanted, and press enter", MUTED)
        else:
            yield literal("Press ctrl+r to fill the table", MUTED)
        counts = (
            (review.job.learns and not review.learns, "this model cannot learn (f3)", "bold $text-warning"),
            (tally.checked, f"{tally.checked:,} checked", MUTED),
            (tally.changed_cells, f"{CHANGED} {tally.changed_cells:,} changed", "$text-warning"),
            (tally.states["partly"], f"◐ {tally.states['partly']:,} to accept", "$text-warning"),
            (tally.states["misfit"], f"? {tally.states['misfit']:,} to check again", "$text-warning"),
            (tally.states["proposed"], f"☆ {tally.states['proposed']:,} model-labelled", "$text-warning"),
            (tally.tests, f"{TEST_ROW.glyph} {counted(tally.tests, 'test row')}", TEST_ROW.style),
            (tally.warned, f"! {tally.warned:,} with warnings", "$text-warning"),
        )
        yield from (literal(text, style) for count, text, style in counts if count)
