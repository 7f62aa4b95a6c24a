"""``BNNClassifier``: its arguments, its predictions, and what the seed fixes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from bayesnet_select import BNNClassifier, TruncatedPoisson
from bayesnet_select.compat.arviz import group
from bayesnet_select.data.problems import five_input
from bayesnet_select.runs import chains
from tests.fixtures.runs import assert_same_draws, short

pytestmark = pytest.mark.filterwarnings("ignore::bayesnet_select.ConvergenceWarning")

X, Y = five_input(80, 5)
PAPER = {"sampler": "paper", "structure_prior": TruncatedPoisson(2), "weight_scale": 5**0.5, "rungs": 3}


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (X, np.where(np.arange(80) == 7, np.nan, Y), r"target 'y' is missing \(NaN\).*position 7"),
        (np.where(X[7, 2] == X, np.inf, X), Y, "'x2' holds an infinite value"),
        (X, np.ones(80), "only one class"),
        (X, Y[1:], "X has 80 rows and y has 79"),
    ],
    ids=["NaN target", "inf", "one class", "lengths"],
)
def test_bad_data_gets_an_error_that_names_the_cause(X, y, message):
    with pytest.raises(ValueError, match=message):
        short().fit(X, y)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        *(({"tau": tau}, "tau.*above 0") for tau in (0, -1, np.nan, np.inf, "big", None)),
        ({"always_include": ["x9"]}, "always_include names an unknown input, 'x9'"),
        ({"groups": {"g": ["x0", "x9"]}}, "group 'g' names an unknown input"),
        ({"likelihood": "normal"}, "likelihood must be one of"),
        ({"sampler": "nuts"}, "sampler must be one of"),
        ({"sampler": "paper"}, "need structure_prior=TruncatedPoisson"),
        (PAPER | {"weight_scale": "auto"}, "Give weight_scale a number"),
        ({"structure_prior": 10}, "structure_prior"),
        ({"hidden_units": -1}, "hidden_units"),
        ({"weight_scale": 0}, "weight_scale"),
        ({"step_size": 0}, "step_size"),
        ({"rungs": 0}, "rungs"),
        ({"max_temperature": 0.5}, "max_temperature"),
        ({"draws": 0}, "draws"),
        ({"draws": 1e3}, "draws.*whole number"),
        ({"tune": -1}, "tune"),
        ({"chains": 0}, "chains"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"checkpoint": True}, "checkpoint must be the name of a file"),
    ],
    ids=str,
)
def test_a_bad_parameter_is_named(params, message):
    with pytest.raises((ValueError, TypeError), match=message):
        short(**params).fit(X, Y)


@pytest.mark.parametrize("likelihood", ["squared", "categorical"])
@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities_lie_inside_nested_intervals(likelihood, classes):
    y = np.digitize(X[:, 0] + 0.3 * X[:, 1], [-0.4, 0.4][: classes - 1])
    fit = short(likelihood=likelihood, draws=200).fit(X, y)
    probabilities, wide, narrow = (
        fit.predict_proba(X),
        fit.predict_interval(X, 0.999),
        fit.predict_interval(X, 0.5),
    )
    assert_allclose(probabilities.sum(axis=1), 1)
    assert (np.diff([wide[0], narrow[0], narrow[1], wide[1]], axis=0) >= 0).all()
    assert ((wide[0] <= probabilities) & (probabilities <= wide[1])).all()
    assert fit.score(X, y) > 0.85
    assert (fit.tau_ is None) == (likelihood == "categorical")


def test_the_model_is_the_one_that_was_sampled():
    fit = short(tau=2.0).fit(X, Y).set_params(tau=9.0, hidden_units=7)
    posterior = group(fit.idata_, "posterior")
    assert {rv.name for rv in fit.model_.free_RVs} <= set(posterior)
    assert list(fit.model_.coords["net_connection"]) == list(posterior["net_connection"].values)
    assert fit.tau_ == 2.0
    assert list(fit.inclusion_probabilities_.index) == ["x0", "x1", "x2", "x3", "x4"]
    assert_allclose(group(fit.idata_, "constant_data")["net_X"].values.std(axis=0), 1)


@pytest.mark.parametrize("params", [{}, {"rungs": 3}, PAPER], ids=["default", "tempered", "paper"])
def test_neither_jobs_nor_stretches_change_a_draw(params, monkeypatch):
    params = params | {"draws": 20, "tune": 30}
    one = short(**params).fit(X, Y)
    monkeypatch.setattr(chains, "STRETCH_SECONDS", 0.001)
    assert_same_draws(short(**params, n_jobs=2).fit(X, Y), one)


def test_chains_seeds_and_draws_all_differ():
    weights, other = (
        short(random_state=s).fit(X, Y).idata_["posterior"]["net_weights"].values for s in (0, 1)
    )
    draws = np.concatenate([*weights, *other])
    assert len(np.unique(draws, axis=0)) == len(draws)


def test_an_automatic_length_is_the_same_run_as_that_length_given():
    table = pd.DataFrame(X)
    auto = BNNClassifier(hidden_units=2, tau=2, chains=2, random_state=0).fit(table, Y)
    given = BNNClassifier(hidden_units=2, tau=2, random_state=0, draws=auto.idata_["posterior"].sizes["draw"])
    assert_same_draws(auto, given.fit(table, Y))
