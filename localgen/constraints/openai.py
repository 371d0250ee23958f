"""The one reader of OpenAI's `response_format`."""

from collections.abc import Mapping
from typing import Any

from localgen.errors import ConstraintError


def read_response_format(wanted: Mapping[str, Any]) -> tuple[str, Any]:
    """The kind of constraint that is asked for, and the argument for that kind's function."""
    kind = wanted.get("type") if isinstance(wanted, Mapping) else None
    if kind in ("json_object", "json_schema"):
        return "json_schema", wanted  # Still wrapped, so that a text in it is never taken for a schema's source.
    if kind != "regex":
        raise ConstraintError(f"expected 'json_object', 'json_schema' or 'regex', not {kind!r}", pointer="/type")
    pattern = wanted.get("regex", wanted.get("pattern"))
    if not isinstance(pattern, str):
        raise ConstraintError("expected the pattern, as a text", pointer="/regex")
    return "regex", pattern


def unwrapped_schema(schema: Any) -> Any:
    """Takes a schema out of OpenAI's `response_format`, which as a schema would be invalid or allow anything."""
    if not isinstance(schema, Mapping):
        return schema
    if schema.keys() == {"response_format"}:
        return unwrapped_schema(schema["response_format"])
    if schema.get("type") == "json_object":
        return unwrapped_schema(schema.get("schema", {"type": "object"}))
    if schema.get("type") == "json_schema" or schema.keys() == {"json_schema"}:
        holder = schema.get("json_schema", schema)
        if not isinstance(holder, Mapping) or "schema" not in holder:
            raise ConstraintError("a response_format of type json_schema needs a schema", pointer="/json_schema/schema")
        return unwrapped_schema(holder["schema"])
    if "schema" in schema and schema.keys() <= {"name", "description", "strict", "schema"}:
        return schema["schema"]
    return schema
