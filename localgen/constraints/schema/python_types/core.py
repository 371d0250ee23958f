"""Questions about Pydantic's core schemas, which say what it really checks."""

import functools
import json
import sys
from collections.abc import Callable, Iterator
from enum import Enum
from typing import Any

import pydantic_core

Core = dict[str, Any]

BOUNDS = ("ge", "gt", "le", "lt", "multiple_of")
_ORDERED = ("int", "float", "decimal", "fraction", "date", "time", "datetime", "timedelta")
_NEVER_HASHABLE = ("list", "dict", "set", "typed-dict", "deque", "counter", "ordered-dict")
_WRAPPERS = ("nullable", "default", "custom-error", "model-field", "dataclass-field", "named-tuple-field")
# Pydantic's own validators that refuse some of what their schemas allow.
_PICKY = {
    "PathType.": "the check that the path exists",
    "import_string": "the check that the name can be imported",
    "PaymentCardNumber.": "a card number's check digit",
    "Color.": "the spelling of a colour",
    "val_func": "a Predicate",
}


def function_of(core: Core) -> Any:
    function = core["function"]
    return function["function"] if isinstance(function, dict) else function


def late_limits(core: Core) -> dict[str, Any]:
    """The limits that Pydantic checks in a function, because the type itself has no place for them."""
    function = function_of(core)
    own = isinstance(function, functools.partial) and function.func.__module__.startswith("pydantic.")
    return dict(function.keywords) if own else {}


def unenforced_check(core: Core) -> str | None:
    """What to call a validator that may refuse a value of the right type."""
    function = function_of(core)
    while isinstance(function, functools.partial):
        function = function.func
    name = getattr(function, "__qualname__", type(function).__name__)
    package = (getattr(function, "__module__", None) or "").partition(".")[0]
    if package == "pydantic":
        return next((check for mark, check in _PICKY.items() if mark in name), None)
    is_container = isinstance(function, type) and package in sys.stdlib_module_names and package != "builtins"
    return None if is_container else f"the validator {name.rpartition('<locals>.')[2]}"


def choices(core: Core) -> list[Core]:
    listed = core["choices"].values() if isinstance(core["choices"], dict) else core["choices"]
    return [choice[0] if isinstance(choice, tuple) else choice for choice in listed]


def bounded(core: Core, limits: dict[str, Any], resolve: Callable[[Core], Core]) -> Core | None:
    """A copy with the limits on the numbers or dates themselves, or None if it holds something else."""
    core = {name: value for name, value in resolve(core).items() if name != "ref"}
    if core["type"] in _ORDERED:
        return core | limits if limits.keys().isdisjoint(core) else None
    if core["type"] == "union":
        parts = [bounded(choice, limits, resolve) for choice in choices(core)]
        return None if None in parts else core | {"choices": parts}
    if core["type"] in ("nullable", "function-before", "function-after", "function-wrap"):
        inner = bounded(core["schema"], limits, resolve)
        return inner and core | {"schema": inner}
    return None


def alternatives(core: Core, resolve: Callable[[Core], Core]) -> Iterator[Core]:
    """The schemas of which a value meets one, without their wrappers."""
    core = resolve(core)
    if core["type"] in ("union", "tagged-union"):
        for choice in choices(core):
            yield from alternatives(choice, resolve)
    elif core["type"] in _WRAPPERS:
        yield from alternatives(core["schema"], resolve)
    elif core["type"] in ("json-or-python", "lax-or-strict") and not _has_own_json_schema(core):
        yield from alternatives(core.get("json_schema") or core["lax_schema"], resolve)
    else:
        yield core


def _has_own_json_schema(core: Core) -> bool:
    return bool(core.get("metadata", {}).get("pydantic_js_functions"))


def held_kinds(core: Core, resolve: Callable[[Core], Core], seen: set[int]) -> Iterator[Core]:
    """A value's alternatives, and those of the parts that go into its hash."""
    for kind in alternatives(core, resolve):
        if id(kind) in seen:
            continue
        seen.add(id(kind))
        yield kind
        parts = []
        if kind["type"] in ("tuple", "frozenset"):
            parts = kind.get("items_schema", {"type": "any"})
        elif kind["type"] in ("model", "dataclass") and _hashes_its_fields(kind["cls"]):
            parts = kind["schema"]
        elif kind["type"] in ("model-fields", "dataclass-args", "named-tuple"):
            parts = list(kind["fields"].values()) if isinstance(kind["fields"], dict) else kind["fields"]
        for part in parts if isinstance(parts, list) else [parts]:
            yield from held_kinds(part, resolve, seen)


def _hashes_its_fields(cls: type) -> bool:
    code = getattr(cls.__hash__, "__code__", None)
    return code is not None and (code.co_filename.startswith("<") or cls.__hash__.__module__.startswith("pydantic."))


def unhashable(kind: Core) -> str | None:
    if kind["type"] in ("model", "dataclass") and kind["cls"].__hash__ is None:
        return f"{kind['cls'].__name__}, which is not frozen"
    return f"a {kind['type'].removeprefix('typed-')}" if kind["type"] in _NEVER_HASHABLE else None


def reader(core: Core) -> Callable[[Any], bool]:
    """Tells whether Pydantic takes a JSON value. For schemas that run none of the caller's code."""
    validator = pydantic_core.SchemaValidator(core)

    def reads(document: Any) -> bool:
        try:
            validator.validate_json(json.dumps(document))
        except (ValueError, TypeError):
            return False
        return True

    return reads


def telling_name(member: Any) -> str | None:
    """An enum member's name, if the values of its enum say less than the names: numbers, or short codes."""
    return member.name if isinstance(member, Enum) and _has_mute_values(type(member)) else None


@functools.lru_cache(maxsize=16)
def _has_mute_values(kind: type[Enum]) -> bool:
    def is_mute(name: str, value: Any) -> bool:
        if not isinstance(value, str) or not any(map(str.isalpha, value)):
            return True
        return len(value) <= 3 and len(value) < len(name)

    return any(not isinstance(one.value, str) for one in kind) or all(is_mute(one.name, one.value) for one in kind)
