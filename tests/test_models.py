"""Every script in ``models/``, with ``--quick``, from another folder. They share this process's imports."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from tests.fixtures.pymc_runs import interpreted  # noqa: F401

pytestmark = [
    pytest.mark.examples,
    pytest.mark.filterwarnings("ignore::bayesnet_select.ConvergenceWarning"),
]

MODELS = Path(__file__).parents[1] / "models"
SHARED = {"comparison", "lee_methods", "liang_methods", "liang_selection"}
PRINTS = {
    "binary": r"\nglu +(1\.0|0\.9)",
    "multiclass": r"Test errors: \d of 45",
    "counts": r"(?s)(?=.*\nage +(1\.0|0\.9))(?=.*\ndistance +(1\.0|0\.9))",
    "outcomes": r"(?s)outliers: [^\n]*lstat.*costs: [^\n]*sqft.*counts: [^\n]*health1.*grades: [^\n]*albumin"
    r".*survival: [^\n]*bili.*clusters: [^\n]*day",
    # After a token warm-up, an input of the noise may still be in the mean.
    "gallery": r"(?s)mean: age, dose[^\n]*sd: [^\n]*gene.*difference.*quantile: age, dose, gene"
    r".*rate: age, dose",
    "tempering": r"right-hand mode: 0\.[4-9]",
    "bars_then_nuts": r"Test errors: [67]\d of 332",
    "liang_cross_validation": r"Mean errors over 2 data sets(?s:.*)\n10\.0( +\d+\.\d+){4}",
}
# The methods of each table, and about a third more test errors than the worst of them makes in full.
TABLES = {
    "liang_gaussians": ({"paper", "defaults", "ard", "svm"}, 85),
    "liang_sine": ({"paper", "defaults", "ard", "svm"}, 230),
    "liang_wisconsin": ({"paper", "defaults", "ard", "svm"}, 20),
    "lee_pima": ({"paper", "bars", "defaults", "others"}, 100),
    "lee_credit": ({"paper", "bars", "defaults", "others"}, 650),
}
FIGURES = {"liang_regions": 5, "liang_noise_input": 6, "liang_wisconsin_inputs": 7}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(MODELS)

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, "--quick", *arguments])
        runpy.run_path(str(MODELS / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out

    return run


def rows(printed):
    """The method and the test errors in each row of a comparison of one repeat."""
    return [
        (row[1], float(row[2])) for row in re.finditer(r"(?m)^ *(\w+) .* 1 +\d+\.00 +(\d+\.00) ", printed)
    ]


def test_every_script_is_run_here_and_listed_in_the_readme():
    names = {path.stem for path in MODELS.glob("*.py")}
    assert names == {*SHARED, *PRINTS, *TABLES, *FIGURES, "liang_protein"}
    assert names == set(re.findall(r"`(\w+)\.py", (MODELS / "README.md").read_text()))


@pytest.mark.filterwarnings("ignore:The effect of Potentials")
@pytest.mark.parametrize("name", PRINTS)
def test_a_script_prints_its_finding(run, name):
    assert re.search(PRINTS[name], run(name))


@pytest.mark.filterwarnings("ignore::bayesnet_select.data.messages.DataWarning")  # rare levels of the loans
@pytest.mark.parametrize("name", TABLES)
def test_an_experiment_compares_its_methods(run, name):
    methods, errors = zip(*rows(run(name)), strict=True)
    assert set(methods) == TABLES[name][0]
    assert max(errors) < TABLES[name][1]


def test_chosen_methods_run_alone(run):
    assert {method for method, _ in rows(run("liang_sine", "--methods", "svm"))} == {"svm"}


@pytest.mark.parametrize("name", FIGURES)
def test_a_figure_is_drawn(run, name):
    run(name)
    assert imread(f"liang-figure-{FIGURES[name]}.png").std() > 0.05


def test_proteins_are_read_from_the_files_given(run):
    rng = np.random.default_rng(0)
    for path in ("train.csv", "test.csv"):
        table = pd.DataFrame(rng.normal(size=(80, 3)), columns=list("ACD"))
        table.assign(structural_class=table.idxmax(axis=1)).to_csv(path, index=False)
    methods, errors = zip(*rows(run("liang_protein", "train.csv", "test.csv")), strict=True)
    assert set(methods) == {"paper", "defaults", "ard", "svm"}
    assert max(errors) < 30


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        ("liang_protein", 0, "no files were given"),
        ("liang_protein other.csv", 2, "give two files"),
        ("liang_protein absent.csv other.csv", 2, "cannot read absent.csv"),
        ("liang_protein other.csv other.csv", 2, "no column named structural_class"),
        ("liang_sine --repeats 0", 2, "at least 1"),
        ("liang_regions --out absent/figure.png", 2, "does not exist"),
    ],
)
def test_what_is_missing_is_named(run, capsys, command, code, message):
    Path("other.csv").write_text("a,b\n1,2\n")
    with pytest.raises(SystemExit) as stopped:
        run(*command.split())
    assert stopped.value.code == code
    assert message in "".join(capsys.readouterr())
