"""What `classify` promises whatever the model, on random weights."""

import itertools
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import localgen
from localgen.classification.classifier import Classifier
from localgen.classification.description_checks import DescriptionChecker
from localgen.classification.labels import read_labels
from localgen.learning import texts
from localgen.runtime.context import Context
from tests.tiny_models import CHATML

LABELS = ["pear", "apple", "fig tree"]
WORDS = {"A": "rain cloud storm", "B": "goal match referee", "C": "loan bank interest"}
EXAMPLES = [
    (f"{first} and {second}", label)
    for label, words in WORDS.items()
    for first, second in itertools.permutations(words.split(), 2)
]


def best(probabilities):
    return max(probabilities, key=probabilities.get)


@pytest.fixture
def tokens_read(monkeypatch):
    counts, forward = [], Context.forward

    def counting(context, segments):
        counts.append(sum(len(segment.tokens) for segment in segments))
        return forward(context, segments)

    monkeypatch.setattr(Context, "forward", counting)
    return counts


@pytest.mark.parametrize("settings", [{}, {"show_schema": True}, {"raw": True}, {"think": True, "think_tokens": 2}])
def test_the_order_of_the_labels_is_only_that_of_the_result(tiny, settings):
    forwards = tiny.classify("x", LABELS, deterministic=True, **settings)
    backwards = tiny.classify("x", LABELS[::-1], deterministic=True, **settings)
    assert type(forwards) is dict and list(forwards) == LABELS and list(backwards) == LABELS[::-1]
    assert forwards == backwards
    assert sum(forwards.values()) == pytest.approx(1)


def test_a_row_does_not_depend_on_the_others(tiny):
    texts = [f"text {number}" for number in range(30)]
    results = list(tiny.classify_many(texts, LABELS))
    for index in (0, 17, 29):
        assert results[index].value == pytest.approx(tiny.classify(texts[index], LABELS), abs=0.01)
        assert results[index].text == best(results[index].value)
        assert texts[index] in results[index].prompt


def test_messages_are_a_text_and_its_instructions(tiny):
    messages = [{"role": "system", "content": "Which?"}, {"role": "user", "content": "x"}]
    assert tiny.classify(messages, LABELS) == pytest.approx(tiny.classify("x", LABELS, system="Which?"), abs=0.01)
    talk = [*messages, {"role": "assistant", "content": "earlier turn"}, {"role": "user", "content": "y"}]
    [result] = tiny.classify_many([talk], LABELS)
    assert "earlier turn" in result.prompt and "Which?" in result.prompt


@pytest.mark.parametrize(
    ("ending", "variables", "thinks"),
    [
        ("{{ '<think>' if thinking }}", {}, False),
        ("{{ '<think>' if thinking }}", {"thinking": True}, True),
        ("{{ '<think></think>' if enable_thinking is false }}", {}, True),
        ("{{ '<think></think>' if enable_thinking is false }}", {"enable_thinking": False}, False),
        ("<think>", {}, True),
    ],
)
def test_only_a_model_whose_thinking_is_on_is_shown_the_labels(load_tiny, ending, variables, thinks):
    model = load_tiny(chat_template=CHATML + ending)
    [result] = model.classify_many(["x"], LABELS, template_variables=variables, think_tokens=2)
    assert model.thinks
    assert ("fig tree" in result.prompt) == thinks


def test_the_labels_are_listed_only_on_request(tiny):
    prompts = [next(tiny.classify_many(["x"], {"fig": "sweet"}, show_schema=shown)).prompt for shown in (None, True)]
    assert ["fig: sweet" in prompt for prompt in prompts] == [False, True]


def test_logit_bias_counts(tiny):
    for digit in "12":
        bias = {tiny.vocabulary.pieces.index(digit.encode()): -100}
        assert tiny.classify("x", ["1", "2"], logit_bias=bias)[digit] < 1e-6


def test_examples_teach_labels_that_mean_nothing(tiny):
    for label, words in WORDS.items():
        assert best(tiny.classify(words, WORDS.keys(), examples=EXAMPLES)) == label


def test_one_example_for_each_label_counts(tiny):
    examples = [(words, label) for label, words in WORDS.items()]
    assert [best(tiny.classify(text, WORDS.keys(), examples=examples)) for text, _ in examples] == list(WORDS)


def test_a_label_needs_no_example_of_its_own(tiny):
    assert best(tiny.classify("violin", [*WORDS, "violin"], examples=EXAMPLES * 3)) == "violin"


@pytest.mark.parametrize(("text", "system", "prompts"), [("Win!", None, 2), ("Win!", "Spam?", 3), ("Spam?", None, 3)])
def test_described_yes_and_no_go_by_whether_each_description_fits(tiny, monkeypatch, text, system, prompts):
    def fits(_, given):
        yield from ()
        read = b"".join(tiny.vocabulary.pieces[token] for token in given.tokens)
        return 50.0 if b"junk" in read and b"N/A" not in read else 0.0

    monkeypatch.setattr(DescriptionChecker, "log_odds", fits)
    for label, other in itertools.permutations(["yes", "no"]):
        [result] = tiny.classify_many([text], {label: "junk", other: "mail"}, system=system)
        assert (result.text, result.prompt.count(text + "\n\nDoes this")) == (label, 2)
        assert result.prompt.count(text) == prompts


def test_a_check_that_says_yes_to_anything_counts_for_less(load_tiny, monkeypatch):
    model = load_tiny()

    def fits(_, given):
        yield from ()
        read = b"".join(model.vocabulary.pieces[token] for token in given.tokens)
        return 4.0 if b"junk" in read else 3.0 * (b"Hello" in read)

    monkeypatch.setattr(DescriptionChecker, "log_odds", fits)
    assert [best(model.classify(text, {"yes": "junk", "no": "mail"})) for text in ("Hello", "Win!")] == ["no", "yes"]


def test_a_rare_label_survives_a_common_one(tiny):
    examples = [(f"storm number {number}", "A") for number in range(54)] + EXAMPLES[-6:]
    found = tiny.classify_many(["bank interest", "storm number 99"], ["A", "C"], examples=examples)
    assert [result.text for result in found] == ["C", "A"]


def test_examples_beyond_the_landmarks_count(load_tiny, monkeypatch):
    monkeypatch.setattr(texts, "_MOST_LANDMARKS", 9)
    found = load_tiny().classify_many(WORDS.values(), list(WORDS), examples=EXAMPLES)
    assert [result.text for result in found] == list(WORDS)


def test_examples_are_read_once_in_whatever_order_or_form(tiny, tokens_read, tmp_path):
    path = tmp_path / "examples.csv"
    path.write_text("text,label\n" + "".join(f"{text},{label}\n" for text, label in EXAMPLES[::-1]))
    first = tiny.classify("rain", list(WORDS), examples=EXAMPLES, system="Once")
    learning = sum(tokens_read)
    assert tiny.classify("rain", list(WORDS), examples=path, system="Once") == pytest.approx(first, abs=0.01)
    assert sum(tokens_read) - learning < learning / 3


def test_none_of_these(tiny):
    examples = [*EXAMPLES, *((f"violin {number}", "other") for number in range(4))]
    found = tiny.classify("violin", list(WORDS), none="other", examples=examples)
    assert list(found) == [*WORDS, "other"] and sum(found.values()) == pytest.approx(1)
    assert best(found) == "other"
    assert best(tiny.classify("rain storm", list(WORDS), none="other", examples=examples)) == "A"
    assert list(tiny.classify("x", ["other", "A"], none="other")) == ["other", "A"]


def test_any_number_of_labels_may_apply(tiny):
    examples = [(text, [label]) for text, label in EXAMPLES] + [("violin", []), ("a violin", [])]
    examples += [(f"{WORDS[one]} {WORDS[other]}", [one, other]) for one, other in itertools.permutations(WORDS, 2)]
    texts = ["goal match referee rain storm cloud", "bank loan", "violins"]
    found = tiny.classify_many(texts, list(WORDS), examples=examples, multiple=True)
    assert [json.loads(result.text) for result in found] == [["A", "B"], ["C"], []]


def test_a_prior_evens_the_labels_out(tiny):
    texts = [f"apple {number}" for number in range(12)]
    assert {result.text for result in tiny.classify_many(texts, LABELS)} == {"apple"}
    assert len({result.text for result in tiny.classify_many(texts, LABELS, prior=texts)}) > 1


def test_a_thousand_labels_cost_the_model_about_what_twenty_do(tiny, tokens_read):
    costs = []
    for count in (20, 1000):
        tokens_read.clear()
        assert len(tiny.classify("x", [f"kind {number}" for number in range(count)])) == count
        costs.append(sum(tokens_read))
    assert costs[1] < 2 * costs[0]


def test_rows_are_read_lazily_and_a_bad_one_keeps_its_place(tiny):
    numbers = itertools.count()
    results = tiny.classify_many((None if number == 1 else "x" for number in numbers), LABELS)
    assert [type(next(results)) for _ in range(3)] == [localgen.Result, localgen.GenerationError, localgen.Result]
    results.close()
    assert next(numbers) < 20
    assert isinstance(next(tiny.classify_many(["#" * 50_000], LABELS)), localgen.TooLongError)


def test_calls_that_come_together_learn_once(load_tiny, monkeypatch):
    model, learnings, learn = load_tiny(), [], Classifier.__init__
    monkeypatch.setattr(Classifier, "__init__", lambda *given: learnings.append(1) or learn(*given))
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda text: best(model.classify(text, list(WORDS), examples=EXAMPLES)), ["bank loan"] * 4)
    assert list(found) == ["C"] * 4 and len(learnings) == 1


def test_a_cancel_while_it_learns_leaves_nothing_half_learnt(load_tiny, on_logits):
    model, cancel = load_tiny(), threading.Event()
    on_logits(lambda *_: cancel.set())
    [result] = model.classify_many(["x", "y"], list(WORDS), examples=EXAMPLES, cancel=cancel)
    assert (result.finish_reason, result.value) == ("cancelled", None)
    assert best(model.classify("bank loan", list(WORDS), examples=EXAMPLES)) == "C"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"examples": [("x", "aple")]}, r"examples\[0\].*not one of the options.*apple"),
        ({"examples": [("#" * 50_000, "apple")]}, r"examples\[0\].*context"),
        ({"examples": [("x", "apple")], "multiple": True}, r"examples\[0\].*array"),
        ({"multiple": "no"}, "True or False"),
        ({"none": True}, "name of a label"),
        ({"none": "other", "multiple": True}, "leave out none"),
        ({"prior": "text"}, "list of texts"),
        ({"prior": ["a", 1]}, r"prior\[1\]"),
        ({"prefix": [1]}, "no prefix"),
    ],
)
def test_a_wrong_call_fails_before_any_row(tiny, settings, message):
    with pytest.raises(localgen.LocalgenError, match=message):
        tiny.classify_many([], LABELS, **settings)


def test_what_labels_mean_and_how_they_are_spelt():
    labels, _ = read_labels({"CARD_LOST": None, "DE": "Germany", "TopUp": "adds\nmoney", "no": 0, "No": 1}, None, False)
    assert labels.meanings == ["card lost", "Germany", "No", "top up: adds money", "no"]
    spellings = dict(zip(labels.names, labels.spellings(), strict=True))
    assert {"DE", "Germany"} <= set(spellings["DE"])
    assert (spellings["No"], spellings["no"]) == (["No"], ["no"])
