"""``monotonic_cst`` holds in every draw and for every row, or is refused with the reason."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest

import bayesnet_select as bns
from bayesnet_select.families import FAMILIES
from tests import exact
from tests.fixtures.outcomes import outcome_estimator, outcome_table
from tests.fixtures.pymc_runs import interpreted, sample  # noqa: F401
from tests.fixtures.runs import short
from tests.monte_carlo import assert_mean

pytestmark = pytest.mark.filterwarnings(
    "ignore::bayesnet_select.DataWarning", "ignore::bayesnet_select.ConvergenceWarning"
)
BRIEF = {"draws": 30, "tune": 50, "chains": 1, "n_jobs": 1}
GRID = np.r_[-1e6, np.linspace(-12, 12, 49), 1e6]


def rises(fit, X, name, grid=GRID):
    """Return each step of the prediction along the grid, as (draw, row, step). Grades give each tail's."""
    rows = X.iloc[np.arange(4).repeat(len(grid))].assign(**{name: np.tile(grid, 4)})
    drawn = fit.predict_draws(rows).values
    if hasattr(fit, "classes_"):
        drawn = np.moveaxis(drawn[..., :0:-1].cumsum(axis=-1), -1, 0)
    return np.diff(drawn.reshape(-1, 4, len(grid))) / np.ptp(drawn)


@pytest.mark.parametrize("name", FAMILIES)
def test_every_family_goes_the_way_that_is_asked(name):
    """The data agree on x0, and go against the constraint where x1 is positive."""
    X, y, row_data = outcome_table(name, rows=150)
    fit = outcome_estimator(name, **BRIEF, monotonic_cst={"x0": 1, "x1": -1}, always_include=["x1"])
    fit._fixes_evidence = lambda: True
    fit.fit(X, y, **row_data)
    assert rises(fit, X, "x0").min() > -1e-6 and rises(fit, X, "x0").sum(axis=-1).mean() > 0.05
    assert rises(fit, X, "x1").max() < 1e-6


def test_without_it_the_same_data_break_the_constraint():
    X, y, _ = outcome_table("gaussian", rows=150)
    assert rises(outcome_estimator("gaussian", **BRIEF).fit(X, y), X, "x1").max() > 1e-3


def test_far_values_gaps_and_flags_obey_too_after_saving_and_extending(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"income": rng.normal(size=200), "owner": rng.random(200) < 0.5})
    X["risk"] = pd.Categorical(rng.choice(["low", "high"], 200), ["low", "high"], ordered=True)
    y = rng.normal(X.income + X.owner + (X.risk == "high"), 0.3)
    X.loc[10:16, "income"], X.loc[20:26, "income"], X.loc[30:45, "income"] = -999, 999, np.nan
    y[10:17], y[20:27], y[30:46] = 4, -4, -3
    short(bns.BNNRegressor, monotonic_cst=[1, -1, 1]).fit(X, y).save(tmp_path / "fit.nc")
    fit = bns.load(tmp_path / "fit.nc").extend(20)
    assert len(fit.encoder_.codings["income"].far) == 2
    assert rises(fit, X, "income", np.sort(np.r_[GRID, np.linspace(-3000, 3000, 61)])).min() > -1e-6
    assert rises(fit, X, "owner", [False, True]).max() < 1e-6
    assert (steps := rises(fit, X, "risk", ["low", "high"])).min() > -1e-6 and steps.mean() > 0.05
    assert fit.predict(X[30:46]).mean() < fit.predict(X[30:46].assign(income=-999)).mean(), "a gap is free"


def test_neither_random_slopes_nor_a_drift_break_it():
    rng = np.random.default_rng(0)
    X, site = pd.DataFrame(rng.normal(size=(200, 2)), columns=["a", "b"]), np.arange(200) // 20
    fit = short(bns.BNNRegressor, monotonic_cst={"a": 1}, **BRIEF)
    y = rng.normal(X.a * rng.normal(0, 2, 10)[site], 0.3)
    assert "a" not in fit.fit(X, y, clusters=site).cluster_slopes_
    fit.fit(X, rng.normal(X.a + 3 * np.sin(np.arange(200) / 15), 0.3))
    assert fit.time_ == "row order"
    assert (fit.predict(X.assign(a=X.a + 1e-3)) >= fit.predict(X) - 1e-6).all()


def test_auto_keeps_to_proportional_hazards():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"arm": np.arange(300) % 2})
    y = pd.DataFrame({"time": rng.weibull(np.where(X.arm, 0.5, 3)), "event": 1})
    fit = outcome_estimator("survival", **BRIEF, monotonic_cst={"arm": 1}).fit(X, y)
    assert "early_ratio" not in fit.hazard_ratios() and fit.hazard_ratios()["lower"].min() >= 1
    with pytest.raises(ValueError, match="Use proportional hazards"):
        fit.set_params(hazards="changing").fit(X, y)


@pytest.mark.parametrize(
    ("params", "row_data", "message"),
    [
        ({"monotonic_cst": {"x00": 1}}, {}, "unknown input, 'x00'. Did you mean 'x0'"),
        ({"monotonic_cst": {"x0": 2}}, {}, "has 2 for 'x0'"),
        ({"monotonic_cst": {"x0": "up"}}, {}, "Give 1 if the prediction must rise"),
        ({"monotonic_cst": {"x0": 1, 0: -1}}, {}, "two directions"),
        ({"monotonic_cst": [1, 0]}, {}, "each of the 7 inputs"),
        ({"monotonic_cst": "x0"}, {}, "must map inputs"),
        ({"monotonic_cst": {"town": 1}}, {}, "'town' is a category. Give its levels as numbers"),
        ({"monotonic_cst": {"day": 1}}, {}, "'day' is a date"),
        ({"monotonic_cst": {"year": 1}}, {"time": "year"}, "both in monotonic_cst and the time"),
        ({"monotonic_cst": {"x0": 1}, "cluster_slopes": ["x0"]}, {"clusters": "town"}, "cluster_slopes"),
    ],
)
def test_a_mistake_is_named(params, row_data, message):
    X, y, _ = outcome_table("gaussian", rows=60)
    X = X.assign(town=list("abc") * 20, day=pd.date_range("2020", periods=60), year=np.arange(60) // 3)
    with pytest.raises(ValueError, match=message):
        short(bns.BNNRegressor, **params).fit(X, y, **row_data)


def test_classes_without_an_order_are_refused():
    with pytest.raises(ValueError, match="the classes have no order"):
        bns.BNNClassifier(monotonic_cst=[1, 0]).fit(exact.X, exact.THREE_CLASSES)


@pytest.mark.parametrize(
    ("term", "main_outputs", "message"),
    [(bns.ranks_likelihood, 1, "follows their spread"), (bns.two_part_likelihood, 1, "main_outputs=2")],
)
def test_a_term_that_would_break_it_is_refused(term, main_outputs, message):
    with pm.Model(), pytest.raises(ValueError, match=message):
        net = bns.SparseNetwork("net", exact.X, 2, monotonic_cst={0: 1}, main_outputs=main_outputs)
        term("y", net, np.arange(8.0))


@pytest.fixture(scope="module")
def hand_written():
    """A network with every kind of knowledge, in which two of three outputs are monotone."""
    X, prior = np.column_stack([exact.X, exact.X.prod(axis=1)]), bns.CappedSparsity(odds={"x0": 4})
    with pm.Model() as model:
        net = bns.SparseNetwork(
            "net", X, 3, 2, prior, 1.0, None, [1], monotonic_cst=[1, -1, 0], main_outputs=2
        )
    return model, net, exact.Space(3, 2, 3, main_outputs=2, directions=(1, -1, 0))


def test_the_kernel_has_the_density_of_the_pymc_model(hand_written):
    model, net, space = hand_written
    with model:
        idata = sample(150, tune=10)
    weights, on = (idata["posterior"][f"net_{name}"].values[0] for name in ("weights", "indicators"))
    assert space.is_monotone(weights * on).all() and on[:, net.layout.pinned].all()
    log_density = model.compile_fn(model.logp() - model.replace_rvs_by_values([net.log_prior_of_unused()])[0])
    found = [log_density({"net_weights": weights[at], "net_indicators": on[at]}) for at in range(0, 150, 5)]
    np.testing.assert_allclose(found, -idata["sample_stats"]["network_energy"][0, ::5], rtol=1e-9)
    assert log_density({"net_weights": -weights[0], "net_indicators": on[0]}) == -np.inf
    # The signs' scaling leaves each input as likely as it was without them.
    assert_mean(idata["posterior"]["net_inclusion"], net.prior.prior_inclusion(net.layout))


def test_draws_from_the_prior_obey_too(hand_written):
    _, net, space = hand_written
    drawn = net.sample_structure_prior(300, random_seed=0)
    assert space.is_monotone((drawn["net_weights"] * drawn["net_indicators"]).values[0]).all()
    with pm.Model():
        net = bns.SparseNetwork("net", np.sort(exact.X[:, :1], axis=0), 1, 3, monotonic_cst={0: -1})
    steps = np.diff(pm.draw(net.output, 40, random_seed=0))
    assert steps.max() <= 0 and steps.min() < -0.1
