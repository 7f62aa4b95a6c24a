import numpy as np
import pytest

from bayesnet_select.data.observed import Observed
from bayesnet_select.families import FAMILIES
from bayesnet_select.network.connections import Layout
from bayesnet_select.network.priors import InputSparsity
from bayesnet_select.sampler.chain import Sampler
from bayesnet_select.sampler.ladder import LadderPlan
from bayesnet_select.sampler.moves import MovePlan
from bayesnet_select.sampler.problem import Problem


def test_the_papers_ladder_is_even_in_the_inverse_temperature():
    assert LadderPlan.build(4, "paper", 2.5).beta == pytest.approx([1, 0.8, 0.6, 0.4])


def test_the_warm_up_evens_out_the_swap_rates():
    rng, prior, layout = np.random.default_rng(0), InputSparsity(), Layout.build(["a", "b"], 2, 1)
    X = rng.standard_normal((200, 2))
    y = X[:, 0] + 0.5 * rng.standard_normal(200) > 0
    problem = Problem.build(layout, prior.tables(layout), X, Observed(y), FAMILIES["categorical"], None)

    def statistics(tunable):
        sampler = Sampler(problem, MovePlan(), LadderPlan(tuple(np.linspace(1, 0, 6)), tunable=tunable))
        chain, kept = sampler.start(prior.start(layout), rng), sampler.empty_draws(1000)
        for tuning in (True, False):
            sampler.advance(sampler.workspace(), chain, kept, tuning)
        stats = sampler.stats(kept)
        return [stats[f"swap_rate_{rung}"].mean() for rung in range(5)], stats["round_trips"][-1]

    (fixed, fixed_trips), (tuned, trips) = statistics(False), statistics(True)
    assert np.ptp(tuned) < 0.2 < 0.5 < np.ptp(fixed)
    assert trips > 2 * fixed_trips
