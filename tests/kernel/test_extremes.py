"""The kernel's log-likelihood and gradient under extreme offsets and parameters, against PyMC's."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from pymc.pytensorf import compile as compile_function
from pymc.pytensorf import rewrite_pregrad
from scipy import special

from bayesnet_select import CappedSparsity
from bayesnet_select.data.observed import Observed
from bayesnet_select.families import family_named
from bayesnet_select.kernel.state import Effort
from bayesnet_select.network.connections import Layout
from bayesnet_select.sampler.chain import Sampler
from bayesnet_select.sampler.ladder import LadderPlan
from bayesnet_select.sampler.moves import MovePlan
from bayesnet_select.sampler.problem import Problem

ROWS, TRIALS = 11, 60
LAYOUT = Layout.build(["x"], 0, 1, {}, [])  # The weights are a bias and a slope.


def exact_negative_binomial(y, z, alpha):
    rising = [np.log1p(np.arange(count) / alpha).sum() for count in y]
    return rising - special.gammaln(y + 1) + y * z - (y + alpha) * np.logaddexp(0, z - np.log(alpha))


def exact_student(y, z, nu):
    return -special.betaln(nu / 2, 0.5) - np.log(nu) / 2 - (nu + 1) / 2 * np.log1p((y - z) ** 2 / nu)


def exact_bernoulli(y, z, s):
    return -np.logaddexp(0, (1 - 2 * y) * z)


class Extreme(NamedTuple):
    distribution: Callable  # of the shifted output z and a parameter s
    draw: Callable  # of a generator and z; it gives y
    offsets: tuple[float, float]
    powers: tuple[float, float] = (0, 0)  # the range of log10(s)
    parameters: Callable = lambda s: []
    exact: Callable | None = None  # the reference where PyMC's formula is imprecise
    fields: tuple = ()


def near(rng, z):
    return z + 2 * rng.standard_normal(ROWS)


def counts(rng, z):
    return rng.poisson(np.exp(z.clip(max=6))) + (np.arange(ROWS) == 0)


EXTREMES = {
    "gaussian": Extreme(pm.Normal.dist, near, (-1e9, 1e9), (-6, 6), lambda s: [s**2]),
    "student": Extreme(
        lambda z, s: pm.StudentT.dist(s, mu=z, sigma=1),
        near,
        (-1e9, 1e9),
        (-3, 300),
        lambda s: [1, s],
        exact_student,
    ),
    "gamma": Extreme(
        lambda z, s: pm.Gamma.dist(s, s * pt.exp(-z)),
        lambda rng, z: np.exp(near(rng, z)),
        (-650, 650),
        (-3, 6),
        lambda s: [s],
    ),
    "poisson": Extreme(lambda z, s: pm.Poisson.dist(pt.exp(z)), counts, (-700, 60), fields=(("rate", 1.0),)),
    "negative_binomial": Extreme(
        lambda z, s: pm.NegativeBinomial.dist(pt.exp(z), s),
        counts,
        (-700, 60),
        (-3, 300),
        lambda s: [s],
        exact_negative_binomial,
        (("rate", 1.0),),
    ),
    "categorical": Extreme(
        lambda z, s: pm.Bernoulli.dist(logit_p=z),
        lambda rng, z: rng.integers(2, size=ROWS),
        (-1e6, 1e6),
        exact=exact_bernoulli,
    ),
}


def in_the_kernel(family, x, y, weights, parameters, offset=None, constants=()):
    """Return the log-likelihood and its gradient by the weights."""
    tables, is_shifted = CappedSparsity().tables(LAYOUT), offset is not None
    problem = Problem.build(LAYOUT, tables, x[:, None], Observed(y), family, 1.0, (), constants, is_shifted)
    sampler = Sampler(problem, MovePlan(), LadderPlan())
    workspace = problem.workspace(Effort(gradient_moves=1))
    chain = sampler.start(np.ones(2, bool), np.random.default_rng(0))
    chain.replicas.weights[:], chain.replicas.parameters[:], chain.tuning.step_size[:] = (
        weights,
        parameters,
        0,
    )
    if is_shifted:
        problem.set_offset(workspace, offset[None])
    sampler.advance(workspace, chain, sampler.empty_draws(1), tuning=False)
    return chain.replicas.log_likelihood[0], workspace.live.gradient


@pytest.mark.parametrize("name", EXTREMES)
def test_the_density_and_its_gradient_hold_far_out(name):
    case, rng = EXTREMES[name], np.random.default_rng(0)
    y, z, s = pt.dvector("y"), pt.dvector("z"), pt.dscalar("s")
    log_rows = rewrite_pregrad(pm.logp(case.distribution(z, s), y))
    pymcs = compile_function([y, z, s], log_rows, mode="FAST_COMPILE", on_unused_input="ignore")

    def reference(y, z, s):
        # PyMC's formulas lose digits in a difference of large log-gammas, and in 1 - p for a p near 1.
        log_odds = {"negative_binomial": np.log(s) - z, "categorical": z}.get(name, 0)
        is_imprecise = s > 1e5 or np.max(log_odds) > 10
        with np.errstate(all="ignore"):
            return (case.exact if case.exact and is_imprecise else pymcs)(y.astype(float), z, s)

    for _ in range(TRIALS):
        end, x, weights = rng.choice(case.offsets), rng.standard_normal(ROWS), rng.standard_normal(2)
        offset = np.sign(end) * abs(end) ** rng.random() ** 0.5 + rng.standard_normal(ROWS)
        s = 10 ** (case.powers[0] + np.ptp(case.powers) * rng.random() ** (4 if case.exact else 1))
        z = weights[0] + weights[1] * x + offset
        y, family = case.draw(rng, z), family_named(name, **dict(case.fields))
        found, gradient = in_the_kernel(family, x, y, weights, case.parameters(s), offset)
        assert found == pytest.approx(reference(y, z, s).sum(), rel=1e-6, abs=1e-6), (offset[0], s)
        step = 2.0**-10
        slopes = (reference(y, z + step, s) - reference(y, z - step, s)) / (2 * step)
        assert gradient == pytest.approx([slopes.sum(), slopes @ x], abs=1e-3 * (1 + abs(slopes).sum()))


@pytest.mark.parametrize(("name", "limit"), [("negative_binomial", "poisson"), ("student", "gaussian")])
def test_an_infinite_parameter_gives_the_limit(name, limit):
    x, y = np.linspace(-1, 1, ROWS), np.arange(ROWS) % 4
    found, wanted = (
        in_the_kernel(
            family_named(one, **dict(EXTREMES[one].fields)), x, y, 1, EXTREMES[one].parameters(s), x
        )
        for one, s in ((name, np.inf), (limit, 1.0))
    )
    assert found[0] == pytest.approx(wanted[0], rel=1e-12)
    assert found[1] == pytest.approx(wanted[1], rel=1e-5)


def test_a_row_with_no_exposure_and_no_count_says_nothing():
    x, y, family = np.linspace(-1, 1, ROWS), np.arange(ROWS) % 4, family_named("poisson", rate=1.0)
    found = in_the_kernel(family, x, y, 1, [], np.r_[-np.inf, x[1:]])
    wanted = in_the_kernel(family, x[1:], y[1:], 1, [], x[1:])
    assert found[0] == pytest.approx(wanted[0], rel=1e-12)
    assert found[1] == pytest.approx(wanted[1], rel=1e-5)


@pytest.mark.parametrize("output", [-1e5, -400, 400, 1e5])
def test_a_huge_output_is_no_refuge(output):
    """The kernel's exp levels off. A term that then stopped falling could hold a chain for good."""
    x, y = np.zeros(3), np.arange(3)
    counted = in_the_kernel(family_named("negative_binomial", rate=1.0), x, y, [output, 0], [2.0], x)[0]
    assert counted == pytest.approx(exact_negative_binomial(y, output, 2.0).sum())
    family = family_named("ordinal", grades=3, anchor=0)
    graded = in_the_kernel(family, x, y, [output, 0], [1.0], x, constants=(0, 1.0))[0]
    above = output - np.array([0, 1])  # The two cutpoints are 0 and 1.
    assert graded == pytest.approx(
        np.log1p(-np.exp(-1)) - (np.logaddexp(0, above) + np.logaddexp(0, -above)).sum()
    )
