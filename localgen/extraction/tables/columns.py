"""The columns that a table offers, each with what its cells alone say of it."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from localgen.extraction.arithmetic import Figures, rules_of
from localgen.extraction.spans import Span
from localgen.extraction.tables.cells import DITTO, CellKind, Cells
from localgen.extraction.tables.entries import is_marked
from localgen.extraction.tables.grids import FoundTable, fullest
from localgen.values.scales import SYMBOL

ARITHMETIC_ROLES = ("quantity", "unit price", "total amount", "balance")
_MOST_ROWS = 60  # In which arithmetic is looked for.
_MOST = 0.8


@dataclass(eq=False)
class FoundColumn:
    heading: str
    kind: CellKind
    cells: list[Span]
    """For each row of the table."""
    name: str
    """Tells it again in another table of the same layout."""
    role: str
    """What it seems to be, in words for the model."""
    origin: Literal["own", "unit", "section", "either"] = "own"
    """The others are implied: the "kg" of "2 kg", the line above a group of rows, or debit and credit as one."""
    sources: tuple[int, ...] = ()
    """The table's own columns that it uses up."""
    sample: list[str] = field(default_factory=list)
    """Its cells in the rows that are surest to be items."""


def columns_of(grid: FoundTable, cells: Cells) -> list[FoundColumn]:
    sample, columns = fullest(grid.texts), list[FoundColumn]()
    for place, kind in enumerate(grid.kinds):
        heading, texts = grid.headings[place] if grid.headings else "", [grid.texts[row][place] for row in sample]
        name = heading if grid.headings.count(heading) == 1 and heading else f"{place} of {' '.join(grid.kinds)}"
        role = _role(kind, list(filter(cells.kind, texts)))
        columns.append(FoundColumn(heading, kind, _cells(grid, place), name, role, "own", (place,)))
    numbers = [column for column in columns if column.kind == "number"]
    if grid.is_bill:
        _add_prices(numbers, [[grid.texts[row][column.sources[0]] for row in sample] for column in numbers])
    _add_arithmetic(numbers, cells)
    columns += [*_units(numbers, cells), *_either(numbers, cells, sample), *_sections(grid)]
    for column in columns:
        column.sample = [text if cells.kind(text := cells.text(column.cells[row])) else "" for row in sample]
    return [column for column in columns if any(map(cells.text, column.cells))]


def _cells(grid: FoundTable, place: int) -> list[Span]:
    """A ditto mark stands for the cell above. So does a blank, where each date or group is printed only once."""
    marks = DITTO | {""} if not place and _omits_repeats(grid) else DITTO
    found, above = list[Span](), None
    for row, texts in zip(grid.rows, grid.texts, strict=True):
        found.append(above if above and texts[place] in marks else row[place])
        above = found[-1] if texts[place] else above
    return found


def _omits_repeats(grid: FoundTable) -> bool:
    """Whether full rows lack their first cell, and hardly any has that of the row before."""
    omitted = repeated = 0
    above: Sequence[str] = ()
    for row in grid.texts:
        if row[0]:
            repeated, above = repeated + (row[:1] == above[:1]), row
        elif above:
            omitted += sum(map(bool, row)) >= max(sum(map(bool, above)) - 1, 2)
    if grid.kinds[0] == "date":
        return omitted > max(1, 3 * repeated)
    names = [row[0] for row in grid.texts if row[0] and row[1]]  # A name is more often just unknown.
    is_grouped = grid.kinds[:2] == ["text", "text"] and all(grid.texts[0][:2]) and not re.search(r"\d", "".join(names))
    return is_grouped and omitted >= len(names) == len(set(names)) > 1


def _role(kind: CellKind, texts: Sequence[str]) -> str:
    def mostly(pattern: str) -> bool:
        return sum(bool(re.search(pattern, text)) for text in texts) >= _MOST * len(texts)

    if kind != "number":
        return kind if kind != "text" else "code" if mostly(r"\A\S*\d\S*\Z") else "name"
    figures = [int(text.rstrip(".")) for text in texts if re.fullmatch(r"\d{1,9}\.?", text)]
    rises = [second - first for first, second in itertools.pairwise(figures)]
    if (
        len(figures) == len(texts) > 1
        and figures[0] == 1
        and min(rises) > 0
        and rises.count(rises[0]) >= _MOST * len(rises)
    ) and (rises[0] == 1 or len(rises) > 2):
        return "row number"
    patterns = {"percentage": "%", "year": r"\A(?:19|20)\d\d\Z", "amount of money": rf"{SYMBOL}|[.,]\d\d\Z"}
    return next((role for role, pattern in patterns.items() if mostly(pattern)), "number")


def _add_prices(numbers: Sequence[FoundColumn], samples: Sequence[Sequence[str]]) -> None:
    """A bill has too few lines for arithmetic to show, but ends each with its amount."""
    marked = [2 * sum(map(is_marked, texts)) > sum(map(bool, texts)) for texts in samples]
    if marked[-1:] == [True] and len(numbers) <= 3 and numbers[-1].role != "percentage":
        for column, is_price in zip(numbers, marked, strict=True):
            if column.role in ("number", "amount of money"):
                column.role = "total amount" if column is numbers[-1] else "unit price" if is_price else "quantity"


def _add_arithmetic(numbers: Sequence[FoundColumn], cells: Cells) -> None:
    rows = zip(*(column.cells[:_MOST_ROWS] for column in numbers), strict=True)
    figures = [[cells.number(cells.text(cell)) for cell in row] for row in rows]
    rules = rules_of(figures)
    for rule in (each for each in rules if each.kind == "balance"):
        numbers[rule.result].role = "balance"
    products = [(*rule.operands, rule.result) for rule in rules if rule.kind == "product"]
    for *factors, result in products or _times_one(figures):
        fractions = {n: len([row for row in figures if float(row[n] or 0) % 1]) for n in factors}
        sizes = {n: sum(abs(float(row[n] or 0)) for row in figures) for n in factors}
        count, price = sorted(factors, key=lambda n: (numbers[n].role != "number", fractions[n], sizes[n]))
        for number, role in zip((count, price, result), ARITHMETIC_ROLES, strict=False):
            numbers[number].role = role


def _times_one(figures: Figures) -> Iterator[tuple[int, ...]]:
    """Where one of everything was bought, the price comes twice."""
    columns = range(len(figures[0]) if figures else 0)
    for ones, (price, result) in itertools.product(columns, itertools.combinations(columns, 2)):
        rows = [row for row in figures if row[ones] and row[price] and row[result]]
        if rows and all(row[ones] == 1 != row[price] == row[result] for row in rows):
            yield ones, price, result


def _units(numbers: Sequence[FoundColumn], cells: Cells) -> Iterator[FoundColumn]:
    roles = set[str]()
    for column in numbers:
        units = [cells.unit(cell) for cell in column.cells]
        written = [text for text in map(cells.text, units) if text not in ("", "%")]
        role = "currency" if column.role in ("amount of money", "unit price", "total amount", "balance") else "unit"
        if 2 * len(written) > sum(cell.end > cell.start for cell in column.cells) and role not in roles:
            roles.add(role)
            yield FoundColumn(role, "text", units, f"{role} of {column.name}", role, "unit")


def _either(numbers: Sequence[FoundColumn], cells: Cells, sample: Sequence[int]) -> Iterator[FoundColumn]:
    for first, second in itertools.pairwise(numbers):
        filled = [(bool(cells.text(first.cells[row])), bool(cells.text(second.cells[row]))) for row in sample]
        if {(True, False), (False, True)} <= set(filled) and filled.count((True, True)) <= (1 - _MOST) * len(filled):
            both = [a if cells.text(a) else b for a, b in zip(first.cells, second.cells, strict=True)]
            name, sources = f"{first.name} or {second.name}", first.sources + second.sources
            yield FoundColumn("amount", "number", both, name, "amount of money", "either", sources)


def _sections(grid: FoundTable) -> Iterator[FoundColumn]:
    lone = [sum(map(bool, texts)) == 1 and bool(texts[0]) for texts in grid.texts]
    if lone[0] and sum(lone) > 1:
        starts = itertools.accumulate((row * is_lone for row, is_lone in enumerate(lone)), max)
        yield FoundColumn("section", "text", [grid.rows[row][0] for row in starts], "section", "category", "section")
