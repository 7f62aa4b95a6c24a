"""What the report says of each finding, and in whose words."""

import re

import numpy as np
import pytest

import bayesnet_select as bns
from bayesnet_select.cli.printing import print_answers
from bayesnet_select.report.formatting import Rounding, number, value_text
from bayesnet_select.report.summary import Summary
from bayesnet_select.results.kinds import as_fit
from benchmarks.reports.sentences import checks
from tests.fixtures.outcomes import outcome_fit, outcome_table
from tests.fixtures.reports import plots, told, words
from tests.fixtures.small import awkward_table, fit_quickly
from tests.fixtures.traces import awkward_fit, awkward_report, coin, jitter, planted, product, standard_inputs


def test_findings_come_by_effect_each_with_its_baseline_and_size():
    X = standard_inputs().assign(b=np.arange(400) % 2)
    found = told(planted({"a -> output": 0.5, "b -> output": jitter(-1, 0.1)}, X))
    assert list(found) == ["b", "a"]
    assert found["b"] == "As b goes from 0 to 1, the average y falls from 1.0 to -1.0, by 2.0 (1.7 to 2.3)."
    assert "rises from" in found["a"] and "close to straight" in found["a"]


def test_a_forced_input_comes_first_with_an_interval_around_0():
    found = told(planted({"a -> output": 1, "b -> output": jitter(0)}, always_include=["b"]))
    assert list(found) == ["b", "a"]
    assert re.search(r"which is no clear change \(-[\d.]+ to \+[\d.]+\)", found["b"])


def test_the_size_of_an_unsure_effect_is_not_diluted_by_its_chance():
    X = standard_inputs().assign(b=np.arange(400) % 2)
    sentence = told(planted({"b -> output": coin(0.6) * jitter(1, 0.1)}, X))["b"]
    assert sentence.startswith("If it does matter: ") and "by 2.0 (1.7 to 2.3)" in sentence


def test_nothing_is_said_of_a_handful_of_rows():
    X = standard_inputs().assign(c=np.append([3, 3, 4], np.zeros(397)))
    sentence = told(planted({"c -> output": 1}, X))["c"]
    assert sentence == "Too few rows have a value unlike the rest (only 3) to say what that does."


def test_an_input_that_others_decide_moves_only_as_far_as_it_does_among_like_rows():
    X = standard_inputs()
    X["b"] = X["a"] + 0.1 * X["b"]
    sentence = told(planted({"a -> output": jitter(10), "b -> output": jitter(-10, seed=1)}, X))["b"]
    assert sentence.startswith("Among rows alike in a, as b goes up by 0.1")
    assert float(re.search(r", by ([\d.]+)", sentence)[1]) == pytest.approx(1.35, abs=0.2)


def test_the_doubtful_parts_of_a_sum_move_with_it():
    X = standard_inputs()
    X["a"] = X["b"] + X["c"] + 0.05 * X["a"]
    weights = {
        "a -> output": jitter(0.5),
        "b -> output": 0.01 * coin(0.6),
        "c -> output": 0.01 * coin(0.6, 1),
    }
    assert re.match(r"As a goes from .* \(with its stand-ins in step\)", told(planted(weights, X))["a"])


def test_a_mean_beyond_every_target_is_not_told():
    X = standard_inputs().assign(b=np.arange(400) % 2)
    sentence = told(planted({"b -> output": jitter(3, 0.1)}, X))["b"]
    assert sentence == "Changing it alone gives rows unlike any in the data, so no size can be given."


def test_large_figures_are_written_out_and_only_years_lose_their_comma():
    assert (number(1.39e11), value_text(1.39e11)) == ("139,000,000,000",) * 2
    assert Rounding(-10)(1.39e11) == "140,000,000,000"
    assert (value_text(2000, 17_000), value_text(2000, 2010)) == ("2,000", "2000")


def test_an_effect_that_depends_on_another_input_says_how():
    sentence = told(planted(product("a", "c"), hidden_units=4))["a"]
    assert re.search(
        r"depends on c: the change is -[\d.]+ where c is -.* and \+[\d.]+ where c is 0", sentence
    )


def test_sentences_speak_of_the_rarer_class_or_the_one_asked_for(tmp_path):
    X = standard_inputs()
    fit = fit_quickly("BNNClassifier", X, np.where(X["a"] + X["b"] ** 3 > 1, "bad", "good"), n_jobs=1)
    assert "is “bad” rises" in told(fit)["a"] and "is “good” falls" in told(fit, positive="good")["a"]
    assert Summary(as_fit(fit)).table.at["a", "direction"].startswith("rises")
    with pytest.raises(ValueError, match="must be one of 'bad'"):
        fit.report(tmp_path / "report.html", positive="worse")


def test_a_value_that_matters_only_by_its_absence():
    X = standard_inputs()
    is_gone = np.arange(400) % 3 == 0
    y = 3 * is_gone + X["c"]
    fit = fit_quickly("BNNRegressor", X.assign(a=X["a"].mask(is_gone)), y + 0.3 * X["b"][::-1].to_numpy())
    assert re.search(
        r"Where a is missing \(134 rows\) rather than .* rises from .* by [23]\.", told(fit)["a"]
    )


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("ranks", r"the average outcome rises from .*?, by "),
        ("gamma", r"the average outcome rises from .* times as much"),
        ("negative_binomial", r"for one unit of years rises from .* times as much"),
        ("survival", r"the risk of the event by \d+ days rises from \d+% .* hazard ratio is [2-9]\."),
        ("ordinal", r"outcome is “(poor” falls|excellent” rises) from \d+% to \d+%, by \d+ points"),
        ("categorical", r"outcome is “(True” rises|False” falls) from \d+% to \d+%, by \d+ points"),
    ],
)
def test_each_outcome_is_told_in_its_own_terms_with_figures_that_agree(name, pattern, tmp_path):
    fit = outcome_fit(name, n_jobs=1)
    page = fit.report(tmp_path / "report.html").read_text(encoding="utf-8")
    assert re.search(pattern, words(page))
    found = list(checks(fit, outcome_table(name)[0], page))
    assert {"predict", "contrast"} < {one.against for one in found}
    assert [one for one in found if not one.holds] == []


def test_the_check_of_sentences_sees_a_wrong_baseline():
    fit = awkward_fit("BNNRegressor")
    page = re.sub(r"from 4(\S+) to 5(\S+), by", r"from 5\1 to 6\2, by", awkward_report("BNNRegressor"))
    assert {one.against for one in checks(fit, awkward_table()[0], page) if not one.holds} == {"predict"}


@pytest.fixture(scope="module")
def trial():
    rng = np.random.default_rng(0)
    X = standard_inputs().assign(arm=rng.choice(["none", "idle", "good"], 400, p=[0.3, 0.3, 0.4]))
    y = X["a"] - (X["arm"] == "good") + rng.standard_normal(400)
    return fit_quickly(
        "BNNRegressor", X, y, likelihood="gaussian", always_include=["arm"], draws=300, n_jobs=1
    )


def test_the_page_the_terminal_and_the_notebook_tell_every_arm_alike(trial, tmp_path, capsys):
    page = words(trial.report(tmp_path / "report.html").read_text(encoding="utf-8").split("Each effect")[0])
    sentence = re.search(
        r"As arm goes from “none” to “good”, the average y falls .*? for “idle”.*?\.\s", page
    )[0]
    print_answers(Summary(as_fit(trial)))
    assert sentence in " ".join(capsys.readouterr().out.split())
    assert sentence in words(trial._repr_mimebundle_()["text/html"])


def test_the_subgroups_of_a_forced_input_have_the_intervals_of_contrast(trial):
    (groups,) = Summary(as_fit(trial)).subgroups.values()
    ours = [[*one.comparison.difference, *one.gap] for one in groups if one.by == "a"]
    theirs = bns.contrast(trial, "arm", "none", "good", by="a").drop(columns="rows")
    np.testing.assert_allclose(ours, theirs, atol=0.15)
    assert (theirs["difference_upper"] - theirs["difference_lower"]).iloc[1:].min() > 0.45


def test_idle_near_copies_follow_an_input_so_that_it_has_room_to_move():
    X = standard_inputs()
    X["b"] = X["a"] + 0.1 * X["b"]
    sentence = told(planted({"a -> output": jitter(1), "b -> output": coin(0.3) * 0.01}, X))["a"]
    assert re.match(r"As a goes from .* \(with b in step\), the average y rises .* by 1\.[2-5]", sentence)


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
    assert re.search(r"cm, the average weight \(kg\) rises from .*?, by [\d.]+ kg", words(markup))
    assert {one for one in plots(markup) if "Effect of" in one} == {
        "Effect of <u>height</u> (cm)",
        "Effect of a/b",
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": {"große": "x"}}, "Did you mean 'größe'"),
        ({"positive": "tall"}, "has no classes"),
        ({"labels": ["größe"]}, "labels must map"),
        ({"inputs": ["große"]}, "Did you mean 'größe'"),
    ],
)
def test_wrong_wording_is_explained(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        bns.report(awkward_fit("BNNRegressor"), tmp_path / "report.html", **options)
