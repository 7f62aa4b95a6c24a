import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from sklearn.base import clone
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from bayesnet_select.compat.arviz import az, group, make_trace
from bayesnet_select.data.messages import DataWarning
from bayesnet_select.dense import compiled, nuts
from bayesnet_select.estimators.ard import ARDClassifier
from bayesnet_select.estimators.saving import load
from bayesnet_select.results.kinds import ArdFit, as_fit
from bayesnet_select.results.verdict import ConvergenceWarning
from tests.fixtures.sklearn_checks import EXACT_WEIGHTS, checks
from tests.monte_carlo import LIMIT

unsettled = pytest.mark.filterwarnings("ignore::bayesnet_select.ConvergenceWarning")
QUICK = {"hidden_units": 2, "draws": 10, "tune": 30, "chains": 1, "max_treedepth": 3, "random_state": 0}


def ring(rows=120, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["noise", "signal", "more noise"])
    return X, np.where(4 * (X["signal"] ** 2 - 0.5) + rng.logistic(size=rows) > 0, "far", "near")


@pytest.fixture(scope="module")
def fit():
    return ARDClassifier(3, draws=250, tune=250, random_state=0).fit(*ring())


def test_finds_a_nonlinear_input_and_predicts(fit):
    X, y = ring(rows=500, seed=1)
    table, (lower, upper), mean = fit.relevance(), fit.predict_interval(X), fit.predict_proba(X)
    assert list(table) == ["scale", "scale_lower", "scale_upper"] and table.index[0] == "signal"
    assert table["scale"].iloc[0] > 3 * table["scale"].iloc[1]
    assert not hasattr(fit, "inclusion_probabilities_") and not hasattr(fit, "select")
    assert fit.score(X, y) > 0.78
    assert (lower < upper).all() and ((lower < mean) & (mean < upper)).mean() > 0.85


def test_the_trace_holds_the_whole_fit(fit, tmp_path):
    X, _ = ring()
    fit.save(tmp_path / "fit.nc")
    for again in (load(tmp_path / "fit.nc"), pickle.loads(pickle.dumps(fit))):
        np.testing.assert_array_equal(again.predict_proba(X), fit.predict_proba(X))
        pd.testing.assert_series_equal(again.scales_, fit.scales_)
        assert again.diagnose() == fit.diagnose() and isinstance(as_fit(again), ArdFit)


def test_verdict_ignores_signs_of_units_but_not_scales(fit):
    groups = {
        name: group(fit.idata_, name).copy(deep=True)
        for name in ("posterior", "sample_stats", "constant_data")
    }
    for name in ("hidden_bias", "hidden_weights", "output_weights"):
        groups["posterior"][name].values[0] *= -1
    assert as_fit(make_trace(groups)).verdict().ok
    groups["posterior"]["input_scale"].values[0, :, 0] += 5
    groups["sample_stats"]["diverging"].values[0] = True
    verdict = as_fit(make_trace(groups)).verdict()
    assert not verdict.ok and "the scale of noise" in str(verdict) and "target_accept" in str(verdict)


@unsettled
@pytest.mark.parametrize("classes", [2, 3])
def test_draws_and_predictions_are_those_of_the_pymc_model(classes):
    X, y = ring(rows=30)[0], np.arange(30) % classes
    fit = ARDClassifier(**QUICK, groups={"both": ["noise", "more noise"]}).fit(X, y)
    model, draw = fit.model_, group(fit.idata_, "posterior").isel(chain=0, draw=-1)
    point = {
        value.name: np.log(draw[rv.name].values) if value.name.endswith("_log__") else draw[rv.name].values
        for rv, value in model.rvs_to_values.items()
        if rv in model.free_RVs
    }
    outputs = [model.logp(), model.observedlogp, *model.replace_rvs_by_values([model["hidden_weights"]])]
    total, observed, weights = model.compile_fn(outputs, inputs=model.value_vars, mode="FAST_COMPILE")(point)
    chances = next(as_fit(fit).chunks(fit.encoder_.transform(X)))[QUICK["draws"] - 1]
    assert group(fit.idata_, "sample_stats")["lp"][0, -1] == pytest.approx(total)
    assert np.log(chances[np.arange(30), y]).sum() == pytest.approx(observed)
    np.testing.assert_allclose(draw["hidden_weights"], weights)
    assert list(fit.scales_.index) == ["both", "signal"]


@unsettled
def test_without_data_the_chains_follow_the_prior():
    X, y = ring(rows=10)
    fit = ARDClassifier(1, draws=600, tune=200, random_state=0, weight_kind="counts")
    fit.fit(X[["signal"]], y, np.full(10, 1e-9))
    posterior = group(fit.idata_, "posterior")
    for name, mean in [("common_scale", np.sqrt(2 / np.pi)), ("output_scale", 3 * np.sqrt(2 / np.pi))]:
        draws = posterior[name].values
        assert abs(draws.mean() - mean) < LIMIT * draws.std() / np.sqrt(float(az.ess(draws)))


@unsettled
def test_chunks_do_not_change_the_draws(monkeypatch):
    whole = ARDClassifier(**QUICK).fit(*ring())
    monkeypatch.setattr(nuts, "_CHUNK", 7)
    assert group(ARDClassifier(**QUICK).fit(*ring()).idata_, "posterior").equals(
        group(whole.idata_, "posterior")
    )


@unsettled
def test_the_seed_fixes_the_draws_on_dask():
    estimator = ARDClassifier(**QUICK | {"chains": 2})
    alone = group(clone(estimator).fit(*ring()).idata_, "posterior")
    settings = {"host": "127.0.0.1", "dashboard_address": None, "processes": False, "protocol": "tcp"}
    with LocalCluster(n_workers=2, **settings) as cluster, Client(cluster), joblib.parallel_config("dask"):
        spread = group(estimator.set_params(n_jobs=2).fit(*ring()).idata_, "posterior")
    assert spread.equals(alone) and (alone["common_scale"][0] != alone["common_scale"][1]).all()


def test_interrupt_keeps_the_draws_so_far(monkeypatch):
    calls, real = iter(range(100)), nuts._run_chunk

    def interrupted(*task):
        if next(calls) == 3:
            raise KeyboardInterrupt
        return real(*task)

    monkeypatch.setattr(nuts, "_run_chunk", interrupted)
    with pytest.warns(ConvergenceWarning, match="interrupted after 100 of 1,000 draws"):
        fit = ARDClassifier(**QUICK | {"draws": 1000}).fit(*ring())
    assert group(fit.idata_, "posterior").sizes["draw"] == 100


@unsettled
def test_text_and_constant_columns_compile_nothing_new(fit):
    before, (X, y) = dict(compiled._compiled), ring(rows=60)
    with pytest.warns(DataWarning, match="flat"):
        other = ARDClassifier(**QUICK).fit(X.assign(city=list("abc") * 20, flat=1), y)
    assert compiled._compiled == before
    assert other.scales_["flat"] == 0 and other.scales_["city"] > 0 and len(other.feature_importances_) == 5


@unsettled
def test_no_usable_input(tmp_path):
    with pytest.warns(DataWarning):
        fit = ARDClassifier(**QUICK | {"draws": 60}).fit(np.ones((200, 1)), np.arange(200) < 50)
    fit.save(tmp_path / "fit.nc")
    assert load(tmp_path / "fit.nc").predict_proba([[1]])[0, 1] == pytest.approx(0.25, abs=0.06)


@unsettled
def test_weights_count_rows():
    (X, y), counts = ring(rows=40), np.arange(40) % 3
    # The runs end before rounding errors can part the chains.
    brief = ARDClassifier(**QUICK | {"tune": 5, "draws": 5}, weight_kind="counts")
    repeated = clone(brief).fit(X.loc[X.index.repeat(counts)], y.repeat(counts)).predict_proba(X)
    np.testing.assert_allclose(clone(brief).fit(X, y, counts).predict_proba(X), repeated, atol=1e-6)
    assert not np.allclose(clone(brief).fit(X, y).predict_proba(X), repeated, atol=1e-3)
    assert (ARDClassifier(**QUICK, class_weight={"far": 50}).fit(X, y).predict(X) == "far").mean() > 0.9


@unsettled
def test_pipeline_and_grid_search(fit):
    assert SelectFromModel(fit, prefit=True).get_support().tolist() == [False, True, False]
    grid = GridSearchCV(make_pipeline(ARDClassifier(**QUICK)), {"ardclassifier__hidden_units": [1, 2]}, cv=2)
    assert np.isfinite(grid.fit(*ring()).cv_results_["mean_test_score"]).all()


@pytest.mark.parametrize(
    "parameters", [{"hidden_units": 0}, {"draws": 2.5}, {"tune": -1}, {"target_accept": 1}]
)
def test_bad_parameters(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        ARDClassifier(**parameters).fit(*ring())


@unsettled
@pytest.mark.filterwarnings("ignore::bayesnet_select.data.messages.DataWarning")
@pytest.mark.parametrize(("estimator", "check"), checks(ARDClassifier(**QUICK), EXACT_WEIGHTS))
def test_scikit_learn_checks(estimator, check):
    check(estimator)
