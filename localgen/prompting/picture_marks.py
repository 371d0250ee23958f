"""Carries pictures through a chat template, as numbers between two characters that no text of the caller's has."""

import re
from typing import TYPE_CHECKING

from localgen.errors import GenerationError
from localgen.prompting.messages import Message

if TYPE_CHECKING:
    from localgen.documents.picture_input import Picture

SHOWN_AS = "<image>"
"""In the text of a prompt, which is only for people to read."""


def mark_pictures(messages: list[Message], spare: str) -> tuple[list[Message], list["Picture"]]:
    marked, pictures = [], list["Picture"]()
    for message in map(dict, messages):
        text, pieces, start = message["content"], [], 0
        for at, picture in message.pop("images", None) or ():
            pieces += [text[start:at], f"{spare}{len(pictures)}{spare}"]
            pictures.append(picture)
            start = at
        marked.append(message | {"content": "".join([*pieces, text[start:]])} if pieces else message)
    return marked, pictures


def split_at_pictures(text: str, spare: str, pictures: list["Picture"]) -> tuple[list[str], list["Picture"]]:
    """The texts, and the picture between each two."""
    pieces = re.split(f"{spare}([0-9]+){spare}", text) if pictures else [text]
    numbers = list(map(int, pieces[1::2]))
    if set(numbers) != set(range(len(pictures))):
        raise GenerationError("the model's chat template leaves out a message that has a picture", option="images")
    return pieces[::2], [pictures[number] for number in numbers]
