"""Rows as an Excel workbook, with real types and no formulas."""

import contextlib
import datetime
import decimal
import io
import re
from collections.abc import Iterable, Sequence
from typing import Any

import openpyxl
from lxml.etree import SerialisationError
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from localgen.errors import InputError
from localgen.tables.cells import FormattedNumber, SpelledNumber, cell_text
from localgen.tables.rereading import no_scratch_room
from localgen.tables.workbook_rows import MAX_ROWS

MAX_CELL_LENGTH = 32_767

_SURELY_SHORT = MAX_CELL_LENGTH // len("_x001B_")
_DIGITS = 15  # Of a number in Excel.
_PARSERS: dict[str | None, Any] = {
    "date": datetime.date,
    **dict.fromkeys(("time", "time-local", "HH:MM:SS"), datetime.time),
    **dict.fromkeys(("date-time", "date-time-local", "YYYY-MM-DDTHH:MM:SS"), datetime.datetime),
}
# What XML cannot hold is spelled _x001B_ in a workbook, and so is the underscore of text that looks like that.
_NEEDS_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def workbook(header: Sequence[str], formats: Sequence[str | None], rows: Iterable[Sequence[object]]) -> bytes:
    """`formats` has what the schema says of each column, such as "date"."""
    book, packed = openpyxl.Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet("Answers")
    sheet.freeze_panes = "A2"
    titles = [_text_cell(sheet, _escaped(name)) for name in header]
    for column, title in enumerate(titles, 1):
        sheet.column_dimensions[get_column_letter(column)].width = min(max(len(title.value) + 2, 20), 60)
        title.font = Font(bold=True)
    try:
        with contextlib.closing(sheet):  # Until it is packed, the sheet lies in the temporary folder.
            sheet.append(titles)
            for count, cells in enumerate(rows, 2):
                if count > MAX_ROWS:
                    raise InputError(f"a sheet holds {MAX_ROWS - 1:,} rows below its header; write CSV instead")
                sheet.append([_cell(sheet, *each) for each in zip(cells, formats, strict=True)])
        book.save(packed)
    except (OSError, SerialisationError) as error:
        raise no_scratch_room(getattr(error, "strerror", "it is full")) from None
    return packed.getvalue()


def is_too_long(value: object) -> bool:
    text = cell_text(value)
    return len(text) > _SURELY_SHORT and len(_escaped(text).encode("utf-16-le")) > 2 * MAX_CELL_LENGTH


def _cell(sheet: Any, value: object, schema_format: str | None) -> Any:
    if value is None or value == "":
        return None
    if isinstance(value, FormattedNumber):
        cell = WriteOnlyCell(sheet, value.number)
        cell.number_format = value.number_format
        return cell
    typed = value
    if isinstance(value, str) and schema_format in _PARSERS:
        with contextlib.suppress(ValueError):
            typed = _PARSERS[schema_format].fromisoformat(value)
    if _has_type_in_excel(typed):
        return float(typed) if isinstance(typed, float) else typed
    text = _escaped(cell_text(value))
    return _text_cell(sheet, text) if text.startswith(("=", "#")) else text  # A cell of its own is slow to write.


def _text_cell(sheet: Any, text: str) -> Any:
    cell = WriteOnlyCell(sheet, text)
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
