"""Accepting and correcting. Each step is stored at once, and can be undone."""

import copy
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import localgen
from localgen.tables.cell_parser import spelled
from localgen.tables.columns import Column
from localgen_tui.session.cases.case import Case, CheckedValue
from localgen_tui.session.cases.evidence import quotes_of
from localgen_tui.session.cases.renaming import Renaming
from localgen_tui.session.cases.standings import Review
from localgen_tui.session.cases.store import CaseStore

_Step = list[tuple[Case, Case]]
"""Each case, with a copy that is as it should become."""

Quotes = tuple[tuple[int, str], ...]


class Labeller:
    def __init__(self, store: CaseStore, review: Callable[[], Review], changed: Callable[[list[Case]], None]) -> None:
        self._store, self._review, self._changed = store, review, changed
        self._undo: list[_Step] = []

    def accept(self, case: Case) -> None:
        """Takes the value that is shown for each field that is not checked yet."""
        review, labels = self._review(), dict(case.labels)
        form, answer = review.job.form, review.answer(case)
        for column in review.columns:
            if column.key not in labels:
                if column.key not in case.proposed and (answer is None or answer.outcome.is_empty):
                    advice = (
                        "correct" if answer else "wait for it, or correct" if review.run else "run the job, or correct"
                    )
                    raise localgen.InputError(f"there is no answer to accept; {advice} {column.name}")
                quotes = () if column.key in case.proposed else quotes_of(review, case, column)
                labels[column.key] = CheckedValue(review.value(case, column), quotes)
        try:
            whole = form.whole({column.key: review.value(case, column) for column in review.columns})
        except localgen.InputError as error:
            raise localgen.InputError(f"correct the row first, or change the constraint: {error}") from None
        for column in (column for column in review.columns if form.lacking(column, labels[column.key].value)):
            labels[column.key] = CheckedValue(column.cell(whole))
        self._do([(case, replace(case, labels=labels, proposed={}, labelled_by=None))])

    def correct(self, case: Case, column: Column, value: Any, quotes: Quotes = ()) -> None:
        """The row teaches from now on. Its other fields stay as the model gave them, and are not scored."""
        changed = replace(self._filled(case), labels=case.labels | {column.key: CheckedValue(value, quotes)})
        self._do([(case, changed)])

    def take_words(self, case: Case, column: Column, start: int, end: int, *, adding: bool) -> None:
        """Corrects a cell with words of the source: as its value, or as one more item of its list."""
        review = self._review()
        form, words = review.job.form, review.document(case).text[start:end]
        text, quotes = " ".join(words.split()), ((start, words),)
        if "array" not in column.outline.types:
            if adding:
                raise localgen.InputError(f"{column.name} is not a list; press enter to take the words as its value")
            self.correct(case, column, form.read(column, text), quotes)
        else:
            earlier = review.value(case, column) if adding else None
            self.correct(case, column, [*(earlier or ()), *form.read(column, spelled([text]))])

    def correct_item(self, case: Case, column: Column, index: int, part: Column, value: Any, *, is_new: bool) -> None:
        """`part` is one of the columns of the list's items. A new item is put before the one that has this index."""
        items = copy.deepcopy(self._review().value(case, column) or [])
        if is_new or index >= len(items):
            items.insert(index, self._review().job.form.new_item(column))
        *parents, key = part.keys[part.keys.index(0) + 1 :]
        holder = items[index]
        for parent in parents:
            holder[parent] = holder = holder.get(parent) or {}
        holder[key] = value
        self.correct(case, column, items)

    def remove_item(self, case: Case, column: Column, index: int) -> None:
        items = self._review().value(case, column) or []
        self.correct(case, column, [*items[:index], *items[index + 1 :]])

    def uncheck(self, case: Case) -> None:
        shown = {column.key for column in self._review().columns}
        labels = {key: label for key, label in case.labels.items() if key not in shown}
        self._do([(case, replace(case, labels=labels, is_test=False, proposed={}, labelled_by=None))])

    def toggle_test(self, case: Case) -> None:
        if not self._review().is_checked(case):
            raise localgen.InputError("accept the row first")
        self._do([(case, replace(case, is_test=not case.is_test))])

    def teach_with_all(self) -> None:
        self._do([(case, replace(case, is_test=False)) for case in self._review().cases if case.is_test])

    def forget_proposals(self) -> None:
        proposed = (case for case in self._review().cases if case.proposed and not case.labels)
        self._do([(case, replace(case, proposed={}, labelled_by=None)) for case in proposed])

    def rename(self, renaming: Renaming) -> None:
        self._do([(case, renaming.applied(case)) for case in self._review().cases if case.labels or case.proposed])

    def propose(self, case: Case, value: Any, model: str) -> None:
        cells = {column.key: column.cell(value) for column in self._review().columns}
        self._apply([(case, replace(case, proposed=cells, labelled_by=model))])

    def fill_partly_checked(self) -> None:
        """As after a field is added. It is no step of the user's."""
        review = self._review()
        begun = (
            case for case in review.cases if case.proposed or any(one.key in case.labels for one in review.columns)
        )
        if step := [(case, new) for case in begun if (new := self._filled(case)).proposed != case.proposed]:
            self._apply(step)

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

    def _filled(self, case: Case) -> Case:
        review = self._review()
        lacking = [one for one in review.columns if one.key not in case.labels and one.key not in case.proposed]
        if not lacking or (answer := review.answer(case)) is None or answer.outcome.is_empty:
            return case
        proposed = case.proposed | {column.key: review.given(case, column) for column in lacking}
        return replace(case, proposed=proposed, labelled_by=case.labelled_by or review.job.job.spec.model or "a model")

    def _do(self, step: _Step) -> None:
        if step := [(case, new) for case, new in step if vars(case) != vars(new)]:
            before = [(case, replace(case)) for case, _ in step]
            self._apply([(case, new if case.labels else replace(new, checked_at=time.time())) for case, new in step])
            self._undo.append(before)

    def _apply(self, step: _Step) -> None:
        self._store.change_labels(step)
        for case, new in step:
            vars(case).update(vars(new))
        self._changed([case for case, _ in step])
