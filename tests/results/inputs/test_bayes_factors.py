"""An input's factor must not borrow from what the data say about the others."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import softmax

import bayesnet_select as bns
from bayesnet_select.network.connections import Layout
from bayesnet_select.network.draws import NetworkDraws
from bayesnet_select.network.sparse_draws import SparseDraws
from bayesnet_select.results.inputs.bayes_factors import network_factors
from tests.fixtures.small import fit_quickly

LAYOUT = Layout.build(list("abcdefg"), 2, 1, {"pair": ["e", "f"]}, ["g"])


@pytest.mark.parametrize(
    "prior",
    [
        bns.InputSparsity(),
        bns.CappedSparsity(),
        bns.CappedSparsity(odds={"a": 0.3, "d": 5}),
        bns.TruncatedPoisson(1),
    ],
    ids=repr,
)
def test_a_likelihood_with_a_factor_for_each_input_gives_those_factors_back(prior):
    rng, factors = np.random.default_rng(0), np.array([4, 4, 4, 0.5, 1, 1])
    is_in = SparseDraws.of(LAYOUT, prior.draw(LAYOUT, 6000, rng)).inclusion
    shares = softmax(is_in @ np.log(factors))
    posterior = is_in[rng.choice(len(is_in), 100_000, p=shares)]
    draws = NetworkDraws("net", LAYOUT, prior, "auto", SimpleNamespace(inclusion=posterior[None]), None)
    found, bounds = network_factors(draws, posterior, prior.prior_inclusion(LAYOUT))
    inclusion = posterior.mean(axis=0)[:5]
    errors = np.sqrt((shares**2).sum() / (inclusion * (1 - inclusion)))  # of the log odds
    assert (np.abs(np.log(found / factors))[:5] < 4 * errors).all()
    assert found[5] == 1 and not bounds.any()


@pytest.mark.parametrize("search", ["exhaustive", "mc3"])
def test_a_search_gives_an_idle_input_the_same_factor_under_any_prior(search):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 5))
    y = X[:, :4].sum(axis=1) + rng.normal(size=200)
    settings = {"max_hidden_units": 0, "search": search, "steps": 20_000}
    found = [
        fit_quickly("BARSRegressor", X, y, model_prior=prior, **settings)
        .relevance()
        .loc["x4", "bayes_factor"]
        for prior in ("uniform", "beta-binomial", "capped", lambda inputs, units: -0.1 * len(inputs) ** 2)
    ]
    assert found[0] < 1
    assert found == pytest.approx([found[0]] * 4, rel=0.3 if search == "mc3" else 1e-3)
