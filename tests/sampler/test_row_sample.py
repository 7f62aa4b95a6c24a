"""Tall tables, where the warm-up and the stand-in's precision see only some of the rows."""

import numpy as np
import pandas as pd
import pytest

from bayesnet_select import BNNRegressor, load
from bayesnet_select.runs import chains
from bayesnet_select.sampler import row_sample
from tests.fixtures.runs import assert_same_draws, short
from tests.monte_carlo import assert_mean

pytestmark = pytest.mark.filterwarnings("ignore::bayesnet_select.ConvergenceWarning")


def test_the_sample_stands_for_all_rows_and_has_every_rare_one():
    X = np.random.default_rng(0).normal(size=(100_000, 3))
    X[:, 2] = np.arange(len(X)) < 20
    order, boost = row_sample.sample_first(X, np.ones(len(X)))
    sampled = X[order[: len(boost)]]
    assert boost @ sampled[:, 2] == 20
    np.testing.assert_allclose([boost.sum(), boost @ sampled[:, 0] ** 2], len(X), rtol=0.04)


def test_the_draws_are_those_of_all_the_rows():
    rng = np.random.default_rng(0)
    X = rng.standard_t(5, size=(30_000, 2))
    y = X @ [1, -0.5] + rng.normal(size=len(X))
    fit = short(BNNRegressor, hidden_units=0, draws=150).fit(X, y)
    design, new = np.column_stack([np.ones(len(X)), X]), np.array([[1, 0, 0], [1, 2, 0], [1, 0, 2]])
    slopes, (squares,), *_ = np.linalg.lstsq(design, y)
    errors = np.sqrt(np.diag(new @ np.linalg.inv(design.T @ design) @ new.T) * squares / len(X))
    scores = (fit.predict_draws(new[:, 1:]).values - new @ slopes) / errors
    assert_mean(scores, 0, largest_error=0.2)
    assert_mean(scores**2, 1, largest_error=0.3)


@pytest.mark.parametrize("kind", ["clusters", "time"])
def test_a_sketch_with_the_clusters_means_is_a_good_stand_in(kind, monkeypatch):
    monkeypatch.setattr(row_sample, "SAMPLED_ROWS", 2048)
    rng, group = np.random.default_rng(0), np.arange(5000) % 100
    shared = np.sin(group / 5) + 0.3 * rng.normal(size=100)[group]
    X = np.column_stack([rng.normal(size=len(group)), rng.normal(size=100)[group]])
    y = X[:, 0] + shared + rng.normal(size=len(group))
    fit = short(BNNRegressor, draws=50, cluster_slopes=None).fit(X, y, **{kind: group})
    assert fit.idata_["sample_stats"]["accept_batch"].mean() > 0.6
    assert fit.select() == ["x0"]


def test_collinear_columns_and_little_noise_do_not_stop_the_moves():
    rng = np.random.default_rng(0)
    codes = rng.integers(5, size=(8000, 3))
    y = codes.sum(axis=1) + 0.005 * rng.normal(size=len(codes))
    fit = short(BNNRegressor, draws=20).fit(pd.DataFrame(codes).astype("category"), y, clusters=False)
    assert fit.idata_["sample_stats"]["accept_batch"].mean() > 0.15


def test_pausing_a_warm_up_on_growing_rows_changes_no_draw(tmp_path, monkeypatch):
    X = np.random.default_rng(0).normal(size=(3200, 3))
    data = X[:, :2], np.sin(X[:, 0]) + X[:, 2]
    assert len(row_sample.stages(len(X), 60)) == 2
    unbroken = short(BNNRegressor, draws=20).fit(*data)
    monkeypatch.setattr(chains, "STRETCH_SECONDS", 0.0)
    short(BNNRegressor, draws=8).fit(*data).save(tmp_path / "fit.nc")
    assert_same_draws(load(tmp_path / "fit.nc").extend(12), unbroken)
