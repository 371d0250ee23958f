"""Signs and scales of accounts and science, the ends of ranges, and what a locale does and does not settle."""

import datetime as dt
import json

import pytest

from localgen.values import ValueReader

NUMBER = {"type": "number"}
DATE, TIME, MOMENT, ZONED = (
    {"type": "string", "format": name} for name in ("date", "time-local", "date-time-local", "date-time")
)
TODAY = dt.date(2027, 1, 2)


def found(text, schema, locale=None, today=None):
    """Every value that the text offers, with a question mark where it comes with a warning."""
    reader = ValueReader(text, locale, today)
    readings = [reader.read(text[start:end], schema, start) for start, end in reader.candidates(schema)]
    return " ".join(str(json.loads(each.json)) + "?" * bool(each.warning) for each in readings)


@pytest.mark.parametrize(
    ("text", "locale", "expected"),
    [
        ("Net income for the quarter was $(4.3) million.", None, "-4300000"),
        ("A result of ($1.2) billion, or €(7)m, or (3.5)% of it", None, "-1200000000 -7000000 -3.5"),
        ("Ergebnis: (450) TEUR", "de", "-450000"),
        ("Closing balance: $64.20 CR", None, "64.2?"),
        ("Balance 1,200.00Dr", None, "1200?"),
        ("Saldo 64,20 S", "de", "64.2?"),
        ("Pay $40.00 Dr. Lee", None, "40"),
        ("Operating profit: △1,200", "ja", "-1200"),
        ("営業利益 ▲3.5億円", None, "-350000000"),
        ("The index is at ▼2.5", None, "2.5?"),
        ("Umsatz: 450 TEUR", "de", "450000"),
        ("TCHF 1'200, 3,5 MSEK, 12 k€, 80 tkr, EURm 7, TEUR -5", "de", "1200000 3500000 12000 80000 7000000 -5000"),
        ("450 TEUR 300 Stück", "de", "450000 300"),
        ("We have 5 TALL and 6 more", None, "5 6"),
        ("The sample held 2.5 × 10⁶ cells.", None, "2500000"),
        ("It is 4x10^3, 1.5·10⁻² or 10^4", None, "4000 0.015 10000"),
        ("About 10⁶ of the cells", None, "1000000?"),
        ("It is 3 x 10 cm", None, "3 10"),
        ("Lead <0.5, zinc ≥ 12, iron: > 40", None, "0.5? 12? 40?"),
        ("> 5 came, <b>6</b> left -> 7", None, "5 6 7"),
        ("Son un millón y medio de euros", None, "1500000"),
        ("Son 2 millones y medio de euros, y medio millón para el resto", None, "2500000 500000"),
        ("Il y a deux millions et demi de dettes", None, "2500000"),
        ("Sono un milione e mezzo di euro", None, "1500000"),
        ("Das ist eine halbe Million, nicht anderthalb Millionen", None, "500000 1500000"),
        ("Es un millardo de euros", "es", "1000000000"),
        ("dois biliões ou 2 biliões", "pt-PT", "2000000000000 2000000000000"),
        ("dois bilhões ou 2 bilhões", "pt-BR", "2000000000 2000000000"),
        ("The house sold for $2 mil last year", None, "2000000?"),
        ("La casa se vende por $2 mil", None, "2000"),
    ],
)
def test_numbers(text, locale, expected):
    assert found(text, NUMBER, locale) == expected


@pytest.mark.parametrize("today", [None, TODAY])
@pytest.mark.parametrize(
    ("text", "locale", "expected"),
    [
        ("Delivery note no./date: 55120473/14.03.2025", None, "2025-03-14"),
        ("Ref 77/14-03-2025, and 15.03.2025/881", None, "2025-03-14 2025-03-15"),
        ("No./date 55120473/14/03/2025", None, "2025-03-14"),
        ("Host 10.14.03.20 and part 1/14/03/20", None, ""),
        ("The fair runs from 28 February to 3 March 2025.", None, "2025-02-28 2025-03-03"),
        ("Closed December 28 - January 3 , 2025", None, "2024-12-28 2025-01-03"),
        ("The fair runs March 12-15, 2025.", None, "2025-03-12 2025-03-15"),
        ("The fair runs 12–15 March 2025.", None, "2025-03-12 2025-03-15"),
        ("Die Messe ist vom 12. bis 15. März 2025.", None, "2025-03-12 2025-03-15"),
        ("du 1er au 31 juillet 2015", None, "2015-07-01 2015-07-31"),
        ("Zeitraum 28.02.-03.03.2025", None, "2025-02-28 2025-03-03"),
        ("2025年3月12日～15日", None, "2025-03-12 2025-03-15"),
        ("2024年12月28日至1月3日", None, "2024-12-28 2025-01-03"),
        ("Paid on May 3, 2021 and 12 more came", None, "2021-05-03"),
        ("Paid 2021-05-03 - 12.", None, "2021-05-03"),
        ("15/03/24", "en-CA", "2024-03-15"),
        ("15/03/24", "en-ZA", "2024-03-15"),
        ("15/03/24", "sv", "2024-03-15"),
        ("24-03-15", "sv", "2024-03-15?"),
        ("24/03/15", "ja", "2024-03-15"),
        ("05/03/24 and 28/02/2024", "ja", "2024-03-05 2024-02-28"),
    ],
)
def test_dates(text, locale, expected, today):
    assert found(text, DATE, locale, today) == expected


@pytest.mark.parametrize(
    ("text", "schema", "locale", "expected"),
    [
        ("Date of birth: 14/03/34", DATE, None, "2034-03-14?"),
        ("Due 14/03/27", DATE, None, "2027-03-14"),
        ("It runs March 12-15.", DATE, None, "2027-03-12? 2027-03-15?"),
        ("कल", DATE, "hi", "2027-01-01?"),
        ("om 8 uur 's avonds", TIME, "nl", "20:00:00"),
        ("Offer ends: 31 March 2025 24:00", MOMENT, None, "2025-04-01T00:00:00"),
        ("14 March 2025, 09:30 IST.", ZONED, "en-IN", "2025-03-14T09:30:00+05:30"),
        ("14 July 2025, 09:30 IST.", ZONED, "en-IE", "2025-07-14T09:30:00+01:00"),
        ("14 March 2025, 09:30 IST.", ZONED, None, "2025-03-14T09:30:00Z?"),
        ("14 March 2025, 09:30 CST", ZONED, "zh", "2025-03-14T09:30:00+08:00"),
        ("14 March 2025, 09:30 NZDT", ZONED, None, "2025-03-14T09:30:00+13:00"),
        ("14 July 2025, 09:30 ET", ZONED, None, "2025-07-14T09:30:00-04:00"),
        ("14 January 2025, 09:30 PST", ZONED, None, "2025-01-14T09:30:00-08:00"),
    ],
)
def test_what_today_and_the_locale_settle(text, schema, locale, expected):
    assert found(text, schema, locale, TODAY) == expected
