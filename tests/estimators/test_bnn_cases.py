"""The kinds of sampling and selection trouble that users report, through ``BNNClassifier``'s defaults."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from bayesnet_select import BNNClassifier, CappedSparsity, ConvergenceWarning, TruncatedPoisson
from bayesnet_select.compat.arviz import split_rhat
from bayesnet_select.data import problems
from bayesnet_select.data.messages import DataWarning
from tests.fixtures.runs import settled
from tests.monte_carlo import assert_mean, assert_same_mean


def fit(X, y, **params):
    return settled(BNNClassifier(random_state=0, n_jobs=1, **params), X, y)


def logistic(slopes, rows=200):
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.normal(size=(rows, len(slopes))), columns=list("abcdef")[: len(slopes)])
    return X, rng.random(rows) < expit(X.to_numpy() @ slopes)


def inclusion(fitted, names):
    return fitted.idata_["posterior"]["net_inclusion"].sel(net_input=list(names)).values


@pytest.fixture(scope="module")
def xor():
    """Without noise the boundary is sharp, and one default run in four needs extending to place it."""
    return fit(*problems.xor())


def test_a_pure_interaction_is_found_from_the_empty_start(xor):
    found = xor.inclusion_probabilities_
    assert found[["x0", "x1"]].min() > 0.95
    assert found.drop(["x0", "x1"]).max() < 0.5


def test_units_that_swap_places_raise_no_alarm():
    # Wide units keep their places within a chain. Small ones come and go so fast that even raw weights mix.
    xor = fit(*problems.xor(), structure_prior=CappedSparsity(density=0.3))
    posterior = xor.idata_["posterior"]
    live = (posterior["net_weights"] * posterior["net_indicators"]).values
    assert max(split_rhat(live[..., at]) for at in np.flatnonzero(live.std(axis=1).all(axis=0))) > 1.1
    assert xor.diagnose().ok


def test_an_input_that_is_always_in_gives_finite_figures(xor):
    assert xor.inclusion_probabilities_["x0"] == 1
    assert np.isfinite(xor.relevance().drop(columns="why_not").to_numpy(float)).all()


def test_chains_stuck_on_different_inputs_are_named_with_a_remedy():
    X, y = logistic([4.0])
    stuck = {"sampler": "paper", "rungs": 1, "structure_prior": TruncatedPoisson(1e-6), "weight_scale": 2}
    estimator = BNNClassifier(**stuck, hidden_units=1, chains=8, draws=60, tune=10, random_state=0, n_jobs=1)
    with pytest.warns(
        ConvergenceWarning, match="(?s)inclusion of.*'(twin|third)'.*What to change.*different modes"
    ):
        estimator.fit(X.assign(twin=X["a"], third=X["a"]), y)


def test_noise_selects_nothing_and_predicts_the_base_rate():
    X, _ = problems.noise(400, 20)
    y = np.random.default_rng(5).random(400) < 0.3
    fitted = fit(X, y)
    assert fitted.select() == []
    assert np.abs(fitted.predict_proba(problems.noise(200, 20, seed=1)[0])[:, 1] - y.mean()).mean() < 0.03


def test_relevant_inputs_alone_are_all_selected():
    X, y = logistic([2.0, -2.0, 2.0])
    assert sorted(fit(X, y).select()) == list(X)


def test_with_no_information_the_free_pair_follows_the_prior():
    X, y = logistic([0.0] * 4, rows=8)
    fitted = fit(X, y, tau=1e-9, always_include=["a", "b"], hidden_units=2, draws=4000)
    assert inclusion(fitted, "ab").all()
    which = inclusion(fitted, "cd") @ [1, 2]
    assert_mean(which[..., None] == np.arange(4), [4 / 9, 2 / 9, 2 / 9, 1 / 9], largest_error=0.02)


def test_two_copies_of_a_column_share_their_inclusion():
    X, y = logistic([2.0, 0, 0, 0, 0, 0])
    both = inclusion(fit(X.assign(twin=X["a"]), y), ["a", "twin"])
    assert_mean(both[..., 0] - both[..., 1], 0, largest_error=0.06)
    assert both.any(axis=-1).mean() > 0.99 > both.all(axis=-1).mean()


def test_one_relevant_input_is_selected_and_a_constant_is_named_and_has_inclusion_0():
    X, y = logistic([2.0])
    with pytest.warns(DataWarning, match="'same': constant"):
        fitted = fit(X.assign(same=3), y)
    assert fitted.select() == ["a"]
    assert fitted.inclusion_probabilities_["same"] == 0
    assert not fitted.relevance().isna().any(axis=None)


def test_a_text_column_goes_in_or_out_whole():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({name: rng.choice(list("uvwxyz"), 300) for name in ("town", "trade", "colour")})
    fitted = fit(X, rng.random(300) < np.where(X["town"].isin(["u", "x"]), 0.85, 0.2))
    assert sorted(fitted.relevance().index) == sorted(X)
    assert fitted.select() == ["town"]


def test_more_columns_than_rows():
    X = np.random.default_rng(0).normal(size=(60, 100))
    assert fit(X, X[:, 7] > 0).select() == ["x7"]


@pytest.mark.parametrize("likelihood", ["squared", "categorical"])
def test_separable_classes_keep_finite_weights_and_open_probabilities(likelihood):
    X, _ = logistic([0.0, 0.0], rows=100)
    X["a"] += 3 * np.sign(X["a"])
    fitted = fit(X, X["a"] > 0, likelihood=likelihood)
    probabilities = fitted.predict_proba(pd.concat([X, 2 * X]))
    assert np.isfinite(fitted.idata_["posterior"]["net_weights"]).all()
    assert ((probabilities > 0) & (probabilities < 1)).all()
    assert fitted.score(X, X["a"] > 0) == 1


def test_order_units_and_offsets_of_columns_do_not_matter():
    X, y = logistic([1.5, 0.4, 0.3, 0.0], rows=100)
    changed = X.assign(a=X["a"] + 1e9, b=X["b"] * 1e9)[list("dbac")]
    plain, other = fit(X, y, draws=2000), fit(changed, y, draws=2000)
    assert plain.inclusion_probabilities_.between(0.1, 0.9).any()
    assert_same_mean(inclusion(plain, "abcd"), inclusion(other, "abcd"))
    assert_allclose(plain.predict_proba(X), other.predict_proba(changed), atol=0.05)
