import numpy as np
import pytest

from bayesnet_select.network.sparse_draws import SparseDraws
from bayesnet_select.runs.budget import ManyChains, Size, plan_run
from bayesnet_select.runs.chains import Chains, sample
from bayesnet_select.sampler.chain import Sampler
from bayesnet_select.sampler.ladder import LadderPlan
from bayesnet_select.sampler.moves import MovePlan
from tests.kernel.cases import SPARSITY, TWO, Case


@pytest.fixture(scope="module")
def sampler():
    return Sampler(Case(TWO, SPARSITY).problem, MovePlan(), LadderPlan())


def after(budget, sampler, run, size, predictions=None):
    return budget.after(
        sampler, run, size, np.zeros((size.chains, size.draws, 1)) if predictions is None else predictions
    )


def first_run(sampler, budget):
    chains, tune, draws = budget.first
    run = Chains.start(sampler, SPARSITY.start(sampler.problem.layout), chains, tune, seed=0)
    sample(sampler, run, draws)
    return run


def test_given_chains_double_their_draws_only_while_they_disagree_and_may(sampler):
    budget = plan_run(sampler, 2, "auto", "auto")
    run, size = first_run(sampler, budget), budget.first
    assert after(budget, sampler, run, size) is None

    run.draws.connections[0] = -1  # as if that chain had never let an input in
    assert after(budget, sampler, run, size) == size._replace(draws=2 * size.draws)
    assert after(plan_run(sampler, 2, size.draws, "auto"), sampler, run, size) is None


def test_whatever_is_given_keeps_its_meaning(sampler):
    assert plan_run(sampler, "auto", 70, "auto").first == Size(2, 300, 70)
    assert plan_run(sampler, "auto", "auto", 70).first == Size(2, 70, 4000)
    assert plan_run(sampler, 3, "auto", "auto").first == Size(3, 300, 4000)
    tempered = Sampler(sampler.problem, MovePlan(), LadderPlan.build(3))
    assert plan_run(tempered, "auto", "auto", "auto").first.chains == 2


@pytest.mark.parametrize(
    ("emptied", "wanted"),
    [
        (np.s_[:0], None),
        (np.s_[:4], Size(12, 200, 600)),  # chains in different modes
        (np.s_[:, :300], Size(8, 800, 1200)),  # all of them still on their way
        (
            np.arange(600) // 300 == np.array([[0], [1], [0], [1], [2], [2], [2], [2]]),
            Size(8, 200, 1200),
        ),  # slow
    ],
)
def test_the_default_run_grows_where_its_error_lies(sampler, emptied, wanted, monkeypatch):
    budget = plan_run(sampler, "auto", "auto", "auto")
    run = first_run(sampler, budget)
    run.draws.connections[emptied] = -1
    assert after(budget, sampler, run, budget.first) == wanted
    monkeypatch.setattr(ManyChains, "WORK_BY_ROWS", 1)
    assert after(budget, sampler, run, budget.first) is None


def test_predictions_that_still_move_lengthen_the_warm_up(sampler):
    budget = plan_run(sampler, "auto", "auto", "auto")
    rising = np.linspace(0, 0.3, 600)[:, None] + 0.01 * np.random.default_rng(0).random((8, 600, 1))
    assert after(budget, sampler, first_run(sampler, budget), budget.first, rising) == Size(8, 800, 1200)


def test_chains_that_each_keep_their_own_predictions_get_company_however_close_those_are(sampler):
    budget = plan_run(sampler, "auto", "auto", "auto")
    kept = 1e-3 * np.arange(8)[:, None, None] + 1e-4 * np.random.default_rng(0).random((8, 600, 1))
    assert after(budget, sampler, first_run(sampler, budget), budget.first, kept) == Size(12, 200, 600)


@pytest.mark.parametrize(("share", "grows"), [(0.5, False), (0.9, True)])
def test_a_close_call_for_a_finding_gets_more_draws_than_another_inclusion(
    sampler, share, grows, monkeypatch
):
    budget = plan_run(sampler, "auto", "auto", "auto")
    run, shares = first_run(sampler, budget), share + np.resize([-0.09, 0.09], (8, 1, 1))
    is_in = np.resize(np.arange(100), (8, 600, 1)) < 100 * shares
    monkeypatch.setattr(SparseDraws, "inclusion", is_in)
    assert (after(budget, sampler, run, budget.first) is not None) == grows
