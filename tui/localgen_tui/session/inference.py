"""Makes a schema from examples of the answer."""

import functools
import json
import re
from typing import Any

import localgen

_FORMATS = ("date", "date-time", "date-time-local", "email", "uuid", "uri")
_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}
_FENCE = re.compile(r"^[ \t]*```\w*[ \t]*$", re.MULTILINE)
_BETWEEN_EXAMPLES = re.compile(r"[\s,]*")


def schema_from(text: str) -> dict[str, Any]:
    """`text` holds one JSON value, or several of one shape. The schema allows them all."""
    try:
        return _schema(_examples(_FENCE.sub("", text)))
    except RecursionError:
        raise localgen.InputError("the example is nested too deeply") from None


def _examples(text: str) -> list[Any]:
    values, at = [], 0
    while (gap := _BETWEEN_EXAMPLES.match(text, at)) and (start := gap.end()) < len(text):
        try:
            value, at = json.JSONDecoder(parse_constant=int).raw_decode(text, start)
        except ValueError:
            rest = re.sub(r"[^\n]", " ", text[:start]) + text[start:]  # The library has the better message.
            raise localgen.InputError(str(localgen.json_schema(True).faults(rest)[0])) from None
        values.append(value)
    if not values:
        raise localgen.InputError("there is no example yet")
    return values


def _schema(values: list[Any]) -> dict[str, Any]:
    by_type: dict[str, list[Any]] = {}
    for value in values:
        if value is not None:
            by_type.setdefault(_TYPES[type(value)], []).append(value)
    if "number" in by_type:
        by_type.pop("integer", None)
    # A null or an empty list shows no type, and text is the likeliest.
    types = [*(by_type or ["string"]), *["null"] * (None in values)]
    schema: dict[str, Any] = {"type": types if len(types) > 1 else types[0]}
    if texts := by_type.get("string"):
        schema |= next(({"format": name} for name in _FORMATS if all(_has_format(one, name) for one in texts)), {})
    if lists := by_type.get("array"):
        schema["items"] = _schema([item for one in lists for item in one])
    if any(objects := by_type.get("object", [])):
        keys = dict.fromkeys(key for one in objects for key in one)
        schema["properties"] = {key: _schema([one[key] for one in objects if key in one]) for key in keys}
        schema["required"] = [key for key in keys if all(key in one for one in objects)]
    return schema


def _has_format(text: str, name: str) -> bool:
    is_plausible = name != "uri" or "://" in text  # By the standard, "note:later" is one too.
    return is_plausible and _format(name).accepts(json.dumps(text, ensure_ascii=False))


@functools.cache
def _format(name: str) -> "localgen.Constraint[Any]":
    return localgen.json_schema({"type": "string", "format": name})
