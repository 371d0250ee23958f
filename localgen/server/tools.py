"""Reads a request's tools and `tool_choice` as options of `Model.stream`."""

import re
from typing import Any, TypeAlias

from localgen.server.fields import Fields
from localgen.server.formats import schema_format

Toolbox: TypeAlias = dict[str, Any]

MOST_TOOLS = 128
_NAME = re.compile(r"[\w.:-]{1,128}")


def read_tools(request: Fields) -> Toolbox | None:
    tools: dict[str, dict[str, Any]] = {}
    for entry in request.children("tools", MOST_TOOLS):
        tool = _tool(entry)
        if tools.setdefault(tool["name"], tool) is not tool:
            raise entry.refusal("function.name", f"repeats the name {tool['name']!r}")
    several = request.optional("parallel_tool_calls", bool) is not False
    mode, names = _tool_choice(request)
    for name in names or ():
        if name not in tools:
            raise request.refusal("tool_choice", f"names {name!r}, which is not in tools")
    if names is not None:
        tools = {name: tools[name] for name in names}
    if mode == "required" and not tools:
        raise request.refusal("tool_choice", "requires a tool call, but there are no tools")
    if mode == "none" or not tools:
        return None
    return {
        "tools": list(tools.values()),
        "tool_choice": "auto" if mode == "auto" else "required",
        "parallel_tool_calls": several and mode != "function",
    }


def _tool(entry: Fields) -> dict[str, Any]:
    entry.one_of("type", "function")
    function = entry.child("function")
    entry.finish("cache_control")
    name = function.required("name", str)
    if not _NAME.fullmatch(name):
        raise function.refusal("name", "must be 1 to 128 letters, digits, or the signs _ - . :")
    description = function.optional("description", str) or ""
    schema = function.optional("parameters", dict) or {}
    function.finish("strict")
    kinds = schema.get("type", "object")
    if "object" not in (kinds if isinstance(kinds, list) else [kinds]):
        raise function.refusal("parameters", "must describe an object")
    stated = {key: value for key, value in schema.items() if value or key not in ("properties", "required")}
    schema_format({**stated, "type": "object"}, function.place("parameters"))  # So that a refusal names its place.
    return {"name": name, "description": description, "parameters": schema}


def _tool_choice(request: Fields) -> tuple[str, list[str] | None]:
    """The mode ("none", "auto", "required" or "function"), and the names that it is limited to."""
    choice = request.take("tool_choice")
    if choice in (None, "none", "auto", "required"):
        return choice or "auto", None
    if not isinstance(choice, dict):
        raise request.refusal("tool_choice", 'must be "none", "auto", "required" or an object')
    fields = Fields(choice, "tool_choice")
    if fields.one_of("type", "function", "allowed_tools") == "allowed_tools":
        allowed = fields.child("allowed_tools")
        mode = allowed.one_of("mode", "auto", "required") or "auto"
        named = list(allowed.children("tools", MOST_TOOLS))
    else:
        mode, named = "function", [fields]
    names = [item.child("function").required("name", str) for item in named]
    fields.finish()
    return mode, names
