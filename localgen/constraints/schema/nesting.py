"""Guards the `json` module, which cannot be cancelled, and whose limit of depth is too deep for a small stack."""

import itertools
import json
import re
from collections.abc import Mapping
from typing import Any

from localgen.kernel import spend_freely

DEEPEST = 2000
_QUICKLY_READ = 2**18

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
        steps = (len(opening) - len(closing) for opening, closing in _STRING_OR_BRACKET.findall(text))
        if max(itertools.accumulate(steps)) > DEEPEST:
            raise RecursionError(f"it nests more than {DEEPEST:,} levels deep")


def check_value(value: Any) -> None:
    """One that contains itself is left for `json` to name."""
    level, met = [value], set()
    for _ in range(DEEPEST + 1):
        below: list[Any] = []
        for part in level:
            if type(part) not in _SCALARS and isinstance(part, _CONTAINERS) and id(part) not in met:
                met.add(id(part))
                below += part if isinstance(part, (list, tuple)) else part.values()
                if not len(met) % 1024:
                    spend_freely(20 * 1024)
        spend_freely(len(below))
        if not (level := below):
            return
    raise RecursionError(f"it nests more than {DEEPEST:,} levels deep")
