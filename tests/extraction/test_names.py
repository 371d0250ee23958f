"""Names, as capitals and punctuation show them."""

import pytest

from localgen.extraction.asking.names import common_words, companies_in, names_in, whole_address, whole_name
from localgen.extraction.spans import Span

PROSE = "the goods are sold and will be sent by sea at the cost of "


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Then Mr. J. Smith met Ana de Souza, and then left.", ["Mr. J. Smith", "Ana de Souza"]),
        ("I saw Oslo. Bergen was next.", ["Oslo", "Bergen"]),
        ("at the Bank of England with Zoë O'Neill's son", ["Bank of England", "Zoë O'Neill"]),
        ("Ada Li\nBo Chen", ["Ada Li", "Bo Chen"]),
        ("上海 and 12", []),
    ],
)
def test_runs_of_capitals(text, names):
    assert [text[start:end] for start, end in names_in(text, common_words(text))] == names


def test_a_company_has_a_legal_form_and_is_no_description():
    text = "between Acme Tools, Inc., a Delaware Corporation, Bo Chen, Van der Meer B.V., and Nordlicht GmbH of Hamburg"
    assert [text[start:end] for start, end in companies_in(text)] == [
        "Acme Tools, Inc.",
        "Van der Meer B.V.",
        "Nordlicht GmbH",
    ]


@pytest.mark.parametrize(
    ("text", "begun", "whole"),
    [
        ("with Acme, Inc., a maker of tools", "Acme", "Acme, Inc."),
        ("with Acme, Limited Editions and others", "Acme", "Acme"),
        (f"{PROSE}Blue\nHeron Foods, and {PROSE}", "Blue", "Blue Heron Foods"),
        (f"{PROSE}Acme\nDelivery is free, and no delivery is made on a Sunday or on holidays.", "Acme", "Acme"),
        ("Ada Li\nMain Street, Oslo", "Ada Li", "Ada Li"),
    ],
)
def test_a_name_goes_on_over_a_wrapped_line_and_its_legal_form(text, begun, whole):
    start, end = whole_name(text, Span(text.index(begun), text.index(begun) + len(begun)))
    assert " ".join(text[start:end].split()) == whole


@pytest.mark.parametrize(
    ("before", "whole"),
    [
        ("ACME\nNO. 14, MILL ROAD,\n", "NO. 14, MILL ROAD, Elm Park Leeds"),
        ("Ship to: Acme Ltd, 5 Dock Lane, ", "5 Dock Lane, Elm Park Leeds"),
        ("Tel 555 0100\n", "Elm Park Leeds"),
        ("Regards,\n", "Elm Park Leeds"),
        (f"{PROSE}them, on May 3, ", "Elm Park Leeds"),
    ],
)
def test_a_block_of_lines_begins_with_its_house_number(before, whole):
    text = f"{before}Elm Park\nLeeds"
    start, end = whole_address(text, Span(len(before), len(text)))
    assert " ".join(text[start:end].split()) == whole
