"""Turns the parts of a request that shape the answer into constraints.

A schema is always passed on as a JSON value. Only one given as a Path may refer to files, and no string from a
request is ever taken as a path or as a name in the library.
"""

import functools
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import localgen
from localgen.server.errors import ApiError
from localgen.server.fields import Fields

_Maker = Callable[..., localgen.Constraint[Any]]
_SPELLINGS = {"whitespace": ("inline", "indent", "compact", "flexible"), "key_order": ("schema", "any")}


@dataclass(frozen=True)
class Format:
    """A constraint, and the parameter to blame if the model's vocabulary cannot meet it."""

    constraint: localgen.Constraint[Any]
    param: str


def read_format(request: Fields, usual_spelling: Mapping[str, str]) -> Format | None:
    """From `response_format`, or from llama.cpp's `grammar` and `json_schema`."""
    spelling = {name: request.one_of(name, *allowed) or usual_spelling[name] for name, allowed in _SPELLINGS.items()}
    formats = [_response_format(request.child("response_format"), spelling)]
    if grammar := request.optional("grammar", str):
        formats.append(_format(localgen.grammar, grammar, "grammar"))
    if (schema := request.take("json_schema")) is not None:
        formats.append(schema_format(schema, "json_schema", **spelling))
    given = [item for item in formats if item]
    if len(given) > 1:
        raise ApiError(f"{given[0].param} and {given[1].param} cannot be used together", param=given[1].param)
    return given[0] if given else None


def schema_format(schema: object, param: str, **spelling: str) -> Format:
    return _format(localgen.json_schema, _schema(schema, param), param, **spelling)


def constraint_refusal(error: localgen.LocalgenError, param: str) -> ApiError:
    return ApiError(f"{param} cannot be enforced: {error}", param=param, code="invalid_constraint")


def _response_format(fields: Fields, spelling: Mapping[str, str]) -> Format | None:
    """The library reads it. This refuses what that would pass over, and names the field at fault."""
    kind = fields.one_of("type", "text", "json_object", "json_schema", "regex")
    wanted = {"type": kind}
    if kind == "regex":
        name = "pattern" if "pattern" in fields else "regex"
        wanted[name] = fields.required(name, str)
    elif kind in ("json_object", "json_schema") and "schema" in fields:
        wanted["schema"] = _schema(fields.take("schema"), "response_format")
    elif kind == "json_schema":
        wanted["json_schema"] = _described(fields.child("json_schema"))
    fields.finish()
    if kind == "regex":
        return _format(localgen.response_format, wanted, "response_format")
    return None if kind in (None, "text") else schema_format(wanted, "response_format", **spelling)


def _described(wrapper: Fields) -> dict[str, object]:
    """The wrapper's description goes into the schema, where the model is shown it."""
    if "schema" not in wrapper:
        raise wrapper.refusal("schema", "is required", "missing_required_parameter")
    schema = _schema(wrapper.take("schema"), "response_format")
    description = wrapper.optional("description", str)
    wrapper.finish("name", "strict")
    if description and isinstance(schema, dict) and schema.get("description") != description:
        schema = {**schema, "description": f"{description} {schema.get('description', '')}".strip()}
    return {"schema": schema}


def _schema(value: object, param: str) -> dict[str, Any] | bool:
    if not isinstance(value, dict | bool):
        raise ApiError(f"{param} must hold a JSON Schema as an object", param=param, code="invalid_type")
    return value


def _format(make: _Maker, argument: object, param: str, **options: str) -> Format:
    try:
        return Format(_constraint(make, json.dumps(argument, ensure_ascii=False), **options), param)
    except localgen.LocalgenError as error:
        raise constraint_refusal(error, param) from error


@functools.lru_cache(maxsize=32)  # Apps send the same few constraints again and again, and a kept one keeps its masks.
def _constraint(make: _Maker, argument: str, **options: str) -> localgen.Constraint[Any]:
    return make(json.loads(argument), **options)
