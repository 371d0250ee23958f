"""The journal of a task's finished rows, in SQLite: beside a batch's output, or where an evaluation keeps answers."""

import contextlib
import json
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from localgen.errors import LocalgenError
from localgen.tasks.outcomes import RowOutcome

FORMAT_VERSION = 3  # All have the same tables. batch/earlier_formats.py has what differs.
_APPLICATION_ID = int.from_bytes(b"LGBJ")
_PAGE = 500


class BatchError(LocalgenError):
    """A job cannot start or go on."""


@dataclass(frozen=True)
class FinishedRow:
    number: int
    input_digest: bytes
    outcome: RowOutcome
    size: int = 0
    checksum: int = 0
    """With `size`: of the bytes that this row has in the output."""


class Journal:
    """Holds a lock on its file until it is closed, so that two runs cannot write one output."""

    def __init__(self, path: Path | None, *, flushes_rows: bool = False) -> None:
        """With no path it is kept in memory.

        A row that is put outlives the process. A power cut may take the last ones, unless it `flushes_rows`, which can
        take longer than answering them. Setting a fact flushes all.
        """
        self._for_rows = f"PRAGMA synchronous = {'FULL' if flushes_rows else 'NORMAL'}"
        self.path = path or Path(":memory:")
        if path:
            with contextlib.suppress(OSError):  # SQLite then says why. Its other files take this one's mode.
                path.touch(0o600)
                path.chmod(0o600)  # An earlier localgen left it open to others.
        with self._faults():
            self._database = sqlite3.connect(self.path, timeout=0.5)
        try:
            self._prepare()
        except BaseException:
            self._database.close()
            raise

    def _prepare(self) -> None:
        with self._faults(), self._database as database:
            database.execute("PRAGMA locking_mode = EXCLUSIVE")
            database.execute("BEGIN EXCLUSIVE")
            if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
                database.execute("CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT)")
                database.execute("CREATE TABLE rows (number INTEGER PRIMARY KEY, input, outcome, size, checksum)")
            if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
                raise BatchError(f"{self.path} is in the way: it is not the journal of a batch job")
            self.version: int = database.execute("PRAGMA user_version").fetchone()[0]
            if self.version > FORMAT_VERSION:
                raise BatchError(f"{self.path} was written by a newer localgen; upgrade to resume this job")
        with self._faults():
            database.execute("PRAGMA secure_delete = ON")
            database.execute("PRAGMA journal_mode = WAL")  # One flush to disk for each row rather than three.
            database.execute("PRAGMA wal_autocheckpoint = 50")
            database.execute(self._for_rows)

    def close(self) -> None:
        self._database.close()

    def fact(self, name: str) -> Any:
        with self._faults():
            found = self._database.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return json.loads(found[0]) if found else None

    def set_facts(self, **facts: object) -> None:
        with self._faults():
            self._database.execute("PRAGMA synchronous = FULL")
            with self._database as database:
                pairs = [(name, json.dumps(value)) for name, value in facts.items()]
                database.executemany("REPLACE INTO facts VALUES (?, ?)", pairs)
            database.execute(self._for_rows)

    def clear(self) -> None:
        with self._faults(), self._database as database:
            database.execute("DELETE FROM facts")
            database.execute("DELETE FROM rows")
            database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def put(self, entry: FinishedRow) -> None:
        outcome = json.dumps(vars(entry.outcome))
        with self._faults(), self._database as database:
            values = (entry.number, entry.input_digest, outcome, entry.size, entry.checksum)
            database.execute("REPLACE INTO rows VALUES (?, ?, ?, ?, ?)", values)

    def entries(self) -> Iterator[FinishedRow]:
        """In order, a page at a time, so that rows can be put meanwhile."""
        last = -1
        while True:
            with self._faults():
                query = "SELECT * FROM rows WHERE number > ? ORDER BY number LIMIT ?"
                page = self._database.execute(query, (last, _PAGE)).fetchall()
            if not page:
                return
            for last, digest, outcome, size, checksum in page:
                yield FinishedRow(last, digest, RowOutcome(**json.loads(outcome)), size, checksum)

    @contextlib.contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            kind = getattr(error, "sqlite_errorname", "")
            if kind.startswith("SQLITE_BUSY"):
                raise BatchError(f"another run is writing this output (it holds {self.path})") from None
            if kind.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
                raise BatchError(
                    f"{self.path} is damaged or not the journal of a batch job; move it away to start again"
                ) from None
            if kind.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY")):
                raise BatchError(f"{self.path} cannot be written; check the permissions of its folder") from None
            raise write_failure(self.path, str(error)) from None


def write_failure(path: Path, cause: str) -> BatchError:
    return BatchError(
        f"{path} cannot be written: {cause}. Finished rows are safe: make room, then run the same command"
    )
