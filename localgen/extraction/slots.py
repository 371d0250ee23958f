"""What a schema asks for at each place, in the terms of extraction: a quote, a judgement, free text or a container."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

from localgen.constraints import FREEFORM, Constraint, json_schema
from localgen.errors import ConstraintError
from localgen.lazy import cached_property
from localgen.values import Kind, value_kind

Part: TypeAlias = dict[str, Any]
Branch: TypeAlias = tuple[Part, ...]
"""Subschemas that all hold, with their references and unions written out."""
KeyPath: TypeAlias = tuple[str | int, ...]

_TYPES = frozenset({"object", "array", "string", "number", "integer", "boolean", "null"})
_COMBINING = frozenset({"$ref", "allOf", "anyOf", "oneOf"})
_PLACING = frozenset({"$id", "id", "$anchor", "$dynamicAnchor", "$defs", "definitions", "$schema"})
_NAMED_SCHEMAS = frozenset({"properties", "patternProperties", "dependentSchemas", "dependencies"})
_DATA = frozenset({"const", "enum", "default", "examples", "required", "dependentRequired"})
_STRING_LIMITS = ("pattern", "format", "minLength", "maxLength", "not", "if")
_MOST_BRANCHES = 256


class Slot:
    """The values that one place may hold. The slots of a recursive schema form a cycle."""

    def __init__(self, branches: list[Branch], family: "_Family", *, free: bool) -> None:
        self._branches, self._family = branches, family
        self.free = free or any(part.get(FREEFORM) is True for part in self._parts())
        """The model writes it in its own words."""

    @classmethod
    def of(cls, constraint: Constraint[Any]) -> "Slot":
        schema = constraint.resolved_schema
        return _Family(schema).slot(_branches(schema, ()), free=False)

    @cached_property
    def schema(self) -> Part:
        return {"anyOf": [{"allOf": [{}, *map(_own, branch)]} for branch in self._branches] or [False]}

    @cached_property
    def standalone(self) -> Part:
        """`schema` as plain JSON."""
        return self._family.standalone(self.schema)

    @cached_property
    def checker(self) -> Constraint[Any] | None:
        """Accepts every spelling of its values. None if it has none."""
        try:
            return json_schema(self.standalone, "flexible", "any", extra_keys=True)
        except ConstraintError:
            return None

    def accepts(self, text: str) -> bool:
        return self.checker is not None and self.checker.accepts(text)

    def accepts_as_answer(self, text: str) -> bool:
        """For the root. `schema` takes a `oneOf` for an `anyOf`; further down, the check of the parent mends that."""
        return not any("oneOf" in part for part in self._parts()) or self._family.checker.accepts(text)

    @cached_property
    def branches(self) -> list["Slot"]:
        return [self._family.slot([branch], free=self.free) for branch in self._branches]

    @cached_property
    def types(self) -> frozenset[str]:
        """Leaves out those that only `constants` have."""
        return frozenset().union(*(_types(branch) for branch in self._branches if _listed(branch) is None))

    @cached_property
    def constants(self) -> list[Any]:
        """What the model picks from by its own judgement: the members of enums, and booleans."""
        listed = [value for branch in self._branches for value in _listed(branch) or () if value is not None]
        return [*listed, *([True, False] if "boolean" in self.types else [])]

    @cached_property
    def nullable(self) -> bool:
        return "null" in self.types or any(None in (_listed(branch) or ()) for branch in self._branches)

    @cached_property
    def quoted(self) -> bool:
        return not self.free and not self.types.isdisjoint({"string", "number", "integer"})

    @cached_property
    def kind(self) -> Kind | None:
        """What a quote is read as. None for a string."""
        return value_kind(self.quote_slot.schema) if self.quoted else None

    @cached_property
    def quote_slot(self) -> "Slot":
        return self._family.slot([branch for branch in self._branches if _listed(branch) is None], free=False)

    @cached_property
    def limits_strings(self) -> bool:
        return any(keyword in part for part in self._parts() for keyword in _STRING_LIMITS)

    @cached_property
    def description(self) -> str:
        return next((str(part["description"]) for part in self._parts() if "description" in part), "")

    @cached_property
    def format(self) -> str:
        return next((str(part["format"]) for part in self._parts() if "format" in part), "")

    @cached_property
    def has_default(self) -> bool:
        return any(part.get("default") is not None for part in self._parts())

    @cached_property
    def is_record(self) -> bool:
        """Whether it can only be an object with named fields, or null."""
        return bool(self.properties) and self.types <= {"object", "null"} and not self.constants and not self.free

    @cached_property
    def required(self) -> frozenset[str]:
        named = [{key for part in branch for key in _required(part)} for branch in self._of_type("object")]
        return frozenset(set.intersection(*named) if named else ())

    @cached_property
    def properties(self) -> dict[str, "Slot"]:
        objects = self._of_type("object")
        parts = [part for branch in objects for part in branch]
        keys = dict.fromkeys(key for part in parts for key in (*part.get("properties", ()), *_required(part)))
        slots = {}
        for key in keys:
            named = [
                [part["properties"][key] for part in branch if key in part.get("properties", ())] for branch in objects
            ]
            slots[key] = self._child([schemas for schemas in named if schemas] or [[]])
        return {key: slot for key, slot in slots.items() if slot._branches}

    @cached_property
    def other_properties(self) -> "Slot | None":
        """The values of an object that names no keys."""
        if self.properties or not (objects := self._of_type("object")):
            return None
        found = [
            [schema]
            for branch in objects
            for part in branch
            for schema in (*part.get("patternProperties", {}).values(), part.get("additionalProperties", False))
            if schema is not False
        ]
        return self._child(found or [[]])

    @cached_property
    def first_items(self) -> list["Slot"]:
        """The items of a tuple."""
        for part in self._parts():
            if isinstance(listed := part.get("prefixItems", part.get("items")), list):
                return [self._child([[schema]]) for schema in listed]
        return []

    @cached_property
    def items(self) -> "Slot | None":
        if self.first_items or not (arrays := self._of_type("array")):
            return None
        return self._child([[part["items"] for part in branch if "items" in part] for branch in arrays])

    @cached_property
    def most_items(self) -> int | None:
        limits = [
            min((int(part["maxItems"]) for part in branch if "maxItems" in part), default=None)
            for branch in self._of_type("array")
        ]
        return None if None in limits else max((limit or 0 for limit in limits), default=None)

    @cached_property
    def unique_items(self) -> bool:
        return any(part.get("uniqueItems") is True for part in self._parts())

    def child(self, key: str | int) -> "Slot | None":
        if isinstance(key, str):
            return self.properties.get(key, self.other_properties)
        return self.first_items[key] if key < len(self.first_items) else self.items

    def _child(self, alternatives: list[list[Any]]) -> "Slot":
        branches = [branch for schemas in alternatives for branch in _all_of(_branches(each, ()) for each in schemas)]
        return self._family.slot(branches, free=self.free)

    def _of_type(self, name: str) -> list[Branch]:
        return [branch for branch in self._branches if _listed(branch) is None and name in _types(branch)]

    def _parts(self) -> Iterator[Part]:
        return itertools.chain.from_iterable(self._branches)


class _Family:
    """The slots of one schema."""

    def __init__(self, root: Any) -> None:
        self._root = root  # It keeps alive the subschemas whose identities are the keys.
        self._slots: dict[object, Slot] = {}

    @cached_property
    def checker(self) -> Constraint[Any]:
        return json_schema(self.standalone({"allOf": [self._root]}), "flexible", "any", extra_keys=True)

    def slot(self, branches: list[Branch], *, free: bool) -> Slot:
        distinct = {tuple(map(id, branch)): branch for branch in branches}
        key = tuple(distinct), free
        return self._slots.setdefault(key, Slot(list(distinct.values()), self, free=free))

    def standalone(self, schema: Part) -> Part:
        names: dict[int, str] = {}
        definitions: Part = {}

        def copy(value: Any) -> Any:
            if isinstance(value, list):
                return list(map(copy, value))
            if not isinstance(value, dict):
                return value
            return {keyword: member(keyword, each) for keyword, each in value.items() if keyword not in _PLACING}

        def member(keyword: str, value: Any) -> Any:
            if keyword == "$ref" and not isinstance(value, str):
                if id(value) not in names:
                    names[id(value)] = name = str(len(names))
                    definitions[name] = copy(value)
                return f"#/definitions/{names[id(value)]}"
            if keyword in _NAMED_SCHEMAS and isinstance(value, dict):
                return {name: copy(each) for name, each in value.items()}
            return value if keyword in _DATA else copy(value)

        dialect = self._root.get("$schema") if isinstance(self._root, dict) else None
        return {**({"$schema": dialect} if dialect else {}), **copy(schema), "definitions": definitions}


def pointer(path: KeyPath) -> str:
    return "".join("/" + str(key).replace("~", "~0").replace("/", "~1") for key in path)


def _branches(schema: Any, within: tuple[int, ...]) -> list[Branch]:
    if not isinstance(schema, dict):
        return [] if schema is False else [()]
    if id(schema) in within:
        return []
    within = (*within, id(schema))
    factors: list[list[Branch]] = [
        [(schema,)],
        *(_branches(each, within) for each in (schema.get("$ref"), *schema.get("allOf", ()))),
    ]
    for keyword in ("anyOf", "oneOf"):
        if keyword in schema:
            factors.append([branch for each in schema[keyword] for branch in _branches(each, within)])
    return _all_of(factors)


def _all_of(factors: Iterable[list[Branch]]) -> list[Branch]:
    products = itertools.islice(itertools.product(*factors), _MOST_BRANCHES)
    return [tuple({id(part): part for branch in chosen for part in branch}.values()) for chosen in products]


def _own(part: Part) -> Part:
    return {keyword: value for keyword, value in part.items() if keyword not in _COMBINING}


def _required(part: Part) -> list[str]:
    return required if isinstance(required := part.get("required"), list) else []


def _types(branch: Branch) -> frozenset[str]:
    """Where no type is declared, the one that the other keywords speak of, or else a string."""
    types = _TYPES
    for part in branch:
        if "type" in part:
            named = {part["type"]} if isinstance(part["type"], str) else set(part["type"])
            types &= named | ({"integer"} if "number" in named else set())
    if any(part.get("nullable") is True for part in branch):
        types |= {"null"}
    if types != _TYPES:
        return types
    keywords = {keyword for part in branch for keyword in part}
    if keywords & {"properties", "additionalProperties", "patternProperties", "required"}:
        return frozenset({"object"})
    return frozenset({"array"} if keywords & {"items", "prefixItems"} else {"string", "null"})


def _listed(branch: Branch) -> list[Any] | None:
    lists = [[part["const"]] if "const" in part else part["enum"] for part in branch if {"const", "enum"} & set(part)]
    return [value for value in lists[0] if all(value in other for other in lists)] if lists else None
