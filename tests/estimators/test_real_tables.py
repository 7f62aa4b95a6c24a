"""The defaults on what real tables hold: overlapping inputs, weights, wild cells, and many classes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_wine

import bayesnet_select as bns
from bayesnet_select.compat.arviz import group
from bayesnet_select.data import examples
from bayesnet_select.data.messages import DataWarning
from tests.fixtures.runs import settled, short
from tests.fixtures.small import SETTINGS, awkward_table, fit_quickly

QUIET = {"random_state": 0, "progressbar": False, "n_jobs": 1}


def normal(rows, columns):
    rng = np.random.default_rng(3)
    return pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("v"), rng


def one_cause():
    X, rng = normal(200, 5)
    return X, X["v0"] + rng.normal(size=200), rng


def row_weights(fit):
    data = group(fit.idata_, "constant_data")
    return data["fit_row_weights" if "fit_row_weights" in data else "row_weights"].values


@pytest.mark.parametrize("prior", [None, bns.InputSparsity()], ids=repr)
def test_shuffled_columns_get_no_credit_for_the_real_ones(prior):
    (X, y), rng = examples.breast_cancer(), np.random.default_rng(0)
    controls = {f"control {at}": rng.permutation(X.iloc[:, at]) for at in range(6)}
    fit = settled(bns.BNNClassifier(structure_prior=prior, **QUIET), X.assign(**controls), y)
    assert fit.relevance()["bayes_factor"][list(controls)].median() < 1
    if prior is None:
        assert not set(controls) & set(fit.select())
        assert 2 <= len(fit.findings()) <= 7
        assert any("worst texture" in inputs for inputs in fit.findings()["inputs"])


# Weights


@pytest.mark.parametrize("estimator", [bns.BNNClassifier, bns.BARSClassifier])
def test_balancing_a_rare_class_invents_no_evidence(estimator):
    X, rng = normal(600, 8)
    rare = rng.random(600) < 0.03
    fit = settled(estimator(2, class_weight="balanced", **QUIET), X, rare)
    assert fit.select() == []
    assert row_weights(fit).sum() == pytest.approx(4 * 600 * rare.var())


def test_class_weights_keep_the_evidence_of_counts():
    X, y, _ = awkward_table()
    counts, settings = 1 + np.arange(80) % 3, {"class_weight": {"tall": 5}, "search": "exhaustive", **QUIET}
    counted = bns.BARSClassifier(0, weight_kind="counts", **settings).fit(X, y, counts)
    repeated = bns.BARSClassifier(0, weight_kind="counts", **settings).fit(
        X.loc[X.index.repeat(counts)], y.repeat(counts)
    )
    assert_allclose(counted.models_["bic"], repeated.models_["bic"], atol=1e-3)


@pytest.mark.filterwarnings("ignore::bayesnet_select.ConvergenceWarning")
@pytest.mark.parametrize("name", SETTINGS)
def test_relative_weights_have_no_scale_in_any_estimator(name):
    X, label, amount = awkward_table()
    weights, y = np.tile([1e200, 3e200], 40), label if "Classifier" in name else amount
    estimator = getattr(bns, name)(**SETTINGS[name] | QUIET, weight_kind="relative")
    assert_allclose(row_weights(estimator.fit(X, y, weights)), np.tile([0.4, 1.2], 40))


@pytest.mark.filterwarnings("ignore::bayesnet_select.ConvergenceWarning")
@pytest.mark.parametrize(
    "change", [lambda w: w, np.round, lambda w: w / w.sum()], ids=["raw", "whole", "shares"]
)
def test_survey_weights_are_relative_by_default(change):
    X, y, rng = one_cause()
    weights = change(rng.uniform(1000, 3000, 200))
    assert short(bns.BNNRegressor, draws=300).fit(X, y, weights).select() == ["v0"]


def test_an_unknown_kind_of_weight_is_refused():
    with pytest.raises(ValueError, match="weight_kind must be one of 'auto', 'counts', 'relative'"):
        bns.BNNRegressor(weight_kind="survey").fit(*one_cause()[:2])


# Wild cells


@pytest.mark.parametrize("estimator", [bns.BNNRegressor, bns.BARSRegressor])
@pytest.mark.parametrize(
    ("rows", "value", "named"),
    [([17], 999999, "'v0' has 999999 in row 17"), (slice(0, 200, 10), -999, "'v0' has -999 in 20 rows")],
)
def test_wild_cells_are_named_and_hide_nothing(estimator, rows, value, named):
    X, y, _ = one_cause()
    X["v0"] += 50
    X.loc[rows, "v0"] = value
    with pytest.warns(DataWarning, match=f"{named}.*--missing={value}"):
        fit = settled(estimator(2, **QUIET), X, y)
    assert fit.select() == ["v0"] and fit.inclusion_probabilities_["v0"] > 0.99
    assert any(named in note for note in fit._record.notes)
    with pytest.warns(DataWarning, match=named):
        assert fit.score(X, y) > 0.35


def test_a_row_far_outside_gets_a_warning_and_a_bounded_prediction():
    X, y, _ = one_cause()
    fit = fit_quickly("BNNRegressor", X, y)
    with pytest.warns(DataWarning, match=r"'v0' has 100 in row 0 .*far outside"):
        far = fit.predict(X.head(1).assign(v0=100))[0]
    with pytest.warns(DataWarning, match="far outside"):
        assert fit.predict(X.head(1).assign(v0=1e6))[0] == pytest.approx(far)
    assert y.mean() < far < 3 * np.ptp(X["v0"])


# The likelihood for classes


def graded(classes):
    X, rng = normal(600, 5)
    return X, pd.qcut(X["v0"] + X["v1"] + 0.3 * rng.normal(size=600), classes, labels=False)


@pytest.mark.filterwarnings("ignore::bayesnet_select.ConvergenceWarning")
def test_many_adjacent_classes_are_learned():
    X, y = graded(45)
    fit = bns.BNNClassifier(draws=200, **QUIET).fit(X, y)
    assert fit.likelihood_ == "categorical" and sorted(fit.select()) == ["v0", "v1"]
    assert np.abs(fit.predict(X) - y).mean() < 4


@pytest.mark.parametrize(
    ("estimator", "remedy"),
    [
        (bns.BNNClassifier(2, "squared", 1, draws=100, tune=100, **QUIET), 'likelihood="categorical"'),
        (bns.BARSClassifier(0, model_prior=lambda inputs, _: -500 * len(inputs), **QUIET), "sparse network"),
    ],
    ids=["squared", "BARS"],
)
def test_a_fit_that_learns_nothing_where_a_plain_model_does_is_failed(estimator, remedy):
    with pytest.warns(bns.ConvergenceWarning, match=f"hardly better than the base rate.*{remedy}"):
        estimator.fit(*graded(45))


def test_auto_takes_either_likelihood_says_why_and_then_is_that_fit(tmp_path):
    X, _ = normal(300, 2)
    chosen = set()
    for data in (load_wine(return_X_y=True), (X, X["v0"] * X["v1"] > 0)):
        auto = fit_quickly("BNNClassifier", *data)
        named = fit_quickly("BNNClassifier", *data, likelihood=auto.likelihood_)
        assert_allclose(auto.predict_proba(data[0]), named.predict_proba(data[0]))
        assert 1 <= auto.tau_ <= 4
        assert "in a pilot run" in auto.report(tmp_path / "report.html").read_text(encoding="utf-8")
        assert fit_quickly("BNNClassifier", *data, random_state=1).likelihood_ == auto.likelihood_
        chosen.add(auto.likelihood_)
    assert chosen == {"squared", "categorical"}


@pytest.mark.parametrize(
    "settings",
    [
        {"tau": 2},
        {"sampler": "paper", "structure_prior": bns.TruncatedPoisson(1), "weight_scale": 2, "rungs": 1},
    ],
)
def test_tau_or_the_papers_sampler_means_the_squared_error(settings):
    X, _ = normal(300, 2)
    assert fit_quickly("BNNClassifier", X, X["v0"] * X["v1"] > 0, **settings).likelihood_ == "squared"
