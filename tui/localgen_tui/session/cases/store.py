"""Sets of cases with their labels and runs, in an SQLite file that several workbenches can share.

A label is a row of its own, and is committed before the screen shows it. Commits do not wait for the disk, which can
take seconds when it is busy. Every `record` is JSON.
"""

import contextlib
import json
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import localgen
from localgen.batch import InputRow, RowOutcome
from localgen_tui.session import stored
from localgen_tui.session.cases.answers import CaseAnswer, CaseRun
from localgen_tui.session.cases.case import Case, CheckedValue
from localgen_tui.session.cases.job import CaseJob
from localgen_tui.session.cases.sources import Origin
from localgen_tui.session.run import TracedRun
from localgen_tui.session.spec import RunSpec, Worksheet
from localgen_tui.session.storage import StorageError

FORMAT_VERSION = 1
MOST_RUNS = 10

_ID = "id INTEGER PRIMARY KEY AUTOINCREMENT"
_TABLES = (
    f"sets ({_ID}, used REAL, record TEXT)",
    f"cases ({_ID}, set_id REFERENCES sets ON DELETE CASCADE, position INTEGER, is_example INTEGER, record TEXT)",
    "labels (case_id REFERENCES cases ON DELETE CASCADE, field TEXT, record TEXT, PRIMARY KEY (case_id, field))",
    f"runs ({_ID}, set_id REFERENCES sets ON DELETE CASCADE, record TEXT)",
    "answers (case_id REFERENCES cases ON DELETE CASCADE, run_id REFERENCES runs ON DELETE CASCADE, record TEXT,"
    " PRIMARY KEY (case_id, run_id))",
    "tokens (case_id PRIMARY KEY REFERENCES cases ON DELETE CASCADE, run_id INTEGER, packed BLOB)",
)


@dataclass
class CaseSet:
    name: str
    job: CaseJob
    origin: Origin | None = None
    id: int = 0


@dataclass(frozen=True)
class SetSummary:
    case_set: CaseSet
    cases: int
    labelled: int


class CaseStore:
    """If the file cannot be used it is left as it is, `problem` says why, and everything is kept in memory."""

    def __init__(self, path: Path) -> None:
        self.path, self.problem = path, ""
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(mode=0o600)
            self._database = _open(str(path))
        except (OSError, sqlite3.Error, StorageError) as error:
            self.problem = f"Cases and labels will not be kept, because {path} cannot be used: {error}."
            self._database = _open(":memory:")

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
        record = json.dumps({"name": case_set.name, "origin": origin, "job": _pack_job(case_set.job)})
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

    def cases(self, set_id: int) -> list[Case]:
        with self._using() as database:
            query = "SELECT id, is_example, record FROM cases WHERE set_id = ? ORDER BY position, id"
            cases = {row[0]: _unpack_case(*row) for row in database.execute(query, (set_id,))}
            query = "SELECT case_id, field, labels.record FROM labels JOIN cases ON id = case_id WHERE set_id = ?"
            for case_id, key, text in database.execute(query, (set_id,)):
                value, quotes = json.loads(text)
                cases[case_id].labels[json.loads(key)] = CheckedValue(value, tuple(map(tuple, quotes)))
        return list(cases.values())

    def save_cases(self, set_id: int, cases: list[Case], *, start: int = 0, dropped: Iterable[Case] = ()) -> None:
        """Gives the new ones their ids. A dropped case stays if another workbench has labelled it meanwhile."""
        with self._using() as database:
            query = "DELETE FROM cases WHERE id = ? AND id NOT IN (SELECT case_id FROM labels)"
            database.executemany(query, [(case.id,) for case in dropped])
            for position, case in enumerate(cases, start):
                record = json.dumps({"name": case.name, "typed": case.is_typed, "row": asdict(case.row)})
                query = (
                    "INSERT INTO cases VALUES (:id, :set, :position, :example, :record) ON CONFLICT (id)"
                    " DO UPDATE SET position = :position, is_example = :example, record = :record"
                )
                values = {"set": set_id, "position": position, "example": case.is_example, "record": record}
                cursor = database.execute(query, {"id": case.id or None, **values})
                case.id = case.id or cursor.lastrowid or 0
                database.executemany("INSERT OR IGNORE INTO labels VALUES (?, ?, ?)", _label_rows(case, case.labels))

    def delete_case(self, case: Case) -> None:
        with self._using() as database:
            database.execute("DELETE FROM cases WHERE id = ?", (case.id,))

    def forget_answers(self, cases: list[Case]) -> None:
        with self._using() as database:
            database.executemany("DELETE FROM answers WHERE case_id = ?", [(case.id,) for case in cases])

    def change_labels(self, changes: Iterable[tuple[Case, Mapping[str, CheckedValue], bool]]) -> None:
        """Each is a case with its new labels, and whether it is an example. Only what differs is written."""
        with self._using() as database:
            for case, labels, is_example in changes:
                new = {key: label for key, label in labels.items() if label is not case.labels.get(key)}
                gone = [(case.id, json.dumps(key)) for key in case.labels.keys() - labels.keys()]
                database.executemany("INSERT OR REPLACE INTO labels VALUES (?, ?, ?)", _label_rows(case, new))
                database.executemany("DELETE FROM labels WHERE case_id = ? AND field = ?", gone)
                if is_example != case.is_example:
                    database.execute("UPDATE cases SET is_example = ? WHERE id = ?", (is_example, case.id))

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
            return {case_id: CaseAnswer(RowOutcome(**one["outcome"]), one["likeliest"]) for case_id, one in records}

    def add_answers(self, set_id: int, run: CaseRun, answers: list[tuple[Case, CaseAnswer, bytes]]) -> None:
        """A case keeps the tokens of its newest answer only."""
        with self._using() as database:
            run_id = run.id or _add_run(database, set_id, run)
            for case, answer, tokens in answers:
                record = json.dumps(asdict(answer))
                database.execute("INSERT OR REPLACE INTO answers VALUES (?, ?, ?)", (case.id, run_id, record))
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


def _open(path: str) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=5, isolation_level="IMMEDIATE")
    try:
        database.execute("BEGIN IMMEDIATE")  # Two first launches must not both create the tables.
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise StorageError(f"it has format {version}, from a newer localgen; this one reads {FORMAT_VERSION}")
        if not version:
            for table in _TABLES:
                database.execute(f"CREATE TABLE {table}")
            database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        database.commit()
        with contextlib.suppress(sqlite3.OperationalError):  # Another launch may be making the same change.
            database.execute("PRAGMA journal_mode = WAL")
        for setting in ("synchronous = NORMAL", "foreign_keys = ON", "secure_delete = ON"):
            database.execute(f"PRAGMA {setting}")
    except BaseException:
        database.close()
        raise
    return database


def _add_run(database: sqlite3.Connection, set_id: int, run: CaseRun) -> int:
    facts = {name: getattr(run, name) for name in ("example_count", "example_digest", "number", "created")}
    record = json.dumps({"job": _pack_job(run.job), **facts})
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
    return CaseSet(record["name"], _unpack_job(record["job"]), origin, set_id)


def _unpack_case(case_id: int, is_example: int, text: str) -> Case:
    record = json.loads(text)
    row = record["row"] | {name: tuple(record["row"][name]) for name in ("page_starts", "warnings")}
    return Case(record["name"], InputRow(**row), record["typed"], is_example=bool(is_example), id=case_id)
