"""Reads a prompt, given as a string or as role/content messages."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from localgen.errors import GenerationError

PromptLike: TypeAlias = str | Sequence[Mapping[str, Any]]
Message: TypeAlias = dict[str, Any]

THOUGHT_KEYS = ("reasoning_content", "reasoning", "thinking")
_ROLES = ("system", "developer", "user", "assistant", "tool")


class Markup(str):
    """A raw prompt: the only text of a caller's in which the name of a special token becomes that token."""

    parts: Sequence[tuple[str, str]]
    """Markup, and the plain text that follows it."""

    @classmethod
    def filled(cls, parts: Sequence[tuple[str, str]]) -> "Markup":
        markup = cls("".join(own + plain for own, plain in parts))
        markup.parts = parts
        return markup

    @classmethod
    def of(cls, prompt: PromptLike) -> PromptLike:
        return cls.filled([(prompt, "")]) if isinstance(prompt, str) and not isinstance(prompt, cls) else prompt


def read_messages(prompt: PromptLike) -> list[Message]:
    if isinstance(prompt, str):
        return [{"role": "user", "content": prompt}]
    if not isinstance(prompt, Sequence) or isinstance(prompt, bytes) or not prompt:
        raise GenerationError(f"the prompt must be a string or a list of at least one message, not {prompt!r:.40}")
    return [_read_message(message, number) for number, message in enumerate(prompt, 1)]


def _read_message(message: Any, number: int) -> Message:
    if not isinstance(message, Mapping) or message.get("role") not in _ROLES:
        raise GenerationError(f'message {number} needs a "role", one of {", ".join(_ROLES)}, and a "content"')
    content = message.get("content")
    if content is None and message["role"] == "assistant":
        content = ""
    elif isinstance(content, list) and all(isinstance(part, Mapping) for part in content):
        texts = [part.get("text") for part in content]
        content = "\n".join(texts) if all(isinstance(text, str) for text in texts) else None
    if not isinstance(content, str):
        raise GenerationError(f'the "content" of message {number} must be text')
    return {**message, "role": "system" if message["role"] == "developer" else message["role"], "content": content}


def map_text(messages: list[Message], change: Callable[[str], Any]) -> list[Message]:
    """Changes every string that the caller wrote, at any depth: templates also print names and tool calls."""
    return [
        {key: value if key == "role" else map_strings(value, change) for key, value in message.items()}
        for message in messages
    ]


def map_strings(value: Any, change: Callable[[str], Any], depth: int = 0) -> Any:
    if depth > 64:
        raise GenerationError("a message or a template variable is nested more than 64 levels deep")
    if isinstance(value, str):
        return change(value)
    if isinstance(value, Mapping):
        return {map_strings(key, change): map_strings(item, change, depth + 1) for key, item in value.items()}
    return [map_strings(item, change, depth + 1) for item in value] if isinstance(value, list | tuple) else value


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
