"""Results say which part of a date matters, and are drawn over that part."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import bayesnet_select as bns
from bayesnet_select.data.cycles import MONTHS, WEEKDAYS
from bayesnet_select.results.inputs.association import associations
from bayesnet_select.results.inputs.shapes import directions
from bayesnet_select.results.kinds import as_fit
from tests.fixtures.small import fit_quickly
from tests.fixtures.traces import coin, planted, standard_inputs

DATES = pd.Series(pd.date_range("2021-01-01", periods=400, freq="47h"))
TABLE = standard_inputs("ab").assign(date=DATES)


def trace(weights):
    return planted({f"{column} -> output": weight for column, weight in weights.items()}, TABLE, draws=50)


@cache
def weekends():
    return trace({"date (weekday: weekend)": 1, "date (hour: cos 1)": 0.3, "date": 0.1 * coin(0.3, draws=50)})


def test_each_part_has_its_own_inclusion_and_effect():
    parts = bns.date_parts(weekends()).loc["date"]
    assert list(parts.index) == ["weekday", "hour", "trend", "season"]
    np.testing.assert_allclose(parts["inclusion"], [1, 1, coin(0.3, draws=50).mean(), 0])
    share = (DATES.dt.day_of_week >= 5).mean()
    assert parts.at["weekday", "effect"] == pytest.approx(2 * np.sqrt(share * (1 - share)), rel=0.1)
    assert directions(as_fit(weekends()), ["date"])["date"] == "by weekday, hour"
    assert np.isnan(bns.shapes(weekends(), ["date"]).at["date", "rises"])


def test_a_curve_is_over_the_part_that_matters_most_or_the_one_named():
    curve, share = bns.effect_curve(weekends(), "date"), (DATES.dt.day_of_week >= 5).mean()
    step = 1 / np.sqrt(share * (1 - share))
    assert tuple(curve["value"]) == WEEKDAYS
    np.testing.assert_allclose(curve["mean"] - curve["mean"][0], [0] * 5 + [step] * 2, atol=1e-5)
    assert bns.contrast(weekends(), "date (weekday)", "Monday", "Sunday")["estimate"].item() == pytest.approx(
        step, rel=1e-5
    )
    assert tuple(bns.effect_curve(weekends(), "date (season)")["value"]) == MONTHS
    hours = bns.effect_curve(weekends(), "date (hour)")
    assert np.corrcoef(hours["mean"], np.cos(2 * np.pi * hours["value"] / 24))[0, 1] > 0.9999
    assert bns.effect_curve(weekends(), "date (trend)")["value"].dtype.kind == "M"
    assert bns.plot_effect(weekends(), "date", ax=Figure().subplots()).get_xlabel() == "date (weekday)"
    ax = bns.plot_surface(weekends(), "date (hour)", "date", ax=Figure().subplots())
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("date (hour)", "date (weekday)")


def test_a_trend_is_told_as_before():
    idata = trace({"date": 1, "date (season: sin 1)": 0.1 * coin(0.3, draws=50)})
    curve = bns.effect_curve(idata, "date")
    assert curve["value"].dtype.kind == "M" and curve["mean"].is_monotonic_increasing
    assert directions(as_fit(idata), ["date"])["date"] == "rises"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("date (hour)", 3, 25), "from 0 to 24"),
        (("date (weekday)", "Monday", "Sun"), "no level 'Sun'"),
        (("date", "Monday", "Sunday"), r"Name the input as 'date \(weekday\)'"),
        (("date (week)", 0, 1), r"Did you mean 'date \(weekday\)'"),
    ],
)
def test_a_wrong_part_or_value_is_explained(arguments, message):
    with pytest.raises(ValueError, match=message):
        bns.contrast(weekends(), *arguments)


def test_a_date_goes_with_a_column_of_its_weekdays_and_with_a_later_date():
    later = DATES + pd.to_timedelta(np.random.default_rng(0).integers(0, 2000, 400), "h")
    predictor = as_fit(planted({}, TABLE.assign(day=DATES.dt.day_name(), later=later), draws=2)).predictor
    day, other, noise = associations(predictor, ["date", "day", "later", "a"])[0, 1:]
    assert day > 0.99 and other > 0.99 and noise < 0.3


def test_a_fit_finds_the_weekend_and_forecasts_it_while_an_idle_date_stays_out():
    rng, days = np.random.default_rng(0), pd.Series(pd.date_range("2021-01-04", periods=314))
    X = pd.DataFrame({"date": days, "born": days - pd.to_timedelta(rng.integers(7000, 20000, 314), "D")})
    mean = np.where(days.dt.day_of_week >= 5, 0.0, 4.0)
    y = mean[:300] + rng.normal(size=300)
    fit = fit_quickly("BNNRegressor", X[:300], y, likelihood="gaussian", draws=150, tune=150, n_jobs=1)
    assert fit.select() == ["date"] and directions(fit._fit, ["date"])["date"] == "by weekday"
    np.testing.assert_allclose(fit.predict(X[300:]), mean[300:], atol=0.8)
    lower, upper = fit.predict_interval(X[300:])
    assert (upper - lower).max() < 4.5
