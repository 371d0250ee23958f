"""Highlighting. The lexers are patterns, so that half-typed and half-generated text is coloured too."""

import re
from collections.abc import Iterator

from textual.content import Content, Span

from localgen_tui.text import printable

STYLES = {
    "key": "$text-primary",
    "string": "$text-success",
    "number": "$text-warning",
    "constant": "$text-accent",
    "operator": "$text-accent",
    "definition": "bold $text-primary",
    "comment": "dim italic",
}

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_CLASS = r"\[(?:[^\]\\\n]|\\.)*+\]?"
_REPEAT = r"[|*+?()]|\{\d*+,?\d*+\}"
_LEXERS = {
    "json_schema": re.compile(
        rf"(?P<key>{_STRING}(?=\s*+:)|(?<![\w$-])[\w$][\w$-]*+(?=:(?:\s|$)))|(?P<string>{_STRING})"
        r"|(?P<comment>(?<!\S)(?://|#).*|/\*.*?(?:\*/|$))"
        r"|(?P<number>-?\b\d++(?:\.\d++)?(?:[eE][-+]?\d++)?\b)|(?P<constant>\b(?:true|false|null)\b)"
    ),
    "shorthand": re.compile(
        r"(?P<comment>(?<!\S)# .*|:[^,;{}\[\]]*)|(?:^|(?<=[,;{]))\s*+(?P<key>[\w-]++)"
        rf"|(?P<string>{_STRING})|(?P<operator>[?|])|(?P<number>[\w-]++)"
    ),
    "regex": re.compile(
        rf"(?P<number>\\[pP]\{{\w*+\}}|\\.)|(?P<string>{_CLASS})|(?P<key>\(\?(?:P?<\w++>|<?[=!]|[a-z]*+:?))"
        rf"|(?P<operator>{_REPEAT}|[.^$])"
    ),
    "grammar": re.compile(
        rf"(?P<string>{_STRING})|(?P<number>{_CLASS}|/(?:[^/\\\n]|\\.)++/|!?<[^<>\s]*+>)|(?P<comment>#.*)"
        rf"|(?P<definition>^\s*+[\w-]++(?=\s*+::=))|(?P<operator>::=|{_REPEAT}|\.)|(?P<key>[\w-]++)"
    ),
}


def spans(text: str, kind: str) -> Iterator[Span]:
    if lexer := _LEXERS.get(kind):
        for match in lexer.finditer(text):
            yield Span(match.start(), match.end(), STYLES[match.lastgroup or ""])


def highlighted_answer(text: str, kind: str) -> Content:
    """An answer to a constraint of this kind. Only JSON has a syntax that is known here."""
    return Content(printable(text), list(spans(text, kind)) if kind == "json_schema" else [])
