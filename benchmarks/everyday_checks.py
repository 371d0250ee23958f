"""Says whether an answer to an everyday case is right. The checks forgive wording, and nothing else."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

Check = Callable[[Any], bool]


def is_right(text: str, expected: Any) -> bool:
    try:
        return matches(json.loads(text), expected)
    except ValueError:  # Cut off by max_tokens.
        return False


def matches(value: Any, expected: Any) -> bool:
    """`expected` is a JSON value in which any part may be a check. A key that it gives as None may be absent."""
    if callable(expected):
        return bool(expected(value))
    if isinstance(expected, dict):
        return (
            isinstance(value, dict)
            and value.keys() <= expected.keys()
            and all(matches(value.get(key), member) for key, member in expected.items())
        )
    if isinstance(expected, list):
        return isinstance(value, list) and len(value) == len(expected) and all(map(matches, value, expected))
    if isinstance(expected, str):
        return isinstance(value, str) and _plain(value) == _plain(expected)
    return isinstance(value, bool) == isinstance(expected, bool) and bool(value == expected)


def exactly(text: str) -> Check:
    return lambda value: value == text


def one_of(*options: Any) -> Check:
    return lambda value: any(matches(value, option) for option in options)


def about(word: str) -> Check:
    """A short text that has the word, in any case."""
    return lambda value: _is_phrase(value) and word.casefold() in value.casefold() and len(value) <= len(word) + 60


def any_order(*items: Any) -> Check:
    def check(value: Any) -> bool:
        return (
            isinstance(value, list)
            and len(value) == len(items)
            and all(any(matches(member, item) for member in value) for item in items)
        )

    return check


def phrases(least: int, most: int | None = None, *, among: str = "") -> Check:
    """So many different pieces of readable text. `among` is a regex that each must contain."""

    def check(value: Any) -> bool:
        return (
            isinstance(value, list)
            and least <= len(value) <= (most or least)
            and all(_is_phrase(item) and re.search(among, item, re.IGNORECASE) for item in value)
            and len(set(map(_plain, value))) == len(value)
        )

    return check


def sentence(topic: str) -> Check:
    """Three words or more that contain the regex `topic`."""
    return lambda value: _is_phrase(value) and len(value.split()) >= 3 and bool(re.search(topic, value, re.IGNORECASE))


def facts(**wanted: Any) -> Check:
    """An object of any layout with plain keys, which has each value somewhere under a key that contains its name."""

    def check(value: Any) -> bool:
        members = list(_members(value))
        return all(re.fullmatch(r"\w([\w -]*\w)?", key) for key, _ in members) and all(
            any(name in key.casefold() and matches(member, one_of(fact, _as_text(fact))) for key, member in members)
            for name, fact in wanted.items()
        )

    return check


def mapping(**wanted: Any) -> Check:
    """An object with just these keys, in any case."""
    return lambda value: isinstance(value, dict) and matches({k.casefold(): v for k, v in value.items()}, wanted)


def _as_text(fact: Any) -> Any:
    return str(fact) if isinstance(fact, int | float) else fact


def _members(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        yield from value.items()
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _members(item)


def _is_phrase(value: Any) -> bool:
    """Not the debris of JSON that a derailed answer leaves in a string."""
    return isinstance(value, str) and bool(re.fullmatch(r"""\s*["'#]?\w[^\[\]{}]+""", value))


def _plain(text: str) -> str:
    return " ".join(text.casefold().split()).removesuffix(".")
