"""What formatters write in many locales is read back. They share CLDR's words with the reader, but no code."""

import datetime as dt
import json
import random
from decimal import Decimal
from importlib.metadata import version

import pytest
from babel import dates, numbers
from hypothesis import given, settings
from hypothesis import strategies as st
from unicode_rbnf import RbnfEngine

from localgen.values import ValueReader
from localgen.values.lexicon import COMMON_LANGUAGES

NUMBER = {"type": "number"}
DATE, TIME, MOMENT = ({"type": "string", "format": name} for name in ("date", "time-local", "date-time-local"))
LOCALES = [
    *COMMON_LANGUAGES,
    "en_GB",
    "en_IN",
    "de_AT",
    "fr_CA",
    "es_MX",
    "pt_PT",
    "ar_EG",
    "zh_TW",
    "bg",
    "hr",
    "ca",
    "bn",
]


def misread(cases, schema, locale):
    found = ((text, ValueReader(text, locale).read(text, schema), expected) for text, expected in cases)
    return [
        (text, got.json, got.warning)
        for text, got, expected in found
        if got.warning or json.loads(got.json or "null", parse_float=Decimal) != expected
    ]


def some_moments(locale):
    rng = random.Random(locale)
    return [
        dt.datetime(
            rng.randint(2000, 2025), month, rng.randint(1, 28), 2 * month - rng.randint(1, 2), rng.randrange(60)
        )
        for month in range(1, 13)
    ]


@pytest.mark.parametrize("locale", LOCALES)
def test_numbers(locale):
    rng, cases = random.Random(locale), []
    for digits in range(1, 14):
        value = Decimal(rng.randrange(-(10**digits), 10**digits))
        plain, price, round_figure = (
            value.scaleb(-rng.randint(0, 3)),
            value.scaleb(-2),
            rng.randint(11, 99) * 10**digits,
        )
        cases += [
            (numbers.format_decimal(plain, locale=locale, numbering_system="default"), plain),
            (numbers.format_currency(price, "EUR", locale=locale), price),
            (
                numbers.format_compact_decimal(round_figure, format_type="long", locale=locale, fraction_digits=1),
                round_figure,
            ),
        ]
    assert not misread(cases, NUMBER, locale)


@pytest.mark.parametrize("locale", LOCALES)
def test_dates_and_times(locale):
    moments = some_moments(locale)
    styles = ("medium", "short", "long", "full")[: 1 if locale == "th" else 4]  # Thai years of two digits are in doubt.
    days = [(dates.format_date(each, style, locale), each.date().isoformat()) for each in moments for style in styles]
    clocks = [
        (dates.format_time(each, style, locale=locale), each.time().isoformat())
        for each in moments
        for style in styles[:2]
    ]
    both = [(dates.format_datetime(each, "medium", locale=locale), each.isoformat()) for each in moments]
    assert not misread(days, DATE, locale) + misread(clocks, TIME, locale) + misread(both, MOMENT, locale)


@pytest.mark.parametrize("language", COMMON_LANGUAGES)
def test_long_dates_need_no_locale(language):
    cases = [(dates.format_date(each, "long", language), each.date().isoformat()) for each in some_moments(language)]
    assert not misread(cases, DATE, None)


@pytest.mark.parametrize(
    "layout", ["%d %B %Y", "%b %d, %Y", "%A, %B %d %Y", "%d-%b-%y", "%Y/%m/%d", "%d.%m.%y", "%c", "%Y%m%d"]
)
def test_what_the_c_library_writes(layout):
    assert not misread([(each.strftime(layout), each.date().isoformat()) for each in some_moments(layout)], DATE, None)


@pytest.mark.parametrize("language", ["en", "de", "fr", "es", "pt", "it", "nl", "da", "zh", "ja"])
def test_number_words(language):
    if language in ("it", "nl", "da") and version("text2num") < "3":
        pytest.skip("text2num 2 lacks this language")
    rng, speller = random.Random(language), RbnfEngine.for_language(language)
    most = 3 if language == "it" else 8  # text2num cannot split all of the longer Italian words.
    values = [rng.randrange(2, 10**digits) for digits in range(1, most + 1) for _ in range(6)]
    assert not misread([(speller.format_number(value).text, value) for value in values], NUMBER, language)


PIECES = [
    *"0123456789.,:/-()%$ \n'½万年月日一十İ\u200f\u0301",
    "2024",
    "31",
    "000",
    "May",
    "pm",
    "e9",
    "million",
    "in ",
    "days",
    "+",
]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=25).map("".join),
    st.sampled_from([NUMBER, DATE, TIME, MOMENT]),
)
def test_every_candidate_of_any_text_is_read(source, schema):
    reader = ValueReader(source, today=dt.date(2025, 3, 12))
    for start, end in reader.candidates(schema):
        assert 0 <= start < end <= len(source)
        assert reader.read(source[start:end], schema, start).json is not None
