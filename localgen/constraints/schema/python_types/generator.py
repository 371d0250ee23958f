"""Schemas for containers, classes and validators, with what Pydantic checks but leaves out of its own."""

import json
import math
from collections.abc import Callable
from typing import Any

import pydantic
import pydantic_core

from localgen.constraints.schema.python_types import aliases, ranges, texts
from localgen.constraints.schema.python_types import core as cores
from localgen.constraints.schema.python_types.core import Core
from localgen.constraints.schema.python_types.scalars import Scalars, Schema, checked
from localgen.constraints.schema.read import keywords

_SCALAR = {"type": ["string", "number", "boolean", "null"]}
_ONE_SPELLING = ("str", "int", "bool", "enum", "literal", "date", "none")
_LARGEST_KEY = 10**18 - 1
_LENGTHS = {"min_length": "min", "max_length": "max"}
_KEY_TEXTS = {"float": r"-?\d{1,15}(?:\.\d{1,15})?", "decimal": texts.DECIMAL, "bool": "(?:true|false)"}


class Generator(Scalars):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._cores: dict[str, Core] = {}
        self._places: dict[int, str] = {}
        self._class = ""

    def _resolve(self, core: Core) -> Core:
        return self._resolve(self._cores[core["schema_ref"]]) if core["type"] == "definition-ref" else core

    def definitions_schema(self, schema: Any) -> Schema:
        self._cores |= {core["ref"]: core for core in schema["definitions"]}
        return super().definitions_schema(schema)

    def generate_inner(self, schema: Any) -> Schema:
        outer = self.place, self._class, self.converted
        self.converted |= schema["type"] in ("function-before", "function-wrap")
        if schema["type"] in ("model", "dataclass", "typed-dict") and "cls" in schema:
            self.place = self._class = schema["cls"].__name__
        self.place = self._places.get(id(schema), self.place)
        try:
            result = super().generate_inner(schema)
            name = self.json_to_defs_refs.get(result.get("$ref", "")) if "ref" in schema else None
            if name not in self.definitions:
                return self._completed(result, schema)
            self.definitions[name] = self._completed(self.definitions[name], schema)
            return result
        finally:
            self.place, self._class, self.converted = outer

    def _completed(self, result: Schema, core: Core) -> Schema:
        """Some types bring a schema of their own, so this looks at each after Pydantic has had its say."""
        kind = core["type"]
        if kind.startswith("function-"):
            if check := cores.unenforced_check(core):
                self.warn_unenforced(check)
            result = self._decodable(result, cores.function_of(core))
            result = {name: value for name, value in result.items() if name not in cores.late_limits(core)}
        elif core.get("custom_init") or core.get("post_init") not in (None, False, "init_private_attributes"):
            if _has_own_initializer(core):
                self.warn_unenforced("its initializer")
        elif kind == "json":
            self.warn_unenforced("JSON inside a string")
        elif kind in ("is-subclass", "is-instance") and not result:
            raise self.refusal("JSON has no way to write a class or its instance")
        elif core.get("custom_error_type") == "is_hashable":
            result = result | _SCALAR
        elif kind in ("dict", "ordered-dict", "counter", "frozendict"):
            result = self._with_keys(result, core)
        name = result.get("format")
        if isinstance(name, str) and kind not in ("str", "default", "nullable") and not kind.endswith("field"):
            if meaning := texts.of_format(name):
                return checked(result, meaning)
            if meaning is None and not self.style.formats and name not in ("binary", "password", "path"):
                self.warn_unenforced(f"with formats=False, the format {name!r}")
        return result

    def _decodable(self, result: Schema, function: Any) -> Schema:
        owner = getattr(function, "__self__", None)
        if owner is pydantic.ByteSize:
            return checked(result, texts.whole(texts.BYTE_SIZE))
        if isinstance(owner, pydantic.EncodedStr | pydantic.EncodedBytes):
            alphabets = {pydantic.Base64Encoder: "+/", pydantic.types.Base64UrlEncoder: "-_"}
            if last_two := alphabets.get(owner.encoder):
                ascii_only = isinstance(owner, pydantic.EncodedStr)
                return checked(result, texts.whole(texts.base64(last_two, ascii_only=ascii_only)))
            self.warn_unenforced(f"the encoding {owner.encoder.__name__}")
        return result

    def function_after_schema(self, schema: Any) -> Schema:
        limits = cores.late_limits(schema)
        if limits and limits.keys() <= _LENGTHS.keys():
            result = super().function_after_schema(schema)
            if result.get("format") not in (None, "password"):
                self.warn_unenforced("the length of the parsed value")
            nouns = ("Length", "Items", "Properties")
            return checked(result, {_LENGTHS[name] + noun: size for name, size in limits.items() for noun in nouns})
        if limits and limits.keys() <= {*cores.BOUNDS, "max_digits", "decimal_places"}:
            if inner := cores.bounded(schema["schema"], limits, self._resolve):
                return self.generate_inner(inner)
            self.warn_unenforced(" and ".join(f"{name}={bound}" for name, bound in limits.items()))
        return super().function_after_schema(schema)

    def chain_schema(self, schema: Any) -> Schema:
        """Later steps hold the patterns that were written after a validator."""
        result = super().chain_schema(schema)
        for step in schema["steps"][1:]:
            if step.get("schema", step)["type"] == "str":
                limits = self.generate_inner(step.get("schema", step))
                result = checked(result, {name: value for name, value in limits.items() if name != "type"})
            elif step["type"] != "is-instance":
                self.warn_unenforced("a later step of its validation")
        return result

    def default_schema(self, schema: Any) -> Schema:
        result = super().default_schema(schema)
        if isinstance(result.get("default"), float) and not math.isfinite(result["default"]):
            del result["default"]  # JSON has no way to write it.
        return result

    def tagged_union_schema(self, schema: Any) -> Schema:
        result, tag = super().tagged_union_schema(schema), schema["discriminator"]
        if callable(tag):
            self.warn_unenforced(f"the discriminator {getattr(tag, '__name__', 'function')}")
            return result
        name = result.get("discriminator", {}).get("propertyName") or aliases.paths({"validation_alias": tag})[-1][0]
        return checked(result, {"required": [name]})  # Even where every tag has a default.

    def set_schema(self, schema: Any) -> Schema:
        return self._of_hashables(super().set_schema(schema), schema)

    def frozenset_schema(self, schema: Any) -> Schema:
        return self._of_hashables(super().frozenset_schema(schema), schema)

    def _of_hashables(self, result: Schema, schema: Core) -> Schema:
        items = schema.get("items_schema", {"type": "any"})
        kinds = list(cores.held_kinds(items, self._resolve, set()))
        if what := next(filter(None, map(cores.unhashable, kinds)), None):
            raise self.refusal(f"a set cannot hold {what}; use a list, or make it and its parts hashable")
        outermost = [id(kind) for kind in cores.alternatives(items, self._resolve)]
        for kind in kinds:
            if kind["type"] == "any" and id(kind) in outermost:
                result = checked(result, {"items": _SCALAR})
            elif kind["type"] == "any":
                self.warn_unenforced("that the Any in each item is hashable")
        self._check_distinct(schema, kinds)
        return result

    def _check_distinct(self, schema: Core, kinds: list[Core]) -> None:
        plain = len(kinds) == 1 and kinds[0]["type"] in _ONE_SPELLING
        changed = plain and any(
            kinds[0].get(name, self.setting(f"str_{name}")) for name in ("strip_whitespace", "to_lower", "to_upper")
        )
        if schema.get("min_length", 0) > 1 and (changed or not plain):
            self.warn_unenforced("min_length, which counts two spellings of one value once,")

    def _with_keys(self, result: Schema, core: Core) -> Schema:
        """JSON's keys are strings, which Pydantic parses into the type of the key."""
        keys = core.get("keys_schema", {"type": "any"})
        kinds = list(cores.alternatives(keys, self._resolve))
        self._check_distinct(core, kinds)
        if patterned := result.pop("patternProperties", None):  # That leaves every other key free.
            result["additionalProperties"] = next(iter(patterned.values()))
        result.pop("propertyNames", None)
        ways = [way for kind in kinds if (way := self._key(kind)) is not None]
        if not ways:
            reason = "JSON's keys are strings, and Pydantic reads none as a key of this dict, so it can only be {}"
            self.warn(f"{reason}; use an IntEnum, an int or a Literal of strings as the key, or a list of pairs")
            return result | {"maxProperties": 0}
        if {"type": "string"} in ways:
            return result
        return result | {"propertyNames": ways[0] if len(ways) == 1 else {"anyOf": ways}}

    def _key(self, core: Core) -> Schema | None:
        kind = core["type"]
        if kind == "any":
            return {"type": "string"}
        if kind in ("enum", "literal"):
            return self._listed_key(core)
        if kind in ("int", *_KEY_TEXTS):
            return self._number_key(core)
        if kind.startswith("function-") and (inner := core.get("schema", {})).get("type") in ("int", *_KEY_TEXTS):
            self.warn_unenforced(cores.unenforced_check(core) or "the limit on its keys")
            return self._number_key(inner)
        schema = self.generate_inner(core)
        texts_only = [way for way in schema.get("anyOf", [schema]) if way.get("type") == "string"]
        return texts_only[0] if texts_only else None if schema else {"type": "string"}

    def _listed_key(self, core: Core) -> Schema | None:
        reads = cores.reader({"type": "dict", "keys_schema": core})
        keys = {}
        for member in core.get("members") or core["expected"]:
            value = pydantic_core.to_jsonable_python(member)
            if reads({(key := value if isinstance(value, str) else json.dumps(value)): None}):
                keys[key] = cores.telling_name(member)
        names = {keywords.NAMES: list(keys.values())} if any(keys.values()) else {}
        return {"enum": list(keys), **names} if keys else None

    def _number_key(self, core: Core) -> Schema | None:
        limits = {name for name in (*cores.BOUNDS, "max_digits", "decimal_places") if name in core}
        if core["type"] == "int":
            low = max(math.ceil(core.get("ge", -_LARGEST_KEY)), math.floor(core.get("gt", -_LARGEST_KEY)) + 1)
            high = min(math.floor(core.get("le", _LARGEST_KEY)), math.ceil(core.get("lt", _LARGEST_KEY)) - 1)
            pattern, limits = ranges.integers(low, high), limits & {"multiple_of"}
        else:
            pattern = _KEY_TEXTS[core["type"]]
        if limits:
            self.warn_unenforced(f"{' and '.join(sorted(limits))} on a key")
        shape = {"int": "integer", "bool": "true or false"}.get(core["type"], "number")
        return checked({"type": "string", keywords.SHAPE: shape}, texts.whole(pattern))

    def model_fields_schema(self, schema: Any) -> Schema:
        return self._with_fields(super().model_fields_schema, schema, schema["fields"])

    def typed_dict_schema(self, schema: Any) -> Schema:
        return self._with_fields(super().typed_dict_schema, schema, schema["fields"])

    def dataclass_args_schema(self, schema: Any) -> Schema:
        fields = {field["name"]: field for field in schema["fields"]}
        return self._with_fields(super().dataclass_args_schema, schema, fields)

    def _with_fields(self, generate: Callable[[Any], Schema], schema: Core, fields: dict[str, Core]) -> Schema:
        self._places |= {id(field): f"{self._class}.{name}" for name, field in fields.items()}
        result = generate(schema)
        by_name = self.setting("populate_by_name") or self.setting("validate_by_name")
        also_read = set()
        for name, field in fields.items():
            paths = aliases.paths(field)
            if field.get("init") is False:
                result["properties"].pop(name, None)
                result["required"] = [other for other in result.get("required", ()) if other != name]
                also_read.add(name)
            elif paths and name in result["properties"] and not by_name and all(len(path) > 1 for path in paths):
                aliases.move(result, name, paths[0])
            also_read |= {str(path[0]) for path in paths} | ({name} if by_name else set())
        is_open = self.style.extra_keys or self.setting("extra") == "allow"
        if is_open and (unwanted := sorted(also_read - result["properties"].keys())):
            return checked(result, {"propertyNames": {"not": {"enum": unwanted}}})  # Or they would be read unchecked.
        return result


def _has_own_initializer(core: Core) -> bool:
    """Private attributes give a model a `model_post_init` of Pydantic's."""
    hook = getattr(core["cls"], "model_post_init", None)
    return bool(core.get("custom_init")) or hook is None or not hook.__module__.startswith("pydantic.")
