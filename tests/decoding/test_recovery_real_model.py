"""Answers that plain masking makes valid but wrong, on SmolLM2-360M, where that shows most."""

import pytest

import localgen
from tests.answers import object_of

STRING, INTEGER = {"type": "string"}, {"type": "integer"}


@pytest.fixture(scope="module")
def ask():
    with localgen.load("smollm2-360m", threads=1) as model:
        yield lambda *args, **options: model.generate(*args, **{"max_tokens": 80, **options})


def test_a_leading_zero(ask):
    result = ask("The shop opens at 09:30.", object_of(hour=INTEGER, minute=INTEGER))
    assert (result.value, result.warnings) == ({"hour": 9, "minute": 30}, ())


def test_a_fraction_where_an_integer_is_asked_for(ask):
    assert ask("The book costs 19.99 dollars.", object_of(dollars=INTEGER)).value["dollars"] in (19, 20)


def test_values_that_are_cut_short_are_named(ask):
    result = ask("Tom is 180 cm tall.", object_of(height_cm=INTEGER | {"maximum": 99}))
    assert result.warnings[0].startswith("/height_cm: ") and "180" in result.warnings[0]
    result = ask("Copy this sentence: The quick brown fox jumps.", object_of(sentence=STRING | {"maxLength": 22}))
    assert result.value == {"sentence": "The quick brown fox"} and result.warnings[0].startswith("/sentence: ")


def test_a_bare_number_ends(ask):
    assert ask("The rope is 30 metres long. How long is the rope?", int).value == 30


@pytest.mark.parametrize("path", [r"D:\Data\Logs\app.log", r"C:\temp\new\report.txt"])
def test_a_windows_path(ask, path):
    assert ask(f"The log is at {path}", object_of(path=STRING)).value == {"path": path}


def test_an_optional_key_that_is_declared_first(ask):
    schema = object_of(end_date=STRING, start_date=STRING) | {"required": ["start_date"]}
    value = ask("Book from 3 May to 9 May.", schema).value
    assert "9" in value["end_date"] and "3" in value["start_date"]


def test_a_list_of_tags_ends(ask):
    schema = {"type": "array", "items": {"enum": ["hardware", "billing", "software"]}}
    prompt = "Tag this ticket: the printer jams and the invoice is wrong."
    result = ask(prompt, schema, max_tokens=400)
    assert result.finish_reason == "complete" and 1 <= len(result.value) <= 6


def test_a_choice_is_not_won_by_its_first_letter(ask):
    prompt, options = "The parcel goes to Germany. Which country code?", ["GB", "DE", "FR"]
    assert [token.text for token in ask(prompt, localgen.choice(options), show_schema=False).tokens] != ["G", "B"]


def test_a_list_keeps_its_items(ask):
    schema, prompt = object_of(tips={"type": "array", "items": STRING}), "Give three tips for sleeping well."
    assert ask(prompt, schema, recover=False).value == {"tips": []}
    result = ask(prompt, schema)
    assert (len(result.value["tips"]), result.finish_reason) == (3, "complete")


def test_the_keys_of_an_open_object_are_plain(ask):
    result = ask("Ada Lovelace, 36, lives in London. Give JSON with name, age and city.", localgen.json_object())
    assert list(result.value) == ["name", "age", "city"]
    # The age is a toss-up for this model, which rounding decides.
    assert (result.value["name"], result.value["city"]) == ("Ada Lovelace", "London")


def test_a_date_in_another_order(ask):
    assert ask("Datum: 04.02.2025", object_of(date=STRING | {"format": "date"})).value["date"].startswith("2025-")
