"""The step under likelihoods that the kernel does not know, and beside other steps."""

import logging

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from scipy import stats
from scipy.special import expit

import bayesnet_select as bns
from tests import exact
from tests.fixtures.pymc_runs import (
    C_COMPILER,
    COMPILED,
    PRIOR_DRAWS,
    assert_posterior,
    interpreted,  # noqa: F401
    sample,
    values,
)
from tests.monte_carlo import assert_mean

SPACE = exact.Space(2, 1)
COUNTS = np.array([0, 1, 0, 2, 1, 5, 3, 9])
EXPOSURE = np.array([1, 2, 1, 3, 1, 2, 1, 2.0])
SITE = np.arange(8) % 2
MEASURED = np.array([-1.9, -0.7, -1.1, 0.3, 4.0, 0.9, 1.2, 1.6])
TIMES = np.array([3, 2.2, 3, 1.1, 0.8, 0.9, 0.2, 0.1])  # censored at 3


def network(name="net", **settings):
    return bns.SparseNetwork(name, exact.X, **{"hidden_units": 1, "weight_scale": 1} | settings)


def enumerated(log_likelihood, space=SPACE, scale=1, seed=0):
    prior = exact.default_prior(space)
    return exact.posterior(space, prior, log_likelihood, scale, draws=PRIOR_DRAWS, seed=seed)


def prior_draws(distribution, *shape, seed=1):
    return distribution.rvs((PRIOR_DRAWS, *shape), random_state=seed)


def counts(net):
    site = pm.Normal("site", 0, 0.7, shape=2)
    mean = EXPOSURE * pt.exp(net.output + site[SITE])
    pm.NegativeBinomial("y", mu=mean, alpha=pm.Gamma("alpha", 4, 1), observed=COUNTS)


def ordinal(net):
    order = pm.distributions.transforms.ordered
    cuts = pm.Normal("cuts", [-1, 1], 1, transform=order)
    pm.OrderedLogistic("y", net.output, cuts, observed=exact.THREE_CLASSES, compute_p=False)


def survival(net):
    lifetime = pm.Weibull.dist(pm.Gamma("shape", 4, 2), pt.exp(net.output))
    pm.Censored("y", lifetime, lower=None, upper=3, observed=TIMES)


def builtin_and_a_penalty(net):
    bns.pseudo_likelihood("fit", net, exact.TWO_CLASSES, 2)
    pm.Potential("penalty", -0.3 * net.size * net.units + net.inclusion[1] + net.structure[0])


def missing_values(net):
    with pytest.warns(pm.exceptions.ImputationWarning):
        pm.Normal("y", net.output, observed=np.where(SITE, MEASURED, np.nan))


def latent_variable(net):
    pm.Poisson("y", pm.LogNormal("rate", net.output, 0.5), observed=COUNTS)


def shared_noise(net):
    bns.gaussian_likelihood("fit", net, MEASURED)
    pm.Normal("repeats", 0, pt.sqrt(pm.modelcontext(None)["fit_variance"]), observed=[0.5, -1])


def tau_from_the_size(net):
    bns.pseudo_likelihood("fit", net, exact.TWO_CLASSES, 1 + net.size / 2)


def stacked_networks(net):
    second = bns.SparseNetwork("second", net.output[:, None], hidden_units=1, weight_scale=1)
    pm.Normal("y", second.output, observed=MEASURED)


@pytest.mark.parametrize(
    "add_terms",
    [
        counts,
        ordinal,
        survival,
        builtin_and_a_penalty,
        missing_values,
        latent_variable,
        shared_noise,
        tau_from_the_size,
        stacked_networks,
    ],
)
def test_the_step_s_energy_follows_the_model_s_whole_density(add_terms):
    """So no term is ignored, and none is stale, wherever the other variables have just been put."""
    with pm.Model() as model:
        net = network(structure_prior=bns.TruncatedPoisson(3))
        add_terms(net)
        step = bns.ReversibleJump([net.indicators])
    unused = model.replace_rvs_by_values([net.log_prior_of_unused()])[0]
    if "site" in model:  # These effects follow the network, and are not in its energy.
        unused += model.logp([model["site"]])
    log_density, point = model.compile_fn(model.logp() - unused), model.initial_point(0)
    others, rng = set(point) - {"net_weights", "net_indicators"}, np.random.default_rng(0)
    step.set_rng(rng)
    for _ in range(2):
        for name in sorted(others):
            moved = rng.standard_normal(point[name].shape) if point[name].dtype.kind == "f" else 1
            point[name] = np.full(point[name].shape, moved, point[name].dtype)
        gaps, sizes = [], set()
        for _ in range(15):
            point, statistics = step.blocks[0].step(point, tuning=True)
            gaps.append(log_density(point) + statistics["network_energy"])
            sizes.add(point["net_indicators"].sum())
        assert np.ptp(gaps) < 1e-6
        assert len(sizes) > 1


def test_a_built_in_noise_that_another_term_reads_is_still_sampled():
    with pm.Model() as model:
        shared_noise(network())
        step, point = bns.ReversibleJump(rng=0), model.initial_point()
    seen = set()
    for _ in range(10):
        point, _ = step.step(point)
        seen.add(float(point["fit_variance_log__"]))
    assert len(seen) > 2


def test_counts_with_an_offset_a_random_effect_and_unknown_dispersion():
    with pm.Model():
        counts(network())
        with pytensor.config.change_flags(cxx=C_COMPILER):
            step = bns.ReversibleJump(compile_kwargs=COMPILED)
        idata = sample(step=step)
    site, alpha = prior_draws(stats.norm(0, 0.7), 2), prior_draws(stats.gamma(4), 1, seed=2)

    def log_likelihood(s):
        mean = EXPOSURE * np.exp(s.output[..., 0] + site[:, SITE])
        return stats.nbinom.logpmf(COUNTS, alpha, alpha / (alpha + mean)).sum(axis=1)

    assert_posterior(idata, enumerated(log_likelihood), site=site, alpha=alpha)


def test_student_t_while_nuts_moves_its_noise_and_the_weights_scale():
    with pm.Model():
        net = network(weight_scale=pm.LogNormal("scale", -0.7, 0.7))
        pm.StudentT("y", nu=3, mu=net.output, sigma=pm.LogNormal("noise", 0, 0.5), observed=MEASURED)
        idata = sample()
    scale = prior_draws(stats.lognorm(0.7, scale=np.exp(-0.7)), 1)
    noise = prior_draws(stats.lognorm(0.5), 1, seed=2)
    found = enumerated(
        lambda s: stats.t.logpdf(MEASURED, 3, s.output[..., 0], noise).sum(axis=1), scale=scale
    )
    assert_posterior(idata, found, scale=scale, noise=noise)


def test_the_pseudo_likelihood_while_nuts_moves_tau():
    with pm.Model():
        bns.pseudo_likelihood("fit", network(), exact.TWO_CLASSES, pm.Gamma("tau", 3, 0.2))
        idata = sample()
    tau = prior_draws(stats.gamma(3, scale=5))
    assert_posterior(idata, enumerated(exact.squared(exact.TWO_CLASSES, tau)), tau=tau)


def test_ordinal_classes_with_a_term_on_the_size_and_the_inclusion():
    with pm.Model():
        net = network(hidden_units=2)
        pm.OrderedLogistic("y", net.output, [-1.0, 1.0], observed=exact.THREE_CLASSES, compute_p=False)
        pm.Potential("belief", -0.4 * net.size + 1.5 * net.inclusion[1])
        idata = sample(400, 50)

    def log_likelihood(s):
        edges, y = np.array([-np.inf, -1, 1, np.inf]), exact.THREE_CLASSES
        chance = expit(edges[y + 1] - s.output[..., 0]) - expit(edges[y] - s.output[..., 0])
        return np.log(chance).sum(axis=1) - 0.4 * s.size + 1.5 * s.inclusion[:, 1]

    assert_posterior(idata, enumerated(log_likelihood, exact.Space(2, 2)))


def test_censored_times_with_two_outputs():
    with pm.Model():
        net = network(outputs=2, weight_scale=0.7)
        lifetime = pm.LogNormal.dist(net.output[:, 0], pt.exp(net.output[:, 1] / 2))
        pm.Censored("y", lifetime, lower=None, upper=3, observed=TIMES)
        idata = sample(400, 50)

    def log_likelihood(s):
        lifetime = stats.norm(s.output[..., 0], np.exp(s.output[..., 1] / 2))
        return np.where(TIMES < 3, lifetime.logpdf(np.log(TIMES)), lifetime.logsf(np.log(3))).sum(axis=1)

    assert_posterior(idata, enumerated(log_likelihood, exact.Space(2, 1, 2), 0.7))


def test_a_second_network_for_the_noise():
    with pm.Model():
        mean, spread = network("mean"), network("spread", hidden_units=0, weight_scale=0.5)
        pm.Normal("y", mean.output, pt.exp(spread.output), observed=MEASURED)
        idata = sample()
    second = enumerated(None, exact.Space(2, 0), 0.5, seed=1)
    noise = np.exp(second.sample.output[..., 0])
    found = enumerated(lambda s: stats.norm.logpdf(MEASURED, s.output[..., 0], noise).sum(axis=1))
    assert_posterior(idata, found, "mean")
    assert_posterior(idata, exact.Posterior(second.sample, found.likelihood), "spread")


def test_a_term_on_raw_weights_and_indicators_sends_the_network_to_stock_steps(caplog):
    with pm.Model(), caplog.at_level(logging.WARNING, "pymc"):
        net = network(hidden_units=0)
        pm.Potential("pull", 1.5 * net.weights[1] - 2.0 * net.indicators[2])
        idata = sample()
    assert "'pull' reads net_weights" in caplog.text
    # The pull shifts that weight whether it is on or off, and so leaves the structure alone.
    structures, mass = exact.default_prior(exact.Space(2, 0))
    mass = mass * np.exp(-2.0 * structures[:, 2])
    assert_mean(values(idata, "net_indicators"), mass @ structures / mass.sum(), largest_error=0.05)
    assert_mean(values(idata, "net_weights"), [0, 1.5, 0], largest_error=0.15)


def test_a_likelihood_that_rules_out_some_outputs():
    y = exact.X[:, 0] * 1.2
    with pm.Model():
        net = network()
        pm.Uniform("y", net.output - 2, net.output + 2, observed=y)
        idata = sample()
    assert_posterior(idata, enumerated(lambda s: np.log((abs(y - s.output[..., 0]) < 2).all(axis=1) * 1.0)))


def test_an_error_in_a_term_reaches_the_user():
    with pm.Model() as model:
        net = network()
        pm.Potential("lookup", pt.as_tensor(np.zeros(2))[net.size])
        step, point = bns.ReversibleJump(), model.initial_point()
    with pytest.raises(IndexError):
        for _ in range(50):
            point, _ = step.step(point)
