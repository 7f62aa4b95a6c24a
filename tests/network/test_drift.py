"""The drift: its blocks, what new rows get from it, its scores, and that it keeps idle inputs out."""

import warnings

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import stats

import bayesnet_select as bns
from bayesnet_select.data.observed import MOST_BLOCKS, Observed, with_drift
from bayesnet_select.families import FAMILIES, family_named
from bayesnet_select.network.connections import Layout
from bayesnet_select.network.draws import NetworkDraws
from bayesnet_select.network.drift import DriftEffects
from bayesnet_select.network.specification import Specification
from bayesnet_select.results.prediction.integration import integrated_drift
from bayesnet_select.results.prediction.network import NetworkPredictor, NewRows
from bayesnet_select.runs.run import Run, RunPlan
from tests.families.level_and_spread import LevelAndSpread
from tests.kernel.outcomes import OUTCOMES

TIMES = np.array([0.0, 2, 4, 6, 20, 22, 23])  # A step is 2.
SCALES, MEMORIES = np.array([0.5, 1.5]), np.array([0.7, 9.0])
BLOCKS = np.arange(14) // 2


def blocks_of(times):
    return with_drift(Observed(np.zeros(len(times))), times)


def test_blocks_follow_the_times_in_any_order_and_unit():
    days = np.random.default_rng(0).permutation(np.repeat([3.0, 4.0, 10.0], 4))
    found = blocks_of(1.7e18 + 8.64e13 * days)
    np.testing.assert_array_equal(found.times[found.clusters], 1.7e18 + 8.64e13 * days)


@pytest.mark.parametrize("rows", [41, 5000])
def test_merged_blocks_are_even_and_span_no_long_gap(rows):
    times = np.arange(rows) + 1e5 * (np.arange(rows) >= 7)
    found = blocks_of(times)
    assert found.cluster_count <= min(rows // 2, MOST_BLOCKS)
    assert np.abs(found.times[found.clusters] - times).max() <= max(1, rows / MOST_BLOCKS)
    again = blocks_of(found.times[found.clusters])  # This is how a fit's PyMC model is made.
    np.testing.assert_array_equal(again.clusters, found.clusters)


def covariance(draw, first, second):
    return SCALES[draw] ** 2 * np.exp(-np.abs(first[:, None] - second) / 2 / MEMORIES[draw])


@pytest.fixture
def drift():
    parameters = {"drift_scale": SCALES, "drift_memory": MEMORIES}
    parameters["drift"] = np.random.default_rng(0).normal(size=(2, len(TIMES)))
    return DriftEffects.of(parameters, Observed(np.zeros(14), clusters=BLOCKS, times=TIMES), 1)


def test_a_new_time_gets_the_gaussian_process_conditional(drift):
    times = np.array([-5, 4, 9, 18, 30, 1e9])
    mean, spread = drift.given(np.zeros((8, 0)), times=np.r_[times, 4.6, np.nan])
    for draw, values in enumerate(drift.values[:, :, 0, 0].T):
        across = covariance(draw, times, TIMES)
        weights = np.linalg.solve(covariance(draw, TIMES, TIMES), across.T).T
        variance = SCALES[draw] ** 2 - (weights * across).sum(axis=1)
        np.testing.assert_allclose(mean[:, draw, 0], [*weights @ values, values[2], values.mean()], atol=1e-9)
        np.testing.assert_allclose(spread[:, draw, 0] ** 2, [*variance, 0, values.var()], atol=1e-9)


@pytest.mark.parametrize("stretch", [(0, 2), (2, 5), (6, 7)])
def test_a_stretchs_drift_is_integrated_exactly_under_normal_noise(drift, stretch):
    blocks = BLOCKS[np.isin(BLOCKS, range(*stretch))]
    y, others = np.random.default_rng(1).normal(size=len(blocks)), np.setdiff1d(BLOCKS, blocks)
    found = integrated_drift(
        lambda z: stats.norm.logpdf(y[:, None], z[..., 0], 0.6), np.zeros((len(y), 2, 1)), blocks, drift
    )
    for draw in range(2):
        across = covariance(draw, TIMES[blocks], TIMES[others])
        weights = np.linalg.solve(covariance(draw, TIMES[others], TIMES[others]), across.T).T
        spread = covariance(draw, TIMES[blocks], TIMES[blocks]) - weights @ across.T + 0.36 * np.eye(len(y))
        wanted = stats.multivariate_normal.logpdf(y, weights @ drift.values[others, draw, 0, 0], spread)
        assert found[draw] == pytest.approx(wanted, abs=1e-5)


def autoregressive(rng, rows, correlation):
    values = rng.normal(size=rows)
    for i in range(1, rows):
        values[i] = correlation * values[i - 1] + np.sqrt(1 - correlation**2) * values[i]
    return values


def run_of(X, y, family=None, classes=0, draws=100, chains=2):
    family = family or family_named("gaussian")
    outputs = family.output_count(classes)
    observed = with_drift(Observed(family.typed_target(y, outputs)), np.arange(len(y)))
    family, layout = (
        family.suited_to(observed),
        Layout.build([f"x{j}" for j in range(X.shape[1])], 3, outputs),
    )
    likelihood = observed, family, dict.fromkeys(family.given, 1.0), family.constants(observed)
    spec = Specification(layout, bns.CappedSparsity(), "auto", X, *likelihood)
    return Run(spec, RunPlan(chains=chains, draws=draws, tune=100), seed=0).sample_first()


@pytest.fixture(scope="module")
def series():
    """Only the first input matters. The others drift, and so does the noise."""
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=400), *(autoregressive(rng, 400, 0.95) for _ in range(4))])
    noise = 0.7 * autoregressive(rng, 400, 0.9)
    return X, noise, run_of(X, 0.7 * X[:, 0] + noise, draws=150, chains=4)


def test_idle_inputs_that_drift_stay_out_and_the_drift_is_told(series):
    _, noise, run = series
    draws = run.draws()
    inclusion = draws.live.inclusion.mean(axis=(0, 1))
    assert inclusion[0] > 0.99 and inclusion[1:].max() < 0.5
    assert draws.drift_chance > 0.99
    assert np.corrcoef(draws.effects.path.mean(axis=1)[draws.observed.clusters, 0], noise)[0, 1] > 0.9


def test_independent_noise_has_no_material_drift(series):
    X = series[0]
    assert run_of(X, 0.7 * (X[:, 0] + np.random.default_rng(1).normal(size=400))).draws().drift_chance < 0.5


def test_a_forecast_widens_and_a_known_time_is_closest(series):
    X, noise, run = series
    predictor = NetworkPredictor(NetworkDraws.from_trace(run.trace()))
    rows = NewRows(np.zeros((4, 5)), times=np.array([200.0, 401, 405, 500]))
    lower, upper = predictor.interval(rows, 0.9, predictive=True)
    assert (np.diff((upper - lower)[:, 0]) > 0).all()
    timed, timeless = (predictor.mean(NewRows(X, times=one))[:, 0] for one in (np.arange(400.0), None))
    assert np.abs(timed - 0.7 * X[:, 0] - noise).mean() < 0.5 * np.abs(noise - noise.mean()).mean()
    assert np.abs(timeless - 0.7 * X[:, 0] - noise.mean()).mean() < 0.1


def test_scores_get_no_help_from_a_rows_neighbours(series):
    _, noise, run = series
    best = np.abs(noise - noise.mean()).mean()  # This is the error of the true function of the inputs.
    assert 0.97 * best < bns.loo(run.trace()).scores.loc["absolute_error", "score"] < 1.2 * best


def test_refitting_leaves_out_whole_stretches(series, monkeypatch):
    X, y = series[0][:60, :1], series[1][:60]
    fit = bns.BNNRegressor(likelihood="gaussian", chains=2, draws=50, tune=50, n_jobs=1, random_state=0)
    with warnings.catch_warnings(action="ignore"):  # So short a run may not look sound.
        fit.fit(X, y, time=np.arange(60))
    monkeypatch.setattr("bayesnet_select.results.prediction.loo.TOLERATED", -1)
    found = bns.loo(fit.idata_, refit=True)
    # With its neighbours' help, a row would be off by a fraction of this.
    assert (
        found.folds == 5 and found.scores.loc["absolute_error", "score"] > 0.95 * np.abs(y - y.mean()).mean()
    )


def test_an_extended_run_equals_an_unbroken_one(series):
    X, y = series[0][:40], series[1][:40]
    whole, trace = run_of(X, y, draws=20), run_of(X, y, draws=10).trace()
    longer = Run(NetworkDraws.from_trace(trace).specification, RunPlan(chains=1, draws=1), seed=0)
    longer.extend(trace, 10)
    longer.sample(1, False)
    np.testing.assert_array_equal(longer.draws().parameters["drift"], whole.draws().parameters["drift"])
    model = longer.specification.pymc_model()
    for name in ("fit_drift", "fit_drift_scale", "fit_drift_memory"):
        assert model[name].type.shape == trace.posterior[name].shape[2:]


@pytest.mark.parametrize(("name", "classes"), [*((name, 2) for name in FAMILIES), ("categorical", 3)])
def test_every_family_is_scored(name, classes):
    rng, family = np.random.default_rng(0), family_named(name)
    y = np.arange(32) % 3 if classes == 3 else rng.choice(OUTCOMES.get(name, OUTCOMES["categorical"]).y, 32)
    classes = family.has_classes * int(y.max() + 1)
    run = run_of(rng.normal(size=(32, 1)), y, family, classes, draws=50, chains=1)
    assert np.isfinite(bns.loo(run.trace()).scores.to_numpy()).all()
    assert 0 <= run.draws().drift_chance <= 1


def test_a_drift_leaves_the_spread_alone(series):
    draws = run_of(series[0][:40], series[1][:40], LevelAndSpread(), draws=10).draws()
    added = draws.effects.drawn(series[0][:3], None)
    assert added[..., 0].all() and not added[..., 1].any()


def test_a_term_takes_dates_and_refuses_what_cannot_drift():
    dates, y = pd.Series(pd.date_range("2020-01-01", periods=4).repeat(2)), np.arange(8.0)
    with pm.Model() as model:
        net = bns.SparseNetwork("net", y[:, None])
        for more, message in [
            ({"drift": dates, "clusters": y % 2}, "clusters or a drift, and not both"),
            ({"drift": np.ones(8)}, "All rows have the same time"),
            ({"drift": dates.where(y != 3)}, "The time holds nothing in"),
        ]:
            with pytest.raises(ValueError, match=message):
                bns.gaussian_likelihood("fit", net, y, **more)
        bns.gaussian_likelihood("fit", net, y, drift=dates)
    np.testing.assert_array_equal(model["fit_clusters"].get_value(), y // 2)
