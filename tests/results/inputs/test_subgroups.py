"""A contrast in subgroups is what the draws predict for those rows."""

import io
import json
import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from matplotlib.figure import Figure

import bayesnet_select as bns
from bayesnet_select.cli.main import main
from bayesnet_select.compat.arviz import group, group_names, make_trace
from bayesnet_select.results.kinds import as_fit
from tests.fixtures.outcomes import outcome_estimator
from tests.fixtures.small import awkward_table
from tests.fixtures.traces import (
    awkward_file,
    awkward_fit,
    coin,
    jitter,
    planted,
    product,
    standard_inputs,
    ten_classes,
)

X = awkward_table()[0]
TABLE = standard_inputs(rows=300).assign(arm=np.resize(["z", "x", "y"], 300), age=np.arange(300) / 10)


@cache
def interacting():
    weights = product("a", "b")
    return planted(
        weights | {"unit0 -> output": weights["unit0 -> output"] * jitter(1, draws=50)},
        TABLE,
        draws=50,
        hidden_units=4,
    )


def changes(idata, table):
    """Each draw's change in each row's prediction when ``a`` goes from 0 to 1."""
    fit = as_fit(idata)
    before, after = (fit.predictor.by_draw(fit.record.encoder.transform(table.assign(a=a))) for a in (0, 1))
    return (after - before)[..., -1]


def test_each_third_has_the_mean_of_its_draws_and_holds_their_interval():
    table, third = (
        bns.contrast(interacting(), "a", 0, 1, prob=0.8, by="b"),
        pd.qcut(TABLE["b"], 3, labels=False),
    )
    by_draw = np.array([changes(interacting(), TABLE[third == at]).mean(axis=1) for at in range(3)])
    lower, upper = np.quantile(by_draw, [0.1, 0.9], axis=1)
    np.testing.assert_allclose(table["estimate"], by_draw.mean(axis=1), atol=1e-9)
    np.testing.assert_allclose(table["difference"], (by_draw - by_draw[0]).mean(axis=1), atol=1e-9)
    assert (table["lower"] <= lower + 1e-9).all() and (table["upper"] >= upper - 1e-9).all()
    assert table["difference"].between(table["difference_lower"], table["difference_upper"]).all()
    assert table.index.name == "b" and table["rows"].tolist() == [100] * 3 and table["difference"].iloc[2] > 1


def test_a_mask_keeps_to_its_rows_and_is_split_by_itself():
    mask = (TABLE["age"] < 9) & (TABLE["arm"] != "x")
    expected = changes(interacting(), TABLE[mask]).mean()
    assert bns.contrast(interacting(), "a", 0, 1, rows=mask)["estimate"].item() == pytest.approx(expected)
    assert list(bns.contrast(interacting(), "a", 0, 1, rows=mask, by="arm").index) == ["y", "z"]
    thirds = bns.contrast(interacting(), "a", 0, 1, rows=mask, by="age")
    assert list(thirds.index) == ["0 to 2.9", "3 to 5.9", "6 to 8.9"]
    assert thirds["estimate"].mean() == pytest.approx(expected)


def test_an_effect_that_is_the_same_for_all_differs_by_exactly_nothing():
    idata = planted({"a -> output": jitter(0.3, draws=50), "b -> output": 7}, TABLE, draws=50)
    assert not bns.contrast(idata, "a", 0, 1, by="b")["difference"].any()


def trial(rows=600):
    rng = np.random.default_rng(0)
    return standard_inputs("a", rows).assign(old=np.arange(rows) % 2 > 0, drug=rng.random(rows) < 0.4), rng


def deaf(estimator, table, y, **row_data):
    """A fit whose draws have no connection but the bias, so that the data alone give the intervals."""
    with warnings.catch_warnings(action="ignore"):
        estimator.set_params(draws=500, tune=0, chains=1, hidden_units=0, n_jobs=1).fit(table, y, **row_data)
    posterior = group(estimator.idata_, "posterior")
    is_bias = posterior["net_connection"].str.startswith("bias")
    posterior = posterior.assign({key: posterior[key] * is_bias for key in ("net_weights", "net_indicators")})
    kept = {name: group(estimator.idata_, name) for name in group_names(estimator.idata_) if "_data" in name}
    return make_trace({"posterior": posterior, **kept}, estimator.idata_.attrs)


@pytest.mark.parametrize("case", ["number", "class", "exposure", "clusters"])
def test_a_difference_that_the_model_has_dropped_gets_the_interval_of_a_regression(case):
    table, rng = trial()
    site, years, row_data, peer = np.arange(600) // 10, rng.uniform(1, 4, 600), {}, {"cov_type": "HC1"}
    if case == "clusters":
        table["drug"], row_data = site % 3 == 0, {"clusters": site}
        peer = {"cov_type": "cluster", "cov_kwds": {"groups": site}}
    signal = 1.0 * (table["drug"] & table["old"])
    if case == "class":
        y, name = rng.random(600) < 0.3 + 0.4 * signal, "categorical"
    elif case == "exposure":
        y, name, row_data = rng.poisson(years * (1 + signal)), "poisson", {"exposure": years}
    else:
        y, name = rng.normal(signal + (case == "clusters") * rng.normal(size=60)[site]), "gaussian"
    found = bns.contrast(deaf(outcome_estimator(name), table, y, **row_data), "drug", False, True, by="old")
    years = row_data.get("exposure", np.ones(600))
    fit = smf.wls("y ~ drug * old", table.assign(y=y / years), weights=years).fit(**peer)
    ends, errors = fit.conf_int(0.1).to_numpy(), fit.bse.to_numpy()
    assert found["estimate"].tolist() == [0, 0] and found["difference_lower"].iloc[1] == 0
    assert found["difference_upper"].iloc[1] == pytest.approx(ends[3, 1], abs=0.4 * errors[3])
    np.testing.assert_allclose(
        found.iloc[0][["lower", "upper"]], np.sort([*ends[1], 0])[::2], atol=0.4 * errors[1]
    )


def test_a_clear_difference_is_found_although_many_draws_lack_it():
    table = standard_inputs(rows=600)
    weights = product("a", "b")
    weights = {
        name: value * coin(0.6, draws=100) if "output" in name else value for name, value in weights.items()
    }
    idata = planted(weights, table, draws=100, hidden_units=4)
    y = group(idata, "observed_data")
    y[next(iter(y))].values.flat[:] = 2 * table["a"] * table["b"]
    found = bns.contrast(idata, "a", 0, 1, by="b")
    assert (changes(idata, table) == 0).all(axis=1).mean() > 0.2 and found["difference_lower"].iloc[2] > 0.5


def test_censored_rows_do_not_bias_the_debiased_risk():
    table, rng = trial(4000)
    fate, end = rng.exponential(1 / (1 + 2.0 * table["drug"])), rng.exponential(1.0, 4000)
    y = pd.DataFrame({"time": np.minimum(fate, end), "died": fate < end})
    idata = deaf(outcome_estimator("survival", horizon=0.7, hazards="proportional"), table, y)
    found = bns.contrast(idata, "drug", False, True, prob=0.01, rows=table["old"])
    assert found["upper"].item() == pytest.approx(np.exp(-0.7) - np.exp(-2.1), abs=0.08)


def test_a_tall_subgroup_is_subsampled_with_little_error():
    table = standard_inputs(rows=12_000)
    idata, mask = (
        planted(product("a", "b") | {"c -> output": 5}, table, draws=5, hidden_units=4),
        table["c"] > 0,
    )
    by_row = changes(idata, table[mask]).mean(axis=0)
    error = bns.contrast(idata, "a", 0, 1, rows=mask)["estimate"].item() - by_row.mean()
    assert abs(error) < 0.1 * by_row.std() / np.sqrt(2000)


def test_the_size_if_included_leaves_out_the_draws_without_the_input():
    idata = planted({"a -> output": 2 * coin(0.3, draws=50)}, draws=50)
    assert bns.contrast(idata, "a", 0, 1)["lower"].item() == 0
    np.testing.assert_allclose(bns.contrast(idata, "a", 0, 1, if_included=True), 2)
    with pytest.raises(ValueError, match="always_include"):
        bns.contrast(idata, "b", 0, 1, if_included=True)


@pytest.mark.parametrize("name", ["BNNClassifier", "BARSRegressor", "ARDClassifier"])
def test_the_subgroups_of_any_input_average_to_the_whole(name):
    fit = awkward_fit(name)
    whole = bns.contrast(fit, "größe", 160, 180)["estimate"].item()
    for by, last in (("a/b", "(missing)"), ("=1+1", "True"), ("$x_$", f"{X['$x_$'].max():%Y-%m-%d}")):
        table = bns.contrast(fit, "größe", 160, 180, by=by)
        assert np.average(table["estimate"], weights=table["rows"]) == pytest.approx(whole)
        assert table.index[-1].endswith(last)


def test_many_classes_have_a_row_each_and_the_plot_shows_the_one_named():
    label = ten_classes().classes_[3]
    table = bns.contrast(ten_classes(), "x0", -1, 1, "ratio", by="x1").xs(label, level="output")
    np.testing.assert_allclose(table["difference"], table["estimate"] - table["estimate"].iloc[0])
    ax = bns.plot_contrast(ten_classes(), "x0", -1, 1, "ratio", by="x1", output=label, ax=Figure().subplots())
    np.testing.assert_allclose(ax.lines[1].get_xdata(), table["estimate"])
    assert [one.get_text() for one in ax.get_yticklabels()] == list(table.index)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rows": [0, 1] * 150}, "True or False"),
        ({"rows": pd.array([True, None] * 150)}, "none missing"),
        ({"rows": [True] * 10}, "10 values, but the fit has 300"),
        ({"rows": [False] * 300}, "No training row"),
        ({"by": "arn"}, "Did you mean 'arm'"),
        ({"by": TABLE["arm"]}, "name of one input"),
        ({"by": "arm", "rows": TABLE["arm"] == "x"}, "same 'arm'"),
    ],
)
def test_a_wrong_subgroup_is_explained(arguments, message):
    with pytest.raises(ValueError, match=message):
        bns.contrast(interacting(), "a", 0, 1, **arguments)


@pytest.fixture
def command(tmp_path, capsys):
    (tmp_path / "fit.nc").write_bytes(awkward_file("BNNClassifier"))

    def run(*flags):
        status = main(["contrast", str(tmp_path / "fit.nc"), "Größe", "160", "180", *flags])
        out, err = capsys.readouterr()
        return err if status else out

    return run


def test_the_command_gives_what_python_gives_and_a_plot(command, tmp_path):
    conditions = ["größe>=165.1", "=1+1=True", "$x_$ < 2024-11-01", "a/b!=missing"]
    mask = (X["größe"] >= 165.1) & X["=1+1"] & (X["$x_$"] < "2024-11-01") & X["a/b"].notna()
    flags = ["--by=<script>", "--format=csv", f"--plot={tmp_path / 'p.svg'}"]
    table = pd.read_csv(io.StringIO(command(*flags, *(f"--rows={one}" for one in conditions))), index_col=0)
    expected = bns.contrast(awkward_fit("BNNClassifier"), "größe", 160, 180, by="<script>", rows=mask)
    np.testing.assert_allclose(table, expected)
    assert list(table.index) == ["'=blue", "green", "red"] and "<svg" in (tmp_path / "p.svg").read_text()
    assert json.loads(command("--by=$x_$ (weekday)", "--format=json"))[0]["$x_$ (weekday)"] == "Monday"


def test_the_command_explains_a_wrong_condition(command):
    assert "like 'age>=65'" in command("--rows=größe")
    assert "Use = or !=" in command("--rows=<script>>red")
