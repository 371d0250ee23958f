"""The selected case in full: each field with its value, what the model gave if that differs, and the warnings."""

from collections.abc import Iterator
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from localgen_tui.cases.looks import (
    CHANGED,
    CORRECTED,
    FAINT,
    ROW_MARKS,
    TEST_ROW,
    field_colour,
    value_text,
)
from localgen_tui.session.cases.case import Case
from localgen_tui.session.cases.evidence import hint
from localgen_tui.session.cases.standings import Review
from localgen_tui.session.session import Session
from localgen_tui.text import bar, one_line, percent, sentence
from localgen_tui.widgets.content import MUTED, literal
from localgen_tui.widgets.lists import KeyedList
from localgen_tui.widgets.pane import Pane

_LONGEST_VALUE = 600


class _FieldList(KeyedList):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "screen.do('correct')", show=False)]

    async def on_click(self, event: events.Click) -> None:
        if event.chain == 2:
            await self.run_action("screen.do('correct')")


class FieldsPane(Pane):
    BORDER_TITLE = "Fields"
    FIRST_FOCUS = "OptionList"

    def __init__(self, session: Session) -> None:
        super().__init__(session, id="values")
        self.list = _FieldList(compact=True)
        self._shown: list[object] = []

    def compose(self) -> ComposeResult:
        yield self.list

    def show(self, review: Review, case: Case | None, selected: int) -> None:
        fields = [self._field(review, case, index) for index in range(len(review.columns))] if case else []
        notes = list(_notes(review, case)) if case else []
        with self.prevent(OptionList.OptionHighlighted):
            if self._shown != (shown := [(one.plain, one.spans) for one in (*fields, *notes)]):
                self._shown = list(shown)
                self.list.set_options([*fields, *(Option(note, disabled=True) for note in notes)])
            self.list.highlighted = selected if case else None
        mark = ROW_MARKS[review.standing(case).state] if case else None
        self.border_subtitle = literal(f"{mark.glyph} {mark.name}", mark.style) if mark else ""

    def _field(self, review: Review, case: Case, index: int) -> Content:
        column, answer, standing = review.columns[index], review.answer(case), review.standing(case)
        value, is_known = review.value(case, column), answer is not None or review.is_labelled(case, column)
        odds = (answer.outcome.confidence if answer else None) or {}
        sure = min((one for pointer, one in odds.items() if column.holds(pointer)), default=None)
        is_wrong = column.key in standing.wrong
        lines = [
            Content.assemble(
                (one_line(column.name, 40), f"bold {field_colour(self.app, index)}"),
                (
                    f" {CORRECTED}" if is_wrong else " ✓" if column.key in case.labels else "",
                    "$text-error" if is_wrong else "$text-success",
                ),
                (f" {value_text(value, _LONGEST_VALUE)}" if is_known else "", FAINT if value in (None, []) else ""),
                (f" {min(sure, 0.99):.0%}" if sure is not None and not review.is_labelled(case, column) else "", FAINT),
            )
        ]
        if is_wrong:
            lines.append(
                Content.assemble(("  model: ", "$text-error"), (value_text(review.given(case, column)), MUTED))
            )
        if column.key in standing.changed and (earlier := review.earlier_answer(case)):
            before = value_text(column.cell(earlier.outcome.value))
            lines.append(Content.assemble((f"  {CHANGED} was: ", "$text-warning"), (before, MUTED)))
        if advice := hint(review, case, column):
            lines.append(literal(f"  ! {one_line(advice, _LONGEST_VALUE)}", "$text-warning"))
        for warning in answer.outcome.warnings if answer and column.keys and column.key not in case.labels else ():
            if column.holds(warning.partition(": ")[0]):
                lines.append(literal(f"  ! {one_line(warning.partition(': ')[2], _LONGEST_VALUE)}", "$text-warning"))
        return Content("\n").join(lines)


def _notes(review: Review, case: Case) -> Iterator[Content]:
    answer, standing = review.answer(case), review.standing(case)
    for label, chance in answer.likeliest.items() if answer else ():
        yield Content.assemble(
            (f"{percent(chance):>6} ", MUTED), (bar(chance, 6), "$text-primary"), " ", one_line(label)
        )
    for remark in answer.remarks if answer else filter(None, [case.row.error]):
        if not review.is_checked(case) and not any(
            column.keys and column.holds(remark.partition(": ")[0]) for column in review.columns
        ):
            is_error = answer is None or remark == answer.outcome.error
            yield literal(
                f"! {sentence(one_line(remark, _LONGEST_VALUE))}", "$text-error" if is_error else "$text-warning"
            )
    if standing.problem:
        yield literal(f"? {sentence(one_line(standing.problem, _LONGEST_VALUE))}", "$text-warning")
    if standing.state == "proposed":
        yield literal(f"☆ Labelled by {one_line(case.labelled_by or '')}. Accept or correct it.", "$text-warning")
    if case.is_test:
        yield literal(f"{TEST_ROW.glyph} A test row. Press x to let it teach.", TEST_ROW.style)
