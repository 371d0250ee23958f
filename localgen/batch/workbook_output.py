"""An Excel workbook as the output. It cannot be added to, so it is written whole from the journal when a run ends."""

from pathlib import Path

from localgen.batch.output import START_AGAIN, JournalledOutput, file_digest
from localgen.tables.rows import InputRow, RowError
from localgen.tables.workbook_rows import MAX_ROWS
from localgen.tables.workbook_writing import MAX_CELL_LENGTH, is_too_long, workbook
from localgen.tasks.journal import BatchError, FinishedRow
from localgen.tasks.outcomes import RowOutcome


class ResumableWorkbook(JournalledOutput):
    def put(self, number: int, row: InputRow, outcome: RowOutcome) -> None:
        if any(is_too_long(value) for cells in self._layout.cells(row, outcome) for value in cells):
            raise RowError(f"the answer is longer than the {MAX_CELL_LENGTH:,} characters of a cell; write CSV instead")
        self._journal.put(FinishedRow(number, row.identity(), outcome))
        self._count = max(self._count, number + 1)

    def _check(self) -> None:
        if self._source.count >= MAX_ROWS:
            raise BatchError(f"a sheet holds {MAX_ROWS - 1:,} rows below its header; write CSV instead")
        for number, row in enumerate(self._source.rows(), 1):
            for name in (name for name in self._layout.kept if is_too_long(row.exact.get(name))):
                raise BatchError(
                    f"{name!r} in row {number} is longer than the {MAX_CELL_LENGTH:,} characters of a cell. "
                    "Leave the column out with --keep, or write CSV"
                )
        super()._check()

    def _start(self) -> None:
        if not self._resuming:
            self._write()  # An output that is missing would mean that the job starts again.

    def _is_blank(self) -> bool:
        return not self._path.stat().st_size or self._is_ours()

    def _check_output(self) -> None:
        if not self._is_ours():
            raise BatchError(f"{self._path} was changed after localgen wrote it. {START_AGAIN}")

    def _is_ours(self) -> bool:
        return file_digest(self._path) in (self._journal.fact("workbook_digests") or ())

    def _finish(self) -> None:
        if self._path.exists():
            self._check_output()  # It may have been opened and saved during the run.
        self._write()

    def _write(self) -> None:
        def remember(copy: Path) -> None:
            """Whenever this process is killed, the output is one of these two."""
            self._journal.set_facts(
                workbook_digests=[file_digest(path) for path in (self._path, copy) if path.exists()]
            )

        pairs = zip(self.outcomes(), self._source.rows(), strict=False)
        rows = (cells for outcome, row in pairs for cells in self._layout.cells(row, outcome))
        self._replace([workbook(self._layout.header, self._layout.formats, rows)], remember)
