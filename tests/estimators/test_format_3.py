"""What was saved in format 3 opens, predicts as it did, and goes on."""

import json
import shutil

import numpy as np
import pytest

import bayesnet_select as bns
from tests.fixtures.make_v3 import EXACT_ROWS, FOLDER, checkpointed, predictions

EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))
pytestmark = pytest.mark.filterwarnings(
    "ignore::bayesnet_select.DataWarning", "ignore::bayesnet_select.ConvergenceWarning"
)


@pytest.mark.parametrize("name", sorted(set(EXPECTED) - {"checkpoint"}))
def test_a_fit_predicts_as_it_did(name):
    fit = bns.load(FOLDER / f"{name}.nc")
    np.testing.assert_allclose(predictions(fit), EXPECTED[name], rtol=1e-5, atol=1e-6)
    if name != "bars":
        assert fit.extend(5).idata_["posterior"].sizes["draw"] == 15


def test_a_checkpoint_resumes(tmp_path):
    path = shutil.copy(FOLDER / "run.checkpoint", tmp_path)
    np.testing.assert_allclose(checkpointed(path).predict_proba(EXACT_ROWS[0][:4]), EXPECTED["checkpoint"])
    assert checkpointed(path, draws=15).idata_["posterior"].sizes["draw"] == 15
