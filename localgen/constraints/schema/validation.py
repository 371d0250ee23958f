"""A validator from jsonschema that reads a schema as its constraint does, to find words for a refusal."""

import json
import reprlib
from collections.abc import Callable, Hashable, Iterator
from decimal import Decimal
from typing import Any

from localgen.constraints.schema.read import keywords
from localgen.kernel import spend_freely

Accepts = Callable[[str, str], bool]
"""Whether a schema accepts a value, both given as JSON."""

_UNEVALUATED = ("unevaluatedProperties", "unevaluatedItems")


def make_validator(resolved: Any, accepts: Accepts, *, formats: bool, has_references: bool) -> Any:
    """`resolved` is a constraint's `resolved_schema`."""
    from jsonschema import Draft4Validator, Draft202012Validator, ValidationError, validators
    from jsonschema_specifications import REGISTRY

    base: Any = validators.validator_for(resolved or {}, default=Draft202012Validator)
    usual, oldest = base.VALIDATORS, Draft4Validator.VALIDATORS

    def follow(validator: Any, target: Any, instance: Any, schema: Any) -> Any:
        return () if isinstance(target, str) else validator.descend(instance, _without_dialect(target))

    def typed(validator: Any, wanted: Any, instance: Any, schema: Any) -> Any:
        spend_freely(300)
        is_excused = instance is None and schema.get("nullable") is True
        return () if is_excused else usual["type"](validator, wanted, instance, schema)

    def exactly(keyword: str) -> Any:
        def check(validator: Any, wanted: Any, instance: Any, schema: Any) -> Iterator[ValidationError]:
            alone = {name: schema[name] for name in (keyword, keywords.ENGINE) if name in schema}
            if isinstance(instance, str | int | float) and not accepts(json.dumps(alone), _spelled(instance)):
                yield ValidationError(f"{instance!r} does not fit the {keyword} {wanted!r}")

        return check

    def unique(validator: Any, wanted: Any, instance: Any, schema: Any) -> Iterator[ValidationError]:
        if wanted and isinstance(instance, list) and len(set(map(_comparable, instance))) < len(instance):
            yield ValidationError(f"{instance!r} has non-unique elements")

    enums: dict[int, set[Hashable]] = {}  # By the id of a list that `resolved` keeps alive.

    def listed(validator: Any, wanted: Any, instance: Any, schema: Any) -> Iterator[ValidationError]:
        if id(wanted) not in enums:
            enums[id(wanted)] = set(map(_comparable, wanted))
        if _comparable(instance) not in enums[id(wanted)]:
            yield ValidationError(f"{instance!r} is not one of {reprlib.repr(wanted)}")

    def items(validator: Any, wanted: Any, instance: Any, schema: Any) -> Any:
        return (oldest if isinstance(wanted, list) else usual)["items"](validator, wanted, instance, schema)

    def bound(keyword: str, flag: str) -> dict[str, Any]:
        def inclusive(validator: Any, wanted: Any, instance: Any, schema: Any) -> Any:
            return (oldest if schema.get(flag) is True else usual)[keyword](validator, wanted, instance, schema)

        def exclusive(validator: Any, wanted: Any, instance: Any, schema: Any) -> Any:
            return () if isinstance(wanted, bool) else usual[flag](validator, wanted, instance, schema)

        return {keyword: inclusive, flag: exclusive}

    # jsonschema divides floats, reads patterns as Python's, checks few formats, and compares values pair by pair.
    own = {keyword: exactly(keyword) for keyword in ("multipleOf", "pattern", *["format"] * formats)}
    own |= {"$ref": follow, "type": typed, "uniqueItems": unique, "enum": listed}
    if not (isinstance(resolved, dict) and "$schema" in resolved):  # Then the older keywords hold too.
        own |= {"items": items, **bound("minimum", "exclusiveMinimum"), **bound("maximum", "exclusiveMaximum")}
        own |= {keyword: oldest[keyword] for keyword in ("additionalItems", "dependencies")}
    if has_references:  # It cannot see through resolved references to what was evaluated.
        own |= dict.fromkeys(_UNEVALUATED, lambda *_: ())
    extend: Any = validators.extend
    return extend(base, own)(_without_dialect(resolved), registry=REGISTRY)  # The default registry downloads.


def _without_dialect(schema: Any) -> Any:
    """On meeting $schema, jsonschema would go back to its own validator."""
    return {name: value for name, value in schema.items() if name != "$schema"} if isinstance(schema, dict) else schema


def _comparable(value: Any) -> Hashable:
    spend_freely(20)
    if isinstance(value, dict):
        return frozenset(zip(value, map(_comparable, value.values()), strict=True))
    if isinstance(value, list):
        return tuple(map(_comparable, value))
    return (bool, value) if isinstance(value, bool) else value


def _spelled(value: str | float) -> str:
    return f"{Decimal(repr(value)):f}" if isinstance(value, float) else json.dumps(value, ensure_ascii=False)
