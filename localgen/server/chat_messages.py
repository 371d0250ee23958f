"""Checks OpenAI's messages, and turns them into the messages that `Model.stream` takes."""

import contextlib
import json
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from localgen.server.bodies import MOST_ITEMS, STRING_AS_PARTS, Body, fault
from localgen.server.errors import ApiError, refusal

Turns = list[dict[str, Any]]


class TextPart(Body):
    ignored: ClassVar[tuple[str, ...]] = ("cache_control", "prompt_cache_breakpoint")
    type: Literal["text", "refusal"] = "text"
    text: str | None = None
    refusal: str | None = None

    @model_validator(mode="after")
    def _has_words(self) -> Self:
        self.text = getattr(self, name := "refusal" if self.type == "refusal" else "text")
        if self.text is None:
            raise fault("is required", name, code="missing_required_parameter")
        return self


class _Function(Body, extra="ignore"):
    name: str
    arguments: Any

    def parsed(self) -> dict[str, Any]:
        arguments = self.arguments
        with contextlib.suppress(ValueError):
            arguments = json.loads(arguments.strip() or "{}") if isinstance(arguments, str) else arguments
        # Another model may have written a broken call, which its result then complains of.
        return arguments if isinstance(arguments, dict) else {"arguments": self.arguments}


class _Call(Body, extra="ignore"):
    type: Literal["function"] = "function"
    id: str
    function: _Function


class ChatMessage(Body):
    ignored = ("annotations", "parsed", "id", "provider_specific_fields")  # Clients send back what they got.
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: Annotated[list[TextPart], STRING_AS_PARTS] = []
    name: str = ""
    refusal: str = ""
    tool_call_id: str = ""
    tool_calls: list[_Call] = Field([], max_length=MOST_ITEMS)
    reasoning_content: Any = None
    reasoning: Any = None
    thinking: Any = None

    @model_validator(mode="after")
    def _fits_its_role(self) -> Self:
        needed = {"assistant": "role", "tool": "tool_call_id"}.get(self.role, "content")
        if needed not in self.model_fields_set:
            raise fault("is required", needed, code="missing_required_parameter")
        for name, role in (("refusal", "assistant"), ("tool_calls", "assistant"), ("tool_call_id", "tool")):
            if name in self.model_fields_set and self.role != role:
                raise fault(f"is only for the role {role}", name, code="unsupported_parameter")
        return self

    def turn(self) -> dict[str, Any]:
        text = "\n".join(part.text or "" for part in self.content)
        turn: dict[str, Any] = {"role": "system" if self.role == "developer" else self.role}
        if self.role == "tool":
            turn["tool_call_id"] = self.tool_call_id
        elif self.name and text:
            text = f"{self.name}: {text}"
        if self.tool_calls:
            turn["tool_calls"] = [
                {"id": call.id, "name": call.function.name, "arguments": call.function.parsed()}
                for call in self.tool_calls
            ]
            thoughts = self.reasoning_content, self.reasoning, self.thinking
            if thought := next((thought for thought in thoughts if isinstance(thought, str)), ""):
                turn["reasoning_content"] = thought  # A thinking model goes on from it after the results.
        return turn | {"content": text or self.refusal}


def read_turns(messages: list[ChatMessage]) -> Turns:
    turns: Turns = []
    open_calls: list[str] = []
    for index, message in enumerate(messages):
        open_calls += [call.id for call in message.tool_calls]
        if message.role == "tool":
            if message.tool_call_id not in open_calls:
                raise refusal(f"messages[{index}].tool_call_id", "matches no earlier tool call that awaits its result")
            open_calls.remove(message.tool_call_id)
        if (turn := message.turn())["content"] or message.role != "assistant" or message.tool_calls:
            _add(turns, turn)
    if open_calls:
        raise ApiError(f"the tool call {open_calls[0]!r} has no tool message after it", param="messages")
    if not turns:
        raise refusal("messages", "must hold at least one message", "missing_required_parameter")
    return turns


def _add(turns: Turns, turn: dict[str, Any]) -> None:
    """Joins neighbours of one role, because many templates insist that roles alternate."""
    if turns and turns[-1]["role"] == turn["role"] != "tool":
        last = turns.pop()
        turn = last | turn | {"content": "\n\n".join(filter(None, (last["content"], turn["content"])))}
        if "tool_calls" in last and turn["tool_calls"] is not last["tool_calls"]:
            turn["tool_calls"] = last["tool_calls"] + turn["tool_calls"]
    turns.append(turn)
