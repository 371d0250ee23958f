"""The tables of a document, each with its headings apart from its rows, and joined where it runs over pages."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from localgen.documents import Document
from localgen.extraction.spans import Span, single_spaced
from localgen.extraction.tables.cells import CellKind, Cells
from localgen.extraction.tables.loose_lines import LooseTable, aligned_bill, loose_tables
from localgen.extraction.tables.plain_text import Row, lines_of, tables_in, without_fillers
from localgen.values import ValueReader

_SAMPLE = 24  # Rows that tell what a column holds.
_FULL = 0.75  # A row with this share of the fullest row's cells is as a rule an item.
_LONGEST_CAPTION = 80
_MOST_HEADING_LINES = 3
_MOST_BETWEEN = 5  # Tables in the foot of a page and the head of the next.
_NEAR = 200  # Characters between the parts of one table.


@dataclass(eq=False)
class FoundTable:
    rows: list[Row]
    texts: list[list[str]]
    kinds: list[CellKind]
    """Of each column."""
    headings: list[str] = field(default_factory=list)
    """Empty if it has none."""
    caption: str = ""
    is_loose: bool = False
    """Its columns were told by their figures alone."""
    heading_line: str = ""
    """Of a loose table: headings that are still to be parted."""

    @property
    def is_bill(self) -> bool:
        """Nothing but the look of its figures tells its columns."""
        return self.is_loose and not self.heading_line

    @property
    def span(self) -> Span:
        return Span(min(cell.start for cell in self.rows[0]), max(cell.end for cell in self.rows[-1]))

    @property
    def layout(self) -> tuple[str, ...]:
        """The same for tables of the same columns."""
        return tuple(self.headings or [self.heading_line, *self.kinds])


def grids_of(document: Document, value_reader: Callable[[str], ValueReader]) -> tuple[list[FoundTable], Cells]:
    text, tables = document.text, list[list[Row]]()
    for rows in ([[Span(*cell) for cell in row] for row in table.rows] for table in document.tables if table.rows):
        above = tables[-1] if tables else []  # Pages and mails set the headings in a table of their own.
        if len(above) == 1 and len(above[0]) == len(rows[0]) and text[above[0][-1].end : rows[0][0].start].isspace():
            above += rows
        else:
            tables.append(rows)
    taken = sorted((rows[0][0].start, rows[-1][-1].end) for rows in tables)
    edges = [0, *(edge for span in taken for edge in span), len(text)]
    loose, values, plain = list[LooseTable](), value_reader(text), without_fillers(text)
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        lines, done = lines_of(plain, Span(start, max(start, end))), 0
        for numbers, rows in [*tables_in(plain, lines), (range(len(lines), len(lines)), [])]:
            loose += loose_tables(plain, lines[done : numbers.start], values)
            bill = aligned_bill(plain, lines[numbers.start : numbers.stop], rows, values)
            loose += bill
            tables += [rows] * bool(rows and not bill)
            done = numbers.stop
    # The commas of "oak,12,50" must not pass for the document's decimal mark.
    commas = [cell.end for rows in tables for row in rows for cell in row if text[cell.end : cell.end + 1] == ","]
    if commas := sorted(set(commas)):
        values = value_reader("|".join(text[a + 1 : b] for a, b in zip([-1, *commas], [*commas, None], strict=True)))
    cells = Cells(text, values)
    grids = [_with_headings(_grid(rows, cells), cells) for rows in tables if len(rows[0]) > 1]
    for rows, heading in loose:
        grids.append(grid := _grid(rows, cells))
        grid.is_loose, grid.heading_line = True, cells.text(heading) if heading else ""
        grid.caption = _line_before(text, heading.start if heading else grid.span.start)
    return list(_joined(sorted((grid for grid in grids if grid.rows), key=lambda grid: grid.span), document)), cells


def fullest(texts: Sequence[Sequence[str]]) -> list[int]:
    """The numbers of some rows, from all over, that have the most cells."""
    counts = [sum(map(bool, row)) for row in texts]
    least = _FULL * max(counts, default=0)
    numbers = [number for number, count in enumerate(counts) if count >= least]
    return numbers[:: len(numbers) // _SAMPLE + 1]


def _grid(rows: list[Row], cells: Cells) -> FoundTable:
    texts = [[cells.text(cell) for cell in row] for row in rows]
    grid = FoundTable(rows, texts, _kinds(texts, cells))
    grid.caption = _line_before(cells.source, grid.span.start)
    return grid


def _kinds(texts: Sequence[Sequence[str]], cells: Cells) -> list[CellKind]:
    sample, counts = fullest(texts), []
    for column in zip(*texts, strict=True):
        usual = Counter(filter(None, (cells.kind(column[number]) for number in sample)))
        rare = (cells.kind(text) for text, row in zip(column, texts, strict=True) if sum(map(bool, row)) > 1)
        counts.append(usual or Counter(itertools.islice(filter(None, rare), _SAMPLE)))
    return [max(each, key=lambda kind: (each[kind], kind != "text"), default="") for each in counts]


def _line_before(text: str, place: int) -> str:
    above = text[max(0, place - 4 * _LONGEST_CAPTION) : text.rfind("\n", 0, place) + 1]
    line = next((each for each in reversed(above.splitlines()) if re.search(r"\w", each)), "")
    return single_spaced(line) if len(line) <= _LONGEST_CAPTION and not re.search(r"[|\t]", line) else ""


def _with_headings(grid: FoundTable, cells: Cells) -> FoundTable:
    """Headings are words above figures. Whether a table of words alone has them is left to the model."""
    start = next((number for number, row in enumerate(grid.texts) if sum(map(bool, row)) > 1), 0)
    if len(grid.texts) < start + 2:
        return grid
    kinds = _kinds(grid.texts[start + 1 :], cells)
    typed = [column for column, kind in enumerate(kinds) if kind not in ("", "text")]

    def is_heading(number: int) -> bool:
        row, below = grid.texts[number], grid.texts[number + 1]
        named = [c for c in typed if cells.kind(row[c]) not in ("", kinds[c])]
        years = [c for c in typed if _is_year(row[c]) and not _is_year(below[c])]
        figures = [c for c in typed if cells.kind(row[c]) and c not in named and c not in years]
        return len(named) + len(years) > 2 * len(figures) and (bool(named) or len(years) > 1 or len(typed) == 1)

    end = start + is_heading(start)
    while start < end < min(start + _MOST_HEADING_LINES, len(grid.texts) - 1) and is_heading(end):
        upper, lower = grid.texts[end - 1 : end + 1]
        words = {lower[column] for column in typed} - {""}
        is_under = sum(map(bool, lower)) > 1 and (not all(upper) or lower[0] in ("", upper[0]) or len(words) > 1)
        if not is_under or any(each[0].isdigit() and not _is_year(each) for each in words):
            break
        end += 1
    return without_headings(grid, start, end, cells) if end > start else grid


def without_headings(grid: FoundTable, start: int, end: int, cells: Cells) -> FoundTable:
    """With those rows as its headings."""
    lines = [list(row) for row in grid.texts[start:end]]
    for line, column in itertools.product(lines[:-1], range(1, len(grid.kinds))):
        if not line[column] and lines[-1][column] and lines[-1][column - 1]:  # One heading spans those below it.
            line[column] = line[column - 1]
    headings = [" ".join(dict.fromkeys(filter(None, column))) for column in zip(*lines, strict=True)]
    kept = [number for number in range(end, len(grid.rows)) if grid.texts[number] not in grid.texts[start:end]]
    texts, caption = [grid.texts[number] for number in kept], " ".join(grid.texts[0]).strip() if start else grid.caption
    return FoundTable([grid.rows[number] for number in kept], texts, _kinds(texts, cells), headings, caption)


def _is_year(text: str) -> bool:
    return bool(re.fullmatch(r"(?:19|20)\d\d", text))


def _joined(grids: Sequence[FoundTable], document: Document) -> Iterator[FoundTable]:
    open_grids: dict[tuple[str, ...], FoundTable] = {}
    last: FoundTable | None = None
    for grid in grids:
        is_bare = not grid.headings and not grid.heading_line
        recent = [*open_grids.values(), *filter(None, [last])][: -_MOST_BETWEEN - 1 : -1] if is_bare else []
        earlier = next((each for each in recent if _has_same_columns(each, grid)), open_grids.get(grid.layout))
        if earlier and _goes_on(earlier, grid, document):
            earlier.rows += grid.rows
            earlier.texts += grid.texts
            last = earlier
        else:
            yield (last := grid)
            open_grids[grid.layout] = grid


def _has_same_columns(first: FoundTable, second: FoundTable) -> bool:
    pairs = zip(first.kinds, second.kinds, strict=False)
    return len(first.kinds) == len(second.kinds) and all(a == b or not (a and b) for a, b in pairs)


def _goes_on(first: FoundTable, second: FoundTable, document: Document) -> bool:
    """A table under a caption of its own is another one."""
    end, start = first.span.end, second.span.start
    turns = (document.page_at(start) or 0) - (document.page_at(end) or 0) + document.text.count("\f", end, start)
    if (turns and second.headings) or (turns < 2 and first.headings and first.kinds[2:] and "number" in first.kinds):
        return True
    is_same = not second.caption or (bool(first.caption) and second.caption.startswith(first.caption))
    return (bool(second.headings) and is_same) or (not second.headings and start - end < _NEAR)
