"""Reads a request's tools and `tool_choice` as options of `Model.stream`."""

from typing import Any, Literal, TypeAlias

from pydantic import Field

from localgen.server.answer_formats import schema_format
from localgen.server.bodies import Body
from localgen.server.errors import refusal

Toolbox: TypeAlias = dict[str, Any]

MOST_TOOLS = 128


class _Function(Body):
    ignored = ("strict", "output_schema")
    name: str = Field(pattern=r"^[\w.:-]{1,128}$")
    description: str = ""
    parameters: dict[str, Any] = {}


class _Tool(Body):
    ignored = ("cache_control",)
    type: Literal["function"] = "function"
    function: _Function


class _Name(Body, extra="ignore"):
    name: str


class _NamedTool(Body, extra="ignore"):
    function: _Name


class _Allowed(Body, extra="ignore"):
    mode: Literal["auto", "required"] = "auto"
    tools: list[_NamedTool] = Field(default=[], max_length=MOST_TOOLS)


class _ToolChoice(Body):
    type: Literal["function", "allowed_tools"] = "function"
    function: Any = None
    allowed_tools: _Allowed = _Allowed()


class ToolFields(Body):
    tools: list[_Tool] = Field([], max_length=MOST_TOOLS)
    tool_choice: Any = "auto"
    parallel_tool_calls: bool = True

    def toolbox(self) -> Toolbox | None:
        tools: dict[str, dict[str, Any]] = {}
        for index, tool in enumerate(self.tools):
            place, schema = f"tools[{index}].function", tool.function.parameters
            if tool.function.name in tools:
                raise refusal(f"{place}.name", f"repeats the name {tool.function.name!r}")
            kinds = schema.get("type", "object")
            if "object" not in (kinds if isinstance(kinds, list) else [kinds]):
                raise refusal(f"{place}.parameters", "must describe an object")
            stated = {key: value for key, value in schema.items() if value or key not in ("properties", "required")}
            schema_format({**stated, "type": "object"}, f"{place}.parameters")  # So that a refusal names its place.
            tools[tool.function.name] = dict(tool.function)
        mode, names = self._mode_and_names(list(tools))
        for name in names:
            if name not in tools:
                raise refusal("tool_choice", f"names {name!r}, which is not in tools")
        if mode == "required" and not names:
            raise refusal("tool_choice", "requires a tool call, but there are no tools")
        if mode == "none" or not names:
            return None
        return {
            "tools": [tools[name] for name in dict.fromkeys(names)],
            "tool_choice": "auto" if mode == "auto" else "required",
            "parallel_tool_calls": self.parallel_tool_calls and mode != "function",
        }

    def _mode_and_names(self, offered: list[str]) -> tuple[str, list[str]]:
        if self.tool_choice in ("none", "auto", "required"):
            return self.tool_choice, offered
        if not isinstance(self.tool_choice, dict):
            raise refusal("tool_choice", 'must be "none", "auto", "required" or an object')
        choice = _ToolChoice.read(self.tool_choice, "tool_choice")
        if choice.type == "function":
            return "function", [_Name.read(choice.function or {}, "tool_choice.function").name]
        return choice.allowed_tools.mode, [tool.function.name for tool in choice.allowed_tools.tools]
