"""Rows as CSV or JSON Lines."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence

from localgen.tables.cells import cell_text, guarded, json_text

# Readers that split on Unicode line breaks must still see one row a line.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def json_lines(rows: Iterable[Mapping[str, object]]) -> bytes:
    return _encoded("".join(json_text(row).translate(_LINE_BREAKS) + "\n" for row in rows))


def csv_lines(rows: Iterable[Sequence[object]], delimiter: str) -> bytes:
    text = io.StringIO()
    cells = ([guarded(cell) if isinstance(cell, str) else cell_text(cell) for cell in row] for row in rows)
    csv.writer(text, delimiter=delimiter).writerows(cells)
    return _encoded(text.getvalue())


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")  # JSON input can hold half a surrogate pair.
