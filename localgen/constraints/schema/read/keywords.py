"""Which keywords each dialect (a draft of the standard) has, and what their values must look like."""

import difflib
import json
import re
from collections.abc import Callable
from typing import Any

from localgen.constraints.regex.engines import ENGINES
from localgen.constraints.schema import nesting
from localgen.kernel import spend_freely

# Dialects are numbered so that later is greater. A schema that names none gets 2020-12 and the older keywords too.
DRAFT_4, DRAFT_6, DRAFT_7, DRAFT_2019, DRAFT_2020, UNDECLARED = 4, 6, 7, 2019, 2020, 9999

LARGEST_MINIMUM = 200_000  # Of characters, items or keys.
TYPES = ("null", "boolean", "object", "array", "number", "string", "integer")

FREEFORM = "x-freeform"  # Extraction lets the model write this part, instead of quoting it.

# What the schemas of Python types say beyond the standard.
ENGINE = "x-regex-engine"  # Whose dialect `pattern` is written in.
BARE = "x-bare-integer"  # A number has no point or exponent.
NAMES = "x-names"  # Of the members of `enum`, or null for those that have none.
SHAPE = "x-shape"  # How the string is written, for the model to read.
SPAN = "x-span"  # Its bounds, likewise.
UNSHOWN = "Checked by Pydantic"  # The $comment of a subschema that the model is not told of.

_BARE_NULL = re.compile(r'"type": (\[([^\]]*, )?)?null')
_DRAFT = re.compile(r"json-schema\.org/(?:draft-0([3-7])|draft/(2019|2020)-\d\d)/")


def dialect_named(uri: str) -> int | None:
    found = _DRAFT.search(uri)
    return {5: DRAFT_4}.get(number := int(found[1] or found[2]), number) if found else None


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)


def _is_type(value: Any) -> bool:
    return value in TYPES if isinstance(value, str) else isinstance(value, list) and all(t in TYPES for t in value)


def _of(*kinds: type) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, kinds)


def _mapping_of(is_member: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, dict) and all(map(is_member, value.values()))


_Form = tuple[Callable[[Any], bool], str]
_SCHEMA: _Form = (_of(dict, bool), "a schema (an object, true or false)")
_SCHEMAS: _Form = (lambda value: isinstance(value, list) and bool(value), "a list of one or more schemas")
_NAMED: _Form = (_of(dict), "an object of schemas")
_COUNT: _Form = (lambda value: _is_number(value) and value >= 0 and value % 1 == 0, "a whole number, 0 or more")
_NUMBER: _Form = (_is_number, "a number")
_BOUND: _Form = (_of(int, float), "a number")
_TEXT: _Form = (_of(str), "a text")
_FLAG: _Form = (_of(bool), "true or false")

# keyword: (form, first dialect, last dialect)
_KEYWORDS: dict[str, tuple[_Form, int, int]] = {
    name: (form, first, last)
    for names, form, first, last in (
        ("type", (_is_type, f"one of {', '.join(TYPES)}, or a list of them"), DRAFT_4, DRAFT_2020),
        ("enum", (_of(list), "a list"), DRAFT_4, DRAFT_2020),
        ("const", (_of(object), ""), DRAFT_6, DRAFT_2020),
        ("minimum maximum", _NUMBER, DRAFT_4, DRAFT_2020),
        ("exclusiveMinimum exclusiveMaximum", _BOUND, DRAFT_4, DRAFT_2020),
        ("multipleOf", (lambda value: _is_number(value) and value > 0, "a number above 0"), DRAFT_4, DRAFT_2020),
        ("minLength maxLength minItems maxItems minProperties maxProperties", _COUNT, DRAFT_4, DRAFT_2020),
        ("pattern format $ref", _TEXT, DRAFT_4, DRAFT_2020),
        ("items", (_of(dict, bool, list), _SCHEMA[1]), DRAFT_4, DRAFT_2020),
        ("additionalItems", _SCHEMA, DRAFT_4, DRAFT_2019),
        ("prefixItems", (_of(list), "a list of schemas"), DRAFT_2020, DRAFT_2020),
        ("uniqueItems", _FLAG, DRAFT_4, DRAFT_2020),
        ("contains propertyNames", _SCHEMA, DRAFT_6, DRAFT_2020),
        ("minContains maxContains", _COUNT, DRAFT_2019, DRAFT_2020),
        ("properties patternProperties", _NAMED, DRAFT_4, DRAFT_2020),
        ("additionalProperties not", _SCHEMA, DRAFT_4, DRAFT_2020),
        ("required", (_is_names, "a list of names, on the object that has them"), DRAFT_4, DRAFT_2020),
        (
            "dependencies",
            (_mapping_of(lambda v: isinstance(v, dict | bool) or _is_names(v)), "an object of schemas or name lists"),
            DRAFT_4,
            DRAFT_7,
        ),
        ("dependentRequired", (_mapping_of(_is_names), "an object of name lists"), DRAFT_2019, DRAFT_2020),
        ("dependentSchemas", _NAMED, DRAFT_2019, DRAFT_2020),
        ("allOf anyOf oneOf", _SCHEMAS, DRAFT_4, DRAFT_2020),
        ("if then else", _SCHEMA, DRAFT_7, DRAFT_2020),
        ("unevaluatedProperties unevaluatedItems", _SCHEMA, DRAFT_2019, DRAFT_2020),
        ("$recursiveRef", _TEXT, DRAFT_2019, DRAFT_2019),
        ("$dynamicRef", _TEXT, DRAFT_2020, DRAFT_2020),
        ("nullable discriminator", (_of(object), ""), UNDECLARED, UNDECLARED),  # OpenAPI's
        (ENGINE, (lambda value: value in ENGINES, " or ".join(ENGINES)), UNDECLARED, UNDECLARED),
        (BARE, _FLAG, UNDECLARED, UNDECLARED),
    )
    for name in names.split()
}

# Without any of these, a schema allows every value of that type. Most do, which spares compiling much work.
OF_NUMBERS = frozenset(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "format", BARE))
OF_STRINGS = frozenset(("minLength", "maxLength", "pattern", "format"))
OF_ARRAYS = frozenset(("items", "prefixItems", "additionalItems", "minItems", "maxItems", "uniqueItems", "contains"))
OF_OBJECTS = frozenset(
    (
        *("properties", "patternProperties", "additionalProperties", "propertyNames", "required", "minProperties"),
        *("maxProperties", "dependencies", "dependentRequired", "discriminator"),
    )
)

ANNOTATIONS = frozenset(
    (
        *("$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$vocabulary", "$comment", "$defs"),
        *("definitions", "title", "description", "default", "examples", "example", "deprecated", "readOnly"),
        *("writeOnly", "contentEncoding", "contentMediaType", "contentSchema", FREEFORM),
    )
)

_HOLDS_SCHEMAS = frozenset(
    {name for name, (form, _, _) in _KEYWORDS.items() if form in (_SCHEMA, _SCHEMAS)} | {"items", "prefixItems"}
)
HOLDS_NAMED_SCHEMAS = frozenset(
    ("properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions")
)
HOLDERS = _HOLDS_SCHEMAS | HOLDS_NAMED_SCHEMAS


def subschemas(schema: dict[str, Any]) -> list[tuple[tuple[str | int, ...], Any]]:
    """Whatever stands where a subschema may, with the path to it."""
    spend_freely(50)
    found: list[tuple[tuple[str | int, ...], Any]] = []
    for name, value in schema.items():
        if name in HOLDS_NAMED_SCHEMAS and isinstance(value, dict):
            for key, member in value.items():
                found.append(((name, key), member))
        elif name in _HOLDS_SCHEMAS:
            found += (
                [((name, i), item) for i, item in enumerate(value)] if isinstance(value, list) else [((name,), value)]
            )
    return found


def with_null_types_named(text: str) -> str:
    """YAML reads the type `null` as the value. Alone it is left to be refused: a blank `type:` reads the same."""
    spend_freely(len(text) // 16)
    if "null" not in text or not _BARE_NULL.search(text):
        return text
    pending: list[tuple[tuple[str | int, ...], Any]] = [((), root := nesting.read(text))]
    while pending:
        path, schema = pending.pop()
        if isinstance(schema, dict):
            if isinstance(named := schema.get("type", ""), list):
                schema["type"] = ["null" if name is None else name for name in named]
            elif named is None and path[:1] in (("anyOf",), ("oneOf",)):
                schema["type"] = "null"
            pending += subschemas(schema)
    return json.dumps(root, ensure_ascii=False)


def in_force(schema: dict[str, Any], dialect: int) -> tuple[dict[str, Any], list[str]]:
    """The keywords that constrain in this dialect, and those that are neither that nor annotations."""
    active, ignored = {}, []
    only_reference = dialect <= DRAFT_7 and "$ref" in schema
    for name, value in schema.items():
        if name in ANNOTATIONS:
            continue
        known = _KEYWORDS.get(name)
        if (
            known
            and (dialect == UNDECLARED or known[1] <= dialect <= known[2])
            and (not only_reference or name == "$ref")
        ):
            active[name] = value
        else:
            ignored.append(name)
    return active, ignored


def fault(name: str, value: Any) -> str | None:
    is_valid, expected = _KEYWORDS[name][0]
    if is_valid(value):
        vast = name in ("minLength", "minItems", "minProperties") and value > LARGEST_MINIMUM
        return f"{name} is above the limit of {LARGEST_MINIMUM:,}" if vast else None
    if name == "type" and value is None:
        return 'type has no value; for the type null, write "null" in quotes'
    shown = repr(value) if len(repr(value)) <= 40 else f"this {type(value).__name__}"
    near = difflib.get_close_matches(value, TYPES, n=1, cutoff=0.5) if name == "type" and isinstance(value, str) else []
    return f"{name} must be {expected}, not {shown}" + "".join(f"; did you mean {word!r}?" for word in near)


def why_ignored(name: str, value: Any, dialect: int) -> str | None:
    """A warning about a keyword that has no effect, if its author seems to have meant it to."""
    if name in _KEYWORDS:
        _, first, last = _KEYWORDS[name]
        if first <= dialect <= last:
            return f"{name!r} has no effect beside $ref in draft {dialect}; wrap the $ref in allOf"
        return f"{name!r} has no effect in draft {dialect}, which $schema names"
    if len(name) <= 40 and difflib.get_close_matches(name.lower(), [FREEFORM], cutoff=0.85):
        return f"unknown keyword {name!r} has no effect; did you mean {FREEFORM!r}?"
    if name.startswith(("x-", "_")) or len(name) > 40:
        return None
    spellings = {known.lower(): known for known in (*_KEYWORDS, *ANNOTATIONS)}
    near = difflib.get_close_matches(name.lower().replace("_", ""), spellings, n=1, cutoff=0.75)
    if isinstance(value, dict) and value.get("type") in TYPES and not near:
        return f"unknown keyword {name!r} has no effect; if it is a key of the object, it belongs under 'properties'"
    return f"unknown keyword {name!r} has no effect; did you mean {spellings[near[0]]!r}?" if near else None
