"""The user's own linear terms, such as random intercepts, move with the network."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import stats

import bayesnet_select as bns
from bayesnet_select.network.operations import forward
from bayesnet_select.steps.linear_terms import linear_terms
from bayesnet_select.steps.terms import dependence
from bayesnet_select.steps.tied import TiedTerms
from tests import exact
from tests.fixtures.pymc_runs import PRIOR_DRAWS, interpreted  # noqa: F401
from tests.monte_carlo import assert_mean

SITE, DOSE = np.array([0, 0, 0, 1, 1, 2, 2, 2]), np.array([1, 0, 2, 0, 1, 3, 0, 1.0])
Y = np.array([-1.9, -0.7, -1.1, 0.3, 2.0, 0.9, 1.2, 1.6])

# Of the outputs f and g, three Normal coefficients u, and a positive s: a centre, and the line in u if any.
FORMS = {
    "intercepts": (lambda f, g, u, s: f + u[SITE], lambda u, s: u[SITE]),
    "non-centred": (lambda f, g, u, s: (s + s * u)[SITE] + f + DOSE * g, lambda u, s: s * u[SITE]),
    "slopes": (lambda f, g, u, s: f - u[SITE] * DOSE / 2 + u[0], lambda u, s: u[0] - u[SITE] * DOSE / 2),
    "matrix": (lambda f, g, u, s: pt.dot(exact.X, u[1:]) + f, lambda u, s: exact.X @ u[1:]),
    "product": (lambda f, g, u, s: DOSE * pt.exp(f) / pt.exp(u)[SITE] + g, lambda u, s: -u[SITE]),
    "curved": (lambda f, g, u, s: f + u[SITE] ** 2, None),
    "a factor": (lambda f, g, u, s: f * u[SITE], None),
    "a factor of the other output": (lambda f, g, u, s: f + g * u[SITE], None),
    "beside a scaled output": (lambda f, g, u, s: s * f + u[SITE], None),
    "read twice": (lambda f, g, u, s: pt.tanh(f + u[SITE]) + u[0], None),
    "its output read twice": (lambda f, g, u, s: pt.tanh(f + u[SITE]) + f, None),
    "all outputs read again": (lambda f, g, u, s: f + u[SITE] + f.owner.inputs[0].max(axis=1), None),
}


@pytest.mark.parametrize("name", FORMS)
def test_a_linear_term_is_recognised_by_its_form(name):
    centre, line = FORMS[name]
    with pm.Model() as model:
        net = bns.SparseNetwork("net", exact.X, 2, 1)
        u, s = pm.Normal("u", shape=3), pm.HalfNormal("s")
        pm.Laplace("y", centre(net.output[:, 0], net.output[:, 1], u, s), 1, observed=Y)
    found = linear_terms(model, net, dependence(model, net).terms)
    assert [(one.variable, one.output) for one in found] == [(u, 0)] * (line is not None)
    if found:
        values = np.array([0.3, -2, 1.1])
        given = found[0].line.eval({u: values, s: 0.7}, on_unused_input="ignore", mode="FAST_COMPILE")
        np.testing.assert_allclose(given, line(values, 0.7))


def test_only_variables_that_are_jointly_linear_and_read_by_no_prior_are_taken():
    with pm.Model() as model:
        net = bns.SparseNetwork("net", exact.X, 1, 1)
        level, size, wide = pm.Normal("level"), pm.Normal("size"), pm.Cauchy("wide", 0, 1)
        u, v = pm.Normal("u", level, shape=3), pm.Normal("v", shape=3)
        pm.Normal("y", net.output + level + u[SITE] + size * v[SITE] + wide * DOSE, observed=Y)
    assert [one.variable for one in linear_terms(model, net, [model["y"]])] == [size, u]


def tied_draws(is_matched, count):
    """Alternate the network's step with an exact draw of the effects. Return the outputs and effects."""
    with pm.Model() as model:
        net = bns.SparseNetwork("net", exact.X, 1, 1, weight_scale=1)
        scale, rng = pm.HalfNormal("scale"), np.random.default_rng(0)
        centre = net.output + scale * pm.ZeroSumNormal("u", 0.6, shape=3)[SITE]
        if is_matched:
            pm.Normal("y", centre, 0.6, observed=Y)
        else:
            pm.Potential("y", -0.5 * ((Y - centre) / 0.6) ** 2)
        step = bns.ReversibleJump(rng=0)
    assert "moves 'u' with it" in step.blocks[0].path
    assert ("in the kernel" in step.blocks[0].path) == is_matched
    basis = model.rvs_to_transforms[model["u"]].backward(pt.eye(2)).eval().T
    point, design, found = (
        model.initial_point(0) | {"scale_log__": np.log(np.array(1.5))},
        1.5 * basis[SITE],
        [],
    )
    covariance = np.linalg.inv((design.T @ design + np.eye(2)) / 0.36)
    for draw in range(count + 100):
        point, _ = step.blocks[0].step(point, tuning=draw < 100)
        output = forward(exact.X, point["net_weights"], point["net_indicators"], net.wiring.sizes)[:, 0]
        found.append([*output[::3], *(basis @ point["u_zerosum__"])])
        point["u_zerosum__"] = rng.multivariate_normal(
            covariance @ design.T @ (Y - output) / 0.36, covariance
        )
    return np.array(found)[None, 100:]


@pytest.fixture(scope="module")
def moments():
    space, u = exact.Space(2, 1), stats.norm(0, 0.6).rvs((PRIOR_DRAWS, 3), random_state=1)
    u -= u.mean(axis=1, keepdims=True)

    def log_likelihood(sample):
        return stats.norm.logpdf(Y, sample.output[..., 0] + 1.5 * u[:, SITE], 0.6).sum(axis=1)

    found = exact.posterior(space, exact.default_prior(space), log_likelihood, 1, draws=PRIOR_DRAWS)
    known = np.hstack([found.sample.output[:, ::3, 0], u])
    return found.mean(np.hstack([known, known**2]))


@pytest.mark.parametrize("is_matched", [True, False])
def test_tied_effects_have_the_enumerated_posterior(moments, is_matched):
    draws = tied_draws(is_matched, 1000 if is_matched else 300)
    assert_mean(np.dstack([draws, draws**2]), *moments, largest_error=0.2)


def test_a_tie_that_forgets_the_prior_fails(moments, monkeypatch):
    tie = TiedTerms.tie

    def forgetful(self, point, workspace, *rest):
        tie(self, point, workspace, *rest)
        workspace.linear.pull[:] = workspace.linear.precision[:] = 0

    monkeypatch.setattr(TiedTerms, "tie", forgetful)
    draws = tied_draws(True, 600)
    with pytest.raises(AssertionError, match="expected"):
        assert_mean(np.dstack([draws, draws**2]), *moments)


def test_intercepts_let_go_of_an_input_that_is_constant_within_their_groups():
    """Held still by 100 precise rows in each group, they would pin the network's weight on it."""
    rng, group = np.random.default_rng(0), np.repeat(np.arange(8), 100)
    x = rng.standard_normal(8)[group]
    with pm.Model() as model:
        net = bns.SparseNetwork("net", x[:, None], hidden_units=0, weight_scale=1, always_include=[0])
        centre = net.output + pm.Normal("u", shape=8)[group]
        pm.Normal("y", centre, 0.01, observed=x + rng.normal(0, 0.01, len(x)))
        (block,), point, slopes = bns.ReversibleJump(rng=0).blocks, model.initial_point(0), []
    for draw in range(200):
        point, _ = block.step(point, tuning=draw < 50)
        slopes.append(point["net_weights"][1])
    assert np.diff(slopes[50:]).std() > 0.1
