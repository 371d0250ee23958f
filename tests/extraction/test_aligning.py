"""Where an example's values are found in its text."""

import pytest

import localgen
from localgen.extraction.questions import plan_for
from localgen.extraction.tagging.fields import Fields
from localgen.extraction.tagging.training import AlignedExample
from localgen.tables.example_files import Example
from localgen.values import ValueReader

ITEMS = "items [{name, count int?, price float?, amount float?}]"


def marked(text, schema, value):
    """The text, with each value's likeliest place in brackets under its field's first letter."""
    example = AlignedExample(
        Example(text, value, ""), Fields(plan_for(localgen.json_schema(schema))), ValueReader(text)
    )
    places = {
        (each.span, quote.name.rstrip("/*").rpartition("/")[2][0]) for quote, each in example.mentions if each.span
    }
    for (start, end), letter in sorted(places, reverse=True):
        text = f"{text[:start]}{letter}[{text[start:end]}]{text[end:]}"
    return text


@pytest.mark.parametrize(
    ("schema", "value", "expected"),
    [
        ("name str", "cafe muller", "Im n[Café  Müller]."),
        ("name str", "Ada Lovelace", "To n[ADA\nLOVELACE]"),
        ("name str", "AB-1207", "Part n[AB 1207] came"),
        ("name str", "Alder Works", "From n[Aider Works]"),
        ("name str", "Ann", "Annual pay of n[Ann]"),
        ("name str", "5", "Take n[5]kg"),
        ("name str", "東京", "明日はn[東京]へ"),
        ("name str", "5", "Take 150 of them"),
        ("name str", "INV-20250017", "Invoice INV-20250018"),
        ("name str", "Ines", "No one came"),
        ("total float", 1250.5, "Summe t[1.250,50 €] bei 1.250 Stück"),
        ("count int", 2, "Send c[two] lamps"),
        ("day date", "2021-03-03", "Due d[March 3rd, 2021] or 4 March 2021"),
    ],
)
def test_a_value_is_found_however_it_is_spelt(schema, value, expected):
    assert marked(plain(expected), schema, {schema.split()[0]: value}) == expected


def plain(text):
    return "".join(part[:-1] for part in text.split("[")[:-1]).replace("]", "") + text.split("[")[-1].replace("]", "")


def item(*values):
    return dict(zip(("name", "count", "price", "amount"), values, strict=True))


@pytest.mark.parametrize(
    ("schema", "value", "expected"),
    [
        ("city, hotel", {"city": "Paris", "hotel": "Paris Inn"}, "The h[Paris Inn] in c[Paris]"),
        (
            ITEMS,
            {"items": [item("Tea", 1, 4, 4), item("Bun", 4, 1, 4), item("Tea", 1, 4, 4)]},
            "Table 4\nn[Tea] c[1] p[4] a[4]\nn[Bun] c[4] p[1] a[4]\nn[Tea] c[1] p[4] a[4]\nPaid 4 times",
        ),
        (
            "teams [{name, members [str]}]",
            {"teams": [{"name": "Red", "members": ["Mira", "Emil"]}, {"name": "Blue", "members": ["Emil"]}]},
            "Emil wrote. n[Red]: m[Mira], m[Emil]. n[Blue]: m[Emil].",
        ),
    ],
)
def test_a_value_that_stands_twice_goes_with_its_neighbours(schema, value, expected):
    assert marked(plain(expected), schema, value) == expected
