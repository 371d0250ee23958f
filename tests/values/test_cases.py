"""Numbers, dates and times as people write them."""

import datetime as dt
import json
from decimal import Decimal

import pytest

import localgen
from localgen.values import ValueReader, value_kind

NUMBER, INTEGER = {"type": "number"}, {"type": "integer"}
DATE, TIME, MOMENT = ({"type": "string", "format": name} for name in ("date", "time-local", "date-time-local"))
WEDNESDAY = dt.date(2025, 3, 12)


def read(quote, schema, around="{}", **options):
    return ValueReader(around.format(quote), **options).read(quote, schema, around.index("{}"))


def table(rows):
    return [
        pytest.param(*row.strip().split(" => "), id=row.strip())
        for row in rows.replace("\n", ";").split(";")
        if row.strip()
    ]


@pytest.mark.parametrize(
    ("quote", "expected"),
    table("""
    a dozen => 12; nineteen eighty-four => 1984; 1.5-million => 1500000; 3 Tsd. => 3000
    1.603,53 € => 1603.53; 12,50 € => 12.5; $1,250.00 => 1250; $1,250 => 1250; (1,200.50) => -1200.5
    1'000 => 1000; 000817 => 817; six => 6; Six people => 6; $2.5 million => 2500000; 15% => 15
    1 234,56 => 1234.56; 0.125 => 0.125; -$5 => -5; $-5.20 => -5.2; −7 => -7; 45.00- => -45
    12,- € => 12; .5 => 0.5; 1.5e3 => 1500; INV-0042 => 42; 3rd => 3; 12,34,567 => 1234567
    2 lakh => 200000; 5k => 5000; £3.2bn => 3200000000; $4m => 4000000; 4m => 4; 5kg => 5
    1,5 Mio. € => 1500000; 2,5 млн => 2500000; ١٢٣٫٥ => 123.5; １２３ => 123; १२३ => 123; 3万5000円 => 35000
    1.5億 => 150000000; 三百二十五 => 325; 5만 => 50000; 2½ => 2.5; 1 1/2 => 1.5; twenty-one => 21
    a hundred and six => 106; minus five => -5; two and a half million => 2500000
    half a million => 500000; two dozen => 24; one trillion => 1000000000000; dreiundzwanzig => 23
    quatre-vingt-dix => 90; three point five => 3.5; six (6) => 6; (2019) => 2019; $(40) => -40
    Ten Thousand Dollars ($10,000) => 10000; CHF 1'234.50 => 1234.5; -USD 5 => -5; Amount due: 7 => 7
    ten per cent => 10; 12345678901234567890.123456789 => 12345678901234567890.123456789
    two million, five hundred thousand => 2500000
    Tax -4.50 => -4.5; it was −3 => -3; USD -5 => -5; EUR-5.20 => -5.2; CAD-1042 => 1042; Total-----12.50 => 12.5
    12€50 => 12.5; Twelve and 05/100 Dollars => 12.05; ten dollars and twenty-five cents => 10.25
    3 euros 5 cents => 3.05; a quarter of a million => 250000; a two-year term => 2; twenty-four-month => 24
    两百五 => 250; 一千二 => 1200; 一百零五 => 105; 二百五です => 205
    """),
)
def test_numbers(quote, expected):
    reading = read(quote, NUMBER)
    assert (reading.json, reading.warning) == (expected, None)


@pytest.mark.parametrize(
    ("quote", "expected"),
    table("""
    two weeks from today => 2025-03-26; 3 days from now => 2025-03-15
    23.11.2024 => 2024-11-23; 04.02.2025 => 2025-02-04; March 3rd, 2021 => 2021-03-03
    11/23/24 => 2024-11-23; the 5th day of June, 2019 => 2019-06-05
    the twenty-first day of May, two thousand and nine => 2009-05-21; 2024-11-23T10:00:00Z => 2024-11-23
    20241123 => 2024-11-23; 23-NOV-24 => 2024-11-23; 23NOV2024 => 2024-11-23
    Sept. 5, 2020 => 2020-09-05; Friday, 3 May 2024 => 2024-05-03; 3. März 2021 => 2021-03-03
    le 1er août 2020 => 2020-08-01; 3 de marzo de 2021 => 2021-03-03; 3 марта 2021 г. => 2021-03-03
    2021年3月3日 => 2021-03-03; 令和6年4月1日 => 2024-04-01; 二〇二四年三月十五日 => 2024-03-15
    2021년 3월 3일 => 2021-03-03
    3 มีนาคม 2564 => 2021-03-03; 2021. március 3. => 2021-03-03; ٢٣‏/١١‏/٢٠٢٤ => 2024-11-23
    Tuesday 04/02/2025 => 2025-02-04; 05/05/2025 => 2025-05-05; Nov 23 '24 => 2024-11-23
    tomorrow => 2025-03-13; next Monday => 2025-03-17; last Monday => 2025-03-10 ?
    next Friday => 2025-03-14 ?; in three weeks => 2025-04-02; 2 days ago => 2025-03-10
    in a month => 2025-04-12; übermorgen => 2025-03-14; nächsten Montag => 2025-03-17; 明天 => 2025-03-13
    March 3rd => 2025-03-03 ?; December 30 => 2024-12-30 ?; 04/02/2025 => 2025-04-02 ?
    23/11/68 => 1968-11-23 ?; Friday => 2025-03-14 ?; 23 Nov 10:30 => 2024-11-23 ?
    """),
)
def test_dates(quote, expected):
    reading = read(quote, DATE, today=WEDNESDAY)
    assert reading.json == json.dumps(expected.removesuffix(" ?"))
    assert bool(reading.warning) == expected.endswith("?")


@pytest.mark.parametrize(
    ("quote", "expected"),
    table("""
    tonight at 8 => 20:00; 8 this evening => 20:00; six oh five pm => 18:05
    6:45 pm => 18:45; 6:45 => 06:45; 12 a.m. => 00:00; 12:30PM => 12:30; 18h45 => 18:45
    18.45 Uhr => 18:45; noon => 12:00; six thirty pm => 18:30; half past six in the evening => 18:30
    quarter to one pm => 12:45; 8 Uhr abends => 20:00; 午後6時45分 => 18:45; 下午三点半 => 15:30
    오후 6:45 => 18:45; 18 Uhr 30 => 18:30; at 6 => 06:00 ?; six o'clock => 06:00 ?; 12 midnight => 00:00
    7:30p => 19:30; 12:05a => 00:05
    11 at night => 23:00; 6.45pm => 18:45; 18:00 CET => 18:00 ?; 24:00 => 00:00 ?
    """),
)
def test_times(quote, expected):
    reading = read(quote, TIME)
    assert reading.json == json.dumps(expected.removesuffix(" ?") + ":00")
    assert bool(reading.warning) == expected.endswith("?")


@pytest.mark.parametrize(
    ("quote", "expected"),
    table("""
    2024-11-23T18:45:10.5-05:00 => 2024-11-23T18:45:10.500000-05:00
    23.11.2024 um 18:45 MEZ => 2024-11-23T18:45:00+01:00
    6 pm UTC on May 3, 2021 => 2021-05-03T18:00:00Z
    Sat, 23 Nov 2024 18:45:00 +0530 => 2024-11-23T18:45:00+05:30
    tomorrow at noon (GMT+2) => 2025-03-13T12:00:00+02:00; May 3, 2021, 6 pm => 2021-05-03T18:00:00Z ?
    """),
)
def test_moments_with_zones(quote, expected):
    reading = read(quote, {"type": "string", "format": "date-time"}, today=WEDNESDAY)
    assert reading.json == json.dumps(expected.removesuffix(" ?"))
    assert bool(reading.warning) == expected.endswith("?")


@pytest.mark.parametrize(
    ("quote", "schema", "cause"),
    [
        ("March 3rd", DATE, "has no year"),
        ("June 2019", DATE, "has no day"),
        ("2019", DATE, "holds no date"),
        ("next Friday", DATE, "depends on today's date"),
        ("31.02.2024", DATE, "not in the calendar"),
        ("within 30 days", DATE, "holds no date"),
        ("version 1.2.3", DATE, "holds no date"),
        ("6 pm", MOMENT, "has no date"),
        ("25:61", TIME, "holds no time"),
        ("at 6.5%", TIME, "holds no time"),
        ("two thirds", NUMBER, "holds no number"),
        ("zweieinhalb Millionen", NUMBER, "holds no number"),
        ("three quarters of a million", NUMBER, "holds no number"),
        ("several", NUMBER, "holds no number"),
        ("23.11.2024", NUMBER, "holds no number"),
        ("March 3-5, 2021", DATE, "more than one value"),
        ("5-10", NUMBER, "more than one value: 5, 10"),
        ("12.5", INTEGER, "not a whole number"),
        ("200", INTEGER | {"maximum": 120}, "(maximum 120)"),
        ("0.015", NUMBER | {"multipleOf": 0.01}, "(multipleOf 0.01)"),
    ],
)
def test_nothing_is_invented(quote, schema, cause):
    reading = read(quote, schema)
    assert reading.json is None
    assert cause in reading.problem


@pytest.mark.parametrize(
    ("quote", "schema", "around", "locale", "expected", "warns"),
    [
        ("04/02/2025", DATE, "Sent {}, due 28/02/2025", None, '"2025-02-04"', False),
        ("04/02/2025", DATE, "Sent {}, due 04/28/2025", "en-GB", '"2025-04-02"', False),
        ("04/02/2025", DATE, "Sent {}", "en-GB", '"2025-02-04"', False),
        ("04/02/2025", DATE, "Sent {}", "en_US", '"2025-04-02"', False),
        ("04/02/2025", DATE, "{}, 28/02/2025 and 04/28/2025", None, '"2025-04-02"', True),
        ("04/02/2025", DATE, "Envoyé le {} pour vous", None, '"2025-02-04"', True),
        ("25/04/02", DATE, "{}", "ja", '"2025-04-02"', False),
        ("1.250", NUMBER, "{} Stück zu 12,50 €", None, "1250", False),
        ("1.250", NUMBER, "{} kg at $12.50", None, "1.25", False),
        ("1.250", NUMBER, "Siehe 1.2: {}", "de", "1250", False),
        ("1.250", NUMBER, "The weight is {}", None, "1.25", True),
        ("1.250", INTEGER, "The count is {}", None, "1250", False),
        ("2.000", INTEGER, "{}", None, "2000", False),
        ("1.250", INTEGER, "{}", "en", "1250", True),
        ("1.250", NUMBER | {"maximum": 10}, "{}", None, "1.25", False),
        ("1,250", NUMBER, "There are {} of them", None, "1250", False),
        ("€1.250", NUMBER, "See 2.5 for the fee of {}", None, "1250", True),
        ("2021-03-09", DATE, "2021-03-04/{}", None, '"2021-03-09"', False),
        ("1,250", NUMBER, "{}", "fr", "1.25", False),
        ("(1,200)", NUMBER, "Net income for the year | {} | 300", None, "-1200", False),
        ("$1,200", NUMBER, "The fee ({}) is due", None, "1200", True),
        ("2 billions", NUMBER, "Il y a {} de dettes", None, "2000000000000", False),
        ("15%", NUMBER | {"maximum": 1}, "{}", None, "0.15", False),
        ("150.00", NUMBER, "Chairs 2 {}", None, "150", False),
        ("2 150.00", NUMBER, "Chairs {}", None, "2150", True),
        ("15", NUMBER, "10 €-{} €", None, "15", False),
        ("Rp 15.000", NUMBER, "Nasi {}", None, "15000", True),
        ("2", NUMBER, "{} bin liners 3.00", None, "2", True),
        ("12.50", NUMBER, "Salad {}\nThousand Island 1.00", None, "12.5", True),
        ("$2.5\nmillion", NUMBER, "a loan of {} to", None, "2500000", False),
        ("$5", NUMBER, "It costs {}-7 million", None, "5000000", True),
        ("$12", NUMBER, "Only {}⁹⁹", None, "12", True),
        ("早上8点", TIME, "下午三点半 {}", None, '"08:00:00"', False),
        ("上午九点", TIME, "{} 下午三点", None, '"09:00:00"', False),
        ("6:30", TIME, "Open {}-8 pm", None, '"18:30:00"', False),
        ("10:00", TIME, "{}-11:00", None, '"10:00:00"', False),
        ("12:30", TIME, "Wir sind um {} am Bahnhof", None, '"12:30:00"', False),
    ],
)
def test_what_settles_an_ambiguity(quote, schema, around, locale, expected, warns):
    reading = read(quote, schema, around, locale=locale)
    assert (reading.json, bool(reading.warning)) == (expected, warns)


@pytest.mark.parametrize(
    ("quote", "around"), [("250", "$1,{}"), ("2.5", "${} million"), ("5", "It fell to -{}"), ("3万", "{}5千円")]
)
def test_a_quote_that_cuts_a_number_is_refused(quote, around):
    assert "is only a part of" in read(quote, NUMBER, around).problem


def test_spans_are_whole_and_in_the_source_as_written():
    source = "On March\u00a03rd,\r\n2021 at 6:45 pm, six of us paid $1,250.00 (15%). Ma\u0308rz: 4. Ma\u0308rz 2021"
    reader = ValueReader(source)

    def texts(spans):
        return [source[start:end] for start, end in spans]

    assert texts(reader.spans("date")) == ["March\u00a03rd,\r\n2021", "4. Ma\u0308rz 2021"]
    assert texts(reader.spans("time")) == ["6:45 pm"]
    assert texts(reader.candidates(NUMBER | {"minimum": 1000, "maximum": 2000})) == ["$1,250.00"]
    assert texts(reader.spans("integer", source.index("six"), source.index("00 ("))) == ["six"]


@pytest.mark.parametrize(
    ("wanted", "quote", "expected"),
    [
        (int | None, "six", 6),
        (Decimal, "1.234.567.890.123.456,78 €", Decimal("1234567890123456.78")),
        (dt.date | None, "23.11.2024", dt.date(2024, 11, 23)),
    ],
)
def test_python_types(wanted, quote, expected):
    constraint = localgen.json_schema(wanted)
    assert value_kind(constraint.resolved_schema) is not None
    assert constraint.parse(read(quote, constraint.resolved_schema).json) == expected


@pytest.mark.parametrize(
    "schema", [True, {"type": "string"}, {"type": ["string", "number"]}, INTEGER | {"enum": [1, 2]}]
)
def test_other_fields_are_not_read(schema):
    assert value_kind(schema) is None


def test_wrong_options_are_named():
    with pytest.raises(localgen.GenerationError, match="unknown locale 'english'") as caught:
        ValueReader("", locale="english")
    assert caught.value.option == "locale"
    with pytest.raises(localgen.GenerationError, match="today must be"):
        ValueReader("", today="2025-01-01")
