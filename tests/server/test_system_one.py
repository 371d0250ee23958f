"""/v1/systemone, in the shape of llama.cpp's."""

import json

import pytest

from localgen.runtime.context import Context
from tests.server.serving import error_of

ROUTE = "/v1/systemone"
TEAM = {"type": "choice", "instructions": "Which team?", "criteria": {"shipping": None, "billing": "charges, refunds"}}
ANGRY = {"type": "noul", "instructions": {"ask": "Is the customer angry?"}, "criteria": {"true": "complains"}}
URGENCY = {"type": "score", "instructions": "How urgent?", "criteria": ["can wait", "soon", "soon", {"when": "now"}]}


def decide(site, state="I was charged twice, and want a refund.", **questions):
    response = site.send("POST", ROUTE, {"state": state, "questions": questions})
    assert response.status == 200, response.body
    return json.loads(response.body)


def test_each_type_of_question_is_answered_by_itself(site):
    reply = decide(site, team=TEAM, angry=ANGRY, urgency=URGENCY)
    team, angry, urgency = reply["answers"].values()
    assert (team["choice"], list(team["probabilities"])) == ("billing", ["shipping", "billing"])
    assert team["confidence"] == pytest.approx(2 * team["probabilities"]["billing"] - 1)
    assert angry.keys() == {"type", "noul"} and 0 < angry["noul"] < 1
    shares = urgency["probabilities"]
    assert sum(shares.values()) == pytest.approx(1) and shares["1"] == shares["2"]
    assert urgency["score"] == pytest.approx(sum(int(level) * share for level, share in shares.items()))
    assert urgency["legend"] == dict(zip("0123", URGENCY["criteria"], strict=True))
    assert reply["usage"]["output_tokens"] == 0 < reply["usage"]["input_tokens"]
    alone = decide(site, other=TEAM)["answers"]["other"]
    assert alone["probabilities"] == pytest.approx(team["probabilities"], abs=0.05)


@pytest.mark.parametrize("count", [1, 9, 40])
def test_the_text_is_read_once(tiny_site, monkeypatch, count):
    forward, read = Context.forward, []

    def counted(context, segments):
        read.extend(token for segment in segments for token in segment.tokens)
        return forward(context, segments)

    monkeypatch.setattr(Context, "forward", counted)
    mark = tiny_site.model.vocabulary.pieces.index(b"#")
    kinds = [TEAM, ANGRY, URGENCY]
    questions = {f"q{n}": kinds[n % 3] | {"instructions": f"Is it {n}?"} for n in range(count)}
    decide(tiny_site, [count, "# a b " * 100], **questions)
    assert read.count(mark) == 100


@pytest.mark.parametrize(
    ("fields", "param", "status"),
    [
        ({"state": None}, "state", 400),
        ({"state": 7}, "state", 400),
        ({"state": "word " * 3000}, "state", 400),
        ({"state": "\ud800"}, "questions.q", 400),
        ({"questions": {}}, "questions", 400),
        ({"questions": {"q": TEAM | {"type": "essay"}}}, "questions.q.type", 400),
        ({"questions": {"q": TEAM | {"instructions": None}}}, "questions.q.instructions", 400),
        ({"questions": {"q": TEAM | {"criteria": ["a", "b"]}}}, "questions.q.criteria", 400),
        ({"questions": {"q": URGENCY | {"criteria": ["only"]}}}, "questions.q.criteria", 400),
        ({"questions": {"q": ANGRY | {"criteria": {"maybe": "x"}}}}, "questions.q.criteria", 400),
        ({"stream": True}, "stream", 400),
        ({"model": "other"}, "model", 404),
        ({"images": ["data:image/png;base64,AA=="]}, "files", 501),
        ({"files": ["data:image/png;base64,AA=="], "state": None}, "files", 501),
    ],
)
def test_refusals_name_their_place(tiny_site, fields, param, status):
    response = tiny_site.send("POST", ROUTE, {"state": "a", "questions": {"q": TEAM}} | fields)
    assert error_of(response, status)["param"] == param


def test_the_descriptions_of_true_and_false_decide(site):
    def about(true, false):
        return {"type": "noul", "instructions": "Does it apply?", "criteria": {"false": false, "true": true}}

    answers = decide(site, money=about("billing", "gardening"), plants=about("gardening", "billing"))["answers"]
    assert answers["money"]["noul"] > 0.5 > answers["plants"]["noul"]
