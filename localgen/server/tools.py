"""Tool calls in one form for every model: it picks tools from a list, then writes arguments under each one's schema.

A tool's schema stays a document of its own, so its references, its draft and the places in its errors all hold.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from localgen.server.conversation import Turns, result_text, with_system_text, with_user_text
from localgen.server.fields import Fields
from localgen.server.formats import Format, regex_format, schema_format

MOST_TOOLS = 128
MOST_CALLS = 8
_NAME = re.compile(r"[\w.:-]{1,64}", re.ASCII)
_NO_PARAMETERS = {"properties": {}, "additionalProperties": False}
_MOST_EXAMPLES = 16


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameter_names: tuple[str, ...]
    arguments: Format

    def arguments_request(self, earlier_calls: Sequence[str], *, show_schema: bool) -> str:
        """It goes last in the prompt, so that the conversation before it is read only once."""
        done = f"Already called: {', '.join(earlier_calls)}. " if earlier_calls else ""
        schema = json.dumps(self.arguments.constraint.schema, ensure_ascii=False, separators=(",", ":"))
        shown = f"The arguments of {self.name} follow this schema: {schema}\n" if show_schema else ""
        return f"{shown}{done}Write the arguments for {'the next' if done else 'this'} call of {self.name}, in JSON."


@dataclass(frozen=True)
class Toolbox:
    """The tools that may be called now. Without `required`, the model may answer in text instead."""

    tools: dict[str, Tool]
    required: bool
    several: bool

    @property
    def leaves_a_choice(self) -> bool:
        return len(self.tools) > 1 or self.several or not self.required

    def listing(self) -> str:
        lines = [
            f"- {tool.name}({', '.join(tool.parameter_names)}){': ' if tool.description else ''}{tool.description}"
            for tool in self.tools.values()
        ]
        return "\n".join(["You have these tools:", *lines])

    def question(self, turns: Turns) -> Turns:
        """Asks which tools the conversation needs, after examples made from the tools' own descriptions."""
        task = "Name the tool that each message needs"
        if self.several:
            task += " (for several calls, a name for each, with commas)"
        if not self.required:
            task += f', or "{self._no_tool}"'
        system, *rest = with_system_text(turns, f"{self.listing()}\n{task}.")
        transcript = "\n\n".join(f"{turn['role']}: {turn['content']}" for turn in rest)
        question = [system]
        for message, answer in self._examples():
            question += [{"role": "user", "content": message}, {"role": "assistant", "content": answer}]
        return with_user_text(question, rest[0]["content"] if len(rest) == 1 else transcript)

    def answers(self) -> Format:
        name = f"({'|'.join(map(re.escape, self.tools))})"
        names = f"{name}(, {name}){{0,{MOST_CALLS - 1}}}" if self.several else name
        return regex_format(names if self.required else f"{names}|{self._no_tool}", "tools")

    def picked(self, answer: str) -> list[Tool]:
        return [] if answer == self._no_tool else [self.tools[name] for name in answer.split(", ")]

    @property
    def _no_tool(self) -> str:
        return "no tool" if "none" in self.tools else "none"

    def _examples(self) -> list[tuple[str, str]]:
        """Without them, small models pick by a name's place in the list. Examples for only some tools would mislead."""
        if len(self.tools) > _MOST_EXAMPLES:
            return []
        examples = [(tool.description or tool.name.replace("_", " "), tool.name) for tool in self.tools.values()]
        if self.required:
            return examples
        wish, name = examples[0]
        fulfilled = f"{wish}\n\n{result_text(f'{name}(...)', 'ok')}"
        return [("Hello, how are you?", self._no_tool), (fulfilled, self._no_tool), *examples]


def read_tools(request: Fields) -> Toolbox | None:
    tools: dict[str, Tool] = {}
    for entry in request.children("tools", MOST_TOOLS):
        tool = _tool(entry)
        if tools.setdefault(tool.name, tool) is not tool:
            raise entry.refusal("function.name", f"repeats the name {tool.name!r}")
    several = request.optional("parallel_tool_calls", bool) or False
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
    return Toolbox(tools, required=mode != "auto", several=several and mode != "function")


def _tool(entry: Fields) -> Tool:
    entry.one_of("type", "function")
    function = entry.child("function")
    entry.finish("cache_control")
    name = function.required("name", str)
    if not _NAME.fullmatch(name):
        raise function.refusal("name", "must be 1 to 64 letters, digits, or the signs _ - . :")
    description = function.optional("description", str) or ""
    schema = function.optional("parameters", dict) or _NO_PARAMETERS
    function.finish("strict")
    kinds = schema.get("type", "object")
    if "object" not in (kinds if isinstance(kinds, list) else [kinds]):
        raise function.refusal("parameters", "must describe an object")
    arguments = schema_format({**schema, "type": "object"}, function.place("parameters"))
    properties = schema.get("properties")
    return Tool(name, description, tuple(properties) if isinstance(properties, dict) else (), arguments)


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
