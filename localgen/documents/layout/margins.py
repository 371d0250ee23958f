"""Running heads, feet, page numbers and line numbers: what a reader skips in turning the page."""

import itertools
import re
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from localgen.documents.layout.bands import overlapped, spans_of
from localgen.documents.layout.bidi import is_right_to_left
from localgen.documents.layout.blocks import SNAP
from localgen.documents.layout.grids import snapped
from localgen.documents.layout.phrases import (
    Line,
    Phrase,
    gap_between,
    in_reading_order,
    phrase_of,
    phrases_to_lines,
    words_to_phrases,
)
from localgen.documents.shapes import Page, Rule, Rules

_MARGIN = 0.17
"""The share of a page's height, at each end, in which running lines are looked for."""
_MOST_LINES = 5
_NEIGHBOURS = 2
"""Left and right pages have different heads."""
_FEWEST_LINE_NUMBERS = 15

_PAGE_NUMBER = re.compile(r"[-–—(\[ ]*(\d{1,4}|[ivxl]{1,7})(\s?/\s?\d{1,4})?[-–—)\]. ]*")
_PRINT_TIME = re.compile(r"\d{1,4}[./-]\d\d?[./-]\d{1,4},? \d\d?:\d\d(?:\s[AP]M)?(?= |$)")
_PRINT_ADDRESS = re.compile(r"(?:https?|file)://\S+ (\d+)/\d+")


@dataclass
class Sheet:
    """A page whose margins are told from its body."""

    page: Page
    rules: Rules
    body: list[Line]
    head: list[Line] = field(default_factory=list)
    foot: list[Line] = field(default_factory=list)


def line_text(line: Line) -> str:
    return " ".join(phrase.text for phrase in in_reading_order(line))


def pages_to_sheets(pages: Iterable[Page]) -> Iterator[Sheet]:
    """Only a few pages are held at a time."""
    window: list[tuple[Sheet, dict[str, float]] | None] = [None] * (2 * _NEIGHBOURS)
    for sheet in itertools.chain(map(_sheet, pages), [None] * _NEIGHBOURS):
        window = [*window[-2 * _NEIGHBOURS :], (sheet, _edge_lines(sheet)) if sheet else None]
        if middle := window[_NEIGHBOURS]:
            _set_aside(middle[0], [each[1] for each in window if each and each is not middle])
            yield middle[0]


def _sheet(page: Page) -> Sheet:
    if not page.words:
        return Sheet(page, Rules(), [])
    slack = SNAP * statistics.median(word.size for word in page.words)
    is_mirrored = is_right_to_left("".join([word.text for word in page.words if not word.text.isascii()])) and (
        is_right_to_left("".join([word.text for word in page.words]))
    )
    rules = Rules(list(page.rules.across), snapped(page.rules.down, slack))
    phrases = words_to_phrases(page.words, rules, is_mirrored)
    rules.across = snapped(rules.across, slack)
    if is_mirrored:
        across = sorted(Rule(at, -end, -start) for at, start, end in rules.across)
        rules = Rules(across, sorted(Rule(-at, start, end) for at, start, end in rules.down))
    sheet = Sheet(page, rules, _without_line_numbers(phrases_to_lines(phrases)))
    _drop_print_stamp(sheet)
    return sheet


def _without_line_numbers(lines: list[Line]) -> list[Line]:
    """As in transcripts and bills. A table's rows may be numbered too, but no sentence runs on through them."""
    numbered = [line for line in lines if line[0].text.isascii() and line[0].text.isdecimal() and len(line[0].text) < 3]
    counts_up = [int(line[0].text) for line in numbered[:_FEWEST_LINE_NUMBERS]] == [*range(1, _FEWEST_LINE_NUMBERS + 1)]
    running = sum(
        len(line) == 1 or (len(line) == 2 and line[1].is_long and line[1].text[0].islower()) for line in numbered
    )
    if not counts_up or running < 0.2 * len(numbered):
        return lines
    numbers = {line[0] for line in numbered if abs(line[0].right - numbered[0][0].right) < line[0].size}
    return [rest for line in lines if (rest := [phrase for phrase in line if phrase not in numbers])]


def _drop_print_stamp(sheet: Sheet) -> None:
    """Chrome and Edge add the time, which would pass for the document's. The first page keeps title and address."""
    if len(sheet.body) < 3 or not (address := _PRINT_ADDRESS.fullmatch(line_text(sheet.body[-1]))):
        return
    for at in (0, -2):
        if time := _PRINT_TIME.match(line_text(sheet.body[at])):
            foot, head = sheet.body.pop(), sheet.body.pop(max(at, -1))
            if address[1] == "1":
                title = _without_words(head, len(time[0].split()), 0)
                sheet.foot = [line for line in (title, _without_words(foot, 0, 1)) if line]
            return


def _without_words(line: Line, first: int, last: int) -> list[Phrase]:
    words = [word for phrase in in_reading_order(line) for word in phrase.words]
    return [phrase_of(kept)] if (kept := words[first : len(words) - last]) else []


def _pattern(line: Line) -> str:
    """What stays the same from page to page."""
    text = line_text(line)
    if number := _PAGE_NUMBER.fullmatch(text):
        return f"#{int(number[1]) - line[0].words[0].page}" if number[1].isdecimal() else "#"
    return " ".join(sorted(re.sub(r"\d+", "0", text).split()))


def _height(sheet: Sheet, line: Line) -> float:
    return (line[0].base - sheet.page.top) / (sheet.page.bottom - sheet.page.top)


def _edge_lines(sheet: Sheet) -> dict[str, float]:
    lines = sheet.body[:_MOST_LINES] + sheet.body[-_MOST_LINES:]
    return {_key(sheet, line): _height(sheet, line) for line in lines}


def _key(sheet: Sheet, line: Line) -> str:
    return f"{_height(sheet, line) < 0.5} {_pattern(line)}"


def _set_aside(sheet: Sheet, neighbours: list[dict[str, float]]) -> None:
    def is_running(line: Line) -> bool:
        height = _height(sheet, line)
        # The number of a page that was printed from the web follows its text, wherever that ends.
        reach = 1 if is_page_number(line) and height > 0.5 else 0.02
        is_repeated = any(abs(other.get(_key(sheet, line), 9) - height) < reach for other in neighbours)
        return is_repeated and (reach == 1 or not _MARGIN < height < 1 - _MARGIN)

    def count(lines: list[Line], is_foot: bool) -> int:
        """The most lines at one end that all come again, and are set off from the rest as no table's rows are."""
        found = 0
        for at, (line, inner) in enumerate(itertools.pairwise(lines[: _MOST_LINES + 1]), 1):
            gap = gap_between(inner, line) if is_foot else gap_between(line, inner)
            is_alone = at == 1 and gap > 2 and abs(_height(sheet, line) - is_foot) < 0.065
            if not (is_running(line) or (is_alone and neighbours)) or (_height(sheet, line) > 0.5) != is_foot:
                break
            is_row = min(len(line), len(inner)) > 1 and all(len(overlapped(it, spans_of(inner))) < 2 for it in line)
            if gap > (2.5 if is_row else 0.9):
                found = at
        return found

    if feet := count(sheet.body[::-1], is_foot=True):
        sheet.body, sheet.foot = sheet.body[:-feet], sheet.body[-feet:] + sheet.foot
    if heads := count(sheet.body, is_foot=False):
        sheet.head, sheet.body = sheet.head + sheet.body[:heads], sheet.body[heads:]


def is_page_number(line: Line) -> bool:
    return bool(_PAGE_NUMBER.fullmatch(line_text(line)))
