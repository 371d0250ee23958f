"""What the model is told of a constraint. benchmarks/accuracy.py compares it with telling it nothing."""

import json
import re
from typing import Any

from localgen.constraints import Constraint
from localgen.constraints.schema.read.keywords import ENGINE, FREEFORM, NAMES, SHAPE, SPAN, UNSHOWN

# Longer lists and sources cost more context than they help; the mask enforces them all the same.
_MOST_OPTIONS = 100
_LONGEST_SOURCE = 2000

_NO_RULE = re.compile(r"\s*($|#|//|%import|%ignore)")
_NOISE = {"$schema", "$id", "$comment", "discriminator", ENGINE, FREEFORM}
_SCHEMA_MAPS = {"properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies"}
_KEPT_WHOLE = {NAMES, "$ref", "const", "enum", "default", "examples", "required", "dependentRequired"}
_SHAPES = {"type", "properties", "required", "items", "enum", "const", "anyOf", "oneOf", "$ref", "$defs", "definitions"}
_NOTES = {
    *("title", "description", "format", "pattern", "default", "examples", "multipleOf", "uniqueItems", "nullable"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength", "minItems", "maxItems"),
    *(SHAPE, SPAN),
}


def describe(constraint: Constraint[Any]) -> str:
    if constraint.kind != "json_schema" and len(constraint.source) > _LONGEST_SOURCE:
        return ""
    return DESCRIBERS[constraint.kind](constraint)


def shown_schema(schema: Any) -> Any:
    """Without what tells a model nothing."""
    return _compact(schema, "", {})


def _describe_schema(constraint: Constraint[Any]) -> str:
    whole = _json(shown_schema(constraint.schema))  # With blanks after its colons, since the model copies that style.
    if whole in ("true", "{}", '{"type": "object"}'):
        return "Answer in JSON."
    try:
        copies: dict[int, Any] = {}
        schema = _compact(constraint.resolved_schema if '"$ref"' in whole else constraint.schema, "", copies)
        return f"Answer in JSON of this shape:\n{_Sketcher(copies, 2 * len(whole)).sketch(schema)}"
    except (_Intricate, RecursionError):
        return f"Answer in JSON that follows this schema:\n{whole}"


def _describe_regex(constraint: Constraint[Any]) -> str:
    return f"Answer with only text that matches this regular expression: {constraint.source}"


def _describe_choice(constraint: Constraint[Any]) -> str:
    return f"Answer with {' or '.join(map(_json, constraint.choices or ()))} and nothing else."


def _describe_grammar(constraint: Constraint[Any]) -> str:
    # Small models copy a comment as their answer.
    rules = [line for line in constraint.source.splitlines() if not _NO_RULE.match(line)]
    return "\n".join(["Answer with only text that follows this grammar:", *rules])


DESCRIBERS = {
    "json_schema": _describe_schema,
    "regex": _describe_regex,
    "choice": _describe_choice,
    "grammar": _describe_grammar,
    "lark": _describe_grammar,
}


class _Intricate(Exception):
    """A sketch would mislead, or be longer than the schema."""


class _Sketcher:
    """Writes a schema in the shape of its answer, which small models follow better: {"age": integer (minimum 0)}."""

    def __init__(self, copies: dict[int, Any], room: int) -> None:
        self._copies = copies
        self._room = room

    def sketch(self, schema: Any) -> str:
        if schema is True:
            return "any"
        if not isinstance(schema, dict) or not _SHAPES.union(_NOTES, [NAMES]).issuperset(schema):
            raise _Intricate
        notes = ", ".join(_note(keyword, value) for keyword, value in schema.items() if keyword in _NOTES)
        self._room -= 8 + len(notes)  # References are written out in place, which may never end.
        if self._room < 0:
            raise _Intricate
        shape = self._shape(schema)
        return f"{shape} ({notes})" if notes else shape

    def _shape(self, schema: dict[str, Any]) -> str:
        if "const" in schema or "enum" in schema:
            return self._spend(" | ".join(_members(schema)))
        parts = [keyword for keyword in ("$ref", "anyOf", "oneOf", "properties", "items") if keyword in schema]
        if len(parts) > 1:
            raise _Intricate
        if "$ref" in schema:
            return self.sketch(self._target(schema["$ref"]))
        if branches := schema.get("anyOf") or schema.get("oneOf"):
            return " | ".join(map(self.sketch, branches))
        types = schema.get("type") or ("object" if "properties" in schema else "array" if "items" in schema else "any")
        return " | ".join(self._typed(name, schema) for name in (types if isinstance(types, list) else [types]))

    def _typed(self, name: str, schema: dict[str, Any]) -> str:
        if name == "array" and "items" in schema:
            return f"[{self.sketch(schema['items'])}, ...]"
        if name != "object":
            return name
        required, properties = schema.get("required", ()), schema.get("properties", {})
        if not isinstance(required, list | tuple) or not set(required) <= set(properties):
            raise _Intricate
        members = [
            f"{self._spend(_json(key))}{'' if key in required else '?'}: {self.sketch(member)}"
            for key, member in properties.items()
        ]
        return f"{{{', '.join(members)}}}" if members else name

    def _target(self, target: Any) -> Any:
        if not isinstance(target, bool) and id(target) not in self._copies:  # It lies in another file.
            raise _Intricate
        return self._copies.get(id(target), target)

    def _spend(self, text: str) -> str:
        self._room -= len(text)
        return text


def _members(schema: dict[str, Any]) -> list[str]:
    values, names = [schema["const"]] if "const" in schema else schema["enum"], schema.get(NAMES)
    if not isinstance(names, list) or len(names) != len(values):
        return list(map(_json, values))
    return [f"{_json(value)} ({name})" if name else _json(value) for value, name in zip(values, names, strict=True)]


def _note(keyword: str, value: Any) -> str:
    return str(value) if keyword in ("title", "description", SHAPE, SPAN) else f"{keyword} {_json(value)}"


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _compact(schema: Any, name: str, copies: dict[int, Any]) -> Any:
    """Leaves out what tells a model nothing. `name` is the schema's key, which generated titles repeat.

    `copies` gets the result for each subschema, by the identity under which references name it.
    """
    if isinstance(schema, list):
        return [_compact(item, name, copies) for item in schema]
    if not isinstance(schema, dict):
        return schema
    shown = copies[id(schema)] = dict[str, Any]()
    for keyword, value in schema.items():
        if keyword in _SCHEMA_MAPS and isinstance(value, dict):
            shown[keyword] = {key: _compact(item, key, copies) for key, item in value.items()}
        elif keyword == "allOf" and isinstance(value, list):
            if arms := [arm for arm in value if not isinstance(arm, dict) or arm.get("$comment") != UNSHOWN]:
                shown[keyword] = _compact(arms, name, copies)
        elif not _is_noise(keyword, value, name):
            shown[keyword] = value if keyword in _KEPT_WHOLE else _compact(value, name, copies)
    return shown


def _is_noise(keyword: str, value: Any, name: str) -> bool:
    if keyword == "title":
        return str(value).lower().replace(" ", "_") == str(name).lower()
    if keyword in ("enum", NAMES):
        return isinstance(value, list) and len(value) > _MOST_OPTIONS
    return keyword in _NOISE or (keyword == "additionalProperties" and value is False)
