import numpy as np
import pytest
from scipy.special import softmax

import bayesnet_select as bns
from bayesnet_select.data.observed import Observed
from bayesnet_select.families import family_named


def tau_for(probabilities, y, weights):
    return family_named("squared").matched_given(probabilities, Observed(y, weights))["tau"]


@pytest.mark.parametrize("classes", [2, 4])
def test_curvature_equals_the_variance_of_the_slope(classes):
    """By finite differences of H, over all outcomes of each row."""
    logits = np.random.default_rng(0).standard_normal((30, classes))
    p, step, curvature, variance = softmax(logits, axis=1), 1e-4, 0.0, 0.0
    counted = slice(1, None) if classes == 2 else slice(None)
    for y in range(classes):
        for direction in np.eye(classes)[counted]:
            errors = [softmax(logits + s * direction, axis=1) - np.eye(classes)[y] for s in (-step, 0, step)]
            below, at, above = ((error[:, counted] ** 2).sum(axis=1) for error in errors)
            curvature += p[:, y] @ (above - 2 * at + below) / step**2
            variance += p[:, y] @ ((above - below) / (2 * step)) ** 2
    assert tau_for(p, p.argmin(axis=1), np.ones(30)) == pytest.approx(curvature / variance, abs=0.05)


def test_classes_that_separate_get_a_larger_tau():
    y = np.arange(90) % 3
    p = softmax(np.linspace(0.1, 8, 90)[:, None] * np.eye(3)[y], axis=1)
    assert tau_for(p, y, np.ones(90)) > 0.5 + tau_for(p, np.roll(y, 1), np.ones(90))


@pytest.mark.filterwarnings("ignore::bayesnet_select.ConvergenceWarning")
def test_the_pilot_sees_a_boundary_that_is_not_linear_and_ignores_the_seed():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((300, 3))

    def tau(y, seed=0):
        return bns.BNNClassifier(draws=5, tune=5, random_state=seed, progressbar=False).fit(X, y).tau_

    assert tau(rng.random(300) < 0.5) == 2
    assert 2.3 <= tau(X[:, 0] * X[:, 1] > 0) == tau(X[:, 0] * X[:, 1] > 0, seed=1)


@pytest.mark.filterwarnings("ignore::bayesnet_select.ConvergenceWarning")
def test_only_a_sharp_tau_gets_a_ladder_unasked():
    X = np.random.default_rng(0).standard_normal((30, 2))

    def statistics(**settings):
        fit = bns.BNNClassifier(draws=5, tune=5, progressbar=False, **settings).fit(X, X[:, 0] > 0)
        return fit.idata_["sample_stats"]

    assert float(statistics(tau=8)["beta_3"].mean()) == pytest.approx(1 / 8)
    assert "beta_0" not in statistics(tau=4)
    assert "beta_0" not in statistics(tau=8, rungs=1)
