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
_FIELD = {mark: re.compile(rf' *"((?:[^"]|"")*+)" *(?={mark}|\Z)|[^{mark}]*') for mark in ",;\t"}
_PHRASE = re.compile(r"(?:\S|\xa0)+(?: (?:\S|\xa0)+)*")
_OPEN_QUOTE = re.compile(r'"(?:[^"]|"")++')
_DIGIT = re.compile(r"\d")
_MARKDOWN = re.compile(r"\*\*([^*]+)\*\*|\*([^*]+)\*|`([^`]+)`|\[([^\]]+)\]\([^ ]*\)")
_LEADERS = re.compile(r"(?:[.·…] ?){4,}(?=(.{0,4}\d)?)")
_QUOTED = re.compile(r"(?:^>.*\n?){3,}", re.MULTILINE)
_WORD = re.compile(r"[^ ]+")
_SENTENCE_END = re.compile(r"[^\W\d_]{3}[.!?]\s*\Z")
_MOST_LINES_BETWEEN = 2  # Of one cell each, such as a section's name or a note.
_MOST_BLANK_LINES, _ROWS_ABOVE = 2, 8
_MOST_WORDS = 6  # In the median cell between commas. Prose has more.
_LONGEST_LINE = 20_000


def without_fillers(text: str) -> str:
    """With blanks for the dots that lead to a figure, the marks of quoted mail, and a byte order mark."""

    def blanks(found: re.Match[str]) -> str:
        return " " * len(found[0])

    text = _QUOTED.sub(lambda lines: re.sub(r"(?m)^>[> ]*", blanks, lines[0]), text.replace("\ufeff", " "))
    return _LEADERS.sub(lambda dots: blanks(dots) if dots[1] else dots[0], text)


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
    """Without blanks, or Markdown around all of it."""
    written = text[cell.start : cell.end]
    inner = written.strip()
    start = cell.start + (written.index(inner) if inner else 0)
    if marked := _MARKDOWN.fullmatch(text, start, start + len(inner)):
        return trimmed(text, Span(*marked.span(marked.lastindex or 0)))
    return Span(start, start + len(inner))


def _run(text: str, lines: Sequence[Span], first: int, cut: Cut) -> list[Row]:
    """The lines from the first on that have several cells, with any lone ones between them.

    Aligned columns also go on past a blank line, and words may wrap within them.
    """
    rows, lone, blanks, is_spaced = list[Row](), list[Row](), 0, False
    for number in range(first, len(lines)):
        row = cut(text, line := lines[number])
        if not text[line.start : line.end].strip():
            if not rows or cut is not _phrases or (blanks := blanks + 1) > _MOST_BLANK_LINES:
                break
        elif len(row) > 1:
            if blanks:
                may_be_words = not rows[1:] or (is_spaced and not _has_figure(text, rows[-1]))
                is_like_a_row = _has_figure(text, row) or (may_be_words and len(row) == len(rows[0]))
                if not is_like_a_row or not _lines_up(text, row[1:], rows):
                    break
            elif rows and _heads_another(text, lines[number : number + 2], cut, rows, is_apart=bool(lone)):
                break
            rows += [*lone, row]
            lone, blanks, is_spaced = [], 0, bool(blanks)
        elif rows and cut is _phrases and not (lone or blanks) and _is_wrapped(text, row, rows):
            rows.append(row)
        elif rows and len(lone) < _MOST_LINES_BETWEEN:
            lone.append(row)
        else:
            break
    return rows


def _has_figure(text: str, row: Sequence[Span]) -> bool:
    return bool(row and _DIGIT.search(text, row[0].start, row[-1].end))


def _heads_another(text: str, lines: Sequence[Span], cut: Cut, rows: Sequence[Row], *, is_apart: bool) -> bool:
    """Whether the first line has the headings of a new table, and the second its figures."""
    if not lines[1:] or _has_figure(text, lines[:1]) or not _has_figure(text, lines[1:]):
        return False
    own, below, before = (
        [cell for cell in row if text[slice(*cell)].strip()] for row in (*(cut(text, each) for each in lines), rows[0])
    )
    if len(own) < len(below) or not below[1:]:
        return False
    is_underlined = bool(text[lines[0].end : lines[1].start].strip())
    if is_apart:
        return is_underlined or len(own) != len(before) or sum(_has_figure(text, [cell]) for cell in below) > 1
    return _has_figure(text, rows[-1]) and len(cut(text, lines[0])) > max(map(len, rows))


def _lines_up(text: str, cells: Row, rows: Sequence[Row]) -> bool:
    """Whether half of them start or end where one above does, other than the first of a line, and none spans two."""
    near = [rows[0], *rows[-_ROWS_ABOVE:]]
    for measure in (len, _screen_width):
        above = [[_extent(text, cell, measure) for cell in row[1:]] for row in near]
        own = [_extent(text, cell, measure) for cell in cells]
        flush = sum(any(left == a or right == b for row in above for a, b in row) for left, right in own)
        spanned = max(sum(left < b and a < right for a, b in row) for row in above for left, right in own)
        if 2 * flush >= len(cells) and spanned < 2:
            return True
    return False


def _is_wrapped(text: str, row: Row, rows: Sequence[Row]) -> bool:
    is_rest = text[row[0].start].islower() and text[rows[-1][0].start].isupper()
    is_rest &= _extent(text, row[0], len)[1] < _extent(text, rows[0][1], len)[0]
    return _has_figure(text, [*rows[0], *rows[-1]]) and (is_rest or _lines_up(text, row, rows))


def _at(mark: re.Pattern[str], text: str, line: Span) -> Row:
    edges = [line.start - 1, *(found.start() for found in mark.finditer(text, *line)), line.end]
    return [Span(start + 1, end) for start, end in itertools.pairwise(edges)]


def _marked(mark: re.Pattern[str], text: str, lines: Sequence[Span], first: int) -> list[Row] | None:
    def is_blank(cell: Span) -> bool:
        return not text[cell.start : cell.end].strip()

    rows = _run(text, lines, first, partial(_at, mark))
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
    is_tight = f"{mark} " not in opening and (mark in opening[:-1] or " " not in opening)
    if not is_tight and opening.rstrip().endswith(":"):
        return None
    rows, number = list[Row](), first
    while number < len(lines):
        line, last = lines[number], number
        if re.search(rf'(?:\A|{mark})"(?:[^"]|"")*+\Z', text[line.start : line.end]):  # A cell of several lines.
            closing = (n for n in range(number + 1, min(number + 20, len(lines))) if text.count('"', *lines[n]) % 2)
            last = next(closing, number)
        row = _fields(mark, text, Span(line.start, lines[last].end))
        is_prose = not is_tight or f"{mark} " in text[line.start : row[0].end + 2]
        if len(row) < 2 or (
            rows and len(row) != len(rows[0]) and (is_prose or (len(rows) == 1 and row[len(rows[0]) :]))
        ):
            break
        if rows and _heads_another(text, lines[number : number + 2], partial(_fields, mark), rows, is_apart=False):
            break
        rows.append(row)
        number = last + 1
    words = sorted(len(text[cell.start : cell.end].split()) for row in rows for cell in row)
    sentences = sum(bool(_SENTENCE_END.search(text, *row[-1])) for row in rows)
    if len(rows) < 2 or (not is_tight and (len(rows) < 3 or sentences or words[len(words) // 2] > _MOST_WORDS)):
        return None
    return [_of_width(row, len(rows[0])) for row in rows]


def _tabbed(text: str, lines: Sequence[Span], first: int) -> list[Row] | None:
    """A spreadsheet puts quotes around a cell of several lines, as in CSV."""
    rows = _marked(_TAB, text, lines, first)
    is_quoted = any(_OPEN_QUOTE.fullmatch(text, *cell) for row in rows or () for cell in row)
    return (is_quoted and _separated("\t", text, lines, first)) or rows


def _phrases(text: str, line: Span) -> Row:
    return [Span(*found.span()) for found in _PHRASE.finditer(text, *line)]


def _aligned(text: str, lines: Sequence[Span], first: int) -> list[Row] | None:
    if "  " not in text[lines[first].start : lines[first].end]:
        return None
    rows = _run(text, lines, first, _phrases)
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
        # A long label may run over the empty cells beside it.
        may_cut = _has_figure(text, [phrase]) or not _has_figure(text, row)
        may_cut |= any(_extent(text, word, measure)[0] in dict(extents) for word in words[1:])
        is_cut = len(row) > 1 and may_cut and len({column(word) for word in words}) > 1
        for part in words if is_cut else [phrase]:
            place = column(part if may_cut and len(row) > 1 else words[0])
            cells[place] = Span(cells.get(place, part).start, part.end)
    return [cells.get(place, Span(row[0].start, row[0].start)) for place in range(len(extents))]


_FINDERS: tuple[Callable[[str, Sequence[Span], int], list[Row] | None], ...] = (
    partial(_marked, _PIPE),
    _tabbed,
    partial(_separated, ";"),
    _aligned,
    partial(_separated, ","),
)
