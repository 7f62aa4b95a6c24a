"""The network is an ordinary part of its model: in copies, in prior draws, and under ``pymc.dims``."""

import logging
from itertools import product

import numpy as np
import pymc as pm
import pytest
from pymc.model.transform import optimization

import bayesnet_select as bns
from tests import exact
from tests.fixtures.pymc_runs import interpreted, sample, values  # noqa: F401
from tests.monte_carlo import assert_mean

pytestmark = pytest.mark.filterwarnings("ignore:The effect of Potentials")
COUNTS = np.array([0, 1, 0, 2, 1, 5, 3, 9])
COORDS = {"row": range(8), "input": ["age", "dose"]}

COPIES = {
    "copy": lambda model: model.copy(),
    "do": lambda model: pm.do(model, {"shift": 0.1}),
    "observe": lambda model: pm.observe(model, {"shift": 0.1}),
    "freeze_dims_and_data": optimization.freeze_dims_and_data,
}
if hasattr(optimization, "freeze_model"):
    COPIES["freeze_model"] = optimization.freeze_model


@pytest.mark.parametrize(
    ("copied", "builtin"),
    [
        ("observe", False),
        ("do", True),
        ("copy", False),
        *product([one for one in COPIES if "freeze" in one], [True, False]),
    ],
)
def test_a_copy_keeps_the_step(copied, builtin, caplog):
    with pm.Model() as model:
        net, shift = bns.SparseNetwork("net", exact.X, hidden_units=1), pm.Normal("shift", 0, 0.3)
        if builtin:
            bns.poisson_likelihood("y", net, COUNTS)
        else:
            pm.Poisson("y", pm.math.exp(net.output + shift), observed=COUNTS)
    with COPIES[copied](model), caplog.at_level(logging.INFO, "pymc"):
        idata = sample(40, 20)
    assert "runs in the kernel" in caplog.text
    assert "accept_flip" in idata["sample_stats"]
    assert values(idata, "net_inclusion")[..., 0].mean() > 0.8


def test_a_network_whose_structure_is_fixed_goes_to_nuts():
    with pm.Model() as model:
        net = bns.SparseNetwork("net", exact.X, hidden_units=0)
        pm.Poisson("y", pm.math.exp(net.output), observed=COUNTS)
    with pm.do(model, {"net_indicators": np.array([1, 1, 0], "int8")}):
        assert "tree_depth" in sample(5, 5)["sample_stats"]


def test_prior_draws_and_the_log_prior_follow_the_structure_prior():
    structures, mass = exact.default_prior(exact.Space(2, 1))
    with pm.Model():
        bns.categorical_likelihood("y", bns.SparseNetwork("net", exact.X, 1, 1), exact.TWO_CLASSES)
        prior = pm.sample_prior_predictive(1000, random_seed=0)
        idata = sample(20, 10)
        pm.stats.compute_log_prior(idata, progressbar=False)
    assert_mean(prior["prior"]["net_indicators"].values, mass @ structures)
    by_structure = {
        one.astype("int8").tobytes(): chance for one, chance in zip(structures, mass, strict=True)
    }
    expected = [by_structure[one.tobytes()] for one in values(idata, "net_indicators")[0]]
    np.testing.assert_allclose(np.exp(idata["log_prior"]["net_indicators"].values[0]), expected)


def with_dims(likelihood):
    import pymc.dims as pmd  # which warns

    with pm.Model(coords=COORDS) as model:
        net = bns.SparseNetwork("net", pmd.Data("X", exact.X, dims=("row", "input")), hidden_units=1)
        y = pmd.Data("measured", np.log1p(COUNTS), dims="row")
        if likelihood == "built in":
            bns.gaussian_likelihood("y", net, y)
            return model
        mean = pmd.as_xtensor(net.output, dims=("row",)) + pmd.Normal("shift", 0, 0.3)
        noise = pmd.HalfNormal("noise", 0.5)
        getattr(pmd, likelihood)("y", mean, noise, observed=y, dims="row")
    return model


@pytest.mark.filterwarnings("ignore:.*(experimental|xtensor)")
@pytest.mark.parametrize(("likelihood", "rungs"), [("built in", 2), ("Normal", 1), ("Laplace", 2)])
def test_pymc_dims(likelihood, rungs):
    with with_dims(likelihood):
        idata = sample(60, 30, step=bns.ParallelTempering(rungs=rungs) if rungs > 1 else None)
    assert bns.contrast(idata, "age", -1, 1)["estimate"].item() > 0.3
