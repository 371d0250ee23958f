"""A field that is new to the job may be an old one under another name. Only the user can tell."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from localgen.constraints.pointers import pointer_steps
from localgen_tui.session.cases.case import Case
from localgen_tui.session.cases.form import AnswerForm


@dataclass(frozen=True)
class Renaming:
    old: str
    new: str
    within: str | None = None
    """The key of a list, for a field of its items. Otherwise the two are keys of columns."""

    def name(self, key: str) -> str:
        return key if self.within is not None else ".".join(pointer_steps(key)) or "value"

    def applied(self, case: Case) -> Case:
        if self.within is None:
            return replace(case, labels=self._moved(case.labels), proposed=self._moved(case.proposed))
        labels, proposed = dict(case.labels), dict(case.proposed)
        if label := labels.get(self.within):
            labels[self.within] = replace(label, value=self._in_items(label.value))
        if self.within in proposed:
            proposed[self.within] = self._in_items(proposed[self.within])
        return replace(case, labels=labels, proposed=proposed)

    def _moved(self, members: dict[str, Any]) -> dict[str, Any]:
        return {self.new if key == self.old else key: member for key, member in members.items()}

    def _in_items(self, items: Any) -> Any:
        if not isinstance(items, list):
            return items
        return [self._moved(item) if isinstance(item, dict) else item for item in items]


def possible_renamings(form: AnswerForm, cases: list[Case]) -> Iterator[list[Renaming]]:
    """For each field that no row has a label for, the labelled fields that the job no longer has.

    It looks at the labels anew for each, so that what is renamed meanwhile counts.
    """

    def values() -> Iterator[tuple[str, Any]]:
        for case in cases:
            yield from ((key, label.value) for key, label in case.labels.items())
            yield from case.proposed.items()

    keys = [column.key for column in form.columns]
    for column in form.columns:
        known = dict.fromkeys(key for key, _ in values())
        if column.key not in known and (lost := [key for key in known if key not in keys]):
            yield [Renaming(key, column.key) for key in lost]
        fields = column.outline.items.fields if column.outline.items else {}
        for name in fields:
            lists = (items for key, items in values() if key == column.key and isinstance(items, list))
            known = dict.fromkeys(key for items in lists for item in items if isinstance(item, dict) for key in item)
            if name not in known and (lost := [key for key in known if key not in fields]):
                yield [Renaming(key, name, column.key) for key in lost]
