import numpy as np
import pytest

from bayesnet_select import BNNRegressor
from bayesnet_select.sampler import chain
from tests.fixtures.runs import short

pytestmark = pytest.mark.filterwarnings("ignore::bayesnet_select.ConvergenceWarning")


def product_among_noise():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((300, 300))
    return X, X[:, 7] + X[:, 100] * X[:, 200] + 0.5 * rng.standard_normal(300)


@pytest.mark.parametrize("ladder", [{}, {"rungs": 2, "max_temperature": 1.2}])
def test_a_short_warm_up_finds_a_product_among_hundreds_of_columns(ladder):
    fit = short(BNNRegressor, hidden_units=10, tune=200, **ladder).fit(*product_among_noise())
    assert set(fit.select(fdr=0.01)) == {"x7", "x100", "x200"}


def test_nothing_is_planted_after_the_warm_up(monkeypatch):
    attempts = []
    monkeypatch.setattr(chain, "with_product", lambda problem, workspace, attempt: attempts.append(attempt))
    short(BNNRegressor, chains=1, tune=100, draws=200).fit(*product_among_noise())
    assert attempts == [1, 2]


def test_a_planting_that_fits_worse_is_taken_back(monkeypatch):
    def ruinous(problem, workspace, attempt):
        return workspace.weights + 50 * workspace.on, workspace.on.copy()

    monkeypatch.setattr(chain, "with_product", ruinous)
    fit = short(BNNRegressor, tune=40, draws=1).fit(*product_among_noise())
    assert fit.score(*product_among_noise()) > 0
