import pickle
import warnings
from copy import copy

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from bayesnet_select.compat.arviz import az, group
from bayesnet_select.data import examples, problems
from bayesnet_select.data.messages import DataWarning
from bayesnet_select.dense.bars.searching import random_search
from bayesnet_select.estimators.bars import BARSClassifier, BARSRegressor
from bayesnet_select.estimators.saving import load
from bayesnet_select.results.kinds import SearchFit, as_fit
from bayesnet_select.results.prediction.bars import members_of, predicting_by_draw
from bayesnet_select.results.verdict import ConvergenceWarning
from tests.fixtures.sklearn_checks import EXACT_WEIGHTS, SELECTOR, checks

unsettled = pytest.mark.filterwarnings("ignore::bayesnet_select.ConvergenceWarning")


def linear(estimator=BARSClassifier, **parameters):
    return estimator(0, search="exhaustive", random_state=0, **parameters)


def small_data(classes=2, rows=200, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 3))
    signal = np.stack([0 * X[:, 0], 1.5 * X[:, 0] + 0.4 * X[:, 1], -X[:, 0]], axis=1)
    if classes is None:
        return X, 100 + 10 * (signal[:, 1] + rng.normal(size=rows))
    return X, (signal + rng.gumbel(size=signal.shape))[:, :classes].argmax(axis=1)


def plain_logistic(X, y):
    """Heavy rows drown the penalty, whose parameter has another name in newer scikit-learn."""
    return LogisticRegression(tol=1e-8, max_iter=2000).fit(X, y, sample_weight=np.full(len(y), 1e6))


def row_of(fit, inputs, units=0):
    return fit.models_.set_index(["inputs", "hidden_units"]).T.to_dict()[tuple(inputs), units]


@pytest.fixture(scope="module")
def pima():
    return BARSClassifier(2, random_state=0).fit(*examples.pima()[0])


# Scores


@pytest.mark.parametrize("classes", [2, 3])
def test_linear_bic_equals_logistic_regression(classes):
    X, y = small_data(classes)
    peer = plain_logistic(X[:, :2], y)
    log_likelihood = -log_loss(y, peer.predict_proba(X[:, :2]), normalize=False)
    row = row_of(linear().fit(X, y), ["x0", "x1"])
    assert row["log_likelihood"] == pytest.approx(log_likelihood, abs=2e-3)
    assert row["bic"] == pytest.approx(log_likelihood - 3 * (classes - 1) / 2 * np.log(200), abs=2e-3)


def test_linear_bic_equals_least_squares():
    X, y = small_data(None)
    residuals = y - LinearRegression().fit(X[:, :2], y).predict(X[:, :2])
    # The variance's prior puts its mode at the sum of squares over n + 2, which costs every model 1 / n.
    expected = norm.logpdf(residuals, scale=residuals.std()).sum() - 1 / 200 - 4 / 2 * np.log(200)
    assert row_of(linear(BARSRegressor).fit(X, y), ["x0", "x1"])["bic"] == pytest.approx(expected, abs=2e-3)


def test_separable_classes_give_finite_results():
    X = np.random.default_rng(0).normal(size=(100, 2))
    fit = BARSClassifier(2, random_state=0).fit(X, X[:, 0] > 0)
    chances = fit.predict_proba(2 * X)
    assert np.isfinite(fit.models_["bic"]).all() and np.isfinite(fit.relevance().drop(columns="why_not")).all(
        axis=None
    )
    assert np.abs(group(fit.idata_, "search")["parameters"]).max() < 100
    assert ((chances > 0) & (chances < 1)).all() and fit.select() == ["x0"]


def test_exact_regression_gives_finite_results():
    X, _ = small_data()
    fit = BARSRegressor(1, random_state=0).fit(X, 3 + 2 * X[:, 0])
    assert np.isfinite(fit.models_["bic"]).all() and fit.select() == ["x0"]
    np.testing.assert_allclose(fit.predict(X), 3 + 2 * X[:, 0], atol=1e-3)


# Searches


def test_pima_search_agrees_with_the_exhaustive_one(pima):
    train, (X_test, y_test) = examples.pima()
    exact = clone(pima).set_params(search="exhaustive").fit(*train)
    mc3 = clone(pima).set_params(search="mc3").fit(*train)
    assert len(exact.models_) == 127 * 3 + 1
    np.testing.assert_allclose(pima.inclusion_probabilities_, exact.inclusion_probabilities_, atol=0.05)
    gap = (mc3.inclusion_probabilities_ - exact.inclusion_probabilities_).abs()
    assert (gap <= 4 * mc3.relevance()["mcse"].reindex(gap.index) + 1e-3).all()
    np.testing.assert_allclose(
        mc3.models_["probability"], mc3.models_["visits"] / mc3.models_["visits"].sum()
    )
    assert (pima.predict(X_test) != y_test).sum() <= 72


def test_tables(pima):
    models, relevance = pima.models_, pima.relevance()
    assert list(models) == ["inputs", "hidden_units", "log_likelihood", "bic", "probability", "visits"]
    assert list(relevance) == [
        "inclusion",
        "mcse",
        "prior_inclusion",
        "bayes_factor",
        "nonlinear",
        "frequency",
        "why_not",
    ]
    assert models["probability"].is_monotonic_decreasing and relevance["inclusion"].is_monotonic_decreasing
    with_age = models[["age" in inputs for inputs in models["inputs"]]]
    age = relevance.loc["age"]
    assert age["inclusion"] == pytest.approx(with_age["probability"].sum())
    assert age["nonlinear"] == pytest.approx(with_age.query("hidden_units > 0")["probability"].sum())
    assert age["frequency"] == pytest.approx(with_age["probability"] @ with_age["hidden_units"].clip(lower=1))
    odds = np.array([min(len(inputs) / (8 - len(inputs)), 0.5) for inputs in with_age["inputs"]])
    assert age["bayes_factor"] == pytest.approx(
        (with_age["probability"] / odds).sum() / (1 - age["inclusion"])
    )
    np.testing.assert_allclose(
        pima.hidden_units_probabilities_, models.groupby("hidden_units")["probability"].sum()
    )


def test_credit_settles_and_predicts_nearly_as_well_as_logistic_regression():
    """BIC leaves out a few weak inputs, which costs about 0.01 in log loss against keeping them all."""
    X, y = examples.credit()
    train = np.random.default_rng(0).permutation(len(X)) % 2 == 0
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)  # a gap in a column that had none in this half
        fit = BARSClassifier(3, random_state=0).fit(X[train], y[train])
        encoded, ours = fit.encoder_.transform(X), fit.predict_proba(X[~train])
    theirs = LogisticRegression(max_iter=1000).fit(encoded[train], y[train]).predict_proba(encoded[~train])
    assert fit.diagnose().ok and set(fit.inclusion_probabilities_.index) == set(X)
    assert {"Records", "Job", "Income"} <= set(fit.select())
    assert log_loss(y[~train], ours) < log_loss(y[~train], theirs) + 0.02


def test_noise_selects_nothing():
    X, y = problems.noise(n=300, p=200)
    fit = BARSClassifier(random_state=0).fit(X, y)
    assert fit.select() == [] and fit.models_.loc[0, "inputs"] == ()
    assert np.abs(fit.predict_proba(X)[:, 1] - y.mean()).mean() < 0.02


def test_xor_is_found_from_the_empty_start():
    inclusion = BARSClassifier(walkers=1, random_state=0).fit(*problems.xor()).inclusion_probabilities_
    assert inclusion.iloc[:2].min() > 0.95 and inclusion.iloc[2:].max() < 0.5


@unsettled
def test_more_columns_than_rows():
    X = np.random.default_rng(0).normal(size=(30, 60))
    fit = BARSRegressor(2, steps=300, random_state=0).fit(X, 3 * X[:, 0] + np.sin(np.arange(30)))
    assert fit.select() == ["x0"] and group(fit.idata_, "search")["parameter_count"].max() <= 15
    assert fit.relevance()["prior_inclusion"].max() < 0.15


def test_copies_of_a_column_share_its_inclusion():
    X, y = small_data()
    inclusion = BARSClassifier(1, random_state=0).fit(X[:, [0, 0, 2]], y).inclusion_probabilities_
    assert inclusion["x0"] == pytest.approx(inclusion["x1"], abs=0.01) and 0.5 <= inclusion["x0"] < 0.6


def test_exhaustive_says_how_large_the_space_is():
    with pytest.raises(ValueError, match="would fit 98,302 models"):
        BARSClassifier(2, search="exhaustive").fit(*problems.noise(p=15))
    with pytest.raises(ValueError, match=r"about 10\^60 models"):
        linear().fit(*problems.noise(p=200))


def test_unsettled_search_warns_and_names_the_inputs():
    with pytest.warns(ConvergenceWarning, match=r"walkers disagree .* 'x\d+'.* Set steps to 400"):
        fit = BARSClassifier(0, model_prior="uniform", steps=100, random_state=0).fit(*problems.noise(p=40))
    assert not fit.diagnose().ok


def test_interrupt_keeps_the_finished_rounds(monkeypatch):
    calls, real = iter(range(100)), random_search._walk_round

    def interrupted(*task):
        if next(calls) == 10:
            raise KeyboardInterrupt
        return real(*task)

    monkeypatch.setattr(random_search, "_walk_round", interrupted)
    with pytest.warns(ConvergenceWarning, match="interrupted"):
        assert "x0" in BARSClassifier(1, random_state=0).fit(*small_data()).select()


# Inputs, priors and weights


def test_text_gaps_groups_forced_and_constant_inputs(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 4)), columns=["a/b", "größe", "<script>", "forced"])
    X["city"], X["flat"] = rng.choice(list("pqrstu"), 300), 1.0
    y = np.where(2 * X["a/b"] + 3 * X["city"].isin(list("pqr")) + rng.logistic(size=300) > 1.5, "yes", "no")
    X.loc[::10, "a/b"] = np.nan
    fit = BARSClassifier(1, groups={"pair": ["a/b", "größe"]}, always_include=["forced"], random_state=0)
    with pytest.warns(DataWarning, match="flat"):
        fit.fit(X, y)
    assert set(fit.select()) == {"pair", "city", "forced"}
    assert all("forced" in inputs for inputs in fit.models_["inputs"])
    assert fit.relevance().loc["flat", "inclusion"] == 0 and np.isfinite(
        fit.relevance().drop(columns="why_not")
    ).all(axis=None)
    best = fit.models_.iloc[0]
    assert best["log_likelihood"] - best["bic"] == pytest.approx((3 + 5 + 1 + 1) / 2 * np.log(300))
    fit.save(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(load(tmp_path / "fit.nc").relevance(), fit.relevance())


@pytest.mark.parametrize("search", ["bars", "exhaustive"])
def test_no_usable_input_gives_the_base_rate(search, tmp_path):
    with pytest.warns(DataWarning):
        fit = BARSClassifier(search=search).fit(np.ones((40, 2)), np.arange(40) < 10)
    fit.save(tmp_path / "fit.nc")
    np.testing.assert_allclose(load(tmp_path / "fit.nc").predict_proba([[1, 1]]), [[0.75, 0.25]], atol=0.005)
    assert fit.select() == []


def test_units_and_order_of_columns_do_not_matter():
    X, y = small_data()
    moved = linear().fit((X * [1e9, 1, 1] + [0, 1e9, 0])[:, ::-1], y)
    np.testing.assert_allclose(
        moved.inclusion_probabilities_[::-1], linear().fit(X, y).inclusion_probabilities_, atol=1e-3
    )


@pytest.mark.parametrize("search", ["bars", "exhaustive"])
def test_user_prior(search):
    def prior(inputs, hidden_units):
        return -np.inf if "x0" in inputs else 3.0 * ("x2" in inputs)

    fit = BARSClassifier(0, search=search, model_prior=prior, random_state=0).fit(*small_data())
    plain = linear(model_prior="uniform").fit(*small_data())
    odds = [row_of(f, ["x2"])["probability"] / row_of(f, [])["probability"] for f in (fit, plain)]
    assert fit.inclusion_probabilities_["x0"] == 0
    assert odds[0] / odds[1] == pytest.approx(np.exp(3), rel=0.01)


@pytest.mark.parametrize(("estimator", "classes"), [(BARSClassifier, 3), (BARSRegressor, None)])
def test_sample_weight_counts_rows(estimator, classes):
    (X, y), counts = small_data(classes), np.arange(200) % 3
    weighted = linear(estimator, weight_kind="counts").fit(X, y, sample_weight=counts)
    repeated = linear(estimator, weight_kind="counts").fit(X.repeat(counts, axis=0), y.repeat(counts))
    np.testing.assert_allclose(weighted.models_["bic"], repeated.models_["bic"], atol=1e-3)


def test_class_weight_is_a_relative_weight_on_rows():
    X, y = small_data()
    by_class, by_row = (
        linear(class_weight={1: 4}).fit(X, y),
        linear(weight_kind="relative").fit(X, y, 1 + 3 * y),
    )
    np.testing.assert_allclose(by_class.predict_proba(X), by_row.predict_proba(X), atol=2e-3)
    assert by_class.predict(X).mean() > linear().fit(X, y).predict(X).mean() + 0.1


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"search": "greedy"}, "search must be"),
        ({"prediction": "mode"}, "prediction must be"),
        ({"model_prior": "flat"}, "model_prior must be"),
        ({"model_prior": (1, 0)}, "model_prior must be"),
        ({"model_prior": lambda inputs, units: np.nan}, "returned nan"),
        ({"model_prior": lambda inputs, units: -np.inf}, "rules out the smallest"),
        ({"max_hidden_units": 1.5}, "max_hidden_units"),
        ({"steps": "many"}, "steps"),
        ({"weight_scale": 0}, "weight_scale"),
        ({"always_include": [0, 1, 2]}, "Force fewer"),
    ],
)
def test_bad_parameters(parameters, message):
    with pytest.raises(ValueError, match=message):
        BARSClassifier(**parameters).fit(small_data(rows=6)[0], [0, 1] * 3)


def test_weights_that_are_shares_are_refused():
    with pytest.raises(ValueError, match="weights are shares"):
        BARSClassifier(weight_kind="counts").fit(*small_data(), sample_weight=np.full(200, 1 / 200))


# Prediction


def test_average_best_and_median(pima):
    (X, y), (X_test, _) = examples.pima()

    for prediction, inputs in [("best", list(pima.models_.loc[0, "inputs"])), ("median", pima.select())]:
        chosen = copy(pima).set_params(prediction=prediction)
        expected = plain_logistic(X[inputs], y).predict_proba(X_test[inputs])
        np.testing.assert_allclose(chosen.predict_proba(X_test), expected, atol=0.005)
    encoded = pima.encoder_.transform(X_test)
    shares = [member.share for member in members_of(as_fit(pima).search, "average")]
    np.testing.assert_allclose(shares, pima.models_["probability"][: len(shares)], atol=1e-4)
    # A probability's mean over the weights is a little nearer to one half than its value at their mode.
    by_draw = predicting_by_draw(pima.idata_, 1000)(encoded)
    np.testing.assert_allclose(by_draw.mean(axis=0), pima.predict_proba(X_test), atol=0.03)


def test_median_model_need_not_be_the_best():
    rng = np.random.default_rng(0)
    X = np.repeat(rng.normal(size=(100, 1)), 3, axis=1)
    fit = linear(BARSRegressor, prediction="median").fit(X, X[:, 0] + rng.normal(size=100))
    assert fit.inclusion_probabilities_.max() < 0.5 and len(fit.models_.loc[0, "inputs"]) == 1
    assert np.ptp(fit.predict(X)) == 0


def test_several_outputs():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3))
    means = np.c_[1000 * np.tanh(3 * X[:, 0]), 5 + X[:, 1]]
    fit = BARSRegressor(3, random_state=0).fit(X, means + rng.normal(0, [100, 0.1], (200, 2)))
    assert set(fit.select()) == {"x0", "x1"} and fit.models_.loc[0, "hidden_units"] == 2
    assert (np.std(fit.predict(X) - means, axis=0) < [40, 0.04]).all()
    assert fit.predict_interval(X)[0].shape == (200, 2)


def test_laplace_and_sample_best_give_the_least_squares_intervals(tmp_path):
    (X, y), (X_new, y_new) = small_data(None), small_data(None, rows=1000, seed=1)
    fit = linear(BARSRegressor, prediction="best").fit(X, y)
    assert fit.models_.loc[0, "inputs"] == ("x0", "x1")
    approximate = {kind: fit.predict_interval(X_new, kind=kind) for kind in ("credible", "predictive")}
    by_draw = predicting_by_draw(fit.idata_, 1000)(fit.encoder_.transform(X_new))[..., 0]
    np.testing.assert_allclose(
        by_draw.mean(axis=0), copy(fit).set_params(prediction="average").predict(X_new), atol=0.03
    )
    trace = fit.sample_best(2, tune=200)
    assert group(trace, "posterior")["model0_output_weights"].shape == (2, 500, 2, 1)
    assert az.summary(trace)["r_hat"].astype(float).max() < 1.05

    design, new = (np.c_[np.ones(len(rows)), rows[:, :2]] for rows in (X, X_new))
    noise = np.sqrt(np.linalg.lstsq(design, y)[1][0] / 197)
    leverage = np.sum(new @ np.linalg.inv(design.T @ design) * new, axis=1)
    inside = ((X.min(axis=0) < X_new) & (X_new < X.max(axis=0))).all(axis=1)  # The others are widened.
    # The width of a 90% interval from 500 effective draws has a relative standard error of 4%.
    for kind, variance, tolerance in [("credible", leverage, 0.16), ("predictive", 1 + leverage, 0.02)]:
        for lower, upper in (approximate[kind], fit.predict_interval(X_new, 0.9, kind=kind)):
            ratios = (upper - lower) / (2 * 1.653 * noise * np.sqrt(variance))
            np.testing.assert_allclose(ratios[inside], 1, rtol=tolerance)
    assert np.mean((lower < y_new) & (y_new < upper)) == pytest.approx(0.9, abs=4 * 0.02)
    fit.save(tmp_path / "fit.nc")
    np.testing.assert_array_equal(load(tmp_path / "fit.nc").predict_interval(X_new), (lower, upper))


@pytest.mark.parametrize(
    ("estimator", "units", "truth"),
    [
        (BARSRegressor, 0, lambda x: 2 * x),
        (BARSRegressor, 1, lambda x: 3 * np.tanh(2 * x)),
        (BARSClassifier, 0, lambda x: norm.cdf(x)),
    ],
    ids=["line", "curve", "classes"],
)
def test_credible_intervals_cover_the_truth(estimator, units, truth):
    rng, grid, covered = np.random.default_rng(0), np.linspace(-1.5, 1.5, 7), []
    for _ in range(20):
        x, fit = rng.normal(size=90), estimator(units, search="exhaustive", starts=2, random_state=0)
        if estimator is BARSClassifier:
            ends = np.array(
                fit.fit(x[:, None], rng.random(90) < truth(x)).predict_interval(grid[:, None], 0.8)
            )[..., 1]
        else:
            ends = fit.fit(x[:, None], rng.normal(truth(x), 0.5)).predict_interval(
                grid[:, None], 0.8, "credible"
            )
        covered.append(np.mean((ends[0] < truth(grid)) & (truth(grid) < ends[1])))
    assert np.mean(covered) == pytest.approx(0.8, abs=3.5 * np.std(covered, ddof=1) / np.sqrt(20))


@unsettled
def test_sample_best_on_hidden_units():
    X, y = problems.xor(n=200, p=2)
    fit = BARSClassifier(4, random_state=0).fit(X, y)
    at_mode = fit.predict(X)
    posterior = group(fit.sample_best(draws=30, tune=50, chains=1), "posterior")
    lower, upper = fit.predict_interval(X)
    assert {f"model0_{rv.name}" for rv in fit.model_.free_RVs} == set(posterior)
    assert (fit.predict(X) == at_mode).mean() > 0.95 and (upper - lower).max() > 0.2
    assert "In sample_best, model 0: Too few draws" in str(fit.diagnose())


# State and scikit-learn


def test_the_trace_holds_the_whole_fit(pima, tmp_path):
    X_test = examples.pima()[1][0]
    pima.save(tmp_path / "fit.nc")
    assert "y" in pima.model_.named_vars
    for again in (load(tmp_path / "fit.nc"), pickle.loads(pickle.dumps(pima))):
        pd.testing.assert_frame_equal(again.models_, pima.models_)
        np.testing.assert_array_equal(again.predict_proba(X_test), pima.predict_proba(X_test))
        assert again.diagnose() == pima.diagnose() and isinstance(as_fit(again), SearchFit)
        pd.testing.assert_frame_equal(as_fit(again.idata_).table, pima.relevance().drop(columns="why_not"))


@unsettled
def test_the_seed_fixes_the_result_in_threads():
    estimator, (X, y) = BARSClassifier(2, steps=60, random_state=3), small_data()
    alone = clone(estimator).fit(X, y)
    with joblib.parallel_config("threading"):
        spread = clone(estimator).set_params(n_jobs=2).fit(X, y)
    pd.testing.assert_frame_equal(spread.models_, alone.models_, check_exact=True)
    paths = group(spread.idata_, "posterior")["model"].values
    assert (paths[0] != paths[2]).any()
    assert not clone(estimator).set_params(random_state=4).fit(X, y).models_.equals(alone.models_)


def test_pipeline_and_grid_search():
    X, y = small_data()
    pipeline = make_pipeline(linear(), LogisticRegression())
    grid = GridSearchCV(pipeline, {"barsclassifier__model_prior": ["uniform", (1, 10)]}, cv=2).fit(X, y)
    assert grid.best_score_ > 0.65 and grid.best_estimator_[0].get_support().tolist()[::2] == [True, False]


QUICK = {"max_hidden_units": 1, "walkers": 1, "steps": 200, "starts": 1, "random_state": 0}


@unsettled
@pytest.mark.filterwarnings("ignore::bayesnet_select.data.messages.DataWarning")
@pytest.mark.parametrize(
    ("estimator", "check"),
    [
        *checks(BARSClassifier(**QUICK), EXACT_WEIGHTS),
        *checks(BARSRegressor(**QUICK), EXACT_WEIGHTS, SELECTOR),
    ],
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
