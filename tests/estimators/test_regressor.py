import numpy as np
import pytest
from numpy.testing import assert_allclose

from bayesnet_select import BNNRegressor, contrast
from tests.fixtures.runs import short

pytestmark = pytest.mark.filterwarnings("ignore::bayesnet_select.ConvergenceWarning")

NOISE = 30.0


def curve(rows, seed):
    """Inputs, the true mean, and a noisy target far from unit scale."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (rows, 4))
    mean = 1000 + 100 * np.tanh(2 * X[:, 0]) + 50 * X[:, 1]
    return X, mean, mean + NOISE * rng.normal(size=rows)


@pytest.fixture(scope="module")
def fits():
    return [
        short(BNNRegressor, hidden_units=3, chains=1, draws=400, tune=200, random_state=seed).fit(X, y)
        for seed in range(30)
        for X, _, y in [curve(150, seed)]
    ]


@pytest.mark.parametrize("prob", [0.5, 0.9])
@pytest.mark.parametrize("kind", ["predictive", "credible"])
def test_intervals_cover_what_they_claim_over_data_sets(fits, kind, prob):
    X, mean, y = curve(4000, seed=100)
    truth, covered = (y if kind == "predictive" else mean).reshape(40, -1), []
    for fit, rows, values in zip(fits, X.reshape(40, -1, 4), truth, strict=False):
        lower, upper = fit.predict_interval(rows, prob, kind)
        covered.append(np.mean((lower < values) & (values < upper)))
    # Data sets are independent, so each is a batch of its own.
    error = np.std(covered, ddof=1) / np.sqrt(len(covered))
    assert error < 0.05
    assert abs(np.mean(covered) - prob) < 4 * error


def test_the_intervals_of_contrasts_cover_the_true_ones(fits):
    covered = []
    for fit in fits:
        for name, truth in ("x0", 200 * np.tanh(2)), ("x1", 100):
            _, lower, upper = contrast(fit, name, -1, 1, prob=0.8).iloc[0]
            covered.append(lower < truth < upper)
    assert abs(np.mean(covered) - 0.8) < 3 * np.sqrt(0.8 * 0.2 / len(covered))


def test_predictions_and_noise_are_in_the_targets_units(fits):
    X, mean, _ = curve(200, seed=100)
    assert_allclose(np.mean([fit.noise_scale_ for fit in fits]), NOISE, rtol=0.06)
    assert np.mean([np.abs(fit.predict(X) - mean).mean() for fit in fits]) < 0.3 * NOISE


def test_the_true_inputs_are_selected(fits):
    assert sum(sorted(fit.select()) == ["x0", "x1"] for fit in fits) >= 26


def test_an_interval_is_the_same_each_time_and_checks_its_arguments(fits):
    X = curve(5, seed=100)[0]
    assert np.array_equal(fits[0].predict_interval(X), fits[0].predict_interval(X))
    with pytest.raises(ValueError, match="kind must be one of"):
        fits[0].predict_interval(X, kind="confidence")
    with pytest.raises(ValueError, match="prob must be a number above 0 and below 1"):
        fits[0].predict_interval(X, prob=90)
