"""Rows from JSON Lines, or from one JSON array."""

import contextlib
import json
import math
from collections.abc import Iterable, Iterator
from typing import Any

from localgen.errors import InputError
from localgen.files import DataError
from localgen.files.jsonc import parse_json
from localgen.tables import cells
from localgen.tables.rows import InputRow

_MAX_DEPTH = 200


def rows_of_lines(lines: Iterable[str]) -> Iterator[InputRow]:
    for number, line in enumerate(lines, 1):
        line = line.lstrip("\ufeff").strip()  # Files joined with cat keep their byte-order marks.
        if line and not line.startswith(("#", "//", "```")):
            try:
                yield _row(_decoded(line.removesuffix(",")), f"line {number}")
            except (ValueError, RecursionError) as error:
                yield InputRow({}, f"line {number} is not valid JSON: {_reason(error)}")


def rows_of_array(text: str) -> Iterator[InputRow]:
    try:
        items = _decoded(text)
    except (ValueError, RecursionError) as error:
        place = f" on line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise InputError(f"it starts as a JSON array, but is not valid{place}: {_reason(error)}") from None
    for number, item in enumerate(items, 1):
        yield _row(item, f"item {number}")


def _decoded(text: str) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError:
        with contextlib.suppress(DataError):  # It takes comments and trailing commas, but respells numbers.
            return parse_json(text)
        raise


def _row(value: object, place: str) -> InputRow:
    match value:
        case str():
            return InputRow({"text": value}, place=place)
        case [str(text), answer]:
            value = {"text": text, "value": answer}
    if not isinstance(value, dict):
        return InputRow({}, f"{place} is not a JSON object or string")
    level: list[object] = [value]
    for _ in range(_MAX_DEPTH):
        containers = [
            item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list)
        ]
        if not containers:
            return InputRow(value, place=place)
        level = [child for container in containers for child in container]
    return InputRow({}, f"{place} nests more than {_MAX_DEPTH} levels deep")


def _reason(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"{error.msg.removesuffix(' at')} at column {error.colno}"
    return "it nests too deeply" if isinstance(error, RecursionError) else str(error)


def _unique_keys(pairs: list[tuple[str, object]]) -> dict[str, object]:
    result: dict[str, object] = {}
    for key, value in pairs:
        if key in result:
            raise ValueError(f"the key {key!r} appears twice")
        result[key] = value
    return result


def _constant(name: str) -> None:
    """NaN is how Python writes a missing number."""
    if name != "NaN":
        raise ValueError(f"{name} is not a JSON number")


def _float(text: str) -> float:
    if math.isinf(float(text)):
        raise ValueError(f"{text[:30]} is too large a number")
    return cells.number(text)


def _integer(text: str) -> float:
    return cells.SpelledNumber(text) if text == "-0" else int(text)


_DECODER = json.JSONDecoder(
    object_pairs_hook=_unique_keys, parse_constant=_constant, parse_float=_float, parse_int=_integer
)
