"""Reads the tools that a caller offers: typed Python functions, or descriptions in OpenAI's form."""

import copy
import dataclasses
import functools
import inspect
import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from localgen.constraints import Constraint, json_schema
from localgen.errors import ConstraintError, GenerationError
from localgen.prompting.describe import shown_schema

_NAME = re.compile(r"[\w.:-]{1,64}")
_NO_PARAMETERS = {"type": "object", "properties": {}, "additionalProperties": False}


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Constraint[Any]
    function: Callable[..., Any] | None = None

    def for_template(self) -> dict[str, Any]:
        parameters = shown_schema(self.parameters.schema)
        if parameters.get("title"):  # A small model takes a class's name for an argument.
            del parameters["title"]
        described = {"name": self.name, "description": self.description, "parameters": parameters}
        return {"type": "function", "function": described}

    def run(self, arguments: str) -> Any:
        assert self.function is not None
        return self.function(**vars(self.parameters.parse(arguments)))


def read_tools(given: Any) -> dict[str, Tool]:
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        raise GenerationError(f"tools must be a list, not a {type(given).__name__}", option="tools")
    tools: dict[str, Tool] = {}
    for index, entry in enumerate(given):
        try:
            tool = _from_function(entry) if callable(entry) else _from_description(entry)
            if not _NAME.fullmatch(tool.name):
                raise GenerationError(f"a name has 1 to 64 letters, digits, or the signs _ - . :, unlike {tool.name!r}")
            if tools.setdefault(tool.name, tool) is not tool:
                raise GenerationError(f"an earlier tool is also named {tool.name!r}")
        except GenerationError as error:
            raise GenerationError(f"tools[{index}]: {error}", option="tools") from None
        except ConstraintError as error:
            error.args = (f"tools[{index}]: {error}",)
            raise
    return tools


def _from_function(function: Callable[..., Any]) -> Tool:
    original = function.func if isinstance(function, functools.partial) else function
    name = getattr(original, "__name__", type(original).__name__)
    fixed = function.keywords if isinstance(function, functools.partial) else {}
    try:
        parameters = inspect.signature(function, eval_str=True).parameters
    except (NameError, ValueError) as error:
        raise GenerationError(f"the signature of {name} cannot be read: {error}") from None
    fields = [_field(name, parameter) for parameter in parameters.values() if parameter.name not in fixed]
    arguments = dataclasses.make_dataclass(name, fields, kw_only=True)
    arguments.__doc__ = None
    return Tool(name, inspect.getdoc(original) or "", json_schema(arguments), function)


def _field(function: str, parameter: inspect.Parameter) -> tuple[str, Any, Any]:
    if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
        raise GenerationError(f"arguments are passed by name, which the parameter {parameter} of {function} cannot be")
    if parameter.annotation is parameter.empty:
        raise GenerationError(f"the parameter {parameter.name} of {function} needs a type annotation")
    if parameter.default is parameter.empty:
        field = dataclasses.field()
    elif type(parameter.default).__hash__ is None:  # A dataclass refuses a mutable default.
        field = dataclasses.field(default_factory=functools.partial(copy.copy, parameter.default))
    else:
        field = dataclasses.field(default=parameter.default)
    return parameter.name, parameter.annotation, field


def _from_description(entry: Any) -> Tool:
    described = entry.get("function", entry) if isinstance(entry, Mapping) else None
    if not isinstance(described, Mapping) or not isinstance(described.get("name"), str):
        raise GenerationError('expected a function, or a dict with a "name", a "description" and "parameters"')
    if unknown := described.keys() - {"type", "name", "description", "parameters", "strict"}:
        raise GenerationError(f'{min(map(str, unknown))!r} is not known; the schema goes under "parameters"')
    schema = described.get("parameters") or _NO_PARAMETERS
    kinds = schema.get("type", "object") if isinstance(schema, Mapping) else None
    if "object" not in (kinds if isinstance(kinds, list) else [kinds]):
        raise GenerationError('"parameters" must be the JSON Schema of an object, as a dict')
    schema = {**schema, "type": "object"}
    try:
        parameters = _kept_schema(json.dumps(schema, ensure_ascii=False, allow_nan=False))
    except (TypeError, ValueError, RecursionError):  # `json_schema` reads more than plain JSON, and names any fault.
        parameters = json_schema(schema)
    return Tool(described["name"], str(described.get("description") or ""), parameters)


@functools.lru_cache(maxsize=256)
def _kept_schema(text: str) -> Constraint[Any]:
    return json_schema(json.loads(text))
