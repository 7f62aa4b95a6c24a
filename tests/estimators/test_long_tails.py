"""An input with a long tail also counts by its logarithm."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesnet_select as bns
from bayesnet_select.data.encoding import InputEncoder

ROWS = 300
SHORT = {"chains": 2, "tune": 100, "draws": 150, "random_state": 0, "progressbar": False, "n_jobs": 1}
pytestmark = pytest.mark.filterwarnings(
    "ignore::bayesnet_select.DataWarning", "ignore::bayesnet_select.ConvergenceWarning"
)


@pytest.fixture(scope="module")
def firms():
    """The sizes span eight orders of magnitude, and the target follows the logarithm of one."""
    rng = np.random.default_rng(0)
    logs = rng.standard_normal((ROWS, 3))
    X = pd.DataFrame(np.exp(3 * logs), columns=["sales", "debt", "assets"])
    return X, logs[:, 0] + 0.5 * rng.standard_normal(ROWS), logs[:, 0]


def test_only_a_long_tail_of_many_values_gets_a_logarithm():
    rng = np.random.default_rng(0)
    amount = np.exp(2 * rng.standard_normal(ROWS))
    X = pd.DataFrame(
        {
            "normal": rng.standard_normal(ROWS),
            "even": rng.random(ROWS),
            "few values": np.exp(np.log(amount).round()),
            "amount": amount,
            "often zero": amount * (rng.random(ROWS) < 0.5),
            "often negative": amount - 1,
        }
    )
    encoder = InputEncoder.fit(X)
    assert encoder.log_columns == {"amount (log)", "often zero (log)", "often negative (log)"}
    assert not InputEncoder.fit(X, drop_reference=True).log_columns
    assert_allclose(InputEncoder.fit(1e6 * X + 5).transform(1e6 * X + 5), encoder.transform(X), atol=1e-6)


def test_a_weight_counts_as_that_many_rows(firms):
    X, counts = firms[0][["debt"]].clip(upper=50), np.resize([1, 3, 0, 2], ROWS)
    weighted, repeated = InputEncoder.fit(X, counts), InputEncoder.fit(X.loc[X.index.repeat(counts)])
    assert weighted.log_columns
    assert_allclose(weighted.transform(X), repeated.transform(X), atol=1e-9)


def test_an_effect_among_the_common_values_is_fitted_and_is_not_called_linear(firms):
    X, y, mean = firms
    fit = bns.BNNRegressor(hidden_units=0, **SHORT).fit(X, y)
    assert fit.select() == ["sales"] and np.abs(fit.predict(X) - mean).mean() < 0.15
    assert fit.relevance().loc["sales", "nonlinear"] == 1 and bns.linear_probability(fit) == 0


def test_a_straight_effect_stays_straight(firms):
    X, y, mean = firms
    straight = 5 * X["debt"].clip(upper=50) / 50
    fit = bns.BNNRegressor(hidden_units=0, **SHORT).fit(X.clip(upper=50), straight + y - mean)
    assert fit.encoder_.log_columns and fit.relevance().loc["debt", "nonlinear"] < 0.5


def test_a_direction_holds_for_the_logarithm_too(firms):
    X, y, _ = firms
    fit = bns.BNNRegressor(monotonic_cst={"sales": -1}, always_include=["sales"], **SHORT).fit(X, y)
    rows = X.iloc[[0] * 30].assign(sales=np.r_[-5, np.logspace(-5, 5, 29)])
    assert (fit.predict_draws(rows).diff("row") <= 1e-9).all()
