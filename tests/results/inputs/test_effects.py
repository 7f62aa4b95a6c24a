import numpy as np
import pandas as pd
import pymc as pm
import pytest
from matplotlib.figure import Figure

import bayesnet_select as bns
from bayesnet_select.results.kinds import as_fit
from tests.fixtures.small import CLASSIFIERS, SETTINGS, awkward_table
from tests.fixtures.traces import awkward_fit, coin, jitter, planted, product, sampled, standard_inputs


def test_an_effect_is_the_mean_change_when_the_value_is_exchanged():
    slope = jitter(2, 0.2)
    table = bns.effects(planted({"a -> output": slope, "b -> output": 1, "c -> output": coin(0.02)}))
    per_slope = 2 / np.sqrt(np.pi)  # the mean distance between two standard normals
    assert list(table.index) == ["a", "b", "c"]
    assert table["effect"].tolist()[:2] == pytest.approx([2 * per_slope, per_slope], rel=0.15)
    ends = table.loc["a", ["effect_lower", "effect_upper"]] / table.loc["a", "effect"]
    assert ends.tolist() == pytest.approx(np.quantile(slope, [0.05, 0.95]) / 2, abs=0.05)
    assert table.loc["c", "effect_upper"] == 0


def test_a_curve_is_in_the_inputs_own_units():
    X = standard_inputs()
    curve = bns.effect_curve(planted({"a -> output": 2}, X.assign(a=1000 + 50 * X["a"])), "a")
    assert 850 < curve["value"].min() < 900 < 1100 < curve["value"].max() < 1150
    np.testing.assert_allclose(curve["mean"], 2 * (curve["value"] - 1000) / 50, atol=1e-6)


@pytest.mark.parametrize("name", SETTINGS)
@pytest.mark.parametrize("column", ["größe", "<script>"])  # A date has a curve for each of its parts.
def test_a_curve_is_the_estimators_own_mean_prediction(name, column):
    fit, X = awkward_fit(name), awkward_table()[0]
    curve = bns.effect_curve(fit, column, points=3)
    for point in curve[curve["output"].isin(["tall", "amount"])].to_dict("records"):
        rows = X.assign(**{column: point["value"]})
        expected = fit.predict_proba(rows)[:, 1] if name in CLASSIFIERS else fit.predict(rows)
        # The curve may use fewer draws, whose error is a small part of the band.
        assert point["mean"] == pytest.approx(
            expected.mean(), abs=0.01 + (point["upper"] - point["lower"]) / 10
        )
    assert len(curve) == (6 if name in CLASSIFIERS else 3)


def test_an_input_that_differs_in_two_rows_has_its_real_effect():
    X = standard_inputs(rows=800).assign(c=np.arange(800) < 2)
    idata = planted({"c -> output": 1}, X.astype(float))
    step = 1 / X["c"].std(ddof=0)
    assert bns.effects(idata).loc["c", "effect"] == pytest.approx(
        step * 2 * (2 / 800) * (798 / 800), rel=1e-6
    )
    assert bns.effect_curve(idata, "c")["value"].tolist() == [0, 1]


def test_a_curve_over_many_rows_is_their_mean_prediction():
    X = standard_inputs(rows=5000)
    idata = planted(
        product("a", "b") | {"c -> output": 3}, X.assign(c=np.exp(X["c"])), hidden_units=4, draws=5
    )
    predictor, curve = as_fit(idata).predictor, bns.effect_curve(idata, "a", points=3)
    for value, mean in zip(curve["value"], curve["mean"], strict=True):
        rows = np.column_stack([np.full(5000, value), predictor.X[:, 1:]])
        assert mean == pytest.approx(predictor.by_draw(rows).mean(), abs=0.12)  # of an output whose sd is 3


def test_being_missing_is_a_curves_last_point():
    fit, X = awkward_fit("BNNRegressor"), awkward_table()[0]
    last = bns.effect_curve(fit, "a/b").iloc[-1]
    assert np.isnan(last["value"])
    assert last["mean"] == pytest.approx(fit.predict(X.assign(**{"a/b": np.nan})).mean(), abs=0.01)


def test_ordered_levels_keep_their_order():
    grades = pd.Categorical.from_codes(np.arange(400) % 3, ["low", "middle", "high"], ordered=True)
    curve = bns.effect_curve(planted({"a -> output": 1}, standard_inputs().assign(c=grades)), "c")
    assert curve["value"].tolist() == ["low", "middle", "high"]


def test_a_product_interacts_and_a_sum_does_not():
    weights = product("a", "b", 0.1) | {"c -> unit4": 0.01, "a -> unit4": 0.01, "unit4 -> output": 10}
    pairs = bns.interactions(planted(weights, hidden_units=5))
    assert [{pair.first, pair.second} for pair in pairs.itertuples()] == [{"a", "b"}, {"a", "c"}]
    assert pairs["shared_unit"].tolist() == [1, 1]
    assert pairs["strength"].tolist() == pytest.approx([1, 0], abs=0.2)


def test_inputs_in_different_units_are_no_pair():
    weights = {"a -> unit0": 1, "unit0 -> output": 1, "b -> unit1": 1, "unit1 -> output": 1}
    assert bns.interactions(planted(weights)).empty


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: bns.effects(fit, ["große"]), "Did you mean 'größe'"),
        (lambda fit: bns.effect_curve(fit, "große"), "Did you mean 'größe'"),
        (lambda fit: bns.effects(fit, output="huge"), "one of 'short', 'tall'"),
        (lambda fit: bns.effects(fit, prob=90), "prob"),
        (lambda fit: bns.interactions(fit, top=0), "top"),
    ],
)
def test_a_wrong_argument_is_explained(call, message):
    with pytest.raises(ValueError, match=message):
        call(awkward_fit("BNNClassifier"))


def test_a_group_has_one_effect_and_its_members_have_curves():
    idata = planted({"a -> output": 1, "b -> output": 1}, groups={"pair": ["a", "b"]})
    assert list(bns.effects(idata).index) == ["pair", "c"]
    assert np.ptp(bns.effect_curve(idata, "b")["mean"]) > 3
    with pytest.raises(ValueError, match=r"is a group\. Choose one of 'a', 'b'"):
        bns.effect_curve(idata, "pair")


def test_an_effect_on_a_later_output_is_not_missed():
    X = standard_inputs(rows=40)
    with pm.Model():
        net = bns.SparseNetwork("net", X, outputs=2, hidden_units=0)
        pm.Normal("y", net.output, 0.3, observed=X[["a", "b"]].to_numpy())
        idata = sampled(100)
    assert bns.effects(idata)["effect"][["a", "b"]].min() > 0.3
    assert bns.effects(idata, output="output0").loc["b", "effect"] < 0.1
    assert len(bns.plot_effect(idata, "b", ax=Figure().subplots()).lines) == 2
