"""Guards the `json` module, which cannot be cancelled, and whose limit of depth is too deep for a small stack."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from localgen.kernel import spend_freely

DEEPEST = 2000
_QUICKLY_READ = 2**18  # Characters.
_QUICKLY_WRITTEN = 100_000  # Values.
_LEVELS_IN_PARTS, _MEMBERS_AT_ONCE = 6, 64

_SCALARS = frozenset((str, int, float, bool, type(None)))  # Quicker to rule out than a Mapping.
_CONTAINERS = (dict, list, tuple, Mapping)
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*+"?|([\[{])|([\]}])', re.DOTALL)


def read(text: str) -> Any:
    """`json.loads`, with checkpoints in a long text."""

    def noted(members: dict[str, Any]) -> dict[str, Any]:
        spend_freely(20)
        return members

    if len(text) <= _QUICKLY_READ:
        return json.loads(text)
    spend_freely(len(text))
    return json.loads(text, object_hook=noted)


def check_text(text: str) -> None:
    if text.count("[") + text.count("{") > DEEPEST:
        depth = 0
        for found in _STRING_OR_BRACKET.finditer(text):
            spend_freely(10)
            depth += bool(found[1]) - bool(found[2])
            if depth > DEEPEST:
                raise RecursionError(f"it nests more than {DEEPEST:,} levels deep")


def write(value: Any, dumps: Callable[[Any], str]) -> str:
    """`dumps(value)`, with checkpoints in a large value."""
    return dumps(value) if _count_parts(value) <= _QUICKLY_WRITTEN else _write_in_parts(value, dumps, _LEVELS_IN_PARTS)


def _write_in_parts(value: Any, dumps: Callable[[Any], str], levels: int) -> str:
    spend_freely(100)
    if type(value) not in (dict, list) or not levels:
        return dumps(value)
    kind, members = type(value), list(value.items()) if type(value) is dict else value
    parts = []
    if len(members) > _MEMBERS_AT_ONCE:
        for start in range(0, len(members), _MEMBERS_AT_ONCE):
            parts.append(dumps(kind(members[start : start + _MEMBERS_AT_ONCE]))[1:-1])
            spend_freely(len(parts[-1]))
    else:
        for member in members:
            key, inner = (dumps({member[0]: 0})[1:-2], member[1]) if kind is dict else ("", member)
            parts.append(key + _write_in_parts(inner, dumps, levels - 1))
    opening, closing = "{}" if kind is dict else "[]"
    return opening + ", ".join(parts) + closing


def _count_parts(value: Any) -> int:
    """Refuses one that nests too deeply. One that contains itself is left for `json` to name."""
    level, met, count = [value], set(), 0
    for _ in range(DEEPEST + 1):
        below: list[Any] = []
        for part in level:
            if type(part) not in _SCALARS and isinstance(part, _CONTAINERS) and id(part) not in met:
                met.add(id(part))
                below += part if isinstance(part, (list, tuple)) else part.values()
                if not len(met) % 1024:
                    spend_freely(20 * 1024)
        spend_freely(len(below))
        count += len(below)
        if not (level := below):
            return count
    raise RecursionError(f"it nests more than {DEEPEST:,} levels deep")
