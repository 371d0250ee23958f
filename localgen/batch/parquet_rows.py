"""Rows from a Parquet file, through PyArrow."""

import base64
import datetime
import decimal
import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from localgen import InputError
from localgen.batch.cells import number
from localgen.batch.rows import InputRow

_ROWS_AT_ONCE = 256


def parquet_rows(path: Path) -> Iterator[InputRow]:
    try:
        import pyarrow
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise InputError("Parquet needs PyArrow: pip install 'localgen[parquet]'") from None
    try:
        with path.open("rb") as file:  # Given a name, PyArrow would take s3://... for an address.
            table = ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
            names = table.schema_arrow.names
            for name, count in Counter(names).most_common(1):
                if count > 1:
                    raise InputError(f"there are {count} columns named {name!r}; rename all but one")
            for part in table.iter_batches(_ROWS_AT_ONCE, use_threads=False):
                for values in zip(*map(_values, part.columns), strict=True):
                    yield InputRow(dict(zip(names, map(_plain, values), strict=True)))
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"it cannot be read as Parquet: {error}") from None


def _values(column: Any) -> list[object]:
    if column.type in ("float32", "float16"):  # Widened, 0.1 would be 0.10000000149011612.
        column = column.cast("string").cast("float64")
    try:
        return list(column.to_pylist())
    except (ValueError, OverflowError):  # Nanoseconds, or a year that Python does not have.
        return list(column.cast("string").to_pylist())


def _plain(value: object) -> object:
    if isinstance(value, dict):
        return {key: _plain(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    if isinstance(value, decimal.Decimal):
        return number(f"{value:f}")
    if isinstance(value, bytes):
        try:
            return value.decode()  # Some programs do not mark their text as such.
        except UnicodeError:
            return base64.b64encode(value).decode()
    return value if isinstance(value, str | int | float | datetime.date | datetime.time | None) else str(value)
