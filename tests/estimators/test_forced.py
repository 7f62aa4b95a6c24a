"""A forced input's effect is that of least squares, and ``odds`` reach the prior of a fit."""

from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

import bayesnet_select as bns
from bayesnet_select.estimators.network import NetworkEstimator
from bayesnet_select.network.connections import Layout
from tests.fixtures.runs import short
from tests.monte_carlo import LIMIT, z_scores

pytestmark = pytest.mark.filterwarnings("ignore::bayesnet_select.ConvergenceWarning")


def table(effect, confounding, rows=400):
    """The first three columns and ``strong`` drive the treatment. The noise is at right angles to all."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, 6)), columns=["a", "b", "instrument", "strong", "idle", "other"])
    X["treated"] = 1.0 * (rng.logistic(1.5 * X.iloc[:, :4].sum(axis=1)) > 0)
    basis, noise = np.linalg.qr(X.assign(one=1.0))[0], rng.normal(size=rows)
    noise -= basis @ (noise @ basis)
    return X, effect * X.treated + confounding * (X.a + X.b) + X.strong + noise


def effects(X, y, **params):
    """Return the fit, and each draw's mean effect of the treatment."""
    fit = short(bns.BNNRegressor, always_include=["treated"], draws=1000, hidden_units=3, **params)
    fit.fit(X, y)
    return fit, (fit.predict_draws(X.assign(treated=1)) - fit.predict_draws(X.assign(treated=0))).mean("row")


@pytest.mark.parametrize(("effect", "confounding"), [(0.25, 0), (0.5, 0.1)], ids=["modest", "confounded"])
def test_the_effect_is_that_of_least_squares_which_a_merely_conditioned_prior_misses(effect, confounding):
    X, y = table(effect, confounding)
    fit, drawn = effects(X, y)
    # Units may take a little of it, so a little of the posterior's spread counts as error too.
    slack = 0.15 * float(drawn.std()) / LIMIT
    assert abs(z_scores(drawn, effect, slack)) < LIMIT
    if confounding:
        assert abs(z_scores(effects(X, y, structure_prior=bns.InputSparsity(1, 3))[1], effect, slack)) > LIMIT
    assert fit.confounders_ == ["a", "b", "instrument"]
    assert fit.findings()["inputs"].tolist() == [("strong",)]
    assert fit.relevance().at["instrument", "why_not"] == "kept as a confounder"


def test_auto_gives_the_effect_on_the_mean_unless_a_row_is_wild():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"treated": np.arange(600) % 2})
    y = X.treated + rng.standard_t(2, 600).clip(-8, 8)
    fit = short(bns.BNNRegressor, likelihood="auto", hidden_units=0)
    assert fit.fit(X, y).likelihood_ == "student"
    assert fit.set_params(always_include=["treated"]).fit(X, y).likelihood_ == "gaussian"
    assert fit.fit(X, y.mask(X.index == 0, 300)).likelihood_ == "student"


def test_a_fit_from_before_shortcuts_were_pinned_goes_on_under_its_own_prior(tmp_path, monkeypatch):
    def plan(self, data):
        return today(self, data, format_2=True)

    def old_fields(layout):
        return dict(list(asdict(layout).items())[:6])

    today = NetworkEstimator._plan
    with monkeypatch.context() as patch:
        patch.setattr(NetworkEstimator, "_plan", plan)
        patch.setattr(Layout, "to_dict", old_fields)
        short(bns.BNNRegressor, always_include=["treated"]).fit(*table(0, 0)).save(tmp_path / "old.nc")
    fit = bns.load(tmp_path / "old.nc").extend(200)
    assert not fit.idata_["posterior"]["net_indicators"].sel(net_connection="treated -> output")[:, 60:].all()
    assert not fit.confounders_ and not fit.model_["net_indicators"].owner.op.wiring.layout.direct


def test_odds_reach_the_table_and_the_saved_fit(tmp_path):
    (X, y), prior = table(0, 0), bns.CappedSparsity(odds={"pair": 8, "constant": 2})
    fit = short(bns.BNNRegressor, structure_prior=prior, groups={"pair": ["idle", "other"]})
    with pytest.warns(bns.DataWarning) as said:
        fit.fit(X.assign(constant=1), y).save(tmp_path / "fit.nc")
    assert any("odds has no bearing on 'constant'" in str(one.message) for one in said)
    loaded = bns.load(tmp_path / "fit.nc").extend(10)
    before = loaded.relevance()["prior_inclusion"]
    assert before["pair"] > 2 * before["a"] and loaded.structure_prior == prior


@pytest.mark.parametrize(
    ("odds", "message"),
    [
        ({"strng": 5}, "unknown input, 'strng'. Did you mean 'strong'"),
        ({"idle": 5}, "'idle', which is in a group"),
        ({"a": 0}, r"odds\['a'\] must be a finite number above 0"),
        (5, "odds must map inputs"),
    ],
)
def test_a_mistake_in_the_odds_is_named(odds, message):
    with pytest.raises(ValueError, match=message):
        prior = bns.CappedSparsity(odds=odds)
        short(bns.BNNRegressor, structure_prior=prior, groups={"pair": ["idle", "other"]}).fit(*table(0, 0))
