"""A task's folder: its instructions, its constraint, and where its rows and examples are."""

import difflib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import localgen
from localgen import InputError

_KEYS = ("instructions", "schema", "options")
_TABLE_SUFFIXES = (".jsonl", ".csv", ".tsv", ".xlsx", ".parquet")


@dataclass(frozen=True)
class Task:
    table: Path
    instructions: str | None = None
    constraint: "localgen.Constraint[Any] | None" = None
    descriptions: dict[str, str] | None = None
    """Of the options."""
    examples: Path | None = None
    warnings: tuple[str, ...] = ()


def read_task(path: Path, encoding: str | None = None) -> Task:
    """A table alone is a task that says nothing of how to answer."""
    if not path.is_dir():
        return Task(path)
    table = _one_of(path, "test")
    if table is None or not (path / "task.json").is_file():
        raise InputError(
            f"{path} has no {'task.json' if table else 'test.jsonl'}. A task is a folder with task.json and "
            "test.jsonl, or a table with a column of right answers"
        )
    file = path / "task.json"
    text = localgen.read_text(file, encoding=encoding)
    try:
        settings = json.loads(text)
        constraint = _constraint(settings, path, encoding)
    except json.JSONDecodeError as error:
        raise InputError(f"{file}, line {error.lineno}, column {error.colno}: {error.msg}") from None
    except localgen.LocalgenError as error:
        raise InputError(f"{file}: {error}") from None
    warnings = tuple(
        f"{file}: the key {key!r} is not used; did you mean {near!r}?"
        for key in settings.keys() - _KEYS
        for near in difflib.get_close_matches(key, _KEYS, 1)
    )
    descriptions = settings["options"] if isinstance(settings.get("options"), dict) else None
    return Task(table, settings.get("instructions"), constraint, descriptions, _one_of(path, "examples"), warnings)


def _one_of(folder: Path, stem: str) -> Path | None:
    found = [folder / (stem + suffix) for suffix in _TABLE_SUFFIXES if (folder / (stem + suffix)).is_file()]
    if len(found) > 1:
        raise InputError(f"{folder} has both {found[0].name} and {found[1].name}; keep one")
    return found[0] if found else None


def _constraint(settings: object, folder: Path, encoding: str | None) -> "localgen.Constraint[Any]":
    if not isinstance(settings, dict) or ("schema" in settings) == ("options" in settings):
        raise InputError("it must be an object with either 'schema' or 'options'")
    if not isinstance(settings.get("instructions"), str | None):
        raise InputError("'instructions' must be a string")
    if "options" in settings:
        if not isinstance(settings["options"], list | dict):
            raise InputError("'options' must be a list of labels, or an object with a description for each label")
        return localgen.choice(list(settings["options"]))
    schema = settings["schema"]
    if isinstance(schema, str) and schema.endswith((".json", ".yaml", ".yml")):
        return localgen.json_schema(folder / schema, encoding=encoding)
    return localgen.json_schema(schema)
