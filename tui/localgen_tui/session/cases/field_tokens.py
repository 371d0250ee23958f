"""Finds the tokens with which the model wrote one value.

A generated answer is one JSON text. The tokens of an extraction are many in a row: one for each field and window.
"""

import bisect
import contextlib
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import localgen
from localgen.constraints.pointers import pointer as pointer_to

_JSON_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*+")(\s*+:)?|([{}\[\],])|([^\s{}\[\],"]++)')


class _Leaf(NamedTuple):
    pointer: str
    text: str
    span: tuple[int, int]
    answer: list[int]
    """The span of the JSON text that holds it."""


class FieldTokens:
    def __init__(self, tokens: "Sequence[localgen.Token]") -> None:
        self._tokens = list(tokens)
        self._ends = list(itertools.accumulate(len(token.text) for token in tokens))
        self._leaves = list(_leaves("".join(token.text for token in tokens)))

    def of(self, pointer: str, quote: str = "") -> "tuple[list[localgen.Token], range]":
        """The tokens of the answer that holds the value, and the value's place among them."""
        if not pointer:
            return self._tokens, range(len(self._tokens))
        if (leaf := self._find(pointer, quote)) is None:
            return [], range(0)
        whole, marked = self._covering(*leaf.answer), self._covering(*leaf.span)
        return self._tokens[whole.start : whole.stop], range(marked.start - whole.start, marked.stop - whole.start)

    def has_value(self, pointer: str) -> bool:
        return (leaf := self._find(pointer, "")) is not None and leaf.text not in ("", "null")

    def needed_for(self, values: Iterable[tuple[str, str]]) -> "list[localgen.Token]":
        """Of a long text's many answers, those that hold these pointers with their quotes."""
        spans = {tuple(leaf.answer) for pointer, quote in values if (leaf := self._find(pointer, quote))}
        return [self._tokens[index] for span in sorted(spans) for index in self._covering(*span)]

    def _find(self, pointer: str, quote: str) -> _Leaf | None:
        field, words = _without_indexes(pointer), quote.split()
        leaves = [leaf for leaf in self._leaves if _without_indexes(leaf.pointer).startswith(field)]
        return max(leaves, key=lambda leaf: (leaf.text.split() == words != [], leaf.pointer == pointer), default=None)

    def _covering(self, start: int, end: int) -> range:
        return range(bisect.bisect_right(self._ends, start), bisect.bisect_left(self._ends, end) + 1)


def _without_indexes(pointer: str) -> str:
    """An item's place in one window's list is not its place in the whole list."""
    return re.sub(r"/\d+(?=/|$)", "", pointer) + "/"


def _leaves(text: str) -> Iterator[_Leaf]:
    path: list[str | int] = []  # For each open container: its current key, or its current index.
    answer, opened = [0, len(text)], None
    for match in _JSON_TOKEN.finditer(text):
        string, colon, mark, bare = match.groups()
        if not path:
            answer = [match.start(), len(text)]
        if mark in ("{", "["):
            path.append(0 if mark == "[" else "")
        elif mark == ",":
            path[-1:] = [step + 1 if isinstance(step, int) else step for step in path[-1:]]
        elif mark:
            del path[-1:]
            if opened:
                yield _Leaf(pointer_to(path), "", (opened.start(), match.end()), answer)
        elif colon:
            path[-1:] = [_unquoted(string)]
        elif string and len(string) > 2:
            yield _Leaf(pointer_to(path), _unquoted(string), (match.start() + 1, match.end() - 1), answer)
        else:
            yield _Leaf(pointer_to(path), bare or "", match.span(), answer)
        opened = match if mark in ("{", "[") else None
        if not path:
            answer[1] = match.end()


def _unquoted(string: str) -> str:
    with contextlib.suppress(ValueError):
        return str(json.loads(string))
    return string
