"""YAML read as JSON values: `no`, `2024-01-01`, `12:30` and `007` stay text, and keys are always text.

Values are built from the parser's events. The loaders of PyYAML and ruamel.yaml would make a number of `007` and a date
of `2024-01-01`, and bound neither depth nor the growth of aliases.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from localgen.files.syntax import MAX_DEPTH, TOO_DEEP, DataError
from localgen.kernel import spend_freely

MAX_VALUES = 1_000_000

_WORDS = {
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys(("null", "Null", "NULL", "~", "")),
}
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,4000})")
_FLOAT = re.compile(r"[-+]?((0|[1-9][0-9]*)(\.[0-9]+)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
# Text copied from a web page has no-break spaces here, which YAML would take for part of a key.
_LINE_START = re.compile(r"""^[ \xa0-]*+(?:[\w$"'-]++:[ \xa0]+)?""", re.MULTILINE)
_TAG_PREFIX = "tag:yaml.org,2002:"
_JSON_TAGS = {None, "!", *(_TAG_PREFIX + name for name in ("str", "int", "float", "bool", "null", "seq", "map"))}


class _Node(NamedTuple):
    """A value, with the count and depth that it has once aliases are written out."""

    value: Any
    event: Any
    size: int = 1
    depth: int = 0


def parse_yaml(text: str) -> object:
    text = _LINE_START.sub(lambda start: start[0].replace("\xa0", " "), text) if "\xa0" in text else text
    try:
        events = yaml.parse(text, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        anchors: dict[str, _Node] = {}
        roots = (_node(event, events, anchors, 0) for event in events if isinstance(event, yaml.NodeEvent))
        documents = [root for root in roots if root.value is not None]
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line, column = (mark.line, mark.column) if mark else (0, 0)
        in_indentation = "\t" in re.findall(r"(?m)^[ \t]*", text + "\n" * (line + 1))[line]
        hint = "; YAML is indented with spaces, not tabs" if in_indentation else ""
        raise DataError(f"invalid YAML: {error.problem}{hint}", line + 1, column + 1) from None
    except (yaml.YAMLError, UnicodeError):
        found = yaml.reader.Reader.NON_PRINTABLE.search(text)
        raise DataError.at(text, found.start() if found else 0, "invalid YAML: unprintable character") from None
    if len(documents) > 1:
        raise _error(documents[1].event, "a second YAML document starts here; a file holds one")
    return documents[0].value if documents else None


def _node(event: Any, events: Iterator[Any], anchors: dict[str, _Node], level: int) -> _Node:
    """Reads the value that starts with `event`."""
    spend_freely(100)
    if isinstance(event, yaml.AliasEvent):
        if event.anchor not in anchors:
            raise _error(event, f"*{event.anchor} names no finished anchor; for recursion use $ref")
        if level + anchors[event.anchor].depth > MAX_DEPTH:
            raise _error(event, TOO_DEEP)
        return anchors[event.anchor]
    if event.tag not in _JSON_TAGS:
        raise _error(event, f"the tag {event.tag} has no meaning in JSON")
    if isinstance(event, yaml.ScalarEvent):
        node = _Node(_scalar(event), event)
    elif level == MAX_DEPTH:
        raise _error(event, TOO_DEEP)
    else:
        parts, size = [], 1
        while not isinstance(start := next(events), yaml.CollectionEndEvent):
            parts.append(_node(start, events, anchors, level + 1))
            if (size := size + parts[-1].size) > MAX_VALUES:
                raise _error(start, f"the data holds more than {MAX_VALUES:,} values once its aliases are written out")
        value = _mapping(parts) if isinstance(event, yaml.MappingStartEvent) else [part.value for part in parts]
        node = _Node(value, event, size, 1 + max((part.depth for part in parts), default=0))
    if event.anchor:
        anchors[event.anchor] = node
    return node


def _scalar(event: Any) -> object:
    text: str = event.value
    if event.tag in ("!", _TAG_PREFIX + "str") or (event.style and event.tag is None):
        return text
    return int(text) if _INTEGER.fullmatch(text) else float(text) if _FLOAT.fullmatch(text) else _WORDS.get(text, text)


def _mapping(keys_and_values: list[_Node]) -> dict[str, object]:
    own: dict[str, object] = {}
    inherited: dict[str, object] = {}
    for (_, key, _, _), (value, _, _, _) in zip(keys_and_values[::2], keys_and_values[1::2], strict=True):
        if not isinstance(key, yaml.ScalarEvent):
            raise _error(key, "a key must be text")
        if key.value in own:
            raise _error(key, f"the key {json.dumps(key.value, ensure_ascii=False)} appears twice")
        if key.value != "<<" or key.style:
            own[key.value] = value
            continue
        for source in value if isinstance(value, list) else [value]:
            if not isinstance(source, dict):
                raise _error(key, "<< merges only mappings")
            inherited |= {name: each for name, each in source.items() if name not in inherited}
    return inherited | own


def _error(event: Any, reason: str) -> DataError:
    return DataError(reason, event.start_mark.line + 1, event.start_mark.column + 1)
