"""What release 0081c8d saved opens, predicts as it did, and goes on under its own encoding."""

import json
import shutil

import numpy as np
import pytest

import bayesnet_select as bns
from tests.fixtures.make_v2_every_family import (
    FOLDER,
    NAMES,
    NEW_ROWS,
    clustered_fit,
    estimator,
    predictions,
    table,
    zero_heavy_table,
)

EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))
pytestmark = pytest.mark.filterwarnings(
    "ignore::bayesnet_select.DataWarning", "ignore::bayesnet_select.ConvergenceWarning"
)


@pytest.mark.parametrize("name", NAMES)
def test_a_fit_predicts_as_it_did_after_it_is_saved_again_too(name, tmp_path):
    fit = bns.load(FOLDER / f"{name}.nc")
    fit.save(tmp_path / "again.nc")
    for one in (fit, bns.load(tmp_path / "again.nc")):
        np.testing.assert_allclose(predictions(one), EXPECTED[name], rtol=1e-5, atol=1e-6)
    assert b"person7" not in (tmp_path / "again.nc").read_bytes()
    if name != "bars":
        assert fit.extend(5).idata_["posterior"].sizes["draw"] == 15
        assert fit.likelihood_ == name and "fit" in fit.model_.named_vars


def test_its_outlying_rows_go_by_number():
    assert 33 in [row for row, *_ in bns.load(FOLDER / "student.nc")._record.outlying_rows]


@pytest.mark.parametrize(("name", "columns"), [("plain", ["age", "site"]), ("far", list(NEW_ROWS))])
def test_a_checkpoint_resumes_and_keeps_its_encoding(name, columns, tmp_path):
    path, (X, y) = shutil.copy(FOLDER / f"{name}.checkpoint", tmp_path), table("student")
    for _ in range(2):  # The second time, the file is in today's format.
        fit = estimator("student", checkpoint=path).fit(X[columns], y)
        np.testing.assert_allclose(fit.predict(NEW_ROWS[columns]), EXPECTED[f"{name}.checkpoint"], atol=1e-6)


def test_a_checkpoint_keeps_the_random_slopes_that_were_chosen_then(tmp_path):
    fit, rows = clustered_fit(shutil.copy(FOLDER / "clustered.checkpoint", tmp_path))
    np.testing.assert_allclose(
        fit.predict(rows, clusters=[0] * 6), EXPECTED["clustered.checkpoint"], atol=1e-6
    )
    assert fit.cluster_slopes_ != clustered_fit(None)[0].cluster_slopes_


def test_a_checkpoint_keeps_the_likelihood_that_auto_chose_then(tmp_path):
    path, (X, y) = shutil.copy(FOLDER / "auto.checkpoint", tmp_path), zero_heavy_table()
    fit = estimator("auto", checkpoint=path).fit(X, y)
    np.testing.assert_allclose(fit.predict(X[:6]), EXPECTED["auto.checkpoint"], atol=1e-6)
    assert fit.likelihood_ != estimator("auto").fit(X, y).likelihood_
