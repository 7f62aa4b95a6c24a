"""The report says what was assumed of the rows, and a drift is time's own finding."""

import numpy as np
import pandas as pd
import pytest

import bayesnet_select as bns
from bayesnet_select.plots.drift import drift_path
from bayesnet_select.report.analysis import Analysis
from bayesnet_select.report.assumptions import assumptions, drift_cards
from bayesnet_select.report.effect_descriptions import describe_effects
from bayesnet_select.results.kinds import as_fit
from tests.fixtures.small import quick
from tests.fixtures.traces import planted, standard_inputs

ROWS = 200
STEP, DAYS = np.arange(ROWS), pd.date_range("2020-01-01", periods=ROWS)
SEASON = 30 * np.sin(STEP / 8)


def fitted(level, time=None, **columns):
    X = standard_inputs(rows=ROWS).assign(**columns)
    y = 10 * X["a"] + level + 10 * np.random.default_rng(0).standard_normal(ROWS)
    estimator = quick("BNNRegressor", likelihood="gaussian", draws=150, tune=150, n_jobs=1)
    return estimator.fit(X, y.rename("sales"), time=time)


def said(fit):
    return " ".join(one.striptags() for one in assumptions(Analysis(as_fit(fit))))


pytestmark = pytest.mark.filterwarnings("ignore::bayesnet_select.ConvergenceWarning")


def test_independent_rows_are_called_so():
    assert said(planted({"a -> output": 1})) == "The rows are taken to be independent of each other."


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
    assert said(fit).startswith("The level drifts with date.")
    assert fit.relevance().at["date", "bayes_factor"] > 10 and "'date'" not in str(fit.diagnose())
    assert Analysis(fit._fit).directions["date"] == "drifts"
    by_row = drift_path(fit._fit).mean(axis=1)[fit._draws.observed.clusters, 0]
    assert np.abs(by_row - SEASON).mean() < 0.5 * np.abs(SEASON).mean()
    page = fit.report(tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Plot: The drift" in page and "stretch of time" in page
    assert "cluster" not in page.split("<main>")[1].split("How to repeat the run")[0]
    assert "evidence is weak" not in page


def test_a_straight_trend_is_told_whichever_part_of_the_model_takes_it():
    fit = fitted(0.2 * STEP, "date", date=DAYS)
    analysis = Analysis(fit._fit)
    assert ("date",) in set(fit.findings()["inputs"])
    assert drift_cards(analysis) or "date" in [one.member for one in describe_effects(analysis)[0]]


def test_a_date_without_a_drift_is_no_finding():
    fit = fitted(0, "date", date=DAYS)
    assert fit.select() == ["a"] and not drift_cards(Analysis(fit._fit))
    assert said(fit).startswith("The level is allowed to drift with date.")


def test_without_a_column_of_times_the_order_of_the_rows_is_named():
    fit = fitted(SEASON)
    assert fit.select() == ["a"] and said(fit).startswith("The level drifts with the order of the rows.")
    assert len(drift_cards(Analysis(fit._fit))) == 1
