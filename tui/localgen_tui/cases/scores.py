"""The score in full: as a curve over the number of checked rows, and for each field."""

from collections.abc import Iterator

from textual.app import ComposeResult
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.widgets import Label, Static

from localgen_tui.cases.looks import FAINT, counted, score_parts, score_text
from localgen_tui.dialogs.base import Dialog, button, frame
from localgen_tui.session.cases.casebook import Casebook
from localgen_tui.text import bar, one_line
from localgen_tui.widgets.content import MUTED, cell, literal

_BLOCKS, _HEIGHT, _STEP = " ▁▂▃▄▅▆▇█", 5, 7
_MOST_POINTS = 9


class ScoresDialog(Dialog[None]):
    """It follows the table, since the curve is drawn last."""

    def __init__(self, book: Casebook) -> None:
        super().__init__()
        self._book, self._shown = book, list[object]()
        self._summary, self._curve, self._fields = Static(), Static(), Static()

    def compose(self) -> ComposeResult:
        with frame("Score"):
            with VerticalScroll():
                yield self._summary
                yield Label("By the number of checked rows that teach", classes="heading")
                yield self._curve
                yield Label("F1 of each, the worst first", classes="heading")
                yield self._fields
            with Horizontal(classes="buttons"):
                yield button("Close", "close")

    def on_mount(self) -> None:
        self._show()
        self.set_interval(0.3, self._show)

    def _show(self) -> None:
        review = self._book.review
        if not (points := review.estimates()) or points == self._shown:
            return
        self._shown, estimate = list(points), points[-1][1]
        score, interval = score_parts(estimate)
        how = "No row is scored by a fit that saw it. Stop when the curve stays flat."
        rows = f" {interval}, from {counted(len(review.card), 'checked row')}.\n{how}"
        self._summary.update(Content.assemble((score, "bold $text-success"), (rows, MUTED)))
        columns = [(f"{count:,}", one.score, score_text(one)) for count, one in points[-_MOST_POINTS:]]
        self._curve.update(Content("\n").join(_chart(columns)))
        ranked = sorted(estimate.fields.items(), key=lambda field: field[1])
        lines = (
            Content.assemble(cell(one_line(name), 28), f"{f1:.2f} ", (bar(f1, 30), "$text-primary"))
            for name, f1 in ranked
        )
        self._fields.update(Content("\n").join(lines))


def _chart(columns: list[tuple[str, float, str]]) -> Iterator[Content]:
    yield literal("".join(text.center(_STEP) for _, _, text in columns), "bold")
    for line in reversed(range(_HEIGHT)):
        eighths = (min(max(round((score * _HEIGHT - line) * 8), 0), 8) for _, score, _ in columns)
        blocks = (((_BLOCKS[each] * (_STEP - 2)).center(_STEP), "$text-success") for each in eighths)
        yield Content.assemble(*blocks, ("1" if line == _HEIGHT - 1 else "" if line else "0", FAINT))
    yield literal("".join(count.center(_STEP) for count, _, _ in columns), MUTED)
