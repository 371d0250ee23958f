"""What a key does in a schema or a grammar: closing brackets and quotes, and keeping the indent.

Typing a whole text key by key gives that text, but for its blanks.
"""

import re
from typing import NamedTuple

INDENT = "  "
_PAIRS = {"{": "}", "[": "]", "(": ")", '"': '"'}
_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*+"')


class Typed(NamedTuple):
    """Takes `back` characters from before the cursor and `forward` from after it, and writes around the cursor."""

    left: str
    right: str = ""
    back: int = 0
    forward: int = 0


def typed(character: str, before: str, after: str) -> Typed:
    """`before` and `after` are the text on each side of the cursor."""
    line = before[before.rfind("\n") + 1 :]
    if character == "\n":
        return _new_line(line, after)
    if _is_in_string(line):
        is_escaped = (len(line) - len(line.rstrip("\\"))) % 2
        return Typed(character, forward=int(character == after[:1] == '"' and not is_escaped))
    if character in _PAIRS:
        has_room = after[:1] in " \t\n,}])" and not line.endswith("\\")
        is_inches = character == '"' and line[-1:].isalnum()
        return Typed(character, _PAIRS[character] if has_room and not is_inches else "")
    return _closer(character, line, before, after) if character in _PAIRS.values() else Typed(character)


def is_empty_pair(line_before: str, line_after: str) -> bool:
    opener = line_before[-1:]
    return opener in _PAIRS and line_after[:1] == _PAIRS[opener] and not _is_in_string(line_before[:-1])


def _is_in_string(line: str) -> bool:
    return '"' in _STRING.sub("", line)


def _indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _new_line(line: str, after: str) -> Typed:
    indent, last = _indent_of(line), line.rstrip()[-1:]
    if last not in ("{", "[", "(", ":") or _is_in_string(line):
        return Typed("\n" + indent)
    return Typed("\n" + indent + INDENT, "\n" + indent if after[:1] == _PAIRS.get(last) else "")


def _closer(closer: str, line: str, before: str, after: str) -> Typed:
    """Steps over a closer that is there already, also on a later line, unless the text lacks one."""
    opener = next(key for key, value in _PAIRS.items() if value == closer)
    code, is_alone = _STRING.sub("", before + after), not line.strip() and line != before
    gap = after[: len(after) - len(after.lstrip())]
    if after[len(gap) : len(gap) + 1] == closer and code.count(opener) <= code.count(closer):
        return Typed(gap + closer, back=len(line) + 1 if is_alone and "\n" in gap else 0, forward=len(gap) + 1)
    return Typed(closer, back=len(INDENT) if is_alone and line.endswith(INDENT) else 0)
