import numpy as np
import pytest

import bayesnet_select as bns
from bayesnet_select.data.messages import DataWarning
from tests.fixtures.traces import awkward_fit, coin, planted, standard_inputs


def test_the_table_counts_the_draws():
    b_in = coin(0.3)
    table = bns.relevance(
        planted({"a -> unit0": 1, "unit0 -> output": 1, "a -> output": 1, "b -> output": b_in})
    )
    assert list(table.index) == ["a", "b", "c"]
    assert table["inclusion"].tolist() == [1, b_in.mean(), 0]
    assert table["nonlinear"].tolist() == [1, 0, 0]
    assert table["frequency"].tolist() == [2, b_in.mean(), 0]
    assert table["prior_inclusion"].tolist() == pytest.approx([9 / 31] * 3)  # masses of 12, 4, 2 and 1


def test_the_bayes_factor_is_against_the_prior_odds_given_the_others():
    a_in, b_in = coin(0.5, 1), coin(0.6)
    idata = planted({"a -> output": a_in, "b -> output": b_in}, structure_prior=bns.InputSparsity(1, 3))
    row, odds = bns.relevance(idata).loc["b"], np.where(a_in, 2 / 4, 1 / 5)
    assert row["prior_inclusion"] == 0.25
    assert row["bayes_factor"] == pytest.approx((b_in / odds).mean() / (1 - b_in.mean()))
    assert row["bound"] == 0


def test_an_unresolved_bayes_factor_is_a_bound_that_grows_with_the_run():
    short, long = (bns.relevance(planted({"a -> output": 1}, draws=draws)) for draws in (100, 1000))
    assert np.isfinite(long.drop(columns="why_not")).all(axis=None)
    assert long["bound"].tolist() == [1, -1, -1]
    assert 1 < short.loc["a", "bayes_factor"] < long.loc["a", "bayes_factor"] < 2000 / 0.3
    assert 1 > short.loc["b", "bayes_factor"] > long.loc["b", "bayes_factor"] > 1 / 2000


def test_a_unit_that_leads_nowhere_includes_nothing():
    assert bns.relevance(planted({"a -> unit0": 1}))["inclusion"].max() == 0


def test_the_error_allows_for_autocorrelation():
    sticky = np.repeat(coin(0.5, draws=200), 10, axis=1)
    errors = bns.relevance(planted({"a -> output": coin(0.5, 1, 2000), "b -> output": sticky}, draws=2000))[
        "mcse"
    ]
    assert errors["a"] == pytest.approx(0.5 / np.sqrt(4000), rel=0.2)
    assert errors["b"] == pytest.approx(0.5 / np.sqrt(400), rel=0.3)


def test_forced_and_constant_inputs_carry_no_evidence():
    with pytest.warns(DataWarning, match="'flat'"):
        idata = planted({"a -> output": 1}, standard_inputs().assign(flat=2.0), always_include=["a"])
    rows = bns.relevance(idata).loc[["a", "flat"], ["inclusion", "prior_inclusion", "bayes_factor", "bound"]]
    assert rows.to_numpy().tolist() == [[1, 1, 1, 0], [0, 0, 1, 0]]


def test_an_estimator_stands_for_its_trace():
    fit = awkward_fit("BNNClassifier")
    assert bns.relevance(fit).equals(bns.relevance(fit.idata_))
    with pytest.raises(ValueError, match="Call fit first"):
        bns.relevance(bns.BNNClassifier())
    with pytest.raises(TypeError, match=r"pm\.sample returned.*got str"):
        bns.relevance("fit.nc")
