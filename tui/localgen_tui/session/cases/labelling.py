"""Accepting, correcting and choosing examples. Each step is stored at once, and can be undone."""

from collections.abc import Callable
from typing import Any

import localgen
from localgen.tables.cell_parser import spelled
from localgen.tables.columns import Column
from localgen_tui.session.cases.case import Case, CheckedValue
from localgen_tui.session.cases.evidence import quotes_of
from localgen_tui.session.cases.standings import Review
from localgen_tui.session.cases.store import CaseStore

_Step = list[tuple[Case, dict[str, CheckedValue], bool]]


class Labeller:
    def __init__(self, store: CaseStore, review: Callable[[], Review], changed: Callable[[list[Case]], None]) -> None:
        self._store, self._review, self._changed = store, review, changed
        self._undo: list[_Step] = []

    def accept(self, case: Case) -> None:
        """Takes the model's value for each field that is not checked yet."""
        self._do([(case, self._accepted(case), case.is_example)])

    def correct(self, case: Case, column: Column, value: Any, quotes: tuple[tuple[int, str], ...] = ()) -> None:
        self._do([(case, case.labels | {column.key: CheckedValue(value, quotes)}, case.is_example)])

    def take_words(self, case: Case, column: Column, start: int, end: int, *, adding: bool) -> None:
        """Corrects a cell with words of the source: as its value, or as one more item of its list."""
        review = self._review()
        form, words = review.job.form, review.document(case).text[start:end]
        text, quotes = " ".join(words.split()), ((start, words),)
        if "array" not in column.outline.types:
            if adding:
                raise localgen.InputError(f"{column.name} is not a list; press enter to take the words as its value")
            self.correct(case, column, form.read(column, text), quotes)
            return
        items = form.read(column, spelled([text]))
        if adding:
            label = case.labels.get(column.key)
            items = [*(review.value(case, column) or ()), *items]
            self.correct(case, column, items, (*(label.quotes if label else quotes_of(review, case, column)), *quotes))
        else:
            self.correct(case, column, items, quotes)

    def uncheck(self, case: Case) -> None:
        shown = {column.key for column in self._review().columns}
        self._do([(case, {key: label for key, label in case.labels.items() if key not in shown}, False)])

    def toggle_example(self, case: Case) -> None:
        self._do([(case, case.labels, False) if case.is_example else (case, self._accepted(case), True)])

    def use_checked_as_examples(self) -> int:
        review = self._review()
        checked = [case for case, _, _ in review.job.labelled(review.cases)]
        if not checked:
            raise localgen.InputError("no row is checked yet")
        self._do([(case, case.labels, True) for case in checked])
        return len(checked)

    def use_no_examples(self) -> None:
        self._do([(case, case.labels, False) for case in self._review().cases if case.is_example])

    def undo(self) -> Case:
        """Returns the first case that it changed."""
        while self._undo:
            present = set(self._review().cases)
            if step := [change for change in self._undo[-1] if change[0] in present]:
                self._apply(step)
            self._undo.pop()
            if step:
                return step[0][0]
        raise localgen.InputError("there is nothing to undo")

    def _accepted(self, case: Case) -> dict[str, CheckedValue]:
        review, labels = self._review(), dict(case.labels)
        answer = review.answer(case)
        for column in review.columns:
            if column.key not in labels:
                if answer.outcome.is_empty if answer else column.key not in case.proposed:
                    raise localgen.InputError(f"there is no answer to accept; run the job, or correct {column.name}")
                labels[column.key] = CheckedValue(review.given(case, column), quotes_of(review, case, column))
        try:
            review.job.form.whole({key: label.value for key, label in labels.items()})
        except localgen.InputError as error:
            raise localgen.InputError(f"correct the row first, or change the constraint: {error}") from None
        return labels

    def _do(self, step: _Step) -> None:
        before = [(case, case.labels, case.is_example) for case, _, _ in step]
        if before != step:
            self._apply(step)
            self._undo.append(before)

    def _apply(self, step: _Step) -> None:
        self._store.change_labels(step)
        for case, labels, is_example in step:
            case.labels, case.is_example = labels, is_example
        self._changed([case for case, _, _ in step])
