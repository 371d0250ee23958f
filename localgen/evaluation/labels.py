"""The right answers in a table: which columns hold them, and what their cells mean."""

import csv
import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import localgen
from localgen import InputError
from localgen.batch import shape_of
from localgen.batch.cells import cell_text
from localgen.batch.rows import InputRow, find_column, listed, no_such_column, plain_name
from localgen.batch.template import TEXT_COLUMNS

ANSWER_COLUMNS = ("value", "label", "answer", "output")
WHOLE = ""

_NOT_ANSWERS = (*TEXT_COLUMNS, "file", "id")
_TEXTS = {"type": "array", "items": {"type": "string"}}


@dataclass(frozen=True)
class AnswerColumns:
    columns: dict[str, str]
    """The column of each field, by its dotted name, or of the `WHOLE` answer."""
    unlabelled: list[str]
    """The fields that have no column."""

    @property
    def fields(self) -> list[str] | None:
        """The answer's keys that are labelled, or None if it is labelled as a whole."""
        return None if WHOLE in self.columns else sorted({*self.columns, *(n.partition(".")[0] for n in self.columns)})

    def is_blank(self, row: InputRow, *, null_is_a_label: bool) -> bool:
        cells = [row.fields[column] for column in self.columns.values() if column in row.fields]
        return not any(cell_text(cell).strip() or (cell is None and null_is_a_label) for cell in cells)


def find_answers(
    rows: Sequence[InputRow], columns: list[str], constraint: "localgen.Constraint[Any] | None", truth: Sequence[str]
) -> AnswerColumns:
    """`truth` is what the user named: a column, or FIELD=COLUMN."""
    fields = list(shape_of(constraint.resolved_schema).fields) if constraint else []
    whole = next((column for name in ANSWER_COLUMNS if (column := find_column(name, columns))), None)
    if truth:
        found = dict(_named(name, rows, columns, fields) for name in truth)
        if WHOLE in found and len(truth) > 1:
            raise InputError("give one column for the whole answer, or FIELD=COLUMN for each field")
    elif whole and _holds_objects(rows, whole):
        found = {WHOLE: whole}
    else:
        found = {name: column for field in fields for name, column in _columns_of(field, columns)}
    if not found:
        others = [column for column in columns if plain_name(column) not in _NOT_ANSWERS]
        if whole is None and (fields or len(others) != 1 or len(columns) == 1):
            usual = f"one for each field ({listed(fields)}), or 'value'" if fields else "'label' or 'value'"
            raise InputError(
                f"no column is known to hold the right answers. It has {listed(columns)}; "
                f"name the column with --truth, or call it {usual}"
            )
        found = {WHOLE: whole or others[0]}
    labelled = {part for name in found for part in (name, name.partition(".")[0])}
    return AnswerColumns(found, [] if WHOLE in found else [field for field in fields if field not in labelled])


def _named(name: str, rows: Sequence[InputRow], columns: list[str], fields: list[str]) -> tuple[str, str]:
    field, _, rest = (WHOLE, "", name) if find_column(name, columns) or "=" not in name else name.partition("=")
    if (column := find_column(rest, columns)) is None:
        raise no_such_column(rest, columns)
    if field and field.partition(".")[0] not in fields:
        raise InputError(f"the answer has no field {field!r}" + (f"; it has {listed(fields)}" if fields else ""))
    if not field and fields and not _holds_objects(rows, column):
        field = find_column(column, fields) or (fields[0] if len(fields) == 1 else WHOLE)
        if not field:
            raise InputError(f"say which field the column {column!r} is for, as in --truth '{fields[0]}={column}'")
    return field, column


def _holds_objects(rows: Iterable[InputRow], column: str) -> bool:
    return any(cell_text(row.fields.get(column)).lstrip().startswith("{") for row in rows)


def _columns_of(field: str, columns: list[str]) -> list[tuple[str, str]]:
    if column := find_column(field, columns):
        return [(field, column)]
    inner = [column for column in columns if plain_name(column).startswith(plain_name(field) + ".")]
    return [(f"{field}.{column.partition('.')[2]}", column) for column in inner if not column.endswith("*")]


def labels_in(rows: dict[int, InputRow], column: str, *, multiple: bool) -> list[str]:
    """Each in its commonest spelling."""
    cells = [row.fields.get(column) for row in rows.values()]
    if _holds_objects(rows.values(), column):
        raise InputError(f"the column {column!r} holds objects; give their schema with --schema")
    if multiple:
        cells = read_answers(rows, AnswerColumns({WHOLE: column}, []), localgen.json_schema(_TEXTS))
    labels = (cell_text(each).strip() for cell in cells for each in (cell if isinstance(cell, list) else [cell]))
    spellings = {label.lower(): label for label, _ in reversed(Counter(filter(None, labels)).most_common())}
    return sorted(spellings.values())


def label_schema(labels: Sequence[str], *, multiple: bool) -> "localgen.Constraint[Any]":
    """Cells and examples are read by it, so that "Billing" is "billing" and "a; b" is a list."""
    one = {"enum": list(labels)}
    return localgen.json_schema({"type": "array", "items": one} if multiple else one)


def read_answers(
    rows: dict[int, InputRow], answers: AnswerColumns, constraint: "localgen.Constraint[Any] | None"
) -> list[Any]:
    """They are read and checked as examples are. An error starts with the row's number."""
    cells = [[row.fields.get(column) for column in answers.columns.values()] for row in rows.values()]
    is_json = constraint is not None and constraint.kind == "json_schema"
    try:
        if constraint is None or not is_json:
            found = localgen.read_examples([("", cell_text(cell)) for (cell,) in cells], constraint)
        elif WHOLE in answers.columns and any(isinstance(cell, dict) for (cell,) in cells):
            found = localgen.read_examples([("", cell) for (cell,) in cells], constraint)
        else:
            return _read_as_table(cells, answers, constraint)
    except InputError as error:
        if not (place := re.match(r"examples\[(\d+)\]: |.*?labels\.csv, row (\d+): ", str(error))):
            raise InputError(str(error).rpartition("labels.csv: ")[2]) from None
        index = int(place[1]) if place[1] else int(place[2]) - 2
        raise InputError(f"row {list(rows)[index]}: {str(error)[place.end() :]}") from None
    return [example.value for example in found]


def _read_as_table(cells: list[list[Any]], answers: AnswerColumns, constraint: "localgen.Constraint[Any]") -> list[Any]:
    taken = {plain_name(field) for field in shape_of(constraint.resolved_schema).fields}
    text_name, whole_name = (min(names, key=taken.__contains__) for names in ((*TEXT_COLUMNS, "input"), ANSWER_COLUMNS))
    if answers.unlabelled and isinstance(schema := constraint.schema, dict):
        required = [key for key in schema.get("required", ()) if key not in answers.unlabelled]
        constraint = localgen.json_schema(schema | {"required": required})
    # Between commas, 1.250 is taken to have a decimal point. That is certain only where the file has real numbers.
    delimiter = "," if any(isinstance(cell, float) for row in cells for cell in row) else ";"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "labels.csv")
        with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
            writer = csv.writer(file, delimiter=delimiter)
            writer.writerow([text_name, *(name or whole_name for name in answers.columns)])
            writer.writerows(["-", *map(cell_text, row)] for row in cells)
        return [example.value for example in localgen.read_examples(path, constraint)]
