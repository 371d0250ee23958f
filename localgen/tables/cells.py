"""The values that rows hold: those of JSON, dates and times, and numbers that keep their spelling."""

import base64
import datetime
import decimal
import json
import math
import re
from typing import Any

# A spreadsheet takes such text for a formula. Apostrophes before it count too, so that ours can be told apart.
_FORMULA = re.compile(r"'*([\t\r]|[\s\x00-\x1f\ufeff]*[=+\-@＝＋－＠])")
_ENCODERS = {each: json.JSONEncoder(ensure_ascii=each).encode for each in (False, True)}
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+([.,][0-9]+)*([eE][-+]?[0-9]+)?")


class SpelledNumber(float):
    """A number that Python would spell in another way, or with fewer digits."""

    def __init__(self, text: str) -> None:
        self.text = text


class FormattedNumber(str):
    """A workbook's number as it is shown, such as "15%"."""

    number: float
    number_format: str


def number(text: str) -> float:
    return float(text) if repr(float(text)) == text else SpelledNumber(text)


def plain_cell(value: Any) -> Any:
    """Of a value from Arrow, NumPy, pandas or a database."""
    if hasattr(value, "dtype") and hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain_cell(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [plain_cell(item) for item in value]
    if type(value).__name__ in ("NAType", "NaTType"):  # What pandas has for a missing value, besides NaN.
        return None
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    if isinstance(value, decimal.Decimal):
        return number(f"{value:f}")
    if isinstance(value, bytes):
        try:
            return value.decode()  # Some programs do not mark their text as such.
        except UnicodeError:
            return base64.b64encode(value).decode()
    return value if isinstance(value, str | int | float | datetime.date | datetime.time | None) else str(value)


def json_text(value: Any, *, ensure_ascii: bool = False) -> str:
    """As `json.dumps` spells it, which has no hook for numbers."""
    encode = _ENCODERS[ensure_ascii]
    if isinstance(value, str):
        return encode(value)
    if isinstance(value, SpelledNumber):
        return value.text
    if isinstance(value, dict):
        members = [f"{encode(key)}: {json_text(member, ensure_ascii=ensure_ascii)}" for key, member in value.items()]
        return "{" + ", ".join(members) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join([json_text(item, ensure_ascii=ensure_ascii) for item in value]) + "]"
    if isinstance(value, datetime.date | datetime.time):
        value = value.isoformat()
    return encode(value)


def cell_text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return value if isinstance(value, str) else json_text(value)


def guarded(text: str) -> str:
    """For CSV, in which text must never become a formula."""
    return "'" + text if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and guarded(text[1:]) == text else text
