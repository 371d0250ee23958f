"""Opens the workbench's SQLite files, which several workbenches can share."""

import contextlib
import itertools
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import localgen
from localgen.private_files import make_private

Upgrades = Sequence[Sequence[str]]
"""For each format, the statements that lead to it from the one before."""


class StorageError(localgen.LocalgenError):
    pass


def open_database(
    path: Path, upgrades: Upgrades, functions: Mapping[str, Callable[[Any], Any]] = {}
) -> tuple[sqlite3.Connection, str]:
    """If the file cannot be used it is left as it is, the database is in memory, and the text says why."""
    try:
        make_private(path)
        return _open(str(path), upgrades, functions), ""
    except (OSError, sqlite3.Error, StorageError) as error:
        return _open(":memory:", upgrades, functions), str(error)


def _open(path: str, upgrades: Upgrades, functions: Mapping[str, Callable[[Any], Any]]) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=5, isolation_level=None)
    try:
        for name, function in functions.items():
            database.create_function(name, 1, function)
        database.execute("BEGIN IMMEDIATE")  # Two first launches must not both create the tables.
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > len(upgrades):
            raise StorageError(f"it has format {version}, from a newer localgen; this one reads {len(upgrades)}")
        if version < len(upgrades):
            for statement in itertools.chain(*upgrades[version:], [f"PRAGMA user_version = {len(upgrades)}"]):
                database.execute(statement)
        database.execute("COMMIT")
        with contextlib.suppress(sqlite3.OperationalError):  # Another launch may be making the same change.
            database.execute("PRAGMA journal_mode = WAL")
        for setting in ("synchronous = NORMAL", "foreign_keys = ON", "secure_delete = ON"):
            database.execute(f"PRAGMA {setting}")
    except BaseException:
        database.close()
        raise
    return database
