import numpy as np
import pymc as pm
import pytest
from scipy import stats

import bayesnet_select as bns
from tests import exact
from tests.fixtures.pymc_runs import interpreted  # noqa: F401

Y = exact.TWO_CLASSES


def by_row(kind, output, y):
    if kind == "gaussian":
        return stats.norm.logpdf(y, output[:, 0], 2.0)
    fitted = exact.probabilities(output)
    if kind == "pseudo":
        return -3 * ((fitted - (y[:, None] if fitted.shape[1] == 1 else np.eye(3)[y])) ** 2).sum(axis=1)
    return np.log((np.hstack([1 - fitted, fitted]) if fitted.shape[1] == 1 else fitted)[np.arange(8), y])


@pytest.mark.parametrize("row_weights", [None, np.arange(8) / 4])
@pytest.mark.parametrize(
    ("kind", "outputs"),
    [("pseudo", 1), ("pseudo", 3), ("categorical", 1), ("categorical", 3), ("gaussian", 1)],
)
def test_values(kind, outputs, row_weights):
    y = Y if outputs == 1 else exact.THREE_CLASSES
    with pm.Model() as model:
        net = bns.SparseNetwork("net", exact.X, outputs, hidden_units=1)
        tau = {"tau": 3} if kind == "pseudo" else {}
        term = getattr(bns, f"{kind}_likelihood")("fit", net, y, row_weights=row_weights, **tau)
    weights = np.random.default_rng(0).standard_normal(net.layout.n_connections)
    point = {"net_weights": weights, "net_indicators": np.ones(len(weights), "int8")}
    point |= {"fit_variance_log__": np.log(4.0)} if kind == "gaussian" else {}
    expected = by_row(kind, exact.Space(2, 1, outputs).output(weights[None], exact.X)[0], y)
    expected = expected.sum() if row_weights is None else expected @ row_weights
    assert model.compile_fn(model.logp(term))(point) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("y", "settings", "message"),
    [
        (np.where(Y, np.nan, 0), {}, "y holds nan in row 3"),
        (Y[:7], {}, "X has 8 rows but y has 7"),
        (Y + 1, {}, "y holds 2, but a network with outputs=1"),
        (Y / 2, {}, "y holds 0.5"),
        (np.eye(2)[Y], {}, "one value for each row"),
        (np.array(["no", "yes"])[Y], {}, "y must hold numbers"),
        (Y, {"tau": 0}, "tau"),
        (Y, {"tau": -1.0}, "tau"),
        (Y, {"row_weights": -np.ones(8)}, "row_weights"),
        (Y, {"row_weights": np.ones(3)}, "row_weights"),
    ],
)
def test_bad_input_is_named_and_can_be_corrected_in_the_same_model(y, settings, message):
    with pm.Model():
        net = bns.SparseNetwork("net", exact.X, hidden_units=1)
        with pytest.raises(ValueError, match=message):
            bns.pseudo_likelihood("fit", net, y, **{"tau": 1} | settings)
        bns.pseudo_likelihood("fit", net, Y, 1, np.ones(8))


def test_misuse_is_named():
    with pm.Model():
        net = bns.SparseNetwork("net", exact.X, outputs=3, hidden_units=1)
        for likelihood in (bns.categorical_likelihood, bns.gaussian_likelihood):
            with pytest.raises(TypeError, match="the SparseNetwork itself"):
                likelihood("fit", net.output, Y)
        with pytest.raises(ValueError, match="outputs=1"):
            bns.gaussian_likelihood("fit", net, Y)
        with pytest.raises(ValueError, match="must be a scalar"):
            bns.pseudo_likelihood("fit", net, Y, pm.HalfNormal("tau", shape=8))
