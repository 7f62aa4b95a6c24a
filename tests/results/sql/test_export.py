import re
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesnet_select as bns
from bayesnet_select.cli.main import main
from bayesnet_select.families import FAMILIES
from bayesnet_select.families.gaussian import Gaussian
from bayesnet_select.results.sql.formula import FewDraws
from bayesnet_select.results.sql.thinning import few_draws
from tests.fixtures import make_v2_every_family as released
from tests.fixtures.databases import in_sqlite
from tests.fixtures.predicting import FITTED, SAVED, SHORT, Case, case, saved
from tests.fixtures.small import awkward_table, fit_quickly
from tests.fixtures.traces import planted, standard_inputs

pytestmark = pytest.mark.filterwarnings("ignore::bayesnet_select.DataWarning")
SQLITE = "sqlite", in_sqlite


@pytest.fixture
def path(tmp_path):
    return tmp_path / "score.sql"


def assert_gap_is_true(one, path, database=SQLITE, column=-1, tolerance=0.01, **options):
    """The tolerance is a share of the predictions' standard deviation."""
    dialect, run = database
    written = one.fit.export(path, dialect=dialect, **one.row_data | options)
    sql, wanted = path.read_text(encoding="utf-8"), one.predict(one.table, column)
    gaps = np.abs(run(sql, one.table)["prediction"].to_numpy() - wanted)
    assert_allclose([gaps.max(), gaps.mean()], [written.largest_gap, written.mean_gap], rtol=1e-4, atol=1e-9)
    assert gaps.max() <= float(re.search(r"largest gap from predict is (\S+),", sql)[1]) + 1e-12
    assert gaps.max() <= tolerance * wanted.std()
    return sql


@pytest.mark.parametrize("name", FITTED)
def test_a_database_gives_the_prediction(name, database, path):
    assert_gap_is_true(case(name), path, database, tolerance=0.15 if case(name).fit._draws.effects else 0.01)


@pytest.mark.parametrize("name", released.NAMES)
def test_a_released_fit_is_exported(name, path):
    one = Case(saved(f"v2/every_family/{name}.nc"), released.table(name)[0], {})
    assert_gap_is_true(one, path)


@pytest.mark.parametrize("name", ["BARSClassifier", "ARDClassifier", "BNNClassifier"])
def test_a_fit_of_the_first_format_is_exported_for_either_class(name, path):
    one = Case(saved(f"v1/pymc6/{name}.nc"), awkward_table()[0], {})
    assert_gap_is_true(one, path, column=0, label="short", tolerance=0.03)


def test_each_grade_can_be_chosen(path):
    for grade in (0, 1):
        assert_gap_is_true(case("ordinal"), path, column=grade, label=grade)


@pytest.mark.parametrize(
    ("name", "new"),
    [
        ("three classes in clusters", {"site": "new"}),
        ("counts with slopes", {"site": None}),
        *(("drift", {"day": pd.Timestamp(day)}) for day in ("2024-03-30", "2024-04-29", "2031-01-01", "NaT")),
    ],
)
def test_new_clusters_and_other_times_are_averaged_over(name, new, path):
    one = case(name)
    one.fit.export(path, **one.row_data)
    rows = one.table.assign(**new)
    found, wanted = in_sqlite(path.read_text(), rows)["prediction"], one.predict(rows)
    # The query averages over an unknown drift with one value in each draw, which adds Monte Carlo error.
    draws = one.fit.predict_draws(rows).mean("row").values if name == "drift" else np.zeros(1)
    assert np.abs(found - wanted).mean() < max(0.1 * wanted.mean(), draws.std() / np.sqrt(draws.size))


def test_correcting_the_effects_brings_known_clusters_closer(path, monkeypatch):
    fit, _, row_data = case("counts with slopes")
    corrected = fit.export(path, **row_data).mean_gap
    monkeypatch.setattr(FewDraws, "_corrected", lambda self, *_: self)
    assert corrected < fit.export(path, **row_data).mean_gap


def test_the_query_holds_no_training_row_and_labels_only_if_it_says_so(path):
    one = case("three classes in clusters")
    assert "each of 8 clusters" in str(one.fit.export(path)) and "site 3" in path.read_text()
    sql = assert_gap_is_true(one, path, tolerance=np.inf, clusters=False)
    assert "site" not in sql and "for a new cluster" in sql
    numbers = np.array(re.findall(r"\d+\.\d+", sql), dtype=float)
    cells = np.abs(np.r_[one.table["a"], one.table["b"], one.fit._draws.X[:, :2].ravel()])
    assert not np.isclose(numbers[:, None], cells, rtol=1e-9, atol=0).any()


def test_a_drift_that_no_column_holds_counts_in_the_gap(path):
    X = standard_inputs(rows=60).set_axis(pd.date_range("2024-01-01", periods=60))
    fit = bns.BNNRegressor(likelihood="gaussian", n_jobs=1, **SHORT)
    with warnings.catch_warnings(action="ignore"):
        fit.fit(X, X["a"] + 3 * np.sin(np.arange(60) / 6))
    assert fit.time_ == "index"
    with pytest.warns(bns.DataWarning, match="averages over it"):
        assert_gap_is_true(Case(fit, X, {}), path, tolerance=np.inf)


def test_large_draws_stay_within_every_database(database, path):
    rng, X = np.random.default_rng(0), standard_inputs([f"x{at}" for at in range(40)], rows=50)
    weights = {f"unit{unit} -> output": rng.normal(0.2, 0.05, (2, 40)) for unit in range(80)}
    for unit, name in zip(np.arange(400) % 80, rng.choice(X.columns, 400), strict=True):
        weights[f"{name} -> unit{unit}"] = rng.normal(rng.normal(), 0.2, (2, 40))
    fit = bns.BNNRegressor()
    fit._adopt(planted(weights, X, draws=40, hidden_units=80))
    sql = assert_gap_is_true(Case(fit, X, {}), path, database, tolerance=0.3)
    assert 800 <= sql.count("TANH") <= 1100


def test_a_fit_without_inputs_gives_every_row_its_constant(database, path):
    (dialect, run), X = database, standard_inputs(rows=30)
    fit = bns.BNNRegressor()
    fit._adopt(planted({"bias -> output": 0.5}, X, draws=2))
    assert fit.export(path, dialect=dialect).largest_gap < 1e-12
    assert_allclose(run(path.read_text(), X)["prediction"], np.full(30, 0.5))


def test_a_name_cannot_leave_the_comment(path):
    X = standard_inputs(rows=40)
    labels = np.where(X["a"] > 0, "z\nDROP TABLE rows; --", "no")
    fit = fit_quickly("BNNClassifier", X, pd.Categorical(labels), likelihood="categorical", n_jobs=1)
    assert "\nDROP" not in assert_gap_is_true(Case(fit, X, {}), path, tolerance=0.03)


def test_a_few_draws_match_the_mean_of_all_within_their_budget():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(200, 6)) @ rng.normal(size=(6, 500))
    errors = values - values.mean(axis=1, keepdims=True)
    shares = few_draws(errors, np.full(500, 0.01), 1e-3)
    assert len(shares) <= 10 and min(shares.values()) > 0 and sum(shares.values()) == pytest.approx(1)
    assert np.abs(errors[:, list(shares)] @ list(shares.values())).max() <= 1e-3
    assert len(few_draws(errors, np.full(500, 0.3), 1e-3)) == 3


def test_a_family_that_changes_its_mean_must_give_its_formula():
    class Doubled(Gaussian):
        def mean(self, outputs, parameters):
            return 2 * outputs

    with pytest.raises(ValueError, match="Give its class a formula method"):
        Doubled().check_formula()
    for family in FAMILIES.values():
        family.check_formula()


def test_bad_arguments_are_named_and_leave_the_file_alone(path):
    fit, X, _ = case("two classes")
    path.write_text("old")
    for options, message in [
        ({"dialect": "oracle"}, "dialect must be .*'duckdb'"),
        ({"table": X}, "table must be a name in the database, as text; got a DataFrame"),
        ({"table": ""}, "table must be a name"),
        ({"keep": [3]}, "keep must be a name"),
        ({"label": "maybe"}, "must be one of 'False', 'True'"),
        ({"exposure": "years"}, "exposure is for counts"),
        ({"clusters": "site"}, "no effects of clusters"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit.export(path, **options)
    with pytest.raises(ValueError, match="not fitted"):
        bns.BNNRegressor().export(path)
    assert path.read_text() == "old"


def test_the_command_reads_the_columns_of_the_fit(path, tmp_path, capsys):
    one = case("counts with slopes")
    one.fit.save(saved_fit := tmp_path / "fit.nc")
    assert main(["export", str(saved_fit), "--out", str(path), "--table", "visits", "--keep", "c,years"]) == 0
    assert "largest gap from predict" in capsys.readouterr().out
    found = in_sqlite(path.read_text(), one.table, "visits")
    assert list(found) == ["c", "years", "prediction"] and found["c"].tolist() == one.table["c"].tolist()
    assert_allclose(found["prediction"], one.predict(one.table), atol=0.15 * found["prediction"].std())
    assert main(["export", str(saved_fit), "--out", str(saved_fit)]) == 1
    assert (
        main(["export", str(SAVED / "v2/BARSClassifier.nc"), "--out", str(path), "--positive", "wide"]) == 1
    )
    assert re.search("(?s)would overwrite.*--positive is 'wide'", capsys.readouterr().err)
