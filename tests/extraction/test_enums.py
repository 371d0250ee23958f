"""An enum field is learnt from examples. With none it is classified, unless the text has the model's own answer."""

import enum
import itertools
import threading

import pydantic
import pytest

from localgen.classification.labelling import Labelling
from tests.answers import object_of

WORDS = {"A1": "rain cloud storm", "B2": "goal match referee", "C3": "loan bank interest"}
SCHEMA = {"type": "object", "properties": {"kind": {"enum": [*WORDS, None]}}, "required": ["kind"]}


def examples(value):
    pairs = ((label, pair) for label, words in WORDS.items() for pair in itertools.permutations(words.split(), 2))
    return [(" and ".join(pair), {"kind": value(label)}) for label, pair in pairs]


def test_examples_outweigh_a_model_that_always_names_the_first_member(load_tiny, believes):
    model = load_tiny(load={"context": 2048})
    believes(model, lambda _: {"kind": "A1"})
    results = model.extract_many(WORDS.values(), SCHEMA, examples=examples(str))
    assert [result.value["kind"] for result in results] == list(WORDS)


def test_members_go_by_name(load_tiny, believes):
    kinds = enum.IntEnum("Kind", list(WORDS))
    model = load_tiny(load={"context": 2048})
    believes(model, lambda _: {"kind": "A1"})
    result = model.extract(WORDS["C3"], pydantic.create_model("Row", kind=kinds), examples=examples(kinds.__getitem__))
    assert result.value.kind is kinds.C3


def test_null_and_a_member_that_stands_in_the_text_are_kept(load_tiny, believes):
    model = load_tiny(load={"context": 2048})
    believes(model, lambda text: {"kind": "A1" if "A1" in text else None})
    results = model.extract_many(["bank loan A1", "bank loan"], SCHEMA)
    assert [result.value["kind"] for result in results] == ["A1", None]


def test_a_cancel_while_the_labels_are_learnt(load_tiny, believes):
    model, cancel = load_tiny(), threading.Event()
    believes(model, lambda _: {"kind": "A1"}, then=lambda written, _: b"Message:" in written and cancel.set())
    assert model.extract("rain", SCHEMA, cancel=cancel).finish_reason == "cancelled"


@pytest.mark.parametrize(
    ("limits", "text", "own", "expected"),
    [
        ({}, "loan bank interest", list(WORDS), {"C3"}),
        ({}, "loan bank interest goal match referee", ["A1"], {"B2", "C3"}),
        ({}, "violin", list(WORDS), set()),
        ({"maxItems": 1}, "loan bank interest", ["A1"], {"C3"}),
        ({"minItems": 2}, "loan bank interest, goal", ["A1", "B2"], {"B2", "C3"}),
    ],
)
def test_a_list_of_members_is_learnt_within_its_limits(load_tiny, believes, limits, text, own, expected):
    model = load_tiny(load={"context": 2048})
    believes(model, lambda _: {"kind": own})
    given = [
        (f"{WORDS[one]} {WORDS[other]}", {"kind": [one, other]}) for one, other in itertools.permutations(WORDS, 2)
    ]
    given += [*examples(lambda label: [label]), ("a violin", {"kind": []}), ("violins", {"kind": []})]
    sizes = range(limits.get("minItems", 0), limits.get("maxItems", 3) + 1)
    schema = object_of(kind={"type": "array", "items": {"enum": list(WORDS)}, **limits})
    result = model.extract(text, schema, examples=[each for each in given if len(each[1]["kind"]) in sizes])
    assert set(result.value["kind"]) == expected


@pytest.mark.parametrize(
    ("limits", "own", "expected"),
    [({}, ["A1", "B2"], {"A1", "C3"}), ({}, [], set()), ({"maxItems": 1}, ["A1"], {"A1"})],
)
def test_a_classified_list_keeps_the_members_that_stand_in_the_text(
    load_tiny, believes, monkeypatch, limits, own, expected
):
    model = load_tiny()
    believes(model, lambda _: {"kind": own})
    monkeypatch.setattr(Labelling, "_probabilities", lambda *_: {"A1": 0.1, "B2": 0.2, "C3": 0.9})
    schema = object_of(kind={"type": "array", "items": {"enum": list(WORDS)}, **limits})
    assert set(model.extract("loan A1", schema).value["kind"]) == expected
