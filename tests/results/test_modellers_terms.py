"""A hand-written model's results: from a raw table, on a Deterministic, and for ArviZ."""

import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pymc as pm
import pytest

import bayesnet_select as bns
from bayesnet_select.compat.arviz import az, group, with_groups
from tests.fixtures.pymc_runs import interpreted, sample, values  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore:The effect of Potentials")


@pytest.fixture(scope="module")
def clinic():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"age": rng.normal(60, 10, 150), "ward": rng.choice(list("abc"), 150), "noise": rng.random(150)}
    )
    site, years = np.arange(150) % 3, rng.uniform(1, 2, 150)
    visits = rng.poisson(years * np.exp(1 + (table.age - 60) / 20 + (table.ward == "c")))
    table.loc[:9, "noise"] = np.nan
    with pm.Model() as model:
        net = bns.SparseNetwork("net", table, hidden_units=2, output_bias=False)
        level = pm.Normal("level", 1, 1, shape=3)
        rate = pm.Deterministic("rate", pm.math.exp(net.output + level[site]))
        pm.Deterministic("total", rate.sum())
        pm.Poisson("visits", years * rate, observed=visits)
        idata = sample(100, 60, chains=2)
    return model, net, table, idata


def test_a_raw_table_gives_results_in_its_own_units(clinic):
    _, _, table, idata = clinic
    assert set(bns.relevance(idata).index) == set(table)
    assert set(bns.findings(idata)["inputs"]) == {("age",), ("ward",)}
    assert 30 < bns.effect_curve(idata, "age")["value"].min() < 50


def test_new_rows_go_through_the_same_encoder(clinic):
    _, net, table, idata = clinic
    np.testing.assert_array_equal(net.encode(table.iloc[5:12, ::-1]), idata["constant_data"]["net_X"][5:12])
    with pytest.raises(ValueError, match="lacks 'ward'"):
        net.encode(table.drop(columns="ward"))


def test_without_a_bias_the_output_averages_zero(clinic):
    idata = clinic[-1]
    np.testing.assert_allclose(np.log(values(idata, "rate")).mean(-1), values(idata, "level").mean(-1))


def test_a_contrast_of_a_deterministic_equals_pymc_s_own(clinic, tmp_path):
    model, net, table, idata = clinic
    rate = bns.in_terms_of(idata, "rate", model)
    found = bns.contrast(rate, "age", 50, 70)
    means = []
    with model:
        for rows in (table.assign(age=50), table.assign(age=70)):
            pm.set_data({"net_X": net.encode(rows)})
            drawn = pm.compute_deterministics(
                group(idata, "posterior"), var_names=["rate"], progressbar=False
            )
            means.append(float(drawn["rate"].mean()))
        pm.set_data({"net_X": net.encode(table)})
    assert found["estimate"].item() == pytest.approx(means[1] - means[0], rel=0.02)
    assert "rate" in bns.report(rate, tmp_path / "rate.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("name", "cause"), [("rates", "Did you mean 'rate'"), ("total", "each row")])
def test_what_cannot_be_read_by_row_is_refused(clinic, name, cause):
    with pytest.raises(ValueError, match=cause):
        bns.in_terms_of(clinic[-1], name, clinic[0])


def test_arviz_takes_the_identified_view_with_no_argument_and_no_warning(clinic):
    few_rows = group(clinic[-1], "posterior").isel(rate_dim_0=slice(2))  # ArviZ draws a panel for each row.
    view = bns.identified(with_groups(clinic[-1], posterior=few_rows))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for kind in (UserWarning, RuntimeWarning):  # ArviZ's own deprecations are not the trace's doing
            warnings.simplefilter("error", kind)
        summary = az.summary(view)
        az.plot_trace(view), az.plot_rank(view)
    plt.close("all")
    assert {"level[0]", "total"} <= set(summary.index)
    assert not any("weights" in name for name in summary.index)
