"""A band of lines to tables: each phrase goes to its column."""

import bisect
import itertools
import re
from collections.abc import Iterator

from localgen.documents.layout.bands import Span, cut_at_rivers, overlapped, spans_of
from localgen.documents.layout.phrases import Line, Phrase, base_of, gap_between, top_of
from localgen.documents.layout.rows import (
    Cells,
    Grid,
    figure_columns,
    figures_in,
    lines_to_rows,
    merged,
    phrases_in,
    spans,
)
from localgen.documents.shapes import Rule

MARKER = re.compile(r"[^\w\s]|o|\(?(\d{1,3}(\.\d{1,2})*|[^\W\d]|[ivxl]+|[IVXL]+)[.)]|\d{1,2}(\.\d{1,2})+")
"""What a list or a contract puts before a paragraph."""


def band_to_blocks(
    lines: list[Line], columns: list[Span], across: list[Rule], is_rough: bool
) -> Iterator[Grid | list[Line]]:
    """Tables, and the lines before and after them that turn out not to be theirs."""
    lines, columns = cut_at_rivers(lines, columns)
    cells = [line_to_cells(line, columns) for line in lines]
    if (second := _second_header(cells)) is not None:
        for part in (lines[:second], lines[second:]):
            own = spans_of(phrase for line in part for phrase in line if len(overlapped(phrase, columns)) == 1)
            yield from band_to_blocks(part, own, across, is_rough) if len(own) > 1 else [part]
        return
    columns = _without_stray_columns(cells, columns, is_rough)
    cells = [line_to_cells(line, columns) for line in lines]
    if len(columns) < 2 or _is_list(cells, len(columns)):
        yield lines
        return
    left, right, top, bottom = columns[0][0], columns[-1][1], top_of(lines[0]), base_of(lines[-1])
    rules = _wide_rules([rule for rule in across if top < rule.at < bottom], left, right)
    # A title above would be taken for a header, unless it is the first line of a heading.
    start = 0
    while start + 1 < len(lines) and len(cells[start]) == 1 and _is_title(cells[start], cells[start + 1]):
        start += 1
    rows = lines_to_rows(cells[start:], rules, columns, is_rough)
    records = [at for at, row in enumerate(rows) if len(row) > 1]
    if len(records) < 2:
        yield lines
        return
    end = max(at for at, row in enumerate(rows) if len(row) > 1 or (0 not in row and figures_in(row))) + 1
    gaps = list(itertools.starmap(gap_between, itertools.pairwise(map(phrases_in, rows))))
    while (
        end < len(rows)
        and any(abs(gaps[end - 1] - gap) < 0.05 for gap in gaps[: end - 1])
        and not spans(rows[end], columns)
    ):
        end += 1  # A last row whose other cells are empty.
    kept = {phrase for row in rows[records[0] : end] for phrase in phrases_in(row)}
    inside = [at for at, line in enumerate(lines) if line[0] in kept]
    yield lines[: inside[0]]
    yield Grid(rows[records[0] : end], columns)
    yield lines[inside[-1] + 1 :]


def _is_title(line: Cells, below: Cells) -> bool:
    runs_on = 0 not in line or (0 in below and below[0][0].text[0].islower())
    return gap_between(phrases_in(line), phrases_in(below)) > (0.6 if runs_on else 0)


def line_to_cells(line: Line, columns: list[Span]) -> Cells:
    cells: Cells = {}
    for phrase in line:
        cells.setdefault(_column(phrase, columns), []).append(phrase)
    return cells


def _column(phrase: Phrase, columns: list[Span]) -> int:
    """Text that spans columns stands in the first of them, unless it is a figure that ends with the last."""
    if reached := overlapped(phrase, columns):
        is_flush_right = abs(columns[reached[-1]][1] - phrase.right) < phrase.size / 3
        return reached[-1] if phrase.is_figure and is_flush_right else reached[0]
    return min(range(len(columns)), key=lambda at: max(columns[at][0] - phrase.right, phrase.left - columns[at][1]))


def _wide_rules(rules: list[Rule], left: float, right: float) -> list[float]:
    """Underlines part no rows."""
    levels = itertools.groupby(rules, lambda rule: rule.at)
    widths = {at: sum(max(0, min(right, rule.end) - max(left, rule.start)) for rule in each) for at, each in levels}
    return [at for at, width in widths.items() if width > 0.7 * (right - left)]


def _second_header(lines: list[Cells]) -> int | None:
    """Where another table starts: with words over the figures, after more than the usual gap."""
    figures = figure_columns(lines)
    gaps = list(itertools.starmap(gap_between, itertools.pairwise(map(phrases_in, lines))))
    first = next((at for at, line in enumerate(lines) if figures_in(line)), len(lines))
    for at in range(first + 1, len(lines) - 1):
        is_header = (
            len(lines[at]) > 1 and not figures_in(lines[at]) and figures & set(lines[at]) & figures_in(lines[at + 1])
        )
        has_title = len(lines[at - 1]) == 1 and at - 1 > first
        if is_header and max(gaps[at - 1 - has_title : at]) > max(1.2, gaps[at] + 0.5):
            return at - (has_title and gaps[at - 2] > gaps[at - 1])
    return None


def _without_stray_columns(lines: list[Cells], columns: list[Span], is_rough: bool) -> list[Span]:
    """Text that covers a stretch of its own, but belongs to the column beside it."""
    used = [{at for at, line in enumerate(lines) if column in line} for column in range(len(columns))]
    top = next((at for at, line in enumerate(lines) if 2 * len(line) >= len(columns) and len(line) > 1), 0)
    header = set(itertools.takewhile(lambda at: not figures_in(lines[at]), range(len(lines))))
    if len(header) == len(lines):
        header = set(range(top + 1))
    has_header = top in header and len(merged(lines[at] for at in header)) > 1
    columns = list(columns)

    def is_stray(at: int) -> bool:
        if has_header:  # A heading that is not aligned as its cells are, or a total's label.
            return used[at].isdisjoint(used[at + 1]) and not (used[at] & header and used[at + 1] & header)
        # On a receipt, the "2 x 0.99" after a few names. A debit is rare too, but never stands beside a credit.
        is_rare = at == 0 and len(used) > 2 and 3 * len(used[1]) <= len(used[0])
        return is_rough and is_rare and not used[1].isdisjoint(used[2])

    def rank(at: int) -> tuple[bool, float]:
        return not (used[at] <= header or used[at + 1] <= header), columns[at + 1][0] - columns[at][1]

    while strays := list(filter(is_stray, range(len(columns) - 1))):
        at = min(strays, key=rank)
        columns[at : at + 2] = [(columns[at][0], columns[at + 1][1])]
        used[at : at + 2] = [used[at] | used[at + 1]]
    return columns


def _is_list(lines: list[Cells], width: int) -> bool:
    """Bullets, clause numbers or labels with a colon: these read better as lines."""
    pairs = [phrases_in(line) for line in lines if len(line) > 1]
    if width == 2 and all(line[0].text.endswith((":", "：")) for line in pairs):
        return True
    marked = sum(bool(MARKER.fullmatch(line[0].text)) and not any(it.is_figure for it in line[1:]) for line in pairs)
    is_narrow = 2 * len(pairs) < len(lines) or all(len(line) == 2 for line in pairs)
    return marked > 0.7 * len(pairs) and (width == 2 or is_narrow)


def continued(before: Grid, after: Grid) -> Grid | None:
    """The next page's table in the columns of the last, if it has the same ones. Some may be empty on that page."""
    gutters = [(a[1] + b[0]) / 2 for a, b in itertools.pairwise(before.columns)]
    if len(after.columns) == len(before.columns):
        is_alike = all(a[0] < b[1] and b[0] < a[1] for a, b in zip(before.columns, after.columns, strict=True))
        return after if is_alike else None
    homes = [bisect.bisect(gutters, (left + right) / 2) for left, right in after.columns]
    slack = phrases_in(after.rows[0])[0].size / 2

    def fits(own: Span, home: Span) -> bool:
        is_flush = min(abs(own[0] - home[0]), abs(own[1] - home[1]), abs(sum(own) - sum(home)) / 2) < slack
        return is_flush or home[0] <= own[0] <= own[1] <= home[1]

    is_flush = all(fits(own, before.columns[home]) for own, home in zip(after.columns, homes, strict=True))
    if not is_flush or len(set(homes)) < len(homes):
        return None
    return Grid([{homes[column]: cell for column, cell in row.items()} for row in after.rows], before.columns)
