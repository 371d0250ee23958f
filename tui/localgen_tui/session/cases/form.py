"""An answer as a row of cells: putting it together, and reading what a person types."""

import contextlib
import json
from collections.abc import Mapping
from typing import Any

import localgen
from localgen.tables.answer_checker import AnswerChecker
from localgen.tables.cell_parser import CellParser, spelled
from localgen.tables.columns import Column, answer_columns, blank, joined


class AnswerForm:
    """The columns are those of `localgen batch`, and values are read and checked as those of `localgen eval`."""

    def __init__(self, constraint: "localgen.Constraint[Any] | None", locale: str | None = None) -> None:
        self._checker, self._parser = AnswerChecker(constraint), CellParser(locale=locale)
        self.columns, self.outline, self._constraint = answer_columns(constraint), self._checker.outline, constraint
        self._parts: dict[Column, list[Column]] = {}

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

    def parts(self, column: Column) -> list[Column]:
        """Of a list of objects, the columns of its items. Else none."""
        if column not in self._parts:
            is_grid = column.outline.items and column.outline.items.fields and not column.beside
            spread = answer_columns(self._constraint, column.name) if is_grid else []
            self._parts[column] = [part for part in spread if 0 in part.keys[:-1] and not part.beside]
        return self._parts[column]

    def new_item(self, column: Column) -> dict[str, Any]:
        items = column.outline.items
        return {key: blank(field) for key, field in items.fields.items() if key in items.required} if items else {}

    def lacking(self, column: Column, value: Any) -> str | None:
        """A field that was added to a list's items after these were checked."""
        items = [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
        return next((key for key in self.new_item(column) if any(key not in item for item in items)), None)

    def fitted(self, column: Column, value: Any) -> Any:
        """A label as the job now wants it: read as its field's type, and without fields that have gone."""
        return self._fitted(value, column.outline) if self._checker.is_json and not column.beside else value

    def _fitted(self, value: Any, outline: Any) -> Any:
        if isinstance(value, list):
            return [self._fitted(item, outline.items) for item in value] if outline.items else value
        if isinstance(value, dict):
            fields, is_closed = outline.fields, outline.fields and outline.is_closed(extra_keys=False)
            kept = {key: member for key, member in value.items() if key in fields or not is_closed}
            return {key: self._fitted(member, fields[key]) if key in fields else member for key, member in kept.items()}
        if value is not None and not outline.accepts(json.dumps(value, ensure_ascii=False)):
            with contextlib.suppress(localgen.InputError):
                return self._parser.value(spelled(value), outline)
        return value

    def options(self, column: Column) -> list[Any]:
        """All the values that it can have, if the constraint lists them."""
        outline = column.outline if column.key else self._checker.outline
        return [*outline.options, *[None] * outline.nullable] if outline.is_enumerated else []
