"""Finds bands: neighbouring lines that leave the same gutters free."""

import bisect
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import TypeAlias

from localgen.documents.layout.phrases import Line, Phrase, gap_between, phrase_of

Span: TypeAlias = tuple[float, float]
Slab: TypeAlias = list[Phrase]
"""Phrases with no white strip across between them: one line, or several that are out of step."""

_TIGHT, _NEAR, _FAR = 0.75, 1.6, 6
_ALIGNED, _ROUGHLY_ALIGNED = 0.12, 0.5
_MOST_SPANNING = 2
"""Lines in a row that may cross a table's gutters, as a remark or a section's title does."""


@dataclass
class Band:
    first: int
    last: int
    columns: list[Span]


def phrases_to_slabs(phrases: Iterable[Phrase]) -> list[Slab]:
    slabs: list[Slab] = []
    bottom = float("-inf")
    for phrase in sorted(phrases, key=attrgetter("top")):
        if phrase.top > bottom:
            slabs.append([])
        slabs[-1].append(phrase)
        bottom = max(bottom, phrase.base)
    return slabs


def spans_of(phrases: Iterable[Phrase], others: Iterable[Span] = ()) -> list[Span]:
    """The stretches across the page that the phrases cover."""
    merged: list[Span] = []
    for left, right in sorted([*others, *((phrase.left, phrase.right) for phrase in phrases)]):
        if not merged or left > merged[-1][1]:
            merged.append((left, right))
        elif right > merged[-1][1]:
            merged[-1] = (merged[-1][0], right)
    return merged


def slabs_to_bands(slabs: list[Slab], is_rough: bool) -> list[Band]:
    """Each grows from the slab with the most gutters. Phrases that turn out to hold two cells are cut in place."""
    bands: list[Band] = []
    is_free = [True] * len(slabs)
    counts = [len(spans_of(slab)) for slab in slabs]
    for seed in sorted(range(len(slabs)), key=lambda at: -counts[at]):
        if counts[seed] > 1 and is_free[seed] and (band := _grown(slabs, seed, is_free, is_rough)):
            bands.append(band)
            is_free[band.first : band.last + 1] = [False] * (band.last + 1 - band.first)
    return sorted(bands, key=attrgetter("first"))


def _grown(slabs: list[Slab], seed: int, is_free: list[bool], is_rough: bool) -> Band | None:
    members = {seed: slabs[seed]}
    columns = _Columns(slabs[seed], _ROUGHLY_ALIGNED if is_rough else _ALIGNED)
    near = _NEAR
    for step in (1, -1):
        passed: dict[int, Slab] = {}
        """Slabs that belong to the band only if a record follows."""
        at = seed
        while 0 <= (at := at + step) < len(slabs) and is_free[at]:
            slab = columns.cut(slabs[at])
            gap = gap_between(*(slabs[each] for each in sorted((at, at - step))))
            own = spans_of(slab)
            closed, cells = columns.gutters_closed(own), columns.filled_by(own)
            is_aligned = 2 * sum(map(columns.aligns_with, slab)) >= len(slab)
            is_under = all(overlapped(phrase, columns.spans) for phrase in slab)
            # Headings are often centred over cells that are not.
            is_heading = (
                len(members) < 4 and not any(map(_has_figure, members.values())) if step > 0 else not _has_figure(slab)
            )
            is_full = cells > max(2, 0.7 * len(columns.spans))
            is_placed = (
                is_aligned
                or (is_heading and (gap < near or is_under or is_full))
                or (gap < _TIGHT and is_under and len(own) == cells)
            )
            is_record = cells > 1 and not closed and is_placed
            if gap > (_FAR if is_record and (is_aligned or is_under) else 2 * _NEAR):
                break
            if step < 0 and _is_header(members[min(members)], members.values()):
                if gap > _TIGHT or (cells < 2 and (closed or (gap > 0.45 and own[0][0] < columns.spans[0][1]))):
                    break
                is_record = not closed
            is_summary = is_heading if step < 0 else is_aligned and _has_figure(slab)
            if is_record or (cells == 1 and not closed and not passed and gap < near):
                members |= passed | {at: slab}
                columns.add(slab)
                passed, near = {}, max(near, min(gap + 0.3, 2 * _NEAR))
            elif not passed and cells > 1 and gap < near and 2 * closed < len(columns.spans) and is_summary:
                members[at] = slab  # A total under the table, or headings over groups of columns.
            elif len(passed) < _MOST_SPANNING * (1 if closed or cells > 1 else 4) and (cells == 1 or gap < _NEAR):
                passed[at] = slab
            else:
                break
    if not _has_true_gutter(list(members.values()), columns.spans):
        return None
    for at, slab in members.items():
        slabs[at] = slab
    return Band(min(members), max(members), columns.spans)


class _Columns:
    """Those of a growing band."""

    def __init__(self, slab: Slab, slack: float) -> None:
        self._slack = slack
        self.spans: list[Span] = []
        self._users: list[int] = []
        """For each span, a bit for each slab that has text in it. A gutter is real if one has text on both sides."""
        self._count = 0
        self._edges: tuple[list[float], ...] = ([], [], [])
        self.add(slab)

    def add(self, slab: Slab) -> None:
        spans = spans_of(slab, self.spans)
        users = [0] * len(spans)
        for (left, _), bits in zip(self.spans, self._users, strict=True):
            users[_home(spans, left)] |= bits
        for phrase in slab:
            users[_home(spans, phrase.left)] |= 1 << self._count
            for known, edge in zip(self._edges, _edges(phrase), strict=True):
                bisect.insort(known, edge)
        self.spans, self._users, self._count = spans, users, self._count + 1

    def aligns_with(self, phrase: Phrase) -> bool:
        slack = self._slack * phrase.size
        return any(
            bisect.bisect(known, edge - slack) < bisect.bisect(known, edge + slack)
            for known, edge in zip(self._edges, _edges(phrase), strict=True)
        )

    def gutters_closed(self, own: list[Span]) -> int:
        spans = spans_of((), own + self.spans)
        closed, users = 0, [0] * len(spans)
        for (left, _), bits in zip(self.spans, self._users, strict=True):
            closed += bool(users[home := _home(spans, left)] & bits)
            users[home] |= bits
        return closed

    def filled_by(self, own: list[Span]) -> int:
        spans = spans_of((), own + self.spans)
        return len({_home(spans, left) for left, _ in own})

    def cut(self, slab: Slab) -> Slab:
        """In its fullest rows, a table's cells may be no farther apart than words are."""
        is_prose = len(slab) == 1 or len(self.spans) < 3
        ends_with_figure = max(slab, key=attrgetter("right")).words[-1].text[-1].isdecimal()
        is_flush = any(abs(slab[0].right - right) < 0.1 * slab[0].size for _, right in self.spans[1:])
        if is_prose and not (ends_with_figure and (is_flush or len(slab) > 1)):
            return slab
        return [part for phrase in slab for part in self._parts(phrase)]

    def _parts(self, phrase: Phrase) -> list[Phrase]:
        parts = [phrase]
        for at in overlapped(phrase, self.spans)[1:]:
            if self._users[at - 1] & self._users[at]:
                if not (halves := _halves(parts.pop(), self.spans[at - 1][1], self.spans[at][0])):
                    return [phrase]
                parts += halves
        return parts


def _home(spans: Sequence[Span], left: float) -> int:
    return bisect.bisect(spans, (left, float("inf"))) - 1


def _edges(phrase: Phrase) -> tuple[float, float, float]:
    return phrase.left, phrase.right, (phrase.left + phrase.right) / 2


def _has_figure(slab: Slab) -> bool:
    return any(phrase.is_figure for phrase in slab)


def _is_header(slab: Slab, band: Iterable[Slab]) -> bool:
    return len(slab) > 1 and not _has_figure(slab) and any(map(_has_figure, band))


def _has_true_gutter(slabs: list[Slab], columns: list[Span]) -> bool:
    """The wide blanks of justified lines may meet by chance, but what follows them does not line up."""
    phrases = [phrase for slab in slabs for phrase in slab]
    crossing = sum(len(overlapped(phrase, columns)) > 1 for phrase in phrases)
    sides = [[phrase for phrase in phrases if left <= phrase.left and phrase.right <= right] for left, right in columns]
    if sum(len(side) > 1 for side in sides) < 2 - (len(columns) > 2) or 2 * crossing > len(slabs):
        return False
    size = phrases[0].size
    widest = [max(b[0] - a[1] for a, b in itertools.pairwise(own)) for own in map(spans_of, slabs) if len(own) > 1]
    if sum(gap > 0.7 * size for gap in widest) < min(2, len(widest)) and len(widest) < max(4, 0.8 * len(slabs)):
        return False
    return any(
        b[0] - a[1] > 2 * size or _shares_edge(after, 0) or (after is not sides[-1] and _shares_edge(after, 1))
        for (a, b), after in zip(itertools.pairwise(columns), sides[1:], strict=True)
    ) or (len(sides[-1]) > 1 and all(phrase.is_figure for phrase in sides[-1][1:]))


def _shares_edge(phrases: list[Phrase], which: int) -> bool:
    edges = sorted(_edges(phrase)[which] for phrase in phrases)
    return 2 * sum(b - a < 0.05 * phrases[0].size for a, b in itertools.pairwise(edges)) >= max(1, len(edges) - 1)


def overlapped(phrase: Phrase, columns: Sequence[Span]) -> range:
    """The numbers of the columns that a phrase reaches into."""
    first = bisect.bisect(columns, phrase.left, key=lambda column: column[1])
    return range(first, bisect.bisect_left(columns, phrase.right, first, key=lambda column: column[0]))


def cut_at_rivers(lines: list[Line], columns: list[Span]) -> tuple[list[Line], list[Span]]:
    """A gutter may be no wider than a blank. It is one if it starts in the header, and cells are flush with it."""
    header = next((line for line in lines if len(line) > 1), [])
    for heading in header if not _has_figure(header) else ():
        slack = 0.06 * heading.size
        for (_, start), (end, _) in itertools.pairwise(_word_spans(heading)):
            words = [span for line in lines for it in line if it is not heading for span in _word_spans(it)]
            before = sum(abs(right - start) < slack for _, right in words)
            after = sum(abs(left - end) < slack for left, _ in words)
            is_free = not any(left < end - slack and start + slack < right for left, right in words)
            if is_free and end - start > 2 * slack and before and after and before + after > 2:
                lines = [[part for it in line for part in _halves(it, start, end) or [it]] for line in lines]
                cut = [[(a, start), (end, b)] if a < start < b else [(a, b)] for a, b in columns]
                columns = list(itertools.chain(*cut))
    return lines, columns


def _word_spans(phrase: Phrase) -> list[Span]:
    return sorted((-word.right, -word.left) if phrase.is_mirrored else (word.left, word.right) for word in phrase.words)


def _halves(phrase: Phrase, start: float, end: float) -> list[Phrase]:
    slack = 0.1 * phrase.size
    for at in range(1, len(phrase.words)):
        a, b = phrase.words[at - 1 : at + 1]
        left, right = (-b.left, -a.right) if phrase.is_mirrored else (a.right, b.left)
        has_figure = a.text[-1].isdecimal() or b.text[0].isdecimal()
        is_flush = abs(right - end) < slack or abs(left - start) < slack
        if right - left > slack and start < right + slack and left - slack < end and (has_figure or is_flush):
            halves = [phrase_of(words, phrase.is_mirrored) for words in (phrase.words[:at], phrase.words[at:])]
            return sorted(halves, key=attrgetter("left"))
    return []
