"""Tables as people hold them: their labels, their types and their units."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import GroupKFold

import bayesnet_select as bns

pytestmark = pytest.mark.filterwarnings("ignore::bayesnet_select.ConvergenceWarning")
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.standard_normal((80, 3)), columns=["a", "b", "c"])
Y = X["c"] * (3 + X["a"]) + 0.3 * RNG.standard_normal(80)
SHORT = {"draws": 60, "tune": 60, "chains": 2, "n_jobs": 1, "random_state": 0, "progressbar": False}


def regressor(method="bnn", **settings):
    if method == "bars":
        return bns.BARSRegressor(1, search="exhaustive", random_state=0, progressbar=False)
    return bns.BNNRegressor(2, **SHORT | settings)


@pytest.mark.parametrize(
    ("method", "names"),
    [
        ("bars", [2019, 2020, 2021]),
        ("bnn", [2, 0, 1]),
        ("bars", [("lab", 1), ("lab", 2), ("age", 0)]),
        ("bnn", [("lab", 1), ("lab", 2), ("age", 0)]),
    ],
)
def test_names_come_back_as_they_were_given(method, names, tmp_path):
    table = X.set_axis(pd.Index(names), axis=1)
    regressor(method).fit(table, Y).save(tmp_path / "fit.nc")
    fit = bns.load(tmp_path / "fit.nc")
    assert names[2] in list(table[fit.select()]) and fit.get_support()[2]
    assert list(fit.inclusion_probabilities_.index) == names
    for by_input in (fit.relevance(), bns.effects(fit), bns.shapes(fit), bns.smallest_set(fit)):
        assert set(by_input.index) == set(names)
    for sets in (fit.findings(), bns.input_sets(fit), getattr(fit, "models_", fit.findings())):
        assert names[2] in set().union(*sets["inputs"]) <= set(names)
    assert set(bns.interactions(fit)["first"]) <= set(names)
    assert bns.contrast(fit, names[2], -1, 1)["estimate"].item() > 3
    with pytest.raises(ValueError, match="another order"):
        fit.predict(table.iloc[:, ::-1])


def test_a_target_with_other_labels_is_matched_by_position():
    fits = [regressor().fit(X, y) for y in (Y, Y.set_axis(X.index + 1))]
    np.testing.assert_array_equal(*(fit.predict(X) for fit in fits))


def test_columns_keep_their_types():
    table = X.astype({"a": "float32"}).assign(c=(10 * X["c"]).round().astype("Int64"))
    table.loc[0, "c"] = pd.NA
    fit = regressor(always_include=["a", "c"]).fit(table, Y)
    assert fit.transform(table).dtype == float and np.isnan(fit.transform(table)[0, -1])
    kept = fit.set_output(transform="pandas").transform(table)
    pd.testing.assert_frame_equal(kept, table[list(kept)])


@pytest.mark.parametrize("method", ["bnn", "bars"])
@pytest.mark.parametrize("unit", [2.0**664, 2.0**-664])  # about 1e200, and exact
def test_the_target_s_unit_does_not_matter(method, unit, tmp_path):
    plain, scaled = (regressor(method).fit(X, Y * one) for one in (1, unit))
    np.testing.assert_allclose(scaled.feature_importances_, plain.feature_importances_, atol=0.1)
    np.testing.assert_allclose(scaled.predict(X) / unit, plain.predict(X), atol=0.3)
    np.testing.assert_allclose(
        np.divide(scaled.predict_interval(X), unit), plain.predict_interval(X), atol=0.5
    )
    np.testing.assert_allclose(bns.effects(scaled)["effect"] / unit, bns.effects(plain)["effect"], atol=0.2)
    np.testing.assert_allclose(bns.shapes(scaled), bns.shapes(plain), atol=0.2)
    scaled.save(tmp_path / "fit.nc")
    if method == "bnn":
        assert " nan" not in scaled.report(tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_lazy_frame_is_told_to_collect():
    with pytest.raises(TypeError, match=r"X\.collect\(\)"):
        regressor().fit(pl.from_pandas(X).lazy(), Y)


def test_group_folds_take_the_clusters_and_log_probabilities_are_there():
    search = bns.BNNClassifierCV([1.0], None, cv=GroupKFold(2), hidden_units=1, **SHORT)
    with pytest.raises(ValueError, match="clusters="):
        search.fit(X, Y > 0)
    search.fit(X, Y > 0, clusters=np.arange(80) // 4)
    np.testing.assert_allclose(np.exp(search.predict_log_proba(X)), search.predict_proba(X))
