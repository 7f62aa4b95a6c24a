"""Whole runs, from the usual start and through the warm-up, against a listing of every structure."""

from dataclasses import replace
from functools import cache
from itertools import cycle, product

import numpy as np
import pytest

from bayesnet_select import CappedSparsity, TruncatedPoisson
from bayesnet_select.sampler.chain import Sampler
from bayesnet_select.sampler.ladder import LadderPlan
from bayesnet_select.sampler.moves import MovePlan
from tests.exact import Space
from tests.kernel.cases import (
    FORCED,
    GROUPED,
    MONOTONE,
    ODDS,
    PARTLY_MONOTONE,
    POISSON,
    SPARSITY,
    THREE,
    TWO,
    Case,
)
from tests.monte_carlo import LIMIT, assert_mean, z_scores

PAPERS = {
    "two classes": Case(TWO, POISSON, tau=3),
    "three classes": Case(THREE, POISSON, tau=1),
    "two classes, no data": Case(TWO, POISSON, with_data=False),
    "three classes, no data": Case(Space(1, 1, 3), TruncatedPoisson(1.5), with_data=False),
    "forced": Case(FORCED, POISSON),
}
DEFAULTS = {
    "two classes": Case(TWO, SPARSITY, tau=3),
    "three classes": Case(THREE, SPARSITY, tau=1),
    "two classes, no data": Case(TWO, SPARSITY, with_data=False),
    "three classes, no data": Case(THREE, SPARSITY, with_data=False),
    "groups, learned scales": Case(GROUPED, SPARSITY, learned=True),
    "forced, categorical": Case(FORCED, SPARSITY, "categorical", learned=True),
    "three classes, categorical": Case(THREE, SPARSITY, "categorical", learned=True),
    "gaussian": Case(TWO, SPARSITY, "gaussian", learned=True),
    "capped": Case(Space(3, 1), CappedSparsity(), "categorical", learned=True),
    "capped, no data": Case(Space(3, 1), CappedSparsity(), with_data=False),
    "capped, forced": Case(FORCED, CappedSparsity(0.2), tau=3),
    "capped, groups": Case(GROUPED, CappedSparsity(), "gaussian", learned=True),
    "monotone": Case(MONOTONE, ODDS, tau=3),
    "partly monotone, no data": Case(PARTLY_MONOTONE, ODDS, with_data=False, draws=50_000),
}
LADDERS = {"alone": LadderPlan(), "tuned": LadderPlan.build(4), "paper": LadderPlan.build(3, "paper", 2.5)}


def sampled(case, moves, ladder, draws=6000, spoil=lambda chain: None):
    sampler, chains = Sampler(case.problem, MovePlan(moves), ladder), []
    for rng in np.random.default_rng(0).spawn(2):
        chain, workspace = sampler.start(case.prior.start(case.problem.layout), rng), sampler.workspace()
        sampler.advance(workspace, chain, sampler.empty_draws(300), tuning=True)
        spoil(chain)
        kept = sampler.empty_draws(draws)
        sampler.advance(workspace, chain, kept, tuning=False)
        chains.append(case.summary(kept.on, kept.weights, kept.variance, kept.parameters))
    return np.array(chains)


@cache
def expected(case):
    case = replace(case)  # The copy's many prior draws are not kept.
    sample = case.posterior.sample
    return case.posterior.mean(case.summary(sample.structure, sample.weights, *case.scales))


# The ladders take turns, so that each meets both kinds of moves, and each case meets two ladders.
@pytest.mark.parametrize(
    ("name", "moves", "ladder"),
    [(*pair, ladder) for pair, ladder in zip(product(PAPERS, ["paper", "tuned"]), cycle(LADDERS))],
)
def test_under_the_papers_prior(name, moves, ladder):
    case = PAPERS[name]
    draws = 2000 if moves == "paper" else 6000
    assert_mean(sampled(case, moves, LADDERS[ladder], draws), *expected(case), largest_error=0.05)


@pytest.mark.parametrize(("name", "ladder"), list(zip(DEFAULTS, cycle(["tuned", "alone", "alone"]))))
def test_under_the_priors_on_inputs(name, ladder):
    case = DEFAULTS[name]
    assert_mean(sampled(case, "tuned", LADDERS[ladder]), *expected(case), largest_error=0.08)


def test_a_prior_without_its_cap_is_noticed():
    case = DEFAULTS["capped"]
    uncapped = sampled(replace(case, prior=CappedSparsity(1e6)), "tuned", LADDERS["alone"])
    assert np.abs(z_scores(uncapped, *expected(case))).max() > LIMIT


@pytest.mark.parametrize("lacking", ["odds", "scaling of the signs", "pinned shortcut"])
def test_a_prior_without_one_of_its_parts_is_noticed(lacking):
    # Under small units an input nearly always has its shortcut, pinned or not.
    right = (
        replace(DEFAULTS["monotone"], prior=replace(ODDS, density=0.3))
        if "pinned" in lacking
        else DEFAULTS["monotone"]
    )
    case = replace(right)
    tables, graph = case.problem.tables, case.problem.graph
    changes = {
        "odds": {"tables": tables._replace(by_input=0 * tables.by_input)},
        "scaling of the signs": {"tables": tables._replace(by_link=tables.by_link - np.log(2))},
        "pinned shortcut": {"graph": graph._replace(pinned=graph.pinned & False, n_forced=1)},
    }
    vars(case)["problem"] = replace(case.problem, **changes[lacking])
    wrong = sampled(case, "tuned", LADDERS["alone"])
    assert np.abs(z_scores(wrong, *expected(right))).max() > LIMIT


def test_a_prior_on_inputs_under_the_papers_scheme():
    case = DEFAULTS["two classes"]
    assert_mean(sampled(case, "tuned", LADDERS["paper"]), *expected(case), largest_error=0.08)


def test_a_cold_rung_at_the_wrong_temperature_is_noticed():
    def spoil(chain):
        chain.rungs.beta[0] = 0.8

    case = PAPERS["two classes"]
    assert (
        np.abs(z_scores(sampled(case, "tuned", LADDERS["tuned"], spoil=spoil), *expected(case))).max() > LIMIT
    )
