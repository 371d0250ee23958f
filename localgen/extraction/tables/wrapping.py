"""In a plain text, words that do not fit their column run on below."""

import re

from localgen.extraction.spans import Span
from localgen.extraction.tables.cells import Cells
from localgen.extraction.tables.columns import FoundColumn
from localgen.extraction.tables.grids import FoundTable
from localgen.extraction.tables.rows import Sorted

_GAP = re.compile(r" {2,}[^\s|│┃║]")
_BLANK_LINE = re.compile(r"\n\s*\n")


def whole_texts(grid: FoundTable, column: FoundColumn, rows: Sorted, cells: Cells) -> dict[int, str]:
    """Of each item's cell, with its further lines."""
    texts = {row: cells.text(column.cells[row]) for row in rows.items}
    if column.kind != "text" or column.origin != "own":
        return texts
    place, widest, source = column.sources[0], max(map(len, texts.values()), default=0), cells.source
    has_sections = sum(map(bool, grid.texts[0])) == 1
    for row in rows.items:
        last = grid.rows[row][place]
        is_aligned = bool(_GAP.match(source, last.end))
        for below in range(row + 1, len(grid.rows)):
            line, cell = grid.texts[below], grid.rows[below][place]
            has_value = any(text for text, kind in zip(line, grid.kinds, strict=True) if kind != "text")
            if below in texts or has_value or _BLANK_LINE.search(source, last.end, cell.start):
                break
            if more := line[place]:
                had_no_room = len(texts[row]) + len(more.split()[0]) >= widest
                is_rest = not line[0] or (is_aligned and (had_no_room or _indent(source, cell) > _indent(source, last)))
                if not (more[0].islower() or sum(map(bool, line)) > 1 or (is_rest and not has_sections)):
                    break
                texts[row], last = f"{texts[row]} {more}".lstrip(), cell
    return texts


def _indent(source: str, cell: Span) -> int:
    return cell.start - source.rfind("\n", 0, cell.start)
