"""Effects on survival that change with time: the density, the choice, and the results."""

import warnings

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import stats

import bayesnet_select as bns
from bayesnet_select.auto.hazards import choose_hazards, trend_tests
from bayesnet_select.data.observed import Observed
from bayesnet_select.families import family_named
from tests.fixtures import reports
from tests.fixtures.outcomes import outcome_estimator
from tests.kernel.outcomes import OUTCOMES

OUTCOME = OUTCOMES["changing survival"]
FAMILY = family_named("survival", **OUTCOME.fields)
BASELINE = np.array([0.7, 1.9, 0.4])


def table(rows, seed, log_hazard=lambda X: 0.5 * X["x0"], shapes=(2.0, 0.6)):
    """Each arm has Weibull times with a shape of its own, so that their curves cross at time 1."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.standard_normal((rows, 4))).add_prefix("x").assign(arm=np.arange(rows) % 2)
    fate = (rng.exponential(size=rows) / np.exp(log_hazard(X))) ** (1 / np.take(shapes, X["arm"]))
    end = rng.uniform(0.5, 3, rows)
    return X, pd.DataFrame({"years": np.minimum(fate, end), "died": fate < end})


def fitted(X, y, clusters=None, **params):
    with warnings.catch_warnings(action="ignore", category=bns.ConvergenceWarning):
        return outcome_estimator("survival", horizon=0.3, chains=2, **params).fit(X, y, clusters=clusters)


@pytest.fixture(scope="module")
def crossing():
    return fitted(*table(1000, 0))


def test_the_density_in_numpy_and_in_pymc_is_the_one_written_by_hand():
    outputs = np.random.default_rng(0).standard_normal((len(OUTCOME.y), 2))
    wanted = OUTCOME.log_rows(outputs[None], OUTCOME.y, BASELINE[None])[0]
    in_model = FAMILY.log_rows(pt.as_tensor(outputs), OUTCOME.y, {"baseline": pt.as_tensor(BASELINE)})
    np.testing.assert_allclose(in_model.eval(mode="FAST_COMPILE"), wanted)
    in_numpy = FAMILY.log_density(outputs[:, None], OUTCOME.y, {"baseline": BASELINE[None]})
    np.testing.assert_allclose(in_numpy[:, 0], wanted)


def test_the_risk_is_that_of_the_density_and_predictive_times_are_its_quantiles():
    levels, parameters = np.linspace(0.02, 0.98, 9), {"baseline": np.tile(BASELINE, (9, 1))}
    outputs = np.tile([0.3, -0.8], (1, 9, 1))
    times = FAMILY.predictive(outputs, levels, parameters)[0]
    assert times.min() < FAMILY.knots[1] < FAMILY.knots[2] < times.max()
    np.testing.assert_allclose(FAMILY.risk(outputs, times, parameters)[0, 0], levels)
    survived = FAMILY.log_density(outputs.repeat(9, 0), np.column_stack([times, 0 * times]), parameters)
    np.testing.assert_allclose(np.exp(survived[:, 0]), 1 - levels)


def test_each_arm_gets_its_own_curve(crossing):
    assert crossing.likelihood_ == "survival" and "'arm' changes" in crossing._record.reasons["hazards"]
    assert set(crossing.select()) == {"x0", "arm"}
    times, arms = np.array([0.3, 1, 1.5]), table(2, 0)[0].mul(0).assign(arm=[0, 1])
    wanted = np.exp(-(times ** np.array([[2.0], [0.6]])))
    np.testing.assert_allclose(crossing.predict_survival(arms, times), wanted, atol=0.08)


def test_hazard_ratios_say_for_which_time_they_hold(crossing):
    ratios = crossing.hazard_ratios()
    arm, steady = ratios.loc["arm"], ratios.loc["x0"]
    assert arm["early_time"] < 0.2 and arm["late_time"] > 1
    assert arm["early_lower"] > 2 and arm["late_upper"] < 0.5
    np.testing.assert_allclose(steady[["early_ratio", "late_ratio"]].to_numpy(float), np.exp(0.675), rtol=0.3)


def test_a_saved_fit_with_clusters_goes_on_as_if_unbroken(tmp_path):
    X, y = table(200, 1)
    sites = np.arange(200) // 10
    whole = fitted(X, y, sites, hazards="changing", draws=40)
    fitted(X, y, sites, hazards="changing", draws=30).save(tmp_path / "fit.nc")
    with warnings.catch_warnings(action="ignore", category=bns.ConvergenceWarning):
        extended = bns.load(tmp_path / "fit.nc").extend(10)
    for clusters in (None, sites):
        np.testing.assert_array_equal(*(fit.predict(X, clusters=clusters) for fit in (whole, extended)))
    assert bns.loo(whole).scores.loc["log_loss", "score"] < bns.loo(whole).scores.loc["log_loss", "baseline"]


def test_proportional_tables_keep_one_output_and_their_draws():
    def curved(X):
        return X["x0"] + 2 * X["x1"].abs()

    def alarm(seed):
        data = estimator._prepare(*table(300, seed, curved, (1.5, 1.5)), None, None, None)
        return choose_hazards(data, data.observed, estimator._offered())[0].changes

    estimator = outcome_estimator("survival")
    alarms = [alarm(seed) for seed in range(8)]
    assert sum(alarms) <= 2
    X, y = table(300, alarms.index(False), curved, (1.5, 1.5))
    auto, given = (fitted(X, y, hazards=hazards, draws=20) for hazards in ("auto", "proportional"))
    np.testing.assert_array_equal(auto.predict(X), given.predict(X))
    assert list(auto.hazard_ratios()) == ["a", "b", "ratio", "lower", "upper"]


def test_the_scores_of_constant_effects_are_no_wider_than_a_standard_normal():
    """The columns include rare and skewed ones, and the times have ties."""
    rng, rows = np.random.default_rng(0), 400
    X = rng.standard_normal((rows, 1500))
    X[:, 500:1000], X[:, 1000:] = X[:, 500:1000] > 2, np.exp(2 * X[:, 1000:])
    risks = np.exp(X[:, 0])
    y = np.column_stack([np.ceil(20 * rng.exponential(1 / risks)), rng.random(rows) < 0.7])
    scores = trend_tests(X, Observed(y), risks)[0]
    assert 0.8 < scores[:500].std() < 1.1
    assert (np.abs(scores) > stats.norm.isf(0.005)).mean() < 0.02


def test_a_weight_counts_as_so_many_rows_in_the_test():
    X, y = (part.to_numpy(float) for part in table(100, 2))
    counts = np.arange(100) % 3 + 1
    each = np.repeat(np.arange(100), counts)
    weighted = trend_tests(X, Observed(y, counts * 1.0), np.exp(X[:, 0]))
    np.testing.assert_allclose(weighted, trend_tests(X[each], Observed(y[each]), np.exp(X[each, 0])))


def test_a_network_with_two_outputs_gets_the_changing_term():
    X, y = table(100, 3)
    with pm.Model():
        net = bns.SparseNetwork("net", X, outputs=2)
        with pytest.raises(ValueError, match="24 events or more"):
            bns.survival_likelihood("fit", net, y["years"], y["died"] & (y.index < 10))
        bns.survival_likelihood("fit", net, y["years"], y["died"])
    assert net.likelihoods[0].family.outputs == ("level", "change")
    with pytest.raises(ValueError, match="hazards"):
        fitted(X, y, hazards="crossing")


def test_the_report_tells_only_the_effect_that_changes_as_changing(crossing):
    found = crossing.findings()
    assert "change" in found["output"][found["inputs"] == ("arm",)].item()
    told = reports.told(crossing)
    assert "changes with time" in told["arm"] and told["arm"].count(") at ") == 2
    assert "changes with time" not in told["x0"] and "on average over time" in told["x0"]
