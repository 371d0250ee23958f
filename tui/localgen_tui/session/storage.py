"""Past runs, worksheets and preferences, in one SQLite file that several workbenches can share."""

import contextlib
import json
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from localgen_tui.session import run_names, stored
from localgen_tui.session.database import StorageError, open_database
from localgen_tui.session.run import TracedRun
from localgen_tui.session.spec import Worksheet
from localgen_tui.text import one_line, printable

MOST_WORKSHEETS = 20
KEPT_DAYS = 90
_FORMAT_1 = (
    "CREATE TABLE runs (id INTEGER PRIMARY KEY AUTOINCREMENT, created REAL, model TEXT, shape TEXT, prompt TEXT,"
    " answer TEXT, ending TEXT, searched TEXT, record TEXT)",
    "CREATE TABLE drafts (id TEXT PRIMARY KEY, owner INTEGER, saved REAL, unsaved INTEGER, record TEXT)",
    "CREATE TABLE preferences (name TEXT PRIMARY KEY, value TEXT)",
)
_FORMAT_2 = ("ALTER TABLE runs ADD COLUMN warnings INTEGER DEFAULT 0",)
_FORMAT_3 = (
    "ALTER TABLE runs ADD COLUMN branch TEXT DEFAULT ''",
    "UPDATE runs SET shape = coalesce(constraint_label(record), shape), branch = coalesce(branch_label(record), '')",
)
_UPGRADES = (_FORMAT_1, _FORMAT_2, _FORMAT_3)  # Each leads from the format before it.


@dataclass(frozen=True)
class RunSummary:
    id: int
    created: float
    model: str
    constraint: str
    prompt: str
    answer: str
    ending: str
    warnings: int
    """How many the answer has."""
    branch: str
    """Where it left the run that it is a branch of, if it is one."""


class Storage:
    """If the file cannot be used it is left as it is, `problem` says why, and everything is kept in memory."""

    def __init__(self, path: Path) -> None:
        self.path = path
        functions = {
            "constraint_label": _of_record(lambda run: run_names.constraint_label(run.spec.constraint)),
            "branch_label": _of_record(run_names.branch_label),
        }
        self._database, cause = open_database(path, _UPGRADES, functions)
        self.problem = cause and f"Nothing will be remembered, because {path} cannot be used: {cause}."
        self.new_worksheet()
        self.kept_since = 0.0
        """What was last used before then is forgotten."""
        with contextlib.suppress(StorageError):
            self._forget_old()

    def _forget_old(self) -> None:
        """What an earlier localgen stored counts from the day on which this one first saw it."""
        if (counted_from := self.preference("counted_from", None)) is None:
            self.set_preference("counted_from", time.time())
        elif counted_from < (limit := time.time() - KEPT_DAYS * 24 * 3600):
            self.kept_since = limit
            self._execute("DELETE FROM runs WHERE created < ?", limit)
            self._execute("DELETE FROM drafts WHERE saved < ?", limit)

    def close(self) -> None:
        with contextlib.suppress(StorageError):
            self._execute("UPDATE drafts SET owner = NULL WHERE id = ?", self._worksheet_id)
        self._database.close()

    def add_run(self, run: TracedRun) -> None:
        spec = run.spec
        texts = (spec.model, run_names.constraint_label(spec.constraint), spec.prompt, run.text)
        more = (spec.constraint.source, spec.system, run.ending, *sum(spec.turns, ()), *run.answer_warnings)
        searched = "\n".join([*texts, *more])
        row = (run.created, *map(one_line, texts), run.ending, _folded(searched), stored.dump_run(run))
        marks = (len(run.answer_warnings), run_names.branch_label(run))
        self._execute("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", *row, *marks)

    def search(self, words: str = "", limit: int = 200) -> list[RunSummary]:
        """The newest runs that hold every one of the words."""
        wanted = _folded(words).split()[:50]
        condition = " AND ".join(["1", *["instr(searched || ' ' || lower(shape || ' ' || branch), ?)"] * len(wanted)])
        columns = "id, created, model, shape, prompt, answer, ending, warnings, branch"
        rows = self._execute(f"SELECT {columns} FROM runs WHERE {condition} ORDER BY id DESC LIMIT ?", *wanted, limit)
        return [RunSummary(*row) for row in rows]

    def run(self, run_id: int) -> TracedRun:
        for (text,) in self._execute("SELECT record FROM runs WHERE id = ?", run_id):
            with _reading("run"):
                return stored.load_run(text)
        raise StorageError("that run has been deleted")

    def delete_run(self, run_id: int) -> None:
        self._execute("DELETE FROM runs WHERE id = ?", run_id)

    def new_worksheet(self) -> None:
        """Later saves leave the worksheet so far as it is."""
        self._worksheet_id = os.urandom(8).hex()

    def save_worksheet(self, sheet: Worksheet) -> None:
        row = (self._worksheet_id, os.getpid(), time.time(), sheet.unsaved, stored.dump_worksheet(sheet))
        self._execute("INSERT OR REPLACE INTO drafts VALUES (?, ?, ?, ?, ?)", *row)
        self._execute(
            "DELETE FROM drafts WHERE id != ? AND id NOT IN"
            " (SELECT id FROM drafts WHERE unsaved ORDER BY saved DESC LIMIT ?)",
            self._worksheet_id,
            MOST_WORKSHEETS,
        )

    def resume_worksheet(self, worksheet_id: str | None = None) -> Worksheet | None:
        """Goes on with a worksheet, by default the newest. One that is open in another workbench is copied."""
        query = "SELECT id, owner, record FROM drafts WHERE id = coalesce(?, id) ORDER BY saved DESC LIMIT 1"
        for found, owner, text in self._execute(query, worksheet_id):
            with _reading("draft"):
                sheet = stored.load_worksheet(text)
            self.new_worksheet()
            if owner in (None, os.getpid()) or not psutil.pid_exists(owner):
                claim = "UPDATE drafts SET id = ?, owner = ? WHERE id = ?"
                self._execute(claim, self._worksheet_id, os.getpid(), found)
            return sheet
        return None

    def other_worksheets(self) -> dict[str, Worksheet]:
        """Unsaved work that was set aside, or that belongs to another workbench. Newest first."""
        sheets = {}
        query = "SELECT id, record FROM drafts WHERE unsaved AND id != ? ORDER BY saved DESC"
        for worksheet_id, text in self._execute(query, self._worksheet_id):
            with contextlib.suppress(StorageError), _reading("draft"):
                sheets[worksheet_id] = stored.load_worksheet(text)
        return sheets

    def delete_worksheet(self, worksheet_id: str) -> None:
        self._execute("DELETE FROM drafts WHERE id = ?", worksheet_id)

    def preference(self, name: str, default: Any) -> Any:
        with contextlib.suppress(StorageError, ValueError):
            for (value,) in self._execute("SELECT value FROM preferences WHERE name = ?", name):
                return json.loads(value)
        return default

    def set_preference(self, name: str, value: Any) -> None:
        self._execute("INSERT OR REPLACE INTO preferences VALUES (?, ?)", name, json.dumps(value))

    def _execute(self, statement: str, *values: Any) -> list[Any]:
        try:
            return self._database.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise StorageError(f"cannot use the history in {self.path}: {error}") from error


def _of_record(label: Callable[[TracedRun], str]) -> Callable[[Any], str | None]:
    def read(record: Any) -> str | None:
        with contextlib.suppress(StorageError), _reading("run"):  # One damaged run must not shut the history.
            return printable(label(stored.load_run(record)))
        return None

    return read


def _folded(text: str) -> str:
    return printable(text).casefold()


@contextlib.contextmanager
def _reading(what: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise StorageError(f"the stored {what} is damaged ({error})") from error
