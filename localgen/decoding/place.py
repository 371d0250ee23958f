"""Where the end of an unfinished answer lies: in which value, and inside which arrays and objects."""

import json
from collections.abc import Iterator
from typing import Literal, NamedTuple

from localgen.constraints import pointer

BLANKS = b" \t\r\n"
_REMEMBERED_MEMBERS = 512

Mode = Literal["between", "key", "string", "bare"]


class Member(NamedTuple):
    """A finished item and the offset of the comma before it, or a key and the offset of its first character."""

    text: bytes
    offset: int


class Container(NamedTuple):
    """An open array or object."""

    parent: "Container | None"
    is_array: bool
    separator: int
    """The offset of the latest comma, or else of the opening bracket."""
    size: int = 0
    members: tuple[Member, ...] = ()
    expects_key: bool = False

    @property
    def pointer(self) -> str:
        return pointer_into(self.parent)


def pointer_into(container: Container | None) -> str:
    """The JSON Pointer of the member that is being written."""
    names = []
    while container is not None:
        if container.is_array:
            names.append(str(container.size))
        elif not container.expects_key:
            names.append(json.loads(b'"%s"' % container.members[-1].text))
        container = container.parent
    return pointer(reversed(names))


class Place(NamedTuple):
    """Immutable. An answer that is not JSON is one "bare" value, as a number or `true` is in JSON."""

    is_json: bool
    mode: Mode
    text: bytes = b""
    start: int = 0
    """The offset of the latest key or value, after its opening quote if it has one."""
    container: Container | None = None
    escaped: bool = False

    @classmethod
    def first(cls, *, is_json: bool) -> "Place":
        return cls(is_json, "between" if is_json else "bare")

    @property
    def value(self) -> bytes:
        """What has been written of the key or value that is open."""
        return b"" if self.mode == "between" else self.text[self.start :]

    @property
    def quoted(self) -> bool:
        return self.mode in ("key", "string")

    @property
    def pointer(self) -> str:
        return pointer_into(self.container)

    def containers(self) -> Iterator[Container]:
        """The innermost first."""
        container = self.container
        while container is not None:
            yield container
            container = container.parent

    def after(self, piece: bytes) -> "Place":
        """`piece` must go on as valid JSON does."""
        text = self.text + piece
        _, mode, _, start, container, escaped = self
        for offset in range(len(self.text), len(text)) if self.is_json else ():
            byte = text[offset : offset + 1]
            if mode in ("key", "string"):
                if byte == b'"' and not escaped:
                    if mode == "key" and container:
                        container = _with(container, Member(text[start:offset], start), expects_key=False)
                    mode = "between"
                escaped = byte == b"\\" and not escaped
            elif byte == b'"':
                mode, start = "key" if container and container.expects_key else "string", offset + 1
            elif byte in b"[]{},:" or byte in BLANKS:
                mode, container = "between", _after_mark(container, text, offset)
            elif mode == "between":
                mode, start = "bare", offset
        return Place(self.is_json, mode, text, start, container, escaped)


def _after_mark(container: Container | None, text: bytes, offset: int) -> Container | None:
    mark = text[offset : offset + 1]
    if mark in b"[{":
        return Container(container, mark == b"[", offset, expects_key=mark == b"{")
    if container is None or mark not in b",]}":
        return container
    if mark != b",":
        return container.parent
    if container.is_array:
        item = Member(text[container.separator + 1 : offset].strip(), container.separator)
        container = _with(container, item, expects_key=False)
    return container._replace(separator=offset, size=container.size + 1, expects_key=not container.is_array)


def _with(container: Container, member: Member, *, expects_key: bool) -> Container:
    return container._replace(members=(*container.members[-_REMEMBERED_MEMBERS:], member), expects_key=expects_key)
