import io
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from bayesnet_select import __version__
from bayesnet_select.cli.arguments import build_parser
from bayesnet_select.cli.choosing import choose_task
from bayesnet_select.cli.main import main
from bayesnet_select.cli.printing import print_relevance
from bayesnet_select.estimators.base import TraceEstimator
from bayesnet_select.estimators.preparation import PreparingEstimator
from bayesnet_select.estimators.saving import load
from bayesnet_select.network.priors import TruncatedPoisson
from bayesnet_select.report.summary import Summary
from bayesnet_select.results.kinds import as_fit
from bayesnet_select.results.record import FitRecord
from tests.fixtures import make_v1
from tests.fixtures.reports import words
from tests.fixtures.small import ODD_NAMES, awkward_table, fit_quickly
from tests.fixtures.traces import jitter, planted

X, LABEL, AMOUNT = awkward_table()
SHORT = {
    "bnn": "--seed 0 --hidden-units 2 --draws 60 --tune 60 --chains 2 --jobs 1",
    "bars": "--method bars --seed 0 --hidden-units 0 --draws 30 --jobs 1",
    "ard": "--method ard --seed 0 --hidden-units 2 --draws 10 --tune 20 --chains 1",
}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder with ``classes.csv``, ``amounts.csv`` and the saved fit ``v1.nc``."""
    monkeypatch.chdir(tmp_path)
    X.assign(label=LABEL).to_csv("classes.csv", index=False)
    X.assign(amount=AMOUNT).to_csv("amounts.csv", index=False)
    shutil.copy(make_v1.path_of("BNNClassifier"), "v1.nc")

    def run(line, status=0):
        found = main(line.split())
        out, err = capsys.readouterr()
        assert found == status, err
        return SimpleNamespace(out=out, err=err)

    return run


def as_table(text, **options):
    return pd.read_csv(io.StringIO(text), **options)


def test_help_and_version_import_no_large_library():
    script = """
import sys
from bayesnet_select.cli.main import main
assert main(["--version"]) == main(["--help"]) == main(["fit", "--help"]) == 0
assert not {"pymc", "arviz", "numpy", "pandas", "sklearn"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
    as_module = subprocess.run(
        [sys.executable, "-m", "bayesnet_select", "--version"], capture_output=True, text=True
    )
    assert as_module.stdout == f"bayesnet-select {__version__}\n"


def test_every_flag_is_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs" / "command-line.md").read_text(encoding="utf-8")
    commands = build_parser()._subparsers._group_actions[0].choices.values()
    flags = {
        action.option_strings[0]
        for command in commands
        for action in command._actions
        if action.option_strings
    }
    assert flags - set(re.findall(r"--[a-z-]+", manual)) == {"-h"}


@pytest.mark.parametrize("method", SHORT)
def test_fit_then_predict_classes(run, method):
    fit = run(f"fit classes.csv --target label {SHORT[method]} --out fit.nc --format json")
    assert sorted(row["input"] for row in json.loads(fit.out)) == sorted(ODD_NAMES)
    assert re.search(r"a/b +numbers, .*; 9 missing", fit.err)
    assert re.search(r"\$x_\$ +dates, 2024", fit.err)

    table, saved = as_table(run("predict fit.nc classes.csv --prob 0.5").out), load("fit.nc")
    assert list(table["prediction"]) == list(saved.predict(X))
    assert_allclose(table[["probability_short", "probability_tall"]], saved.predict_proba(X), atol=1e-6)
    assert_allclose(table[["upper_short", "upper_tall"]], saved.predict_interval(X, prob=0.5)[1], atol=1e-6)


@pytest.mark.parametrize("method", ["bnn", "bars"])
def test_many_numbers_mean_regression(run, method):
    fit = run(f"fit amounts.csv --target amount {SHORT[method]} --out fit.nc --format csv")
    assert "so this is regression; --task classification overrides" in fit.err
    assert as_table(fit.out).query("selected")["input"].tolist() == ["größe"]
    table = as_table(run("predict fit.nc amounts.csv").out)
    assert list(table) == ["prediction", "lower", "upper"]
    assert 0.75 < AMOUNT.between(table["lower"], table["upper"]).mean() < 1


@pytest.mark.parametrize(
    ("values", "task"),
    [
        (range(10), "classification"),
        (range(11), "regression"),
        ([0.5, 1], "classification"),
        ([0.5, 1, 2], "regression"),
    ],
)
def test_the_task_follows_the_target(values, task):
    y = pd.Series(values, dtype=float)
    assert choose_task(y, "auto") == task
    assert choose_task(y, "regression") == "regression"


def test_a_messy_file_gives_the_result_that_python_gives_on_the_clean_table(run):
    table = X.assign(label=LABEL.mask(LABEL.index == 3, LABEL.str.upper()))
    table = pd.concat([table, X[:2]], ignore_index=True)
    text = table.to_csv(sep=";", decimal=",", date_format="%d.%m.%Y", lineterminator="\r\n")
    Path("messy.csv").write_bytes(f"Heights\r\n\r\n{text}".encode("cp1252"))
    messy = run(f"fit messy.csv --target Label {SHORT['bnn']} --format json")
    assert "Skipped 2 rows with no 'label'" in messy.err
    assert "Left out 'column 1'" in messy.err
    inclusion = {row["input"]: row["inclusion"] for row in json.loads(messy.out)}
    assert inclusion == pytest.approx(
        fit_quickly("BNNClassifier", X, LABEL).inclusion_probabilities_.to_dict()
    )


def test_flags_reach_the_estimator(run):
    X.assign(label=(LABEL == "tall") * 2 - 1, code=np.arange(80) % 3, w=1.5).to_csv("more.csv", index=False)
    fit = run(
        f"fit more.csv --target label {SHORT['bnn']} --out fit.nc --drop $x_$,=1+1 --categorical code "
        "--group g=A/B,code --always-include g --sample-weight w --class-weight balanced --tau 1.5 --rate 2 "
        "--weight-scale 2 --rungs 2 --checkpoint run.ckpt --fdr 0.01 --quiet"
    )
    saved = load("fit.nc")
    expected = {
        "groups": {"g": ["a/b", "code"]},
        "always_include": ["g"],
        "tau": 1.5,
        "weight_scale": 2,
        "rungs": 2,
    }
    expected |= {"class_weight": "balanced", "structure_prior": TruncatedPoisson(2), "checkpoint": None}
    assert {name: saved.get_params()[name] for name in expected} == expected
    assert saved.encoder_.inputs == ["größe", "<script>", "a/b", "code"]
    assert saved.encoder_.codings["code"].kind == "category"
    assert set(as_table(run("predict fit.nc more.csv").out, dtype=str)["prediction"]) == {"-1", "1"}
    assert re.search(r"^g +1\.000 .* yes ", fit.out, re.MULTILINE)
    assert "Read 80 rows" not in fit.err


def test_findings_head_the_table_and_are_numbered_in_data(run):
    X.assign(twin=X["größe"], w=0.01, label=LABEL).to_csv("twins.csv", index=False)
    line = "fit twins.csv --target label --sample-weight w --weight-kind relative --seed 0 --draws 500"
    printed = run(f"{line} --jobs 1 --out fit.nc")
    assert re.match(r"Findings.*\n +1\.000  (größe or twin|twin or größe)\n", printed.out)
    assert re.search(r"Likelihood: (squared|categorical), because", printed.err)
    longer = run("extend fit.nc --draws 1 --format json")
    numbers = {row["input"]: row["finding"] for row in json.loads(longer.out)}
    assert (numbers["größe"], numbers["twin"], numbers["a/b"]) == (1, 1, None)


def test_a_code_for_missing_is_named_with_the_flag_that_declares_it(run):
    X.assign(größe=X["größe"].mask(X.index % 10 == 1, -999), label=LABEL).to_csv("coded.csv", index=False)
    line = f"fit coded.csv --target label {SHORT['bars']}"
    warned, declared = run(line), run(f"{line} --missing -999")
    assert re.search(r"'größe' has -999 in 8 rows, first in row 3.*--missing=-999", warned.err)
    assert "-999" not in declared.err and re.search(r"größe +numbers, .*; 8 missing", declared.err)


def test_the_table_shows_a_bound_as_a_sign(capsys):
    print_relevance(Summary(as_fit(planted({"a -> output": jitter(1)}))), None, "table")
    header, first, _, last = capsys.readouterr().out.splitlines()[-4:]
    assert "bound" not in header and " > 1,000 " in first and " < 0.0" in last


def test_cv_chooses_tau_and_the_rate(run):
    run(f"fit classes.csv --target label {SHORT['bnn']} --cv 2 --out fit.nc")
    saved = load("fit.nc")
    assert saved.cv == 2 and saved.tau_ in saved.taus and saved.rate_ in saved.rates


def test_sample_best_replaces_the_approximate_intervals_of_one_model(run):
    fit = (
        f"fit classes.csv --target label {SHORT['bars']} --prediction best --model-prior uniform --out fit.nc"
    )
    widths = []
    for more in ("", "--sample-best 1 --tune 50 --target-accept 0.6"):
        run(f"{fit} {more}")
        table = as_table(run("predict fit.nc classes.csv").out)
        widths.append((table["upper_tall"] - table["lower_tall"]).mean())
    assert widths[0] != widths[1] and min(widths) > 0.05
    assert load("fit.nc").model_prior == "uniform"


def test_the_same_command_resumes_from_its_checkpoint(run):
    fit = "fit classes.csv --target label --hidden-units 2 --tune 60 --jobs 1 --format json"
    run(f"{fit} --draws 30 --checkpoint run.ckpt --out first.nc")
    resumed = run(f"{fit} --draws 60 --checkpoint run.ckpt")
    seed = FitRecord.of(load("first.nc").idata_).seed  # drawn afresh, so only the checkpoint knows it
    assert resumed.out == run(f"{fit} --draws 60 --seed {seed}").out
    refused = run(f"{fit} --draws 60 --checkpoint run.ckpt --drop a/b --quiet", status=1)
    assert refused.err.startswith("error: ") and "run.ckpt" in refused.err


def test_predict_matches_by_name_and_carries_ids(run):
    clean = as_table(run("predict v1.nc classes.csv").out)
    ids = [f"{row:03}" for row in X.index]
    X[ODD_NAMES[::-1]].assign(id=ids, note="=A1", prediction="mine").to_csv("new.tsv", sep="\t")
    assert run("predict v1.nc new.tsv --keep id,note,prediction --out out.csv").out == ""
    table = pd.read_csv("out.csv", dtype={"id": str})
    assert list(table["id"]) == ids
    assert table.loc[0, ["note", "input_prediction"]].tolist() == ["'=A1", "mine"]
    pd.testing.assert_frame_equal(table[list(clean)], clean)


def test_predict_warns_of_a_new_level_once(run):
    X.assign(**{"<script>": "mauve"}).to_parquet("new.parquet")
    result = run("predict v1.nc new.parquet")
    assert len(as_table(result.out)) == len(X)
    assert len(re.findall("warning: Column '<script>'.*'mauve'", result.err)) == 1


def test_a_fit_on_an_array_predicts_from_x_columns(run):
    fit = fit_quickly("BARSRegressor", X[["größe"]].to_numpy(), np.column_stack([AMOUNT, -AMOUNT]))
    fit.save("fit.nc")
    Path("new.csv").write_text("x0\n180\n")
    result = run("predict fit.nc new.csv")
    assert_allclose(as_table(result.out)[["prediction_y0", "prediction_y1"]], fit.predict([[180]]))
    assert result.err == ""


def test_the_demo_prints_what_its_page_says(run):
    *printed, last = run("demo --draws 100 --tune 100 --chains 2 --jobs 1").out.splitlines()
    out, page = " ".join(" ".join(printed).split()), Path(last.removeprefix("Report: "))
    error = re.search(r"names the wrong class ([\d.]+)% of the time \(.*?\)", out)
    assert float(error[1]) < 8 and error[0] in words(page.read_text(encoding="utf-8"))
    assert "worst texture" in out and "“malignant” rises from" in out


FIT = "fit classes.csv --target label"


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("fit classes.csv", 2, "--target"),
        (f"{FIT} --draws 0", 2, "--draws/--steps: expected a whole number"),
        (f"{FIT} --tau nan", 2, "--tau: expected a positive number"),
        (f"{FIT} --skip-rows 5-2", 2, "row numbers like"),
        ("fit absent.csv --target label", 1, "absent.csv: No such file"),
        ("fit . --target label", 1, "Is a directory"),
        ("fit classes.csv --target lable", 1, "--target: there is no column 'lable'. Did you mean 'label'?"),
        (f"{FIT} --drop gröse", 1, "Did you mean 'größe'?"),
        (f"{FIT} --drop label", 1, "names the target"),
        (f"{FIT} --positive giant", 1, "must be one of"),
        (f"{FIT} --group a/b", 1, "NAME=A,B"),
        (f"{FIT} --sample-weight a/b", 1, "0 or more in every row"),
        (f"{FIT} --out absent/fit.nc", 1, "folder does not exist"),
        (f"{FIT} --report .", 1, "is a folder"),
        (f"{FIT} --out ./classes.csv", 1, "would overwrite a file that this command reads"),
        (f"{FIT} --out same --report same", 1, "would overwrite the file of --out"),
        (f"{FIT} --method bars --tau 2", 1, "--tau does not apply"),
        (f"{FIT} --cv 3 --tau 2", 1, "--tau does not apply to a fit with --cv"),
        (f"{FIT} --method bars --cv 3", 1, "--cv does not apply"),
        (f"{FIT} --likelihood gauss", 1, "one of 'categorical'"),
        (f"{FIT} --sample-best 2", 1, "--sample-best does not apply"),
        (f"{FIT} --method ard --fdr 0.1", 1, "--fdr needs inclusion probabilities"),
        (f"{FIT} --encoding klingon", 1, "cannot be read as 'klingon'"),
        ("fit amounts.csv --target amount --task classification", 1, "'amount' has 7"),
        ("fit amounts.csv --target amount --method ard", 1, "does not do regression"),
        ("fit v1.nc --target label", 1, "is not a table"),
        ("predict classes.csv v1.nc", 1, "not a netCDF file"),
        ("predict v1.nc classes.csv --keep id", 1, "--keep: there is no column 'id'"),
        ("report v1.nc --out v1.nc", 1, "would overwrite"),
    ],
)
def test_a_mistake_gets_one_line_before_any_fitting(run, monkeypatch, line, status, message):
    monkeypatch.delattr(PreparingEstimator, "_prepare")
    result = run(line, status)
    assert result.out == ""
    assert result.err.startswith("error: ") and result.err.count("\n") == 1
    assert message in result.err


def test_a_failed_save_still_prints_the_answer(run, monkeypatch):
    def full_disk(self, path):
        raise OSError(28, "No space left on device", path)

    monkeypatch.setattr(TraceEstimator, "save", full_disk)
    result = run(f"{FIT} {SHORT['bars']} --out fit.nc", status=1)
    assert "größe" in result.out
    assert result.err.endswith("error: fit.nc: No space left on device.\n")
