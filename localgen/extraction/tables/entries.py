"""Lines that end in a figure, as words, codes, numbers and dates. A till prints one such entry on two lines."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple, TypeAlias

from localgen.extraction.spans import Span
from localgen.values import ValueReader
from localgen.values.scales import SYMBOL, is_currency

_TOKEN = re.compile(r"[^ \t\u3000]+")
_FIGURE = re.compile(rf"[(@x×]?[-−+]?(?:[A-Za-z]{{0,3}}{SYMBOL}|R[pPs]\.?)?[-−]?\d[\d.,'’\xa0\u202f]*[^\d\s]{{0,2}}\)?")
_AFFIX = re.compile(rf"{SYMBOL}|%|R[ps]\.?")
_FLAG = re.compile(r"[.,]\d\d\b(?: ?(?:[^\w\s]|[A-Z]{3}))?((?: +[A-Z*]{1,2}){1,2})?\s*\Z")  # A tax class: "1,99 B".
_TIMES = re.compile(r"\W*(\d[\d.,]*) ?[^\W\d]{0,5}\.? ?[xX×*@] ?\D{0,4}(\d[\d.,]*)\D{0,10}\Z")
_SIGNS, _PRICE = ("x", "X", "×", "@"), re.compile(r" +\D?\d[\d.,]*[.,]\d\d")
_LONGEST_LINE = 300
_MOST_BETWEEN = 2  # Lines with no figure, such as the rest of a name or a stray mark.


class Atom(NamedTuple):
    span: Span
    kind: str
    """N for a number, D for a date, C for a code, W for a word. F is a number on another line than the words."""


Entry: TypeAlias = list[Atom]


class EntryRun(NamedTuple):
    above: Span
    """The line before it."""
    entries: list[Entry]


def amount(text: str) -> Decimal | None:
    """Its size, whichever marks part its digits, since OCR confuses them. Only for comparing it with its like."""
    if not (found := re.search(r"\d(?:[\d.,'’\s]*\d)?", text)):
        return None
    places = re.search(r"[.,](\d\d?)\Z", found[0])
    size = Decimal(re.sub(r"\D", "", found[0])).scaleb(-len(places[1]) if places else 0)
    return -size if re.search(r"[-−]\D{0,4}\d|\d-\Z", text) else size


def is_marked(text: str) -> bool:
    """Whether it is printed as a price is, and not as a count or a code."""
    return bool(re.search(rf"\d[.,]\d|{SYMBOL}", text))


def runs_in(text: str, lines: Sequence[Span], values: ValueReader) -> Iterator[EntryRun]:
    run, gap, rate = EntryRun(Span(0, 0), []), 0, list[Atom]()
    for number, line in enumerate(lines):
        before, last = lines[number - 1] if number else Span(0, 0), run.entries[-1] if run.entries else []
        if times := _TIMES.match(text, *line):  # "2 x 0.99" stands above or below the entry that it explains.
            figures = [Atom(Span(*times.span(group)), "F") for group in (1, 2)]
            if _is_product(text, figures, last):
                last[-1:-1] = figures
                continue
        atoms = _atoms(text, line, values) if _may_end_in_figure(text, line) else []
        entry, is_figures = atoms if _is_entry(atoms) else [], _is_figures(text, atoms)
        if is_figures:
            is_taken = bool(last) and last[-1].span.start >= before.start
            is_name = not is_taken or (not is_marked(text[slice(*last[-1].span)]) and is_marked(text[slice(*line)]))
            if is_name and not times and (name := _name(text, before)):
                del run.entries[len(run.entries) - is_taken :]
                before = lines[number - 2] if number > 1 else Span(0, 0)
                entry = [*name, *(Atom(each.span, "F") for each in atoms if each.kind == "N")]
        if times:
            rate = figures
        elif entry:
            entry[-1:-1] = rate if _is_product(text, rate, entry) else []
            run = run if run.entries else EntryRun(before, [])
            run.entries.append(entry)
            gap, rate = 0, []
        elif not is_figures and run.entries:
            gap += 1
            is_bill = any(is_marked(text[slice(*each[-1].span)]) for each in run.entries[-3:])
            if gap > _MOST_BETWEEN or not is_bill or not text[slice(*line)].strip():
                yield run
                run = EntryRun(Span(0, 0), [])
    if run.entries:
        yield run


def _is_entry(atoms: Entry) -> bool:
    return len(atoms) > 1 and atoms[-1].kind in "ND" and any(atom.kind in "WC" for atom in atoms)


def _is_figures(text: str, atoms: Entry) -> bool:
    """With at most a sign or a short unit between them."""
    words = "".join(text[slice(*atom.span)] for atom in atoms if atom.kind != "N")
    return bool(atoms) and atoms[0].kind == atoms[-1].kind == "N" and len(words) < 3


def _name(text: str, line: Span) -> Entry:
    """All of the line is words, but for a count before them."""
    tokens = [Span(*found.span()) for found in _TOKEN.finditer(text, *line)]
    if line.end - line.start > _LONGEST_LINE or not re.search(r"[^\W\d_]{2}", text[slice(*line)]):
        return []
    return [Atom(each, "N" if not n and _FIGURE.fullmatch(text, *each) else "W") for n, each in enumerate(tokens)]


def _is_product(text: str, factors: Sequence[Atom], entry: Entry) -> bool:
    if not factors or not entry or entry[-2].kind == "F":
        return False
    first, second, result = (amount(text[slice(*atom.span)]) or 0 for atom in (*factors, entry[-1]))
    return any(abs(first * second / scale - result) < 0.011 for scale in (Decimal(1), Decimal(1000)))  # 0.456 kg


def _may_end_in_figure(text: str, line: Span) -> bool:
    return line.end - line.start < _LONGEST_LINE and bool(re.search(r"\d[^\d.]{0,7}\s*\Z", text[line.start : line.end]))


def _atoms(text: str, line: Span, values: ValueReader) -> Entry:
    if (flag := _FLAG.search(text, *line)) and flag[1]:
        line = Span(line.start, flag.start(1))
    dates = [Span(*each) for each in values.alone(text[line.start : line.end], "date", line.start)]
    dates = [each for each in dates if len(re.findall(r"\d+", text[each.start : each.end])) > 1]
    atoms: Entry = []
    affix: Span | None = None
    tokens = [Span(*found.span()) for found in _TOKEN.finditer(text, *line)]
    is_sign_last = bool(tokens) and _is_affix(text[tokens[-1].start : tokens[-1].end])
    for token in tokens:
        word = text[token.start : token.end]
        date = next((each for each in dates if each.overlaps(token) and not re.fullmatch(r"\d+\.\d+\.?", word)), None)
        if date and atoms and atoms[-1].kind == "D" and atoms[-1].span.overlaps(date):
            atoms[-1] = Atom(Span(atoms[-1].span.start, token.end), "D")
        elif date:
            atoms.append(Atom(token, "D"))
        elif _is_affix(word) and atoms and atoms[-1].kind == "N" and (is_sign_last or word == "%"):
            atoms[-1] = Atom(Span(atoms[-1].span.start, token.end), "N")
        elif word in _SIGNS and atoms and atoms[-1].kind == "N" and (not atoms[1:] or _PRICE.match(text, token.end)):
            continue  # Of "2 x Tea" or "Tea 2 x 1.20", but not of "Board 2 x 4".
        elif _is_affix(word):
            affix = token
            continue
        elif _FIGURE.fullmatch(word):
            atoms.append(Atom(Span((affix or token).start, token.end), "N"))
        else:
            atoms.append(Atom(token, "C" if re.search(r"\d", word) else "W"))
        affix = None
    return atoms


def _is_affix(word: str) -> bool:
    return bool(_AFFIX.fullmatch(word)) or (len(word) == 3 and word.isupper() and is_currency(word))
