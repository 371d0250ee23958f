"""`examples=`: pairs of a text and its answer, from a list or a file."""

import difflib
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from localgen.constraints import Constraint
from localgen.documents import read_document
from localgen.errors import InputError
from localgen.tables.answer_checker import AnswerChecker
from localgen.tables.cells import cell_text
from localgen.tables.labelled_rows import ANSWER_NAMES, TEXT_NAMES, LabelledTable
from localgen.tables.reading import TableReader, naming
from localgen.tables.rows import find_column, listed, text_column

_ADVICE = re.compile(r"(\. If quotes are|\. Give the header's|; say which with|, or name it with) [^']*--.*")


@dataclass(frozen=True)
class Example:
    """Unpacks as the pair (text, value)."""

    text: str
    value: Any
    """Plain JSON or, under another kind of constraint, the answer's text."""
    place: str
    """For messages: "shots.csv, row 3"."""
    labelled_by: str | None = None
    """The model that gave the value. None where a person did."""

    def __iter__(self) -> Iterator[Any]:
        return iter((self.text, self.value))


def read_examples(
    examples: Iterable[Any] | os.PathLike[str] | None,
    constraint: Constraint[Any] | None = None,
    *,
    encoding: str | None = None,
    locale: str | None = None,
) -> list[Example]:
    """Reads (text, value) pairs, or the Path of a table, and checks each value. `locale` helps to read its cells.

    Raises InputError, with the row, the field and the cause.
    """
    if isinstance(examples, os.PathLike):
        try:
            table = LabelledTable.read(Path(examples), constraint, reader=TableReader(encoding=encoding))
        except InputError as error:  # The flags that settle a doubt are for a command's main input.
            raise InputError(_ADVICE.sub("", str(error).replace("say which with --sheet", "keep only one"))) from None
        return list(_in_table(table, constraint, locale))
    if isinstance(examples, str | bytes | Mapping) or not isinstance(examples, Iterable | None):
        raise InputError(
            f"examples must be a list of (text, value) pairs or a pathlib.Path, not a {type(examples).__name__}"
        )
    checker, found = AnswerChecker(constraint), []
    for index, row in enumerate(() if examples is None else examples):
        with naming(place := row.place if isinstance(row, Example) else f"examples[{index}]"):
            text, value = _pair(row)
            text = read_document(text, encoding=encoding).text if isinstance(text, os.PathLike) else text
            if not isinstance(text, str):
                raise InputError(f"the text must be a string, not {text!r:.60}")
            found.append(Example(text, checker.checked(value), place, getattr(row, "labelled_by", None)))
    return found


def _pair(row: Any) -> tuple[Any, Any]:
    if isinstance(row, Example) or (isinstance(row, tuple | list) and len(row) == 2):
        text, value = row
        return text, value
    members = {str(key).strip().lower(): member for key, member in row.items()} if isinstance(row, Mapping) else {}
    text_key = next((key for key in TEXT_NAMES if members.get(key) is not None), None)
    value_key = next((key for key in ANSWER_NAMES if key in members), None)
    if text_key is None or value_key is None:
        raise InputError(f"expected a text and its value, not {row!r:.60}")
    return Path(members["file"]) if text_key == "file" else members[text_key], members[value_key]


def _in_table(table: LabelledTable, constraint: Constraint[Any] | None, locale: str | None) -> Iterator[Example]:
    name, checker = table.table.name, AnswerChecker(constraint)
    for field in table.unlabelled_fields:
        if field in checker.outline.required:
            near = "".join(f"; is it {each!r}?" for each in difflib.get_close_matches(field, table.columns, 1))
            raise InputError(f"{name}: no column is named {field!r}{near}")
    named = [found for each in TEXT_NAMES if (found := find_column(each, table.columns))]
    if not (texts := named or list(filter(None, [text_column(table.columns)]))):
        raise InputError(
            f"{name}: no column is named 'text' or 'file'; besides the answer it has {listed(table.columns)}"
        )
    if not (rows := table.rows(constraint, locale, as_examples=True)):
        raise InputError(f"{name} has no examples: none of its rows is checked")
    for labelled in rows:
        row, place = labelled.row, f"{name}, {labelled.row.place}"
        column = next((each for each in texts if cell_text(row.fields.get(each)).strip()), None)
        document = table.with_document(row).document if column == find_column("file", texts) else None
        with naming(place):
            if column is None:
                raise InputError(f"there is nothing in {listed(texts)}")
            text = document.text if document else cell_text(row.fields[column])
            yield Example(text, checker.checked(labelled.expected), place)
