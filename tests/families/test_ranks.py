"""The learned transformation reproduces the target's distribution, whatever its shape."""

import numpy as np
import pymc as pm
import pytest

import bayesnet_select as bns
from bayesnet_select.data.observed import Observed
from bayesnet_select.families.ranks import Ranks
from bayesnet_select.network.clusters import spread_levels

RNG, ROWS = np.random.default_rng(0), 1000
LEVELS, NOISE = np.resize([-0.8, 0.8], (ROWS, 1, 1)), {"noise": np.array([0.6])}
TARGETS = {
    "skewed": (RNG.lognormal(0, 1.3, ROWS), (0, np.inf)),
    "zeros": (RNG.lognormal(0, 1, ROWS) * (RNG.random(ROWS) < 0.7), (0, np.inf)),
    "proportions": (RNG.beta(0.5, 2, ROWS), (0, 1)),
    "top-coded": (RNG.normal(3, 2, ROWS).clip(max=5), (-np.inf, 5)),
    "grades": (RNG.integers(1, 6, ROWS).astype(float), (1, 5)),
    "constant": (np.full(ROWS, 3.0), (3, 3)),
}


@pytest.mark.parametrize("name", TARGETS)
@pytest.mark.parametrize("weights", [None, RNG.integers(4, size=ROWS).astype(float)])
def test_the_marginal_distribution_and_the_range_are_the_targets(name, weights):
    y, support = TARGETS[name]
    family = Ranks().shaped(Observed(y, weights), LEVELS, NOISE)
    new = family.predictive(LEVELS.repeat(200, axis=1), spread_levels(200), NOISE)
    assert family.support == support
    for value in np.quantile(y, [0.02, 0.2, 0.5, 0.8, 0.98]):
        assert (new <= value).mean() == pytest.approx(np.average(y <= value, weights=weights), abs=0.02)
    assert family.mean(LEVELS, NOISE).mean() == pytest.approx(np.average(y, weights=weights), rel=0.04)


def test_a_typing_mistake_does_not_raise_the_means():
    y = TARGETS["skewed"][0]
    family = Ranks().shaped(Observed(np.r_[y[1:], 1e7]), LEVELS, NOISE)
    assert family.mean(LEVELS, NOISE).mean() == pytest.approx(y.mean(), rel=0.04)
    assert family.predictive(LEVELS + 2, np.array([0.95]), NOISE).max() < 3 * y.max()
    assert family.log_density(LEVELS, np.array([[1e7]]), NOISE).min() > -15


def test_the_term_learns_the_logarithm_where_that_is_the_linear_scale():
    rng = np.random.default_rng(1)
    X = np.column_stack([rng.choice([-1.0, 1.0], ROWS), rng.standard_normal(ROWS)])
    y = np.exp(X @ [1, 0.3] + rng.logistic(0, 0.2, ROWS))
    with pm.Model():
        net = bns.SparseNetwork("net", X, hidden_units=0)
        bns.ranks_likelihood("fit", net, y)
    latent = net.likelihoods[0].family.transformation.latent(y)[0]
    assert np.corrcoef(latent, np.log(y))[0, 1] > 0.995  # Normal scores of y alone reach 0.96.


def test_two_parts_refuse_a_negative_amount():
    with pm.Model(), pytest.raises(ValueError, match="0 or more"):
        bns.two_part_likelihood("fit", bns.SparseNetwork("net", np.eye(3), outputs=2), [0, 2, -1])
