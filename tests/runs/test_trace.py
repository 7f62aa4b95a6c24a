"""An estimator makes its trace without PyMC. It must be the one that its PyMC model describes."""

import numpy as np
import pymc as pm
import pytest

import bayesnet_select as bns
from bayesnet_select.compat.arviz import group, group_names
from bayesnet_select.families import FAMILIES
from bayesnet_select.network.inputs import current_value
from tests.fixtures.outcomes import outcome_fit, outcome_table


@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize("name", FAMILIES)
def test_the_trace_has_the_variables_data_and_settings_of_the_model(name, clustered):
    fit = outcome_fit(name, clustered, draws=3, tune=3, **{"tau": 2.0} if name == "squared" else {})
    model, posterior, data = fit.model_, group(fit.idata_, "posterior"), group(fit.idata_, "constant_data")
    assert set(posterior) == {one.name for one in (*model.free_RVs, *model.deterministics)}
    assert set(data) == {one.name for one in model.data_vars}
    assert ("observed_data" in group_names(fit.idata_)) == bool(model.observed_RVs)
    for variable in model.data_vars:
        np.testing.assert_array_equal(data[variable.name], current_value(variable))
    for variable, dims in model.named_vars_to_dims.items():
        values = posterior[variable] if variable in posterior else data[variable]
        assert values.dims[values.ndim - len(dims) :] == tuple(dims)
        for dim in filter(model.coords.get, dims):
            assert list(values[dim].values) == list(model.coords[dim])  # The settings are a coordinate.


def test_loo_scores_the_target_that_pm_observe_put_in():
    X, y, _ = outcome_table("gaussian", rows=60)
    with pm.Model() as model:
        bns.gaussian_likelihood(
            "fit", bns.SparseNetwork("net", X, hidden_units=0), pm.Data("y", y.to_numpy())
        )
    new = X["x2"].to_numpy() + 0.1 * np.sin(np.arange(60))
    run = {"draws": 100, "tune": 50, "chains": 1, "random_seed": 0, "progressbar": False}
    idata = pm.sample(model=pm.observe(model, {"fit": new}), compute_convergence_checks=False, **run)
    assert bns.loo(idata).scores["score"]["absolute_error"] < 0.1
