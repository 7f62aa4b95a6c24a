"""What the report says of each finding, and in whose words."""

import re

import numpy as np
import pytest

import bayesnet_select as bns
from bayesnet_select.report.analysis import Analysis
from bayesnet_select.report.effect_descriptions import describe_effects
from bayesnet_select.results.kinds import as_fit
from tests.fixtures.outcomes import outcome_fit
from tests.fixtures.small import fit_quickly
from tests.fixtures.traces import awkward_fit, jitter, planted, standard_inputs
from tests.report.test_page import plots, words


def told(fit):
    """The sentences by input: of the findings, and of those adjusted for."""
    kinds = describe_effects(Analysis(as_fit(fit)))
    return [{story.member: words(" ".join(story.sentences)) for story in kind} for kind in kinds]


def test_findings_come_by_effect_each_with_its_sign_and_size():
    X = standard_inputs().assign(b=np.arange(400) % 2)
    found, _ = told(planted({"a -> output": 0.5, "b -> output": jitter(-1, 0.1)}, X))
    assert list(found) == ["b", "a"]
    assert re.fullmatch(r"From 0 to 1, .* falls by 2 \(1\.7 to 2\.3\)\.", found["b"])
    assert "rises by" in found["a"] and "close to straight" in found["a"]


def test_a_forced_input_stands_apart_with_an_interval_around_0():
    found, adjusted = told(planted({"a -> output": 1, "b -> output": jitter(0)}, always_include=["b"]))
    assert list(found) == ["a"]
    assert re.search(r"\(-[\d.]+ to [\d.]+\), which may be no change", adjusted["b"])


def test_a_rare_value_is_compared_with_the_common_one():
    X = standard_inputs().assign(c=np.append([1, 2, 4], np.zeros(397)))
    sentence = told(planted({"c -> output": 1}, X))[0]["c"]
    assert sentence.startswith("From 0 to 2,") and "Few rows carry this effect: only 3." in sentence


def test_a_value_that_matters_only_by_its_absence():
    X = standard_inputs()
    is_gone = np.arange(400) % 3 == 0
    y = 3 * is_gone + X["c"]
    fit = fit_quickly("BNNRegressor", X.assign(a=X["a"].mask(is_gone)), y + 0.3 * X["b"][::-1].to_numpy())
    assert "mainly its being missing that matters" in told(fit)[0]["a"]


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("gamma", r"the mean of outcome rises from .* times as high"),
        ("negative_binomial", r"for a unit of exposure rises from .* times as high"),
        ("survival", r"the hazard is [2-9]\.\d+ times as high .* the risk by days .* rises by \d+ points"),
        ("ordinal", r"the probability of “(poor” falls|excellent” rises) by \d+ points"),
        ("categorical", r"the probability of “True” rises by \d+ points"),
    ],
)
def test_each_outcome_is_told_in_its_own_terms(name, pattern):
    assert re.search(pattern, told(outcome_fit(name, n_jobs=1))[0]["x0"])


@pytest.mark.usefixtures("unrendered")
def test_the_authors_words_stay_text(tmp_path):
    path = awkward_fit("BNNRegressor").report(
        tmp_path / "report.html",
        title="<i>Heights</i>",
        labels={"größe": "<u>height</u> (cm)", "amount": "weight (kg)"},
        notes=["{{ 7 * 7 }}", "<script>"],
        inputs=["größe", "a/b"],
    )
    markup = path.read_text(encoding="utf-8")
    assert not re.search("<[iu]>", markup) and markup.count("<script>") == 1
    assert "<i>Heights</i>" in words(markup) and "{{ 7 * 7 }} <script>" in words(markup)
    assert re.search(r"cm, weight \(kg\) rises by [\d.]+ kg", words(markup))
    assert {one for one in plots(markup) if "Effect of" in one} == {
        "Effect of <u>height</u> (cm)",
        "Effect of a/b",
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": {"große": "x"}}, "Did you mean 'größe'"),
        ({"labels": ["größe"]}, "labels must map"),
        ({"inputs": ["große"]}, "Did you mean 'größe'"),
    ],
)
def test_wrong_wording_is_explained(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        bns.report(awkward_fit("BNNRegressor"), tmp_path / "report.html", **options)
