"""Turns the parts of a request that shape the answer into constraints.

A schema is always passed on as a JSON value. Only one given as a Path may refer to files, and no string from a
request is ever taken as a path or as a name in the library.
"""

import functools
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field

import localgen
from localgen.server.bodies import Body
from localgen.server.errors import ApiError, refusal

_Maker = Callable[..., localgen.Constraint[Any]]


@dataclass(frozen=True)
class Format:
    """A constraint, and the parameter to blame if the model's vocabulary cannot meet it."""

    constraint: localgen.Constraint[Any]
    param: str


class _NamedSchema(Body):
    ignored = ("name", "strict")
    content: Any = Field(alias="schema")
    description: str = ""

    def described(self) -> object:
        """The wrapper's description goes into the schema, where the model is shown it."""
        schema = _schema(self.content, "response_format")
        if self.description and isinstance(schema, dict) and schema.get("description") != self.description:
            return {**schema, "description": f"{self.description} {schema.get('description', '')}".strip()}
        return schema


class _ResponseFormat(Body):
    type: Literal["text", "json_object", "json_schema", "regex"] = "text"
    regex: str | None = None
    pattern: str | None = None
    content: Any = Field(default=None, alias="schema")
    json_schema: _NamedSchema | None = None

    def format(self, spelling: Mapping[str, str]) -> Format | None:
        """The library reads it. This refuses what that would pass over, and names the field at fault."""
        given = {name: value for name, value in self if value is not None and name != "type"}
        takes = {"regex": ("regex", "pattern"), "json_object": ("content",), "json_schema": ("json_schema", "content")}
        taken = next((name for name in takes.get(self.type, ()) if name in given), None)
        for name in given.keys() - {taken}:
            place = f"response_format.{name.replace('content', 'schema')}"
            raise refusal(place, f"does not go with the rest of this {self.type} format", "unsupported_parameter")
        if taken is None and self.type in ("regex", "json_schema"):
            raise refusal(f"response_format.{self.type}", "is required", "missing_required_parameter")
        if self.type == "regex":
            return _format(localgen.regex, self.pattern if self.regex is None else self.regex, "response_format")
        wanted: dict[str, Any] = {"type": self.type}
        if self.json_schema:
            wanted["json_schema"] = {"schema": self.json_schema.described()}
        elif taken:
            wanted["schema"] = _schema(self.content, "response_format")
        return None if self.type == "text" else schema_format(wanted, "response_format", **spelling)


class FormatFields(Body):
    """`response_format`, or llama.cpp's `grammar` and `json_schema`."""

    response_format: _ResponseFormat = _ResponseFormat()
    grammar: str = ""
    json_schema: Any = None
    whitespace: Literal["inline", "indent", "compact", "flexible"] | None = None
    key_order: Literal["schema", "any"] | None = None

    def format(self, usual_spelling: Mapping[str, str]) -> Format | None:
        spelling = {name: getattr(self, name) or usual for name, usual in usual_spelling.items()}
        formats = [self.response_format.format(spelling)]
        if self.grammar:
            formats.append(_format(localgen.grammar, self.grammar, "grammar"))
        if self.json_schema is not None:
            formats.append(schema_format(self.json_schema, "json_schema", **spelling))
        given = [item for item in formats if item]
        if len(given) > 1:
            raise ApiError(f"{given[0].param} and {given[1].param} cannot be used together", param=given[1].param)
        return given[0] if given else None


def schema_format(schema: object, param: str, **spelling: str) -> Format:
    return _format(localgen.json_schema, _schema(schema, param), param, **spelling)


def constraint_refusal(error: localgen.LocalgenError, param: str) -> ApiError:
    return ApiError(f"{param} cannot be enforced: {error}", param=param, code="invalid_constraint")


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
