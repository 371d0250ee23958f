"""Finds tables that have lost their gaps, as in text copied from a PDF: lines that end in the same run of figures.

Only figures, dates and a leading code can be told apart, so all the words of a line are one cell.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from localgen.extraction.spans import Span
from localgen.extraction.tables.plain_text import Row
from localgen.values import ValueReader
from localgen.values.scales import SYMBOL, is_currency

_TOKEN = re.compile(r"[^ \t\u3000]+")
_FIGURE = re.compile(rf"[(@x×]?[-−+]?(?:[A-Za-z]{{0,3}}{SYMBOL}|R[ps]\.?)?[-−]?\d[\d.,'’\xa0\u202f]*[^\d\s]{{0,2}}\)?")
_AFFIX = re.compile(rf"{SYMBOL}|%|R[ps]\.?")
_FIRST_GROUP, _LATER_GROUP = re.compile(r"-?[1-9]\d{0,2}"), re.compile(r"\d{3},\d\d\b")
_SHARE = 0.7  # Of the lines up to the last that has a shape, so many must have it.
_MOST_AFTER = 8  # Lines of other shapes that may follow: totals, taxes and payments.
_LONGEST_LINE = 300


class _Atom(NamedTuple):
    span: Span
    kind: str
    """N for a number, D for a date, C for a code, W for a word."""


class LooseTable(NamedTuple):
    rows: list[Row]
    heading: Span | None
    """The line above, if it may name the columns."""


def loose_tables(text: str, lines: Sequence[Span], values: ValueReader) -> Iterator[LooseTable]:
    run: list[list[_Atom]] = []
    for number, line in enumerate([*lines, Span(0, 0)]):
        atoms = _atoms(text, line, values) if _may_end_in_figure(text, line) else []
        if len(atoms) > 1 and atoms[-1].kind in "ND" and any(atom.kind in "WC" for atom in atoms):
            run.append(atoms)
            continue
        for skipped in range(min(len(run) - 1, _MOST_AFTER)):
            if rows := _rows(text, run[skipped:]):
                above = lines[number - len(run) - 1] if number > len(run) and not skipped else Span(0, 0)
                words = text[above.start : above.end].split()
                may_be_heading = len(words) >= len(rows[0]) - 1 > 0 and not re.search(r"\d|[:.。]$", " ".join(words))
                heading = above if may_be_heading and len(words) <= 3 * len(rows[0]) else None
                # Telephone numbers and addresses end in figures too.
                if heading or 2 * sum(not text[slice(*row[-1])].isdigit() for row in rows) > len(rows):
                    yield LooseTable(rows, heading)
                break
        run = []


def _may_end_in_figure(text: str, line: Span) -> bool:
    return line.end - line.start < _LONGEST_LINE and bool(re.search(r"\d[^\d.]{0,4}\s*\Z", text[line.start : line.end]))


def _atoms(text: str, line: Span, values: ValueReader) -> list[_Atom]:
    dates = [Span(*each) for each in values.alone(text[line.start : line.end], "date", line.start)]
    dates = [each for each in dates if len(re.findall(r"\d+", text[each.start : each.end])) > 1]
    atoms: list[_Atom] = []
    affix: Span | None = None
    tokens = [Span(*found.span()) for found in _TOKEN.finditer(text, *line)]
    is_sign_last = bool(tokens) and _is_affix(text[tokens[-1].start : tokens[-1].end])
    for token in tokens:
        word = text[token.start : token.end]
        date = next((each for each in dates if each.overlaps(token) and not re.fullmatch(r"\d+\.\d+\.?", word)), None)
        if date and atoms and atoms[-1].kind == "D" and atoms[-1].span.overlaps(date):
            atoms[-1] = _Atom(Span(atoms[-1].span.start, token.end), "D")
        elif date:
            atoms.append(_Atom(token, "D"))
        elif _is_affix(word) and atoms and atoms[-1].kind == "N" and (is_sign_last or word == "%"):
            atoms[-1] = _Atom(Span(atoms[-1].span.start, token.end), "N")
        elif _is_affix(word):
            affix = token
            continue
        elif _FIGURE.fullmatch(word):
            atoms.append(_Atom(Span((affix or token).start, token.end), "N"))
        else:
            atoms.append(_Atom(token, "C" if re.search(r"\d", word) else "W"))
        affix = None
    return atoms


def _is_affix(word: str) -> bool:
    return bool(_AFFIX.fullmatch(word)) or (len(word) == 3 and word.isupper() and is_currency(word))


def _rows(text: str, run: list[list[_Atom]]) -> list[Row] | None:
    shapes = ["".join(atom.kind for atom in atoms).replace("C", "W") for atoms in run]
    tails = (shapes[0][start:] for start in range(1, len(shapes[0])))
    for tail in (each for each in tails if each[0] != "W" and "WW" not in each and "WN" not in each[-2:]):
        having = [number for number, shape in enumerate(shapes) if _has_tail(shape, tail)]
        is_usual = len(having) >= _SHARE * (having[-1] + 1) if having else False
        if is_usual and len(run) - having[-1] <= _MOST_AFTER + 1 and (len(having) > 1 or len(tail) > 2):
            break
    else:
        return None
    run = [_with_groups_joined(text, atoms, tail) for atoms in run]
    lead = _lead([run[number][: -len(tail)] for number in having])
    rows = []
    for number, atoms in enumerate(run):
        empty = Span(atoms[0].span.start, atoms[0].span.start)
        size = len(tail) if _has_tail("".join(atom.kind for atom in atoms).replace("C", "W"), tail) else 1
        front, back = atoms[:-size], [atom.span for atom in atoms[-size:]]
        has_lead = number in having and "".join(atom.kind for atom in front[:-1]).startswith(lead)
        first = [atom.span for atom in front[: len(lead)]] if has_lead else [empty] * len(lead)
        words = Span(front[len(lead) * has_lead].span.start, front[-1].span.end)
        rows.append([*first, words, *[empty] * (len(tail) - size), *back])
    return rows


def _has_tail(shape: str, tail: str) -> bool:
    return shape.endswith(tail) and "W" in shape[: -len(tail)]


def _lead(fronts: Sequence[Sequence[_Atom]]) -> str:
    """The kinds of the cells that most lines have before their words."""
    shapes, lead = ["".join(atom.kind for atom in front[:-1]) for front in fronts], ""
    while True:
        for kind, share in (("N", 0.5), ("D", 0.5), ("C", 1)):
            if sum(shape.startswith(lead + kind) for shape in shapes) >= max(share * len(shapes), 1 + (kind == "C")):
                lead += kind
                break
        else:
            return lead


def _with_groups_joined(text: str, atoms: list[_Atom], tail: str) -> list[_Atom]:
    """ "1 240,00" is one number where the line has a figure too many."""
    atoms = list(atoms)
    for last in range(len(atoms) - 1, 1, -1):
        figures = len(atoms) - len("".join(atom.kind for atom in atoms).rstrip("N"))
        is_spare = figures > tail.count("N") or figures < len(tail)
        first, second = atoms[last - 1].span, atoms[last].span
        if is_spare and _FIRST_GROUP.fullmatch(text, *first) and _LATER_GROUP.match(text, *second):
            atoms[last - 1 : last + 1] = [_Atom(Span(first.start, second.end), "N")]
    return atoms
