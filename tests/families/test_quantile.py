"""The term for one quantile: its density, its calibration, and its results."""

import numpy as np
import pymc as pm
import pytest
from scipy.stats import norm

import bayesnet_select as bns
from bayesnet_select.network.finding import networks_in
from tests.fixtures.pymc_runs import interpreted, sample  # noqa: F401

ROWS, LEVEL, rng = 800, 0.9, np.random.default_rng(0)
X = rng.standard_normal((ROWS, 3))
SPREAD = 0.5 * np.exp(0.5 * X[:, 1])
Y, TRUTH = rng.normal(X[:, 0], SPREAD), X[:, 0] + norm.ppf(LEVEL) * SPREAD


@pytest.fixture(scope="module")
def model():
    with pm.Model() as model:
        bns.quantile_likelihood(
            "fit", bns.SparseNetwork("net", X, hidden_units=5, weight_scale=1), Y, q=LEVEL
        )
    return model


def test_each_row_s_scale_makes_the_curvature_equal_the_variance_of_the_slope(model):
    family = networks_in(model)[0].likelihoods[0].family
    scales = family.scale / model["fit_row_weights"].get_value()
    ratios = np.log(scales / (LEVEL * (1 - LEVEL) * SPREAD / norm.pdf(norm.ppf(LEVEL))))
    # An asymmetric Laplace would be off by a factor of 2.9, and one scale for all by 0.5 from row to row.
    assert abs(ratios.mean()) < np.log(1.4) and ratios.std() < 0.25


def test_the_kernel_s_energy_follows_pymc_s_density(model):
    (net,), step = networks_in(model), bns.ReversibleJump(model=model, rng=0)
    unused = model.replace_rvs_by_values([net.log_prior_of_unused()])[0]
    log_density, point, gaps = (
        model.compile_fn(model.logp() - unused),
        model.initial_point(0),
        [],
    )
    for _ in range(20):
        point, (statistics,) = step.step(point)
        gaps.append(log_density(point) + statistics["network_energy"])
    assert "in the kernel" in step.blocks[0].path and np.ptp(gaps) < 1e-6


def test_the_results_describe_the_quantile_and_count_each_row_once(model, tmp_path):
    with model:
        idata = sample(300, 200)
    assert sorted(bns.findings(idata)["inputs"]) == [("x0",), ("x1",)]
    found = bns.loo(idata)
    assert np.abs(found.predictions["0.9 quantile"] - TRUTH).mean() < 0.15
    assert found.scores.at["pinball_loss", "score"] < 0.6 * found.scores.at["pinball_loss", "baseline"]
    # The term gives quiet rows more weight, and a mean that did so would be 0.15 lower.
    curve = bns.effect_curve(idata, "x0")
    assert np.interp(0, curve["value"], curve["mean"]) == pytest.approx((TRUTH - X[:, 0]).mean(), abs=0.13)
    assert "0.9 quantile" in bns.report(idata, tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"q": 90}, "q must be a number above 0 and below 1"), ({"y": Y[:5]}, "800 rows but y has 5")],
)
def test_bad_arguments_leave_nothing_in_the_model(settings, message):
    with pm.Model() as model, pytest.raises(ValueError, match=message):
        bns.quantile_likelihood("fit", bns.SparseNetwork("net", X), **{"y": Y} | settings)
    assert not [name for name in model.named_vars if name.startswith("fit")]
