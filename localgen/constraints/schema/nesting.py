"""Bounds the depth of what goes to the `json` module, whose own limit in Python 3.13 is too deep for a small stack."""

import itertools
import re
from collections.abc import Mapping
from typing import Any

from localgen.kernel import spend_freely

DEEPEST = 2000

_CONTAINERS = (dict, list, tuple, Mapping)
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*+"?|([\[{])|([\]}])', re.DOTALL)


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
            if type(part) is not str and isinstance(part, _CONTAINERS) and id(part) not in met:
                met.add(id(part))
                spend_freely(20)
                below += part if isinstance(part, (list, tuple)) else part.values()
        if not (level := below):
            return
    raise RecursionError(f"it nests more than {DEEPEST:,} levels deep")
