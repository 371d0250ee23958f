"""Parses valid JSON as it arrives. Each character is read once, and a snapshot is taken in constant time."""

import itertools
import json
import re
from typing import Any, NamedTuple

_OUTSIDE = re.compile(r'[\s,:]*+([][{}"]|[^][{}",:\s]+)?')
_SCALAR_REST = re.compile(r'[^][{}",:\s]*')
# Stops short of a half-written escape, and of a high surrogate whose other half may follow.
_STRING_PART = re.compile(
    r'(?:[^"\\]+|\\[^u]|\\u[dD][89abAB]\w\w(?:\\u\w{4}|(?=[^\\]|\\[^u]))|\\u(?![dD][89abAB])\w{4})*+'
)
_NUMBER_START = re.compile(r"-?\d+(\.\d+)?([eE][-+]?\d+)?")
_LITERALS = {"t": True, "f": False, "n": None}


class _Open(NamedTuple):
    """An unfinished container. It only grows, so its first `size` items are a past state."""

    items: list[Any] | dict[str, Any]
    size: int
    key: str | None
    parent: "_Open | None"


class Snapshot(NamedTuple):
    """The parser's state at one moment."""

    open: _Open | None
    string: list[str] | None
    string_parts: int
    scalar: str
    done: tuple[Any, ...]

    def value(self) -> Any:
        """Copies the containers that are still open. Finished values are shared between snapshots."""
        inner = self.done or self._unfinished()
        level = self.open
        while level is not None:
            if isinstance(level.items, list):
                inner = ([*level.items[: level.size], *inner],)
            else:
                members = dict(itertools.islice(level.items.items(), level.size))
                if inner and level.key is not None:
                    members[level.key] = inner[0]
                inner = (members,)
            level = level.parent
        return inner[0] if inner else None

    def _unfinished(self) -> tuple[Any, ...]:
        if self.string is not None:
            return ("".join(self.string[: self.string_parts]),)
        if self.scalar[:1] in _LITERALS:
            return (_LITERALS[self.scalar[0]],)
        number = _NUMBER_START.match(self.scalar)
        return (json.loads(number[0]),) if number else ()


class PartialJson:
    def __init__(self) -> None:
        self._open: _Open | None = None
        self._string: list[str] | None = None
        self._scalar = ""
        self._done: tuple[Any, ...] = ()
        self._unread = ""

    def feed(self, text: str) -> Snapshot:
        text, position = self._unread + text, 0
        self._unread = ""
        while position < len(text):
            read = self._read_outside if self._string is None else self._read_string
            position = read(text, position)
        return Snapshot(self._open, self._string, len(self._string or ()), self._scalar, self._done)

    def _read_string(self, text: str, position: int) -> int:
        match = _STRING_PART.match(text, position)
        assert match is not None and self._string is not None
        self._string.append(json.loads(f'"{match[0]}"'))
        if not text.startswith('"', match.end()):
            self._unread = text[match.end() :]
            return len(text)
        string, self._string = "".join(self._string), None
        if self._open and isinstance(self._open.items, dict) and self._open.key is None:
            self._open = self._open._replace(key=string)
        else:
            self._store(string)
        return match.end() + 1

    def _read_outside(self, text: str, position: int) -> int:
        match = (_SCALAR_REST if self._scalar else _OUTSIDE).match(text, position)
        assert match is not None
        word = match[0] if self._scalar else match[1]
        if word is None:
            pass
        elif word == '"':
            self._string = []
        elif word in ("[", "{"):
            self._open = _Open([] if word == "[" else {}, 0, None, self._open)
        elif word in ("]", "}") and self._open:
            finished, self._open = self._open.items, self._open.parent
            self._store(finished)
        else:
            self._scalar += word
            if match.end() < len(text):
                scalar, self._scalar = self._scalar, ""
                self._store(json.loads(scalar))
        return match.end()

    def _store(self, value: Any) -> None:
        if self._open is None:
            self._done = (value,)
            return
        items, size, key, parent = self._open
        if isinstance(items, list):
            items.append(value)
        else:
            items[key or ""] = value
        self._open = _Open(items, size + 1, None, parent)
