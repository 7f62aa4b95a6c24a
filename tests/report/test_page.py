import importlib
import re

import matplotlib.pyplot as plt
import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest

import bayesnet_select as bns
from bayesnet_select.data.messages import DataWarning
from tests.fixtures.reports import plots, said, words
from tests.fixtures.small import SETTINGS, awkward_table, fit_quickly
from tests.fixtures.traces import (
    awkward_file,
    awkward_fit,
    awkward_report,
    coin,
    hand_written,
    jitter,
    planted,
    sampled,
    standard_inputs,
)

OWN_PLOTS = {
    "BNNClassifier": {"The ladder"},
    "BNNRegressor": set(),
    "BNNClassifierCV": {"Cross-validation"},
    "BARSClassifier": {"The best models"},
    "BARSRegressor": {"The best models"},
    "ARDClassifier": set(),
}


@pytest.fixture
def page(tmp_path):
    return lambda fit: bns.report(fit, tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", SETTINGS)
def test_every_estimator_has_a_whole_report(name):
    fit, markup = awkward_fit(name), awkward_report(name)
    text = words(markup)
    assert plots(markup) >= OWN_PLOTS[name] | {"Effect of größe", "Calibration"}
    assert re.search(r"(matters|in order): größe", text)
    assert "is not causation" in text
    assert all(message in text for message in fit.diagnose().messages)
    assert "'a/b' has 9 missing values" in text
    assert f"{name}(" in text and "random_state=0," in text and f"pymc{pm.__version__}" in text
    assert not re.search(r"\b(nan|inf)\b", text, re.IGNORECASE)
    assert markup.count("<script>") == 1


def test_a_loaded_fit_gives_the_same_bytes_whatever_the_style(page, tmp_path):
    (tmp_path / "fit.nc").write_bytes(awkward_file("BNNRegressor"))
    figures = plt.get_fignums()
    with plt.style.context(["dark_background", {"font.size": 30}]):
        again = page(bns.load(tmp_path / "fit.nc"))
        assert plt.rcParams["font.size"] == 30
    assert again == awkward_report("BNNRegressor")
    assert plt.get_fignums() == figures


@pytest.mark.parametrize("likelihood", ["squared", "poisson"])
def test_a_hand_written_model_has_a_report(page, likelihood):
    markup = page(hand_written(likelihood))
    assert "What probably matters: signal" in words(markup)
    assert "CappedSparsity(" in markup and pm.__version__ in markup
    assert "Effect of signal" in plots(markup)
    assert ("Calibration" in plots(markup)) == (likelihood == "squared")


def test_a_trace_without_its_inputs_has_what_it_can(page):
    X = standard_inputs(rows=40).to_numpy()
    with pm.Model():
        net = bns.SparseNetwork("net", pt.tanh(pt.as_tensor(X)), hidden_units=1)
        bns.pseudo_likelihood("fit", net, X[:, 1] > 0, tau=3)
        markup = page(sampled())
    assert re.search(r"probably matters?: x1", words(markup))
    assert "Bayes factor" in markup and not plots(markup)


def test_one_draw_of_one_chain_on_no_usable_input(page):
    with pytest.warns(DataWarning, match="constant"):
        fit = fit_quickly("BNNClassifier", np.ones((20, 2)), np.arange(20) % 2, draws=1, chains=1)
    assert "Do not rely on this run yet" in page(fit)


def test_a_bad_path_is_explained(tmp_path):
    with pytest.raises(FileNotFoundError, match="folder does not exist"):
        bns.report(awkward_fit("BNNRegressor"), tmp_path / "absent" / "report.html")


def test_a_failure_keeps_the_earlier_report(tmp_path):
    (tmp_path / "report.html").write_text("earlier")
    with pytest.raises(ValueError, match="Name one with network="):
        bns.report(awkward_fit("BNNRegressor"), tmp_path / "report.html", network="other")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_report_stays_the_function_when_its_package_is_imported():
    assert bns.report is importlib.import_module("bayesnet_select.report.page").report


def test_two_copies_are_said_to_stand_in_for_each_other():
    X, label, _ = awkward_table()
    fit = fit_quickly("BNNClassifier", X.assign(twin=X["größe"]), label, draws=500, n_jobs=1)
    assert re.search(r"matters: (größe or twin|twin or größe)\..* stand in for each other", said(fit))


def test_the_headline_keeps_stand_ins_that_each_fall_short():
    X, turn = standard_inputs(), np.arange(500) % 3
    weights = {f"{name} -> output": turn == place for place, name in enumerate("abc")}
    assert said(planted(weights, X.assign(b=X["a"], c=X["a"]))).startswith(
        "What probably matters: a, b or c."
    )


@pytest.mark.parametrize(
    ("weights", "params", "sentence"),
    [
        ({"bias -> output": 1}, {}, "No input is likely to matter."),
        ({"b -> output": 1}, {}, "What probably matters: b."),
        ({"a -> output": 1, "b -> output": coin(0.7)}, {}, "a. Less sure, but likely: b."),
        ({"b -> output": coin(0.7)}, {}, "Nothing is sure. More likely than not to matter: b."),
        ({"b -> output": 1}, {"always_include": ["b"]}, "Apart from b, no input is likely to matter."),
        ({"b -> output": 1}, {}, "exactly linear is over 99% (before any data, "),
        ({"b -> output": coin(0.7)}, {"structure_prior": bns.InputSparsity(4, 1)}, "evidence is weak for b"),
        ({"b -> output": coin(0.4)}, {}, "do not rule out b."),
    ],
)
def test_the_findings(weights, params, sentence):
    assert sentence in said(planted(weights, **params))


def test_long_sets_are_told_by_how_they_differ(page):
    weights = {f"{name} -> output": 1 for name in "abcdef"} | {
        "g -> output": coin(0.8),
        "h -> output": ~coin(0.8),
    }
    assert "the first set, without g, with h" in words(page(planted(weights, standard_inputs("abcdefgh"))))


def test_an_unresolved_bayes_factor_is_shown_as_a_bound(page):
    markup = page(planted({"a -> output": jitter(1)}))
    assert ">&gt; 1,000<" in markup and ">&lt; 0.006<" in markup


@pytest.mark.parametrize("name", SETTINGS)
def test_a_notebook_shows_a_short_summary(name):
    fit = awkward_fit(name)
    summary = fit._repr_mimebundle_()["text/html"]
    assert name in summary and "größe" in summary and "Whether to trust it" in summary
    assert "&lt;script&gt;" in summary and "<script" not in summary
    assert len(summary) < 7000
