"""A task's folder: task.json, and the tables of its examples and of the rows to score."""

import contextlib
import datetime
import difflib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from localgen.constraints import Constraint, choice
from localgen.constraints.kinds import constraint_kinds
from localgen.constraints.patterns import regex
from localgen.errors import InputError, LocalgenError
from localgen.files import read_text
from localgen.files.jsonc import parse_json
from localgen.tables.cells import cell_text
from localgen.tables.example_files import Example, read_examples
from localgen.tables.labelled_rows import LabelledTable
from localgen.tables.reading import TableReader
from localgen.tables.writing import json_lines

FORMAT_VERSION = 2  # A folder of version 1 does not say so, and has neither a prompt nor settings.
DEFINITION = "task.json"
FIT = "fit.npz"
MODEL_LABELLED = "examples.model-labelled.jsonl"

CONSTRAINT_KEYS = {"schema": "json_schema", "options": "choice", "regex": "regex", "grammar": "grammar", "lark": "lark"}
_TYPES: dict[str, tuple[Any, str]] = {
    **dict.fromkeys(("instructions", "prompt", "regex", "grammar", "lark", "method"), (str, "a string")),
    "options": (list | dict, "a list of labels, or an object with a description for each label"),
    "settings": (dict, "an object"),
    "version": (int, "a whole number"),
    "schema": (object, ""),
}
_SCHEMA_SUFFIXES = (".json", ".yaml", ".yml")
_TABLE_SUFFIXES = (".jsonl", ".csv", ".tsv", ".xlsx", ".parquet")


def own_files(folder: Path) -> list[Path]:
    return [
        folder / DEFINITION,
        folder / FIT,
        folder / MODEL_LABELLED,
        *_tables(folder, "examples"),
        *_tables(folder, "test"),
    ]


def read_folder(folder: Path, encoding: str | None) -> tuple[dict[str, Any], tuple[str, ...]]:
    """The arguments of its Task, and warnings."""
    if not (file := folder / DEFINITION).is_file():
        raise InputError(f"{folder} has no {DEFINITION}" if folder.is_dir() else f"{folder} is not a task's folder")
    text = read_text(file, encoding=encoding)
    try:
        definition: Any = parse_json(text)
        fields = _fields(definition, folder, encoding)
    except LocalgenError as error:
        raise InputError(f"{file}{',' if str(error).startswith('line') else ':'} {error}") from None
    for stem in ("examples", "test"):
        if len(found := _tables(folder, stem)) > 1:
            raise InputError(f"{folder} has both {found[0].name} and {found[1].name}; keep one")
        fields[stem] = found[0] if found else None
    return fields, tuple(
        f"{file}: the key {key!r} is not used; did you mean {near!r}?"
        for key in definition.keys() - _TYPES
        for near in difflib.get_close_matches(key, _TYPES, 1)
    )


def written(
    constraint: Constraint[Any] | None, descriptions: Mapping[str, Any] | None = None, line: str | None = None
) -> dict[str, Any]:
    """A constraint's part of task.json."""
    if constraint is None:
        return {}
    key = next(key for key, kind in CONSTRAINT_KEYS.items() if kind == constraint.kind)
    source = (
        descriptions or constraint.choices or (constraint.source if constraint.schema is None else constraint.schema)
    )
    if line and re.fullmatch(r"[^{\n]+", line) and not line.endswith(_SCHEMA_SUFFIXES):
        source = line
    return {key: constraint.path if constraint.referenced_files else source, "settings": constraint.options}


def write_folder(
    folder: Path,
    definition: dict[str, Any],
    tables: Mapping[str, Any],
    constraint: Constraint[Any] | None,
    more: Mapping[str, bytes],
) -> None:
    """`tables` has a Path or pairs for each of its names. Keys that a person has added to task.json stay."""
    files: dict[str, bytes | Path] = dict(more)
    stale = [folder / MODEL_LABELLED] if MODEL_LABELLED not in more else []
    for stem, rows in tables.items():
        files |= (new := _table_files(stem, rows, constraint, definition.get("settings", {})))
        stale += [path for path in _tables(folder, stem) if path.name not in new]
    for path in (path for path in stale if path.suffix != ".jsonl"):
        raise InputError(f"{folder} has other rows in {path.name}; move that away, or give the task another folder")
    if isinstance(schema := definition.get("schema"), Path):  # The files that it refers to come along.
        sources = [schema, *(constraint.referenced_files if constraint else ())]
        root = os.path.commonpath([path.parent for path in sources])
        files |= {Path(os.path.relpath(path, root)).as_posix(): path for path in sources}
        definition = definition | {"schema": Path(os.path.relpath(schema, root)).as_posix()}
    for path in () if (folder / DEFINITION).exists() else [*stale, *(folder / name for name in _new(folder, files))]:
        if path.exists():
            raise InputError(f"{folder} is not a task's folder, and its {path.name} would be lost; choose another")
    with contextlib.suppress(InputError):
        if isinstance(old := parse_json(read_text(folder / DEFINITION)), dict):
            definition = definition | {key: value for key, value in old.items() if key not in _TYPES}
    text = json.dumps({"version": FORMAT_VERSION, **definition}, ensure_ascii=False, indent=2, default=_plain)
    write_files(folder, files | {DEFINITION: (text + "\n").encode(errors="backslashreplace")})
    for path in stale:
        path.unlink(missing_ok=True)


def read_model_labelled(folder: Path) -> list[Example]:
    """A row counts as a person's once its `checked` is "yes". The values are not checked here."""
    if not (path := folder / MODEL_LABELLED).is_file() or not path.stat().st_size:
        return []
    examples = []
    with TableReader("jsonl").open(str(path)) as table:
        for row in table.rows():
            text, mark, model = (cell_text(row.fields.get(name)) for name in ("text", "checked", "labelled_by"))
            if row.error or not text or "value" not in row.fields:
                raise InputError(f"{path}, {row.place}: {row.error or 'it needs a text and a value'}")
            teacher = None if mark.strip().lower() in ("yes", "true") else model or "a model"
            examples.append(Example(text, row.fields["value"], f"{path}, {row.place}", teacher))
    return examples


def model_labelled_lines(examples: Iterable[Example]) -> bytes:
    """`checked` keeps `eval` from taking them for right answers."""
    rows = ({"text": each.text, "value": each.value, "labelled_by": each.labelled_by} for each in examples)
    return json_lines(row | {"checked": "no" if row["labelled_by"] else "yes"} for row in rows)


def add_model_labelled(folder: Path, examples: list[Example]) -> None:
    if examples:
        write_files(folder, {MODEL_LABELLED: model_labelled_lines(read_model_labelled(folder) + examples)})


def _fields(definition: Any, folder: Path, encoding: str | None) -> dict[str, Any]:
    if not isinstance(definition, dict):
        raise InputError("it must be an object")
    given = {key: value for key, value in definition.items() if key in _TYPES and value is not None}
    for key, value in given.items():
        if not isinstance(value, _TYPES[key][0]):
            raise InputError(f"{key!r} must be {_TYPES[key][1]}")
    if given.pop("version", 1) > FORMAT_VERSION:
        raise InputError("it was written by a newer localgen; upgrade to use it")
    keys, settings = [key for key in CONSTRAINT_KEYS if key in given], dict(given.pop("settings", {}))
    if len(keys) > 1 or not (keys or given.get("method") == "generate"):
        raise InputError("it must have either 'schema' or 'options', or else 'regex', 'grammar' or 'lark'")
    try:
        if "today" in settings:
            settings["today"] = datetime.datetime.fromisoformat(settings["today"]).date()
        if "logit_bias" in settings:
            settings["logit_bias"] = {int(token): bias for token, bias in settings["logit_bias"].items()}
    except (TypeError, ValueError, AttributeError):
        raise InputError("'today' must be like \"2025-12-31\", and 'logit_bias' like {\"1234\": -5}") from None
    if keys == ["options"]:
        choice(given["options"])  # So that a fault names the file.
    elif keys:
        source, kind = given.pop(keys[0]), constraint_kinds()[CONSTRAINT_KEYS[keys[0]]]
        options = {name: settings.pop(name) for name in kind.options if name in settings}
        if isinstance(options.get("whitespace"), dict):
            options["whitespace"] = regex(options["whitespace"].get("regex"))
        is_schema, is_text = keys == ["schema"], isinstance(source, str)
        is_file = is_schema and is_text and source.endswith(_SCHEMA_SUFFIXES)
        options |= {"encoding": encoding} if is_file else {}
        built = kind.build(folder / source if is_file else source if is_text else json.dumps(source), **options)
        given["schema"] = source if is_schema and is_text and not options else built
    return settings | given


def _tables(folder: Path, stem: str) -> list[Path]:
    return [path for suffix in _TABLE_SUFFIXES if (path := folder / (stem + suffix)).is_file()]


def _table_files(
    stem: str, rows: Any, constraint: Constraint[Any] | None, settings: Mapping[str, Any]
) -> dict[str, bytes | Path]:
    """A table is copied as it is, with the documents that it names, unless they lie outside its folder."""
    encoding = settings.get("encoding")
    if isinstance(rows, os.PathLike) and (path := Path(rows)).suffix in _TABLE_SUFFIXES:
        table = LabelledTable.read(path, constraint, reader=TableReader(encoding=encoding))
        documents = {name: table.folder / name for name in table.file_names if (table.folder / name).is_file()}
        if not any(os.path.isabs(name) or ".." in Path(name).parts for name in documents):
            return {stem + path.suffix: path, **documents}
    pairs = read_examples(rows, constraint, encoding=encoding, locale=settings.get("locale"))
    return {f"{stem}.jsonl": json_lines({"text": text, "value": value} for text, value in pairs)} if pairs else {}


def write_files(folder: Path, files: Mapping[str, bytes | Path]) -> None:
    """All are written before any is moved into place, so that a full disk cannot spoil an older task."""
    folder.mkdir(parents=True, exist_ok=True)
    new = _new(folder, files)
    with tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch:
        for number, content in enumerate(files[name] for name in new):
            copy = Path(scratch, str(number))
            copy.touch(0o600 if new[number].endswith(".jsonl") else 0o666)  # Rows hold users' texts.
            copy.write_bytes(content) if isinstance(content, bytes) else shutil.copy(content, copy)
        for number, name in enumerate(new):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with contextlib.suppress(FileNotFoundError):
                shutil.copymode(folder / name, Path(scratch, str(number)))
            Path(scratch, str(number)).replace(folder / name)


def _new(folder: Path, files: Mapping[str, bytes | Path]) -> list[str]:
    """All but those that already are where they belong."""
    return [
        name for name, each in files.items() if isinstance(each, bytes) or each.resolve() != (folder / name).resolve()
    ]


def _plain(value: object) -> object:
    return list(value) if isinstance(value, Iterable) else str(value)
