"""What a schema lets stand at each place of a value, for those who lay out, ask for or read its fields.

References and combinators are written out as a union of branches. That errs on the wide side, since `oneOf` counts as
`anyOf` and `not` is not looked into: only a constraint can say that a value is valid.
"""

import itertools
import json
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, Self, TypeAlias

from localgen.constraints.constraint import Constraint
from localgen.constraints.schema import json_schema
from localgen.constraints.schema.read.keywords import FREEFORM, HOLDS_NAMED_SCHEMAS, SHAPE
from localgen.errors import ConstraintError
from localgen.lazy import cached_property

Subschema: TypeAlias = dict[str, Any]
Branch: TypeAlias = tuple[Subschema, ...]
"""Subschemas that all hold."""

_TYPES = frozenset({"object", "array", "string", "number", "integer", "boolean", "null"})
_COMBINING = frozenset({"$ref", "allOf", "anyOf", "oneOf"})
_PLACING = frozenset({"$id", "id", "$anchor", "$dynamicAnchor", "$defs", "definitions", "$schema"})
_DATA = frozenset({"const", "enum", "default", "examples", "required", "dependentRequired"})
_MAY_ADD_KEYS = (
    *("additionalProperties", "patternProperties", "unevaluatedProperties", "minProperties", "propertyNames"),
    *("if", "not", "dependencies", "dependentRequired", "dependentSchemas", "$dynamicRef", "$recursiveRef"),
)
_MOST_BRANCHES = 256  # Of one intersection of unions, which multiply.
_LONGEST_SHARED_SCHEMA = 2000


class Outline:
    """One place. Places with the same subschemas are one object, so the outlines of a recursive schema form a cycle."""

    def __init__(self, branches: list[Branch], root: Any, known: dict[object, Any], *, freeform: bool) -> None:
        self._branches, self._known = branches, known
        self._root = root  # It keeps alive the subschemas whose identities are the keys of `known`.
        self.subschemas = list({id(part): part for branch in branches for part in branch}.values())
        self.freeform = freeform or True in self.keyword(FREEFORM)
        """Marked, here or further out, as written in the model's own words."""

    @classmethod
    def of(cls, schema: Self | Constraint[Any] | Subschema | bool | None) -> Self:
        """Of a constraint, or of its `resolved_schema`. What has no schema is untyped."""
        if isinstance(schema, cls):
            return schema
        root = schema.resolved_schema if isinstance(schema, Constraint) else schema
        return cls([], root, {}, freeform=False)._with(_branches(root))

    def keyword(self, name: str) -> list[Any]:
        """Its value in each subschema that has it."""
        return [part[name] for part in self.subschemas if name in part]

    @cached_property
    def branches(self) -> list[Self]:
        """The members of a union. There are none where the schema is `false`."""
        return [self._with([branch]) for branch in self._branches]

    @cached_property
    def unlisted(self) -> Self:
        """Without the branches that are an `enum` or a `const`."""
        return self._with([branch for branch in self._branches if _listed(branch) is None])

    @cached_property
    def types(self) -> frozenset[str]:
        """Of the values that are not listed. "number" brings "integer", and an untyped value is a string or null."""
        return frozenset().union(*map(_types, self.unlisted._branches))

    @cached_property
    def is_untyped(self) -> bool:
        return not self.keyword("type") and not self.options and self.types == {"string", "null"}

    @cached_property
    def nullable(self) -> bool:
        return "null" in self.types or any(None in (_listed(branch) or ()) for branch in self._branches)

    @cached_property
    def options(self) -> list[Any]:
        """The members of enums, but for null; and booleans."""
        listed = [value for branch in self._branches for value in _listed(branch) or () if value is not None]
        return [*listed, *([True, False] if "boolean" in self.types else [])]

    @property
    def is_enumerated(self) -> bool:
        """Whether it can only be one of `options`, or null."""
        return self.types <= {"boolean", "null"}

    @cached_property
    def description(self) -> str:
        return str(next(iter(self.keyword("description")), ""))

    @cached_property
    def formats(self) -> list[str]:
        """Such as "date". Python's times without a zone have a shape instead, such as "HH:MM:SS"."""
        return list(dict.fromkeys(each for each in self.keyword("format") + self.keyword(SHAPE) if type(each) is str))

    @cached_property
    def fields(self) -> dict[str, Self]:
        """The properties that an object declares, in order, those under `then` and `else` too."""
        own = [key for branch in self._of_type("object") for part in branch for key in part.get("properties", ())]
        fields = {key: self.field(key) for key in own}
        pending = [*self.keyword("then"), *self.keyword("else")]
        conditional: dict[int, Subschema] = {}
        for schema in pending:
            for part in itertools.chain.from_iterable(_branches(schema)):
                if id(part) not in conditional:
                    conditional[id(part)] = part
                    pending += [part.get("then"), part.get("else")]
        declared = [part["properties"] for part in conditional.values() if "properties" in part]
        for key in itertools.chain.from_iterable(declared):
            fields.setdefault(key, self._below([[each[key]] for each in declared if key in each]))
        return fields

    def field(self, key: str) -> Self:
        """What the branches that declare this key say of it. Untyped if none does."""
        named = [
            [part["properties"][key] for part in branch if key in part.get("properties", ())]
            for branch in self._of_type("object")
        ]
        return self._below([schemas for schemas in named if schemas] or [[]])

    @cached_property
    def required(self) -> frozenset[str]:
        """By every branch that is an object."""
        named = [{key for part in branch for key in _required(part)} for branch in self._of_type("object")]
        return frozenset(set.intersection(*named) if named else ())

    @cached_property
    def undeclared(self) -> list[str]:
        """Keys that some branch requires, though they are not among `fields`."""
        keys = (key for branch in self._of_type("object") for part in branch for key in _required(part))
        return [key for key in dict.fromkeys(keys) if key not in self.fields]

    @cached_property
    def other_fields(self) -> Self | None:
        """The values of an object that names no keys."""
        if self.fields or self.undeclared or not (objects := self._of_type("object")):
            return None
        found = [
            [schema]
            for part in itertools.chain.from_iterable(objects)
            for schema in (*part.get("patternProperties", {}).values(), part.get("additionalProperties", False))
            if schema is not False
        ]
        return self._below(found or [[]])

    def is_closed(self, *, extra_keys: bool = False) -> bool:
        """Whether the model can write no key besides `fields`, under that option of `json_schema`."""
        return (
            bool(self.fields)
            and not self.undeclared
            and all(branch.fields for branch in self.branches if "object" in branch.types)
            and not any(value is not False for name in _MAY_ADD_KEYS for value in self.keyword(name))
            and not any(isinstance(target, str) for target in self.keyword("$ref"))
            and not (extra_keys and any("properties" in p and "additionalProperties" not in p for p in self.subschemas))
        )

    @property
    def is_record(self) -> bool:
        """Whether it can only be an object with named keys, or null."""
        return bool(self.fields or self.undeclared) and self.types <= {"object", "null"} and not self.options

    @cached_property
    def first_items(self) -> list[Self]:
        """The items of a tuple."""
        for part in self.subschemas:
            if isinstance(listed := part.get("prefixItems", part.get("items")), list):
                return [self._below([[schema]]) for schema in listed]
        return []

    @cached_property
    def items(self) -> Self | None:
        """The items of a list that is no tuple."""
        if self.first_items or not (arrays := self._of_type("array")):
            return None
        return self._below([[part["items"] for part in branch if "items" in part] for branch in arrays])

    @cached_property
    def most_items(self) -> int | None:
        limits = [
            min((int(part["maxItems"]) for part in branch if "maxItems" in part), default=None)
            for branch in self._of_type("array")
        ]
        return None if None in limits else max((limit or 0 for limit in limits), default=None)

    def child(self, step: str | int) -> Self | None:
        if isinstance(step, int):
            return self.first_items[step] if step < len(self.first_items) else self.items
        return self.field(step) if step in self.undeclared else self.fields.get(step, self.other_fields)

    @cached_property
    def schema(self) -> Subschema:
        """A schema for this place alone, as plain JSON."""
        own = [[{name: part[name] for name in part if name not in _COMBINING} for part in b] for b in self._branches]
        return _standalone({"anyOf": [{"allOf": [{}, *parts]} for parts in own] or [False]}, self._root)

    @cached_property
    def checker(self) -> Constraint[Any] | None:
        """Accepts every spelling of its values. None if it has none."""
        text = json.dumps(self.schema)
        return (_shared_checker if len(text) <= _LONGEST_SHARED_SCHEMA else _checker)(text)

    def accepts(self, text: str) -> bool:
        return self.checker is not None and self.checker.accepts(text)

    @cached_property
    def root_checker(self) -> Constraint[Any] | None:
        """Like the root's `checker`, but a `oneOf` at the top is exact too."""
        return _checker(json.dumps(_standalone({"allOf": [self._root]}, self._root)))

    def _with(self, branches: list[Branch]) -> Self:
        distinct = {tuple(map(id, branch)): branch for branch in branches}
        made = type(self)(list(distinct.values()), self._root, self._known, freeform=self.freeform)
        known: Self = self._known.setdefault((tuple(distinct), made.freeform), made)
        return known

    def _below(self, alternatives: list[list[Any]]) -> Self:
        return self._with([branch for schemas in alternatives for branch in _all_of(map(_branches, schemas))])

    def _of_type(self, name: str) -> list[Branch]:
        return self._by_type.get(name, [])

    @cached_property
    def _by_type(self) -> dict[str, list[Branch]]:
        typed = [(branch, _types(branch)) for branch in self.unlisted._branches]
        return {name: [branch for branch, types in typed if name in types] for name in ("object", "array")}


def _checker(schema: str) -> Constraint[Any] | None:
    try:
        return json_schema(json.loads(schema), "flexible", "any", extra_keys=True)
    except ConstraintError:
        return None


_shared_checker = lru_cache(maxsize=256)(_checker)


def _standalone(schema: Subschema, root: Any) -> Subschema:
    names: dict[int, str] = {}
    definitions: Subschema = {}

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
        if keyword in HOLDS_NAMED_SCHEMAS and isinstance(value, dict):
            return {name: copy(each) for name, each in value.items()}
        return value if keyword in _DATA else copy(value)

    dialect = root.get("$schema") if isinstance(root, dict) else None
    return {**({"$schema": dialect} if dialect else {}), **copy(schema), "definitions": definitions}


def _branches(schema: Any, known: dict[int, list[Branch]] | None = None) -> list[Branch]:
    if not isinstance(schema, dict):
        return [] if schema is False else [()]
    known = {} if known is None else known
    if id(schema) not in known:
        known[id(schema)] = []  # A subschema that leads back to itself adds nothing.
        factors: list[list[Branch]] = [[(schema,)]]
        factors += [_branches(each, known) for each in (schema.get("$ref"), *schema.get("allOf", ()))]
        for keyword in ("anyOf", "oneOf"):
            if keyword in schema:
                factors.append([branch for each in schema[keyword] for branch in _branches(each, known)])
        known[id(schema)] = _all_of(factors)
    return known[id(schema)]


def _all_of(factors: Iterable[list[Branch]]) -> list[Branch]:
    """Where the products are too many, each branch of each factor is still in one."""
    factors = list(factors)
    products = list(itertools.islice(itertools.product(*factors), _MOST_BRANCHES))
    if len(products) == _MOST_BRANCHES:
        products += itertools.islice(zip(*map(itertools.cycle, factors), strict=False), max(map(len, factors)))
    joined = ({id(part): part for branch in chosen for part in branch} for chosen in products)
    return list({tuple(parts): tuple(parts.values()) for parts in joined}.values())


def _required(part: Subschema) -> list[str]:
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
    return [value for value in lists[0] if all(value in other for other in lists[1:])] if lists else None
