"""Finds the lines that a list has passed over: those that have the shape of its items' lines, and gave no value."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence

from localgen.extraction.spans import Span

LONGEST_LINE = 300
_SHAPES = (
    (re.compile(r"(?:\d+ ?)?(?:\d+[/⁄]\d+|[¼-¾⅐-⅞])|\d+(?:[.,]\d+)*"), "9"),  # "1 1/2" is one figure.
    (re.compile(r"[^\W\d_]+(?:[ '’&/-]+[^\W\d_]+)*"), "a"),
    (re.compile(r"\s+"), ""),
    (re.compile(r"\A([^a]+a).*"), r"\1"),  # After a count or a bullet, anything may follow.
)
_LINE = re.compile(r"[^\n]*\S[^\n]*")
USUAL = 0.6
"""The share of the items whose lines must have one shape."""


def passed_over(items: Sequence[Span], used: Sequence[Span], source: str, end: int) -> list[Span]:
    """Among the items' lines and right after them, up to `end`. Empty unless each item has a line to itself."""
    lines = sorted({line_at(source, item.start) for item in items})
    if len(lines) < len(items) or not (usual := usual_lines(lines, source)):
        return []
    shape = _shape(source, usual[0])
    taken = {line_at(source, edge) for span in used for edge in (span.start, span.end - 1)}

    def is_missed(line: Span) -> bool:
        return line not in taken and _shape(source, line) == shape

    among, after = (
        (Span(*found.span()) for found in _LINE.finditer(source, *part))
        for part in ((lines[0].start, lines[-1].end), (lines[-1].end, end))
    )
    skipped = list(filter(is_missed, among))
    # A list that passes over many lines is choosing among them.
    return [] if len(skipped) > max(1, len(lines) // 4) else [*skipped, *itertools.takewhile(is_missed, after)]


def usual_lines(lines: Sequence[Span], source: str) -> list[Span]:
    """Those of the shape that most have, if that tells an item from other text."""
    if not lines or any(line.end - line.start > LONGEST_LINE for line in lines):
        return []
    [(shape, count)] = Counter(_shape(source, line) for line in lines).most_common(1)
    # Words alone are no shape, and words before one figure are also that of a total.
    if count < max(2, USUAL * len(lines)) or re.fullmatch(r"a?[.,;]?|a[^\w|]*9\W*", shape):
        return []
    return [line for line in lines if _shape(source, line) == shape]


def line_at(source: str, place: int) -> Span:
    return Span(source.rfind("\n", 0, place) + 1, source.find("\n", place) % (len(source) + 1))


def _shape(source: str, line: Span) -> str:
    shape = source[line.start : min(line.end, line.start + LONGEST_LINE)]
    for pattern, sign in _SHAPES:
        shape = pattern.sub(sign, shape)
    return shape
