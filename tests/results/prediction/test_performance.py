from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bayesnet_select as bns
from bayesnet_select.results.kinds import as_fit
from bayesnet_select.results.prediction.performance import coverage, measures, misfit
from tests.fixtures.outcomes import outcome_fit, outcome_table
from tests.fixtures.small import fit_quickly, quick


def account(fit, measure):
    return measure(as_fit(fit).predictor, bns.loo(fit))


def test_the_right_family_keeps_its_promises():
    fit = outcome_fit("gamma", n_jobs=1)
    table = account(fit, coverage)
    assert (abs(table["covered"] - 0.9) < 3 * np.sqrt(0.09 / table["rows"])).all()
    assert account(fit, misfit) is None
    explained = measures(as_fit(fit).predictor, bns.loo(fit), 0).loc["R²"]
    assert explained["score"] > explained["linear"] > explained["no_input"] == pytest.approx(0)
    found = bns.loo(fit)
    np.testing.assert_allclose(found.pointwise.mean(), found.scores["score"])


@pytest.mark.parametrize("name", ["gamma", "negative_binomial"])
def test_a_misfit_names_the_family_to_try(name):
    X, y, _ = outcome_table(name)
    assert f'likelihood="{name}"' in account(fit_quickly("BNNRegressor", X, y, likelihood="gaussian"), misfit)


def test_folds_replace_an_estimate_that_flatters():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(2040, 25)))
    y = X.sum(axis=1) + rng.normal(size=2040)
    settings = {"likelihood": "gaussian", "hidden_units": 0, "always_include": list(X), "draws": 200}
    fit = fit_quickly("BNNRegressor", X[:40], y[:40], **settings)
    quick, folded = bns.loo(fit), bns.loo(fit, refit=True)
    assert len(quick.unreliable) > 4 and quick.folds is None
    assert folded.folds == 5 and not folded.unreliable
    score, error, _ = folded.scores.loc["absolute_error"]
    assert quick.scores.loc["absolute_error", "score"] < score
    assert np.abs(fit.predict(X[40:]) - y[40:]).mean() < score + 2 * error


def test_folds_keep_clusters_whole_and_a_few_far_ones_are_no_misfit():
    rng, firm = np.random.default_rng(0), np.arange(240) // 20
    X = pd.DataFrame(rng.normal(size=(12, 6))[firm])
    y = X.sum(axis=1) + 2 * rng.normal(size=12)[firm] + 0.1 * rng.normal(size=240)
    settings = {"likelihood": "gaussian", "hidden_units": 0, "always_include": list(X), "draws": 200}
    fit = quick("BNNRegressor", cluster_slopes=(), **settings).fit(X, y, clusters=firm)
    plain, folded = bns.loo(fit), bns.loo(fit, refit=True)
    assert plain.unreliable and folded.folds == 5 and not folded.unreliable
    assert folded.scores.loc["absolute_error", "score"] > 3 * np.abs(fit.predict(X, clusters=firm) - y).mean()

    # One firm of twelve is missed in all its rows, as 90% intervals should do.
    ends = pd.DataFrame({"lower": y - 1 + 5 * (firm == 0), "upper": y + 1 + 5 * (firm == 0)})
    assert misfit(as_fit(fit).predictor, replace(folded, intervals=ends)) is None


@pytest.mark.parametrize("name", ["gamma", "poisson"])
def test_a_log_link_does_not_run_away_on_a_strange_row(name):
    X, y, _ = outcome_table(name)
    fit = fit_quickly("BNNRegressor", X, y, likelihood=name, hidden_units=0)
    assert fit.predict(X[:1].assign(x0=7.0)).item() == pytest.approx(2 * y.max(), rel=0.01)
