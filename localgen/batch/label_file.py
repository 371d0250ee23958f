"""Reads a file of labels, with or without descriptions."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path

import localgen
from localgen import InputError
from localgen.batch.cells import cell_text
from localgen.batch.inputs import InputOptions, open_input
from localgen.batch.rows import find_column, listed

_FORMS = "one label on each line, a table with the columns label and description, or a JSON object of descriptions"


def read_label_file(name: str, encoding: str | None) -> dict[str, str]:
    """Each label's description, or "" for none."""
    suffix = Path(name).suffix.lower()
    if suffix in (".yaml", ".yml") or Path(name).is_dir():
        raise InputError(f"{name}: labels go in a file that has {_FORMS}")
    if encoding and suffix != ".xlsx" and Path(name).is_file():  # The flag may be meant for the main input alone.
        with contextlib.suppress(InputError), localgen.open_text(name, encoding="utf-8"):
            encoding = None
    found: dict[str, str] = {}
    for label, description in _in_object(name, encoding) or _in_rows(name, encoding):
        label, description = label.strip(), description.strip()
        if not label:
            raise InputError(f"{name}: the description {description[:40]!r} has no label")
        if found.setdefault(label, description) != description:
            raise InputError(f"{name}: the label {label!r} has two descriptions")
    if not found:
        raise InputError(f"{name} has no labels")
    return found


def _in_object(name: str, encoding: str | None) -> list[tuple[str, str]]:
    if name.lower().endswith(".json"):
        with contextlib.suppress(ValueError):  # The reader of rows names the place.
            whole = json.loads(localgen.read_text(name, encoding=encoding))
            if isinstance(whole, dict):
                if not all(isinstance(each, str | None) for each in whole.values()):
                    raise InputError(f"{name}: each label's description must be a text")
                return [(label, description or "") for label, description in whole.items()]
    return []


def _in_rows(name: str, encoding: str | None) -> Iterator[tuple[str, str]]:
    with open_input(name, InputOptions(encoding=encoding)) as table:
        labels = find_column("label", table.columns) or find_column("text", table.columns)
        descriptions = find_column("description", table.columns) or find_column("descriptions", table.columns)
        if labels is None or (descriptions is None and set(table.columns) - {labels, "line"}):
            raise InputError(f"{name} has the columns {listed(table.columns)}; give {_FORMS}")
        for number, row in enumerate(table.rows(), 1):
            if row.error:
                raise InputError(f"{name}, row {number}: {row.error}")
            yield cell_text(row.fields.get(labels)), cell_text(row.fields.get(descriptions or ""))
