"""Where a text has the values that a person gives for it, as a tagger would find them. It needs no model."""

import datetime
from collections.abc import Iterator
from typing import Any

from localgen.constraints import Outline, pointer
from localgen.extraction.findings import Finding, Tree
from localgen.extraction.questions import plan_for
from localgen.extraction.tagging.fields import Fields
from localgen.extraction.tagging.training import AlignedExample
from localgen.tables.example_files import Example
from localgen.tasks.task import Task
from localgen.values import ValueReader, value_kind


def places_of(task: Task, text: str, value: Any) -> dict[str, tuple[int, int] | None]:
    """By JSON Pointer, for each value that is to be quoted. None where the text lacks it: it teaches nothing."""
    if task.method != "extract" or task.constraint is None:
        return {}
    fields = Fields(plan_for(task.constraint))
    reader = ValueReader(text, task.settings.get("locale"), task.settings.get("today"))
    trees = AlignedExample(Example(text, value, ""), fields, reader).trees
    return dict(
        pair for question, field in fields.by_question.items() for pair in _places(trees[field], pointer(question.path))
    )


def needing_today(task: Task, text: str, outline: Outline) -> str | None:
    """Words such as "yesterday", which would give this field a value if the task had the setting `today`."""
    if task.method != "extract" or "today" in task.settings or value_kind(outline) not in ("date", "date-time"):
        return None
    without, with_it = (
        ValueReader(text, task.settings.get("locale"), today).candidates(outline)
        for today in (None, datetime.date.today())
    )
    return next((text[start:end] for start, end in with_it if (start, end) not in without), None)


def _places(tree: Tree, at: str) -> Iterator[tuple[str, tuple[int, int] | None]]:
    if isinstance(tree, Finding):
        yield from [(at, tree.span)] if tree.slot else ()
    elif tree is not None:
        for key, member in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from _places(member, pointer([key], at))
