"""JSON with comments and trailing commas, which are blanked before the standard parser reads the text.

A JSON5 parser would not do: it reads the pattern "\\d+" as "d+" without a word, and knows no # comments.
"""

import json
import re

from localgen.files.syntax import MAX_DEPTH, TOO_DEEP, DataError
from localgen.kernel import spend_freely

_MAX_DIGITS = 4300  # Python converts no longer integer.
_COMMENT = r"(?://|\#)[^\n]*|/\*[\s\S]*?\*/"
_GAP = rf"(?:\s|{_COMMENT})*+"
_STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_TOKEN = re.compile(
    rf"""(?P<key>{_STRING}(?={_GAP}:)) | {_STRING}?
       | (?P<opening>[{{\[](?:\s*+,)?) | (?P<closing>[}}\]]) | ,\s*+,
       | (?P<ignored>{_COMMENT} | [^\S \t\r\n] | ,(?={_GAP}[}}\]]))
       | (?P<unclosed>/\*) | (?P<constant>NaN|-?Infinity)
       | (?P<long>(?<![\w.])[0-9]{{{_MAX_DIGITS + 1},}}+(?![.eE]))""",
    re.VERBOSE,
)
_FAULTS = {
    "unclosed": "this comment is never closed",
    "constant": "{} is not a JSON number",
    "long": f"an integer may have at most {_MAX_DIGITS:,} digits",
}
_HINTS = {
    "[“”‘’„']": "JSON needs straight double quotes",
    r"(True|False|None)\b": "JSON spells these true, false and null",
    r"\\": "write a backslash as \\\\",
    "```": "remove the Markdown code fence",
    r"\Z": "the text ends too early",
}


def parse_json(text: str) -> object:
    keys_of_open_brackets: list[set[str]] = [set()]

    def checked(token: re.Match[str]) -> str:
        """Keeps every offset, and places the faults that `json` lets through."""
        spend_freely(40)
        if token.lastgroup == "key":
            key = json.JSONDecoder().raw_decode(text, token.start())[0] if "\\" in token[0] else token[0][1:-1]
            if key in keys_of_open_brackets[-1]:
                raise DataError.at(text, token.start(), f"the key {token[0]} appears twice")
            keys_of_open_brackets[-1].add(key)
        elif token.lastgroup == "opening":
            if len(keys_of_open_brackets) > MAX_DEPTH:
                raise DataError.at(text, token.start(), TOO_DEEP)
            keys_of_open_brackets.append(set())
        elif token.lastgroup == "closing" and len(keys_of_open_brackets) > 1:
            keys_of_open_brackets.pop()
        elif token.lastgroup in _FAULTS:
            raise DataError.at(text, token.start(), _FAULTS[token.lastgroup].format(token[0]))
        return " " * len(token[0]) if token.lastgroup == "ignored" else token[0]

    try:
        return json.loads(_TOKEN.sub(checked, text))
    except json.JSONDecodeError as error:
        reason = error.msg.removesuffix(" at").removesuffix(" starting")
        hints = "".join(f"; {hint}" for pattern, hint in _HINTS.items() if re.match(pattern, text[error.pos :]))
        raise DataError.at(text, error.pos, f"invalid JSON: {reason[0].lower()}{reason[1:]}{hints}") from None
