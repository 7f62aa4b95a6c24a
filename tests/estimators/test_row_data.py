"""What comes with the rows: their labels, grades, durations and exposures."""

import datetime
import re

import numpy as np
import pandas as pd
import pymc as pm
import pytest
import sklearn
from sklearn.model_selection import cross_val_score

import bayesnet_select as bns
from bayesnet_select.compat.arviz import group

SHORT = {"hidden_units": 2, "draws": 60, "tune": 60, "chains": 2, "random_state": 0, "progressbar": False}
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.standard_normal((200, 3)), columns=["a", "b", "c"])
YEARS = pd.Series(RNG.uniform(5, 50, 200))
COUNTS = pd.Series(RNG.poisson(YEARS * np.exp(0.5 * X["a"])))
FATE, END = RNG.exponential(400 * np.exp(-X["a"])), RNG.uniform(100, 900, 200)
LIVES = pd.DataFrame({"days": np.ceil(np.minimum(FATE, END)), "died": FATE < END})
pytestmark = pytest.mark.filterwarnings("ignore::bayesnet_select.ConvergenceWarning")


def shuffled(values):
    return values.sample(frac=1, random_state=0)


def in_days(values):
    return pd.to_timedelta(values, "D")


@pytest.fixture(scope="module")
def fits():
    with pytest.warns(bns.ConvergenceWarning):
        few = SHORT | {"draws": 10}
        return {
            "counts": bns.BNNRegressor(likelihood="poisson", **few).fit(X, COUNTS, exposure=YEARS),
            "lives": bns.BNNSurvival(horizon=365, **few).fit(X, LIVES),
        }


@pytest.mark.parametrize("argument", ["y", "sample_weight", "exposure", "clusters"])
def test_an_argument_in_another_row_order_is_refused_with_both_remedies(argument, fits):
    given = {"y": COUNTS, "sample_weight": YEARS, "exposure": YEARS, "clusters": COUNTS % 7}
    given[argument] = shuffled(given[argument])
    remedies = rf"{argument}\.loc\[X\.index\].*{argument}\.to_numpy\(\)"
    for call in (bns.BNNRegressor().fit, fits["counts"].score):
        with pytest.raises(ValueError, match=remedies):
            call(X, **given)


@pytest.mark.parametrize("name", ["BARSRegressor", "BARSClassifier", "ARDClassifier", "BNNClassifierCV"])
def test_every_estimator_refuses_a_target_in_another_row_order(name):
    with pytest.raises(ValueError, match="another order"):
        getattr(bns, name)().fit(X, shuffled(COUNTS % 2))


def test_a_built_in_term_refuses_a_target_in_another_row_order():
    with pm.Model():
        net = bns.SparseNetwork("net", shuffled(X))
        with pytest.raises(ValueError, match="y has the row labels of X in another order"):
            bns.poisson_likelihood("fit", net, COUNTS)
        with pytest.raises(ValueError, match="event has the row labels"):
            bns.survival_likelihood("fit", net, shuffled(LIVES["days"]), LIVES["died"])
        bns.survival_likelihood("fit", net, in_days(shuffled(LIVES["days"])), shuffled(LIVES["died"]))


def test_no_label_of_the_index_is_saved_or_reported(tmp_path):
    table, y = X.set_axis([f"person{row}" for row in range(200)]), X["a"] + 0.1 * X["b"] ** 3
    table.iloc[9, 2], y[17] = 1e6, 40
    with pytest.warns(bns.DataWarning):
        fit = bns.BNNRegressor(likelihood="student", **SHORT).fit(table, y.to_numpy(), np.arange(200) != 3)
    fit.save(tmp_path / "fit.nc")
    page = fit.report(tmp_path / "report.html").read_text(encoding="utf-8")
    assert "person" not in page and b"person" not in (tmp_path / "fit.nc").read_bytes()
    assert re.search(r"counting from 0\. Row <bdi>17</bdi> has 40,", page)


def test_grades_follow_their_order_or_their_numbers_and_never_the_alphabet():
    grades = pd.cut(X["a"], [-9, -0.5, 0.5, 9], labels=["poor", "fair", "good"])
    ordinal = bns.BNNClassifier(likelihood="ordinal", **SHORT | {"draws": 5, "tune": 5})
    assert list(ordinal.fit(X, grades).classes_) == ["poor", "fair", "good"]
    digits = grades.cat.rename_categories(["2", "9", "10"]).astype(str)
    assert list(ordinal.fit(X, digits).classes_) == ["2", "9", "10"]
    with pytest.raises(ValueError, match="order"):
        ordinal.fit(X, grades.astype(str))


def test_durations_give_the_fit_that_days_give(fits, tmp_path):
    few = SHORT | {"draws": 10}
    survival = bns.BNNSurvival(horizon=datetime.timedelta(days=365), **few)
    survival.fit(X, LIVES.assign(days=in_days(LIVES["days"]))).save(tmp_path / "fit.nc")
    survival = bns.load(tmp_path / "fit.nc")
    assert survival.horizon == survival.horizon_ == pd.Timedelta("365D")
    for times in (in_days([30, 365]), np.array([720, 8760], "timedelta64[h]"), list(in_days([30, 365]))):
        np.testing.assert_allclose(
            survival.predict_survival(X, times), fits["lives"].predict_survival(X, [30, 365])
        )
    assert survival.score(X, LIVES.assign(days=in_days(LIVES["days"]))) == fits["lives"].score(X, LIVES)
    with pytest.raises(ValueError, match="the fit has durations"):
        survival.predict_survival(X, [30])
    counts = bns.BNNRegressor(likelihood="poisson", **few).fit(X, COUNTS, exposure=in_days(YEARS.round()))
    np.testing.assert_allclose(counts.predict(X, exposure=pd.Timedelta("48h")), 2 * counts.predict(X))
    with pytest.raises(ValueError, match="the fit has durations"):
        counts.predict(X, exposure=2)


def test_durations_are_not_mixed_with_plain_numbers(fits):
    for call in (
        lambda: fits["lives"].predict_survival(X, in_days([30])),
        lambda: fits["lives"].predict_survival(X, [30, np.timedelta64(5, "D")]),
        lambda: fits["counts"].predict(X, exposure=in_days(YEARS)),
        lambda: bns.BNNSurvival(horizon=pd.Timedelta("30D")).fit(X, LIVES),
        lambda: bns.BNNSurvival(horizon=30).fit(X, LIVES.assign(days=in_days(LIVES["days"]))),
    ):
        with pytest.raises(ValueError, match="duration"):
            call()


def test_a_time_of_zero_is_fitted_as_the_earliest_of_times():
    lives = LIVES.assign(days=LIVES["days"].where(X.index >= 6, 0))
    early = lives.assign(days=lives["days"].replace(0, LIVES["days"][6:].min() / 2))
    fit, twin = (bns.BNNSurvival(**SHORT).fit(X, y) for y in (lives, early))
    np.testing.assert_array_equal(fit.predict(X), twin.predict(X))
    assert fit.select()[0] == "a" and np.isfinite(bns.loo(fit).scores.to_numpy()).all()
    assert (group(fit.idata_, "constant_data")["fit_y"].values[:6, 0] == 0).all()
    assert (fit.predict_survival(X, [0]) == 1).all()


def test_an_event_in_words_gets_the_name_of_the_flag():
    with pytest.raises(ValueError, match=r"holds '.:\w+' in row 0.*--event-is"):
        bns.BNNSurvival().fit(X, LIVES.assign(died=np.where(LIVES["died"], "1:DEAD", "0:ALIVE")))


def test_counts_are_never_scored_without_their_exposure(fits):
    with pytest.raises(ValueError, match="score needs exposure"):
        fits["counts"].score(X, COUNTS)
    with sklearn.config_context(enable_metadata_routing=True):
        estimator = bns.BNNRegressor(likelihood="poisson", **SHORT)
        assert cross_val_score(estimator, X, COUNTS, params={"exposure": YEARS}, cv=2).min() > 0.8


def test_real_far_values_are_fitted_and_intervals_widen_beyond_the_data():
    rng = np.random.default_rng(1)
    table = X.assign(a=np.r_[rng.uniform(10, 40, 6), rng.random(194)], b=rng.uniform(0, 10, 200))
    y = 2 * table["a"] + 3 * table["b"] + 0.3 * rng.standard_normal(200)
    new = pd.DataFrame({"a": [0.5, 12, 38, 0, 0, 0], "b": [0, 0, 0, 19.5, 20.5, 100], "c": 0.0})
    with pytest.warns(bns.DataWarning):
        fit = bns.BNNRegressor(**SHORT | {"draws": 200, "tune": 200}).fit(table, y)
        predicted, (lower, upper) = fit.predict(new), fit.predict_interval(new)
    np.testing.assert_allclose(predicted[:3], [1, 24, 76], atol=2)
    assert abs(predicted[4] - predicted[3]) < 4
    assert (lower[3:] < 31).all() and (upper[3:] > [58.5, 61.5, 300]).all()
