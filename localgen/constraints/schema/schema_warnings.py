"""Checks the parts of a schema that compiling never reaches, and finds what looks like a mistake."""

import difflib
from collections.abc import Container, Iterator
from typing import Any

from localgen.constraints.pointers import pointer
from localgen.constraints.schema.read import formats, keywords
from localgen.constraints.schema.read.references import SchemaPlace
from localgen.constraints.schema.reduce.algebra import Algebra
from localgen.errors import ConstraintError

_MOST_WARNINGS = 100
_MOST_COMPARED = 200
_VALUE_HOLDERS = [
    (name,) for name in ("properties", "patternProperties", "prefixItems", "anyOf", "$defs", "definitions")
]
_ASKING = ("required", "patternProperties", "minProperties", "$ref", "allOf", "anyOf", "oneOf", "enum", "const")

_Path = tuple[str | int, ...]


def _subschemas(root: Any, skipped_leaves: Container[int] = ()) -> Iterator[tuple[dict[str, Any], _Path]]:
    """Those of one dialect: a subschema that names its own is passed over."""
    pending: list[tuple[Any, _Path]] = [(root, ())]
    while pending:
        schema, path = pending.pop()
        if isinstance(schema, dict) and (not path or "$schema" not in schema):
            yield schema, path
            for steps, member in reversed(keywords.subschemas(schema)):
                if id(member) not in skipped_leaves or not keywords.HOLDERS.isdisjoint(member):
                    pending.append((member, path + steps))


def check_unreached(algebra: Algebra) -> None:
    root = algebra.documents.root
    reached = {id(place.schema) for place in algebra.places.values()}
    for schema, path in _subschemas(root.schema, skipped_leaves=reached):
        if id(schema) not in reached:
            algebra.keywords(SchemaPlace(schema, pointer(path, root.pointer), root.base, root.dialect))


def warnings(algebra: Algebra, known: tuple[str, ...]) -> list[str]:
    return list(dict.fromkeys([*known, *map(str, _findings(algebra))]))[:_MOST_WARNINGS]


def _misspelt_required(schema: dict[str, Any]) -> Iterator[str]:
    required, properties = schema.get("required"), schema.get("properties")
    if isinstance(required, list) and isinstance(properties, dict):
        names = {name for name in required if isinstance(name, str)}
        optional = {name.lower(): name for name in list(properties)[:_MOST_COMPARED] if name not in names}
        for name in sorted(names - properties.keys())[:_MOST_COMPARED]:
            for near in difflib.get_close_matches(name.lower()[:_MOST_COMPARED], optional, n=1, cutoff=0.75):
                yield f"{name!r} is required but is not among the properties; did you mean {optional[near]!r}?"


def _is_always_empty(schema: dict[str, Any], path: _Path) -> bool:
    """At the top this is how a tool with no arguments is written, and beside other subschemas they may ask for keys."""
    is_value = path[-1:] in (("items",), ("additionalProperties",)) or path[-2:-1] in _VALUE_HOLDERS
    return (
        is_value
        and schema.get("properties") == {}
        and not any(map(schema.get, _ASKING))
        and not (schema.keys() & {"additionalProperties", "unevaluatedProperties", "maxProperties"})
    )


def _findings(algebra: Algebra) -> Iterator[ConstraintError]:
    root = algebra.documents.root
    if isinstance(root.schema, dict) and not keywords.in_force(root.schema, root.dialect)[0] and algebra.ignored:
        yield root.error("no keyword here constrains anything, so any JSON is allowed; is this a schema?")
    for (place, name), (value, dialect) in list(algebra.ignored.items())[: 10 * _MOST_WARNINGS]:
        if reason := keywords.why_ignored(name, value, dialect):
            yield ConstraintError(reason, pointer=place)
    for schema, path in _subschemas(root.schema):
        yield from (root.error(reason, *path, "required") for reason in _misspelt_required(schema))
        if not algebra.style.extra_keys and _is_always_empty(schema, path):
            yield root.error(
                'this object lists no properties, so it can only be {}; to allow any keys, remove "properties", '
                'add "additionalProperties": true, or set extra_keys',
                *path,
            )
        wanted = schema.get("format")
        is_pydantics = any(
            isinstance(arm, dict) and arm.get("$comment") == keywords.UNSHOWN for _, arm in keywords.subschemas(schema)
        )
        if algebra.style.formats and isinstance(wanted, str) and wanted not in formats.NAMES and not is_pydantics:
            for near in difflib.get_close_matches(wanted, formats.NAMES, n=1, cutoff=0.65):
                yield root.error(f"unknown format {wanted!r} is not enforced; did you mean {near!r}?", *path)
