"""The report says what was assumed of the rows, and a drift is time's own finding."""

import numpy as np
import pandas as pd
import pytest

import bayesnet_select as bns
from bayesnet_select.report.summary import Summary
from tests.fixtures.reports import said, told
from tests.fixtures.small import quick
from tests.fixtures.traces import jitter, planted, standard_inputs

ROWS = 200
STEP, DAYS = np.arange(ROWS), pd.date_range("2020-01-01", periods=ROWS)
SEASON = 30 * np.sin(STEP / 8)


def fitted(level, time=None, **columns):
    X = standard_inputs(rows=ROWS).assign(**columns)
    y = 10 * X["a"] + level + 10 * np.random.default_rng(0).standard_normal(ROWS)
    estimator = quick("BNNRegressor", likelihood="gaussian", draws=150, tune=150, n_jobs=1)
    return estimator.fit(X, y.rename("sales"), time=time)


pytestmark = pytest.mark.filterwarnings("ignore::bayesnet_select.ConvergenceWarning")


def test_independent_rows_are_called_so():
    assert "The rows are taken to be independent of each other." in said(planted({"a -> output": 1}))


def test_a_fit_that_is_no_better_than_a_guess_shows_no_calibration(tmp_path):
    page = bns.report(planted({"a -> output": jitter(0.01)}), tmp_path / "report.html").read_text(
        encoding="utf-8"
    )
    assert "The predictions in detail" in page and "Calibration" not in page and "It explains" not in page


@pytest.fixture(scope="module")
def seasonal():
    return fitted(SEASON, date=DAYS)


def test_every_result_gives_the_date_its_drift(seasonal):
    assert "date" in bns.input_sets(seasonal)["inputs"][0]
    assert seasonal._fit.inclusion_by_chain.loc["date"].min() > 0.9
    effect = bns.effects(seasonal).at["date", "effect"]
    assert effect == pytest.approx(np.abs(SEASON[:, None] - SEASON).mean(), rel=0.2)
    trough, peak = DAYS[[38, 63]]
    assert bns.contrast(seasonal, "date", trough, peak)["estimate"].item() == pytest.approx(60, abs=25)


def test_a_season_is_a_finding_of_its_date_with_a_plot(seasonal, tmp_path):
    fit = seasonal
    assert set(fit.findings()["inputs"]) == {("a",), ("date",)}
    assert set(fit.select()) == {"a", "date"} and "date" in fit.select(fdr=0.05)
    assert "The level drifts with date." in said(fit)
    assert fit.relevance().at["date", "bayes_factor"] > 10 and "'date'" not in str(fit.diagnose())
    assert Summary(fit._fit).table.at["date", "direction"] == "drifts"
    by_row = Summary(fit._fit).drift.mean[fit._draws.observed.clusters]
    assert np.abs(by_row - SEASON).mean() < 0.5 * np.abs(SEASON).mean()
    page = fit.report(tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Plot: The drift" in page and "stretches of time" in page
    assert "cluster" not in page.split("<main>")[1].split("How to repeat the run")[0]
    assert "evidence is weak" not in page


def test_a_straight_trend_is_told_whichever_part_of_the_model_takes_it():
    fit = fitted(0.2 * STEP, "date", date=DAYS)
    assert ("date",) in set(fit.findings()["inputs"])
    assert Summary(fit._fit).drift or "rises" in told(fit)["date"]


def test_a_date_without_a_drift_is_no_finding():
    fit = fitted(0, "date", date=DAYS)
    assert fit.select() == ["a"] and Summary(fit._fit).drift is None
    assert "The level is allowed to drift with date." in said(fit)


def test_without_a_column_of_times_the_order_of_the_rows_is_named():
    fit = fitted(SEASON)
    assert fit.select() == ["a"] and "The level drifts with the order of the rows." in said(fit)
    assert np.ptp(Summary(fit._fit).drift.mean) > 30


def test_a_season_is_told_although_each_month_has_few_rows():
    X = pd.DataFrame({"date": pd.date_range("2010-01-01", periods=96, freq="MS")})
    text = told(planted({"date (season: cos 1) -> output": 0.5}, X, draws=20))["date"]
    assert "January to July" in text and "Too few rows" not in text
