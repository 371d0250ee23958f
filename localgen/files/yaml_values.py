"""YAML read as JSON values: `no`, `2024-01-01`, `12:30` and `007` stay text, and keys are always text.

Values are built from the parser's events, so that depth and the growth of aliases can be bounded.
"""

import json
import re
from dataclasses import dataclass
from typing import Any

import yaml

from localgen.files.syntax import MAX_DEPTH, TOO_DEEP, DataError

MAX_VALUES = 1_000_000

_WORDS = {
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys(("null", "Null", "NULL", "~", "")),
}
_INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,4000})")
_FLOAT = re.compile(r"-?((0|[1-9][0-9]*)(\.[0-9]+)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
# Text copied from a web page has no-break spaces here, which YAML would take for part of a key.
_LINE_START = re.compile(r"""^[ \xa0-]*+(?:[\w$"'-]++:[ \xa0]+)?""", re.MULTILINE)
_TAG_PREFIX = "tag:yaml.org,2002:"
_JSON_TAGS = {None, "!", *(_TAG_PREFIX + name for name in ("str", "int", "float", "bool", "null", "seq", "map"))}


@dataclass
class _Node:
    """A value, with the count and depth that it has once aliases are written out."""

    value: Any
    event: Any
    size: int = 1
    depth: int = 0
    key: "_Node | None" = None  # In an open mapping: the key that waits for its value.
    merged: tuple[dict[str, object], ...] = ()


def parse_yaml(text: str) -> object:
    try:
        return _build(_LINE_START.sub(lambda start: start[0].replace("\xa0", " "), text) if "\xa0" in text else text)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line, column = (mark.line, mark.column) if mark else (0, 0)
        in_indentation = "\t" in re.findall(r"(?m)^[ \t]*", text + "\n" * (line + 1))[line]
        hint = "; YAML is indented with spaces, not tabs" if in_indentation else ""
        raise DataError(f"invalid YAML: {error.problem}{hint}", line + 1, column + 1) from None
    except (yaml.YAMLError, UnicodeError):
        found = yaml.reader.Reader.NON_PRINTABLE.search(text)
        raise DataError.at(text, found.start() if found else 0, "invalid YAML: unprintable character") from None


def _build(text: str) -> object:
    documents: list[object] = []
    stack: list[_Node] = []
    anchors: dict[str, _Node] = {}
    event: Any
    for event in yaml.parse(text, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
        if getattr(event, "tag", None) not in _JSON_TAGS:
            raise _error(event, f"the tag {event.tag} has no meaning in JSON")
        if isinstance(event, yaml.CollectionStartEvent):
            stack.append(_Node({} if isinstance(event, yaml.MappingStartEvent) else [], event, depth=1))
            if len(stack) > MAX_DEPTH:
                raise _error(event, TOO_DEEP)
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            node = _closed(stack.pop())
        elif isinstance(event, yaml.ScalarEvent):
            node = _Node(_scalar(event), event)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise _error(event, f"*{event.anchor} names no finished anchor; for recursion use $ref")
            node = anchors[event.anchor]
        else:
            continue
        if node.event.anchor:
            anchors[node.event.anchor] = node
        if stack:
            _add(stack[-1], node, event)
        elif node.value is not None:
            if documents:
                raise _error(node.event, "a second YAML document starts here; a file holds one")
            documents.append(node.value)
    return documents[0] if documents else None


def _scalar(event: Any) -> object:
    text: str = event.value
    if event.tag in ("!", _TAG_PREFIX + "str") or (event.style and event.tag is None):
        return text
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _FLOAT.fullmatch(text) else text


def _add(parent: _Node, node: _Node, event: Any) -> None:
    parent.size += node.size
    parent.depth = max(parent.depth, node.depth + 1)
    if parent.size > MAX_VALUES:
        raise _error(event, f"the data holds more than {MAX_VALUES:,} values once its aliases are written out")
    if parent.depth > MAX_DEPTH:
        raise _error(event, TOO_DEEP)
    if isinstance(parent.value, list):
        parent.value.append(node.value)
    elif parent.key is None:
        if not isinstance(node.event, yaml.ScalarEvent):
            raise _error(node.event, "a key must be text")
        if node.event.value in parent.value:
            raise _error(event, f"the key {json.dumps(node.event.value, ensure_ascii=False)} appears twice")
        parent.key = node
    else:
        key, parent.key = parent.key.event, None
        if key.value == "<<" and not key.style:
            parent.merged += tuple(node.value) if isinstance(node.value, list) else (node.value,)
            if not all(isinstance(source, dict) for source in parent.merged):
                raise _error(key, "<< merges only mappings")
        else:
            parent.value[key.value] = node.value


def _closed(node: _Node) -> _Node:
    if node.merged:
        inherited: dict[str, object] = {}
        for source in node.merged:
            inherited.update({key: value for key, value in source.items() if key not in inherited})
        node.value = inherited | node.value
    return node


def _error(event: Any, reason: str) -> DataError:
    return DataError(reason, event.start_mark.line + 1, event.start_mark.column + 1)
