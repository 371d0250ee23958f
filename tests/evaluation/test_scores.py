"""What counts as right, and the figures that follow."""

import itertools
import random

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from sklearn import metrics

import localgen
from localgen.evaluation import Scorecard, evaluate
from localgen.evaluation.marking import Marker
from localgen.evaluation.matching import best_matching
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


DIFFERENT = [
    ["1.5 mg", "15 mg", "1,5 mg", "1-5 mg", "1/5 mg", "1 5 mg", ".15 mg", "1:5 mg", "15 µg", "15 mg/l"],
    ["-20 °C", "20 °C", "+20 °C", "±20 °C", "~20 °C", "20 °F"],
    ["$100", "€100", "£100", "100", "-$100", "($100)", "100-", "100%", "100‰", "100+", "10⁰", "10^2", "100'", '100"'],
    ["< 5", "> 5", "≤ 5", "= 5", "!= 5", "5", "-5", ".5", "-.5"],
    ["O+", "O-", "O", "O*"],
    ["C", "C++", "C#"],
    ["1½", "11/2", "112", "1e-5", "1e5", "10²", "102", "10⁻²"],
    ["a.b@x.org", "ab@x.org", "a-b@x.org", "https://x.org/a/b", "https://x.org/ab"],
    ["3-5", "3 5", "35", "3, -5", "3*5", "3×5"],
    ["from -5 to 5", "from 5 to 5", "from 5 to -5"],
    ["Rh-, A", "Rh+, A", "Rh, A"],
    ["👍", "👎"],
    [
        "$200",
        "$(200)",
        "a loss of $200",
        "a loss of ($200)",
        "200 USD",
        "(200) USD",
        "USD 200",
        "USD (200)",
        "-USD 200",
    ],
    ["5 m/s", "5 ms", "R$5", "-R$5", ",5", "5", "12", "1;2", "1(2)", "1٫2", "12%", "(12%)", "(12)"],
]
ALIKE = [
    ["-20 °C", "−20°C", "–20 ℃", "- 20 °c"],
    ["$100", "$ 100", "＄１００", "$100."],
    ["3-5 days", "3 – 5 days", "3–5 Days."],
    ["March 3, 2025", "march 3 2025"],
    ["COVID-19", "Covid 19", "covid19"],
    ["Apollo 13", '"Apollo 13"', "“Apollo 13”", "Apollo 13!", "(Apollo 13)"],
    ["O'Brien Ltd.", "O’Brien Ltd", "OBRIEN LTD®"],
    ["#4711", "4711"],
    ["O-", "o −", "O−."],
    ["the 1990's", "The 1990s"],
    ["Oak - Large", "Oak Large", "Oak-Large"],
]


@pytest.mark.parametrize("texts", DIFFERENT + ALIKE, ids=lambda texts: ascii(texts[0]))
def test_marks_that_carry_meaning_count_and_style_does_not(texts):
    card = Scorecard(None)
    wrong = [pair for pair in itertools.combinations(texts, 2) if card.agrees(*pair) != (texts in ALIKE)]
    assert wrong == []


def test_an_object_is_right_only_as_a_whole_and_its_columns_are_reported(parrot):
    def orders(*rows):
        return {"orders": [{"who": who, "quantity": quantity} for who, quantity in rows]}

    cases = [
        (orders(("Ann", 5), ("Bob", 2)), orders(("Ann", 2), ("Bob", 5))),
        (orders(("Cy", 1), ("Di", 3)), orders(("di", 3), ("Ed", 9), ("Cy", 1))),
    ]
    pairs = [(saying(n, answer, 0.5), truth) for n, (truth, answer) in enumerate(cases)]
    (run,) = evaluate(parrot, pairs, "orders [{who, quantity int}]").report()["runs"]
    assert (run["precision"], run["recall"], run["rows_right"]) == (2 / 5, 2 / 4, 0)
    assert [(each["name"], each["in_list"], each["precision"], each["recall"]) for each in run["fields"]] == [
        ("orders", False, 2 / 5, 2 / 4),
        ("orders.who", True, 4 / 5, 1),
        ("orders.quantity", True, 2 / 5, 2 / 4),
    ]
    assert [(each["missed"], each["wrong"]) for each in run["answers"][0]["mistakes"]] == [([5], [2]), ([2], [5])]


@pytest.mark.parametrize(
    ("expected", "answer", "agrees"),
    [
        ([{"team": "a", "members": ["x", "y"]}], [{"members": ["Y", "X"], "team": "A", "note": None}], True),
        ([{"team": "a", "members": ["x"]}, {"team": "b"}], [{"team": "a"}, {"team": "b", "members": ["x"]}], False),
        ([["Ann", 5], ["Bob", 2]], [["Bob", 2], ["Ann", 5]], True),
        ([["Ann", 5], ["Bob", 2]], [["Ann", 2], ["Bob", 5]], False),
    ],
)
def test_what_lies_in_an_item_stays_with_it(expected, answer, agrees):
    assert Scorecard(None).agrees(expected, answer) == agrees


def test_matching_against_scipy():
    generator = np.random.default_rng(0)
    for _ in range(200):
        gains = generator.integers(0, 4, generator.integers(0, 7, 2)).astype(float)
        pairs = best_matching(gains)
        assert len({row for row, _ in pairs}) == len({column for _, column in pairs}) == min(gains.shape)
        assert sum(gains[pair] for pair in pairs) == gains[linear_sum_assignment(gains, maximize=True)].sum()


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
