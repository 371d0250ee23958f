"""How a job reads its input, and knows itself again when it resumes. `earlier_formats.py` has the older ways."""

import contextlib
from dataclasses import replace
from typing import Any, ClassVar

from localgen.batch.layouts import Layout
from localgen.tables.reading import InputTable, TableReader
from localgen.tasks.task import Task

_NAMES = {"method": "the method", "prompt": "the prompt", "constraint": "the constraint", "layout": "the layout"}


class JobFormat:
    encoding: ClassVar[str | None] = None
    """Of the job's files, unless the user names one."""

    def task(self, task: Task) -> Task:
        return task

    def open_input(self, reader: TableReader, name: str) -> contextlib.AbstractContextManager[InputTable]:
        return reader.open(name)

    def layout(self, layout: Layout, task: Task, explode: str | None) -> Layout:
        return layout

    def settings(self, task: Task, layout: Layout) -> dict[str, Any]:
        """All that must not change, under the names that the user knows."""
        facts = {_NAMES.get(name, flag(name)): fact for name, fact in task.facts().items() if name != "method_version"}
        return facts | {"the columns": replace(layout, columns=[]) if layout.format == "jsonl" else layout}

    def is_read_anew(self, source: InputTable, changed: set[str]) -> bool:
        """Whether an input that differs is taken for the same. `changed` has how its changed, finished rows ended."""
        return False


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
