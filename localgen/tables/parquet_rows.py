"""Rows from a Parquet file, through PyArrow."""

import base64
import contextlib
import datetime
import decimal
import math
from collections import Counter
from collections.abc import Iterator
from typing import Any, BinaryIO

from localgen.errors import InputError
from localgen.tables.cells import number
from localgen.tables.rows import InputRow

_ROWS_AT_ONCE = 256


def parquet_rows(file: BinaryIO) -> Iterator[InputRow]:
    try:
        import pyarrow
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise InputError("Parquet needs PyArrow: pip install 'localgen[parquet]'") from None
    try:
        table = ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        names = table.schema_arrow.names
        for name, count in Counter(names).most_common(1):
            if count > 1:
                raise InputError(f"there are {count} columns named {name!r}; rename all but one")
        parts = table.iter_batches(_ROWS_AT_ONCE, use_threads=False)
        rows = (values for part in parts for values in zip(*map(_values, part.columns), strict=True))
        for count, values in enumerate(rows, 1):
            yield InputRow(dict(zip(names, map(_plain, values), strict=True)), place=f"row {count}")
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"it cannot be read as Parquet: {error}") from None


def _values(array: Any) -> list[Any]:
    """Arrow casts no list or struct to text, so those that Python cannot hold whole are taken apart."""
    from pyarrow import types

    if array.type in ("float32", "float16"):  # Widened, 0.1 would be 0.10000000149011612.
        array = array.cast("string").cast("float64")
    with contextlib.suppress(ValueError, OverflowError):  # Nanoseconds, or a year that Python does not have.
        return list(array.to_pylist())
    if types.is_struct(array.type):
        names, members = [field.name for field in array.type], zip(*map(_values, array.flatten()), strict=True)
        pairs = zip(array, members, strict=True)
        return [dict(zip(names, values, strict=True)) if each.is_valid else None for each, values in pairs]
    if types.is_nested(array.type):
        return [_values(each.values) if each.is_valid else None for each in array]
    return list(array.cast("string").to_pylist())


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
