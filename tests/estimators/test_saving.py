import json
import pickle
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from bayesnet_select import ConvergenceWarning
from bayesnet_select.compat.arviz import az, group, group_names
from bayesnet_select.estimators.parameters import from_json, to_json
from bayesnet_select.estimators.saving import load
from bayesnet_select.network.priors import InputSparsity, TruncatedPoisson
from bayesnet_select.results.record import ATTRIBUTE, FitRecord
from bayesnet_select.results.saved import read_trace, write_trace
from tests.fixtures import make_v1, make_v2
from tests.fixtures.small import SETTINGS, awkward_table, fit_awkward, predictions
from tests.fixtures.traces import awkward_file, awkward_fit, awkward_report

NEW_ROWS = awkward_table(rows=10, seed=1)[0]
every_estimator = pytest.mark.parametrize("name", SETTINGS)


@pytest.fixture
def saved(tmp_path):
    (tmp_path / "fit.nc").write_bytes(awkward_file("BARSClassifier"))
    return tmp_path / "fit.nc"


def assert_same_fit(copy, fit):
    assert type(copy) is type(fit)
    assert copy.get_params() == fit.get_params()
    assert_array_equal(predictions(copy, NEW_ROWS), predictions(fit, NEW_ROWS))
    assert_array_equal(copy.predict(NEW_ROWS), fit.predict(NEW_ROWS), strict=True)
    pd.testing.assert_frame_equal(copy.relevance(), fit.relevance())
    assert copy.diagnose() == fit.diagnose()


@every_estimator
def test_a_loaded_fit_is_the_same_fit_and_needs_its_file_no_more(name, tmp_path):
    fit, path = awkward_fit(name), tmp_path / "größe 1.nc"
    path.write_bytes(awkward_file(name))
    if name == "BNNClassifier":  # A loaded fit can be saved over its own file.
        load(path).save(path)
    loaded = load(path)
    path.unlink()
    assert_same_fit(loaded, fit)
    for found in group_names(fit.idata_):
        xr.testing.assert_equal(group(loaded.idata_, found), group(fit.idata_, found))
    assert loaded.model_.free_RVs


@every_estimator
def test_a_fit_survives_pickle_and_clone(name):
    fit = awkward_fit(name)
    assert fit.model_.free_RVs
    assert_same_fit(pickle.loads(pickle.dumps(fit)), fit)
    assert clone(fit).get_params() == fit.get_params()
    assert not hasattr(clone(fit), "idata_")


IN_A_NEW_PROCESS = """
import sys, numpy as np, pandas as pd
import bayesnet_select as bns
rows = pd.read_parquet("rows.parquet")
for name in sys.argv[1:]:
    np.save(name, bns.load(f"{name}.nc").predict_interval(rows))
bns.load("BNNClassifier.nc").report("again.html")
"""


def test_a_new_process_gives_the_same_predictions_and_report(tmp_path):
    NEW_ROWS.to_parquet(tmp_path / "rows.parquet")
    names = ["BNNClassifier", "BARSClassifier", "ARDClassifier"]  # one of each kind of trace
    for name in names:
        (tmp_path / f"{name}.nc").write_bytes(awkward_file(name))
    subprocess.run([sys.executable, "-c", IN_A_NEW_PROCESS, *names], cwd=tmp_path, check=True)
    for name in names:
        assert_allclose(
            np.load(tmp_path / f"{name}.npy"), awkward_fit(name).predict_interval(NEW_ROWS), rtol=1e-9
        )
    report = awkward_report("BNNClassifier")
    assert (
        (tmp_path / "again.html").read_text(encoding="utf-8") == report
    ) is True  # A diff would take minutes.
    assert "its being missing counts as part of the same input" in report


def test_arviz_opens_the_file(tmp_path):
    (tmp_path / "fit.nc").write_bytes(awkward_file("BNNClassifier"))
    idata = az.from_netcdf(tmp_path / "fit.nc")
    assert FitRecord.of(idata).format_version == 3
    assert "größe" in group(idata, "posterior")["net_input"]
    idata.close()


@pytest.mark.parametrize("writer", make_v1.WRITERS)
@pytest.mark.parametrize("name", make_v1.NAMES)
def test_version_1_files_from_either_pymc_load(name, writer):
    expected = json.loads(make_v1.expected_path(writer).read_text(encoding="utf-8"))[name]
    fit = load(make_v1.path_of(name, writer))
    assert FitRecord.of(fit.idata_).versions["pymc"].startswith(writer.removeprefix("pymc") + ".")
    assert_allclose(predictions(fit, make_v1.NEW_ROWS), expected["predictions"], rtol=1e-5, atol=1e-5)
    assert fit.relevance().index[0] == expected["first"] == "größe"
    assert fit.diagnose().messages and fit.model_.free_RVs
    if hasattr(fit, "extend"):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            assert fit.extend(5).idata_["posterior"].sizes["draw"] == 65


@pytest.mark.parametrize(("name", "likelihood"), [("BNNClassifier", "squared"), ("BNNRegressor", "gaussian")])
def test_a_version_1_fit_goes_on_under_its_own_prior_and_likelihood(name, likelihood):
    fit = load(make_v1.path_of(name))
    before = group(fit.idata_, "constant_data")
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fit.extend(5)
    assert fit.structure_prior is None and fit.likelihood_ == likelihood
    assert fit.model_["net_indicators"].owner.op.wiring.prior == InputSparsity()
    assert (fit.relevance()["prior_inclusion"] == 0.5).all()
    xr.testing.assert_equal(group(fit.idata_, "constant_data"), before)
    assert fit.findings()["inputs"][0] == ("größe",)


@pytest.mark.parametrize("name", make_v2.NAMES)
def test_version_2_files_load(name):
    expected = json.loads((make_v2.FOLDER / "expected.json").read_text(encoding="utf-8"))[name]
    fit = load(make_v2.FOLDER / f"{name}.nc")
    assert_allclose(predictions(fit, make_v1.NEW_ROWS), expected["predictions"], rtol=1e-5, atol=1e-5)
    assert_allclose(fit.relevance()["bayes_factor"], expected["bayes_factor"])
    assert fit.encoder_.codings["größe"].wild_below == -999


@pytest.mark.parametrize("name", make_v2.OUTCOMES)
@pytest.mark.filterwarnings("ignore::bayesnet_select.ConvergenceWarning")
def test_version_2_files_of_other_outcomes_load_and_extend(name):
    expected = json.loads((make_v2.FOLDER / "expected.json").read_text(encoding="utf-8"))[name]
    fit = load(make_v2.FOLDER / f"{name}.nc")
    assert_allclose(make_v2.outcome_predictions(fit, name), expected, rtol=1e-5, atol=1e-5)
    assert fit.extend(2).likelihood_ == name


def test_parameters_set_after_the_fit_are_saved(saved):
    load(saved).set_params(prediction="best").save(saved)
    loaded = load(saved)
    assert loaded.prediction == "best"
    assert FitRecord.of(loaded.idata_).params["prediction"] == "average"


@pytest.mark.parametrize(
    "value",
    [
        (1, "a"),
        {1: 2.0, "1": [3]},
        {"tuple": ()},
        float("inf"),
        TruncatedPoisson(2.0),
        InputSparsity(density=0.5),
    ],
)
def test_a_parameter_comes_back_equal(value):
    assert from_json(json.loads(json.dumps(to_json(value), allow_nan=False))) == value


def test_a_function_is_saved_by_name_and_a_generator_by_its_seed(tmp_path):
    def my_prior(inputs, hidden_units):
        return -float(len(inputs))

    fit = fit_awkward("BARSClassifier", model_prior=my_prior, random_state=np.random.default_rng(0))
    fit.save(tmp_path / "fit.nc")
    loaded = load(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(loaded.relevance(), fit.relevance())
    assert loaded.random_state == FitRecord.of(fit.idata_).seed
    with pytest.raises(ValueError, match="my_prior was not saved"):
        loaded.fit(*awkward_table()[:2])


def test_a_failed_save_keeps_the_old_file(saved):
    fit, before = load(saved), saved.read_bytes()
    fit.idata_["late"] = xr.Dataset({"unwritable": ("row", [object()])})
    with pytest.raises((TypeError, ValueError)):
        fit.save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.999])
def test_a_truncated_file_says_so(saved, share):
    saved.write_bytes(saved.read_bytes()[: int(share * saved.stat().st_size)])
    with pytest.raises(ValueError, match="truncated or damaged"):
        load(saved)


@pytest.mark.parametrize("engine", ["h5netcdf", "scipy"])
def test_another_programs_netcdf_says_so(tmp_path, engine):
    xr.Dataset({"rain": ("day", [1.0])}).to_netcdf(tmp_path / "rain.nc", engine=engine)
    with pytest.raises(ValueError, match="not a fit saved by bayesnet-select"):
        load(tmp_path / "rain.nc")


def test_a_file_of_another_kind_says_so():
    with pytest.raises(ValueError, match="not a netCDF file"):
        load(Path(__file__))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "newer format version 99.*Upgrade"),
        ({"estimator": "MyOwnClassifier"}, "not an estimator of this release"),
        ({"encoder": {}}, "lacks part of the fit"),
    ],
)
def test_a_description_that_cannot_be_used_says_why(saved, change, message):
    idata = read_trace(saved)
    idata.attrs[ATTRIBUTE] = json.dumps(json.loads(idata.attrs[ATTRIBUTE]) | change)
    write_trace(idata, saved)
    with pytest.raises(ValueError, match=message):
        load(saved)
