"""Turns what the model wants to write into a text that means the same, and that the constraint allows."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from localgen.decoding.budget import TokenMatcher
from localgen.decoding.place import BLANKS, Place

_ESCAPES = {b"\n": b"\\n", b"\t": b"\\t", b"\r": b"\\r"}
_DECORATION = b"\"'`*$#+"
_LEADING_ZEROS = re.compile(rb"^(-?)0+(?=\d)")
_GROUPED = re.compile(rb"^(-?\d+)[,' ](?=\d{3}(?!\d))")
_DECIMAL_COMMA = re.compile(rb"^(-?\d+),(?=\d\d?(?![,.]?\d))")
_NUMBER = re.compile(rb"-?[\d.]*\d")
_UNSETTLED_NUMBER = re.compile(rb"-?(0+|[\d.]+[,' ]\d{0,3}|\d+,\d\d?,|\d+\.)")
_WINDOWS_PATH = re.compile(rb"(?:\b[A-Za-z]:|\\\\\w+)\\[^\n\"]*")
_PATH_AS_ESCAPE = re.compile(rb"(\w:|\w+)\\([bfnrt]\w*)$")


class Respelled(NamedTuple):
    """How far a text could be followed."""

    place: Place
    matcher: TokenMatcher
    refused: bytes
    """The rest, which has no allowed spelling."""
    altered: bool
    """More than blanks had to change."""


class Respeller:
    """Blanks, letter case, escapes and marks before a value count as spelling."""

    def __init__(self, byte_tokens: Mapping[int, int]) -> None:
        self._byte_tokens = byte_tokens

    def follow(self, place: Place, matcher: TokenMatcher, text: bytes) -> Respelled:
        altered = False
        for index in range(len(text)):
            byte = text[index : index + 1]
            for spelling in self._spellings(byte, place, matcher):
                if (following := self.after(matcher, spelling)) is not None:
                    place, matcher = place.after(spelling), following
                    altered |= spelling[-1:] != byte
                    break
            else:
                if not self._is_filler(text[index:], place, matcher):
                    return Respelled(place, matcher, text[index:], altered)
                altered |= byte not in BLANKS
        return Respelled(place, matcher, b"", altered)

    def after(self, matcher: TokenMatcher, text: bytes) -> TokenMatcher | None:
        matcher = matcher.fork()
        for byte in text:
            if byte not in self._byte_tokens or not matcher.allows(self._byte_tokens[byte]):
                return None
            matcher.advance(self._byte_tokens[byte])
        return matcher

    def can_end_value(self, place: Place, matcher: TokenMatcher) -> bool:
        if place.quoted:
            return not place.escaped and self.after(matcher, b'"') is not None
        if place.container is None:
            return matcher.can_finish
        return any(self.after(matcher, mark) for mark in (b",", b"]", b"}", b"\n"))

    def _spellings(self, byte: bytes, place: Place, matcher: TokenMatcher) -> Iterator[bytes]:
        yield byte
        if place.escaped:
            yield b"\\" + byte
        elif byte.isalpha():
            yield byte.swapcase()
        elif place.quoted and byte in _ESCAPES:
            yield _ESCAPES[byte]
        if (
            not place.quoted
            and byte not in BLANKS
            and (place.is_json or not byte.isalnum() or not place.text[-1:].isalnum())
        ):
            for blank in (b" ", b"\n"):
                if (following := self.after(matcher, blank)) is not None:
                    forced = following.forced_bytes()
                    yield blank + forced[: len(forced) - len(forced.lstrip())] + byte

    def _is_filler(self, rest: bytes, place: Place, matcher: TokenMatcher) -> bool:
        if rest[:1] not in BLANKS:
            return not place.value and not place.quoted and rest[:1] in _DECORATION
        # Where a value may end, a blank before another word says that it does.
        ends_value = place.value and (place.quoted or rest.lstrip()[:1].isalnum())
        return not (ends_value and self.can_end_value(place, matcher))


def is_unsettled_number(text: bytes) -> bool:
    """Whether what a number means depends on what follows, as after `00`, `1,25` or `19.`."""
    return bool(_UNSETTLED_NUMBER.fullmatch(text))


def plain_number(text: bytes, *, zeros: bool, separators: bool) -> bytes | None:
    """The number that `text` starts with, less leading zeros, a thousands mark or a decimal comma; else None."""
    plain = _LEADING_ZEROS.sub(rb"\1", text) if zeros else text
    plain = _DECIMAL_COMMA.sub(rb"\1.", _GROUPED.sub(rb"\1", plain)) if separators else plain
    return number[0] if plain != text and (number := _NUMBER.match(plain)) else None


class WindowsPaths:
    """`C:\\temp`, copied into a JSON string as it stands, is valid but holds a tab."""

    def __init__(self, prompt: bytes) -> None:
        self._paths = b"\n".join(_WINDOWS_PATH.findall(prompt))

    def mended(self, place: Place) -> bytes | None:
        if self._paths and place.mode == "string":
            match = _PATH_AS_ESCAPE.search(place.text, max(place.start, len(place.text) - 64))
            if match and match[0] in self._paths:
                return place.text[: match.start(2)] + b"\\" + match[2]
        return None
