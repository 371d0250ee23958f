"""Small versioned JSON files, replaced atomically."""

import json
import os
from pathlib import Path
from typing import Any

from localgen.errors import ModelError
from localgen.store.moving import move_into_place

VERSION = 1


def read_versioned(path: Path) -> dict[str, Any] | None:
    """None if there is no such file. Raises ValueError for one that is no such JSON."""
    try:
        stored = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise ModelError(f"cannot read {path}: {error.strerror}") from error
    if not isinstance(stored, dict) or not isinstance(stored.get("version"), int):
        raise ValueError("it has no version")
    if stored["version"] > VERSION:
        raise ModelError(f"{path} was written by a newer localgen (format {stored['version']}); upgrade localgen")
    return stored


def write_versioned(path: Path, fields: dict[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{os.urandom(6).hex()}")
    try:
        temporary.write_text(json.dumps({"version": VERSION, **fields}, indent=2) + "\n", encoding="ascii")
        move_into_place(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)
