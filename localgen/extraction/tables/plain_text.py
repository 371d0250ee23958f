"""Finds the tables of a plain text whose cells are parted by pipes, tabs, semicolons, commas or runs of blanks."""

import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeAlias

from localgen.extraction.spans import Span

Row: TypeAlias = list[Span]
Cut: TypeAlias = Callable[[str, Span], Row]

_RULE = re.compile(
    r"[\s|:+=_~\-\u2500-\u257f—–]*[=_\-\u2500-\u257f—–]{3}[\s|:+=_~\-\u2500-\u257f—–]*|\|?(?: *:?-+:? *\|)+"
)
_PIPE, _TAB = re.compile(r"(?<!\\)[|│┃║｜]"), re.compile("\t")
_FIELD = {mark: re.compile(rf' *"((?:[^"]|"")*+)" *(?={mark}|\Z)|[^{mark}]*') for mark in ",;"}
_PHRASE = re.compile(r"(?:\S|\xa0)+(?: (?:\S|\xa0)+)*")
_WORD = re.compile(r"[^ ]+")
_SENTENCE_END = re.compile(r"[^\W\d_]{3}[.!?]\s*\Z")
_MOST_LINES_BETWEEN = 2  # Of one cell each, such as a section's name or a note.
_MOST_WORDS = 6  # In the median cell between commas. Prose has more.
_LONGEST_LINE = 20_000


def lines_of(text: str, part: Span) -> list[Span]:
    """Without those that only draw a rule."""
    found = (Span(*each.span()) for each in re.compile(r"^[^\r\n]*", re.MULTILINE).finditer(text, *part))
    return [line for line in found if line.end - line.start > _LONGEST_LINE or not _RULE.fullmatch(text, *line)]


def tables_in(text: str, lines: Sequence[Span]) -> Iterator[tuple[range, list[Row]]]:
    """Each table with the numbers of its lines. All of its rows have as many cells."""
    first = 0
    while first < len(lines):
        found = (each for finder in _FINDERS if (each := finder(text, lines, first)))
        rows = next(found, None) if lines[first].end - lines[first].start <= _LONGEST_LINE else None
        if rows:
            end = first + 1
            while end < len(lines) and lines[end].start <= rows[-1][0].start:
                end += 1
            yield range(first, end), [[trimmed(text, cell) for cell in row] for row in rows]
        first = end if rows else first + 1


def trimmed(text: str, cell: Span) -> Span:
    """Without blanks, or Markdown's stars for bold."""
    written = text[cell.start : cell.end]
    inner = written.strip()
    start = cell.start + (written.index(inner) if inner else 0)
    stars = 2 * (len(inner) > 4 and inner.startswith("**") and inner.endswith("**"))
    return Span(start + stars, start + len(inner) - stars)


def _run(text: str, lines: Sequence[Span], first: int, cut: Cut, fits: Callable[[Row, Row], bool]) -> list[Row]:
    """The lines from the first on that have several cells, with any lone ones between them."""
    rows, lone = list[Row](), list[Row]()
    for number in range(first, len(lines)):
        row = cut(text, line := lines[number])
        if len(row) > 1 and (not rows or fits(rows[0], row)):
            rows += [*lone, row]
            lone = []
        elif rows and len(lone) < _MOST_LINES_BETWEEN and text[line.start : line.end].strip():
            lone.append([line])
        else:
            break
    return rows


def _at(mark: re.Pattern[str], text: str, line: Span) -> Row:
    edges = [line.start - 1, *(found.start() for found in mark.finditer(text, *line)), line.end]
    return [Span(start + 1, end) for start, end in itertools.pairwise(edges)]


def _marked(mark: re.Pattern[str], text: str, lines: Sequence[Span], first: int) -> list[Row] | None:
    def is_blank(cell: Span) -> bool:
        return not text[cell.start : cell.end].strip()

    rows = _run(text, lines, first, partial(_at, mark), lambda *_: True)
    parted = [row for row in rows if len(row) > 1]
    if len(parted) < 2:
        return None
    if all(is_blank(row[0]) for row in parted):
        rows = [row[1:] or row for row in rows]
    if mark is _PIPE and all(is_blank(row[-1]) for row in parted):
        rows = [row[:-1] or row for row in rows]
    if mark is _TAB and len({len(row) for row in parted}) > 1:
        filled = [[cell for cell in row if not is_blank(cell)] or row[:1] for row in rows]
        if _usual_width(filled)[1] > _usual_width(rows)[1]:  # As many tabs were typed as it took to line up.
            rows = filled
    width = max(len(rows[0]), _usual_width(rows)[0])
    return [_of_width(row, width) for row in rows] if width > 1 else None


def _usual_width(rows: Sequence[Row]) -> tuple[int, int]:
    """And how many rows have it."""
    counts = Counter(len(row) for row in rows if len(row) > 1)
    return max(counts.items(), key=lambda each: each[::-1], default=(1, 0))


def _of_width(row: Row, width: int) -> Row:
    """The last cell takes in any that are too many, so that it is seen to be wrong."""
    if len(row) > width:
        return [*row[: width - 1], Span(row[width - 1].start, row[-1].end)]
    return row + [Span(row[-1].end, row[-1].end)] * (width - len(row))


def _fields(mark: str, text: str, line: Span) -> Row:
    """As CSV has them. Python's reader gives no places."""
    row, start = [], line.start
    while start <= line.end and (found := _FIELD[mark].match(text, start, line.end)):
        row.append(Span(*found.span(0 if found[1] is None else 1)))
        start = found.end() + 1
    return row


def _separated(mark: str, text: str, lines: Sequence[Span], first: int) -> list[Row] | None:
    opening = text[lines[first].start : lines[first].end]
    if mark not in opening or (" " in opening and not re.search(rf"\D{mark}|{mark}(?! \d{{4}}\b)\D", opening)):
        return None  # "Chair 2 4,50" has no cells, nor has "Rent May 6, 2024".
    rows, number = list[Row](), first
    while number < len(lines):
        line, last = lines[number], number
        if re.search(rf'(?:\A|{mark})"(?:[^"]|"")*+\Z', text[line.start : line.end]):  # A cell of several lines.
            closing = (n for n in range(number + 1, min(number + 20, len(lines))) if text.count('"', *lines[n]) % 2)
            last = next(closing, number)
        row = _fields(mark, text, Span(line.start, lines[last].end))
        is_tight = not re.search(f"{mark} ", opening)
        if len(row) < 2 or (rows and len(row) != len(rows[0]) and not (is_tight and len(rows) > 1)):
            break
        rows.append(row)
        number = last + 1
    words = sorted(len(text[cell.start : cell.end].split()) for row in rows for cell in row)
    sentences = sum(bool(_SENTENCE_END.search(text, *row[-1])) for row in rows)
    if len(rows) < 2 or words[len(words) // 2] > _MOST_WORDS or (not is_tight and (len(rows) < 3 or sentences)):
        return None
    return [_of_width(row, len(rows[0])) for row in rows]


def _phrases(text: str, line: Span) -> Row:
    return [Span(*found.span()) for found in _PHRASE.finditer(text, *line)]


def _aligned(text: str, lines: Sequence[Span], first: int) -> list[Row] | None:
    if "  " not in text[lines[first].start : lines[first].end]:
        return None
    rows = _run(text, lines, first, _phrases, lambda *_: True)
    parted = [row for row in rows if len(row) > 1]
    if len(parted) < 2 or 2 * sum(bool(_SENTENCE_END.search(text, *row[0])) for row in parted) > len(parted):
        return None
    counts = Counter(map(len, parted))
    width = max(size for size, count in counts.items() if count > len(parted) // 10 + 1 or size == len(rows[0]))
    full = [row for row in rows if len(row) == width]
    # Whoever lined them up counted either characters, or the room that they take on a screen.
    extents, measure = min(
        ((_extents(text, full, each), each) for each in (len, _screen_width)),
        key=lambda pair: sum(right - left for left, right in pair[0]),
    )
    return [row if len(row) == width else _under(text, row, extents, measure) for row in rows]


def _screen_width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def _extent(text: str, cell: Span, measure: Callable[[str], int]) -> tuple[int, int]:
    left = measure(text[text.rfind("\n", 0, cell.start) + 1 : cell.start])
    return left, left + measure(text[cell.start : cell.end])


def _extents(text: str, rows: Sequence[Row], measure: Callable[[str], int]) -> list[tuple[int, int]]:
    columns = ([_extent(text, cell, measure) for cell in column] for column in zip(*rows[:200], strict=True))
    return [(min(left for left, _ in each), max(right for _, right in each)) for each in columns]


def _under(text: str, row: Row, extents: Sequence[tuple[int, int]], measure: Callable[[str], int]) -> Row:
    """Puts each phrase into the column above it, and cuts one that has run into the next column's figure."""

    def column(cell: Span) -> int:
        left, right = _extent(text, cell, measure)
        return max(range(len(extents)), key=lambda n: min(right, extents[n][1]) - max(left, extents[n][0]))

    cells: dict[int, Span] = {}
    for phrase in row:
        words = [Span(*found.span()) for found in _WORD.finditer(text, *phrase)]
        is_cut = len(row) > 1 and len({column(word) for word in words}) > 1
        for part in words if is_cut else [phrase]:
            place = column(part) if len(row) > 1 or _extent(text, part, measure)[0] >= extents[0][1] else 0
            cells[place] = Span(cells.get(place, part).start, part.end)
    return [cells.get(place, Span(row[0].start, row[0].start)) for place in range(len(extents))]


_FINDERS: tuple[Callable[[str, Sequence[Span], int], list[Row] | None], ...] = (
    partial(_marked, _PIPE),
    partial(_marked, _TAB),
    partial(_separated, ";"),
    _aligned,
    partial(_separated, ","),
)
