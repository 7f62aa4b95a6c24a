"""The compiled operations that stand for a network in a PyMC graph."""

import numpy as np
import pymc as pm
import pytensor
import pytest

import bayesnet_select as bns
from tests.fixtures.pymc_runs import interpreted  # noqa: F401


@pytest.mark.parametrize("units", [0, 3])
def test_the_gradient_is_that_of_the_compiled_output(units):
    rng = np.random.default_rng(0)
    with pm.Model():
        X = pm.Normal("X", shape=(4, 2))
        net = bns.SparseNetwork("net", X, 2, units)
    total, count = (net.output * rng.standard_normal((4, 2))).sum(), net.layout.n_connections
    inputs = [X, net.weights, net.indicators]
    function = pytensor.function(inputs, [total, *pytensor.grad(total, inputs[:2])])
    point, on = [rng.standard_normal((4, 2)), rng.standard_normal(count)], rng.random(count) < 0.7
    steps = [1e-6 * rng.standard_normal(one.shape) for one in point]
    before, *slopes = function(*point, on)
    after = function(*map(np.add, point, steps), on)[0]
    assert after - before == pytest.approx(sum(map(np.vdot, slopes, steps)), rel=1e-4)


def test_rows_with_other_columns_are_refused():
    with pm.Model():
        net = bns.SparseNetwork("net", np.ones((4, 2)), hidden_units=1)
        net.X.set_value(np.ones((4, 3)))
    with pytest.raises(ValueError, match="the columns that the network was built on"):
        net.output.eval()
