"""What a field's subschema asks of a number, date or time."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Literal

from localgen.constraints import Constraint, json_schema
from localgen.errors import ConstraintError

Kind = Literal["integer", "number", "date", "time", "date-time"]

_MOMENTS: dict[str, Kind] = {
    "date": "date",
    **dict.fromkeys(("time", "time-local", "HH:MM:SS"), "time"),
    **dict.fromkeys(("date-time", "date-time-local", "local-date-time", "YYYY-MM-DDTHH:MM:SS"), "date-time"),
}
_LIMITS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_ASSERTIONS = (*_LIMITS, "type", "enum", "const", "format", "pattern", "minLength", "maxLength")
_BRANCHES = ("allOf", "anyOf", "oneOf")
_DEEPEST = 12  # References may go round in a circle.


def value_kind(schema: Any) -> Kind | None:
    """What a quote for this field is read as. `schema` is part of a constraint's `resolved_schema`."""
    parts = list(_parts(schema))
    if any("enum" in part or part.get("const") is not None for part in parts):
        return None
    moments = {_MOMENTS.get(str(part.get("format") or part.get("x-shape"))) for part in parts}
    for kind in ("date-time", "date", "time"):
        if kind in moments:
            return kind
    types = {name for part in parts for name in _types(part)}
    if "string" in types and _takes_any_text(schema, 0):
        return None  # The quote will do as it is.
    return "number" if "number" in types else "integer" if "integer" in types else None


def is_proportion(schema: Any) -> bool:
    """Whether the field ends at 1, so that 15% is 0.15."""
    return any(1 in (part.get("maximum"), part.get("exclusiveMaximum")) for part in _parts(schema))


def limits(schema: Any) -> str:
    """For a message."""
    found = (f"{name} {part[name]}" for part in _parts(schema) for name in (*_LIMITS, "x-span") if name in part)
    return ", ".join(dict.fromkeys(found)).replace("x-span ", "")


def checker(schema: Any) -> Constraint[Any] | None:
    """A constraint that accepts the same numbers and strings. None if there are none."""
    return _compiled(json.dumps(_for_scalars(schema, 0)))


@lru_cache(maxsize=256)
def _compiled(schema: str) -> Constraint[Any] | None:
    try:
        return json_schema(schema)
    except ConstraintError:
        return None


def _for_scalars(schema: Any, depth: int) -> Any:
    if not isinstance(schema, dict) or depth > _DEEPEST:
        return schema is not False
    kept = {name: schema[name] for name in _ASSERTIONS if name in schema}
    kept |= {name: _for_scalars(schema[name], depth + 1) for name in ("not", "if", "then", "else") if name in schema}
    kept |= {name: [_for_scalars(each, depth + 1) for each in schema[name]] for name in _BRANCHES if name in schema}
    return {"allOf": [kept, _for_scalars(schema["$ref"], depth + 1)]} if "$ref" in schema else kept


def _takes_any_text(schema: Any, depth: int) -> bool:
    """False if a string must fit a pattern, as that of a Decimal must."""
    if not isinstance(schema, dict) or depth > _DEEPEST:
        return schema is not False
    if "pattern" in schema or ("type" in schema and "string" not in _types(schema)):
        return False
    choices = [[each] for each in (schema.get("$ref"), *schema.get("allOf", ()))]
    choices += [schema[name] for name in ("anyOf", "oneOf") if name in schema]
    return all(any(_takes_any_text(each, depth + 1) for each in choice) for choice in choices)


def _parts(schema: Any) -> Iterator[dict[str, Any]]:
    pending, seen = [schema], set()
    while pending:
        part = pending.pop()
        if isinstance(part, dict) and id(part) not in seen:
            seen.add(id(part))
            yield part
            pending += [part.get("$ref"), *(branch for name in _BRANCHES for branch in part.get(name, ()))]


def _types(schema: dict[str, Any]) -> list[str]:
    declared = schema.get("type", [])
    return [declared] if isinstance(declared, str) else list(declared)
