"""Sets of cases with their labels and runs, in an SQLite file that several workbenches can share.

A label is a row of its own, and is committed before the screen shows it. Commits do not wait for the disk, which can
take seconds when it is busy. Every `record` is JSON.
"""

import contextlib
import json
import shutil
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import localgen
from localgen.tables.rows import InputRow
from localgen.tasks.outcomes import RowOutcome
from localgen_tui.session import stored
from localgen_tui.session.cases.answers import CaseAnswer, CaseRun
from localgen_tui.session.cases.case import Case, CheckedValue
from localgen_tui.session.cases.case_job import CaseJob
from localgen_tui.session.cases.sources import Origin
from localgen_tui.session.database import StorageError, open_database
from localgen_tui.session.run import TracedRun
from localgen_tui.session.spec import RunSpec, Worksheet

FILE_NAME = "cases.sqlite"
MOST_RUNS = 10

_ID = "id INTEGER PRIMARY KEY AUTOINCREMENT"
_FORMAT_1 = (
    f"sets ({_ID}, used REAL, record TEXT)",
    f"cases ({_ID}, set_id REFERENCES sets ON DELETE CASCADE, position INTEGER, is_example INTEGER, record TEXT)",
    "labels (case_id REFERENCES cases ON DELETE CASCADE, field TEXT, record TEXT, PRIMARY KEY (case_id, field))",
    f"runs ({_ID}, set_id REFERENCES sets ON DELETE CASCADE, record TEXT)",
    "answers (case_id REFERENCES cases ON DELETE CASCADE, run_id REFERENCES runs ON DELETE CASCADE, record TEXT,"
    " PRIMARY KEY (case_id, run_id))",
    "tokens (case_id PRIMARY KEY REFERENCES cases ON DELETE CASCADE, run_id INTEGER, packed BLOB)",
)
# In format 2 an answer has its method's version. Until format 3 a checked row taught only if it was marked as an
# example. Where some were, and in a task's folder, the others were meant for scoring, and stay so.
_FORMAT_3 = (
    "CREATE TEMP TABLE tests AS SELECT id FROM cases WHERE NOT is_example AND id IN (SELECT case_id FROM labels)"
    " AND set_id IN (SELECT set_id FROM cases WHERE is_example"
    " UNION SELECT id FROM sets WHERE json_valid(record) AND json_extract(record, '$.origin.kind') = 'task')",
    "ALTER TABLE cases RENAME COLUMN is_example TO is_test",
    "UPDATE cases SET is_test = id IN tests",
    "DROP TABLE tests",
)
_SET_LABEL = "INSERT INTO labels VALUES (?, ?, ?) ON CONFLICT (case_id, field) DO UPDATE SET record = excluded.record"
_UPGRADES = ([f"CREATE TABLE {table}" for table in _FORMAT_1], (), _FORMAT_3)


@dataclass
class CaseSet:
    name: str
    job: CaseJob
    origin: Origin | None = None
    id: int = 0
    cursor: tuple[int, int] = (0, 0)
    """The id of the case at which it was left, and the number of the column."""


@dataclass(frozen=True)
class SetSummary:
    case_set: CaseSet
    cases: int
    labelled: int


class CaseStore:
    """If the file cannot be used it is left as it is, `problem` says why, and everything is kept in memory."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._database, cause = open_database(path, _UPGRADES)
        self._database.isolation_level = "IMMEDIATE"
        self.problem = cause and f"Cases and labels will not be kept, because {path} cannot be used: {cause}."

    def close(self) -> None:
        self._database.close()

    def sets(self) -> list[SetSummary]:
        """The one that was used last comes first."""
        counted = "SELECT count(*) FROM cases WHERE set_id = sets.id"
        query = f"SELECT id, record, ({counted}), ({counted} AND id IN (SELECT case_id FROM labels)) FROM sets"
        with self._using() as database:
            rows = database.execute(query + " ORDER BY used DESC")
            return [SetSummary(_unpack_set(set_id, text), *counts) for set_id, text, *counts in rows]

    def save_set(self, case_set: CaseSet) -> None:
        origin = case_set.origin and {**asdict(case_set.origin), "path": str(case_set.origin.path)}
        facts = {"name": case_set.name, "origin": origin, "job": _pack_job(case_set.job), "cursor": case_set.cursor}
        record = json.dumps(facts)
        with self._using() as database:
            query = (
                "INSERT INTO sets VALUES (:id, :used, :record)"
                " ON CONFLICT (id) DO UPDATE SET used = :used, record = :record"
            )
            cursor = database.execute(query, {"id": case_set.id or None, "used": time.time(), "record": record})
        case_set.id = case_set.id or cursor.lastrowid or 0

    def delete_set(self, set_id: int) -> None:
        with self._using() as database:
            database.execute("DELETE FROM sets WHERE id = ?", (set_id,))
        shutil.rmtree(self.side_folder(set_id), ignore_errors=True)

    def mark_used(self, case_set: CaseSet) -> None:
        with self._using() as database:
            database.execute("UPDATE sets SET used = ? WHERE id = ?", (time.time(), case_set.id))

    def forget_unused(self, before: float) -> None:
        """Of the sets last used before then, only what a person typed or checked stays."""
        idle = "SELECT id FROM sets WHERE used < ?"
        made = "id IN (SELECT case_id FROM labels) OR json_extract(record, '$.typed')"
        with self._using() as database:
            for (set_id,) in database.execute(idle, (before,)):
                shutil.rmtree(self.side_folder(set_id), ignore_errors=True)
            database.execute(f"DELETE FROM cases WHERE set_id IN ({idle}) AND NOT ({made})", (before,))
            database.execute("DELETE FROM sets WHERE used < ? AND id NOT IN (SELECT set_id FROM cases)", (before,))

    def side_folder(self, set_id: int) -> Path:
        """For the review page, and the files that a copied command needs."""
        return self.path.with_name("cases") / str(set_id)

    def cases(self, set_id: int) -> list[Case]:
        with self._using() as database:
            query = "SELECT id, is_test, record FROM cases WHERE set_id = ? ORDER BY position, id"
            cases = {row[0]: _unpack_case(*row) for row in database.execute(query, (set_id,))}
            query = "SELECT labels.rowid, labels.* FROM labels JOIN cases ON id = case_id WHERE set_id = ? ORDER BY 1"
            for order, case_id, key, text in database.execute(query, (set_id,)):
                value, quotes = json.loads(text)
                cases[case_id].checked_at = cases[case_id].checked_at or order
                cases[case_id].labels[json.loads(key)] = CheckedValue(value, tuple(map(tuple, quotes)))
        return list(cases.values())

    def save_cases(self, set_id: int, cases: list[Case], *, start: int = 0, dropped: Iterable[Case] = ()) -> None:
        """Gives the new ones their ids. A dropped case stays if another workbench has labelled it meanwhile."""
        with self._using() as database:
            query = "DELETE FROM cases WHERE id = ? AND id NOT IN (SELECT case_id FROM labels)"
            database.executemany(query, [(case.id,) for case in dropped])
            for position, case in enumerate(cases, start):
                query = (
                    "INSERT INTO cases VALUES (:id, :set, :position, :test, :record) ON CONFLICT (id)"
                    " DO UPDATE SET position = :position, is_test = :test, record = :record"
                )
                values = {"set": set_id, "position": position, "test": case.is_test, "record": _pack_case(case)}
                cursor = database.execute(query, {"id": case.id or None, **values})
                case.id = case.id or cursor.lastrowid or 0
                database.executemany(_SET_LABEL, _label_rows(case, case.labels))

    def delete_case(self, case: Case) -> None:
        with self._using() as database:
            database.execute("DELETE FROM cases WHERE id = ?", (case.id,))

    def forget_answers(self, cases: list[Case]) -> None:
        with self._using() as database:
            database.executemany("DELETE FROM answers WHERE case_id = ?", [(case.id,) for case in cases])

    def change_labels(self, changes: Iterable[tuple[Case, Case]]) -> None:
        """Each is a case and a copy with its new labels. Only what differs is written."""
        with self._using() as database:
            for case, changed in changes:
                labels = changed.labels
                new = {key: label for key, label in labels.items() if label is not case.labels.get(key)}
                gone = [(case.id, json.dumps(key)) for key in case.labels.keys() - labels.keys()]
                database.executemany(_SET_LABEL, _label_rows(case, new))
                database.executemany("DELETE FROM labels WHERE case_id = ? AND field = ?", gone)
                if (changed.is_test, changed.proposed) != (case.is_test, case.proposed):
                    query = "UPDATE cases SET is_test = ?, record = ? WHERE id = ?"
                    database.execute(query, (changed.is_test, _pack_case(changed), case.id))

    def runs(self, set_id: int) -> list[CaseRun]:
        """The oldest first, each without its answers."""
        with self._using() as database:
            rows = database.execute("SELECT id, record FROM runs WHERE set_id = ? ORDER BY id", (set_id,))
            records = [(run_id, json.loads(text)) for run_id, text in rows]
            return [CaseRun(_unpack_job(record.pop("job")), **record, id=run_id) for run_id, record in records]

    def answers(self, run: CaseRun) -> dict[int, CaseAnswer]:
        with self._using() as database:
            rows = database.execute("SELECT case_id, record FROM answers WHERE run_id = ?", (run.id,))
            records = [(case_id, json.loads(text)) for case_id, text in rows]
            return {case_id: CaseAnswer(RowOutcome(**one.pop("outcome")), **one) for case_id, one in records}

    def add_answers(self, set_id: int, run: CaseRun, answers: list[tuple[Case, CaseAnswer, bytes | None]]) -> None:
        """A case keeps the newest tokens only."""
        with self._using() as database:
            run_id = _save_run(database, set_id, run)
            for case, answer, tokens in answers:
                record = json.dumps(vars(answer) | {"outcome": vars(answer.outcome)})
                database.execute("INSERT OR REPLACE INTO answers VALUES (?, ?, ?)", (case.id, run_id, record))
                if tokens:
                    database.execute("INSERT OR REPLACE INTO tokens VALUES (?, ?, ?)", (case.id, run_id, tokens))
        run.id = run_id

    def tokens(self, run: CaseRun, case: Case) -> "list[localgen.Token]":
        with self._using() as database:
            query = "SELECT packed FROM tokens WHERE case_id = ? AND run_id = ?"
            for (packed,) in database.execute(query, (case.id, run.id)).fetchall():
                return stored.load_run(zlib.decompress(packed).decode()).tokens
        return []

    @contextlib.contextmanager
    def _using(self) -> Iterator[sqlite3.Connection]:
        """One transaction."""
        try:
            with self._database:
                yield self._database
        except sqlite3.IntegrityError as error:
            raise StorageError("these cases have been deleted in another workbench") from error
        except sqlite3.Error as error:
            raise StorageError(f"cannot use the cases in {self.path}: {error}") from error
        except (ValueError, TypeError, KeyError, zlib.error) as error:
            raise StorageError(f"the cases in {self.path} are damaged ({error})") from error


def pack_tokens(tokens: "list[localgen.Token]") -> bytes:
    return zlib.compress(stored.dump_run(TracedRun(RunSpec(), tokens=tokens)).encode(), 1)


def _save_run(database: sqlite3.Connection, set_id: int, run: CaseRun) -> int:
    facts = {name: getattr(run, name) for name in ("example_count", "example_digest", "number", "created")}
    record = json.dumps({"job": _pack_job(run.job), **facts})
    if run.id:
        database.execute("UPDATE runs SET record = ? WHERE id = ?", (record, run.id))
        return run.id
    run_id = database.execute("INSERT INTO runs VALUES (NULL, ?, ?)", (set_id, record)).lastrowid
    oldest = "SELECT id FROM runs WHERE set_id = ? ORDER BY id DESC LIMIT -1 OFFSET ?"
    database.execute(f"DELETE FROM runs WHERE id IN ({oldest})", (set_id, MOST_RUNS))
    return run_id or 0


def _label_rows(case: Case, labels: Mapping[str, CheckedValue]) -> list[tuple[int, str, str]]:
    return [(case.id, json.dumps(key), json.dumps([label.value, label.quotes])) for key, label in labels.items()]


def _pack_job(job: CaseJob) -> dict[str, Any]:
    return {"worksheet": stored.dump_worksheet(Worksheet(job.spec)), "generates": job.generates}


def _unpack_job(record: dict[str, Any]) -> CaseJob:
    return CaseJob(stored.load_worksheet(record["worksheet"]).spec, record["generates"])


def _unpack_set(set_id: int, text: str) -> CaseSet:
    record = json.loads(text)
    origin = record["origin"] and Origin(**{**record["origin"], "path": Path(record["origin"]["path"])})
    return CaseSet(record["name"], _unpack_job(record["job"]), origin, set_id, tuple(record.get("cursor", (0, 0))))


def _pack_case(case: Case) -> str:
    row, document = case.row, case.row.document
    packed = {name: getattr(row, name) for name in ("fields", "error", "untrimmed", "warnings")}
    packed |= {"page_starts": document.page_starts if document else (), "file_digest": row.file_digest.hex()}
    if document:
        packed["document"] = document.layout()
    taught = {"labelled_by": case.labelled_by, "proposed": case.proposed} if case.proposed else {}
    taught |= {"in_file": case.in_file, "cells_in_file": case.cells_in_file} if case.in_file else {}
    return json.dumps({"name": case.name, "typed": case.is_typed, "row": packed, **taught})


def _unpack_case(case_id: int, is_test: int, text: str) -> Case:
    record = json.loads(text)
    packed = record["row"]
    pages, warnings = (tuple(packed.pop(name)) for name in ("page_starts", "warnings"))
    layout, file_digest = packed.pop("document", None), bytes.fromhex(packed.pop("file_digest", ""))
    row = InputRow(**packed, warnings=warnings, file_digest=file_digest)
    if pages or layout:
        document = localgen.Document(row.exact["text"], pages, warnings)
        row = replace(row, document=document.with_layout(layout) if layout else document)
    taught = {name: record[name] for name in ("labelled_by", "proposed", "in_file", "cells_in_file") if name in record}
    return Case(record["name"], row, record["typed"], is_test=bool(is_test), id=case_id, **taught)
