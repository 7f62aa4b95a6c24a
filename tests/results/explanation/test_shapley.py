import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import bayesnet_select as bns
from bayesnet_select.cli.main import main
from bayesnet_select.results.explanation import shapley
from benchmarks.shapley import brute_force
from tests.fixtures import make_v2_every_family as released
from tests.fixtures.predicting import FITTED, SAVED, Case, case, saved
from tests.fixtures.small import awkward_table, fit_quickly
from tests.fixtures.traces import jitter, planted, standard_inputs

pytestmark = pytest.mark.filterwarnings("ignore::bayesnet_select.DataWarning")


def assert_near_brute_force(one, rows, column=-1, label=None, tolerance=0.03, **more):
    """The tolerance is a share of the predictions' standard deviation."""
    found = one.fit.explain(**one.arguments(rows), label=label)
    exact = brute_force(lambda mixed: one.predict(mixed, column), rows, one.table, **more)
    spread = one.predict(one.table, column).std()
    assert set(found) == set(exact) and found.columns[-1] == "baseline" and found.index.equals(rows.index)
    assert_allclose(found.sum(axis=1), one.predict(rows, column), rtol=1e-9, atol=1e-11)
    assert_allclose(found["baseline"], exact["baseline"], atol=1e-6 * spread)
    assert_allclose(found[exact.columns], exact, rtol=0, atol=tolerance * spread)
    return found


def as_estimator(idata):
    fit = bns.BNNRegressor() if "BNNRegressor" in idata.attrs["bayesnet_select"] else bns.BNNClassifier()
    fit._adopt(idata)
    return fit


@pytest.mark.parametrize("name", FITTED)
def test_the_values_are_those_of_the_definition(name):
    assert_near_brute_force(case(name), case(name).table.iloc[[3, 40]])


def test_new_clusters_and_later_times_are_explained_too():
    for name, new in (
        ("counts with slopes", {"site": "new"}),
        ("drift", {"day": pd.Timestamp("2024-04-29")}),
    ):
        rows = case(name).table[:2].copy()
        rows.loc[0, list(new)] = list(new.values())
        assert_near_brute_force(case(name), rows)


def test_without_clusters_or_exposure_the_training_rows_have_none_either():
    fit, table, _ = case("counts with slopes")
    assert_near_brute_force(Case(fit, table[[*"abc"]], {}), table[[*"abc"]][:1])


def test_a_steep_unit_of_many_inputs_is_shared_out_on_the_scale_of_the_probability():
    X = standard_inputs("abcdef", rows=60)
    weights = {f"{name} -> unit0": jitter(0.3 * (at + 1), draws=5) for at, name in enumerate("abcde")}
    weights |= {"unit0 -> output": 3, "bias -> output": 2, "a -> output": -2}
    fit = as_estimator(planted(weights, X, X["a"] > 0, draws=5))
    found = assert_near_brute_force(Case(fit, X, {}), X[:3])
    assert (found["f"] == 0).all()


def test_more_rows_than_walks_still_give_the_weighted_means(monkeypatch):
    monkeypatch.setattr(shapley, "_STEPS", 1)
    monkeypatch.setattr(shapley, "_LEAST_WALKS", 200)
    X, weights = standard_inputs(rows=1000), np.random.default_rng(0).exponential(size=1000)
    weights *= 1 + 3 * (X["a"].to_numpy() > 0)
    fit = as_estimator(planted({"a -> output": 1, "b -> output": 2}, X, draws=5))
    ensemble = fit._ensemble()
    monkeypatch.setattr(fit, "_ensemble", lambda: type(ensemble)(**vars(ensemble) | {"row_weights": weights}))
    expected = (X[:5] - np.average(X, axis=0, weights=weights)) * [1, 2, 0]
    assert_allclose(fit.explain(X[:5])[[*"abc"]], expected, atol=0.002)


@pytest.mark.parametrize("name", ["student", "negative_binomial", "bars"])
def test_a_released_fit_is_explained(name):
    X, _ = released.table(name)
    assert_near_brute_force(Case(saved(f"v2/every_family/{name}.nc"), X, {}), released.NEW_ROWS[2:4])


@pytest.mark.parametrize("path", ["v1/pymc6/BARSClassifier.nc", "v1/pymc6/ARDClassifier.nc"])
def test_dense_classifiers_are_explained(path):
    X = awkward_table()[0]
    assert_near_brute_force(Case(saved(path), X, {}), X[:1], column=0, label="short", tolerance=0.05)


def test_bars_explains_each_of_several_classes_or_targets():
    X = standard_inputs(rows=90)
    for name, y, label in (
        ("BARSClassifier", np.digitize(X["a"] + X["b"] ** 2, [0, 1]), 1),
        (
            "BARSRegressor",
            pd.DataFrame({"u": X["b"], "v": 9 + 5 * np.tanh(3 * X["a"])}) + X[["c"]].to_numpy() ** 3 / 9,
            "v",
        ),
    ):
        assert_near_brute_force(Case(fit_quickly(name, X, y, steps=10), X, {}), X[:1], column=1, label=label)


def test_a_group_is_one_player_and_odd_names_survive():
    X = standard_inputs(["a", "b", "baseline"], rows=50).assign(flat=1.0)
    weights = {"a -> unit0": 1, "b -> unit0": 1, "baseline -> unit0": 2, "unit0 -> output": 1}
    fit = as_estimator(planted(weights, X, draws=2, groups={"both": ["a", "b"]}))
    players = {"both": ["a", "b"], "input_baseline": ["baseline"], "flat": ["flat"]}
    found = assert_near_brute_force(Case(fit, X, {}), X[:2], tolerance=0.002, players=players)
    assert list(found) == [*players, "baseline"]


def test_a_row_gets_the_same_values_in_any_company():
    fit, X, _ = case("two classes")
    assert_allclose(fit.explain(X).iloc[[70]], fit.explain(X.iloc[[70]]), atol=1e-12)
    both = fit.explain(X[:2], label=False) + fit.explain(X[:2], label=True)
    assert_allclose(both, [[0, 0, 0, 1]] * 2, atol=0.01)


def test_a_fit_without_inputs_gives_the_baseline_alone():
    X = standard_inputs(rows=30)
    found = as_estimator(planted({"bias -> output": 0.5}, X, draws=2)).explain(X[:2])
    assert_allclose(found, [[0, 0, 0, 0.5]] * 2)


def test_bad_arguments_are_named():
    (classes, X, _), numbers = case("two classes"), case("two_part").fit
    for call, message in [
        (lambda: classes.explain(X, label="maybe"), "label is 'maybe', but must be one of 'False', 'True'"),
        (lambda: numbers.explain(X, label=1), "this fit has neither"),
        (lambda: numbers.explain(X, exposure=2), "exposure is for counts"),
        (lambda: saved("v2/every_family/bars.nc").explain(X, clusters=X["c"]), "predicts without clusters"),
        (lambda: classes.explain(X[["a", "b"]]), "missing"),
        (lambda: classes.explain(X.iloc[0]), "use two brackets"),
        (lambda: bns.BNNRegressor().explain(X), "not fitted"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_one_row_is_drawn_as_steps_and_many_as_dots():
    fit, X = saved("v1/pymc6/BARSClassifier.nc"), awkward_table()[0]
    steps, dots = Figure().subplots(2)
    assert bns.plot_explanation(fit, X[2:3], top=1, ax=steps) is steps
    first, rest = steps.patches
    assert first.get_x() == pytest.approx(fit.predict_proba(X)[:, 1].mean())
    assert rest.get_x() + rest.get_width() == pytest.approx(fit.predict_proba(X[2:3])[0, 1])
    assert steps.get_yticklabels()[0].get_text() == "größe = 176"
    bns.plot_explanation(fit, X[:9], label="short", ax=dots)
    assert_allclose(dots.collections[0].get_offsets()[:, 0], fit.explain(X[:9], label="short")["größe"])
    assert dots.get_xlabel() == "change in the probability of short"
    dots.figure.draw_without_rendering()  # A name with dollar signs must not be read as a formula.


def test_predict_writes_the_top_reasons(tmp_path, capsys):
    X, fit = awkward_table()[0][:5], SAVED / "v2/BARSClassifier.nc"
    X.to_parquet(tmp_path / "new.parquet")
    command = ["predict", str(fit), str(tmp_path / "new.parquet"), "--out", str(tmp_path / "out.parquet")]
    assert main([*command, "--reasons", "9", "--positive", "short"]) == 0
    found = pd.read_parquet(tmp_path / "out.parquet")
    changes = found.filter(like="change_")
    assert_allclose(found["baseline"] + changes.sum(axis=1), found["probability_short"])
    assert changes.shape[1] == 5 and (np.diff(changes.abs()) <= 0).all()
    assert set(found["reasons_for"]) == {"short"} and set(found["reason_1"]) == {"größe"}
    assert main([*command, "--reasons", "1", "--positive", "wide"]) == 1
    assert "--positive is 'wide', but must be one of 'short', 'tall'" in capsys.readouterr().err
