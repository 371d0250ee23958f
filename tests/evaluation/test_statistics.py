"""Against SciPy and scikit-learn, and against simulations in which the truth is known."""

import numpy as np
import pytest
from scipy import stats
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression

from localgen.evaluation import logistic, uncertainty
from localgen.evaluation.reliability import calibration_error


@pytest.mark.parametrize("right, count", [(0, 1), (0, 20), (20, 20), (13, 20), (271, 300), (1, 5000)])
def test_wilson(right, count):
    expected = stats.binomtest(right, count).proportion_ci(method="wilson")
    assert uncertainty.wilson(right / count, count) == pytest.approx(tuple(expected), abs=1e-9)


@pytest.mark.parametrize("first, second", [(0, 1), (0, 6), (3, 3), (12, 4), (700, 800)])
def test_mcnemar(first, second):
    assert uncertainty.mcnemar(first, second) == pytest.approx(stats.binomtest(first, first + second).pvalue)


def test_jobs_that_never_differ_could_be_chance():
    assert uncertainty.mcnemar(0, 0) == uncertainty.swap_test([(1, 2)], [(1, 2)]) == 1


def rows_of(random, count, skill=2):
    """Some rows are much harder than others, as real ones are."""
    sizes = random.integers(1, 7, count)
    right = random.binomial(sizes, random.beta(skill, 1, count))
    return [(int(good), int(size - good)) for good, size in zip(right, sizes, strict=True)]


@pytest.mark.parametrize("count, tolerance", [(10, 1e-9), (60, 0.025)])
def test_swap_test(count, tolerance):
    random = np.random.default_rng(3)
    first, second = rows_of(random, count), rows_of(random, count, skill=1.6)
    table = np.array(first + second)

    def gap(ours, theirs, axis):
        sums = [table[rows.astype(int)].sum(axis=-2) for rows in (ours, theirs)]
        return np.subtract(*(2 * each[..., 0] / (2 * each[..., 0] + each[..., 1]) for each in sums))

    rows = np.arange(2 * count).reshape(2, -1)
    expected = stats.permutation_test(rows, gap, permutation_type="samples", vectorized=True, rng=0).pvalue
    assert 0.01 < expected < 0.99
    assert uncertainty.swap_test(first, second) == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("count, skill", [(5, 2), (20, 2), (20, 20), (100, 0.5)])
def test_the_f1_interval_holds_the_truth_95_times_in_100(count, skill):
    random = np.random.default_rng(0)
    share = skill / (skill + 1)
    intervals = [uncertainty.f1_interval(rows_of(random, count, skill)) for _ in range(1000)]
    assert 0.93 <= np.mean([low <= 2 * share / (1 + share) <= high for low, high in intervals]) <= 0.995


def test_on_many_rows_the_f1_interval_is_the_bootstraps():
    rows = rows_of(np.random.default_rng(1), 300)

    def f1(right, errors, axis):
        return 2 * right.sum(axis) / (2 * right.sum(axis) + errors.sum(axis))

    expected = stats.bootstrap(np.array(rows).T, f1, paired=True, rng=0, n_resamples=4000).confidence_interval
    assert uncertainty.f1_interval(rows) == pytest.approx(tuple(expected), abs=0.003)


def test_a_few_perfect_rows_do_not_prove_perfection():
    low, high = uncertainty.f1_interval([(3, 0)] * 5)
    assert low < 0.8 and high == 1


def test_holm_on_a_case_worked_by_hand():
    assert uncertainty.holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


@pytest.mark.parametrize("separable", [False, True])
def test_logistic_regression(separable):
    random = np.random.default_rng(0)
    table = random.normal(0, 4, (80, 3))
    right = table @ [1, -0.5, 0] + random.logistic(size=80) * (not separable) > 0
    expected = LogisticRegression(C=2**2, fit_intercept=False, tol=1e-10, max_iter=1000).fit(table, right)
    cases = [dict(zip("abc", row, strict=True)) for row in table]
    weights = logistic.fit(cases, right, lambda name: (0, 2))
    assert list(weights.values()) == pytest.approx(expected.coef_[0], abs=1e-4)
    assert logistic.predict(weights, cases[0]) == pytest.approx(expected.predict_proba(table)[0, 1], abs=1e-4)


def test_calibration_error():
    random = np.random.default_rng(0)
    chances = np.append(random.beta(2, 1, 499), 1.0)
    right = random.random(500) < chances**2
    found, claimed = calibration_curve(right, chances, n_bins=10)
    sizes = np.histogram(chances, 10, (0, 1))[0]
    assert calibration_error(chances, right) == pytest.approx(
        np.average(abs(found - claimed), weights=sizes[sizes > 0])
    )
