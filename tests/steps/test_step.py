"""``ReversibleJump`` as a PyMC step: against stock PyMC, against the estimators' driver, and misused."""

import numpy as np
import pymc as pm
import pytest

import bayesnet_select as bns
from bayesnet_select.compat.arviz import group
from tests import exact
from tests.fixtures.pymc_runs import (
    PRIOR_DRAWS,
    assert_posterior,
    interpreted,  # noqa: F401
    sample,
    values,
)
from tests.monte_carlo import assert_mean, assert_same_mean

SPACE, X = exact.Space(1, 1), exact.X[:, :1]


@pytest.fixture(scope="module")
def model():
    with pm.Model() as model:
        net = bns.SparseNetwork("net", X, 1, 1, bns.TruncatedPoisson(2, min_size=1), weight_scale=1.5)
        bns.pseudo_likelihood("fit", net, exact.TWO_CLASSES, 3)
    return model


def test_stock_pymc_and_our_step_reach_the_enumerated_posterior(model):
    with model:
        steps = [pm.NUTS(model["net_weights"]), pm.BinaryGibbsMetropolis([model["net_indicators"]])]
        stock = sample(1800, step=steps)
        ours = sample(2000)
    prior, likelihood = exact.poisson_prior(SPACE, 2, 1), exact.squared(exact.TWO_CLASSES, 3)
    found = exact.posterior(SPACE, prior, likelihood, 1.5, X, PRIOR_DRAWS)
    assert_posterior(stock, found)
    assert_posterior(ours, found)
    assert np.count_nonzero(np.diff(values(stock, "net_units"))) > 50
    assert "accept_flip" in ours["sample_stats"]
    assert "tree_depth" not in ours["sample_stats"]


def test_switched_off_weights_are_fresh_draws_from_their_prior(model):
    idata = sample(model=model)
    weights = values(idata, "net_weights")[values(idata, "net_indicators") == 0]
    assert_mean(np.stack([weights, weights**2], axis=-1)[None], [0, 1.5**2])
    assert len(np.unique(weights)) == len(weights)


@pytest.mark.parametrize(
    ("estimator", "y", "settings"),
    [
        ("BNNClassifier", exact.TWO_CLASSES, {"likelihood": "squared"}),
        ("BNNClassifier", exact.THREE_CLASSES, {"likelihood": "categorical", "rungs": 3}),
        ("BNNRegressor", exact.X[:, 0] + 3 * np.random.default_rng(0).standard_normal((5, 8)), {}),
    ],
)
@pytest.mark.filterwarnings("ignore::bayesnet_select.ConvergenceWarning")
def test_pm_sample_and_the_estimators_driver_give_the_same_trace(estimator, y, settings):
    lengths = {"draws": 1500, "tune": 200, "chains": 1}
    fit = getattr(bns, estimator)(2, n_jobs=1, random_state=0, progressbar=False, **lengths, **settings)
    driven = fit.fit(np.tile(exact.X, (y.size // 8, 1)), y.ravel()).idata_
    with fit.model_:
        sampled = sample(step=bns.ParallelTempering(rungs=3) if "rungs" in settings else None, **lengths)
    assert type(driven) is type(sampled)
    for name in ("posterior", "sample_stats"):
        # The checksum tells whether pm.set_data changed the rows, which it cannot do under an estimator.
        ours, theirs = (
            group(driven, name),
            group(sampled, name).drop_vars("net_rows_checksum", errors="ignore"),
        )
        assert {k: (v.dims, v.dtype) for k, v in ours.items()} == {
            k: (v.dims, v.dtype) for k, v in theirs.items()
        }
        assert ours.coords.to_dataset().equals(theirs.coords.to_dataset())
    assert group(driven, "constant_data").equals(group(sampled, "constant_data"))

    def summary(idata):
        space = exact.Space(2, 2, 3 if "rungs" in settings else 1)
        variances = [values(idata, name) for name in sorted(group(idata, "posterior")) if "variance" in name]
        return np.dstack([exact.trace_summary(space, idata), *map(np.log, variances)])

    assert_same_mean(summary(driven), summary(sampled))


def test_the_paper_s_moves_report_their_own_acceptance():
    with pm.Model():
        net = bns.SparseNetwork("net", exact.X, 1, 2, bns.TruncatedPoisson(2), exact.PAPER_SCALE)
        bns.pseudo_likelihood("fit", net, exact.TWO_CLASSES, 3)
        idata = sample(step=bns.ReversibleJump(moves="paper", step_size=2.0, block_size=3))
    assert 0 < idata["sample_stats"]["accept_metropolis"].mean() < 1
    assert_mean(values(idata, "net_inclusion"), [0.941, 0.826], 0.002, largest_error=0.03)


def test_the_step_starts_from_the_point_that_it_is_given():
    with pm.Model() as model:
        net = bns.SparseNetwork("net", X, hidden_units=0, weight_scale=10)
        pm.Normal("y", net.output**2, 0.01, observed=np.full(8, 4.0))  # the bias is near 2 or near -2
        step, point = bns.ReversibleJump(), model.initial_point()
    for bias in (2, -2, 2):
        given = point | {"net_weights": np.array([bias, 0.0])}
        moved, _ = step.step(given)
        assert moved["net_weights"][0] == pytest.approx(bias, abs=0.1)
        assert list(given["net_weights"]) == [bias, 0]
        assert [(k, v.dtype) for k, v in moved.items()] == [(k, v.dtype) for k, v in point.items()]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda net: bns.ReversibleJump(moves="best"), "moves"),
        (lambda net: bns.ReversibleJump(moves="paper"), "need structure_prior=TruncatedPoisson"),
        (lambda net: bns.ReversibleJump(step_size=0), "step_size"),
        (lambda net: bns.ReversibleJump(block_size=0), "block_size"),
        (lambda net: bns.ReversibleJump([net.weights]), "without net_indicators"),
        (lambda net: bns.ReversibleJump([pm.Normal("other")]), "other is not a free variable of a Sparse"),
    ],
)
def test_misuse_is_named(make, message):
    with pm.Model():
        net = bns.SparseNetwork("net", X)
        with pytest.raises(ValueError, match=message):
            make(net)


def test_a_model_without_a_network_is_refused():
    with pm.Model():
        pm.Normal("x")
        with pytest.raises(ValueError, match="no SparseNetwork"):
            bns.ReversibleJump()
