import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import KFold

from bayesnet_select import BNNClassifierCV, TruncatedPoisson, load, plot_cv
from bayesnet_select.data.encoding import InputEncoder
from bayesnet_select.results.record import FitRecord
from bayesnet_select.runs import run
from tests.fixtures.runs import assert_same_draws, short
from tests.fixtures.small import awkward_table

pytestmark = pytest.mark.filterwarnings("ignore::bayesnet_select.ConvergenceWarning")

X, Y, _ = awkward_table()
HALVES = list(KFold(2).split(X))


def search(**params):
    return short(BNNClassifierCV, **{"taus": [2], "rates": [1], "cv": HALVES} | params)


@pytest.fixture(scope="module")
def fit():
    return search(taus=[0.001, 2], rates=[1, 5], cv=3).fit(X, Y)


def test_the_best_setting_is_fitted_on_all_rows(fit):
    results = pd.DataFrame(fit.cv_results_).sort_values("rank_test_score")
    assert results["params"].iloc[0] == {"tau": fit.tau_, "rate": fit.rate_}
    assert fit.tau_ == 2
    assert results["mean_test_score"].round(12).is_monotonic_decreasing
    assert_allclose(results.filter(like="split").mean(axis=1), results["mean_test_score"])
    assert_same_draws(fit, short(tau=2, structure_prior=TruncatedPoisson(fit.rate_)).fit(X, Y))
    assert "3-fold cross-validation chose tau = 2" in FitRecord.of(fit.idata_).notes[-1]


def test_the_table_has_a_row_for_each_rate_and_two_columns_for_each_tau(fit):
    table = fit.cv_table()
    assert table.shape == (2, 4)
    for row in pd.DataFrame(fit.cv_results_).itertuples():
        assert table.loc[row.param_rate, (row.param_tau, "training")] == row.mean_train_errors
        assert table.loc[row.param_rate, (row.param_tau, "test")] == row.mean_test_errors


def test_the_plot_draws_the_table_and_rings_the_choice(fit):
    ax, errors = (
        plot_cv(fit.idata_, ax=Figure().subplots()),
        fit.cv_table().xs("test", axis=1, level="errors"),
    )
    assert_allclose([bars.lines[0].get_ydata() for bars in ax.containers], errors)
    (ring,) = (line for line in ax.lines if line.get_markerfacecolor() == "none")
    assert_allclose(ring.get_xydata(), [[fit.tau_, errors.loc[fit.rate_, fit.tau_]]], rtol=0.02)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["rate 1", "rate 5", "chosen"]
    with pytest.raises(ValueError, match="holds no cross-validation"):
        plot_cv(short().fit(X, Y).idata_)


@pytest.mark.filterwarnings("ignore:Column .* had none in training")
@pytest.mark.parametrize("weights", [None, np.arange(80) % 3], ids=["plain", "weighted"])
def test_a_folds_figures_are_those_of_a_fit_that_never_saw_its_test_rows(weights):
    train, test = HALVES[0]
    w = np.ones(80) if weights is None else weights
    found = search(cv=HALVES[:1], scoring="roc_auc").fit(X, Y, weights).cv_results_
    alone = short(tau=2, structure_prior=TruncatedPoisson(1), chains=1)
    alone.fit(X.iloc[train], Y[train], None if weights is None else weights[train])
    probabilities, wrong = alone.predict_proba(X.iloc[test]), w * (alone.predict(X) != Y).to_numpy()
    assert_allclose(
        found["mean_test_score"], roc_auc_score(Y[test], probabilities[:, 1], sample_weight=w[test])
    )
    assert_allclose(found["mean_test_log_loss"], log_loss(Y[test], probabilities, sample_weight=w[test]))
    assert (found["mean_train_errors"], found["mean_test_errors"]) == (wrong[train].sum(), wrong[test].sum())


def test_the_encoding_is_learned_inside_each_fold(monkeypatch):
    seen, learn = [], InputEncoder.fit
    monkeypatch.setattr(
        InputEncoder, "fit", lambda table, *a, **k: seen.append(list(table.index)) or learn(table, *a, **k)
    )
    search().fit(X, Y)
    assert seen == [list(X.index), *(list(train) for train, _ in HALVES)]


def test_equal_scores_are_ranked_by_log_loss():
    fit = search(taus=[0.001, 2, 0.002], scoring=lambda *_: 1.0).fit(X, Y)
    assert fit.tau_ == 2


def test_a_level_or_a_class_that_a_fold_lacks_is_no_trouble():
    table, y = (
        X.assign(**{"<script>": X["<script>"].mask(X.index == 0, "mauve")}),
        Y.mask(X.index == 1, "rare"),
    )
    fit = search().fit(table, y)
    assert list(fit.classes_) == ["rare", "short", "tall"]
    assert np.isfinite(fit.cv_results_["mean_test_log_loss"]).all()


def test_without_rates_tau_is_chosen_under_the_default_prior(tmp_path):
    search(rates=None).fit(X, Y).save(tmp_path / "fit.nc")
    fit = load(tmp_path / "fit.nc")
    assert fit.rate_ is None
    assert list(fit.cv_table().index) == ["default prior"]
    assert plot_cv(fit, ax=Figure().subplots()).get_legend().get_texts()[0].get_text() == "default prior"
    assert_same_draws(fit, short(tau=2).fit(X, Y))


def test_a_loaded_fit_keeps_its_results_and_can_be_extended(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    loaded = load(tmp_path / "fit.nc").extend(20)
    pd.testing.assert_frame_equal(pd.DataFrame(loaded.cv_results_), pd.DataFrame(fit.cv_results_))
    assert (loaded.tau_, loaded.rate_) == (fit.tau_, fit.rate_)
    assert_same_draws(loaded, short(tau=2, structure_prior=TruncatedPoisson(fit.rate_), draws=80).fit(X, Y))


def test_the_seed_fixes_the_folds_and_a_generator_is_drawn_from_once():
    first, second = (search(cv=2, random_state=np.random.default_rng(3)).fit(X, Y) for _ in range(2))
    third = search(cv=2, random_state=FitRecord.of(first.idata_).seed).fit(X, Y)
    for other in (second, third):
        assert_array_equal(other.cv_results_["mean_test_log_loss"], first.cv_results_["mean_test_log_loss"])


def test_ctrl_c_in_a_fold_stops_the_search(monkeypatch):
    sample = run.sample

    def interrupted(*args):
        sample(*args)
        raise KeyboardInterrupt

    monkeypatch.setattr(run, "sample", interrupted)
    with pytest.raises(KeyboardInterrupt):
        search().fit(X, Y)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"taus": []}, "taus is empty"),
        ({"taus": [1, 0]}, "Each of taus must be a finite number above 0"),
        ({"rates": "many"}, "Each of rates"),
        ({"cv": 1}, "cv, unless a splitter"),
        ({"cv": "ten"}, "cv, unless a splitter"),
        ({"cv": 70}, "cv is 70, but the largest class"),
        ({"cv": iter([])}, "cv gave no folds"),
        ({"cv": [(Y == "tall", Y != "tall")]}, "fold 0 have only one class"),
        ({"scoring": "best"}, "scoring"),
        ({"chains": 0}, "chains"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_parameter_is_refused_before_any_fold_is_fitted(params, message, monkeypatch):
    monkeypatch.delattr(run, "sample")
    with pytest.raises(ValueError, match=message):
        search(**params).fit(X, Y)
