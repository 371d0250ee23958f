"""Drafts of several fields: what is learnt from earlier answers, and what a pass is thought to cost."""

import itertools
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from localgen.decoding.speculation.value_finder import Passage, ValueFinder
from localgen.runtime.passes import PassCosts

PEOPLE = ["Ada Byron", "Alan Turing", "Grace Hopper", "Edsger Dijkstra", "Barbara Liskov", "Donald Knuth"]
TOWNS = ["Leeds", "Porto", "Graz", "Lyon", "Turin", "Ghent"]
TRIP = {
    "type": "object",
    "properties": {"traveller": {"type": "string"}, "destination": {"type": "string"}, "seats": {"type": "integer"}},
    "required": ["traveller", "destination", "seats"],
}


def foreseen(finder, message):
    """The value that the finder expects, word by word."""
    passage, value = Passage(message), b""
    starts = finder.starts(passage, b"")
    while (forecast := finder.forecast(passage, starts, value)).closes < 0.5:
        value += forecast.following[:1]
    return value.decode()


@pytest.mark.parametrize(
    "layout", ["From {other} to {value} at 9", "Betreff: {other}\nKunde: {value}\nOrt: X", "{other};{value}"]
)
def test_three_answers_teach_where_a_value_stands(layout):
    finder = ValueFinder()
    for value, other in itertools.pairwise(PEOPLE[:4]):
        finder.learn(Passage(layout.format(value=value, other=other)), b"", value.encode())
    assert foreseen(finder, layout.format(value="Émile Borel", other="Mary Somerville")) == "Émile Borel"


def test_a_field_that_is_never_copied_stops_being_guessed():
    finder, passage = ValueFinder(), Passage("Ada Byron goes to Leeds")
    before = finder.starts(passage, b"").sum()
    for _ in range(3):
        finder.learn(passage, b"", b"null")
    assert finder.starts(passage, b"").sum() < 0.1 < 0.5 < before


@settings(deadline=None, derandomize=True)
@given(st.text(max_size=40), st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40)), max_size=6))
def test_forecasts_are_chances_and_quote_the_passage(message, spans):
    finder, passage = ValueFinder(), Passage(message)
    for start, end in spans:
        value = passage.text[start:end]
        finder.learn(passage, passage.text[:start], value)
        starts = finder.starts(passage, b"")
        assert 0 <= starts.sum() <= 1 + 1e-9
        if forecast := finder.forecast(passage, starts, value):
            assert value + forecast.following in passage.text
            assert 0 <= forecast.goes_on <= 1 and 0 <= forecast.closes <= 1


def test_messages_of_one_kind_come_to_take_few_passes(model):
    rng = random.Random(0)
    prompts = [
        f"{person} booked {rng.randint(2, 9)} seats on the train to {town}."
        for person, town in zip(PEOPLE, TOWNS, strict=True)
    ]
    quick = [model.generate(prompt, TRIP) for prompt in prompts][-2:]
    plain = [model.generate(prompt, TRIP, speculate=False) for prompt in prompts[-2:]]
    assert [result.text for result in quick] == [result.text for result in plain]
    assert all(result.usage.forward_passes >= 8 for result in plain)
    assert min(result.usage.forward_passes for result in quick) < len(TRIP["properties"])


@pytest.mark.parametrize(("single", "extra"), [(0.020, 0.6), (0.044, 0.0)])
def test_a_cheap_pass_over_one_token_does_not_bend_the_line(single, extra):
    costs = PassCosts(prior=0.4)
    for tokens in [1, 1, 2, 5, 1, 16, 40, 300] * 50:
        costs.observe(tokens, single if tokens == 1 else 0.040 + 0.004 * tokens)
    assert costs.token_cost == pytest.approx(0.1, abs=0.01)
    assert costs.batch_cost == pytest.approx(extra, abs=0.03)


def test_prose_is_drafted_from_what_followed_before(load_tiny, script):
    """No stretch is long enough to count as a copy, and the prompt has none of it."""
    text = "".join(f"{letter}qzx" for letter in "abcdefghijklmnop")
    model = load_tiny()
    script(model, text)
    quick, plain = (model.generate("Hi", temperature=0, max_tokens=80, speculate=each) for each in (True, False))
    assert quick.text == plain.text == text
    assert quick.usage.drafted_tokens > 10 and quick.usage.forward_passes < plain.usage.forward_passes - 10
