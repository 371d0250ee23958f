"""Prompt templates: `{column}` stands for a row's value, which is put in as it is and never read as a template."""

import re
from collections.abc import Collection
from typing import Any

import localgen
from localgen import InputError
from localgen.batch.cells import cell_text
from localgen.batch.rows import InputRow, RowError, find_column, listed, no_such_column, plain_name

TEXT_COLUMNS = ("text", "prompt")
_ROW_NAMES = ("id", "column 1", "unnamed: 0")  # The last two: the index that pandas writes.

# Braces around quotes or line breaks are left alone, so that a template can show JSON.
_PLACEHOLDER = re.compile(r'\{\{([^{}"\n]+)\}\}|\{(?!\s*\})([^{}"\n]+)\}')


class Template:
    def __init__(self, text: str = "") -> None:
        self.text = text
        self.names = [match[2].strip() for match in _PLACEHOLDER.finditer(text) if match[2]]
        self.possible_names = [match[1].strip() for match in _PLACEHOLDER.finditer(text) if match[1]]

    def bind(self, columns: Collection[str]) -> "Prompter":
        """Checks the names against the input. A template that names no column is followed by the row's text."""
        parts = []
        position = 0
        for match in _PLACEHOLDER.finditer(self.text):
            name = (match[1] or match[2]).strip()
            literal, position = self.text[position : match.start()], match.end()
            if find_column(name, columns) or find_column(name.partition(".")[0], columns):
                parts.append((literal, name))
            elif match[1]:  # {{name}} is a column as in other template languages, or else a literal {name}.
                parts.append((literal + "{" + match[1] + "}", ""))
            else:
                raise no_such_column(name, columns)
        rest = self.text[position:]
        if any(name for _, name in parts):
            return Prompter([*parts, (rest, "")])
        return Prompter([*parts, (rest.rstrip() + "\n\n" if self.text.strip() else "", _text_column(columns))])


class Prompter:
    def __init__(self, parts: list[tuple[str, str]]) -> None:
        self.parts = parts  # Literal text, each followed by a column's name or by "".

    def prompt(self, fields: dict[str, Any]) -> str:
        values = {name: cell_text(_look_up(name, fields)) for _, name in self.parts if name}
        if not any(value.strip() for value in values.values()):
            raise RowError(f"there is nothing in {listed(values)}")
        return "".join(literal + values.get(name, "") for literal, name in self.parts)

    def document(self, row: InputRow) -> "localgen.Document":
        """The prompt as a text to extract from. Nothing is trimmed, so that offsets hold in the row's own text."""
        text = self.prompt(row.exact)
        if not row.page_starts or (shift := text.find(row.exact["text"])) < 0:
            return localgen.Document(text)
        return localgen.Document(text, (0, *(start + shift for start in row.page_starts[1:])))


def _text_column(columns: Collection[str]) -> str:
    for name in TEXT_COLUMNS:
        if found := find_column(name, columns):
            return found
    others = [column for column in columns if plain_name(column) != "id"]
    if len(others) > 1:
        others = [column for column in others if plain_name(column) not in _ROW_NAMES]
    if len(others) == 1:
        return others[0]
    example = "{" + (others[-1] if others else "id") + "}"
    raise InputError(f"the input has the columns {listed(columns)}; say which to use, as in --prompt '{example}'")


def _look_up(name: str, fields: object) -> object:
    if isinstance(fields, dict):
        if (column := find_column(name, fields)) is not None:
            return fields[column]
        first, dot, rest = name.partition(".")
        if dot and (column := find_column(first, fields)) is not None:
            return _look_up(rest, fields[column])
    raise RowError(f"the row has no {name!r}")
