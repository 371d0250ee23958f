"""Copies the cells of a table's items, now that its columns and rows are known."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal

import numpy as np

from localgen.extraction.findings import Finding, Tree, leaves, nested
from localgen.extraction.questions import FieldQuestion
from localgen.extraction.rounds import Rounds
from localgen.extraction.slots import KeyPath
from localgen.extraction.spans import Span
from localgen.extraction.tables.cells import Cells
from localgen.extraction.tables.columns import FoundColumn
from localgen.extraction.tables.grids import FoundTable
from localgen.extraction.tables.matching import Match, key_of
from localgen.extraction.tables.probes import Probes
from localgen.extraction.tables.rows import Sorted
from localgen.extraction.tables.wrapping import whole_texts

_SURE, _SURE_ITEM = 0.8, 0.7
_LONGEST_FACTS = 400


@dataclass
class Copied:
    """A list as tables give it."""

    items: list[Tree] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Warnings about the whole list."""
    totals: dict[KeyPath, list[tuple[Decimal, Span]]] = field(default_factory=dict)
    """What the rows of totals have in each field's column."""


def copy(grid: FoundTable, match: Match, rows: Sorted, cells: Cells, probes: Probes, into: Copied) -> Rounds[None]:
    members = yield from _members(grid, match, rows, cells, probes)
    texts = {each: whole_texts(grid, column, rows, cells) for each, column in match.columns.items()}
    for row, chance in rows.items.items():
        parts: dict[KeyPath, Tree] = {}
        for each, sureness in match.chances.items():
            column, parts[each.path] = match.columns.get(each), members.get((each, row))
            text = texts[each][row] if column and each.slot.quoted else ""
            if column and text and (cells.kind(text) or not each.is_optional):  # "n/a" is null if it may be.
                reading = cells.read(text, each.slot)
                if reading.json is None:
                    parts[each.path] = Finding.unreadable(reading.problem or "")
                else:
                    span = column.cells[row]
                    parts[each.path] = Finding(
                        reading.json, sureness * chance, [span], span, reading.warning, each.slot
                    )
        if any(isinstance(part, Finding) and part.span for part in parts.values()):
            into.items.append(nested(parts))
            if chance < _SURE_ITEM and (first := next(part for part in leaves(into.items[-1]) if part.span)):
                first.warning = first.warning or "its row may be a total, and no item"
    for row, chance in rows.totals.items():
        if chance < _SURE:
            into.notes.append(
                f"the row {' | '.join(filter(None, grid.texts[row]))!r:.100} was taken for a total, and left out"
            )
        for each, column in match.columns.items():
            if (number := cells.number(cells.text(column.cells[row]))) is not None and column.kind == "number":
                into.totals.setdefault(each.path, []).append((number, column.cells[row]))
    for each, chance in match.chances.items():
        column = match.columns.get(each)
        if chance < _SURE and each.slot.quoted:
            taken, rival = _named(column), _named(match.rivals[each])
            into.notes.append(f"{key_of(each)} was taken from {taken}, but may belong to {rival}")
        if column and column.origin == "either":
            into.notes.append(f"{key_of(each)} was taken from {column.name}, and its sign does not tell which")


def _named(column: FoundColumn | None) -> str:
    if column is None:
        return "no column"
    return f"the column {column.heading!r}" if column.heading else f"column {column.sources[0] + 1}"


def _members(
    grid: FoundTable, match: Match, rows: Sorted, cells: Cells, probes: Probes
) -> Rounds[Mapping[tuple[FieldQuestion, int], Finding]]:
    """Of enums and booleans. The model is asked once for each different cell, or row if no column has them."""
    found, facts = {}, {}
    for each in (each for each in match.chances if not each.slot.quoted):
        column, spelt = match.columns.get(each), {str(member).casefold(): member for member in each.slot.options}
        for row in rows.items:
            text = cells.text(column.cells[row]) if column else ""
            if column is None:
                pairs = zip(grid.headings or [""] * len(grid.kinds), grid.texts[row], grid.kinds, strict=True)
                lines = (f"{name}: {cell}".lstrip(": ") for name, cell, _ in pairs if cell)
                facts[each, row] = "\n".join(lines)[:_LONGEST_FACTS]
            elif text.casefold() in spelt:
                found[each, row] = Finding(_json(spelt[text.casefold()]), match.chances[each], span=column.cells[row])
            elif text:
                facts[each, row] = f"{column.heading or key_of(each)}: {text:.{_LONGEST_FACTS}}"
            elif "boolean" in each.slot.types and not each.is_optional:
                found[each, row] = Finding("false", match.chances[each])
    members = {
        each: [*each.slot.options, *[None] * (each.is_optional and each not in match.columns)] for each, _ in facts
    }
    asked = dict.fromkeys((each, said) for (each, _), said in facts.items())
    choices = {(f, said): probes.member(said, key_of(f), f.slot.description, members[f]) for f, said in asked}
    chosen = yield from probes.choose(choices)
    for (each, row), said in facts.items():
        scores = chosen[each, said]
        if (member := members[each][int(scores.argmax())]) is not None:
            span = match.columns[each].cells[row] if each in match.columns else None
            found[each, row] = Finding(_json(member), float(np.exp(scores.max())), span=span)
    return found


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
