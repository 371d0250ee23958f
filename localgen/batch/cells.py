"""The values that rows hold: those of JSON, dates and times, and numbers that keep their spelling."""

import datetime
import json
from typing import Any


class SpelledNumber(float):
    """A number that Python would spell in another way, or with fewer digits."""

    def __init__(self, text: str) -> None:
        self.text = text


def number(text: str) -> float:
    return float(text) if repr(float(text)) == text else SpelledNumber(text)


def json_text(value: Any, *, ensure_ascii: bool = False) -> str:
    """As `json.dumps` spells it, which has no hook for numbers."""
    if isinstance(value, SpelledNumber):
        return value.text
    if isinstance(value, dict):
        members = (
            f"{json.dumps(key, ensure_ascii=ensure_ascii)}: {json_text(member, ensure_ascii=ensure_ascii)}"
            for key, member in value.items()
        )
        return "{" + ", ".join(members) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join([json_text(item, ensure_ascii=ensure_ascii) for item in value]) + "]"
    if isinstance(value, datetime.date | datetime.time):
        value = value.isoformat()
    return json.dumps(value, ensure_ascii=ensure_ascii)


def cell_text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return value if isinstance(value, str) else json_text(value)
