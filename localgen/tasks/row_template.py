"""Prompt templates: `{column}` stands for a row's value, which is put in as it is and never read as a template."""

import re
from collections.abc import Collection
from dataclasses import replace

from localgen.documents import Document
from localgen.errors import InputError
from localgen.prompting.messages import Markup
from localgen.tables.cells import cell_text
from localgen.tables.rows import InputRow, RowError, find_column, listed, no_such_column, plain_name, text_column

# Braces around quotes or line breaks are left alone, so that a template can show JSON.
_PLACEHOLDER = re.compile(r'\{\{([^{}"\n]+)\}\}|\{(?!\s*\})([^{}"\n]+)\}')


class Template:
    def __init__(self, text: str = "") -> None:
        self.text = text
        self.names = [match[2].strip() for match in _PLACEHOLDER.finditer(text) if match[2]]
        self.columns = self.names or [match[1].strip() for match in _PLACEHOLDER.finditer(text) if match[1]]
        """Those that it names or, with double braces, may name."""

    def bind(self, columns: Collection[str], *, needs_text: bool = True) -> "Prompter":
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
        if any(name for _, name in parts) or not needs_text:
            return Prompter([*parts, (rest, "")], needs_text=needs_text)
        if (column := text_column(columns)) is None:
            example = "{" + next((each for each in reversed(list(columns)) if plain_name(each) != "id"), "id") + "}"
            raise InputError(
                f"the input has the columns {listed(columns)}; say which to use, as in --prompt '{example}'"
            )
        return Prompter([*parts, (rest.rstrip() + "\n\n" if self.text.strip() else "", column)])


class Prompter:
    def __init__(self, parts: list[tuple[str, str]], *, needs_text: bool = True) -> None:
        self._needs_text = needs_text
        self.parts = parts  # Literal text, each followed by a column's name or by "".

    def document(self, row: InputRow, *, exact: bool, raw: bool) -> Document:
        """With `exact` nothing is trimmed, so that offsets hold in the row's own text, and pages stay."""
        values = {name: cell_text(_look_up(name, row.exact if exact else row.fields)) for _, name in self.parts if name}
        if self._needs_text and not any(value.strip() for value in values.values()):
            raise RowError("; ".join([f"there is nothing in {listed(values)}", *row.warnings]))
        filled = [(literal, values.get(name, "")) for literal, name in self.parts]
        text = "".join(literal + value for literal, value in filled)
        if raw and any(literal for literal, _ in filled):  # Only the template's own words may be special tokens.
            return Document(Markup.filled(filled), warnings=row.warnings)
        if not (exact and row.document) or (start := text.find(own := row.document.text.rstrip())) < 0:
            return Document(text, warnings=row.warnings)
        if text == own:
            return row.document
        return replace(row.document, text=own).within(text[:start], text[start + len(own) :])


def _look_up(name: str, fields: object) -> object:
    if isinstance(fields, dict):
        if (column := find_column(name, fields)) is not None:
            return fields[column]
        first, dot, rest = name.partition(".")
        if dot and (column := find_column(first, fields)) is not None:
            return _look_up(rest, fields[column])
    raise RowError(f"the row has no {name!r}")
