"""The shared base, through the least estimator that can stand on it."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_array_equal
from scipy.special import softmax
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectFromModel
from sklearn.utils.estimator_checks import check_estimator

from bayesnet_select.compat.arviz import make_trace
from bayesnet_select.data.messages import DataWarning
from bayesnet_select.estimators.base import TraceClassifier, TraceRegressor
from bayesnet_select.estimators.parameters import seed_from
from bayesnet_select.estimators.selector import InputSelectorMixin
from bayesnet_select.results.record import FitRecord
from tests.fixtures.small import awkward_table


class Ridge(InputSelectorMixin):
    """Gives the first input or group an inclusion of 0.9, and the others 0.2."""

    fdr = 0.15  # so that it needs no findings
    weight_kind = "counts"  # scikit-learn's checks take a weight of 2 for a repeated row.

    def __init__(self, groups=None, always_include=(), random_state=None):
        self.groups, self.always_include, self.random_state = groups, always_include, random_state

    def fit(self, X, y, sample_weight=None):
        data = self._prepare(X, y, sample_weight)
        y, weights = data.observed.y, data.observed.row_weights
        targets = y if data.labels is None else np.eye(len(data.labels))[y]
        design = np.column_stack([np.ones(len(targets)), data.X])
        weighted = design.T * (1 if weights is None else weights)
        solved = np.linalg.solve(weighted @ design + 1e-3 * np.eye(len(weighted)), weighted @ targets)
        self._stamp(make_trace({"posterior": xr.Dataset({"ridge": xr.DataArray(solved)})}), data)
        return self

    def output(self, X):
        encoded, solved = self._encode(X), self.idata_["posterior"]["ridge"].values
        return solved[0] + encoded @ solved[1:]

    def _inclusion(self, fit):
        names = list(self._record.members)
        return pd.Series(np.where(np.arange(len(names)), 0.2, 0.9), index=names)


class RidgeClassifier(Ridge, TraceClassifier):
    def predict_proba(self, X):
        return softmax(self.output(X), axis=1)


class RidgeRegressor(Ridge, TraceRegressor):
    def predict(self, X):
        return self.output(X)


@pytest.mark.filterwarnings("ignore::bayesnet_select.data.messages.DataWarning")
@pytest.mark.parametrize("estimator", [RidgeClassifier(), RidgeRegressor()], ids=repr)
def test_the_base_passes_scikit_learns_checks(estimator):
    results = check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 50


def test_selection_speaks_of_the_original_columns():
    X, y, _ = awkward_table()
    X = X.assign(same=1)
    with pytest.warns(DataWarning, match="'same': constant"):
        fit = RidgeClassifier(groups={"both": ["größe", "$x_$", "same"]}).fit(X, y)
    assert fit.inclusion_probabilities_.to_dict() == {"both": 0.9, "<script>": 0.2, "a/b": 0.2, "=1+1": 0.2}
    assert_array_equal(fit.feature_importances_, [0.9, 0.2, 0.2, 0.9, 0.2, 0])
    assert fit.select() == ["both"]
    assert list(fit.get_feature_names_out()) == ["größe", "$x_$"]
    pd.testing.assert_frame_equal(fit.transform(X), X[["größe", "$x_$"]])
    assert_array_equal(SelectFromModel(fit, threshold=0.5, prefit=True).get_support(), fit.get_support())


def test_the_trace_alone_describes_the_fit():
    X, y, _ = awkward_table()
    fit = RidgeClassifier(always_include=[2]).fit(X, y, sample_weight=[0] * 5 + [2] * 75)
    facts = FitRecord.of(fit.idata_)
    assert (facts.estimator, facts.target, facts.rows) == ("RidgeClassifier", "label", 75)
    assert facts.forced == ["a/b"]
    assert facts.params["random_state"] == facts.seed
    assert "Left out 5 rows of weight 0." in facts.notes
    assert facts.encoder.to_dict() == fit.encoder_.to_dict()
    assert list(facts.labels.classes) == ["short", "tall"]
    assert FitRecord.of(make_trace({})) is None


def test_a_failed_fit_keeps_the_last_and_a_good_one_replaces_it():
    X, y, _ = awkward_table()
    fit = RidgeClassifier().fit(X, y)
    before = fit.predict_proba(X)
    with pytest.raises(ValueError, match="inf"):
        fit.fit(np.full((80, 1), np.inf), y)
    assert_array_equal(fit.predict_proba(X), before)
    fit.fit(X[["größe"]].to_numpy(), y)
    assert not hasattr(fit, "feature_names_in_")
    assert fit.select() == ["x0"]


def test_an_unfitted_estimator_says_so(tmp_path):
    estimator = RidgeClassifier()
    for call in (estimator.select, estimator.diagnose, lambda: estimator.save(tmp_path / "fit.nc")):
        with pytest.raises(NotFittedError):
            call()
    assert "RidgeClassifier" in estimator._repr_mimebundle_()["text/html"]


@pytest.mark.parametrize("make", [np.random.RandomState, np.random.default_rng])
def test_a_generator_gives_a_repeatable_seed_and_moves_on(make):
    generator = make(1)
    assert seed_from(make(1)) == seed_from(generator) != seed_from(generator)


@pytest.mark.parametrize("random_state", [-1, 1.5, "1"])
def test_a_bad_random_state_is_refused(random_state):
    with pytest.raises(ValueError, match="random_state"):
        seed_from(random_state)
