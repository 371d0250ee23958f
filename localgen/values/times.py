"""Finds times of day, and joins them to the dates beside them."""

import bisect
import datetime
import re
from collections.abc import Iterator
from dataclasses import replace

from localgen.values.conventions import Conventions
from localgen.values.folding import Folded
from localgen.values.lexicon import Hit
from localgen.values.mentions import Mention
from localgen.values.zones import zones_named

Time = Mention[datetime.time]

_CLOCK = re.compile(
    r"""(?=[\dhq])(?<!\d)(?<!\d[:.,/])
    (?:\b(?P<offset>half|quarter|\d\d?(?=\ past|\ minutes))(?:\ minutes)?\ (?P<way>past|after|to)\ |\b(?P<halb>halb\ ))?
    (?P<hour>\d\d?)
    (?: :(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)?
      | \ ?(?P<unit>[時时点點시]|h(?=\ ?\d\d|\b)|uhr\b|heures?\b|uur\b)(?![間间간])
          (?:\ ?(?:(?P<units_minute>\d\d|\d(?=[分분]))(?![\d./])(?:[分분]|\ ?min\b)?
          (?:\ ?(?P<units_second>\d\d?)(?:[秒초]|\ ?s\b))?|(?P<half>[半반])))?
      | (?P<loose>[.\ ])(?P<loose_minute>[0-5]\d|oh\ \d)(?:\.(?P<loose_second>\d\d))?(?![\d:]|[./]\d)
    )?(?!\d|[:/]\d)""",
    re.VERBOSE,
)
_OCLOCK = re.compile(r" ?(?:o'? ?clock|(?P<full_day>uhr|uur|hrs|h))\b")
_PERIOD_LETTER = re.compile(r"[ap]\b")  # As tills and timetables print it: 7:30p
_LEAD = re.compile(r"\b(?:at|um|à|a las?|às|alle|om|kl\.?|klo|pukul|в) \Z")
_NOT_A_TIME = re.compile(r"[.,]\d| ?[%$€£]|st|nd|rd|th|[a-z]")
_RANGE_END = re.compile(r" ?(?:-|to|until|and) ?(\d\d?)(?:[:.]\d\d)? ?([ap])\.?m\b")
_PERIOD_BEFORE = re.compile(r"(morning|afternoon|evening|night) at \Z")
_OFFSET = re.compile(
    r" ?\(?(?:(?P<base>utc|gmt|z)\b ?)?(?:(?P<sign>[+-])(?P<hours>[01]?\d):?(?P<minutes>[0-5]\d)?(?![\d:]))?"
)
_ZONE_NAME = re.compile(r" \(?([a-z]{2,5})\b")
_END_OF_DAY = "is the end of its day, and was taken as 00:00"
_BETWEEN = re.compile(r"[\s,.(@|/-]{0,4}(?:[^\W\d]{1,6}\.?[\s,:]{0,2}){0,2}")
_JOINS_TWO = re.compile(r"\b(?:and|or|to|until|und|oder|bis|et|ou)\b|\n\s*\n|\. [a-z]{4}")


def find_times(folded: Folded, conventions: Conventions) -> list[Time]:
    text = folded.text
    periods = [hit for hit in conventions.lexicon.periods.scan(text, conventions.languages) if hit.is_sure]
    if conventions.languages[0] == "de":
        periods = [hit for hit in periods if folded.as_written(hit.start, hit.end) != "am"]  # "am Freitag"
    starting = {hit.start: hit for hit in periods}
    ending = {hit.end: hit for hit in periods if not text[hit.start : hit.end].isascii()}
    found: list[Time] = []
    position = 0
    while clock := _CLOCK.search(text, position):
        start, end = clock.span()
        position = clock.end("hour")
        if oclock := _OCLOCK.match(text, end):
            end = oclock.end()
        period = ending.get(start) or ending.get(start - 1)
        if period and not (found and period.start < found[-1].end):
            start = period.start
        elif period := starting.get(end) or (starting.get(end + 1) if text[end : end + 1] == " " else None):
            end = period.end + (text[period.end - 2 : period.end + 1] in (".m.", " m."))
        elif clock["minute"] and (letter := _PERIOD_LETTER.match(text, end)):
            period, end = Hit(end, letter.end(), (letter[0] + "m",), is_sure=True), letter.end()
        if _is_time(clock, folded, conventions, is_marked=bool(oclock or period)):
            is_full_day = bool(oclock and oclock["full_day"])
            time = _time(clock, period.meanings[0] if period else _period_nearby(clock), is_full_day)
            if time:
                is_stamp = bool(clock["second"]) or text.endswith("t", 0, clock.start())
                found.append(_with_zone(replace(time, start=start, end=end), folded, conventions, is_stamp))
                position = found[-1].end
    taken = {place for time in found for place in range(time.start, time.end)}
    for hit in periods:
        if hit.meanings[0] in ("noon", "midnight") and hit.start not in taken:
            value = datetime.time(12 if hit.meanings[0] == "noon" else 0)
            found.append(_with_zone(Mention(hit.start, hit.end, (value,)), folded, conventions, is_stamp=False))
    return sorted(found, key=lambda time: time.start)


def _is_time(clock: re.Match[str], folded: Folded, conventions: Conventions, is_marked: bool) -> bool:
    text = folded.text
    if clock["loose"] == " " and folded.as_written(*clock.span("hour")).isdecimal():
        return False  # Unlike "six thirty".
    if is_marked or clock["minute"] or clock["unit"] or clock["way"] or clock["halb"] or _period_of_range(clock):
        return True
    locale = conventions.locale
    if clock["loose"] == "." and locale and ".mm" in locale.time_formats["short"].pattern:
        return True
    has_lead = _LEAD.search(text, max(0, clock.start() - 8), clock.start())
    return bool(has_lead) and not _NOT_A_TIME.match(text, clock.end())


def _period_nearby(clock: re.Match[str]) -> str | None:
    before = _PERIOD_BEFORE.search(clock.string, max(0, clock.start() - 13), clock.start())
    return before[1] if before else _period_of_range(clock)


def _period_of_range(clock: re.Match[str]) -> str | None:
    """In "6:30-8 pm" both are pm, but not in "11-1 pm"."""
    last = _RANGE_END.match(clock.string, clock.end())
    if last is None or int(clock["hour"]) > 12:
        return None
    return "pm" if (last[2] == "p") == (int(clock["hour"]) % 12 <= int(last[1]) % 12) else "am"


def _time(clock: re.Match[str], period: str | None, is_full_day: bool) -> Time | None:
    hour = int(clock["hour"])
    minutes = clock["minute"] or clock["units_minute"] or clock["loose_minute"] or ("30" if clock["half"] else "0")
    minute = int(minutes.removeprefix("oh"))
    second = int(clock["second"] or clock["units_second"] or clock["loose_second"] or 0)
    if hour > 24 or minute > 59 or second > 59 or (hour == 24 and minute + second):
        return None
    if offset := "half" if clock["halb"] else clock["offset"]:
        minute += ({"half": 30, "quarter": 15}.get(offset) or int(offset)) * (-1 if clock["way"] in ("to", None) else 1)
    hours = [_in_period(hour, period)]
    is_exact = is_full_day or clock["minute"] or clock["unit"] or clock["loose"] == "."
    if period is None and 0 < hour < 12 and not is_exact and clock["hour"][0] != "0":
        hours.append(hour + 12)
    micro = int((clock["fraction"] or "").ljust(6, "0")[:6])
    values = tuple(datetime.time(*divmod((each * 60 + minute) % 1440, 60), second, micro) for each in hours)
    notes = (_END_OF_DAY,) * (hour == 24)
    return Mention(*clock.span(), values, notes, "the text does not say am or pm")


def _in_period(hour: int, period: str | None) -> int:
    if period is None or hour > 12:
        return hour
    if period in ("am", "midnight") or (period in ("night", "evening") and hour % 12 < (6 if period == "night" else 1)):
        return hour % 12
    if period == "morning":
        return hour % 12
    return hour if period in ("noon", "afternoon") and hour in (10, 11) else hour % 12 + 12


def _with_zone(time: Time, folded: Folded, conventions: Conventions, is_stamp: bool) -> Time:
    """Only a machine's stamp may have a bare negative offset: "10:00-11:00" is a range."""
    text = folded.text
    offset, name = _OFFSET.match(text, time.end), _ZONE_NAME.match(text, time.end)
    written = folded.as_written(*name.span(1)) if name else ""
    if offset and (offset["base"] or (offset["minutes"] and (is_stamp or offset["sign"] == "+"))):
        minutes = (int(offset["hours"] or 0) * 60 + int(offset["minutes"] or 0)) * (-1 if offset["sign"] == "-" else 1)
        zone: datetime.tzinfo = datetime.timezone(datetime.timedelta(minutes=minutes))
        end = time.end + len(offset[0].rstrip())
    elif name and written.isupper() and (zones := zones_named(written, conventions.locale)):
        zone, end = zones[0], name.end()
        if len(zones) > 1:
            note = f"names the zone {written}, which is not the same everywhere: give a locale to settle it"
            return replace(time, end=end, notes=(*time.notes, note))
    else:
        return time
    end += "(" in text[time.end : end] and text.startswith(")", end)
    return replace(time, end=end, values=tuple(value.replace(tzinfo=zone) for value in time.values))


def moments(text: str, dates: list[Mention[datetime.date]], times: list[Time]) -> Iterator[Mention[datetime.datetime]]:
    """Each date with the time that follows or precedes it. Each time that has no date is reported as such."""
    starts, unused = [time.start for time in times], dict(enumerate(times))
    for date in dates:
        following = bisect.bisect_left(starts, date.end - 1)
        for index in (following, following - 1):
            time = unused.get(index)
            if time and _adjoin(text[min(date.end, time.end) : max(date.start, time.start)]):
                del unused[index]
                break
        else:
            time = Mention(date.start, date.end, (datetime.time(),), ("has no time of day, so 00:00 was taken",))
        values = tuple(datetime.datetime.combine(day, clock) for day in date.values for clock in time.values)
        if _END_OF_DAY in time.notes:
            values = tuple(value + datetime.timedelta(days=1) for value in values if value.year < datetime.MAXYEAR)
            time = replace(time, notes=tuple(note for note in time.notes if note != _END_OF_DAY))
        doubt = date.doubt if len(date.values) > 1 else time.doubt
        notes = date.notes + time.notes if values else date.notes
        yield Mention(min(date.start, time.start), max(date.end, time.end), values, notes, doubt)
    yield from (Mention(time.start, time.end, (), ("has no date",)) for time in unused.values())


def _adjoin(gap: str) -> bool:
    gap = re.sub(" +", " ", gap)
    return bool(_BETWEEN.fullmatch(gap)) and not _JOINS_TWO.search(gap)
