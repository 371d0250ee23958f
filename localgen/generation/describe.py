"""What the model is told of a constraint. benchmarks/accuracy.py compares it with telling it nothing."""

import json
from typing import Any

from localgen.constraints import Constraint

# Longer lists and sources cost more context than they help; the mask enforces them all the same.
_MOST_OPTIONS = 100
_LONGEST_SOURCE = 2000

_NOISE = {"$schema", "$id", "$comment", "discriminator"}
_SCHEMA_MAPS = {"properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies"}
_DATA = {"const", "enum", "default", "examples", "required", "dependentRequired"}


def describe(constraint: Constraint[Any]) -> str:
    if constraint.kind == "json_schema":
        shown = json.dumps(_compact(constraint.schema, ""), ensure_ascii=False, separators=(",", ":"), default=str)
        if shown in ("true", "{}", '{"type":"object"}'):
            return "Answer in JSON."
        return f"Answer in JSON that follows this schema:\n{shown}"
    if len(constraint.source) > _LONGEST_SOURCE:
        return ""
    if constraint.choices is not None:
        return "Answer with exactly one of: " + ", ".join(constraint.choices)
    if constraint.kind == "regex":
        return f"Answer with only text that matches this regular expression: {constraint.source}"
    return f"Answer with only text that follows this grammar:\n{constraint.source.strip()}"


def _compact(schema: Any, name: str) -> Any:
    """Leaves out what tells a model nothing. `name` is the schema's key, which generated titles repeat."""
    if isinstance(schema, list):
        return [_compact(item, name) for item in schema]
    if not isinstance(schema, dict):
        return schema
    shown = {}
    for keyword, value in schema.items():
        if keyword in _SCHEMA_MAPS and isinstance(value, dict):
            shown[keyword] = {key: _compact(item, key) for key, item in value.items()}
        elif not _is_noise(keyword, value, name):
            shown[keyword] = value if keyword in _DATA else _compact(value, name)
    return shown


def _is_noise(keyword: str, value: Any, name: str) -> bool:
    if keyword == "title":
        return str(value).lower().replace(" ", "_") == str(name).lower()
    if keyword == "enum":
        return isinstance(value, list) and len(value) > _MOST_OPTIONS
    return keyword in _NOISE or (keyword == "additionalProperties" and value is False)
