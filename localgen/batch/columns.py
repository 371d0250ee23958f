"""Reads the columns of a table off a JSON Schema, since a header must be written before the first answer."""

from collections.abc import Iterator
from dataclasses import dataclass
from dataclasses import field as dataclass_field
from typing import Any

from localgen.batch.rows import BatchError, RowError, listed

Keys = tuple[str, ...]

MAX_COLUMNS = 1000
_MAX_DEPTH = 8
_MAX_CHAIN = 32  # Of references and combinators followed in one place.
_COMBINATORS = ("allOf", "anyOf", "oneOf")
_MAY_ADD_KEYS = (
    *("additionalProperties", "patternProperties", "unevaluatedProperties", "minProperties", "propertyNames"),
    *("if", "not", "dependencies", "dependentRequired", "dependentSchemas", "$dynamicRef", "$recursiveRef"),
)


@dataclass
class Shape:
    """A value that fills one cell, or an object that is spread over its fields' cells."""

    fields: dict[str, "Shape"]
    has_cell: bool
    """A spread object has a cell too if the schema lets it hold anything besides its fields."""
    exploded: bool = False
    """A list that gives one row for each item. The rest of the shape then describes an item."""
    format: str | None = dataclass_field(default=None, repr=False)  # Journals hold a digest of the repr.
    """The schema's `format` for the cell, such as "date". A Python time without a zone has an `x-shape` instead."""

    def columns(self, keys: Keys = ()) -> Iterator[tuple[Keys, "Shape"]]:
        """The keys that lead to each cell, and its shape. One with fields holds only what their cells leave."""
        for key, field in self.fields.items():
            yield from field.columns((*keys, key))
        if self.has_cell:
            yield keys, self

    def within(self, names: list[str], prefix: str = "") -> "Shape":
        """Spreads only the objects that are spread in a table with these columns."""
        fields = {
            key: field.within(names, f"{prefix}{key}.")
            for key, field in self.fields.items()
            if any(f"{name}.".startswith(f"{prefix}{key}.") for name in names)
        }
        return Shape(fields, not fields or f"{prefix}*" in names, self.exploded)

    def cells(self, value: Any, item: int, pointer: str = "") -> Iterator[tuple[Any, str | None]]:
        """The value and JSON Pointer of each cell, in the row for one item of the exploded list."""
        if self.exploded and isinstance(value, list):
            value, pointer = (value[item] if value else None), f"{pointer}/{item}"
        members = value if isinstance(value, dict) else {}
        for key, field in self.fields.items():
            yield from field.cells(members.get(key), item, child_pointer(pointer, key))
        if self.fields and isinstance(value, dict):
            value = {key: member for key, member in members.items() if key not in self.fields} or None
        if self.has_cell:
            yield value, None if self.fields else pointer
        elif value is not None:
            raise RowError("the answer holds more than the table has columns for; write JSON Lines instead")

    def row_count(self, value: Any) -> int:
        if self.exploded:
            return max(1, len(value)) if isinstance(value, list) else 1
        members = value if isinstance(value, dict) else {}
        return max((field.row_count(members.get(key)) for key, field in self.fields.items()), default=1)


def shape_of(schema: object, *, explode: str | None = None, extra_keys: bool = False) -> Shape:
    """`schema` is a constraint's `resolved_schema`."""
    reader = _SchemaReader(explode, extra_keys)
    shape = reader.shape([schema], (), frozenset())
    if explode is not None and not reader.exploded:
        known = f"the lists are {listed(reader.lists)}" if reader.lists else "the answer has no list"
        raise BatchError(f"--explode {explode}: there is no such list; {known}")
    return shape


def child_pointer(pointer: str, key: str | int) -> str:
    return f"{pointer}/{str(key).replace('~', '~0').replace('/', '~1')}"


def dotted(keys: Keys) -> str:
    return ".".join(keys) if keys else "value"


class _SchemaReader:
    def __init__(self, explode: str | None, extra_keys: bool) -> None:
        self.explode = explode
        self.extra_keys = extra_keys
        self.exploded = False
        self.lists: list[str] = []
        self.count = 0

    def shape(self, schemas: list[object], keys: Keys, enclosing: frozenset[int]) -> Shape:
        self.count += 1
        parts = self._parts(schemas)
        exploded = False
        if any("items" in part or "prefixItems" in part or "array" in _types(part) for part in parts):
            self.lists.append(dotted(keys))
            if dotted(keys) == self.explode and not self.exploded:
                exploded = self.exploded = True
                schemas = [part["items"] for part in parts if "items" in part]
                schemas += [True] * any("prefixItems" in part for part in parts)
                parts = self._parts(schemas)
        members: dict[str, list[object]] = {}
        objects = {id(part): part for part in parts if isinstance(part.get("properties"), dict)}
        if len(keys) < _MAX_DEPTH and self.count < MAX_COLUMNS and (exploded or enclosing.isdisjoint(objects)):
            for part in objects.values():
                for key, member in part["properties"].items():
                    members.setdefault(key, []).append(member)
        fields = {key: self.shape(member, (*keys, key), enclosing.union(objects)) for key, member in members.items()}
        closed = (
            bool(fields)
            and not any(self._may_add_keys(part, fields) for part in parts)
            and all(self._is_object(schema, {}, 0) for schema in schemas)
        )
        formats = {part[key] for part in parts for key in ("format", "x-shape") if isinstance(part.get(key), str)}
        return Shape(fields, not closed, exploded, formats.pop() if len(formats) == 1 else None)

    def _parts(self, schemas: list[object]) -> list[dict[str, Any]]:
        """Every subschema that may apply to the same value."""
        found: dict[int, dict[str, Any]] = {}
        waiting = schemas[::-1]
        while waiting:
            part = waiting.pop()
            if isinstance(part, dict) and id(part) not in found:
                found[id(part)] = part
                branches = [branch for keyword in _COMBINATORS for branch in part.get(keyword, ())]
                waiting += reversed([part.get("$ref"), *branches, part.get("then"), part.get("else")])
        return list(found.values())

    def _may_add_keys(self, part: dict[str, Any], fields: dict[str, Shape]) -> bool:
        required = part.get("required")
        return (
            any(part.get(keyword, False) is not False for keyword in _MAY_ADD_KEYS)
            or (self.extra_keys and "properties" in part and "additionalProperties" not in part)
            or (isinstance(required, list) and not set(required) <= set(fields))
            or (isinstance(part.get("$ref"), str))
        )

    def _is_object(self, schema: object, known: dict[int, bool], depth: int) -> bool:
        """Whether every value of the schema is null or an object with declared properties."""
        if not isinstance(schema, dict) or depth > _MAX_CHAIN:
            return False
        if id(schema) not in known:
            known[id(schema)] = False
            types = _types(schema)
            conjuncts = [schema.get("$ref"), *schema.get("allOf", ())]
            known[id(schema)] = (
                types == {"null"}
                or (types - {"null"} == {"object"} and bool(schema.get("properties")))
                or any(self._is_object(part, known, depth + 1) for part in conjuncts)
                or any(
                    all(self._is_object(branch, known, depth + 1) for branch in schema[keyword])
                    for keyword in ("anyOf", "oneOf")
                    if keyword in schema
                )
            )
        return known[id(schema)]


def _types(schema: dict[str, Any]) -> set[str]:
    declared = schema.get("type", [])
    return {declared} if isinstance(declared, str) else set(declared)
