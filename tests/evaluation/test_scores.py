"""What counts as right, and the figures that follow."""

import random

import pytest
from sklearn import metrics

import localgen
from localgen.evaluation import evaluate
from localgen.evaluation.marking import Marker
from tests.evaluation.tasks import saying


@pytest.mark.parametrize(
    "expected, answer, counts",
    [
        ("BANK OF AMERICA, N.A.,", "Bank of America N A", (1, 0, 0)),
        ("Straße", "STRASSE", (1, 0, 0)),
        ("कि", "की", (0, 1, 1)),
        ("+", "-", (0, 1, 1)),
        (1.5, 15, (0, 1, 1)),
        (-5, 5, (0, 1, 1)),
        (2, 2.0, (1, 0, 0)),
        (False, 0, (0, 1, 1)),
        (False, None, (0, 0, 1)),
        (None, " ", (0, 0, 0)),
        (None, "N/A", (0, 1, 0)),
        (["a", "b"], ["B", "a", "a"], (2, 1, 0)),
        ([{"n": 2}, {"n": 2}], [{"n": 2}], (1, 0, 1)),
        ({"x": "a"}, {"y": "a"}, (0, 1, 1)),
    ],
)
def test_right_wrong_and_missed(expected, answer, counts):
    marks = Marker(None).marks({"field": expected}, {"field": answer})
    assert (len(marks.right), len(marks.wrong), len(marks.missed)) == counts


@pytest.mark.parametrize("constraint", [localgen.choice(["A+", "A-"]), localgen.json_schema({"enum": ["A+", "A-"]})])
def test_options_that_differ_in_a_sign_stay_apart(constraint):
    assert Marker(constraint).marks("A+", "A-").errors
    assert not Marker(constraint).marks("A+", "A+").errors


def test_labels_against_scikit_learn(parrot):
    generator, labels = random.Random(0), ["a", "b", "c", "d"]
    truth = generator.choices(labels, [6, 2, 1, 1], k=120)
    given = [label if generator.random() < 0.6 else generator.choice(labels) for label in truth]
    found = evaluate(parrot, [(saying(n, given[n], 0.9), truth[n]) for n in range(120)], labels)
    (run,) = found.report()["runs"]
    assert (found.metric, found.score) == ("accuracy", metrics.accuracy_score(truth, given))
    columns = metrics.precision_recall_fscore_support(truth, given)
    for name, expected in zip(("precision", "recall", "f1", "labelled"), columns, strict=True):
        assert [field[name] for field in run["fields"]] == pytest.approx(expected)
    matrix = metrics.confusion_matrix(truth, given)
    assert {(each["expected"], each["given"]): each["count"] for each in run["confusions"]} == {
        (labels[i], labels[j]): matrix[i, j] for i in range(4) for j in range(4) if i != j and matrix[i, j]
    }


def test_several_labels_a_row_against_scikit_learn(parrot):
    generator, labels = random.Random(0), ["a", "b", "c"]
    truth, given = ([generator.sample(labels, generator.randrange(3)) for _ in range(60)] for _ in range(2))
    found = evaluate(parrot, [(saying(n, given[n], 0.9), truth[n]) for n in range(60)], labels)
    matrices = ([[label in row for label in labels] for row in rows] for rows in (truth, given))
    assert (found.metric, found.score) == ("f1", pytest.approx(metrics.f1_score(*matrices, average="micro")))


def test_fields_worked_by_hand(parrot):
    def row(name=None, city=None):
        return {"name": name, "city": city}

    schema = {"type": "object", "properties": {key: {"type": ["string", "null"]} for key in row()}}
    cases = [
        (row("Ada", "London"), row("ada", "London.")),
        (row("Paris"), row(None, "Paris")),
        (row("Bo"), row("Bo", "Rome")),
        (row("Cy"), row("Cy")),
    ]
    pairs = [(saying(n, answer, 0.5), truth) for n, (truth, answer) in enumerate(cases)] + [("fails", row("Di"))]
    (run,) = evaluate(parrot, pairs, schema).report()["runs"]
    assert (run["precision"], run["recall"], run["score"], run["invented"]) == (4 / 6, 4 / 6, 4 / 6, 2 / 4)
    assert [(each["name"], each["precision"], each["recall"], each["invented"]) for each in run["fields"]] == [
        ("name", 1, 3 / 5, None),
        ("city", 1 / 3, 1, 2 / 4),
    ]
    assert (run["rows_right"], run["failed"]) == (2 / 5, 1)
    assert run["confusions"] == [{"field": None, "expected": "name", "given": "city", "count": 1}]
    assert [answer["row"] for answer in run["answers"]] == [2, 3, 5, 1, 4]
    assert evaluate(parrot, [(saying(0, row(), 1), row("Ada"))], schema).score == 0


def test_only_the_same_rows_are_compared(parrot):
    pairs = [(saying(n, "a", 0.9, "b", 0.9), "b") for n in range(7)]
    plain = evaluate(parrot, pairs, ["a", "b"])
    assert plain.p_value(evaluate(parrot, pairs, ["a", "b"], examples=[("other", "a")])) == 2 / 2**7
    with pytest.raises(localgen.InputError, match="different rows"):
        plain.p_value(evaluate(parrot, pairs, ["a", "b"], examples=pairs[:1]))
