"""Turns the parts of a request that shape the answer into constraints.

A schema is always passed on as a JSON value. Only one given as a Path may refer to files, and no string from a
request is ever taken as a path or as a name in the library.
"""

import functools
import json
from dataclasses import dataclass
from typing import Any

import localgen
from localgen.server.errors import ApiError
from localgen.server.fields import Fields


@dataclass(frozen=True)
class Format:
    """A constraint, and the parameter to blame if the model's vocabulary cannot meet it."""

    constraint: localgen.Constraint[Any]
    param: str


def read_format(request: Fields) -> Format | None:
    """From `response_format`, or from llama.cpp's `grammar` and `json_schema`."""
    formats = [_response_format(request.child("response_format"))]
    if grammar := request.optional("grammar", str):
        formats.append(_format("grammar", grammar, "grammar"))
    if (schema := request.take("json_schema")) is not None:
        formats.append(schema_format(schema, "json_schema"))
    given = [item for item in formats if item]
    if len(given) > 1:
        raise ApiError(f"{given[0].param} and {given[1].param} cannot be used together", param=given[1].param)
    return given[0] if given else None


def schema_format(schema: object, param: str) -> Format:
    if not isinstance(schema, dict | bool):
        raise ApiError(f"{param} must hold a JSON Schema as an object", param=param, code="invalid_type")
    return _format("json_schema", json.dumps(schema), param)


def regex_format(pattern: str, param: str) -> Format:
    return _format("regex", pattern, param)


def constraint_refusal(error: localgen.LocalgenError, param: str) -> ApiError:
    return ApiError(f"{param} cannot be enforced: {error}", param=param, code="invalid_constraint")


def _response_format(fields: Fields) -> Format | None:
    kind = fields.one_of("type", "text", "json_object", "json_schema", "regex")
    found = None
    if kind == "regex":
        pattern = fields.optional("pattern", str)
        found = regex_format(fields.required("regex", str) if pattern is None else pattern, "response_format")
    elif kind in ("json_object", "json_schema"):
        schema = fields.take("schema")
        if schema is None and kind == "json_schema":
            schema = _wrapped_schema(fields.child("json_schema"))
        found = _format(kind, "", "response_format") if schema is None else schema_format(schema, "response_format")
    fields.finish()
    return found


def _wrapped_schema(wrapper: Fields) -> object:
    schema = wrapper.take("schema")
    if schema is None:
        raise wrapper.refusal("schema", "is required", "missing_required_parameter")
    description = wrapper.optional("description", str)
    wrapper.finish("name", "strict")
    if description and isinstance(schema, dict) and schema.get("description") != description:
        return {**schema, "description": f"{description} {schema.get('description', '')}".strip()}
    return schema


def _format(kind: str, source: str, param: str) -> Format:
    try:
        return Format(_constraint(kind, source), param)
    except localgen.LocalgenError as error:
        raise constraint_refusal(error, param) from error


@functools.lru_cache(maxsize=32)  # Apps send the same few constraints again and again, and a kept one keeps its masks.
def _constraint(kind: str, source: str) -> localgen.Constraint[Any]:
    if kind == "json_schema":
        return localgen.json_schema(json.loads(source))
    if kind == "json_object":
        return localgen.json_object()
    return localgen.regex(source) if kind == "regex" else localgen.grammar(source)
