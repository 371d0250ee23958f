"""Reads the tools that a caller offers: typed Python functions, or descriptions in OpenAI's form."""

import functools
import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from localgen.constraints import Constraint, json_schema
from localgen.errors import ConstraintError, GenerationError
from localgen.prompting.describe import shown_schema
from localgen.tools.functions import Function

_NAME = re.compile(r"[\w.:-]{1,128}")
_NO_PARAMETERS = {"type": "object", "properties": {}, "additionalProperties": False}
_SILENT_ON_KEYS = {"type", "title", "description", "$schema", "required"}
_DEFINITIONS = ("$defs", "definitions")
_MOST_GROWTH = 3  # Of a schema whose references are written out.


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Constraint[Any]
    run: Callable[[str], Any] | None = None

    @property
    def listed_parameters(self) -> Constraint[Any]:
        """For a form that can only write listed keys. A bare `{"type": "object"}` usually stands for none."""
        schema = self.parameters.schema
        is_bare = isinstance(schema, dict) and _SILENT_ON_KEYS.issuperset(schema) and not schema.get("required")
        return _kept_schema(json.dumps(_NO_PARAMETERS)) if is_bare else self.parameters

    def for_template(self) -> dict[str, Any]:
        parameters = _written_out(shown_schema(self.parameters.schema))
        parameters.setdefault("properties", {})  # Templates take them for granted.
        if parameters.get("title"):  # A small model takes a class's name for an argument.
            del parameters["title"]
        described = {"name": self.name, "description": self.description, "parameters": parameters}
        return {"type": "function", "function": described}


def _written_out(schema: dict[str, Any]) -> dict[str, Any]:
    """With each definition in the place of its references, if it can be: many templates print no definitions."""
    targets = {f"#/{place}/{name}": each for place in _DEFINITIONS for name, each in schema.get(place, {}).items()}
    room = _MOST_GROWTH * len(json.dumps(schema, default=str))

    def copied(node: Any) -> Any:
        nonlocal room
        if isinstance(node, list):
            return list(map(copied, node))
        if not isinstance(node, dict):
            return node
        if not isinstance(node.get("$ref"), str):
            return {key: copied(value) for key, value in node.items()}
        target, beside = targets.get(node["$ref"]), {key: value for key, value in node.items() if key != "$ref"}
        room -= len(json.dumps(target, default=str))
        if room < 0 or not isinstance(target, dict) or {"properties", "required"} & target.keys() & beside.keys():
            raise LookupError
        return copied(target | beside)

    try:
        return dict(copied({key: value for key, value in schema.items() if key not in _DEFINITIONS}))
    except (LookupError, RecursionError):
        return schema


def read_tools(given: Any) -> dict[str, Tool]:
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        raise GenerationError(f"tools must be a list, not a {type(given).__name__}", option="tools")
    tools: dict[str, Tool] = {}
    for index, entry in enumerate(given):
        try:
            tool = _from_function(entry) if callable(entry) else _from_description(entry)
            if not _NAME.fullmatch(tool.name):
                raise GenerationError(
                    f"a name has 1 to 128 letters, digits, or the signs _ - . :, unlike {tool.name!r}"
                )
            if tools.setdefault(tool.name, tool) is not tool:
                raise GenerationError(f"an earlier tool is also named {tool.name!r}")
        except GenerationError as error:
            raise GenerationError(f"tools[{index}]: {error}", option="tools") from None
        except ConstraintError as error:
            error.args = (f"tools[{index}]: {error}",)
            raise
    return tools


def _from_function(given: Callable[..., Any]) -> Tool:
    function = Function(given)
    return Tool(function.name, function.description, function.parameters, function.run)


def _from_description(entry: Any) -> Tool:
    described = entry.get("function", entry) if isinstance(entry, Mapping) else None
    if not isinstance(described, Mapping) or not isinstance(described.get("name"), str):
        raise GenerationError('expected a function, or a dict with a "name", a "description" and "parameters"')
    if unknown := described.keys() - {"type", "name", "description", "parameters", "strict"}:
        raise GenerationError(f'{min(map(str, unknown))!r} is not known; the schema goes under "parameters"')
    schema = described.get("parameters") or _NO_PARAMETERS
    if not isinstance(schema, Mapping):
        raise GenerationError('"parameters" must be the JSON Schema of an object, as a dict')
    kinds = schema.get("type", "object")
    if "object" not in (kinds if isinstance(kinds, list) else [kinds]):
        raise GenerationError(f'"parameters" must be the JSON Schema of an object, but its "type" is {kinds!r:.40}')
    schema = {**schema, "type": "object"}
    for keyword, empty in (("properties", {}), ("required", [])):  # Go writes null for none, and PHP [].
        if keyword in schema and schema[keyword] in (None, []):
            schema[keyword] = empty
    try:
        parameters = _kept_schema(json.dumps(schema, ensure_ascii=False, allow_nan=False))
    except (TypeError, ValueError, RecursionError):  # `json_schema` reads more than plain JSON, and names any fault.
        parameters = json_schema(schema)
    return Tool(described["name"], str(described.get("description") or ""), parameters)


@functools.lru_cache(maxsize=256)
def _kept_schema(text: str) -> Constraint[Any]:
    return json_schema(json.loads(text))
