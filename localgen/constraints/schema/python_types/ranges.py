"""Regexes for the texts between two bounds. JSON Schema has bounds only for numbers that are not in quotes."""

import re
from collections.abc import Iterable

NO_TEXT = r"[^\s\S]"


def either(patterns: Iterable[str]) -> str:
    listed = [pattern for pattern in patterns if pattern != NO_TEXT]
    return f"(?:{'|'.join(listed)})" if listed else NO_TEXT


def _digits(low: str, high: str) -> str:
    """Of two numerals of one length."""
    if not low:
        return ""
    if not low.strip("0") and not high.strip("9"):
        return f"[0-9]{{{len(low)}}}"
    if low[0] == high[0]:
        return low[0] + _digits(low[1:], high[1:])
    first, last, rest = int(low[0]), int(high[0]), len(low) - 1
    middle = f"[{first + 1}-{last - 1}][0-9]{{{rest}}}" if last - first > 1 else NO_TEXT
    return either([low[0] + _digits(low[1:], "9" * rest), middle, high[0] + _digits("0" * rest, high[1:])])


def integers(low: int, high: int) -> str:
    if low > high:
        return NO_TEXT
    if low < 0:
        return either([f"-{integers(max(1, -high), -low)}", integers(0, high)])
    lengths = range(len(str(low)), len(str(high)) + 1)
    return either(_digits(str(max(low, 10 ** (n - 1) if n > 1 else 0)), str(min(high, 10**n - 1))) for n in lengths)


def not_past(bound: str, *, lower: bool) -> str:
    """How an ISO date or time on the right side of a bound begins. Seconds and decimals that it leaves out are 0."""
    rest = ""
    for index, character in reversed(list(enumerate(bound))):
        if lower and not bound[index:].strip("0:."):
            continue
        if not character.isdigit():
            rest = ("[T ]" if character == "T" else re.escape(character)) + rest
        elif character == ("9" if lower else "0"):
            rest = character + rest
        else:
            beyond = f"[{int(character) + 1}-9]" if lower else f"[0-{int(character) - 1}]"
            rest = either([beyond, character + rest])
        if not lower and (character in ":." or "." in bound[:index]):
            rest = either([rest, "[Z+-]", "$"])
    return rest


_UNITS = (("D", 86_400), ("H", 3600), ("M", 60), ("S", 1))


def durations(low: int, high: int) -> str:
    """ISO durations in days, hours, minutes and seconds, between bounds in seconds. Only the first unit overflows."""
    if low < 0:
        return either([f"-{durations(max(1, -high), -low)}", durations(0, high)])
    ways = [("P" if first == 0 else "PT") + _parts(_UNITS[first:], low, high) for first in range(len(_UNITS))]
    return f"(?!.*[PT]$){either(ways)}"


def _parts(units: tuple[tuple[str, int], ...], low: int, high: int) -> str:
    if low > high:
        return NO_TEXT
    if not units:
        return ""
    (letter, size), ways = units[0], []
    first, last = low // size, high // size
    for least, most in dict.fromkeys([(first, first), (first + 1, last - 1), (last, last)]):
        if least <= most:
            rest_low = max(low - least * size, 0)
            rest = _parts(units[1:], rest_low, min(high - most * size, size - 1))
            if letter == "D":
                rest = f"(?:T{rest}){'' if rest_low else '?'}"
            ways.append(f"(?:{integers(least, most)}{letter}){'' if least else '?'}{rest}")
    return either(ways)
