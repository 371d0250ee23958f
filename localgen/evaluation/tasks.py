"""A task's folder: its instructions, its constraint, and where its rows and examples are."""

import difflib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import localgen
from localgen import InputError
from localgen.batch.answering import Method

_CONSTRAINT_KEYS = ("schema", "options", "regex", "grammar")
_KEYS = ("instructions", "method", *_CONSTRAINT_KEYS)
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
    method: Method | None = None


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
    instructions, examples = settings.get("instructions"), _one_of(path, "examples")
    return Task(table, instructions, constraint, descriptions, examples, warnings, settings.get("method"))


def _one_of(folder: Path, stem: str) -> Path | None:
    found = [folder / (stem + suffix) for suffix in _TABLE_SUFFIXES if (folder / (stem + suffix)).is_file()]
    if len(found) > 1:
        raise InputError(f"{folder} has both {found[0].name} and {found[1].name}; keep one")
    return found[0] if found else None


def _constraint(settings: object, folder: Path, encoding: str | None) -> "localgen.Constraint[Any] | None":
    given = [key for key in _CONSTRAINT_KEYS if isinstance(settings, dict) and key in settings]
    if not isinstance(settings, dict) or len(given) > 1 or not (given or settings.get("method") == "generate"):
        raise InputError("it must be an object with either 'schema' or 'options', or else 'regex' or 'grammar'")
    if settings.get("method") not in (None, *get_args(Method)):
        raise InputError("'method' must be 'generate', 'extract' or 'classify'")
    for key in ("instructions", "regex", "grammar"):
        if key in settings and not isinstance(settings[key], str | None if key == "instructions" else str):
            raise InputError(f"{key!r} must be a string")
    if not given:
        return None
    if given[0] in ("regex", "grammar"):
        return localgen.constraint_kinds()[given[0]].build(settings[given[0]])
    if "options" in settings:
        if not isinstance(settings["options"], list | dict):
            raise InputError("'options' must be a list of labels, or an object with a description for each label")
        return localgen.choice(list(settings["options"]))
    schema = settings["schema"]
    if isinstance(schema, str) and schema.endswith((".json", ".yaml", ".yml")):
        return localgen.json_schema(folder / schema, encoding=encoding)
    return localgen.json_schema(schema)
