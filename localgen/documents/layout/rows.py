"""Groups the lines of a table into rows, so that a cell that wraps stays one cell."""

import bisect
import itertools
import statistics
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

from localgen.documents.layout.bands import Span, overlapped
from localgen.documents.layout.phrases import Line, Phrase, base_of, gap_between, top_of

Cells: TypeAlias = dict[int, list[Phrase]]
"""The phrases of a line or a row, by the number of their column."""

_WIDEST_LEADING = 1.1
"""The gap between the lines of one cell."""
_TIGHTER, _ROUGHLY_TIGHTER = 0.12, 0.3
"""By how much the lines of a cell must be closer than the rows are, for that to tell them apart."""


@dataclass
class Grid:
    """A table on one page."""

    rows: list[Cells]
    columns: list[Span]


def phrases_in(cells: Cells) -> Line:
    return [phrase for column in sorted(cells) for phrase in cells[column]]


def merged(lines: Iterable[Cells]) -> Cells:
    row: Cells = {}
    for line in lines:
        for column, phrases in line.items():
            row[column] = row.get(column, []) + phrases
    return row


def spans(line: Cells, columns: list[Span]) -> bool:
    return any(len(overlapped(phrase, columns)) > 1 for phrase in phrases_in(line))


def figures_in(line: Cells) -> set[int]:
    return {column for column, phrases in line.items() if all(phrase.is_figure for phrase in phrases)}


def figure_columns(lines: list[Cells]) -> set[int]:
    body = list(itertools.dropwhile(lambda line: not figures_in(line), lines))
    filled = Counter(column for line in body if len(line) > 1 for column in line)
    figures = Counter(column for line in body if len(line) > 1 for column in figures_in(line))
    return {column for column, count in figures.items() if count > 0.6 * filled[column]}


def lines_to_rows(
    lines: list[Cells], rules: list[float], columns: list[Span], is_rough: bool, is_framed: bool = False
) -> list[Cells]:
    """By the rules across, if most rows have one. Otherwise by the spacing, and by what the lines hold."""
    figures = figure_columns(lines)

    def rules_above(line: Cells) -> int:
        return bisect.bisect(rules, (top_of(phrases_in(line)) + base_of(phrases_in(line))) / 2)

    groups = [list(group) for _, group in itertools.groupby(lines, rules_above)]
    are_several = [
        _are_several_rows(group, figures, len(groups))
        or ((not is_framed or len(groups) < 3) and max(_gaps(group), default=0) > _WIDEST_LEADING)
        for group in groups
    ]
    is_ruled = (is_framed or len(groups) > 2) and 2 * sum(are_several[1:]) < max(1, len(groups) - 1)
    spacing = _Spacing(_row_gap(groups, figures), figures, columns, is_rough)
    rows: list[Cells] = []
    for group, is_several in zip(groups, are_several, strict=True):
        rows += [merged(group)] if is_ruled and not is_several else spacing.rows(group, is_first=not rows)
    return rows


def _are_several_rows(lines: list[Cells], figures: set[int], group_count: int) -> bool:
    """One row has one line of figures, however its words wrap."""
    counts = Counter(column for line in lines for column in (figures_in(line) & figures if figures else line))
    if not figures:
        return group_count <= 3 and len(counts) > 1 and min(counts.values()) > 1 + (group_count == 3)
    amounts = Counter(column for line in lines for column in _amounts_in(line))
    return 2 * sum(count > 1 for count in counts.values()) > len(counts) or (
        bool(amounts) and amounts[max(amounts)] > 1
    )


def _amounts_in(line: Cells) -> set[int]:
    return {column for column, phrases in line.items() if any(phrase.is_amount for phrase in phrases)}


def _gaps(lines: list[Cells]) -> list[float]:
    return list(itertools.starmap(gap_between, itertools.pairwise(map(phrases_in, lines))))


def _row_gap(groups: list[list[Cells]], figures: set[int]) -> float | None:
    """The usual gap between two rows: the widest one between two lines of figures."""
    widest: list[float] = []
    for lines in groups:
        gaps = _gaps(lines)
        if figures:
            counts = Counter(column for line in lines for column in figures_in(line) & figures)
            key = max((column for column in counts if 2 * counts[column] >= max(counts.values())), default=None)
            anchors = [at for at, line in enumerate(lines) if key in figures_in(line)]
            widest += [max(gaps[a:b]) for a, b in itertools.pairwise(anchors)] or gaps[: min(anchors, default=0)][-1:]
        elif gaps:
            wide = [gap for gap in gaps if gap > max(0.1, min(gaps)) + _TIGHTER]
            has_wraps = len({len(line) for line in lines}) > 1
            widest += [gap for gap in wide if gap > statistics.median(wide) - _TIGHTER] if has_wraps and wide else gaps
    return sorted(widest)[len(widest) // 3] if widest else None


@dataclass
class _Spacing:
    row_gap: float | None
    figures: set[int]
    columns: list[Span]
    is_rough: bool

    @property
    def slack(self) -> float:
        return _ROUGHLY_TIGHTER if self.is_rough else _TIGHTER

    def rows(self, lines: list[Cells], is_first: bool) -> list[Cells]:
        rows, gaps, is_begun = [lines[0]], _gaps(lines), False
        for at, ((before, line), gap) in enumerate(zip(itertools.pairwise(lines), gaps, strict=True), 1):
            leads = not is_begun and self._leads(lines, gaps, at)
            if is_begun or (not leads and self._goes_on(rows[-1], before, line, gap, is_first and len(rows) == 1)):
                rows[-1] = merged([rows[-1], line])
            else:
                rows.append(line)
            is_begun = (is_begun or leads) and not figures_in(line) & self.figures
        return rows

    def _leads(self, lines: list[Cells], gaps: list[float], first: int) -> bool:
        """Whether a line is nearer to the figures below, as where cells are set in a row's middle or at its foot."""
        widest = min(gaps[first - 1], 1 if self.row_gap is None else self.row_gap) - self.slack
        for at in range(first, len(gaps)):
            is_apart = gaps[at] > widest or spans(lines[at], self.columns)
            if figures_in(lines[at]) & self.figures or is_apart:
                return at > first and bool(figures_in(lines[at]) & self.figures)
        return first < len(gaps) and bool(figures_in(lines[-1]) & self.figures)

    def _goes_on(self, row: Cells, before: Cells, line: Cells, gap: float, is_header: bool) -> bool:
        held = {column for column in self.figures & set(row) if any(phrase.is_figure for phrase in row[column])}
        own = figures_in(line) & self.figures
        row_gap = 0.7 if self.row_gap is None else self.row_gap
        is_tight = gap < row_gap - self.slack
        is_labelled = len(line) > 1 and all(
            0 in each and each[0][-1].text.endswith((":", "：")) for each in (before, line)
        )
        if gap > _WIDEST_LEADING or is_labelled or _amounts_in(row) & _amounts_in(line) & self.figures:
            return False
        if held and (2 * len(held & own) > len(held) or (max(held) in own and not is_tight)):
            return False
        are_entries = gap > 0 and 0 in before and 0 in line and len(line) > 1
        if are_entries and ((held & own) - {0} or len(self.columns) == 2) and not self._all_wrap(before, line):
            return False
        if is_header and self.figures and not held and len(row) > 1:
            is_heading = bool(self.figures & set(line)) or (is_tight and gap < 0.6)
            is_under_group = len(line) > len(row) + 1 and gap > 0 and spans(row, self.columns)
            return not own and is_heading and gap < max(row_gap + self.slack, 0.6) and not is_under_group
        if len(before) + len(line) > 2 and (spans(before, self.columns) or spans(line, self.columns)):
            return False  # Sentences across the columns would be shuffled.
        if are_entries and not self.figures:
            return is_tight and self._all_wrap(before, line)
        if gap < 0 or (is_tight and not (own and held and 0 in line and len(own) > 1)):
            return True
        if gap > row_gap + self.slack or (own - {0} and held):
            return False
        if 0 not in line:
            return set(line) <= set(row) and (len(line) < len(before) or 0 not in before) and not own
        return 0 in before and len(line) < len(row) and not own and self._wraps(before[0][-1], line[0][0])

    def _all_wrap(self, above: Cells, below: Cells) -> bool:
        """Otherwise they are two entries of a list that has blank lines between its groups."""
        pairs = [(above[at][-1], below[at][0], self.columns[at]) for at in below if at in above]
        runs_on = any(
            not b.text[0].isupper() and b.text[0].isalpha() and (len(a.words) > 1 or a.is_long) for a, b, _ in pairs
        )
        return runs_on and all(_is_full(*pair) for pair in pairs)

    def _wraps(self, above: Phrase, below: Phrase) -> bool:
        """With nothing else to go by, a line in the first column may as well be the title of a section."""
        is_full = _is_full(above, below, self.columns[0])
        is_indented = 0.5 < (below.left - above.left) / above.size < 3 and not self.is_rough
        is_uncased = below.text[0].isalpha() and not below.text[0].isupper()
        return below.left > above.left - 0.5 * above.size and (
            below.text[0].islower() or is_indented or (is_full and is_uncased)
        )


def _is_full(above: Phrase, below: Phrase, column: Span) -> bool:
    """Whether the next word had no room on the line."""
    word = below.words[-below.is_mirrored]
    return above.right - above.left + word.right - word.left + above.size / 2 > column[1] - column[0]
