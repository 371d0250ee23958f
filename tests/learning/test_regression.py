"""The regression and the span model, against scikit-learn, refitting and enumeration."""

import itertools
import math
import tracemalloc
from collections import Counter

import numpy as np
import pytest

from localgen.learning import regression
from localgen.learning.features import Scaler, WordStates, word_features, word_outputs
from localgen.learning.reading import widened
from localgen.learning.regression import Ridge
from localgen.learning.spans import BEGINS, ENDS, INSIDE, LEAST, SpanModel


@pytest.mark.parametrize("width", [8, 60], ids=["more rows", "more features"])
def test_weights_and_held_out_outputs_are_those_of_real_fits(width, monkeypatch):
    oracle = pytest.importorskip("sklearn.linear_model").Ridge(0.3, fit_intercept=False)
    monkeypatch.setattr(regression, "_ROWS_AT_ONCE", 7)
    random = np.random.default_rng(0)
    rows, targets = random.normal(size=(30, width)).astype("f4"), random.normal(size=(30, 3)).astype("f4")
    groups = np.split(rows, [1, 12, 20])
    ridge = Ridge(groups.__getitem__, list(map(len, groups)), 0.3)
    assert ridge.weights(targets) == pytest.approx(oracle.fit(rows, targets).coef_.T, abs=1e-3)
    folds = [range(1), range(5, 16), range(25, 30)]
    for fold, outputs in zip(folds, ridge.held_out(targets, folds), strict=True):
        oracle.fit(np.delete(rows, fold, 0), np.delete(targets, fold, 0))
        assert outputs == pytest.approx(oracle.predict(rows[fold]), abs=1e-3)


def test_holding_out_each_row_does_not_copy_them_all():
    rows = np.random.default_rng(0).normal(size=(1000, 50)).astype("f4")
    ridge = Ridge(lambda _: rows, [len(rows)], 0.3)
    tracemalloc.start()
    ridge.held_out(rows[:, :1], [range(index, index + 1) for index in range(len(rows))])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * rows.nbytes


def test_the_outputs_for_many_runs_of_words_are_their_rows_times_the_weights():
    random = np.random.default_rng(4)
    runs = [
        WordStates(random.normal(size=(count, 3, 8)).astype("f2"), random.integers(0, 256, (count, 13), "u1"), own)
        for count, own in ((1, range(1)), (6, range(1, 4)), (3, range(3)))
    ]
    scaler = Scaler.of([run.states for run in runs])
    rows = [word_features(run, scaler) for run in runs]
    weights = random.normal(size=(rows[0].shape[1], 6)).astype("f4")
    for found, own in zip(word_outputs(runs, scaler, weights), rows, strict=True):
        assert found == pytest.approx(own @ weights, abs=1e-5)


def test_every_finite_half_is_widened_exactly():
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    halves = halves[np.isfinite(halves)]
    assert widened(halves).tobytes() == halves.astype(np.float32).tobytes()


def markings(start, count, tags):
    yield ()
    for first, tag in itertools.product(range(start, count), tags):
        for last in range(first, count):
            yield from (((first, last, tag), *rest) for rest in markings(last + 1, count, tags))


@pytest.mark.parametrize("layers", [[[0, 1]], [[0], [1]]])
def test_a_spans_probability_is_its_share_of_all_markings(layers):
    scores = np.random.default_rng(1).normal(size=(5, 2, 3))
    model = SpanModel(np.array([[1.0] * 3, [0] * 3, [0] * 3]), np.zeros(2), layers)
    other, expected = np.random.default_rng(3).normal(size=(7, 2, 3)), {}
    for tags in layers:
        sums, total = Counter(), 0
        for spans in markings(0, 5, tags):
            parts = (
                scores[a, k, BEGINS] + scores[a : b + 1, k, INSIDE].sum() + scores[b, k, ENDS] for a, b, k in spans
            )
            total += (weight := math.exp(sum(parts)))
            sums.update(dict.fromkeys(spans, weight))
        expected |= {span: weight / total for span, weight in sums.items() if weight / total >= LEAST}
    assert {span[:3]: span.probability for span in model.spans([other, scores, other[:1]])[1]} == pytest.approx(
        expected
    )


@pytest.mark.parametrize("noise", [0.2, 0.5])
def test_fitted_probabilities_are_chances_of_being_right(noise):
    random = np.random.default_rng(2)
    targets = np.repeat(random.random((300, 10, 1, 1)) < 0.2, 3, axis=3).astype("f4")
    outputs = (targets + random.normal(0, noise, targets.shape) + random.normal(0, noise, (300, 10, 1, 1))).astype("f4")
    model = SpanModel.fit(outputs[:200], targets[:200], [[0]])
    pairs = zip(model.spans(outputs[200:]), targets[200:], strict=True)
    found = [(span, wanted) for spans, wanted in pairs for span in spans]
    is_right = np.array([span.first == span.last and wanted[span.first].all() for span, wanted in found])
    chances = np.array([span.probability for span, _ in found])
    for chosen in (chances < 0.5, chances >= 0.5):
        assert is_right[chosen].mean() == pytest.approx(chances[chosen].mean(), abs=0.08)
