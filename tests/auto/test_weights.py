"""Very unequal survey weights are evened out only as far as they say nothing of the target."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bayesnet_select as bns
from tests.fixtures.small import quick

ROWS = 1000
pytestmark = pytest.mark.filterwarnings("ignore::bayesnet_select.ConvergenceWarning")


def survey(seed=0):
    """Return the inputs, a stratum that is a fifth of the sample, unequal weights and a random stream."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.standard_normal((ROWS, 3)), columns=["a", "b", "idle"])
    return X, rng.random(ROWS) < 0.2, rng.lognormal(0, 1.4, ROWS), rng


def counts(X, y, weights, estimator=bns.BNNRegressor):
    return estimator()._prepare(X, y, weights).observed.counts


def test_weights_that_follow_only_the_inputs_cost_few_rows():
    def rows_counted(seed):
        X, _, weights, rng = survey(seed)
        return counts(
            X, X["a"] + X["b"].abs() + rng.standard_normal(ROWS), weights * np.exp(X["a"] / 2)
        ).sum()

    assert np.median([rows_counted(seed) for seed in range(7)]) > 0.9 * ROWS  # As given, they count as 150.


def test_an_oversampled_class_gets_its_true_share_back():
    def share_and_rows(seed):
        X, _, weights, rng = survey(seed)
        y = rng.random(ROWS) < expit(X["a"])
        found = counts(X, y, weights * np.where(y, 0.25, 1), bns.BNNClassifier)
        return np.average(y[X["a"].abs() < 1], weights=found[X["a"].abs() < 1]), found.sum()

    share, rows = np.median([share_and_rows(seed) for seed in range(7)], axis=0)
    assert share == pytest.approx(0.21, abs=0.04) and rows > 0.4 * ROWS


@pytest.mark.parametrize("difference", ["slope", "bend", "spread"])
def test_weights_stay_where_a_hidden_stratum_differs(difference):
    X, is_heavy, _, rng = survey()
    noise, weights = rng.standard_normal(ROWS), np.where(is_heavy, 25.5, 1)
    extra = {"slope": X["b"], "bend": 2 * X["b"].abs() - 1.6, "spread": 2 * noise}[difference]
    found = counts(X, X["a"] + noise + is_heavy * extra, weights)
    np.testing.assert_allclose(found / found.sum(), weights / weights.sum())


def test_rows_that_should_hardly_count_do_not():
    X, is_heavy, _, rng = survey()
    found = counts(X, X["a"] + rng.standard_normal(ROWS), np.where(is_heavy, 1, 1e-6))
    assert found[~is_heavy].sum() < 1e-3 * found.sum()


def test_effects_are_still_those_in_the_weighted_population(tmp_path):
    X, is_heavy, _, rng = survey()
    X["rural"], weights = is_heavy, np.where(is_heavy, 20.5, 1) * rng.lognormal(0, 0.5, ROWS)
    y = X["a"] + 2 * is_heavy
    fit = quick("BNNRegressor", likelihood="gaussian", n_jobs=1).fit(
        X, y + rng.standard_normal(ROWS), weights
    )
    fit.save(tmp_path / "fit.nc")
    fit = bns.load(tmp_path / "fit.nc").extend(10)
    assert fit._draws.observed.counts.sum() > 0.6 * ROWS
    level = bns.effect_curve(fit, "a", points=3)["mean"][1]
    assert level == pytest.approx(np.average(2 * is_heavy, weights=weights), abs=0.4)  # The sample's is 0.4.
    assert np.isfinite(bns.loo(fit).scores.to_numpy()).all()
