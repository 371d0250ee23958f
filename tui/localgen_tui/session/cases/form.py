"""An answer as a row of cells: putting it together, and reading what a person types."""

from collections.abc import Mapping
from typing import Any

import localgen
from localgen.tables.answer_checker import AnswerChecker
from localgen.tables.cell_parser import CellParser
from localgen.tables.columns import Column, answer_columns, blank, joined


class AnswerForm:
    """The columns are those of `localgen batch`, and values are read and checked as those of `localgen eval`."""

    def __init__(self, constraint: "localgen.Constraint[Any] | None", locale: str | None = None) -> None:
        self._checker, self._parser = AnswerChecker(constraint), CellParser(locale=locale)
        self.columns = answer_columns(constraint)

    def whole(self, cells: Mapping[str, Any]) -> Any:
        """The answer with these cells, by the columns' keys. Raises InputError if the constraint forbids it."""
        return self._checker.checked(self.joined(cells))

    def joined(self, cells: Mapping[str, Any]) -> Any:
        return joined([{column: cells.get(column.key) for column in self.columns}], self._checker.outline)

    def read(self, column: Column, text: str) -> Any:
        """The value of a typed cell, such as a date in words or a list with semicolons. Blank means no value."""
        if not column.key:
            return self._parser.answer(text.strip(), self._checker)
        if (value := self._parser.value(text, column.outline)) is None:
            return None if column.outline.fields else blank(column.outline)
        return value if column.beside else self._checker.checked_part(value, column.outline)

    def options(self, column: Column) -> list[Any]:
        """All the values that it can have, if the constraint lists them."""
        outline = column.outline if column.key else self._checker.outline
        return [*outline.options, *[None] * outline.nullable] if outline.is_enumerated else []
