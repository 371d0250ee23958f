"""The status line of the Cases screen: the model, and how far the run is."""

import time

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Static

from localgen_tui.cases.looks import FAINT, counted
from localgen_tui.session.cases.casebook import Casebook
from localgen_tui.widgets.content import MUTED, literal
from localgen_tui.widgets.status import ModelLabel

_BAR_WIDTH = 14


class RunStatusLine(Horizontal):
    def __init__(self, book: Casebook) -> None:
        super().__init__()
        self._book = book
        self._model, self._run = ModelLabel(id="model"), Static(id="run")

    def compose(self) -> ComposeResult:
        yield self._model.with_tooltip("Choose a model")
        yield self._run

    def show(self) -> None:
        self._model.show(self._book.session.runner, self._book.job.spec.model)
        if (figures := self._figures()) != self._run.content:
            self._run.update(figures, layout=False)

    def _figures(self) -> Content:
        opening, run = self._book.opening, self._book.review.run
        progress = opening.progress if opening else self._book.progress
        if progress is None or not progress.total:
            if advice := "reading…" if opening else self._advice():
                return literal(advice, "bold $text-warning")
            return literal(f"run {run.number}: {counted(len(run.answers), 'answer')}" if run else "", MUTED)
        filled, seconds = _BAR_WIDTH * progress.done // progress.total, progress.seconds_left
        left = f", {_duration(seconds)} left" if seconds else f", {_duration(time.monotonic() - progress.started)}"
        bar = ("━" * filled, "$text-primary"), ("─" * (_BAR_WIDTH - filled), FAINT)
        return Content.assemble(
            "reading " * bool(opening), *bar, f" {progress.done:,}/{progress.total:,}", (left, MUTED)
        )

    def _advice(self) -> str:
        book = self._book
        if news := ", ".join(book.outdated):
            return f"ctrl+r reruns with the new {news}"
        if book.review.run and not book.turn.locked() and (left := len(book.review.pending())):
            return f"ctrl+r brings {counted(left, 'case')} up to date"
        return ""


def _duration(seconds: float) -> str:
    return f"{seconds / 60:.0f} min" if seconds > 90 else f"{seconds:.0f} s"
