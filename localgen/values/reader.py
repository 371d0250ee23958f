"""From a quote to the JSON value of a field."""

import datetime
import decimal
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from localgen.constraints import Outline
from localgen.values import value_kinds
from localgen.values.conventions import Conventions
from localgen.values.dates import find_dates
from localgen.values.folding import TIGHT_BLANK, Folded, fold
from localgen.values.mentions import Mention
from localgen.values.number_words import spelt_numbers
from localgen.values.numbers import MOST_DIGITS, find_numbers
from localgen.values.times import find_times, moments
from localgen.values.value_kinds import Kind

_CONTEXT = 200  # Characters on each side that are read with a part of the source. No mention is longer.
_EXACT = decimal.Context(prec=3 * MOST_DIGITS)
_NOUNS = {"integer": "number", "date-time": "date"}


@dataclass(frozen=True)
class Reading:
    json: str | None = None
    problem: str | None = None
    """Why `json` is None."""
    warning: str | None = None


class ValueReader:
    """Reads quotes from one source, whose other numbers and dates settle those that are ambiguous."""

    def __init__(self, source: str, locale: str | None = None, today: datetime.date | None = None) -> None:
        self._source = source
        self._conventions = Conventions(source, locale, today)

    def spans(self, kind: Kind, start: int = 0, end: int | None = None) -> list[tuple[int, int]]:
        """The places in this part of the source that look like that kind of value, in order. They may overlap."""
        return [(mention.start, mention.end) for mention in self._within(kind, start, end)]

    def candidates(self, schema: Any, start: int = 0, end: int | None = None) -> list[tuple[int, int]]:
        """The spans that give a value for this field: an outline, or a resolved schema."""
        return [span for span, _ in self.readings(schema, start, end)]

    def readings(self, schema: Any, start: int = 0, end: int | None = None) -> list[tuple[tuple[int, int], Reading]]:
        """The candidates, each with its value."""
        field, found = _Field(schema), []
        for mention in self._within(field.kind, start, end):
            reading = field.reading(mention, self._source[mention.start : mention.end])
            if reading.json is not None:
                found.append(((mention.start, mention.end), reading))
        return found

    def alone(self, text: str, kind: Kind, offset: int = 0) -> list[tuple[int, int]]:
        """As `spans`, in a text that is read apart from its surroundings, such as a cell."""
        return [(mention.start, mention.end) for mention in self._find(kind, text, offset)]

    def read(self, quote: str, schema: Any, start: int | None = None) -> Reading:
        """With `start`, the quote's place in the source, it is read with its surroundings."""
        field = _Field(schema)
        if start is not None and self._source.startswith(quote, start):
            text, end = self._source, start + len(quote)
            near = self._around(field.kind, start, end)
        else:
            text, start, end = quote, 0, len(quote)
            near = self._find(field.kind, quote, 0)
        inside = [mention for mention in near if start <= mention.core[0] and mention.core[1] <= end]
        if not inside:
            for cut in near:
                if cut.start < end and start < cut.end:
                    return Reading(problem=f"{_shown(quote)} is only a part of {_shown(text[cut.start : cut.end])}")
            return Reading(problem=f"{_shown(quote)} holds no {_NOUNS.get(field.kind, field.kind)}")
        readings = [field.reading(mention, text[mention.start : mention.end]) for mention in _outermost(inside)]
        values = list(dict.fromkeys(reading.json for reading in readings if reading.json is not None))
        if len(values) > 1:
            return Reading(problem=f"{_shown(quote)} holds more than one value: {', '.join(values[:4])}")
        if values and len(readings) > 1 and (refused := next((each for each in readings if each.problem), None)):
            return Reading(values[0], warning=f"{_shown(quote)} was read as {values[0]}, since {refused.problem}")
        return readings[0]

    def _within(self, kind: Kind, start: int, end: int | None) -> list[Mention[Any]]:
        end = len(self._source) if end is None else end
        return [mention for mention in self._around(kind, start, end) if start <= mention.start and mention.end <= end]

    def _around(self, kind: Kind, start: int, end: int) -> list[Mention[Any]]:
        first = max(0, start - _CONTEXT)
        return self._find(kind, self._source[first : end + _CONTEXT], first)

    def _find(self, kind: Kind, text: str, offset: int) -> list[Mention[Any]]:
        folded, conventions = fold(text), self._conventions
        found: Sequence[Mention[Any]]
        with decimal.localcontext(_EXACT):
            if kind in ("integer", "number"):
                found = find_numbers(folded, conventions)
            else:
                folded = _in_figures(folded, conventions)
                dates = find_dates(folded.text, conventions) if kind != "time" else []
                times = find_times(folded, conventions) if kind != "date" else []
                found = list(moments(folded.text, dates, times)) if kind == "date-time" else [*dates, *times]
        return sorted((_placed(mention, folded, offset) for mention in found), key=lambda each: (each.start, each.end))


def _in_figures(folded: Folded, conventions: Conventions) -> Folded:
    """So that "the fifth of June" is found as "the 5th of June" is."""
    text, edits = folded.text, []
    for number in spelt_numbers(text, conventions):
        is_han = text[number.end - 1] >= "\u3000"
        month = conventions.lexicon.months.at(text, number.start, ())
        if month and month.end == number.end:
            continue  # "sept" is also French for 7.
        if not is_han or text[number.end : number.end + 1] in tuple("年月日号號時时点點分秒天个週周"):
            edits.append((number.start, number.end, f"{number.value:f}{'th' * number.is_ordinal}"))
    return replace(folded, text=text.replace(TIGHT_BLANK, " ")).edited(edits)


def _placed(mention: Mention[Any], folded: Folded, offset: int) -> Mention[Any]:
    (start, end), (first, last) = folded.span(mention.start, mention.end), folded.span(*mention.core)
    if (start + offset, end + offset) == (mention.start, mention.end):
        return mention
    return replace(mention, start=start + offset, end=end + offset, margins=(first - start, end - last))


def _outermost(mentions: list[Mention[Any]]) -> Iterator[Mention[Any]]:
    end = -1
    for mention in sorted(mentions, key=lambda each: (each.start, -each.end)):
        if mention.end > end:
            end = mention.end
            yield mention


class _Field:
    def __init__(self, schema: Any) -> None:
        self._outline = Outline.of(schema)
        self.kind: Kind = value_kinds.value_kind(self._outline) or "number"
        self._is_proportion = value_kinds.is_proportion(self._outline)

    def reading(self, mention: Mention[Any], text: str) -> Reading:
        if not mention.values:
            return Reading(problem=f"{_shown(text)} {mention.notes[0]}")
        values = mention.values
        if mention.is_percentage and self._is_proportion:
            values = tuple(value.scaleb(-2, _EXACT) for value in values)
        spelt = {value: fitting for value in values if (fitting := self._spelling(value))}
        if not spelt:
            return Reading(problem=f"{_shown(text)} {self._misfit(values[0])}")
        if self.kind == "integer" and mention.doubt and len(spelt) == 2 and max(spelt) == 1000 * min(spelt):
            del spelt[min(spelt)]  # No one writes a count as 2.000 to mean 2.
        (best, (written, note)), *others = spelt.items()
        notes = [*mention.notes, *filter(None, [note])]
        if others and mention.doubt:
            notes.append(f"was read as {_plain(best)} but could be {_plain(others[0][0])}: {mention.doubt}")
        elif best != values[0] and not mention.doubt:
            notes.append(f"was read as {_plain(best)}, since the likelier reading {self._misfit(values[0])}")
        return Reading(written, warning=f"{_shown(text)} {', and '.join(notes)}" if notes else None)

    def _spelling(self, value: Any) -> tuple[str, str | None] | None:
        return next((each for each in _spellings(value) if self._outline.accepts(each[0])), None)

    def _misfit(self, value: Any) -> str:
        if self.kind == "integer" and value != value.to_integral_value():
            return f"is {_plain(value)}, which is not a whole number"
        limits = value_kinds.limits(self._outline)
        return f"is {_plain(value)}, which the schema does not allow" + (f" ({limits})" if limits else "")


def _spellings(value: Decimal | datetime.date | datetime.time) -> Iterator[tuple[str, str | None]]:
    """As JSON, the most faithful first, each with what must be said of it."""
    plain = _plain(value)
    if isinstance(value, Decimal):
        is_too_fine_for_a_float = "." in plain and Decimal(repr(float(value))) != value
        yield from [(json.dumps(plain), None)] * is_too_fine_for_a_float
        yield plain, None
    yield json.dumps(plain), None
    if isinstance(value, datetime.time | datetime.datetime):
        if value.utcoffset() is not None:
            yield json.dumps(_plain(value.replace(tzinfo=None))), "has a time zone, for which the schema has no room"
        else:
            yield json.dumps(plain + "Z"), "has no time zone; the schema demands one, so UTC was taken"


def _plain(value: Decimal | datetime.date | datetime.time) -> str:
    if isinstance(value, Decimal):
        return f"{value.normalize(_EXACT):f}" if value else "0"
    return value.isoformat().replace("+00:00", "Z")


def _shown(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:59] + "…")
