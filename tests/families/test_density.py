"""The kernel's log density and gradient are PyMC's."""

import numpy as np
import pymc as pm
import pytensor
import pytest

import bayesnet_select as bns
from bayesnet_select.data.observed import Slope
from bayesnet_select.families import FAMILIES
from bayesnet_select.families.survival import Survival
from bayesnet_select.kernel.state import Effort
from bayesnet_select.sampler.ladder import LadderPlan
from bayesnet_select.sampler.moves import MovePlan
from bayesnet_select.steps.block import KernelBlock
from bayesnet_select.steps.terms import dependence
from tests.fixtures.pymc_runs import interpreted  # noqa: F401
from tests.kernel.outcomes import FORMS, OUTCOMES, family_of
from tests.monte_carlo import LIMIT

UNCOMPILED = pytensor.compile.mode.Mode("py", "fast_run").excluding("fusion", "cxx_only")
ROWS = 141  # not a whole number of vectors


def build(likelihood, outputs, prior, scale, clustered):
    rng = np.random.default_rng(0)
    X, weights = rng.standard_normal((ROWS, 6)), rng.uniform(0.5, 2, ROWS)
    changes = (likelihood, outputs) == ("survival", 2)
    family = Survival(changes=True) if changes else FAMILIES[likelihood.split()[0]]
    y = (
        rng.integers(3, size=ROWS)
        if outputs == 3
        else rng.choice(OUTCOMES.get(likelihood, OUTCOMES["categorical"]).y, ROWS)
    )
    more = dict.fromkeys(family.given, 2.5) | ({"exposure": weights[::-1]} if family.has_counts else {})
    if clustered == "drifting":
        more |= {"drift": rng.choice(rng.exponential(size=30).cumsum(), ROWS)}
    elif clustered:
        more |= {"clusters": rng.choice(list("abcdefg"), ROWS), "cluster_slopes": ["x3", Slope(0, -0.2, 1)]}
    with pm.Model() as model:
        groups = {"three": [1, 2, 4]}
        net = bns.SparseNetwork("net", X, outputs, 4, prior, scale, groups, always_include=["x5"])
        family.add_to("fit", net, y, weights, **more)
    return model, net


@pytest.mark.parametrize(
    ("likelihood", "outputs", "prior", "scale"),
    [
        ("squared", 1, bns.TruncatedPoisson(8), 5**0.5),
        ("squared", 3, bns.InputSparsity(2, 3, 0.4), "auto"),
        ("categorical", 3, bns.TruncatedPoisson(8), 0.7),
        ("gaussian", 1, bns.InputSparsity(), 1.3),  # PyTensor would take 1.5, and its logarithm, in float32.
        *(
            (name, len(family_of(name).outputs), bns.CappedSparsity(), "auto")
            for name in FORMS
            if name not in ("squared", "gaussian")
        ),
        *((name, 1, bns.CappedSparsity(), "clustered") for name in ("poisson", "survival")),
        ("categorical", 3, bns.CappedSparsity(), "clustered"),
        ("survival", 2, bns.CappedSparsity(), "auto"),
        ("survival", 2, bns.CappedSparsity(), "clustered"),
        ("poisson", 1, bns.CappedSparsity(), "drifting"),
        ("categorical", 3, bns.CappedSparsity(), "drifting"),
    ],
)
def test_equal_to_pymcs(likelihood, outputs, prior, scale, monkeypatch):
    clustered, scale = (scale, "auto") if scale in ("clustered", "drifting") else (False, scale)
    monkeypatch.setattr("bayesnet_select.sampler.problem.SLAB_ROWS", 64)  # so that there are three
    model, net = build(likelihood, outputs, prior, scale, clustered)
    block = KernelBlock(model, net, dependence(model, net), MovePlan(), LadderPlan())
    sampler, rng = block.sampler, np.random.default_rng(1)
    # The kernel's energy leaves out the priors of the scales, and whatever is switched off.
    scales = [rv for field, rv in block.owned.items() if field not in ("weights", "on")]
    terms = [term for term in model.basic_RVs + model.potentials if term not in scales]
    density = model.logp(terms, jacobian=False) - model.replace_rvs_by_values([net.log_prior_of_unused()])[0]
    gradient = pytensor.grad(model.logp([model["fit"]]), model.rvs_to_values[net.weights])
    pymcs = model.compile_fn(
        [density, gradient], inputs=model.value_vars, mode=UNCOMPILED, on_unused_input="ignore"
    )

    def point(values):
        return {
            model.rvs_to_values[rv].name: np.log(values[field])
            if model.rvs_to_transforms[rv]
            else values[field]
            for field, rv in block.owned.items()
        }

    # An output of hundreds tries a sigmoid, but as a logarithm it describes no data.
    sizes = (
        [0.3, 1, 4, 60]
        if likelihood in ("squared", "categorical", "gaussian", "student")
        else [0.1, 0.3, 0.6, 1]
    )
    for structure, size in zip(prior.draw(net.layout, 12, rng), sizes * 3, strict=True):
        chain, draw = sampler.start(structure, rng), sampler.empty_draws(1)
        chain.replicas.weights[0] = size * rng.standard_normal(len(structure)) * structure
        chain.tuning.step_size[:] = 0
        before = {field: block.part(chain.replicas, field)[0].copy() for field in block.owned}
        workspace = sampler.problem.workspace(Effort(gradient_moves=1))  # of length zero
        sampler.advance(workspace, chain, draw, tuning=False)
        values = {field: block.part(draw, field)[0] for field in block.owned}
        assert -draw.energy[0] == pytest.approx(pymcs(point(values))[0], rel=1e-10)

        if clustered:  # the network moved with its effects tied, which the next test covers
            continue
        # The gradient only steers, and is in single precision. It was taken before the noise was redrawn.
        wanted = pymcs(point(before))[1][structure]
        found = workspace.live.gradient[: structure.sum()]
        np.testing.assert_allclose(found, wanted, rtol=1e-3, atol=2e-4 * size * (1 + np.abs(wanted).max()))


@pytest.mark.parametrize("kind", ["clustered", "drifting"])
def test_the_gradient_with_tied_effects_is_that_of_their_energy(kind):
    """Short steps conserve energy only along the true gradient, so every move is then accepted."""
    model, net = build("poisson", 1, bns.CappedSparsity(), "auto", clustered=kind)
    sampler = KernelBlock(model, net, dependence(model, net), MovePlan(), LadderPlan()).sampler
    rng = np.random.default_rng(2)
    chain, draws = sampler.start(net.prior.draw(net.layout, 1, rng)[0], rng), sampler.empty_draws(200)
    chain.tuning.step_size[:], chain.tuning.leapfrogs[:] = 0.002, 200
    sampler.advance(sampler.problem.workspace(Effort(gradient_moves=1)), chain, draws, tuning=False)
    assert draws.acceptance[:, 0].mean() > 0.98


def test_the_kernels_prior_on_a_drift_is_pymcs():
    """With rows that weigh nothing, the chain must keep to the prior that the PyMC model has."""
    times = np.repeat([0, 1, 2, 2.5, 9, 10, 40], 2)
    with pm.Model() as model:
        net = bns.SparseNetwork("net", times[:, None], 1, 0)
        bns.poisson_likelihood("fit", net, np.ones(14), np.zeros(14), drift=times)
    block = KernelBlock(model, net, dependence(model, net), MovePlan(), LadderPlan())
    sampler, rng, names = block.sampler, np.random.default_rng(0), ("drift_scale", "drift_memory", "drift")
    chain, draws = sampler.start(net.prior.start(net.layout), rng), sampler.empty_draws(20_000)
    sampler.advance(sampler.problem.workspace(Effort()), chain, draws, tuning=False)

    def summary(scale, memory, drift):
        return np.column_stack([scale, np.log(memory), np.log(memory) ** 2, np.abs(np.diff(drift))])

    batches = (
        summary(*(block.part(draws, f"parameter {name}") for name in names))
        .reshape(100, 200, -1)
        .mean(axis=1)
    )
    wanted = summary(*pm.draw([model[f"fit_{name}"] for name in names], 2000, rng, mode=UNCOMPILED))
    error = np.sqrt(batches.var(axis=0) / len(batches) + wanted.var(axis=0) / len(wanted))
    assert (np.abs(batches.mean(axis=0) - wanted.mean(axis=0)) < LIMIT * error).all()
