"""Reads a prompt, given as a string or as role/content messages."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from localgen.errors import GenerationError

if TYPE_CHECKING:
    from localgen.documents.picture_input import Picture

PromptLike: TypeAlias = str | Sequence[Mapping[str, Any]]
Message: TypeAlias = dict[str, Any]

THOUGHT_KEYS = ("reasoning_content", "reasoning", "thinking")
_ROLES = ("system", "developer", "user", "assistant", "tool")


class Shown(NamedTuple):
    """One of the "images" of a message that has been read, with its place in the text."""

    at: int
    picture: "Picture"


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
    given = message.get("images") or ()
    if not isinstance(given, list | tuple):
        raise GenerationError(f'the "images" of message {number} must be a list')
    places = [each if isinstance(each, Shown) else (0, each) for each in given]
    if isinstance(content, list) and all(isinstance(part, Mapping) for part in content):
        content = _join_parts(content, places)
    if not isinstance(content, str):
        raise GenerationError(f'the "content" of message {number} must be text, or parts that are texts or pictures')
    read = {**message, "role": "system" if message["role"] == "developer" else message["role"], "content": content}
    if places and message["role"] != "user":
        raise GenerationError(f"message {number} has a picture, which only a user's message can")
    if places:
        name = f"a picture of message {number}"
        read["images"] = [Shown(at, _picture(each, name)) for at, each in places]
    return read


def _join_parts(parts: list[Mapping[str, Any]], places: list[tuple[int, Any]]) -> str | None:
    """Adds the pictures to `places`. They are spelt as in OpenAI's API, or as in transformers."""
    text, gap = "", ""
    for part in parts:
        if (kind := part.get("type")) in ("image", "image_url"):
            given = part.get(kind)
            places.append((len(text), given.get("url") if isinstance(given, Mapping) else given))
            gap = ""
        elif isinstance(part.get("text"), str):
            text, gap = text + gap + part["text"], "\n"
        else:
            return None
    return text


def _picture(given: Any, name: str) -> "Picture":
    from localgen.documents.picture_input import Picture

    return Picture.of(given, name)


def with_pictures(prompt: PromptLike, pictures: Sequence["Picture"]) -> list[Message]:
    """They go before the user's last words."""
    messages = read_messages(prompt)
    last = next((message for message in reversed(messages) if message["role"] == "user"), None)
    if last is None:
        raise GenerationError("images go with a user's message, and the prompt has none", option="images")
    last["images"] = [*(Shown(0, picture) for picture in pictures), *(last.get("images") or ())]
    return messages


def map_text(messages: list[Message], change: Callable[[str], Any]) -> list[Message]:
    """Changes every string that the caller wrote, at any depth: templates also print names and tool calls."""
    return [
        {key: value if key in ("role", "images") else map_strings(value, change) for key, value in message.items()}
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
