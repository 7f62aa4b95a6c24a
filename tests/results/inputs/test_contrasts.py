import numpy as np
import pytest

import bayesnet_select as bns
from tests.fixtures.small import SETTINGS, awkward_table, predictions
from tests.fixtures.traces import awkward_fit, jitter, planted, standard_inputs


def test_a_contrast_is_signed_and_in_the_inputs_own_units():
    X, slope = standard_inputs(), jitter(-2, 0.2)
    found = bns.contrast(planted({"a -> output": slope}, X.assign(a=1000 + 50 * X["a"])), "a", 1000, 1100)
    expected = [2 * slope.mean(), *np.quantile(2 * slope, [0.05, 0.95])]
    np.testing.assert_allclose(found[["estimate", "lower", "upper"]], [expected], atol=1e-5)


def test_ratios_and_odds_compare_the_mean_probabilities():
    idata = planted({"a -> output": 1}, y=np.arange(400) % 2)
    assert bns.contrast(idata, "a", 0, 1, "odds")["estimate"].item() == pytest.approx(np.e, rel=1e-5)
    assert bns.contrast(idata, "a", 0, 1, "ratio")["estimate"].item() == pytest.approx(2 / (1 + 1 / np.e))


@pytest.mark.parametrize("name", SETTINGS)
def test_the_draws_average_to_the_prediction(name):
    fit, X = awkward_fit(name), awkward_table()[0].iloc[10:15]
    draws = fit.predict_draws(X)
    assert draws.dims[:3] == ("chain", "draw", "row") and draws["row"].values.tolist() == list(X.index)
    mean = draws.mean(["chain", "draw"]).values.reshape(5, -1)
    np.testing.assert_allclose(mean, predictions(fit, X)[:, : mean.shape[1]], atol=0.02)
    assert bns.contrast(fit, "größe", 160, 180)["lower"].item() > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("<script>", "red", "pink"), "has no level 'pink'"),
        (("größe", 160, None), "was never missing"),
        (("größe", 160, 170, "odds"), "needs a probability"),
        (("größe", 160, 170, "percent"), "scale"),
        (("große", 160, 170), "Did you mean 'größe'"),
    ],
)
def test_a_wrong_argument_is_explained(arguments, message):
    with pytest.raises(ValueError, match=message):
        bns.contrast(awkward_fit("BNNRegressor"), *arguments)
