"""Rows from a Parquet file, through PyArrow."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from typing import Any, BinaryIO

from localgen.errors import InputError
from localgen.tables.cells import plain_cell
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
            yield InputRow(dict(zip(names, map(plain_cell, values), strict=True)), place=f"row {count}")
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
