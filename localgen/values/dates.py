"""Finds calendar dates, in figures or with the month's name."""

import contextlib
import datetime
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from localgen.values.conventions import Conventions
from localgen.values.date_ranges import LAST_DAY, ORDINAL, YEAR, Date, with_ranges
from localgen.values.lexicon import Hit
from localgen.values.mentions import Mention
from localgen.values.relative_dates import counted_from, relative_date

_IN_FIGURES = re.compile(
    r"""(?=\d)(?<!\d)(?:(?<!\d[./])|(?=\d{4}-\d\d-)|(?<=/)(?=\d\d?([.-])\d\d?\1\d\d)
      |(?<=\d{5}/))(?:
      (?P<a>[12]\d{3}|\d\d?)(?P<mark>[./-])(?P<gap>\ ?)(?P<b>\d\d?)(?P=mark)\ ?(?P<c>[12]\d{3}|\d\d?)
      (?!\d|(?:\.|(?P=mark)(?<!-))\d(?!\d{3}[-\d])|:\d)
    | (?P<compact>(?:19|20)\d\d[01]\d[0-3]\d)(?!\d)
    | (?<![\d,:-])(?P<first>\d\d?)(?:/(?P<second>\d\d?)(?![/.,]?\d|-\d\d?-\d)
      |\.(?P<dotted>\d\d?)\.(?=\ [^\d]|[,-])))""",
    re.VERBOSE,
)
_ERAS = {"明治": 1867, "大正": 1911, "昭和": 1925, "平成": 1988, "令和": 2018, "民國": 1911, "民国": 1911}
_WITH_UNITS = re.compile(
    rf"(?:(?P<era>{'|'.join(_ERAS)})?(?<!\d)(?P<year>\d{{1,4}}|元) ?[年년] ?)?(?<!\d)(?P<month>\d\d?) ?[月월]"
    r"(?: ?(?P<day>\d\d?) ?[日号號일])?"
)
_DAY_BEFORE = re.compile(
    rf"(?<![\d:])(?<!\d[.,])(\d\d?){ORDINAL}(?:\s{{1,3}}(?:day\s+of|of|de|di)\s{{0,3}}|\sd'|\s{{0,3}}|[/-])\Z"
)
_YEAR_BEFORE = re.compile(r"(?<!\d)([12]\d{3})(?:\.? ?|[/-]| m\. |\. gada )\Z")
_DAY_AFTER = re.compile(r"\.?(?:\s{0,3}|[/-]|\sthe\s)(\d\d?)(?:st|nd|rd|th)?(?!\d|[:.]\d\d\b|[a-z]| ?[ap]\.?m\b)")
_YEAR_AFTER = re.compile(
    rf"\.?(?:(?: ?,)?\s{{0,3}}(?:(?:of|del?|năm|in\sthe\syear(?:\sof\sour\slord)?|a\.d\.|[พค]\.ศ\.)\s{{0,3}})?"
    rf"|[/-])({YEAR})"
    rf"| \d\d:\d\d:\d\d (?:[a-z]{{3,4}} )?({YEAR})"  # As C's ctime writes it.
    r"|\.?(?:,? ?'|[/-])(\d\d)(?![\d:])|\.?,? ?(\d\d)(?= *(?:\Z|\n|\d\d?:|[.,;)](?!\d)))"
)
_WEEKDAY_GAP = re.compile(r"[\s,.(]{0,3}(?:(?:the|den|der|le|el|il|dia|ngày|ที่)\s)?")
_BUDDHIST_ERA = 543  # From which Thailand counts.
_MOST_YEARS_AHEAD = 10  # For a year of two digits.
_DAYS_SURELY_AHEAD = 366  # A later date may as well be someone's birth.


def find_dates(text: str, conventions: Conventions) -> list[Date]:
    """`text` is folded, and its number words are in figures."""
    lexicon, languages = conventions.lexicon, conventions.languages
    found = [date for match in _IN_FIGURES.finditer(text) if (date := _in_figures(match, conventions))]
    found += [date for hit in lexicon.months.scan(text, languages) if (date := _named(text, hit, conventions))]
    if re.search("[月월]", text):
        found += [_with_units(match, conventions) for match in _WITH_UNITS.finditer(text)]
    dates = {date.start: date for date in with_ranges(text, list(_longest(found)))}
    ends = {date.end for date in dates.values()}
    for hit in lexicon.days.scan(text, languages):
        shift = hit.meanings[0]
        gap = _WEEKDAY_GAP.match(text, hit.end)
        if shift.unit == "weekday" and gap and (date := dates.get(gap.end())):
            dates[date.start] = _on_weekday(date, shift.weekday)
        elif shift.unit == "weekday" and not ends.isdisjoint(range(hit.start - 3, hit.start + 1)):
            continue
        elif relative := relative_date(text, hit, conventions.today):
            dates.setdefault(relative.start, relative)
    plain = list(_longest(list(dates.values())))
    # "30 days after 3 May 2021" names two dates, and a field may want either.
    return [*plain, *(later for date in plain if (later := counted_from(text, date)) is not date)]


def _longest(dates: list[Date]) -> Iterator[Date]:
    end = 0
    for date in sorted(dates, key=lambda date: (date.start, -date.end)):
        if date.end > end:
            end = date.end
            yield date


def _on_weekday(date: Date, weekday: int) -> Date:
    fitting = tuple(value for value in date.values if value.weekday() == weekday)
    return replace(date, values=fitting, doubt=None) if date.doubt and len(fitting) == 1 else date


def _in_figures(match: re.Match[str], conventions: Conventions) -> Date | None:
    if figures := match["compact"]:
        date = _date(match.span(), [(figures[:4], int(figures[4:6]), int(figures[6:]))], conventions)
        return date if date.values else None
    if match["first"]:
        a, b, c, mark = match["first"], match["second"] or match["dotted"], "", "/" if match["second"] else "."
    else:
        a, b, c, mark = match["a"], match["b"], match["c"], match["mark"]
    parts = {"dmy": (c, int(b), int(a)), "mdy": (c, int(a), int(b)), "ymd": (a, int(b), int(c or 0))}
    if len(a) == 4:
        return _date(match.span(), [parts["ymd"]], conventions) if len(c) < 3 else None
    local, spoken = conventions.locale_order("short"), conventions.locale_order("long")
    may_lead_with_year = len(a) == 2 and len(c) in (1, 2) and not conventions.ends_dates_with_years
    if local != "ymd":
        settled = conventions.order_shown(mark) or local
    elif spoken == "ymd":
        settled = "ymd" if may_lead_with_year else conventions.order_shown(mark) if c else "mdy"
    elif may_lead_with_year and mark == "-" and len(c) == 2:
        # Sweden and Canada lead with the year only in ISO's form, which some cut to two digits.
        date = _date(match.span(), [parts["ymd"], parts[spoken or "dmy"]], conventions)
        return replace(date, doubt="the year may stand first or last")
    else:
        settled = conventions.order_shown(mark) or (spoken if spoken == "dmy" else None)
    if len(c) == 1 and settled != "ymd":
        return None
    settled = settled or ("dmy" if mark == "." else None)  # No country writes the month first with points.
    likely = settled or ("dmy" if conventions.likely_decimal_mark == "," else "mdy")
    orders = dict.fromkeys([likely, "dmy", "mdy"])
    date = _date(match.span(), [parts[order] for order in orders], conventions)
    if not date.values and (len(c) < 4 and not (c and mark == "/")) and (c or max(int(a), int(b)) > 31):
        return None
    return date if settled else replace(date, doubt="give a locale to settle it")


def _with_units(match: re.Match[str], conventions: Conventions) -> Date:
    year = (match["year"] or "").replace("元", "1")
    if match["era"]:
        year = str(_ERAS[match["era"]] + int(year))
    if not match["day"]:
        return Mention(*match.span(), (), ("has no day",))
    return _date(match.span(), [(year, int(match["month"]), int(match["day"]))], conventions)


def _named(text: str, month: Hit[int], conventions: Conventions) -> Date | None:
    reach = max(0, month.start - 24)
    day_before, day_after = _DAY_BEFORE.search(text, reach, month.start), _DAY_AFTER.match(text, month.end)
    year_before = _YEAR_BEFORE.search(text, reach, day_before.start() if day_before else month.start)
    year_after = _YEAR_AFTER.match(text, month.end)
    year_after_day = day_after and _YEAR_AFTER.match(text, day_after.end())
    if day_after and (last_day := LAST_DAY.match(text, day_after.end())) and (last_day["year"] or not day_before):
        year_after_day = day_before = None  # "May 12-15" is not in 2015.
    if day_after and year_after_day and (year_after_day[1] or not day_before):
        start, end, day, year = month.start, year_after_day.end(), day_after[1], _group(year_after_day)
    elif day_before and year_after:
        start, end, day, year = day_before.start(), year_after.end(), day_before[1], _group(year_after)
    elif year_before and (day_after and not day_before):
        start, end, day, year = year_before.start(), day_after.end(), day_after[1], year_before[1]
    elif year_before and day_before and "gada" in year_before[0]:
        start, end, day, year = year_before.start(), month.end, day_before[1], year_before[1]
    elif not month.is_sure:
        return None
    elif day_before and not (day_after and conventions.languages[0] == "en" and day_before[0][:-1].isdigit()):
        start, end, day, year = day_before.start(), month.end, day_before[1], ""
    elif day_after:
        start, end, day, year = month.start, day_after.end(), day_after[1], ""
    elif year_after and year_after[1]:
        return Mention(month.start, year_after.end(), (), ("has no day",))
    else:
        return None
    is_thai = "\u0e00" <= text[month.start] <= "\u0e7f"
    date = _date((start, end), [(year, number, int(day)) for number in month.meanings], conventions, is_thai)
    return replace(date, doubt="give a locale to settle it")


def _group(match: re.Match[str]) -> str:
    return match[match.lastindex or 0]


def _date(
    span: tuple[int, int], readings: Sequence[tuple[str, int, int]], conventions: Conventions, is_thai: bool = False
) -> Date:
    """From those readings (the year as written, month, day) that are in the calendar."""
    is_thai |= conventions.locale is not None and conventions.locale.language == "th"
    today, found = conventions.today, dict[datetime.date, tuple[str, ...]]()
    days = () if readings[0][0] else tuple((month, day) for _, month, day in readings)
    if days and today is None:
        return Mention(*span, (), ("has no year; give today's date to take the nearest",), days=days)
    for written, month, day in readings:
        years, notes = _years(written, today or datetime.date.today(), is_thai)
        dates = []
        for year in years:
            with contextlib.suppress(ValueError):
                dates.append(datetime.date(year, month, day))
        if dates:
            date = min(dates, key=lambda date: abs(date - (today or date)))
            if 0 < len(written) <= 2 and (date - (today or datetime.date.today())).days > _DAYS_SURELY_AHEAD:
                notes = (f"has no century, and was read as {date.year} but could be {date.year - 100}",)
            found.setdefault(date, notes)
    return Mention(*span, tuple(found), next(iter(found.values()), ("is not in the calendar",)), days=days)


def _years(written: str, today: datetime.date, is_thai: bool) -> tuple[Sequence[int], tuple[str, ...]]:
    if not written:
        return range(today.year - 4, today.year + 5), ("has no year, so the one nearest to today was taken",)
    year = int(written)
    if len(written) > 2:
        return [year - _BUDDHIST_ERA if is_thai and year > 2400 else year], ()
    latest = today.year + _MOST_YEARS_AHEAD
    year -= _BUDDHIST_ERA * is_thai
    year = latest - (latest - year) % 100
    return [year], ("has no century",) * (year < 2000 or is_thai)
