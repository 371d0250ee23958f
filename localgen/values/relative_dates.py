"""Dates that are named from today: "tomorrow", "next Friday", "in 3 weeks"."""

import calendar
import contextlib
import datetime
import re
from dataclasses import replace

from localgen.values.lexicon import Hit, Shift
from localgen.values.mentions import Mention

_COUNT = re.compile(r"(?<![\d.,])(\d{1,3}|\ban?)\s?\Z")
_DISTANCE = re.compile(r"\b(\d{1,3}|an?|the) (day|week|month|year)s? (from|after|before) \Z")
_WEEK = datetime.timedelta(weeks=1)


def relative_date(text: str, hit: Hit[Shift], today: datetime.date | None) -> Mention[datetime.date] | None:
    days = dict.fromkeys(each for each in hit.meanings if each.unit == "day" and each.before_count is None)
    if len(days) > 1 and today and hit.is_sure:  # Hindi has one word for yesterday and tomorrow.
        with contextlib.suppress(OverflowError):
            both = tuple(_moved(today, each, 1) for each in days)
            return Mention(hit.start, hit.end, both, doubt="the word has both meanings")
    for shift in hit.meanings:
        start, count = hit.start, 1
        if shift.before_count is not None:
            counted = _COUNT.search(text, max(0, start - 5), start)
            lead = counted and re.compile(rf"{re.escape(shift.before_count)}\s?\Z" if shift.before_count else r"\Z")
            found = counted and lead and lead.search(text, max(0, counted.start() - 20), counted.start())
            if not counted or not found or (found[0].isascii() and found[0] and text[: found.start()][-1:].isalpha()):
                continue  # "within 30 days" counts from something else.
            start, count = found.start(), int(counted[1]) if counted[1].isdigit() else 1
        elif not hit.is_sure:
            continue
        if today is None:
            return Mention(start, hit.end, (), ("depends on today's date, which was not given",))
        try:
            dates = _weekdays(today, shift) if shift.unit == "weekday" else (_moved(today, shift, count),)
        except (ValueError, OverflowError):
            return Mention(start, hit.end, (), ("is not in the calendar",))
        return Mention(start, hit.end, dates, doubt="the text does not say which week")
    return None


def counted_from(text: str, date: Mention[datetime.date]) -> Mention[datetime.date]:
    """Takes in the "two weeks from" that may stand before a date."""
    if distance := _DISTANCE.search(text, max(0, date.start - 24), date.start):
        shift = Shift(distance[2], -1 if distance[3] == "before" else 1)
        count = int(distance[1]) if distance[1].isdigit() else 1
        if distance[1] != "the" or distance[3] != "from":
            with contextlib.suppress(ValueError, OverflowError):
                values = tuple(_moved(value, shift, count) for value in date.values)
                return replace(date, start=distance.start(), values=values)
    return date


def _moved(today: datetime.date, shift: Shift, count: int) -> datetime.date:
    amount = (shift.amount or 0) * count
    if shift.unit in ("day", "week"):
        return today + datetime.timedelta(days=amount * (7 if shift.unit == "week" else 1))
    year, month = divmod(today.year * 12 + today.month - 1 + amount * (12 if shift.unit == "year" else 1), 12)
    return datetime.date(year, month + 1, min(today.day, calendar.monthrange(year, month + 1)[1]))


def _weekdays(today: datetime.date, shift: Shift) -> tuple[datetime.date, ...]:
    """To some, "next Friday" is the first to come; to others, the one in next week."""
    this_week = today + datetime.timedelta(days=shift.weekday - today.weekday())
    coming = this_week if this_week >= today else this_week + _WEEK
    if shift.amount is None:
        return coming, coming - _WEEK
    if shift.amount == 0:
        nearest = coming
    elif shift.amount > 0:
        nearest = coming if coming > today else coming + _WEEK
    else:
        nearest = coming - _WEEK
    return tuple(dict.fromkeys([nearest, this_week + shift.amount * _WEEK]))
