"""Tells the shorthand from JSON, YAML and the names of files, each of which keeps its own errors."""

import contextlib
import re
from collections.abc import Callable
from typing import Any

from localgen.constraints.schema.read import keywords
from localgen.constraints.schema.shorthand.parser import NAME, Parser
from localgen.errors import ConstraintError
from localgen.files import DataError, parse_data

_COMMENTS = re.compile(r"(?:\s|#[^\n]*)*+")
_OPENS_LIKE_DATA = re.compile(r"[{\[`%!&*>|-]|/[/*]|\Z")
_LIKE_A_PATH = re.compile(r"(?:[A-Za-z]:)?[^\n,:\"'{\[|]*(?:[/\\][^\n,:]*|\.[A-Za-z]\w{0,9}(?::\w+)?)")
_LEADING_KEY = re.compile(r"""["']?([^\s,;:?"'\[{]+)["']?[ \t]*:""")
_SCHEMA_LINE = re.compile(
    r"""["']type["']\s*:|"""
    rf"""^[ \t-]*(?:type:\s*["']?(?:{"|".join(keywords.TYPES)})\b|\$\w+:|required:\s*\[|\w+:[ \t]*$)""",
    re.MULTILINE,
)
_WRAPPERS = {"schema", "json_schema", "response_format"}


def read_shorthand(text: str, warn: Callable[[list[str]], None] = lambda _: None) -> dict[str, Any] | None:
    """None if the text is JSON or YAML, or is meant to be."""
    opening = _COMMENTS.match(text)
    body = text[opening.end() if opening else 0 :].rstrip()
    if _OPENS_LIKE_DATA.match(body) or _SCHEMA_LINE.search(body):
        return None
    value = None
    with contextlib.suppress(DataError):
        value = parse_data(text)
    if _is_schema(value):
        return None
    if not isinstance(value, dict) and _LIKE_A_PATH.fullmatch(body):
        raise ConstraintError(f"{body!r} is taken as the schema's text; to read a file, pass a pathlib.Path")
    if isinstance(value, str) and NAME.fullmatch(body):  # Likelier a mistyped name of a schema than a field.
        raise ConstraintError(f"{body!r} is not a schema; for an object with that one field, write '{body} str'")
    parser = Parser(text)
    if (schema := _parsed(parser, body)) is not None:
        warn(parser.warnings)
    return schema


def _is_schema(value: Any) -> bool:
    """Any mapping is one in law, but one whose unknown keys constrain nothing is a mistake, and is warned of."""
    if not isinstance(value, dict):
        return isinstance(value, bool | int | float)
    is_nested = any(isinstance(member, dict) for member in value.values())
    active, unknown = keywords.in_force(value, keywords.UNDECLARED)
    return is_nested or bool(active or _WRAPPERS & value.keys()) or not unknown


def _parsed(parser: Parser, body: str) -> dict[str, Any] | None:
    key = _LEADING_KEY.match(body)
    if key is None:
        return None if body in ("null", "~") else parser.schema()
    # It opens as YAML does, so it must show that it is not: by a type, a question mark, or several keys on a line.
    is_keyword = keywords.in_force({key[1]: None}, keywords.UNDECLARED)[0] or sorted(key[1].lower()) == sorted("type")
    if is_keyword:
        return None
    try:
        schema = parser.schema()
    except ConstraintError:
        if parser.has_types:
            raise
        return None
    names = dict.fromkeys(schema["properties"])
    is_a_line_of_fields = "\n" not in body and body.count(": ") > 1 and keywords.in_force(names, keywords.UNDECLARED)[1]
    return schema if parser.has_types or is_a_line_of_fields else None
