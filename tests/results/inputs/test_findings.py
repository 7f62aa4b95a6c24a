import numpy as np
import pandas as pd
import pytest
from scipy.stats.contingency import association

import bayesnet_select as bns
from bayesnet_select.results.inputs.association import associations
from bayesnet_select.results.kinds import as_fit
from tests.fixtures.small import fit_quickly
from tests.fixtures.traces import awkward_fit, coin, planted, standard_inputs

NEEDED, TURN = coin(0.95, 1), coin(0.6)
IN_TURN = {"a -> output": NEEDED & TURN, "b -> output": NEEDED & ~TURN, "c -> output": 1}


def alike(correlation):
    X = standard_inputs()
    return X.assign(b=correlation * X["a"] + np.sqrt(1 - correlation**2) * X["b"])


def inputs(idata, **options):
    return bns.findings(idata, **options)["inputs"].tolist()


def test_findings_are_surest_first_and_their_inputs_most_probable_first():
    found = bns.findings(planted(IN_TURN, alike(-0.8)))
    assert found["inputs"].tolist() == [("c",), ("a", "b")]
    assert found["probability"].tolist() == pytest.approx([1, NEEDED.mean()])


def test_the_level_sets_how_large_a_finding_must_be():
    idata = planted(IN_TURN, alike(0.8))
    assert inputs(idata, level=0.5) == [("c",), ("a",)]
    assert inputs(idata, level=0.99) == [("c",)]


def test_unrelated_inputs_make_no_finding_together():
    assert inputs(planted(IN_TURN, alike(0.3))) == [("c",)]


def test_every_pair_of_a_finding_is_correlated():
    X, turn = standard_inputs(), np.arange(500) % 3
    weights = {f"{name} -> output": turn == place for place, name in enumerate("abc")}
    assert inputs(planted(weights, X.assign(b=X["a"] + X["c"]))) == []


def test_a_finding_holds_no_input_that_it_can_do_without():
    X, turn = standard_inputs("abcd"), np.arange(500) % 2
    weights = {"a -> output": coin(0.6), "b -> output": turn, "c -> output": 1 - turn}
    assert inputs(planted(weights, X[list("abc")].add(X["d"] * 2, axis="index"))) == [("b", "c")]


def test_idle_inputs_do_not_reach_the_level_on_the_prior_alone():
    X = standard_inputs("abcdefghijkz")
    weights = {f"{name} -> output": coin(0.3, seed) for seed, name in enumerate("abcdefghijk")}
    idata = planted(weights, X.drop(columns="z").add(2 * X["z"], axis="index"))
    assert as_fit(idata).structures.has_input.any(axis=1).mean() > 0.95
    assert inputs(idata) == []


def test_a_forced_input_is_no_finding():
    assert inputs(planted({"a -> output": 1, "b -> output": 1}, always_include=["a"])) == [("b",)]


def test_text_stands_in_for_the_number_that_it_bins():
    X = standard_inputs()
    X["b"] = pd.qcut(X["a"], 4, labels=list("pqrs"))
    weights = {"a -> output": TURN, "b=p -> output": ~TURN}
    assert inputs(planted(weights, X)) == [("a", "b")]


def test_association_is_correlation_or_cramers_v_and_ignores_shared_gaps():
    X = alike(0.7)
    X["p"], X["q"] = (pd.qcut(X[name], 3, labels=list("xyz")) for name in "ab")
    X["g"], X["h"] = (X[name].mask(X.index % 3 == 0) for name in "ac")
    found = associations(as_fit(planted({}, X)).predictor, list("abpqgh"))
    assert found[0, 1] == pytest.approx(X["a"].corr(X["b"]))
    assert found[2, 3] == pytest.approx(association(pd.crosstab(X["p"], X["q"])), abs=0.01)
    assert found[4, 5] < 0.2


@pytest.mark.parametrize("name", ["BNNRegressor", "BARSRegressor"])
@pytest.mark.parametrize("copies", [5, 12])
def test_near_copies_are_one_finding_and_one_is_selected(name, copies):
    rng = np.random.default_rng(0)
    X, cause = pd.DataFrame(rng.normal(size=(300, 16))).add_prefix("v"), rng.normal(size=300)
    X.iloc[:, :copies] = cause[:, None] + 0.005 * rng.normal(size=(300, copies))
    length = {"draws": 2000} if name == "BNNRegressor" else {"steps": 1500}
    fit = fit_quickly(name, X, cause + rng.normal(size=300), **length)
    (found,) = fit.findings()["inputs"]
    assert sorted(found) == sorted(X.columns[:copies])
    assert fit.inclusion_probabilities_.max() < 0.5
    assert fit.select() == [found[0]] == list(fit.get_feature_names_out())
    np.testing.assert_array_equal(fit.transform(X), X[[found[0]]])
    assert fit.set_params(fdr=0.1).transform(X).shape == (300, 0)
    assert fit.set_params(fdr=1).get_support().sum() == len(fit.select()) >= copies


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="level must be a number above 0 and below 1"):
        bns.findings(awkward_fit("BNNClassifier"), level=90)
    with pytest.raises(ValueError, match="ARD network"):
        bns.findings(awkward_fit("ARDClassifier"))
    with pytest.raises(ValueError, match="fdr is a share"):
        bns.BNNRegressor(fdr=10).fit(standard_inputs(), np.arange(400))
