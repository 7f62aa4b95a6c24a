"""Results say whether an input moves the level or the spread."""

import numpy as np
import pytest

import bayesnet_select as bns
from bayesnet_select.cli.printing import print_answers
from bayesnet_select.families import FAMILIES, register
from bayesnet_select.network.connections import Layout
from bayesnet_select.network.sparse_draws import SparseDraws
from bayesnet_select.report.summary import Summary
from bayesnet_select.results.kinds import as_fit
from tests.families.level_and_spread import LevelAndSpread
from tests.fixtures import reports
from tests.fixtures.small import fit_quickly
from tests.fixtures.traces import coin, jitter, planted, product, standard_inputs


@pytest.fixture(scope="module", autouse=True)
def registered():
    register(LevelAndSpread)
    yield
    del FAMILIES[LevelAndSpread.name]


def with_outputs(weights, names="abcd"):
    return planted(weights, standard_inputs(names), likelihood=LevelAndSpread.name, hidden_units=4)


@pytest.fixture(scope="module")
def trace(registered):
    """``a`` moves the level, ``b`` the spread through a unit, ``c`` both, and ``d`` one or the other."""
    either = coin(0.5)
    return with_outputs(
        {"a -> output0": 1, "b -> unit0": 0.1, "unit0 -> output1": jitter(6, 0.3)}
        | {"c -> unit1": 0.2, "unit1 -> output0": 1, "unit1 -> output1": -1}
        | {"d -> output0": 0.1 * either, "d -> output1": 0.1 * ~either}
    )


def test_paths_to_an_output_are_those_of_the_adjacency_matrices():
    layout = Layout.build(list("abcd"), 3, 2)
    on = bns.InputSparsity().draw(layout, 200, np.random.default_rng(0))
    inner, outer = layout.split(on)
    paths = outer[..., 1 : layout.fan_in] | outer[..., layout.fan_in :] @ inner[..., 1:]
    for output in range(2):
        np.testing.assert_array_equal(SparseDraws.of(layout, on).towards(output).inclusion, paths[:, output])


def test_a_column_says_which_output(trace):
    wanted = {"a": "level", "b": "spread", "c": "level and spread", "d": "level or spread"}
    assert bns.relevance(trace)["output"].to_dict() == wanted
    assert {inputs[0]: output for inputs, _, output in bns.findings(trace).to_numpy()} == wanted


@pytest.mark.parametrize(("output", "found", "never"), [("level", "ac", "b"), ("spread", "bc", "a")])
def test_one_output_counts_only_its_own_paths(trace, output, found, never):
    table, whole = bns.relevance(trace, output=output), bns.relevance(trace)
    assert sorted(bns.findings(trace, output=output)["inputs"]) == [(name,) for name in found]
    assert table.at[never, "inclusion"] == table.at[never, "frequency"] == 0
    assert table.at[never, "bayes_factor"] < 0.1 and "output" not in table
    assert table.at["d", "inclusion"] == pytest.approx(0.5, abs=0.06)
    assert 0.5 < table.at["a", "prior_inclusion"] / whole.at["a", "prior_inclusion"] < 0.95


def test_a_wrong_name_is_an_error_and_one_output_needs_no_column(trace):
    plain = planted({"a -> output": 1})
    assert "output" not in bns.relevance(plain) and "output" not in bns.findings(plain)
    assert bns.relevance(plain, output="level").equals(bns.relevance(plain))
    for function in (bns.relevance, bns.findings):
        with pytest.raises(ValueError, match="output is 'spread', but this fit has 'level'"):
            function(plain, output="spread")
        with pytest.raises(ValueError, match=r"output is 'sd'.*'level'.*'spread'"):
            function(trace, output="sd")


def test_shapes_and_interactions_speak_of_the_level_alone():
    in_spread = {f"{label}1" if "output" in label else label: one for label, one in product("a", "b").items()}
    trace = with_outputs(in_spread | {"a -> output0": 0.3})
    assert bns.shapes(trace).loc[["a", "b"]].to_numpy().tolist() == [[1, 0, 0, 0], [0, 0, 0, 0]]
    assert bns.interactions(trace).empty and bns.linear_probability(trace) == 1
    assert bns.effects(trace).at["b", "effect"] == 0


def test_the_report_and_the_command_line_tell_a_spread_as_one(trace, capsys):
    fit = as_fit(trace)
    told = reports.told(fit)
    ratio = np.exp(6 * np.ptp(np.tanh(0.1 * standard_inputs("abcd")["b"].quantile([0.25, 0.75]))))
    assert float(told["b"].split("the rows vary ")[1].split()[0]) == pytest.approx(ratio, rel=0.03)
    assert "no clear effect on the average" in told["b"] and "rises" not in told["b"]
    assert "rises" in told["c"] and "vary 0." in told["c"] and "vary" not in told["a"]
    assert "b (for the spread)" in reports.said(fit)
    print_answers(Summary(fit))
    printed = " ".join(capsys.readouterr().out.split())
    assert "b (spread) As" in printed and "no clear effect on the average" in printed


def test_a_fit_does_not_take_an_input_of_the_spread_for_one_of_the_level():
    X = standard_inputs()
    y = 2 * X["a"] + np.where(X["b"] > 0, 2, 0.4) * np.random.default_rng(0).standard_normal(len(X))
    fit = fit_quickly("BNNRegressor", X, y, likelihood=LevelAndSpread.name, draws=200, tune=150, n_jobs=1)
    assert list(fit.findings(output="level")["inputs"]) == [("a",)]
    assert list(fit.findings(output="spread")["inputs"]) == [("b",)]
    assert fit.relevance(output="level").at["b", "inclusion"] < 0.6
