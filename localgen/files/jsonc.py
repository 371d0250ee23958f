"""JSON with comments and trailing commas. The standard parser does the work; a scan runs only if it objects."""

import json
import re
from typing import NoReturn

from localgen.files.syntax import MAX_DEPTH, TOO_DEEP, DataError

_TOKEN = re.compile(
    r"""(?P<string>"(?:[^"\\\n]++|\\.)*+"?)
      | (?P<ignored>(?://|\#)[^\n]*|/\*[\s\S]*?\*/|[^\S \t\r\n])
      | (?P<unclosed>/\*)
      | [^\s"{}\[\],:/\#]++ | \S""",
    re.VERBOSE,
)
_MAX_NUMBER_LENGTH = 4000  # Python refuses to convert much longer integers.
_HINTS = (
    (re.compile("[“”‘’„']"), "JSON needs straight double quotes"),
    (re.compile(r"(True|False|None)\b"), "JSON spells these true, false and null"),
    (re.compile(r"\\"), "write a backslash as \\\\"),
    (re.compile(r"\Z"), "the text ends too early"),
)


def parse_json(text: str) -> object:
    try:
        value = _STRICT.decode(text)
        if text.count("{") + text.count("[") <= MAX_DEPTH or not _too_deep(value):
            return value
    except (ValueError, RecursionError):
        pass
    try:
        return json.loads(_plain_json(text))
    except json.JSONDecodeError as error:
        reason = error.msg.removesuffix(" at").removesuffix(" starting")
        hints = [hint for pattern, hint in _HINTS if pattern.match(text, error.pos)]
        raise DataError.at(
            text, error.pos, "; ".join([f"invalid JSON: {reason[0].lower()}{reason[1:]}", *hints])
        ) from None
    except RecursionError:
        raise DataError("the data nests too deeply", 1, 1) from None


def _unique_keys(pairs: list[tuple[str, object]]) -> dict[str, object]:
    result = dict(pairs)
    if len(result) != len(pairs):
        raise ValueError("repeated key")
    return result


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(name)


_STRICT = json.JSONDecoder(object_pairs_hook=_unique_keys, parse_constant=_refuse_constant)


def _too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return False
    return True


def _plain_json(text: str) -> str:
    """Blanks comments and trailing commas, keeping every offset, and places the faults that `json` lets through."""
    blanked: list[tuple[int, int]] = []
    keys_of_open_brackets: list[set[str]] = []
    previous = before_previous = ""
    previous_start = 0
    for match in _TOKEN.finditer(text):
        token, start = match[0], match.start()
        if match.lastgroup == "ignored":
            blanked.append(match.span())
            continue
        if match.lastgroup == "unclosed":
            raise DataError.at(text, start, "this comment is never closed")
        if token in ("{", "["):
            keys_of_open_brackets.append(set())
            if len(keys_of_open_brackets) > MAX_DEPTH:
                raise DataError.at(text, start, TOO_DEEP)
        elif token in ("}", "]") and keys_of_open_brackets:
            keys_of_open_brackets.pop()
            if previous == "," and before_previous not in ("{", "["):
                blanked.append((previous_start, previous_start + 1))
        elif token == ":" and previous.startswith('"') and keys_of_open_brackets:
            key = _unquoted(previous)
            if key in keys_of_open_brackets[-1]:
                raise DataError.at(text, previous_start, f"the key {previous} appears twice")
            keys_of_open_brackets[-1].add(key)
        elif token.startswith(("NaN", "Infinity", "-Infinity")):
            raise DataError.at(text, start, f"{token} is not a JSON number")
        elif match.lastgroup != "string" and len(token) > _MAX_NUMBER_LENGTH:
            raise DataError.at(text, start, f"a number may have at most {_MAX_NUMBER_LENGTH} digits")
        before_previous, previous, previous_start = previous, token, start

    pieces, position = [], 0
    for start, end in sorted(blanked):
        pieces += [text[position:start], " " * (end - start)]
        position = end
    return "".join(pieces) + text[position:]


def _unquoted(token: str) -> str:
    try:
        return str(json.loads(token))
    except ValueError:
        return token  # The parser reports it.
