"""What a line of shorthand means, and how a schema is best written out."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

_LINE_WIDTH = 72
_TYPES = {
    "string": "text",
    "integer": "whole number",
    "number": "number",
    "boolean": "true or false",
    "object": "object",
}
_FORMATS = {"time-local": "time", "date-time-local": "date and time", "email": "email address", "uri": "URL"}


class Field(NamedTuple):
    depth: int
    name: str
    type: str
    description: str


def is_shorthand(source: str, schema: object) -> bool:
    """Shorthand always closes its object, and never says so."""
    closed = isinstance(schema, dict) and schema.get("additionalProperties") is False
    return closed and "additionalProperties" not in source


def fields(schema: dict[str, Any], depth: int = 0) -> Iterator[Field]:
    """Of a schema that was made from shorthand."""
    for name, member in schema.get("properties", {}).items():
        written = ", in the model's own words" * bool(member.get("x-freeform"))
        yield Field(depth, name, _in_words(member) + written, member.get("description", ""))
        while "items" in member:
            member = member["items"]
        yield from fields(member, depth + 1)


def _in_words(schema: dict[str, Any]) -> str:
    if "enum" in schema:
        return "one of " + ", ".join(json.dumps(option, ensure_ascii=False) for option in schema["enum"])
    name, *others = [schema["type"]] if isinstance(schema["type"], str) else schema["type"]
    if name == "array":
        return f"{'null or a ' * bool(others)}list, each {_in_words(schema['items'])}"
    words = _FORMATS.get(schema["format"], schema["format"]) if "format" in schema else _TYPES[name]
    return f"{words} or null" if others else words


def written_out(value: Any, indent: str = "", *, spread: bool = True) -> str:
    """JSON as a person would lay out a schema: a line for each field, and what is short on one line."""
    line = json.dumps(value, ensure_ascii=False)
    is_short = len(indent + line) <= _LINE_WIDTH and '"properties"' not in line
    if not isinstance(value, dict) or not value or (is_short and not spread):
        return line
    inner = indent + "  "
    members = (
        f"{inner}{json.dumps(key, ensure_ascii=False)}: {written_out(member, inner, spread=key == 'properties')}"
        for key, member in value.items()
    )
    return "{\n" + ",\n".join(members) + f"\n{indent}}}"
