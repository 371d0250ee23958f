"""Tables that have lost their gaps, as on a receipt or in text copied from a PDF: lines that end in figures.

Only figures, dates and a leading code can be told apart, so all the words of a line are one cell.
"""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from localgen.extraction.spans import Span
from localgen.extraction.tables.entries import Atom, Entry, amount, is_marked, runs_in
from localgen.extraction.tables.plain_text import Row
from localgen.values import ValueReader

MOST_AFTER = 12
"""Lines that may follow the items: totals, taxes and payments."""
_FIRST_GROUP, _LATER_GROUP = re.compile(r"-?[1-9]\d{0,2}"), re.compile(r"\d{3},\d\d\b")
_COUNT = re.compile(r"[x×]\d+|[\d.,]+[xX×]|\d{1,2}")
_CODE = re.compile(r"(?=.*\d{3})(?!.*[^\W\d]{4}).{4,}")
_COUNTED = re.compile(r"\d{1,2} ?[xX×]? [^\W\d]{2}")
_RATE = re.compile(r"\d ?[^\W\d]{0,3} ?[xX×@] +\D?\d+[.,]\d")
_SHARE = 0.7  # Of the lines up to the last that has a shape, so many must have it.
_MOST_ON_A_BILL = 3  # Figures after the words: a count, a price and their product.


class LooseTable(NamedTuple):
    rows: list[Row]
    heading: Span | None
    """The line above, if it may name the columns."""


def loose_tables(text: str, lines: Sequence[Span], values: ValueReader) -> Iterator[LooseTable]:
    for above, run in runs_in(text, lines, values):
        may_lead_in = _shape(run[0]).lstrip("W") == "N"  # "Table 4" is no part of the bill.
        first = (_first_price(text, run) or 0) if may_lead_in else 0
        for skipped in range(first, min(len(run) - 1, first + MOST_AFTER)):
            if rows := _bill(text, run[skipped:]) or _rows(text, run[skipped:]):
                words = [] if skipped else text[slice(*above)].split()
                is_wordy = max(len(rows[0]) - 1, 2) <= len(words) <= 3 * len(rows[0])
                heading = above if is_wordy and not re.search(r"[\d:]|[.。]$", " ".join(words)) else None
                # Telephone numbers and addresses end in figures too.
                if heading or 2 * sum(not text[slice(*row[-1])].isdigit() for row in rows) > len(rows):
                    yield LooseTable(rows, heading)
                break


def aligned_bill(text: str, lines: Sequence[Span], rows: Sequence[Row], values: ValueReader) -> list[LooseTable]:
    """A till lines up its amounts but not its counts and rates, so its gaps do not show its columns."""
    if not rows or len(rows[0]) > 3 or not text.startswith("  ", rows[0][0].end):
        return []
    written = [text[slice(*line)] for line in lines]
    if re.search(r"[|│]", written[0]) or not is_marked(written[0]):
        return []
    counted = sum(bool(_COUNTED.match(text, *row[0])) for row in rows)
    if counted < max(2, len(rows) / 4) and not any(map(_RATE.search, written)):
        return []
    found = list(loose_tables(text, [line for line, each in zip(lines, written, strict=True) if each.strip()], values))
    return found if len(found) == 1 and found[0].rows[1:] else []


def _shape(entry: Entry) -> str:
    return "".join(atom.kind for atom in entry).replace("C", "W")


def _first_price(text: str, run: list[Entry]) -> int | None:
    """The number of the first entry that ends in a price. None unless most do."""
    marked = [is_marked(text[slice(*entry[-1].span)]) for entry in run]
    return marked.index(True) if 2 * sum(marked) > len(run) else None


def _bill(text: str, run: list[Entry]) -> list[Row] | None:
    """Where lines differ in how many figures they have, only a figure's look tells a count from a price."""
    tails = [len(entry) - len(_shape(entry).rstrip("NDF")) for entry in run]
    size = _summed(text, run) or max((n for n, tail in enumerate(tails, 1) if tail > 1), default=len(run))
    sizes, shapes = set(tails[:size]), "".join(map(_shape, run[:size]))
    is_ragged = 1 in sizes or (len(sizes) > 1 and "F" in shapes)
    if not is_ragged or "D" in shapes or max(sizes) > _MOST_ON_A_BILL or _first_price(text, run) is None:
        return None

    def are_counts(spans: list[Span | None]) -> bool:
        """Or else parts of names, as in "7 Up" and "Combo 4"."""
        texts = [text[slice(*each)] for each in spans[:size] if each]
        return 2 * len(texts) > size or any(each == "1" or not each.isdigit() for each in texts)

    figures = [_figures(text, entry) for entry in run]
    fronts = [entry[: -len(own) - 1] for entry, own in zip(run, figures, strict=True)]
    codes = [front[0].span if front and _CODE.fullmatch(text, *front[0].span) else None for front in fronts]
    codes = codes if 2 * sum(map(bool, codes[:size])) > size else [None] * len(run)
    before = [_count(text, front[bool(code) :][:1]) for front, code in zip(fronts, codes, strict=True)]
    after = [_count(text, own[:-1]) or (own[0].span if own[2:] else None) for own in figures]
    leads, trails, rows = are_counts(before), are_counts(after), []
    for entry, own, code, first, later in zip(run, figures, codes, before, after, strict=True):
        empty, first = Span(entry[0].span.start, entry[0].span.start), first if leads else None
        prices = [atom.span for atom in own[:-1] if atom.span != later]
        is_named = later == own[0].span and own[0].kind == "N" and not prices and (first or not trails)
        words = Span(entry[bool(code) + bool(first)].span.start, entry[-len(own) - (not is_named)].span.end)
        count = first or (None if is_named else later)
        rows.append([code or empty, count or empty, words, prices[-1] if prices else empty, own[-1].span])
    kept = [n for n in range(len(rows[0])) if any(row[n].start < row[n].end for row in rows[:size])]
    return [[row[n] for n in kept] for row in rows]


def _summed(text: str, run: list[Entry]) -> int | None:
    """How many entries come before the first that is their sum."""
    amounts = [amount(text[slice(*entry[-1].span)]) or 0 for entry in run]
    pairs = enumerate(zip(itertools.accumulate(amounts), amounts[1:], strict=False), 1)
    return next((size for size, (total, following) in pairs if total == following and size > 1), None)


def _figures(text: str, entry: Entry) -> Entry:
    """Those at its end. A size, such as "2l", belongs to the words."""

    def is_figure(atom: Atom) -> bool:
        word = text[slice(*atom.span)]
        return atom.kind in "ND" and (is_marked(word) or word.rstrip("% ").isdigit() or bool(_COUNT.fullmatch(word)))

    if "F" in (shape := _shape(entry)):
        return entry[shape.index("F") :]
    return entry[-1 - len(list(itertools.takewhile(is_figure, entry[-2:0:-1]))) :]


def _count(text: str, atoms: Entry) -> Span | None:
    return next((atom.span for atom in atoms if _COUNT.fullmatch(text, *atom.span)), None)


def _rows(text: str, run: list[Entry]) -> list[Row] | None:
    run = [[Atom(span, kind.replace("F", "N")) for span, kind in entry] for entry in run]
    shapes, summed = list(map(_shape, run)), _summed(text, run)
    tails = (shapes[0][start:] for start in range(1, len(shapes[0])))
    for tail in (each for each in tails if each[0] != "W" and "WW" not in each and "WN" not in each[-2:]):
        having = [number for number, shape in enumerate(shapes) if _has_tail(shape, tail)]
        is_usual = bool(having) and (len(having) >= _SHARE * (having[-1] + 1) or having[:summed][-1] + 1 == summed)
        # A line is the only item unless the next is nearly as full. Then its name ends in a figure, as "Office 365".
        is_only = len(tail) > 2 and not "".join(shapes[1:2]).endswith(tail[1:][-3:])
        if is_usual and len(run) - having[-1] <= MOST_AFTER + 1 and (len(having) > 1 or is_only):
            break
    else:
        return None
    run = [_with_groups_joined(text, atoms, tail) for atoms in run]
    lead = _lead([run[number][: -len(tail)] for number in having])
    rows = []
    for number, atoms in enumerate(run):
        empty = Span(atoms[0].span.start, atoms[0].span.start)
        size = len(tail) if _has_tail(_shape(atoms), tail) else 1
        front, back = atoms[:-size], [atom.span for atom in atoms[-size:]]
        has_lead = number in having and "".join(atom.kind for atom in front[:-1]).startswith(lead)
        first = [atom.span for atom in front[: len(lead)]] if has_lead else [empty] * len(lead)
        words = Span(front[len(lead) * has_lead].span.start, front[-1].span.end)
        rows.append([*first, words, *[empty] * (len(tail) - size), *back])
    return rows


def _has_tail(shape: str, tail: str) -> bool:
    return shape.endswith(tail) and "W" in shape[: -len(tail)]


def _lead(fronts: Sequence[Entry]) -> str:
    """The kinds of the cells that most lines have before their words."""
    shapes, lead = ["".join(atom.kind for atom in front[:-1]) for front in fronts], ""
    while True:
        for kind, share in (("N", 0.5), ("D", 0.5), ("C", 1)):
            if sum(shape.startswith(lead + kind) for shape in shapes) >= max(share * len(shapes), 1 + (kind == "C")):
                lead += kind
                break
        else:
            return lead


def _with_groups_joined(text: str, atoms: Entry, tail: str) -> Entry:
    """ "1 240,00" is one number where the line has a figure too many."""
    atoms = list(atoms)
    for last in range(len(atoms) - 1, 1, -1):
        figures = len(atoms) - len("".join(atom.kind for atom in atoms).rstrip("N"))
        is_spare = figures > tail.count("N") or figures < len(tail)
        first, second = atoms[last - 1].span, atoms[last].span
        if is_spare and _FIRST_GROUP.fullmatch(text, *first) and _LATER_GROUP.match(text, *second):
            atoms[last - 1 : last + 1] = [Atom(Span(first.start, second.end), "N")]
    return atoms
