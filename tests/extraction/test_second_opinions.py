"""What happens to a model's answer after it was written. The model is scripted to make a small model's mistakes."""

import re
import threading

import pytest

from tests.answers import token_of
from tests.tiny_models import small_vocabulary

WORDS = [" parties", " people", " places", " other", " total", " tip", " does"]
CONTRACT = (
    'This lease is between Acme Tools, Inc. (the "Landlord") and Bo Chen (the "Tenant"). '
    "The parties agree as follows.\n\n"
)
KINDS = dict.fromkeys(["Ada", "Bo", "Cy", "Dee", "Eli", "Flo Ray", "she"], " people")
KINDS |= dict.fromkeys(["Oslo", "Rome", "Lima", "Kyiv", "Alps"], " places")


@pytest.fixture
def worded(load_tiny):
    return load_tiny(vocabulary=small_vocabulary(user_defined=WORDS), load={"context": 2048})


def kind_of_last_line(text):
    return KINDS.get(text.rpartition("\n")[2].removesuffix(":"), " other")


def filler(count):
    return "".join(f"and clause {number} says little, " for number in range(count))


def test_a_contracts_parties_are_read_from_their_introduction(worded, believes):
    names = dict.fromkeys(["Landlord", "Tenant", "Bo Chen", "Acme Tools, Inc.", "Dr Other"], " parties")
    believes(worded, lambda text: {"parties": re.findall("Landlord|Bo Chen|Tenant|Dr Other", text)}, names=names)
    text = f"{CONTRACT}{filler(200)}says Dr Other."
    result = worded.extract(text, "parties [str]")
    assert result.value == {"parties": ["Acme Tools, Inc.", "Bo Chen"]}
    assert result.evidence["/parties/1"].start == text.index("Bo Chen")
    assert result.usage.prompt_tokens < len(text) / 3


@pytest.mark.parametrize(
    "opening",
    [
        'A lease between Ada Li (hereinafter "Landlord") and Bo Chen, of Rome (the "Tenant").',
        "This lease is made between Ada Li and Bo Chen.",
        "THIS LEASE is between:\n\nAda Li\n\nand\n\nBo Chen\n\n",
    ],
)
def test_people_are_found_where_the_model_gives_only_their_roles(worded, believes, opening):
    names = dict.fromkeys(["Landlord", "Tenant", "Ada Li", "Bo Chen", "Rome", "Dr Other"], " parties")
    believes(worded, lambda text: {"parties": re.findall("Landlord|Tenant|Dr Other", text)}, names=names)
    text = f"{opening} So {filler(20)}says Dr Other."
    assert worded.extract(text, "parties [str]").value == {"parties": ["Ada Li", "Bo Chen"]}


def test_an_open_list_is_read_to_the_end(worded, believes):
    names = dict.fromkeys(["Landlord", "Tenant", "Bo Chen", "Dr Other"], " people")
    believes(worded, lambda text: {"people": re.findall("Bo Chen|Dr Other", text)}, names=names)
    text = f"{CONTRACT}{filler(50)}the people include Dr Other."
    assert worded.extract(text, "people [str]").value == {"people": ["Bo Chen", "Dr Other"]}


def test_a_long_texts_list_gains_the_names_that_are_like_its_surest(worded, believes):
    names = dict.fromkeys(["Ada", "Bo", "Eli", "She"], " people")
    believes(worded, lambda text: {"people": re.findall("Ada|Bo|She", text)}, names=names, goes_on=kind_of_last_line)
    text = f"so Ada met Bo. She said that she had read {filler(50)}and Eli went to Kyiv."
    result = worded.extract(text, "people [str]")
    assert result.value == {"people": ["Ada", "Bo", "Eli"]}
    assert result.evidence["/people/2"].start == text.index("Eli")


def test_a_cancel_during_a_second_opinion(worded, believes):
    cancel = threading.Event()
    believes(worded, lambda _: {"people": ["Dee"], "places": []}, goes_on=lambda _: cancel.set())
    result = worded.extract("so Dee left", "people [str], places [str]", cancel=cancel)
    assert (result.finish_reason, result.value) == ("cancelled", None)


@pytest.mark.parametrize(("text", "tip"), [("Tea\nTotal: 4.50", None), ("Tea\nTip, in total: 4.50", 4.5)])
def test_a_number_is_not_taken_from_under_another_label(worded, believes, text, tip):
    believes(worded, lambda _: {"tip": "4.50"}, names={"4.50": " total"})
    assert worded.extract(text, "tip number?").value == {"tip": tip}


@pytest.mark.parametrize(("thought", "total"), [(" total", 4), (" other", None)])
def test_a_guessed_number_is_kept_if_the_model_then_names_its_field(worded, believes, thought, total):
    def waver(written, row):
        if written == b'{"total": "':
            row[[token_of(worded, digit) for digit in "12356"]] = row.max() - 0.1

    believes(worded, lambda _: {"total": "4"}, names={"4": thought}, then=waver)
    assert worded.extract("4 in all", "total float?").value == {"total": total}


@pytest.mark.parametrize(("reply", "paid"), [(" does", None), (" other", False)])
def test_a_judgement_is_null_where_the_model_says_that_the_text_is_silent(worded, believes, reply, paid):
    def think_of_null(written, row):
        if written == b'{"paid":':
            row[token_of(worded, " ")] = row.max()
        if written == b'{"paid": ':
            row[token_of(worded, "null")] = row.max() - 3

    believes(worded, lambda _: {"paid": False}, goes_on=lambda _: reply, then=think_of_null)
    assert worded.extract("One tea", "paid bool?").value == {"paid": paid}


@pytest.mark.parametrize(
    ("text", "kind", "value"),
    [
        ("EUR 880 for booking no. 7655, thanks", "int", 7655),
        ("Booking: EUR 12.50\nCash 20", "float", 12.5),
        ("Booking:\n7655\nRoom 4", "str", "7655"),
        ("Booking: 12 Main Street", "str", None),
        ("booking 7655 or booking 7656", "int", None),
        ("booking 5% off", "int", None),
        ("rebooking 7655", "int", None),
    ],
)
def test_figures_under_the_fields_own_name_are_not_overlooked(worded, believes, text, kind, value):
    believes(worded, lambda _: {"booking": "?"})
    assert worded.extract(text, f"booking {kind}?").value == {"booking": value}


def test_a_sure_answer_goes_before_a_label(worded, believes):
    believes(worded, lambda _: {"total": "9.50"})
    assert worded.extract("Total 3 items, 9.50", "total float").value == {"total": 9.5}
