"""The cells of one sheet of an Excel workbook, through openpyxl."""

import contextlib
import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Generator, Iterator
from typing import Any, BinaryIO

import openpyxl
from openpyxl.styles.numbers import is_datetime
from openpyxl.utils.datetime import from_excel

from localgen.errors import InputError, LocalgenError
from localgen.tables.number_formats import shown
from localgen.tables.rows import listed, plain_name

MAX_UNPACKED_BYTES = 1 << 30
MAX_ROWS = 1_048_576

_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-F])_")
# Built-in formats of Chinese, Japanese, Korean and Thai Excel, which openpyxl lacks (ECMA-376, 18.8.30).
_LOCAL_DATES = {*range(27, 37), *range(50, 59), *range(71, 79), 81}
_STRICT = re.compile(rb"http://purl\.oclc\.org/ooxml/(spreadsheetml|officeDocument)/")

warnings.filterwarnings("ignore", module="openpyxl")  # It warns of styles and extensions, which hold no cells.


def sheet_rows(
    file: BinaryIO, sheet: str | None, doubts: list[str], value_of: Callable[[Any], object]
) -> Generator[list[object], None, None]:
    """Every row, from row 1. A formula gives the result that was saved with it."""
    unsaved = None
    with _damage():
        file = _checked(file)
        results, formulas = (
            openpyxl.load_workbook(file, read_only=True, data_only=each, keep_links=False) for each in (True, False)
        )
        title = _title(formulas, sheet)
        pairs = zip(_cells(results[title]), _cells(formulas[title]), strict=True)
        for number, (cells, sources) in enumerate(pairs, 1):
            if number > MAX_ROWS:
                raise InputError(f"the sheet has more than {MAX_ROWS:,} rows")
            for cell, source in zip(cells, sources, strict=True):
                if source.data_type == "f" and cell.value is None and cell.data_type != "str":
                    unsaved = unsaved or source.coordinate
            yield [value_of(cell) for cell in cells]
    if unsaved:
        doubts.append(
            f"formulas with no saved result are read as empty, the first in {unsaved}; "
            "open the workbook in a spreadsheet program and save it"
        )


@contextlib.contextmanager
def _damage() -> Iterator[None]:
    try:
        yield
    except (LocalgenError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise.
        raise InputError("it is damaged, or is not an .xlsx workbook") from error


def _checked(file: BinaryIO) -> BinaryIO:
    """Strict Open XML differs in its namespaces, so it is copied with the usual ones."""
    with zipfile.ZipFile(file) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20:,} MiB")
        methods = {part.compress_type for part in archive.infolist()}
        # Only these are unpacked in pieces. The test finds a part that is larger than it declares.
        if not methods <= {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED} or archive.testzip():
            raise zipfile.BadZipFile
        if not _STRICT.search(archive.read("_rels/.rels")):
            return file
        with zipfile.ZipFile(copy := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as usual:
            for name in archive.namelist():
                usual.writestr(name, _STRICT.sub(rb"http://schemas.openxmlformats.org/\1/2006/", archive.read(name)))
        return copy


def _title(workbook: Any, chosen: str | None) -> str:
    titles: list[str] = [sheet.title for sheet in workbook.worksheets]
    if chosen is not None:
        matches = [title for title in titles if plain_name(title) == plain_name(chosen)]
        if not matches:
            raise InputError(f"there is no sheet {chosen!r}; there are {listed(titles)}")
        return chosen if chosen in matches else matches[0]
    filled = [
        title
        for title in titles
        if workbook[title].sheet_state == "visible"
        and any(cell.value is not None for cells in _cells(workbook[title]) for cell in cells)
    ]
    if len(filled) > 1:
        raise InputError(f"it has the sheets {listed(filled)}; say which with --sheet")
    return (filled or titles)[0]


def _cells(sheet: Any) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # Some programs declare too few rows, and openpyxl would believe them.
    yield from sheet.iter_rows()


def stored_value(cell: Any) -> object:
    value = cell.value
    if isinstance(value, str):
        return _ESCAPED_CONTROL.sub(lambda code: chr(int(code[1], 16)), value).replace("\r\n", "\n")
    if isinstance(value, datetime.datetime) and value.time() == datetime.time.min:
        return value.date() if is_datetime(cell.number_format.lower()) == "date" else value
    return str(value) if isinstance(value, datetime.timedelta) else value


def shown_value(cell: Any) -> object:
    """With what its format adds to its meaning."""
    value = stored_value(cell)
    if isinstance(value, bool) or not isinstance(value, int | float | datetime.datetime):
        return value
    if cell.style_array.numFmtId not in _LOCAL_DATES:
        return value if isinstance(value, datetime.datetime) else shown(value, cell.number_format)
    moment = value if isinstance(value, datetime.datetime) else from_excel(value, cell.parent.parent.epoch)
    return moment.date() if isinstance(moment, datetime.datetime) and moment.time() == datetime.time.min else moment
