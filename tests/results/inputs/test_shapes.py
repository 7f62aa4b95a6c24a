"""What shape each effect has, and which inputs are worth keeping, on one table whose truth is known."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import bayesnet_select as bns
from benchmarks.reports.tables import TABLES
from tests.fixtures.small import fit_quickly
from tests.fixtures.traces import awkward_fit, coin, planted


@cache
def known_truth():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(500, 5)), columns=["straight", "curved", "one", "other", "idle"])
    X = X.assign(flag=rng.random(500) < 0.4, site=rng.choice(list("nsw"), 500))
    y = X.eval("straight + 1.5 * abs(curved) + one * other") - 1.5 * X["flag"] + (X["site"] == "s")
    settings = {"likelihood": "gaussian", "hidden_units": 10, "draws": 200, "tune": 300, "n_jobs": 1}
    return fit_quickly("BNNRegressor", X, y + rng.normal(0, 0.4, 500), **settings)


@pytest.mark.parametrize(
    ("name", "sure", "ruled_out"),
    [
        ("straight", ["rises"], ["falls", "curved", "interacts"]),
        ("curved", ["curved"], ["interacts"]),
        ("flag", ["falls"], ["rises", "curved", "interacts"]),
        ("one", ["interacts"], ["curved"]),
        ("idle", [], ["rises", "falls", "curved", "interacts"]),
    ],
)
def test_shapes_are_told_apart(name, sure, ruled_out):
    shape = bns.shapes(known_truth(), [name]).loc[name]
    assert (shape[sure] > 0.8).all() and (shape[ruled_out] < 0.2).all()


def test_levels_with_no_order_neither_rise_nor_fall():
    assert bns.shapes(known_truth(), ["site"])[["rises", "falls"]].isna().all(axis=None)


def test_a_draw_without_the_input_has_no_shape():
    is_in = coin(0.3)
    shape = bns.shapes(planted({"a -> output": is_in})).loc["a"]
    assert shape["rises"] == pytest.approx(is_in.mean(), abs=0.05) and shape["falls"] == 0


def test_the_smallest_set_is_the_true_one():
    table = bns.smallest_set(known_truth())
    assert set(table.index[table["needed"]]) == {"straight", "curved", "one", "other", "flag", "site"}
    assert table["gap"].iloc[4] > 3 * table["standard_error"].iloc[4] > 0
    assert table["score"].iloc[-1] == pytest.approx(0.4 * np.sqrt(2 / np.pi), rel=0.2)


def test_the_smallest_set_keeps_a_weak_finding_and_no_copy_and_never_beats_the_whole():
    case = TABLES["five planted"]()
    table = bns.smallest_set(
        fit_quickly(
            "BNNRegressor",
            case.X,
            case.y,
            likelihood="gaussian",
            hidden_units=10,
            draws=200,
            tune=200,
            n_jobs=1,
        )
    )
    assert set(table.index[table["needed"]]) == {"x0", "x1", "x2", "x3", "x4"} and (table["gap"] >= 0).all()


@pytest.mark.parametrize("name", ["BNNClassifier", "BARSRegressor"])
def test_one_input_is_enough_where_one_matters(name):
    table = bns.smallest_set(awkward_fit(name))
    assert list(table.index[table["needed"]]) == ["größe"]


def test_one_input_comes_within_chance_of_a_dense_network():
    # A dense network uses every input, so its gap is noise, which often passes one standard error.
    first = bns.smallest_set(awkward_fit("ARDClassifier")).iloc[0]
    assert first.name == "größe" and first["needed"] and abs(first["gap"]) < 3 * first["standard_error"]
