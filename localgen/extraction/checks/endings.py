"""Finds a line that a list has passed over: one that has the shape of its items' lines, and gave no value."""

import re
from collections import Counter
from collections.abc import Sequence

from localgen.extraction.spans import Span

_LONGEST_LINE = 300
_SHAPES = (
    (re.compile(r"\d+(?:[.,]\d+)*"), "9"),
    (re.compile(r"[^\W\d_]+(?:[ '’&/-]+[^\W\d_]+)*"), "a"),
    (re.compile(r"\s+"), ""),
)
_USUAL = 0.6  # The share of the items whose lines must have one shape.


def passed_over(items: Sequence[Span], used: Sequence[Span], source: str) -> Span | None:
    """The line after the last item's, or else one among them. None unless each item has a line to itself."""
    lines = sorted({line_at(source, item.start) for item in items})
    if len(lines) < max(len(items), 2) or any(line.end - line.start > _LONGEST_LINE for line in lines):
        return None
    [(shape, count)] = Counter(_shape(source, line) for line in lines).most_common(1)
    # Words alone are no shape, and words before one figure are also that of a total.
    if count < max(2, _USUAL * len(lines)) or re.fullmatch(r"a?[.,;]?|a[^\w|]*9\W*", shape):
        return None
    taken = {line_at(source, edge) for span in used for edge in (span.start, span.end - 1)}
    stretch = Span(lines[0].start, line_at(source, re.compile(r"\s*").match(source, lines[-1].end).end()).end)  # type: ignore[union-attr]
    others = (Span(*found.span()) for found in re.compile(r"[^\n]+").finditer(source, *stretch))
    unused = [line for line in others if line not in taken and _shape(source, line) == shape]
    # A list that passes over many lines is choosing among them.
    is_choosing = sum(line < lines[-1] for line in unused) > max(1, len(lines) // 4)
    return unused[-1] if unused and not is_choosing else None


def line_at(source: str, place: int) -> Span:
    return Span(source.rfind("\n", 0, place) + 1, source.find("\n", place) % (len(source) + 1))


def _shape(source: str, line: Span) -> str:
    shape = source[line.start : min(line.end, line.start + _LONGEST_LINE)]
    for pattern, sign in _SHAPES:
        shape = pattern.sub(sign, shape)
    return shape
