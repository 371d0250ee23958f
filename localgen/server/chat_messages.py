"""Checks OpenAI's messages, and turns them into the messages that `Model.stream` takes."""

import contextlib
import json
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from localgen.server.bodies import MOST_ITEMS, STRING_AS_PARTS, Body, fault
from localgen.server.errors import ApiError, refusal

Turns = list[dict[str, Any]]


class TextPart(Body):
    ignored: ClassVar[tuple[str, ...]] = ("cache_control", "prompt_cache_breakpoint")
    type: Literal["text", "refusal"] = "text"
    text: str | None = None
    refusal: str | None = None

    @model_validator(mode="after")
    def _has_its_content(self) -> Self:
        name = "image_url" if "image" in self.type else "refusal" if self.type == "refusal" else "text"
        if getattr(self, name) is None:
            raise fault("is required", name, code="missing_required_parameter")
        self.text = None if name == "image_url" else getattr(self, name)
        return self


def data_url(url: str) -> str:
    if not url[:5].lower().startswith("data:"):
        raise fault("must be a data URL: this server fetches nothing")
    return url


DataUrl = Annotated[str, AfterValidator(data_url)]


class _ImageUrl(Body):
    ignored = ("detail",)
    url: DataUrl


class ChatPart(TextPart):
    type: Literal["text", "refusal", "image_url"] = "text"  # type: ignore[assignment]
    image_url: (
        Annotated[_ImageUrl, BeforeValidator(lambda url: {"url": url} if isinstance(url, str) else url)] | None
    ) = None

    def as_given(self) -> dict[str, Any]:
        if self.type == "image_url" and self.image_url:
            return {"type": self.type, "image_url": self.image_url.url}
        return {"type": "text", "text": self.text}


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
    content: Annotated[list[ChatPart], STRING_AS_PARTS] = []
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
        if self.role != "user" and any(part.text is None for part in self.content):
            raise fault("can hold a picture only in the role user", "content", code="unsupported_value")
        return self

    def turn(self) -> dict[str, Any]:
        if any(part.text is None for part in self.content):
            named = [{"type": "text", "text": f"{self.name}: "}] if self.name else []
            return {"role": self.role, "content": [*named, *(part.as_given() for part in self.content)]}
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
    is_text = all(isinstance(each["content"], str) for each in [*turns[-1:], turn])
    if turns and turns[-1]["role"] == turn["role"] != "tool" and is_text:
        last = turns.pop()
        turn = last | turn | {"content": "\n\n".join(filter(None, (last["content"], turn["content"])))}
        if "tool_calls" in last and turn["tool_calls"] is not last["tool_calls"]:
            turn["tool_calls"] = last["tool_calls"] + turn["tool_calls"]
    turns.append(turn)
