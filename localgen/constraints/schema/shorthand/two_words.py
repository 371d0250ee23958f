"""Fields such as `phone number`, whose second word is a type but may be meant as a part of the name."""

import re

# What these have for a number is a code: it may hold letters, signs and leading zeros.
_CODED = re.compile(
    r"(.*_)?(\w*phone|mobile|cell|fax|contact|invoice|receipt|order|account|card|customer|employee|id|identification"
    r"|serial|part|model|reference|tracking|booking|flight|ticket|case|claim|contract|policy|passport|licen[cs]e"
    r"|registration|security|vat|po)"
)
# These are amounts by themselves, and nobody writes "number" after them as a part of a name.
_AMOUNT = re.compile(
    r"(.*_)?(\w*total|amount|sum|price|cost|fee|tax|tip|discount|balance|salary|rent|rate|score|rating|quantity|count"
    r"|age|weight|height|width|length|size|value)"
)
# These are whole names for a moment, with or without "date" after them.
_WHEN = re.compile(r".*(ed|_.*|date|time|day)|due|born|paid|sent|made|held|at|on|when|from|to|since|until|deadline")


def doubt_about(name: str, word: str) -> str | None:
    kind = word.lower()
    if kind == "number" and not _AMOUNT.fullmatch(name.lower()):
        whole, typed = f"{name}_{word}", f"{name} float"
    elif kind in ("date", "time") and not _WHEN.fullmatch(name.lower()):
        whole, typed = f"{name}_{word} {kind}", f"{name}: {kind}"
    else:
        return None
    return (
        f"'{name} {word}' means a field named {name!r}, of type {kind}; "
        f"write '{whole}' for a name of two words, or '{typed}' if that is meant"
    )


def is_one_name(name: str, word: str) -> bool:
    """Whether reading the word as a type would almost surely spoil the value."""
    return word.lower() == "number" and bool(_CODED.fullmatch(name.lower()))
