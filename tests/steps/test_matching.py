"""Ordinary PyMC likelihoods run in the kernel, and near misses do not."""

import logging

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import stats
from scipy.special import expit

import bayesnet_select as bns
from bayesnet_select.families.base import Twin
from bayesnet_select.families.gaussian import Gaussian
from bayesnet_select.steps import matching
from tests import exact
from tests.fixtures.pymc_runs import PRIOR_DRAWS, assert_posterior, interpreted, sample  # noqa: F401

COUNTS, TRIALS = np.array([0, 1, 0, 2, 1, 5, 3, 9]), np.array([2, 3, 0, 4, 2, 6, 3, 9])
YEARS, SITE = np.array([1, 2, 1, 3, 1, 2, 1, 2.0]), np.arange(8) % 2
MEASURED = np.array([-1.9, -0.7, -1.1, 0.3, 2.0, 0.9, 1.2, 1.6])

# Of the output f, an offset b, and a positive variable s.
KNOWN = {
    "normal": lambda f, b, s: pm.Normal("y", b + f - YEARS, s, observed=MEASURED),
    "precision": lambda f, b, s: pm.Normal("y", pm.Deterministic("mu", f), tau=s, observed=MEASURED),
    "student": lambda f, b, s: pm.StudentT("y", nu=2 + s, mu=f + b, sigma=s, observed=MEASURED),
    "logit": lambda f, b, s: pm.Bernoulli("y", logit_p=f + b, observed=exact.TWO_CLASSES),
    "invlogit": lambda f, b, s: pm.Bernoulli("y", pm.math.invlogit(f), observed=exact.TWO_CLASSES),
    "binomial": lambda f, b, s: pm.Binomial("y", TRIALS, logit_p=f + b, observed=COUNTS),
    "classes": lambda f, b, s: pm.Categorical("y", logit_p=f + b[:, None] * np.arange(3), observed=SITE * 2),
    "poisson": lambda f, b, s: pm.Poisson("y", YEARS * pt.exp(f) * pt.exp(b) / s, observed=COUNTS),
    "overdispersed": lambda f, b, s: pm.NegativeBinomial("y", YEARS * pt.exp(f + b), s, observed=COUNTS),
    "gamma": lambda f, b, s: pm.Gamma("y", s, s / pt.exp(f + b), observed=YEARS),
    "scaled": lambda f, b, s: pm.Normal("y", (b - s * f) / 3 + f, observed=MEASURED),
    "noise by row": lambda f, b, s: pm.StudentT("y", nu=3, mu=f, sigma=s * YEARS, observed=MEASURED),
    "noise alone": lambda f, b, s: pm.Normal("y", YEARS, s * pt.sqrt(pt.exp(b - f)), observed=MEASURED),
    "two: noise": lambda f, b, s: pm.Normal("y", f[:, 0] + b, s * pt.exp(f.T[1]), observed=MEASURED),
    "two: treatment": lambda f, b, s: pm.Normal("y", f[:, -2] + SITE * f[..., 1], s, observed=MEASURED),
}
NEAR_MISSES = {
    "scaled rate": lambda f, b, s: pm.Poisson("y", pt.exp(s * f), observed=COUNTS),
    "negated": lambda f, b, s: pm.Poisson("y", pt.exp(b - f), observed=COUNTS),
    "twice": lambda f, b, s: pm.Poisson("y", pt.exp(f + f), observed=COUNTS),
    "squared": lambda f, b, s: pm.Normal("y", f * f, observed=MEASURED),
    "inverted": lambda f, b, s: pm.Normal("y", s / f, observed=MEASURED),
    "noise with a floor": lambda f, b, s: pm.Normal("y", 0, s + pt.exp(f), observed=MEASURED),
    "two: reordered": lambda f, b, s: pm.Normal("y", f[:, 0], pt.exp(f[::-1, 1]), observed=MEASURED),
    "two: product": lambda f, b, s: pm.Normal("y", f[:, 0] * f[:, 1], observed=MEASURED),
    "two: matrix": lambda f, b, s: pm.Normal("y", f, observed=np.c_[MEASURED, YEARS]),
    "reordered": lambda f, b, s: pm.Normal("y", f[::-1], observed=MEASURED),
    "noise from the size": lambda f, b, s: pm.Normal("y", f, 1 + f.mean() ** 2, observed=MEASURED),
    "repeated": lambda f, b, s: pm.Normal("y", f, observed=[MEASURED, YEARS]),
    "clipped far out": lambda f, b, s: pm.Poisson("y", pt.exp(pt.clip(f, -30, 30)), observed=COUNTS),
    "background": lambda f, b, s: pm.Poisson("y", pt.exp(f) + 1e-9, observed=COUNTS),
    "probit": lambda f, b, s: pm.Bernoulli("y", pm.math.invprobit(f), observed=exact.TWO_CLASSES),
    "gamma by rate": lambda f, b, s: pm.Gamma("y", s, pt.exp(f), observed=YEARS),
    "gamma by sigma": lambda f, b, s: pm.Gamma("y", mu=pt.exp(f), sigma=s, observed=YEARS),
}


def built(add, outputs=1, **settings):
    with pm.Model() as model:
        net = bns.SparseNetwork("net", exact.X, outputs, 1, weight_scale=1, **settings)
        add(net.output, pm.Normal("site", 0, 0.7, shape=2)[SITE], pm.LogNormal("s", 0, 0.5))
    return model, net


@pytest.mark.parametrize("name", [*NEAR_MISSES, "precision", "invlogit"])
def test_a_likelihood_is_recognised_by_its_form(name):
    model, net = built((KNOWN | NEAR_MISSES)[name], 1 + name.startswith("two"))
    assert (matching.match(model, net, [model["y"]]) is not None) == (name in KNOWN)


@pytest.mark.parametrize(
    ("name", "output_bias"),
    [
        *((name, True) for name in ("normal", "student", "logit", "poisson", "overdispersed", "gamma")),
        *((name, True) for name in ("scaled", "noise by row", "noise alone", "two: treatment")),
        *((name, False) for name in ("classes", "probit", "two: noise")),
    ],
)
def test_the_path_is_logged_and_the_energy_follows_pymc_s_density(name, output_bias, caplog):
    outputs = 3 if name == "classes" else 1 + name.startswith("two")
    model, net = built((KNOWN | NEAR_MISSES)[name], outputs, output_bias=output_bias)
    with caplog.at_level(logging.INFO, "pymc"):
        step = bns.ReversibleJump(model=model, rng=0)
    assert ("runs in the kernel" if name in KNOWN else "calls PyMC's own density") in caplog.text
    unused = model.replace_rvs_by_values([net.log_prior_of_unused()])[0]
    unused += model.logp([model["site"]])  # These effects follow the network, and are not in its energy.
    log_density, point = model.compile_fn(model.logp() - unused), model.initial_point(0)
    for shift in (0.4, -0.7):
        point |= {"site": np.array([shift, 0.3]), "s_log__": np.array(shift)}
        gaps, energies = [], []
        for _ in range(6):
            point, (statistics,) = step.step(point)
            gaps.append(log_density(point) + statistics["network_energy"])
            energies.append(statistics["network_energy"])
        assert np.ptp(gaps) < 1e-6 < np.ptp(energies)


def test_a_wrong_match_is_caught_by_the_model_s_own_density(monkeypatch):
    def misread(form, mu, sigma):
        return Twin(Gaussian(), form.offset(mu), [sigma])

    monkeypatch.setattr(Gaussian, "twins", lambda self: {pm.Normal: misread})
    step = bns.ReversibleJump(model=built(KNOWN["normal"])[0])
    assert "PyMC's own density" in step.blocks[0].path


def test_a_centred_output_with_an_offset_has_the_enumerated_posterior():
    with built(KNOWN["binomial"], output_bias=False)[0]:
        step = bns.ReversibleJump()
        idata = sample(800, step=step)
    assert "runs in the kernel" in step.blocks[0].path
    site, space = stats.norm(0, 0.7).rvs((PRIOR_DRAWS, 2), random_state=1), exact.Space(2, 1)

    def posterior(wrong_offset):
        def log_likelihood(s):
            f = s.output[..., 0] - s.output[..., 0].mean(axis=1, keepdims=True)
            return stats.binom.logpmf(COUNTS, TRIALS, expit(f + site[:, SITE] + wrong_offset)).sum(axis=1)

        return exact.posterior(space, exact.default_prior(space), log_likelihood, 1, draws=PRIOR_DRAWS)

    assert_posterior(idata, posterior(0), site=site)
    with pytest.raises(AssertionError, match="expected"):
        assert_posterior(idata, posterior(2 * SITE), site=site)
