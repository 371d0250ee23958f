"""Pydantic models, dataclasses and TypedDicts as schemas, and their instances from JSON."""

import math
import typing
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

import pydantic
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from localgen.constraints.schema.typed_dicts import readable_by_pydantic
from localgen.errors import ConstraintError, GenerationError

_DECIMAL_BOUNDS = {
    "ge": "minimum",
    "le": "maximum",
    "gt": "exclusiveMinimum",
    "lt": "exclusiveMaximum",
    "multiple_of": "multipleOf",
}
_KEY_PATTERNS = {"int": r"^(0|-?[1-9]\d{0,17})$", "float": r"^-?\d{1,15}(\.\d{1,15})?$", "bool": "^(true|false)$"}
_OWN_FORMATS: dict[str, JsonSchemaValue] = {"ipvanyaddress": {"anyOf": [{"format": "ipv4"}, {"format": "ipv6"}]}}


class PythonType:
    def __init__(self, wanted: Any) -> None:
        self._wanted = wanted
        self._name = getattr(wanted, "__name__", repr(wanted))
        if not isinstance(wanted, type) and typing.get_origin(wanted) is None:
            raise ConstraintError(f"expected a schema or a class, not an instance of {type(wanted).__name__}")
        with self._explained():
            self._adapter: pydantic.TypeAdapter[Any] = pydantic.TypeAdapter(readable_by_pydantic(wanted))

    def __reduce__(self) -> tuple[Any, ...]:
        return PythonType, (self._wanted,)

    def schema(self) -> dict[str, Any]:
        with self._explained():
            return self._adapter.json_schema(schema_generator=_Stricter)

    def __call__(self, text: str) -> Any:
        try:
            return self._adapter.validate_json(text)
        except RecursionError:
            raise GenerationError(f"a validator of {self._name} recursed too deeply on {text}", text=text) from None
        except Exception as error:  # Validators are the caller's code, and may raise anything.
            raise GenerationError(f"{self._name} refused the output {text}: {error}", text=text) from error

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (pydantic.PydanticUserError, NameError, TypeError) as error:
            raise ConstraintError(f"{self._name} has no JSON Schema: {error}") from None


class _Stricter(GenerateJsonSchema):
    """Adds what Pydantic checks but leaves out of its schemas."""

    def datetime_schema(self, schema: core_schema.DatetimeSchema) -> JsonSchemaValue:
        local = {"format": "date-time-local"} if schema.get("tz_constraint") == "naive" else {}
        return super().datetime_schema(schema) | local

    def decimal_schema(self, schema: core_schema.DecimalSchema) -> JsonSchemaValue:
        number: dict[str, Any] = {"type": "number"}
        number |= {new: schema.get(old) for old, new in _DECIMAL_BOUNDS.items() if old in schema}
        digits, places = schema.get("max_digits"), schema.get("decimal_places")
        if places is not None:
            number["allOf"] = [{"multipleOf": Decimal(1).scaleb(-places)}]
        if digits is not None:  # Without decimal_places, a choice of how many digits follow the point.
            number["anyOf"] = [
                {
                    "multipleOf": Decimal(1).scaleb(-n),
                    "exclusiveMinimum": -(top := 10 ** (digits - n)),
                    "exclusiveMaximum": top,
                }
                for n in (range(digits + 1) if places is None else [places])
            ]
        text = {"type": "string", "pattern": r"^-?\d{1,20}(\.\d{1,20})?$"}
        return number if len(number) > 1 else {"anyOf": [number, text]}  # Bounds do not reach into a string.

    def timedelta_schema(self, schema: core_schema.TimedeltaSchema) -> JsonSchemaValue:
        return super().timedelta_schema(schema) | {"pattern": r"^(?!.*\d{6})"}

    def url_schema(self, schema: core_schema.UrlSchema) -> JsonSchemaValue:
        schemes = "|".join(scheme.replace("+", r"\+") for scheme in schema.get("allowed_schemes") or ["[a-z]+"])
        host = r"([a-z0-9]+(-[a-z0-9]+)*\.)*[a-z][a-z0-9]*(-[a-z0-9]+)*"
        return super().url_schema(schema) | {"pattern": rf"^({schemes})://{host}(:[1-5]?\d{{1,4}})?([/?#].*)?$"}

    def dict_schema(self, schema: core_schema.DictSchema) -> JsonSchemaValue:
        result = super().dict_schema(schema)
        if pattern := _KEY_PATTERNS.get(schema.get("keys_schema", {"type": ""})["type"]):
            result["propertyNames"] = {"pattern": pattern}
        return result

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        result = super().default_schema(schema)
        if isinstance(result.get("default"), float) and not math.isfinite(result["default"]):
            del result["default"]  # JSON has no way to write it.
        return result

    def generate_inner(self, schema: Any) -> JsonSchemaValue:
        result = super().generate_inner(schema)
        name = result.get("format")
        return result | _OWN_FORMATS.get(name, {}) if isinstance(name, str) else result
