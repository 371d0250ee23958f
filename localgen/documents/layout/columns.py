"""Tells text that merely stands side by side from the columns of a table."""

import bisect
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from localgen.documents.layout.bands import Slab, Span, overlapped, phrases_to_slabs, spans_of
from localgen.documents.layout.phrases import Line, Phrase, base_of, gap_between, phrases_to_lines, top_of
from localgen.documents.shapes import Rules

Columns: TypeAlias = list[list[Phrase]]

_MOST_ADDRESS_LINES = 8
_TALL = 8
"""Lines beside a rule that parts a page."""
_DIGITS = re.compile(r"\d+")
_LABEL = re.compile(r"[:：]$")
_LABELLED = re.compile(r"\D[:：]")


@dataclass
class Divide:
    """A gutter or a rule, down some slabs, with a text of its own on each side."""

    first: int
    last: int
    at: list[float]


def page_divide(slabs: list[Slab], rules: Rules, is_rough: bool) -> Divide | None:
    """The tallest one between columns of prose, or along a rule between unrelated texts."""
    divides = [*_between_prose(slabs, rules), *_along_rules(slabs, rules, is_rough)]
    return max(divides, key=lambda it: (base_of(slabs[it.last]) - top_of(slabs[it.first]), -it.at[0]), default=None)


def sides_of(phrases: list[Phrase], at: float) -> tuple[list[Phrase], list[Phrase]]:
    return [each for each in phrases if each.left < at], [each for each in phrases if each.left >= at]


def _between_prose(slabs: list[Slab], rules: Rules) -> Iterator[Divide]:
    tried: list[tuple[int, Span]] = []
    for seed, slab in enumerate(slabs):
        if len(slab) < 2 or len(long := spans_of(phrase for phrase in slab if phrase.is_long)) < 2:
            continue
        for (_, start), (end, _) in itertools.pairwise(long):
            if any(seed <= last and start < right and left < end for last, (left, right) in tried):
                continue
            if not (gutter := _narrowed((start, end), slab)):
                continue
            ends = []
            for step in (1, -1):
                at = seed
                while 0 <= at + step < len(slabs) and (narrower := _narrowed(gutter, slabs[at + step])):
                    if gap_between(*(slabs[each] for each in sorted((at, at + step)))) > 2.5:
                        break
                    at, gutter = at + step, narrower
                ends.append(at)
            last, first = ends
            tried.append((last, gutter))
            phrases = [phrase for each in slabs[first : last + 1] for phrase in each]
            top, bottom, middle = top_of(phrases), base_of(phrases), sum(gutter) / 2
            crossing = sum(top < rule.at < bottom and rule.start < middle < rule.end for rule in rules.across)
            if crossing < 2 and _is_all_prose(phrases):
                yield Divide(first, last, [middle])


def _narrowed(gutter: Span, slab: Slab) -> Span | None:
    left, right = gutter
    for phrase in slab:
        if phrase.left < right and left < phrase.right:
            left, right = (left, phrase.left) if phrase.left - left > right - phrase.right else (phrase.right, right)
    return (left, right) if right - left > 0.5 * min(phrase.size for phrase in slab) else None


def _is_all_prose(phrases: list[Phrase]) -> bool:
    """A narrow column beside prose makes it a table's cells."""
    spans = spans_of(phrases)
    columns = [(right - left, [each for each in phrases if left <= each.left <= right]) for left, right in spans]
    widths = [width for width, column in columns if _is_prose(column)]
    return 2 * len(widths) >= len(spans) and all(
        width in widths
        or len(column) < 2
        or (0.85 < width / widths[0] < 1.15 and 2 * sum(it.is_long for it in column) > len(column))
        for width, column in columns
    )


def _is_prose(phrases: list[Phrase]) -> bool:
    """Many lines are full, and their sentences run on."""
    lines = phrases_to_lines(phrases)
    left, right = min(phrase.left for phrase in phrases), max(phrase.right for phrase in phrases)
    running = sum(
        line[-1].right - left > 0.75 * (right - left)
        and (line[0].is_long or sum(len(phrase.words) for phrase in line) > 3)
        and after[0].text[0].isalpha()
        and not after[0].text[0].isupper()
        and gap_between(line, after) < 1.3
        for line, after in itertools.pairwise(lines)
    )
    return running >= max(min(2, len(lines) - 1), 1, 0.2 * len(lines))


def _along_rules(slabs: list[Slab], rules: Rules, is_rough: bool) -> Iterator[Divide]:
    middles = [(top_of(slab) + base_of(slab)) / 2 for slab in slabs]
    for rule in rules.down:
        first, end = bisect.bisect(middles, rule.start), bisect.bisect(middles, rule.end)
        if end - first < 2 or rule.end - rule.start < _TALL * slabs[first][0].size:
            continue
        inside = [it for it in rules.across if rule.start + 3 < it.at < rule.end - 3]
        if sum(it.start + 3 < rule.at < it.end - 3 for it in inside) > 1:
            continue
        left, right = sides_of([phrase for slab in slabs[first:end] for phrase in slab], rule.at)
        if min(len(left), len(right)) < _TALL:
            continue
        if _level_share(left, right, is_rough) < 0.35 or _take_turns(left, right, rules):
            slack = left[0].size
            alike = [it for it in rules.down if abs(it.start - rule.start) < slack and abs(it.end - rule.end) < slack]
            yield Divide(first, end - 1, [each.at for each in alike])


def _take_turns(left: list[Phrase], right: list[Phrase], rules: Rules) -> bool:
    """Each side is a list with columns of its own, and has lines where the other has none."""
    bases = [{round(phrase.base / phrase.size * 2) for phrase in side} for side in (left, right)]
    alone = min(len(bases[0] - bases[1]), len(bases[1] - bases[0]))

    def is_list(side: list[Phrase]) -> bool:
        pairs = [pair for line in phrases_to_lines(side) for pair in itertools.pairwise(line[:2])]
        open_gaps = sum(not any(a.right <= rule.at <= b.left for rule in rules.down) for a, b in pairs)
        return open_gaps >= 3 and not all(phrase.is_figure for phrase in side)

    return alone >= max(2, 0.1 * min(map(len, bases))) and is_list(left) and is_list(right)


def _level_share(left: list[Phrase], right: list[Phrase], is_rough: bool) -> float:
    """The cells of a row have their lines level, or their middles. Other text has so only by chance."""
    on_left = set(left)
    level = 0
    for slab in phrases_to_slabs(left + right):
        a, b = [it for it in slab if it in on_left], [it for it in slab if it not in on_left]
        if a and b and base_of(slab) - top_of(slab) < 8 * a[0].size:
            reach = (0.4 if is_rough else 0.13) * a[0].size + 0.5 * abs(a[0].size - b[0].size)
            if abs(top_of(a) + base_of(a) - top_of(b) - base_of(b)) / 2 < reach:
                level += min(len(phrases_to_lines(a)), len(phrases_to_lines(b)))
    fewer = min(len(phrases_to_lines(left)), len(phrases_to_lines(right)))
    return level / fewer if fewer > 1 else 1


def band_divide(phrases: list[Phrase], columns: list[Span], is_rough: bool) -> float | None:
    """The widest gutter of a band that has a block of its own on each side, such as two addresses."""
    cells: Columns = [[] for _ in columns]
    for phrase in sorted(phrases, key=lambda phrase: phrase.base):
        if len(reached := overlapped(phrase, columns)) == 1:
            cells[reached[0]].append(phrase)
    if not all(cells):
        return None
    lines = phrases_to_lines(phrases)
    has_header = _has_header(lines, cells)
    gutters = sorted(range(1, len(columns)), key=lambda at: columns[at - 1][1] - columns[at][0])
    for at in gutters[: 1 if has_header else None]:
        left, right = sides_of(phrases, middle := (columns[at - 1][1] + columns[at][0]) / 2)
        if any(phrase.right > middle for phrase in left) or not (_has_words(left) and _has_words(right)):
            continue
        if _belong_together(cells[:at], cells[at:], lines):
            continue
        if has_header:  # Two tables, or one whose rows go on in a second half.
            figures = ([phrase for phrase in side if phrase.is_figure] for side in (left, right))
            is_out_of_step = _level_share(next(figures), next(figures), is_rough) < 0.5
            is_repeated = [column[0].text for column in cells[:at]] == [column[0].text for column in cells[at:]]
            return middle if 1 < at < len(cells) - 1 and (is_out_of_step or is_repeated) else None
        if _level_share(left, right, is_rough) <= 0.5 or _are_blocks(
            cells[:at], cells[at:], is_widest=at == gutters[0]
        ):
            return middle
    return None


def _belong_together(left: Columns, right: Columns, lines: list[Line]) -> bool:
    """As labels and their values do."""
    after = set(right[0])
    if _are_labels(left[-1]) or any(phrase.is_amount and phrase in after for line in lines for phrase in line[1:]):
        return True
    amounts = [[phrase for phrase in column if phrase.is_amount] for column in right]
    return len(left) == 1 and any(len(it) > 2 and abs(len(left[0]) - len(it)) < 3 for it in amounts)


def _are_blocks(left: Columns, right: Columns, is_widest: bool) -> bool:
    """For sides whose lines are level, as those of a table are."""
    cells = left + right
    is_short = max(map(len, cells)) <= _MOST_ADDRESS_LINES
    if (
        is_short
        and len(left) == len(right) == 2
        and len(left[0]) != len(right[0])
        and all(map(_are_sums, (left, right)))
    ):
        return True
    if is_short and is_widest and len(left) == 1 and _are_entries(right):
        return True
    if is_short and len(set(map(len, cells))) > 1 and any(map(_is_address, cells)) and all(map(_is_unbroken, cells)):
        return not any(map(_are_figures, cells))
    is_form = _are_labels(right[0]) or all(_share(column, _LABELLED) > 0.3 for column in cells)
    return (is_short or is_form) and _stands_alone(left) and _stands_alone(right)


def _share(phrases: list[Phrase], pattern: re.Pattern[str]) -> float:
    return sum(bool(pattern.search(phrase.text)) for phrase in phrases) / len(phrases)


def _are_labels(column: list[Phrase]) -> bool:
    return len(column) > 1 and _share(column, _LABEL) > 0.6


def _are_figures(column: list[Phrase]) -> bool:
    return sum(phrase.is_figure for phrase in column) > 0.7 * len(column)


def _has_words(phrases: list[Phrase]) -> bool:
    return sum(not phrase.is_figure for phrase in phrases) >= 0.35 * len(phrases)


def _has_header(lines: list[Line], cells: Columns) -> bool:
    """Words over a column of figures, in a line with headings for most of the other columns."""
    return any(
        not column[0].is_figure and len(line) > max(1, 0.7 * len(cells)) and not any(each.is_figure for each in line)
        for column in cells
        if _are_figures(column[1:])
        for line in lines
        if column[0] in line
    )


def _are_entries(cells: Columns) -> bool:
    """Labels without colons, beside values of several kinds."""
    if len(cells) != 2 or _share(cells[0], _DIGITS) or _share(cells[1], _DIGITS) < 0.5:
        return False
    return not all(phrase.is_amount for phrase in cells[1]) and len({_DIGITS.sub("0", it.text) for it in cells[1]}) > 1


def _are_sums(cells: Columns) -> bool:
    return len(cells[0]) == len(cells[1]) and _are_figures(cells[1])


def _is_address(column: list[Phrase]) -> bool:
    """The cells of a column are of one kind. The lines of an address are not, even under its heading."""
    return len(column) > 2 and 0 < _share(column[1:], _DIGITS) < 1 and not _are_figures(column[1:])


def _gaps(column: list[Phrase]) -> list[float]:
    return [gap_between([a], [b]) for a, b in itertools.pairwise(column)]


def _is_unbroken(column: list[Phrase]) -> bool:
    return len(column) > 1 and max(_gaps(column)) < 0.7


def _stands_alone(cells: Columns) -> bool:
    """Whether some columns make sense without their neighbours: as labels with values, an address, or prose."""
    first, *others = cells
    if (others and _are_labels(first)) or _are_entries(cells):
        return True
    if len(first) < 2 or (len(first) > 2 and min(_gaps(first)) > 1.3):
        return False
    is_note = first[-1].text.endswith(".") and all(phrase.text[0].islower() for phrase in first[1:])
    is_labelled = _share(first, _LABELLED) > 0.5 or bool(_LABEL.search(first[0].text))
    return (_is_address(first) or is_note or is_labelled or _is_prose(first)) and (not others or _stands_alone(others))
