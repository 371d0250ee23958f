"""Small versioned JSON files, replaced atomically."""

import json
import os
from pathlib import Path
from typing import Any

from localgen.errors import ModelError

VERSION = 1


def read_record(path: Path) -> dict[str, Any] | None:
    """None if there is no such file. Raises ValueError for one that is no record."""
    try:
        record = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise ModelError(f"cannot read {path}: {error.strerror}") from error
    if not isinstance(record, dict) or not isinstance(record.get("version"), int):
        raise ValueError("it has no version")
    if record["version"] > VERSION:
        raise ModelError(f"{path} was written by a newer localgen (format {record['version']}); upgrade localgen")
    return record


def write_record(path: Path, fields: dict[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(6).hex()}")
    try:
        draft.write_text(json.dumps({"version": VERSION, **fields}, indent=2) + "\n", encoding="ascii")
        move_into_place(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def move_into_place(source: Path, target: Path) -> None:
    """Flushes first, so that a power cut cannot leave the final name on unwritten data."""
    with source.open("r+b") as file:
        os.fsync(file.fileno())
    source.replace(target)
