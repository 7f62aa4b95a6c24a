import numpy as np
import pymc as pm
import pytest

import bayesnet_select as bns
from bayesnet_select.network.draws import NetworkDraws
from tests.fixtures.traces import awkward_fit, hand_written, jitter, planted, sampled, standard_inputs
from tests.monte_carlo import assert_mean, standard_error, z_scores

X = np.linspace(-1.5, 1.5, 10)[:, None]
Y = np.array([0, 0, 0, 0, 0, 1, 1, 1, 1, 0])  # the last row goes against the rest
TAU = 2


def fit_rows(count):
    with pm.Model():
        net = bns.SparseNetwork("net", X[:count], hidden_units=1, weight_scale=2)
        bns.pseudo_likelihood("fit", net, Y[:count], tau=TAU)
        idata = sampled(1000)
    return idata, NetworkDraws.from_trace(idata).predictions(X[-1:])[..., 0, 0]


def test_a_left_out_prediction_matches_a_fit_without_the_row():
    (idata, fitted), (_, refitted) = fit_rows(10), fit_rows(9)
    estimate = bns.loo(idata).predictions.loc[9, "1"]
    weights = np.exp(TAU * fitted**2)
    assert_mean(refitted, estimate, standard_error(weights * (fitted - estimate) / weights.mean()))
    assert abs(z_scores(refitted, fitted.mean(), standard_error(fitted))) > 6  # so the test can tell


def test_the_scores_of_a_sure_model_are_its_plain_scores():
    inputs = standard_inputs()
    y = (inputs["a"] + inputs["b"] > 0.5).to_numpy()
    chance = 1 / (1 + np.exp(-2 * inputs["a"]))
    found = bns.loo(planted({"a -> output": jitter(2, 1e-6)}, inputs, y))
    expected = [-np.log(np.where(y, chance, 1 - chance)).mean(), ((chance > 0.5) != y).mean()]
    assert found.scores["score"].tolist() == pytest.approx(expected, abs=1e-4)
    assert found.scores.loc["error_rate", "baseline"] == pytest.approx(y.mean())
    assert found.unreliable == []


def test_a_row_that_sways_the_fit_is_called_unreliable():
    inputs = standard_inputs()
    inputs.loc[7, "a"] = -25  # not so far as to be wild
    y = (inputs["a"] > 0).to_numpy() | (inputs.index == 7)
    found = bns.loo(planted({"a -> output": jitter(0.6, 0.15)}, inputs, y, likelihood="categorical"))
    assert found.unreliable == [7]


def test_a_regression_is_scored_in_the_targets_units():
    found = bns.loo(awkward_fit("BNNRegressor"), max_rows=50)
    assert len(found.predictions) == 50
    assert found.predictions["amount"].mean() == pytest.approx(50, abs=3)
    score, _, baseline = found.scores.loc["absolute_error"]
    assert 0.8 < score < 1.8 < baseline  # the noise alone gives 1.2


def test_what_cannot_be_scored_says_what_to_use():
    with pytest.raises(ValueError, match="pass model="):
        bns.loo(hand_written("poisson"))
    with pytest.raises(ValueError, match="cross_val_score"):
        bns.loo(awkward_fit("BARSClassifier"))
