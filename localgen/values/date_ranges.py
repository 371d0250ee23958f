"""Ranges such as "3-5 May 2021", whose ends share a month or a year."""

import contextlib
import datetime
import itertools
import re
from collections.abc import Iterator
from dataclasses import replace

from localgen.values.mentions import Mention

Date = Mention[datetime.date]
YEAR = r"[12]\d{3}(?!\d|[:.,]\d\d\b(?!:))"
ORDINAL = r"(?:st|nd|rd|th|er|ste|de|e|\.?[ºo°]|-?го|-?е|-?ого|\.)?"
_UNTIL = (
    r"(?: ?[-—~〜&至到] ?|から|부터 ?|,? (?:to|through|thru|until|till|and|bis(?: zum)?|und|au|et|al?|y|e|até|t/m"
    r"|tot(?: en met)?|en|til|och|og|do|по|до|и|إلى)(?: the)? )"
)
_IS_UNTIL = re.compile(rf"\.?{_UNTIL}(?:[^\W\d_]+,? )?")
_FIRST_DAY = re.compile(rf"(?<![\w:/.,-])(\d\d?{ORDINAL}){_UNTIL}\Z")  # Of "3-5 May 2021".
LAST_DAY = re.compile(  # Of "May 3-5, 2021".
    rf"{_UNTIL}(?P<whole>(?P<day>\d\d?)(?: ?[日号號일]|(?:st|nd|rd|th)?"
    rf"(?:,? (?P<year>{YEAR})|(?= *(?:\Z|\n|[.,;)](?!\d))))))"
)


def with_ranges(text: str, dates: list[Date]) -> list[Date]:
    """Each end of a range takes what it lacks from the other."""
    for index, (first, last) in enumerate(itertools.pairwise(dates)):
        if _IS_UNTIL.fullmatch(text, first.end, last.start):
            if first.days and last.values and not last.days:
                dates[index] = _beside(first, last, -1)
            elif last.days and first.values and not first.days:
                dates[index + 1] = _beside(last, first, 1)
    found: list[Date] = []
    for date, following in itertools.zip_longest(dates, dates[1:]):
        before = _FIRST_DAY.search(text, max(found[-1].end if found else 0, date.start - 24), date.start)
        after = LAST_DAY.match(text, date.end)
        if after and following and following.start < after.end():
            after = None
        if after and after["year"] and date.days:
            date = _beside(date, Mention(0, 0, (datetime.date(int(after["year"]), 12, 31),)), -1)
        leads_with_day = bool(re.match(r"\d\d?(?!\d| ?[月월/-])", text[date.start : date.start + 4]))
        if before and leads_with_day and (day := int(re.split(r"\D", before[1])[0])):
            found += _same_month(date, before.span(1), day, -1)
        found.append(date)
        if after and not leads_with_day and re.search(r"[^\W\d]", text[date.start : date.end]):
            found += _same_month(date, after.span("whole"), int(after["day"]), 1)
    return found


def _beside(yearless: Date, other: Date, way: int) -> Date:
    """In the year that puts it next before the other date, or with a `way` of 1 next after it."""
    anchor, values = other.values[0], []
    for month, day in yearless.days:
        is_over_new_year = (month, day) > (anchor.month, anchor.day) if way < 0 else month < anchor.month
        with contextlib.suppress(ValueError):
            values.append(datetime.date(anchor.year + way * is_over_new_year, month, day))
    return replace(yearless, values=tuple(dict.fromkeys(values)), notes=other.notes, days=()) if values else yearless


def _same_month(date: Date, span: tuple[int, int], day: int, way: int) -> Iterator[Date]:
    if date.values and (day - date.values[0].day) * way > 0:
        with contextlib.suppress(ValueError):
            yield Mention(*span, (date.values[0].replace(day=day),), date.notes)
