"""What happens to a model's answer after it was written. The model is scripted to make a small model's mistakes."""

import threading

import pytest

from tests.answers import token_of
from tests.tiny_models import small_vocabulary

WORDS = [" people", " places", " Leute", " Orte", " 人物", " 地点", " other", " does"]


@pytest.fixture
def worded(load_tiny):
    return load_tiny(vocabulary=small_vocabulary(user_defined=WORDS), load={"context": 2048})


@pytest.mark.parametrize(("people", "places"), [("people", "places"), ("Leute", "Orte"), ("人物", "地点")])
def test_a_name_goes_to_the_list_that_the_model_thinks_of(worded, believes, people, places):
    def guess(written, row):
        if written.endswith(b'"...":'):
            row[[token_of(worded, f" {name}") for name in (people, places)]] = row.max()

    both = ["Oslo", "Ada"]
    believes(
        worded, lambda _: {people: both, places: both}, names={"Ada": f" {people}", "Oslo": f" {places}"}, then=guess
    )
    assert worded.extract("Ada is in Oslo.", f"{people} [str], {places} [str]").value == {
        people: ["Ada"],
        places: ["Oslo"],
    }


def test_a_cancel_during_a_second_opinion(worded, believes):
    cancel = threading.Event()
    believes(worded, lambda _: {"people": ["Dee"], "places": []}, goes_on=lambda _: cancel.set())
    result = worded.extract("so Dee left", "people [str], places [str]", cancel=cancel)
    assert (result.finish_reason, result.value) == ("cancelled", None)


@pytest.mark.parametrize(("reply", "paid"), [(" does", None), (" other", False)])
def test_a_judgement_is_null_where_the_model_says_that_the_text_is_silent(worded, believes, reply, paid):
    believes(worded, lambda _: {"paid": False}, goes_on=lambda _: reply)
    assert worded.extract("One tea", "paid bool?").value == {"paid": paid}


@pytest.mark.parametrize("quote", ["Wien", "الدار البيضاء", "乌鲁木齐市"])
def test_a_little_doubt_at_each_token_does_not_add_up_against_a_script(tiny, believes, quote):
    def doubt(written, row):
        row[token_of(tiny, "#")] = row.max() - 1

    believes(tiny, lambda _: {"city": quote}, then=doubt)
    assert tiny.extract(f"1 {quote} 2", "city?").value == {"city": quote}


def test_solved_cases_go_before_a_text_where_there_is_room(load_tiny, tiny):
    roomy = load_tiny(load={"context": 4096})
    prompt = roomy.extract("Ada", "name?", system="Mind titles.").prompt
    assert "Old Mill Inn" in prompt and 'Mind titles.\n{"name": string | null}\n\nText: Ada' in prompt
    assert "Old Mill Inn" not in tiny.extract("Ada", "name?").prompt
    assert "Old Mill Inn" not in roomy.extract("Ada", "summary freeform").prompt
    shown = [
        "wood screws" in roomy.extract("Ada", f"rows [{{a, b, {c}}}]", max_tokens=60).prompt for c in ("c", "c int")
    ]
    assert shown == [True, False]
