"""The sparse-network estimators, inside scikit-learn's own tools."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bayesnet_select import BNNClassifier, BNNClassifierCV, BNNRegressor, BNNSurvival
from bayesnet_select.network.draws import NetworkDraws
from tests.fixtures.sklearn_checks import EXACT_WEIGHTS, SELECTOR, checks
from tests.monte_carlo import assert_same_mean, z_scores

pytestmark = pytest.mark.filterwarnings("ignore::bayesnet_select.ConvergenceWarning")

QUICK = {"hidden_units": 2, "draws": 19, "tune": 30, "chains": 1, "n_jobs": 1, "random_state": 0}
# These checks pass odd tables, labels or weights. They run with "auto", so that its pilots meet those too.
PILOTED = ("check_fit2d_1", "check_sample_weights_list", "check_class_weight", "check_classifiers_one_label")
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(150, 3)), columns=["noise", "signal", "more noise"])
AMOUNT = (2 * X["signal"] + 0.5 * RNG.normal(size=150)).to_numpy()
LABEL = np.where(AMOUNT > 0, "yes", "no")


def estimators(**params):
    params = QUICK | params
    return [BNNClassifier(**params), BNNRegressor(**params), BNNClassifierCV([3], [1], cv=2, **params)]


def target(estimator):
    return AMOUNT if isinstance(estimator, BNNRegressor) else LABEL


def name(estimator):
    return type(estimator).__name__


class SurvivalOnLabels(BNNSurvival):
    """The checks make up a target of one column. This takes its ranks as times, and censors some."""

    def fit(self, X, y, sample_weight=None):
        return super().fit(X, self.as_times(y), sample_weight)

    def score(self, X, y, sample_weight=None):
        return super().score(X, self.as_times(y), sample_weight)

    @staticmethod
    def as_times(y):
        if y is None:
            return None
        ranks = np.unique(np.asarray(y), return_inverse=True)[1].ravel()
        return np.column_stack([1 + ranks, np.arange(len(ranks)) % 4 != 3])


# BNNClassifierCV has its own `fit`, but predicts and pickles with the methods of BNNClassifier.
INHERITED = ("check_methods", "check_classifiers_train", "check_estimators_dtypes", "check_pipeline")


@pytest.mark.filterwarnings("ignore::bayesnet_select.data.messages.DataWarning")
@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize(
    ("estimator", "check"),
    [
        *checks(BNNClassifier(likelihood="categorical", **QUICK), EXACT_WEIGHTS),
        *checks(BNNRegressor(likelihood="gaussian", **QUICK), EXACT_WEIGHTS, SELECTOR),
        *checks(SurvivalOnLabels(**QUICK), EXACT_WEIGHTS, SELECTOR),
        *checks(BNNClassifierCV([3], [1], cv=2, **QUICK), EXACT_WEIGHTS, SELECTOR, *INHERITED),
    ],
)
def test_scikit_learn_checks(estimator, check, request):
    if "likelihood" in estimator.get_params() and any(name in request.node.name for name in PILOTED):
        estimator = clone(estimator).set_params(likelihood="auto")
    check(estimator)


def test_a_survival_model_is_cross_validated_and_selects_in_a_pipeline():
    times = pd.DataFrame({"time": np.exp(-AMOUNT), "event": np.arange(150) % 4 != 3})
    estimator = BNNSurvival(**QUICK | {"draws": 300, "tune": 100})
    assert cross_val_score(make_pipeline(StandardScaler(), estimator), X, times, cv=2).min() > 0.8
    assert list(estimator.set_output(transform="pandas").fit_transform(X, times)) == ["signal"]


@pytest.mark.parametrize("estimator", estimators(), ids=name)
def test_the_end_of_a_pipeline_is_cross_validated(estimator):
    scores = cross_val_score(make_pipeline(StandardScaler(), estimator), X, target(estimator), cv=2)
    assert scores.min() > 0.8


def test_a_grid_search_tells_a_useful_tau_from_a_useless_one():
    search = GridSearchCV(BNNClassifier(**QUICK), {"tau": [1e-4, 2.0]}, cv=2, scoring="neg_log_loss")
    assert search.fit(X, LABEL).best_estimator_.tau_ == 2.0


@pytest.mark.parametrize("estimator", estimators(draws=300, tune=100), ids=name)
def test_each_is_a_feature_selector(estimator):
    pipeline = make_pipeline(estimator.set_output(transform="pandas"), LogisticRegression())
    if isinstance(estimator, BNNRegressor):
        pipeline[:1].fit(X, AMOUNT)
    else:
        assert pipeline.fit(X, LABEL).score(X, LABEL) > 0.85
    pd.testing.assert_frame_equal(estimator.transform(X), X[["signal"]])
    wrapped = SelectFromModel(estimator, threshold=0.5, prefit=True)
    assert_array_equal(wrapped.get_support(), [False, True, False])


@pytest.mark.parametrize(
    "estimator", [BNNClassifier(), BNNClassifier(likelihood="categorical"), BNNRegressor()], ids=repr
)
def test_a_weight_of_two_counts_a_row_twice(estimator):
    estimator.set_params(
        **QUICK | {"hidden_units": 1, "draws": 2000, "tune": 200, "chains": 2}, weight_kind="counts"
    )
    rows, y = X[:40].to_numpy(), target(estimator)[:40]
    weights = np.where(AMOUNT[:40] > 0, 3, np.arange(40) % 2)

    def by_draw(*data):
        fit = estimator.fit(*data)
        # A t's predictions add a constant, whose Monte Carlo error does not show in the draws.
        return next(NetworkDraws.from_trace(fit.idata_).outputs(fit.encoder_.transform(rows[:5])))[1][
            ..., 0
        ].T.reshape(2, -1, 5)

    weighted = by_draw(rows, y, weights)
    assert_same_mean(weighted, by_draw(rows.repeat(weights, axis=0), y.repeat(weights)))
    assert np.abs(z_scores(weighted, by_draw(rows, y).mean(axis=(0, 1)))).max() > 8


@pytest.mark.parametrize("estimator", estimators(draws=300)[::2], ids=name)
def test_class_weights_move_the_base_rate(estimator):
    rare = np.arange(150) % 5 == 0
    for class_weight, expected in ((None, 0.2), ("balanced", 0.5), ({True: 12}, 0.75)):
        fit = estimator.set_params(class_weight=class_weight).fit(X[["noise"]], rare)
        assert_allclose(fit.predict_proba(X[["noise"]])[:, 1].mean(), expected, atol=0.06)
