"""A table of texts with their right answers: which columns hold them, and which rows count."""

import contextlib
import itertools
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from localgen.constraints import Constraint, Outline, json_schema
from localgen.documents import read_document
from localgen.errors import InputError
from localgen.lazy import cached_property
from localgen.tables.answer_checker import AnswerChecker
from localgen.tables.cell_parser import TRUTH, CellParser
from localgen.tables.cells import cell_text, number, unguarded
from localgen.tables.columns import Column, joined, named_columns
from localgen.tables.reading import InputTable, TableReader, naming
from localgen.tables.rows import InputRow, find_column, has_status, listed, no_such_column, plain_name
from localgen.values import value_kind

TEXT_NAMES = ("text", "prompt", "input", "file")
ANSWER_NAMES = ("value", "label", "answer", "output")

_JSON_NUMBER = re.compile(r"-?(0|[1-9]\d*)\.\d+")
_TEXTS = {"type": "array", "items": {"type": "string"}}


@dataclass(frozen=True)
class LabelledRow:
    number: int
    """From 1, below the header."""
    row: InputRow
    """Without the answer's columns."""
    expected: Any


class LabelledTable:
    """Raises InputError where it is not clear which columns hold the answers."""

    def __init__(
        self,
        table: InputTable,
        constraint: Constraint[Any] | None,
        truth: Sequence[str] = (),
        encoding: str | None = None,
    ) -> None:
        """`truth` is what the user named: each a column, or FIELD=COLUMN."""
        self.table, self._encoding = table, encoding
        self.input_rows = dict(enumerate(table.rows(), 1))
        outline = AnswerChecker(constraint).outline
        with naming(table.name):
            for row in self.input_rows.values():
                if row.error:
                    raise InputError(row.error)
            self.answers = self._named(outline, truth) if truth else self._found(outline)
            """The name of the column for each labelled place of the answer."""
            for name in self.answers.values():
                if any(other.startswith(f"{name} (column ") for other in table.columns):
                    raise InputError(f"several columns are named {name!r}; rename all but one")
        labelled = {column.keys[0] if column.keys else None for column in self.answers}
        self.unlabelled_fields = [] if labelled & {None, 0} else [key for key in outline.fields if key not in labelled]
        self.columns = [name for name in table.columns if name not in self.answers.values()]
        """Those that a model may see."""
        is_usual = not truth or self._are_usual(outline)  # The marks say nothing of a column that the user brought.
        self._status = self._last("finish_reason") if has_status(table.columns) or table.format == "jsonl" else None
        self._marks = self._last("checked") if is_usual else None
        if not (self._status or all(self._mark(row) in ("", "partly", *TRUTH) for row in self.input_rows.values())):
            self._marks = None  # It is a column of the user's own.
        self.may_be_unchecked = bool(is_usual and self._status and not self._marks)
        """localgen wrote the answers, and nothing says which of them a person has seen."""
        groups = self._groups(self.input_rows)
        self._checked = {number: row for group in groups if self._is_checked(group) for number, row in group}
        self.unchecked = len(self.input_rows) - len(self._checked)
        self.blank = sum(map(self._is_blank, self._checked.values()))

    @classmethod
    def read(
        cls,
        path: Path,
        constraint: Constraint[Any] | None,
        truth: Sequence[str] = (),
        reader: TableReader | None = None,
    ) -> "LabelledTable":
        if path.is_dir():
            raise InputError(f"{path} is a folder, not a file")
        reader = replace(reader or TableReader(), may_be_lines=False)
        with reader.open(str(path)) as table:
            return cls(table, constraint, truth, reader.encoding)

    @property
    def whole(self) -> str | None:
        """The column of the whole answer, if there is one."""
        return next((name for column, name in self.answers.items() if not column.keys and not column.beside), None)

    @property
    def holds_lists(self) -> bool:
        return any(
            re.match(r'\[("|\]$)', cell_text(row.fields.get(self.whole or ""))) for row in self.input_rows.values()
        )

    def labels(self, *, multiple: bool) -> list[str]:
        """All that it has, each in its commonest spelling."""
        if self._holds_objects(self.whole or ""):
            raise InputError(f"the column {self.whole!r} holds objects; give their schema with --schema")
        found = [row.expected for row in self.rows(json_schema(_TEXTS) if multiple else None)]
        labels = (cell_text(each).strip() for each in (itertools.chain(*found) if multiple else found))
        return sorted({label.lower(): label for label, _ in Counter(filter(None, labels)).most_common()[::-1]}.values())

    def rows(
        self, constraint: Constraint[Any] | None, locale: str | None = None, *, as_examples: bool = False
    ) -> list[LabelledRow]:
        """Those that are labelled. An example may have only empty cells, and is placed as in a spreadsheet."""
        checker = AnswerChecker(constraint)
        rows = {
            number: row if as_examples else replace(row, place=f"row {number}")
            for number, row in self._checked.items()
            if as_examples or not self._is_blank(row)
        }
        # A version 2.5 in a column of texts says nothing of how the numbers are written.
        typed = [name for column, name in self.answers.items() if value_kind(column.outline.items or column.outline)]
        parser = CellParser((row.fields.get(name) for row in rows.values() for name in typed), locale)
        found = []
        for (count, row), *more in self._groups(rows):
            with naming(f"{self.table.name}, {row.place}"):
                answer = self._answer([row, *(other for _, other in more)], parser, checker)
            shown = {name: cell for name, cell in row.fields.items() if name not in self.answers.values()}
            found.append(LabelledRow(count, replace(row, fields=shown), answer))
        return found

    @cached_property
    def file_names(self) -> set[str]:
        """Of the documents that its rows name."""
        column = find_column("file", self.columns) or ""
        return {cell_text(row.fields.get(column)).strip() for row in self.input_rows.values()} - {""}

    @cached_property
    def folder(self) -> Path:
        """Where those names start: its own folder or, for what `batch FOLDER` wrote, the one beside it with them."""
        own, names = Path(self.table.name).parent, self.file_names
        if not self._status or any(os.path.exists(own / name) for name in names):
            return own
        with contextlib.suppress(OSError):
            found = [each for each in own.iterdir() if all(os.path.exists(each / name) for name in names)]
            return found[0] if len(found) == 1 else own
        return own

    def with_document(self, row: InputRow) -> InputRow:
        """A row may name a file in place of its text."""
        text, file = (find_column(name, self.columns) or name for name in ("text", "file"))
        if cell_text(row.fields.get(text)).strip() or not (name := cell_text(row.fields.get(file)).strip()):
            return row
        with naming(f"{self.table.name}, {row.place}"):
            if not (path := self.folder / name).exists():
                raise InputError(f"{path}: no such file. A file is looked for from the table's own folder")
            document = read_document(path, encoding=self._encoding)
        return replace(InputRow.of_document(document, row.fields, text), place=row.place)

    def _groups(self, rows: dict[int, InputRow]) -> list[list[tuple[int, InputRow]]]:
        """Where each item of a list has a row, the later rows of one answer repeat its text, or leave it out."""
        is_exploded = any(0 in column.keys for column in self.answers)
        named = [name for name in self.columns if plain_name(name) in (*TEXT_NAMES, "id", "line")]
        names = named or list(itertools.takewhile(self.columns.__contains__, self.table.columns))
        groups: list[list[tuple[int, InputRow]]] = []
        for count, row in rows.items():
            cells = {name: cell for name in names if cell_text(cell := row.fields.get(name)).strip()}
            if not (is_exploded and groups and all(groups[-1][0][1].fields.get(n) == cells[n] for n in cells)):
                groups.append([])
            groups[-1].append((count, row))
        return groups

    def _answer(self, rows: list[InputRow], parser: CellParser, checker: AnswerChecker) -> Any:
        cell = rows[0].fields.get(self.whole or "")
        if self.whole and self.table.format == "jsonl":
            with contextlib.suppress(InputError):  # Else it may be written as in any other table.
                return checker.checked(cell)
        if self.whole:
            return parser.answer(self._as_written(cell), checker)
        cells: list[dict[Column, Any]] = [{} for _ in rows]
        for (row, values), (column, name) in itertools.product(zip(rows, cells, strict=True), self.answers.items()):
            with naming(f"column {name}"):
                values[column] = parser.value(self._as_written(row.fields.get(name)), column.outline)
                if values[column] is not None and not self._has_all(checker.outline):
                    checker.checked_part(values[column], column.outline)
        answer = joined(cells, checker.outline)
        return checker.checked(answer) if self._has_all(checker.outline) else answer

    def _has_all(self, outline: Outline, keys: tuple[str | int, ...] = ()) -> bool:
        """Whether each field that is required has a column."""
        steps = {
            column.keys[len(keys)] for column in self.answers if column.keys[:-1][: len(keys)] == keys != column.keys
        }
        inner = (self._has_all(outline.child(step) or outline, (*keys, step)) for step in steps)
        return not steps or (outline.required <= steps and all(inner))

    def _as_written(self, cell: Any) -> Any:
        """localgen's own CSV has decimal points, and its apostrophes may outlast its status columns."""
        if self.table.format != "csv" or not isinstance(cell, str):
            return cell
        if not self._status:
            return unguarded(cell)
        is_exact = self.table.delimiter in (",", "\t") and _JSON_NUMBER.fullmatch(cell) and repr(float(cell)) == cell
        return number(cell) if is_exact else cell

    def _mark(self, row: InputRow) -> str:
        return cell_text(row.fields.get(self._marks or "")).strip().lower()

    def _is_checked(self, group: list[tuple[int, InputRow]]) -> bool:
        """Else its answer is the model's own, or none. A row that has no mark counts only if a person added it."""
        first, marks = group[0][1], {self._mark(row) for _, row in group} - {""}
        if any(mark == "partly" or TRUTH.get(mark) is False for mark in marks):
            return False
        ending = first.fields.get(self._status or "")
        return bool(marks) or not ((ending and self._marks) or (ending == "failed" and not self._has_cells(first)))

    def _has_cells(self, row: InputRow) -> bool:
        return any(cell_text(row.fields.get(name)).strip() for name in self.answers.values())

    def _is_blank(self, row: InputRow) -> bool:
        """Empty cells are an answer in a row that was checked, and so is null in JSON."""
        is_null = self.table.format == "jsonl" and any(
            row.fields.get(name, 0) is None for name in self.answers.values()
        )
        return not (self._has_cells(row) or is_null or row.fields.get(self._marks or ""))

    def _last(self, name: str) -> str | None:
        """A column that localgen adds: it has a prefix where the input had one of that name."""
        found = (each for each in self.columns[::-1] if plain_name(each.rpartition("output.")[2]) == plain_name(name))
        return next(found, None)

    def _found(self, outline: Outline) -> dict[Column, str]:
        names = {name: name for name in self.table.columns}
        if has_status(names):  # Where ours clash with a text's column, or hold checked values, they are the answer.
            ours = {name.rpartition("output.")[2]: name for name in names if name.startswith("output.")}
            names |= {name: column for name, column in ours.items() if "checked" in names or name in TEXT_NAMES}
        whole = next((names[found] for name in ANSWER_NAMES if (found := find_column(name, names))), None)
        fields = {
            self._exploded(column, names[name]): names[name] for column, name in named_columns(outline, list(names))
        }
        if fields and not (whole and self._holds_objects(whole)):
            return fields
        others = [name for name in names if plain_name(name) not in (*TEXT_NAMES, "id")]
        if whole is None and (outline.fields or len(others) != 1 or len(names) == 1):
            usual = f"one for each field ({listed(outline.fields)}), or" if outline.fields else "'label' or"
            raise InputError(
                f"no column is known to hold the right answers. It has {listed(names)}; "
                f"call it {usual} 'value', or name it with the flag --truth"
            )
        return {self._exploded(Column((), outline), whole or others[0]): whole or others[0]}

    def _are_usual(self, outline: Outline) -> bool:
        with contextlib.suppress(InputError):
            return not set(self._found(outline).values()).isdisjoint(self.answers.values())
        return True

    def _exploded(self, column: Column, name: str) -> Column:
        """localgen writes a list as JSON, unless it gives each item a row."""
        cells = [cell_text(row.fields.get(name)) for row in self.input_rows.values()]
        is_own = has_status(self.table.columns) and self.table.format != "jsonl"
        if column.outline.items and is_own and any(cells) and not any(re.search(r"^\[|;", cell) for cell in cells):
            return Column((*column.keys, 0), column.outline.items)
        return column

    def _named(self, outline: Outline, truth: Sequence[str]) -> dict[Column, str]:
        names, fields, found = self.table.columns, list(outline.fields), {}
        for each in truth:
            field, _, rest = ("", "", each) if find_column(each, names) or "=" not in each else each.partition("=")
            if (name := find_column(rest, names)) is None:
                raise no_such_column(rest, names)
            if not field and fields and not self._holds_objects(name):
                field = find_column(name, fields) or (fields[0] if len(fields) == 1 else "")
                if not field:
                    raise InputError(f"say which field the column {name!r} is for, as in --truth '{fields[0]}={name}'")
            if not field and len(truth) > 1:
                raise InputError("give one column for the whole answer, or FIELD=COLUMN for each field")
            column = next((column for column, _ in named_columns(outline, [field])), None)
            if field and column is None:
                raise InputError(
                    f"the answer has no field {field!r}" + (f"; it has {listed(fields)}" if fields else "")
                )
            found[column or Column((), outline)] = name
        return found

    def _holds_objects(self, name: str) -> bool:
        return any(cell_text(row.fields.get(name)).lstrip().startswith("{") for row in self.input_rows.values())
