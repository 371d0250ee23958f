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


def doubt_about(name: str, word: str) -> str | None:
    if word.lower() != "number" or _AMOUNT.fullmatch(name.lower()):
        return None
    return (
        f"'{name} {word}' means a field named {name!r}, of type number; "
        f"write '{name}_{word}' for a name of two words, or '{name} float' if that is meant"
    )


def is_one_name(name: str, word: str) -> bool:
    """Whether reading the word as a type would almost surely spoil the value."""
    return word.lower() == "number" and bool(_CODED.fullmatch(name.lower()))
