"""What PyMC's users do with any model works with a network in it."""

import multiprocessing
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from pytensor.tensor.elemwise import Elemwise

import bayesnet_select as bns
from bayesnet_select.compat.arviz import group
from tests import exact
from tests.fixtures.pymc_runs import interpreted, sample, values  # noqa: F401
from tests.monte_carlo import assert_mean

pytestmark = pytest.mark.filterwarnings("ignore:The effect of Potentials")  # the trace has the structure

SPACE = exact.Space(2, 2)
COUNTS = np.array([0, 1, 0, 2, 1, 5, 3, 9])
NEW = np.array([[2.0, 0], [-2, 1], [0, 0]])


def count_model():
    with pm.Model(coords={"feature": ["age", "dose"], "row": list("abcdefgh")}) as model:
        X, y = pm.Data("X", exact.X, dims=("row", "feature")), pm.Data("counts", COUNTS, dims="row")
        net = bns.SparseNetwork("net", X, hidden_units=2)
        rate = pm.Deterministic("rate", pm.math.exp(net.output + pm.Normal("shift", 0, 0.3)), dims="row")
        pm.Poisson("y", rate, observed=y, dims="row", shape=X.shape[0])
    return model


def outputs(idata, X):
    return SPACE.output((values(idata, "net_weights") * values(idata, "net_indicators"))[0], X)[None, ..., 0]


def test_coords_label_the_trace_and_new_rows_get_their_own_predictions():
    with count_model():
        idata = sample(200, 50)
        pm.set_data({"X": NEW, "counts": [0, 0, 0]}, coords={"row": list("xyz")})
        new = pm.sample_posterior_predictive(idata, var_names=["rate", "y"], progressbar=False, random_seed=0)
    assert list(idata["posterior"]["net_input"].values) == ["age", "dose"]
    assert idata["posterior"]["net_weights"].sel(net_connection="dose -> unit1").shape == (1, 200)
    assert bns.relevance(idata).index[0] == "age"
    predicted, rate = (
        new["posterior_predictive"],
        np.exp(outputs(idata, NEW) + values(idata, "shift")[..., None]),
    )
    assert list(predicted["row"].values) == list("xyz")
    np.testing.assert_allclose(predicted["rate"], rate)
    assert_mean((predicted["y"].values - rate) / np.sqrt(rate), 0)


def test_an_array_can_be_replaced_too_and_the_log_likelihood_computed():
    with pm.Model():
        net = bns.SparseNetwork("net", pd.DataFrame(exact.X, columns=["age", "dose"]), hidden_units=2)
        bns.categorical_likelihood("fit", net, exact.TWO_CLASSES)
        idata = sample(100, 50)
        pm.stats.compute_log_likelihood(idata, progressbar=False)
        pm.set_data({"net_X": NEW})
        new = pm.sample_posterior_predictive(idata, progressbar=False)
    signed = outputs(idata, exact.X) * (2 * exact.TWO_CLASSES - 1)
    np.testing.assert_allclose(idata["log_likelihood"]["fit"], -np.logaddexp(0, -signed))
    assert new["posterior_predictive"]["fit"].shape == (1, 100, 3)


@pytest.mark.parametrize("builtin", [True, False])
def test_a_step_that_is_used_again_sees_the_new_data(builtin):
    def rows(count, relevant):
        X = np.random.default_rng(count).standard_normal((count, 2))
        return {"X": X, "classes": (X[:, relevant] > 0).astype(int)}

    with pm.Model():
        X, y = (pm.Data(*named) for named in rows(40, 0).items())
        net = bns.SparseNetwork("net", X, hidden_units=1, structure_prior=bns.InputSparsity(1, 20))
        if builtin:
            bns.pseudo_likelihood("fit", net, y, 3)
        else:
            pm.Bernoulli("fit", logit_p=net.output, observed=y)
        step = bns.ReversibleJump()
        assert bns.relevance(sample(50, 50, step=step)).query("inclusion > 0.5").index.tolist() == ["x0"]
        pm.set_data(rows(75, 1))
        assert bns.relevance(sample(50, 50, step=step)).query("inclusion > 0.5").index.tolist() == ["x1"]


def test_draws_of_the_structure_prior_give_prior_predictions():
    with pm.Model():
        net = bns.SparseNetwork("net", exact.X, hidden_units=2)
        pm.Deterministic("f", net.output)
        prior = net.sample_structure_prior(50, random_seed=0)
        predicted = pm.sample_posterior_predictive(prior, var_names=["f"], progressbar=False)
    np.testing.assert_allclose(predicted["posterior_predictive"]["f"], outputs({"posterior": prior}, exact.X))


def test_the_graph_shows_the_network():
    drawn = pm.model_to_graphviz(count_model()).source
    for edge in ("net_weights -> rate", "net_indicators -> rate", "X -> rate", "net_variance -> net_weights"):
        assert edge in drawn


def test_a_network_in_a_nested_model():
    with pm.Model():
        with pm.Model("inner"):
            bns.pseudo_likelihood("fit", bns.SparseNetwork("net", exact.X), exact.TWO_CLASSES, 3)
        idata = sample(100, 50)
    assert "accept_flip" in idata["sample_stats"]
    assert bns.relevance(idata, "inner::net").index[0] == "x0"


@pytest.mark.usefixtures("usual_draws")
@pytest.mark.parametrize(("tempered", "methods"), [(False, ["fork", "forkserver"]), (True, ["forkserver"])])
def test_chains_differ_and_are_the_same_in_one_process_and_in_several(tempered, methods, monkeypatch):
    """A fork server's workers get a pickled step, as spawned ones do, but they share one import of PyMC."""
    multiprocessing.set_forkserver_preload(["bayesnet_select.steps.tempering"])
    monkeypatch.setenv("PYTENSOR_FLAGS", "mode=FAST_COMPILE,cxx=")  # A worker must not compile either.
    monkeypatch.delattr(Elemwise, "make_py_thunk")  # It must also round as this process does.

    def run(**settings):
        # PyMC's workers would not tune a NUTS again that has run before.
        steps = step if tempered else [pm.NUTS(model["shift"]), step]
        return group(sample(5, 21, chains=2, step=steps, **settings), "posterior")

    with count_model() as model:
        step = bns.ParallelTempering(rungs=3) if tempered else bns.ReversibleJump()
        alone = run()
        for method in methods:
            assert run(cores=2, mp_ctx=method).equals(alone), method
    assert (alone["net_weights"][0] != alone["net_weights"][1]).all()


@pytest.mark.parametrize(
    "imports", ["import pymc_bart; bns.SparseNetwork", "bns.SparseNetwork; import pymc_bart"]
)
def test_pymc_bart_may_be_imported_before_or_after(imports):
    script = f"""
import numpy as np, pymc as pm, bayesnet_select as bns
{imports}
from pymc.sampling.mcmc import assign_step_methods
X = np.random.default_rng(0).standard_normal((20, 2))
with pm.Model() as model:
    mean = bns.SparseNetwork("net", X).output + pymc_bart.BART("trees", X, X[:, 0], m=3)
    pm.Normal("y", mean, observed=X[:, 0])
    for step, variables in assign_step_methods(model)[1].items():
        print(step.__name__, len(variables))
"""
    flags = {"PYTENSOR_FLAGS": "mode=FAST_COMPILE,cxx="}
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, env=os.environ | flags
    )
    assert sorted(done.stdout.splitlines()) == ["PGBART 1", "ReversibleJump 3"], done.stderr
