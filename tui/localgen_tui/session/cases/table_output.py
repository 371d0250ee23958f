"""The table as the output of a batch job, in which the cases have their values and the model answers any other rows."""

import contextlib
import itertools
import os
import threading
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import localgen
from localgen.batch import output, review
from localgen.batch.destination import Destination
from localgen.batch.job import RowCounts, open_job
from localgen.batch.job_format import JobFormat
from localgen.private_files import make_private
from localgen.tables.reading import InputTable, TableReader
from localgen.tables.rows import InputRow
from localgen.tasks.answerers import Answerer, Documents, ModelIdentity, Outcomes, local_answerer
from localgen.tasks.outcomes import CANCELLED, RowOutcome
from localgen.tasks.task import digest
from localgen_tui.session.cases.case import Case, columns_of
from localgen_tui.session.cases.evidence import checked_outcome
from localgen_tui.session.cases.saved_tables import marks_column
from localgen_tui.session.cases.sources import Origin, row_key
from localgen_tui.session.cases.standings import Review

SUFFIXES = (".xlsx", ".csv", ".tsv")


class TableOutput(JobFormat):
    """It has the columns of `localgen batch`, and one more, `checked`."""

    def __init__(self, table: Review, origin: Origin | None, target: Destination, *, whole_input: bool) -> None:
        assert target.path is not None
        self._table, self._origin, self._target, self._path = table, origin, target, target.path
        self._reads_input = bool(whole_input and origin and origin.kind == "rows" and origin.path.exists())
        self._cases: list[Case | None] = []
        self.counts = RowCounts()

    def write(self, task: "localgen.Task", model: "localgen.Model | None", stop: threading.Event) -> RowCounts:
        """If it is stopped, the rows so far are written and the same call goes on from there."""
        files = self._folder_of_files()
        kept = [name for name in columns_of(self._table.cases) if not (files and name == "text")]
        mark = next(name for count in itertools.count() if (name := "output." * count + "checked") not in kept)
        self._kept, self._mark, self._files = kept, mark, files
        target, source = replace(self._target, keep=[*kept, mark]), str(self._origin.path) if self._origin else ""
        with open_job(task, source, target, job_format=self) as job:
            self.counts, start = job.tally, job.tally.rows.total()
            asked = model and local_answerer(job.task.replace(cancel=stop), model, model.name)

            def answer(documents: Documents) -> Outcomes:
                to_ask, to_give = itertools.tee(zip(self._cases[start:], documents, strict=True))
                others = (document for case, document in to_ask if case is None)
                with contextlib.ExitStack() as stack:
                    outcomes: Iterator[RowOutcome] = iter(())
                    if asked and None in self._cases:
                        outcomes = stack.enter_context(contextlib.closing(asked.answer(others)))
                    for case, _ in to_give:
                        outcome = checked_outcome(self._table, case) if case else next(outcomes, CANCELLED)
                        if stop.is_set():
                            raise localgen.InputError("it was stopped")
                        yield outcome

            job.run(Answerer(asked.model if asked else ModelIdentity("", None), answer))
        for path in output.own_files(self._path)[1:]:
            path.unlink(missing_ok=True)
        return job.tally

    @contextlib.contextmanager
    def open_input(self, reader: TableReader, name: str) -> Iterator[InputTable]:
        cases, waiting = self._table.cases, defaultdict[object, list[Case]](list)
        with contextlib.ExitStack() as stack:
            source = InputTable(name)
            if self._reads_input and self._origin:
                source = stack.enter_context(replace(reader, **self._origin.options, lazy=True).open(name))
                if (marks := marks_column(source.columns)) and marks not in columns_of(cases):
                    source = InputTable(name)  # It was opened as a saved table, so its rows are the cases.
            for case in reversed(cases):
                waiting[row_key(case.row)].append(case)
            self._cases = [found.pop() if (found := waiting.get(row_key(row))) else None for row in source.rows()]
            matched = set(self._cases)
            rest = [case for case in cases if case not in matched]
            self._cases += rest

            def rows() -> Iterator[InputRow]:
                own = itertools.chain(source.rows(), (case.row for case in rest))
                return itertools.starmap(self._row, zip(own, self._cases, strict=True))

            labels = [[case.id, list(map(vars, case.labels.values()))] for case in cases if case.labels]
            yield replace(
                source,
                rows=rows,
                format="csv",
                columns=list(dict.fromkeys([*columns_of(cases), *source.columns, self._mark])),
                count=len(self._cases),
                digest=digest([source.digest, len(cases), labels]),
                has_pages=any(case.row.document and case.row.document.page_starts for case in cases),
            )

    def _row(self, row: InputRow, case: Case | None) -> InputRow:
        mark = "no" if not (case and case.labels) else "yes" if self._table.is_checked(case) else "partly"
        row = case.row if case and row.read else row
        fields = row.fields | {self._mark: mark}
        if self._files:  # So that the table reads back, it names each file from its own folder.
            with contextlib.suppress(ValueError):  # On another drive.
                fields["file"] = Path(os.path.relpath(self._files / fields["file"], self._path.parent)).as_posix()
        return replace(row, fields=fields)

    def _folder_of_files(self) -> Path | None:
        """If every case is a file that is still there, the table needs no column for their texts."""
        if self._origin is None:
            return None
        folder = self._origin.path if self._origin.path.is_dir() else self._origin.path.parent
        rows = (case.row for case in self._table.cases)
        are_files = all((row.document or row.error) and (folder / row.fields.get("file", "")).is_file() for row in rows)
        return folder if are_files else None


def check_target(path: Path, origin: Origin | None) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise localgen.InputError("name the table .xlsx, .csv or .tsv")
    if origin and path.resolve() == origin.path:
        raise localgen.InputError("that is the file that the cases come from; choose another name")


def is_unfinished(path: Path) -> bool:
    return path.is_file() and output.own_files(path)[1].exists()


def write_review_page(path: Path, title: str, table: Review, cases: list[Case]) -> None:
    make_private(path)
    reviewed = (review.Reviewed(case.name, table.document(case), checked_outcome(table, case)) for case in cases)
    review.write_review(path, title, reviewed, len(cases))
