"""Sets of characters, as sorted ranges of code points."""

import array
import bisect
import sys
from collections.abc import Iterable
from functools import cache

CharSet = tuple[tuple[int, int], ...]

LAST_CHAR = 0x10FFFF
EVERYTHING: CharSet = ((0, LAST_CHAR),)


def union(ranges: Iterable[tuple[int, int]]) -> CharSet:
    merged: list[tuple[int, int]] = []
    for low, high in sorted(ranges):
        if merged and low <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(high, merged[-1][1]))
        else:
            merged.append((low, high))
    return tuple(merged)


def of(characters: str) -> CharSet:
    return union((ord(character), ord(character)) for character in characters)


def inverse(chars: CharSet) -> CharSet:
    starts = [0, *(high + 1 for _, high in chars)]
    ends = [*(low - 1 for low, _ in chars), LAST_CHAR]
    return tuple((low, high) for low, high in zip(starts, ends, strict=True) if low <= high)


def intersection(a: CharSet, b: CharSet) -> CharSet:
    return inverse(union(inverse(a) + inverse(b)))


def contains(chars: CharSet, code: int) -> bool:
    index = bisect.bisect_right(chars, (code, LAST_CHAR))
    return index > 0 and code <= chars[index - 1][1]


DIGIT: CharSet = ((0x30, 0x39),)
WORD: CharSet = (*DIGIT, (0x41, 0x5A), (0x5F, 0x5F), (0x61, 0x7A))
ASCII_SPACE = of(" \t\n\r\f\v")
ECMA_SPACE = union((*ASCII_SPACE, *of("\xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff"), (0x2000, 0x200A)))
ECMA_LINE_END = of("\n\r\u2028\u2029")


@cache
def every_character() -> str:
    return array.array("I", range(LAST_CHAR + 1)).tobytes().decode(f"utf-32-{sys.byteorder[0]}e", "surrogatepass")


@cache
def unicode_property(name: str) -> CharSet | None:
    """The characters of `\\p{name}`, or None if Unicode has no such property."""
    import regex

    try:
        runs = regex.compile(rf"\p{{{name}}}+")
    except regex.error:
        return None
    return tuple((run.start(), run.end() - 1) for run in runs.finditer(every_character()))


@cache
def _case_families(ascii_only: bool) -> tuple[list[int], dict[int, list[int]]]:
    families: dict[str, list[int]] = {}
    # The two never mix: to no one's liking, Unicode would make the Kelvin sign a K.
    for code in range(0x80) if ascii_only else range(0x80, 0x1F000):
        upper = chr(code).upper()
        families.setdefault((upper if len(upper) == 1 else chr(code)).lower(), []).append(code)
    relatives = {code: family for family in families.values() if len(family) > 1 for code in family}
    return sorted(relatives), relatives


def in_any_case(chars: CharSet) -> CharSet:
    added: list[tuple[int, int]] = []
    for ascii_only in (True, False) if chars and chars[-1][1] >= 0x80 else (True,):
        cased, relatives = _case_families(ascii_only)
        for low, high in chars:
            for code in cased[bisect.bisect_left(cased, low) : bisect.bisect_right(cased, high)]:
                added.extend((other, other) for other in relatives[code] if not low <= other <= high)
    return union((*chars, *added))
