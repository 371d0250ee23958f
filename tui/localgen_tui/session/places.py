"""Finds where in a schema's text a JSON Pointer points."""

import contextlib
import json
import re
from urllib.parse import unquote

import yaml

from localgen.constraints.pointers import pointer_steps

TextPosition = tuple[int, int]
"""A row and a column, from 0."""

_JSON_TOKEN = re.compile(r'//.*|/\*(?s:.*?)\*/|("(?:[^"\\]|\\.)*+")(\s*+:)?|([{}\[\],])|([^\s{}\[\],"/]++)')


def place_of(pointer: str, source: str) -> TextPosition | None:
    """The deepest part of the pointer that the text has. None if it points into another file."""
    file, mark, path = pointer.rpartition("#") if not pointer.startswith("/") else ("", "", pointer)
    if file:
        return None
    steps = pointer_steps(unquote(path) if mark else path)
    if source.lstrip().startswith(("{", "/")):
        offset = _json_offset(steps, source)
        return source.count("\n", 0, offset), offset - source.rfind("\n", 0, offset) - 1
    return _yaml_place(steps, source)


def _json_offset(steps: list[str], source: str) -> int:
    path: list[str | int | None] = []  # For each open container: its current key, or its current index.
    best_depth, best_offset = -1, 0
    for match in _JSON_TOKEN.finditer(source):
        string, colon, mark, _ = match.groups()
        if match.lastindex is None:
            continue
        if mark in ("}", "]"):
            del path[-1:]
        elif mark == "," and path:
            path[-1] = path[-1] + 1 if isinstance(path[-1], int) else None
        else:
            if colon and path:
                with contextlib.suppress(ValueError):
                    path[-1] = json.loads(string)
            if best_depth < len(path) <= len(steps) and list(map(str, path)) == steps[: len(path)]:
                best_depth, best_offset = len(path), match.start()
            if mark:
                path.append(0 if mark == "[" else None)
    return best_offset


def _yaml_place(steps: list[str], source: str) -> TextPosition | None:
    try:
        node = yaml.compose(source, Loader=yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError):
        return None
    if node is None:
        return None
    mark = node.start_mark
    for step in steps:
        children = {}
        if isinstance(node, yaml.MappingNode):
            children = {str(key.value): (key, value) for key, value in node.value}
        elif isinstance(node, yaml.SequenceNode):
            children = {str(index): (item, item) for index, item in enumerate(node.value)}
        if step not in children:
            break
        mark, node = children[step][0].start_mark, children[step][1]
    return mark.line, mark.column
