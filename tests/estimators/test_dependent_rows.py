"""With the defaults, rows that depend on each other, and weights, let no idle input in."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import bayesnet_select as bns
from bayesnet_select.auto import evidence, slopes, stiff
from bayesnet_select.data.examples import wisconsin
from bayesnet_select.data.observed import Observed

SHORT = {"hidden_units": 3, "draws": 200, "tune": 150, "chains": 2, "random_state": 0, "progressbar": False}
ROWS = 400
PATIENT = np.arange(ROWS) // 10
pytestmark = pytest.mark.filterwarnings("ignore::bayesnet_select.ConvergenceWarning")


def drifting(rng, persistence):
    return lfilter([np.sqrt(1 - persistence**2)], [1, -persistence], rng.standard_normal(ROWS + 100))[100:]


def table(kind, seed=0):
    """Only ``x`` matters. The idle inputs depend on the other rows as the noise does."""
    rng = np.random.default_rng(seed)
    shared = {
        "panel": lambda: rng.standard_normal(ROWS)[PATIENT],
        "series": lambda: drifting(rng, 0.95),
        "independent": lambda: rng.standard_normal(ROWS),
    }[kind]
    X = pd.DataFrame({"x": rng.standard_normal(ROWS)} | {f"idle{at}": shared() for at in range(4)})
    return X, X["x"] + shared() + 0.5 * rng.standard_normal(ROWS)


def assumed(X, y, sample_weight=None, estimator=None, **given):
    return (estimator or bns.BNNRegressor())._prepare(X, y, sample_weight, **given).assumptions


def shuffled(X, y):
    order = np.random.default_rng(0).permutation(len(X))
    return X.iloc[order], y.iloc[order]


def found(fit):
    return sorted(name for inputs in fit.findings()["inputs"] for name in inputs)


@pytest.mark.parametrize("name", ["patient_id", "nr", "clinic"])
def test_an_id_becomes_the_clusters_in_any_row_order(name):
    X, y = table("panel")
    X.insert(0, name, [f"c{one}" for one in PATIENT] if name == "clinic" else 1000 + PATIENT)
    for rows in ((X, y), shuffled(X, y)):
        assert assumed(*rows)[:3] == ("clusters", name, name)


@pytest.mark.parametrize("slope", [0, 0.2])
def test_numbers_that_only_name_the_clusters_are_no_input_and_a_quantity_stays_one(slope):
    X, y = table("panel")
    X = X[["x"]].assign(firm=1 + PATIENT, year=2000 + np.arange(ROWS) % 10)
    data = bns.BNNRegressor()._prepare(X, y + slope * X["firm"])
    assert data.assumptions.source == "firm" and ("firm" in data.encoder.codings) == bool(slope)


def test_clusters_are_found_without_an_id():
    X, y = table("panel")
    assert assumed(X, y).kind == assumed(*shuffled(X, y)).kind == "clusters"
    assert assumed(X.assign(**(X.filter(like="idle") > 0)), y).source == "blocks of rows"


def test_a_panel_has_its_true_finding_and_predicts_known_patients_by_their_id(tmp_path):
    X, y = table("panel")
    X["patient_id"] = np.where(PATIENT == 7, np.nan, PATIENT)
    bns.BNNRegressor(**SHORT).fit(X, y).save(tmp_path / "fit.nc")
    fit = bns.load(tmp_path / "fit.nc")
    assert (found(fit), fit.clusters_, fit.time_) == (["x"], "patient_id", None)
    assert fit.score(X, y) > 0.8 > 0.6 > fit.score(X.assign(patient_id=-1), y)


@pytest.mark.filterwarnings("ignore:Left out .patient_id")
def test_a_panels_year_effect_is_a_drift_only_if_another_input_follows_the_years():
    rng, (X, y) = np.random.default_rng(1), table("independent")
    year, shocks = np.arange(ROWS) % 25, np.sin(np.arange(25) / 2)
    X = X.assign(patient_id=np.arange(ROWS) // 25, year=year)
    y += rng.standard_normal(ROWS)[X["patient_id"]] + 2 * shocks[year]
    assert assumed(X, y)[::5] == ("clusters", 1.0)
    assert assumed(X.assign(prices=np.cos(year / 2)), y)[:2] == ("time", "year")


def test_the_time_comes_from_a_column_the_index_or_the_order():
    (X, y), days = table("series"), pd.date_range("2020-01-01", periods=ROWS)
    assert assumed(X, y)[:2] == ("time", "row order")
    assert assumed(*shuffled(X.assign(when=days), y))[:3] == ("time", "when", "when")
    assert assumed(*shuffled(X.assign(when=days.strftime("%d %b %Y")), y)).source == "when"
    assert assumed(*shuffled(X.set_axis(days), y.set_axis(days))).source == "index"
    assert assumed(*shuffled(X, y)).kind is None


@pytest.mark.parametrize("has_classes", [False, True])
def test_a_series_has_its_true_finding(has_classes):
    X, y = table("series")
    fit = (bns.BNNClassifier if has_classes else bns.BNNRegressor)(**SHORT).fit(
        X, y > 0 if has_classes else y
    )
    assert (found(fit), fit.clusters_, fit.time_) == (["x"], None, "row order")
    if not has_classes:  # A training row has its own drift, and the next row has nearly the last one's.
        unseen = X.assign(x=X["x"] + 1e-6)
        assert fit.score(X, y) > 0.8 > fit.score(unseen, y)
        widths = [np.ptp(fit.predict_interval(unseen[-1:].set_axis([row]))) for row in (ROWS, 0)]
        assert widths[0] < 0.85 * widths[1]


def test_what_the_user_says_decides_and_denying_a_real_drift_fails_the_verdict():
    X, y = table("series")
    assert assumed(X, y, clusters=PATIENT)[:2] == ("clusters", "given")
    assert assumed(X.assign(step=np.arange(ROWS) ** 0.5), y, time="step")[:3] == ("time", "step", "step")
    fit = bns.BNNRegressor(likelihood="gaussian", **SHORT).fit(X, y, time=False, clusters=False)
    assert fit.time_ is None and "overrates its evidence" in str(fit.diagnose()) and not fit.diagnose()
    with pytest.raises(ValueError, match="not both"):
        assumed(X, y, clusters=PATIENT, time=np.arange(ROWS))
    with pytest.raises(ValueError, match="time names an unknown input, 'idel0'"):
        assumed(X, y, time="idel0")


@pytest.mark.parametrize("seed", range(5))
def test_a_sorted_table_is_taken_as_the_shuffled_one(seed):
    (X, y), rng = table("independent", seed), np.random.default_rng(seed)
    X["site"], noise = rng.choice(list("abcd"), ROWS), rng.standard_normal(ROWS)
    keys = ([y], [-y], [y > 0], [y + 0.5 * noise], [y, X["site"]], [X["x"]], [noise])
    taken = [assumed(X.iloc[order], y.iloc[order]) for order in map(np.lexsort, keys)]
    assert [(one.kind, one.factor) for one in taken] == [(None, 1.0)] * len(keys)
    order = np.argsort(y)
    assert assumed(X.iloc[order], y.iloc[order] > 0, estimator=bns.BNNClassifier()).kind is None


def test_two_sorted_files_that_were_interleaved_have_no_drift():
    X, y = table("independent")
    dear, cheap = np.split(np.argsort(-y.to_numpy()), [ROWS * 3 // 4])
    order = np.hstack([dear.reshape(20, -1), cheap.reshape(20, -1)]).ravel()
    assert assumed(X.iloc[order], y.iloc[order]).kind is None


@pytest.mark.parametrize("kind", ["panel", "series"])
def test_a_tall_table_is_judged_alike_from_some_of_its_rows(kind, monkeypatch):
    monkeypatch.setattr(stiff, "ROWS", ROWS // 2)
    monkeypatch.setattr(slopes, "_ROWS", ROWS // 2)
    X, y = table(kind)
    assert assumed(X, y).kind == {"panel": "clusters", "series": "time"}[kind]
    assert assumed(X.iloc[np.argsort(y)], y.sort_values(), clusters=False).kind is None
    y += X["x"] * np.random.default_rng(1).normal(0, 2, ROWS)[PATIENT]
    observed = Observed(y.to_numpy(), clusters=PATIENT)
    assert slopes.choose_slopes(X.to_numpy(), observed, 0)[0].column == 0


def test_copies_of_rows_add_no_evidence_unless_they_are_said_to_be_counts():
    X, y = (one.iloc[np.arange(ROWS) // 4] for one in table("independent"))
    for rows in ((X, y), shuffled(X, y)):
        assert assumed(*rows).kind is None and assumed(*rows).factor == pytest.approx(4)
    assert assumed(X, y, estimator=bns.BNNRegressor(weight_kind="counts")).factor == 1


def test_the_design_effect_of_clusters_is_moultons():
    X, y = table("panel")
    factor = assumed(X, y, estimator=bns.BARSRegressor(), clusters=PATIENT).factor
    assert factor == pytest.approx(1 + 9 * 1 / 1.25, rel=0.25)


@pytest.mark.parametrize("kind", ["panel", "series"])
def test_bars_counts_dependent_rows_for_less(kind):
    fit = bns.BARSRegressor(1, search="exhaustive", starts=1, random_state=0, progressbar=False).fit(
        *table(kind)
    )
    assert found(fit) == ["x"]


def test_whole_weights_are_frequencies_only_in_a_table_of_patterns():
    (X, y), weights = table("independent"), np.random.default_rng(0).integers(1, 10, ROWS)
    cells = pd.MultiIndex.from_product([list("abcd"), [0, 1, 2], [0, 1], [0, 1]]).to_frame(index=False)
    cases = [
        (X, y, weights, "relative"),
        (X > 0, y > 0, weights, "relative"),
        (cells[[0, 1, 2]], cells[3], weights[:48] - 1, "counts"),
        (cells[[0, 1]], cells[3], weights[:48], "counts"),
        (cells[[0, 1, 2]], cells[3], weights[:48] / 3, "relative"),
    ]
    for *arguments, kind in cases:
        assert bns.BNNRegressor()._prepare(*arguments).weight_kind == kind
    fit = bns.BNNRegressor(**SHORT).fit(X, y, weights)
    assert (found(fit), fit.weight_kind_) == (["x"], "relative")


def test_balancing_rare_classes_lets_no_noise_in():
    X, _ = table("independent")
    y = np.random.default_rng(1).choice(3, ROWS, p=[0.94, 0.03, 0.03])
    assert bns.BNNClassifier(class_weight="balanced", **SHORT).fit(X, y).select() == []


def test_a_likelihood_that_lets_controls_in_counts_for_less_or_fails_the_verdict(monkeypatch):
    X, y = table("independent")
    counts = np.random.default_rng(0).poisson(np.exp(2 + 0.7 * y))  # These vary far more than Poisson's do.
    fit = bns.BNNRegressor(likelihood="poisson", **SHORT).fit(X, counts)
    assert fit._record.tempering >= 4 and "x" in found(fit)
    monkeypatch.setattr(evidence, "_FACTORS", (1.0,))
    assert "cannot matter got into" in str(
        bns.BNNRegressor(likelihood="poisson", **SHORT).fit(X, counts).diagnose()
    )


def test_quantiles_are_those_of_a_new_observation():
    (X, y), (new, new_y) = table("independent"), table("independent", 1)
    for estimator in (bns.BNNRegressor(**SHORT), bns.BARSRegressor(0, random_state=0, progressbar=False)):
        quantiles = estimator.fit(X, y).predict_quantiles(new, [0.9, 0.05, 0.5, 0.95])
        below = (new_y.to_numpy()[:, None] < quantiles).mean(axis=0)
        np.testing.assert_allclose(below, [0.9, 0.05, 0.5, 0.95], atol=0.08)
        np.testing.assert_allclose(quantiles[:, [1, 3]].T, estimator.predict_interval(new))
    with pytest.raises(ValueError, match="Each of q"):
        estimator.predict_quantiles(new, [50])


@pytest.mark.parametrize("params", [{"tau": 2}, {"sampler": "paper"}], ids=str)
def test_liangs_model_gets_no_drift_unless_one_is_given(params):
    X, y = wisconsin()  # The biopsies are in the order in which they were taken.
    assert bns.BNNClassifier()._prepare(X, y).observed.times is not None
    assert not bns.BNNClassifier(**params)._prepare(X, y).observed.row_data
