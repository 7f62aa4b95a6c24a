"""A family with two outputs, registered from outside the package, gets all that a built-in one does."""

import re
import warnings

import numpy as np
import pandas as pd
import pymc as pm
import pytest

import bayesnet_select as bns
from bayesnet_select.cli.main import main
from bayesnet_select.families import FAMILIES, family_named, register
from bayesnet_select.families.gaussian import Gaussian
from tests.families.level_and_spread import LevelAndSpread

SHORT = {"hidden_units": 2, "draws": 150, "tune": 150, "chains": 2, "random_state": 0, "progressbar": False}
pytestmark = pytest.mark.filterwarnings("ignore::bayesnet_select.ConvergenceWarning")


def table(rows, seed):
    """The level follows ``a``, and the noise follows ``a`` and ``b``."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.standard_normal((rows, 3)), columns=["a", "b", "idle"])
    return X, (30 * X["a"] + 10 * np.exp(0.7 * X["a"] + 0.4 * X["b"]) * rng.standard_normal(rows)).rename("y")


@pytest.fixture(scope="module", autouse=True)
def registered():
    register(LevelAndSpread)
    yield
    del FAMILIES[LevelAndSpread.name]


@pytest.fixture(scope="module")
def fit(registered):
    with warnings.catch_warnings(action="ignore", category=bns.ConvergenceWarning):
        return bns.BNNRegressor(**SHORT).fit(*table(500, 0))


def test_auto_takes_it_and_finds_the_input_that_only_moves_the_spread(fit):
    assert fit.likelihood_ == "level_and_spread"
    assert fit.inclusion_probabilities_[["a", "b"]].min() > 0.9 > fit.inclusion_probabilities_["idle"]
    assert fit.noise_scale_ == pytest.approx(10 * np.exp(0.7**2 + 0.4**2), rel=0.3)


def test_its_intervals_cover_the_quiet_rows_and_the_noisy_ones(fit):
    X, y = table(3000, 1)
    lower, upper = fit.predict_interval(X)
    covered = ((lower <= y) & (y <= upper)).groupby(0.7 * X["a"] + 0.4 * X["b"] > 0).mean()
    np.testing.assert_allclose(covered, 0.9, atol=0.06)
    assert np.abs(fit.predict(X) - 30 * X["a"]).mean() < 3


def test_its_pymc_model_has_the_density_that_the_family_states(fit):
    draw = fit.idata_["posterior"].isel(chain=0, draw=-1)
    model = pm.do(fit.model_, {name: draw[name].values for name in ("net_weights", "net_indicators")})
    y, draws = fit.idata_["observed_data"]["fit"].values, fit._draws[:1, -1:]
    in_model = pm.logp(model["fit"], y, warn_rvs=False).eval(mode="FAST_COMPILE")
    ((_, outputs),) = draws.outputs(draws.X)
    in_numpy = draws.family.log_density(outputs, y[:, None], {})[:, 0]
    assert np.ptp(in_model - in_numpy) < 1e-6


def test_it_is_saved_extended_and_reported(fit, tmp_path):
    X, _ = table(5, 2)
    fit.save(tmp_path / "fit.nc")
    loaded = bns.load(tmp_path / "fit.nc")
    np.testing.assert_array_equal(loaded.predict_interval(X), fit.predict_interval(X))
    page = loaded.extend(10).report(tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<dd>level_and_spread</dd>" in page and "the noise changes with the level" in page
    assert re.search(r"<bdi>y</bdi> rises from \S+ to \S+, by (3[5-9]|4[0-5])\b", page)


def test_it_has_clusters_and_runs_from_the_command_line(tmp_path, capsys):
    X, y = table(200, 3)
    X.assign(y=y, site=np.arange(200) % 10).to_csv(data := tmp_path / "table.csv", index=False)
    flags = "--target=y --clusters=site --likelihood=level_and_spread --draws=60 --tune=60 --seed=0 --quiet"
    main(["fit", str(data), *flags.split(), "--out", str(saved := tmp_path / "fit.nc")])
    assert bns.load(saved).likelihood_ == "level_and_spread"
    main(["predict", str(saved), str(data), "--out", str(out := tmp_path / "out.csv")])
    predicted = pd.read_csv(out)
    assert ((predicted["lower"] < y) & (y < predicted["upper"])).mean() > 0.8


def test_a_name_is_registered_once_and_an_unknown_one_is_an_error():
    with pytest.raises(ValueError, match="'gaussian' is taken"):
        register(Gaussian)
    with pytest.raises(ValueError, match="no likelihood 'zipf'"):
        family_named("zipf")
