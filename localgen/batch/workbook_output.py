"""An Excel workbook as the output. It cannot be added to, so it is written whole from the journal when a run ends."""

import contextlib
import datetime
import decimal
import os
import re
import shutil
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from localgen.batch.answering import ModelIdentity
from localgen.batch.cells import SpelledNumber, cell_text
from localgen.batch.inputs import Input
from localgen.batch.journal import FinishedRow
from localgen.batch.layouts import Table
from localgen.batch.output import START_AGAIN, JournalledOutput, file_digest
from localgen.batch.rows import BatchError, InputRow, RowError, RowOutcome
from localgen.batch.workbook_rows import MAX_ROWS

MAX_CELL_LENGTH = 32_767

_DIGITS = 15  # Of a number in Excel.
_PARSERS: dict[str | None, Any] = {
    "date": datetime.date,
    **dict.fromkeys(("time", "time-local", "HH:MM:SS"), datetime.time),
    **dict.fromkeys(("date-time", "date-time-local", "YYYY-MM-DDTHH:MM:SS"), datetime.datetime),
}
# What XML cannot hold is spelled _x001B_ in a workbook, and so is the underscore of text that looks like that.
_NEEDS_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class ResumableWorkbook(JournalledOutput):
    def __init__(
        self, path: Path, source: Input, table: Table, settings: dict[str, object], *, overwrite: bool, retry: bool
    ) -> None:
        super().__init__(path, source, ["xlsx", table.description], settings, overwrite=overwrite, retry=retry)
        self._table = table
        self._begun = False

    def begin(self, model: ModelIdentity) -> None:
        super().begin(model)
        if not self._resuming:
            self._write()  # An output that is missing would mean that the job starts again.
        self._begun = True

    def put(self, number: int, row: InputRow, outcome: RowOutcome) -> None:
        if any(_is_too_long(value) for cells in self._table.rows(row, outcome) for value in cells):
            raise RowError(f"the answer is longer than the {MAX_CELL_LENGTH:,} characters of a cell; write CSV instead")
        self._journal.put(FinishedRow(number, row.digest(), outcome, 0, 0))
        self._count = max(self._count, number + 1)

    def _check(self) -> None:
        if self._source.count >= MAX_ROWS:
            raise BatchError(f"a sheet holds {MAX_ROWS - 1:,} rows below its header; write CSV instead")
        for number, row in enumerate(self._source.rows(), 1):
            for name, value in zip(self._table.header, self._table.rows(row, RowOutcome(""))[0], strict=True):
                if _is_too_long(value):
                    raise BatchError(
                        f"{name!r} in row {number} is longer than the {MAX_CELL_LENGTH:,} characters of a cell. "
                        "Leave the column out with --keep, or write CSV"
                    )
        super()._check()

    def _is_blank(self) -> bool:
        return not self._path.stat().st_size or self._is_ours()

    def _check_output(self) -> None:
        if not self._is_ours():
            raise BatchError(f"{self._path} was changed after localgen wrote it. {START_AGAIN}")

    def _is_ours(self) -> bool:
        return file_digest(self._path) in (self._journal.fact("workbook_digests") or ())

    def _finish(self) -> None:
        if self._begun:
            if self._path.exists():
                self._check_output()  # It may have been opened and saved during the run.
            self._write()

    def _write(self) -> None:
        target = self._path.resolve()
        copy = self.own_files(target)[2]
        with self._writing():
            try:
                with copy.open("wb") as file:
                    self._workbook().save(file)
                    file.flush()
                    os.fsync(file.fileno())
                # Whenever this process is killed, the output is one of these two.
                digests = [file_digest(path) for path in (target, copy) if path.exists()]
                self._journal.set_facts(workbook_digests=digests)
                with contextlib.suppress(FileNotFoundError):
                    shutil.copymode(target, copy)
                copy.replace(target)
            finally:
                copy.unlink(missing_ok=True)

    def _workbook(self) -> Any:
        workbook = openpyxl.Workbook(write_only=True)
        sheet = workbook.create_sheet("Answers")
        sheet.freeze_panes = "A2"
        for column, name in enumerate(self._table.header, 1):
            sheet.column_dimensions[get_column_letter(column)].width = min(max(len(name) + 2, 20), 60)
        header = [_cell(sheet, name, None) for name in self._table.header]
        for cell in header:
            cell.font = Font(bold=True)
        with contextlib.closing(sheet):
            sheet.append(header)
            pairs = zip(self.earlier(), self._source.rows(), strict=False)
            for count, cells in enumerate((cells for done, row in pairs for cells in self._table.rows(row, done)), 2):
                if count > MAX_ROWS:
                    raise BatchError(f"--explode gives more than the {MAX_ROWS:,} rows of a sheet; write CSV instead")
                sheet.append([_cell(sheet, *each) for each in zip(cells, self._table.formats, strict=True)])
        return workbook


def _is_too_long(value: object) -> bool:
    return len(_escaped(cell_text(value)).encode("utf-16-le")) > 2 * MAX_CELL_LENGTH


def _cell(sheet: Any, value: object, schema_format: str | None) -> Any:
    typed = value
    if isinstance(value, str) and schema_format in _PARSERS:
        with contextlib.suppress(ValueError):
            typed = _PARSERS[schema_format].fromisoformat(value)
    if _has_type_in_excel(typed):
        return float(typed) if isinstance(typed, float) else typed
    if not (text := cell_text(value)):
        return None
    cell = WriteOnlyCell(sheet, _escaped(text))
    cell.data_type = "s"  # Or =1+1 would be a formula, and #N/A an error.
    return cell


def _has_type_in_excel(value: object) -> bool:
    """A value that Excel would round, or whose time zone it would drop, is written as text."""
    if isinstance(value, datetime.date | datetime.time):
        is_exact = getattr(value, "tzinfo", None) is None and getattr(value, "microsecond", 0) % 1000 == 0
        return is_exact and getattr(value, "year", 1900) >= 1900
    if isinstance(value, SpelledNumber):
        return decimal.Decimal(f"{value:.{_DIGITS}g}") == decimal.Decimal(value.text)
    return abs(value) < 10**_DIGITS if isinstance(value, int) else isinstance(value, float)


def _escaped(text: str) -> str:
    text = text.encode(errors="backslashreplace").decode()  # JSON input can hold half a surrogate pair.
    return _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
