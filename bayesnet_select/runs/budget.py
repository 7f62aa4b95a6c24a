"""How large a run is when the user does not say. It depends on the draws, and never on the clock."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bayesnet_select.checks import check_count
from bayesnet_select.monte_carlo import (
    DRIFT,
    FINDING_LEVEL,
    LEAST_EFFECTIVE_DRAWS,
    MANY_CHAINS,
    POOLED_ERROR,
    PREDICTION_ERROR,
    batch_errors,
    chain_errors,
    drifts,
    passing_share,
    pooled_ess,
)
from bayesnet_select.runs.chains import Chains
from bayesnet_select.sampler.chain import Sampler

SMALL_PROBLEM = 16_000  # Under this many rows x sources x outputs, twice the draws are hardly a wait.
TALL_ROWS = 4000
FEWEST_DRAWS = 50  # The verdict needs so many.
MOST_DRAWS = 16_000
MOST_CELLS = 1e8 / 3  # This limits draws x connections, which the sweeps of a wide network must visit.
MOST_WORK = 4e11  # This limits rows x connections x gradients to a minute or two of one core.
OUTPUT_WORK = 10  # For each output, the other moves cost as much as this many gradients.
_HOPE = 0.7  # The largest of many estimated errors overstates its variance, by about this factor's inverse.


class Size(NamedTuple):
    chains: int
    tune: int
    draws: int


@dataclass(frozen=True)
class FixedRun:
    """The size that the user gave."""

    first: Size

    def resumed(self, chains: Chains) -> Size:
        """Return the size to reach first, for new chains or for those from a checkpoint."""
        return Size(len(chains.states), chains.tune, self.first.draws)

    def after(self, sampler: Sampler, chains: Chains, size: Size, predictions: np.ndarray) -> Size | None:
        """Return the next size, or None if this one is enough or more would cost too much.

        ``predictions`` are a few, as (chain, draw, row) and in shares of their span.
        """
        return None


class LongChains(FixedRun):
    """A given number of chains, whose draws double while an inclusion is uncertain."""

    WANTED_ERROR = 0.02
    BATCHES = 5  # Each chain is cut into this many batches to estimate the error.

    def after(self, sampler: Sampler, chains: Chains, size: Size, predictions: np.ndarray) -> Size | None:
        longer = size._replace(draws=2 * size.draws)
        if longer.draws > MOST_DRAWS or size.chains * longer.draws * _cells(sampler) > MOST_CELLS:
            return None
        errors = batch_errors(chains.live(sampler.problem.layout, size.draws).inclusion, self.BATCHES)
        is_dear = size.chains * longer.draws * _work(sampler, chains, size) > MOST_WORK
        return None if is_dear or errors.max(initial=0) <= self.WANTED_ERROR else longer


class ManyChains(FixedRun):
    """Short chains. The run gets a longer warm-up, more draws or more chains, as its errors ask.

    A little work is spent on making a sound answer sharper, and more on one that would fail its verdict.
    """

    TUNE, DRAWS = 200, 150
    SMALL_UNITS_TUNE, SMALL_UNITS_DRAWS = 150, 100
    WANTED_ERROR = 0.045
    CLOSE_CALL_ERROR = 0.025  # An inclusion that may or may not be a finding gets this error.
    MOST_CHAINS = 64
    WORK_BY_ROWS = 3.5e9  # The limit on work is this times the square root of the rows.
    # Small units mix faster. They get the first share of the limit, or the second if the verdict is at stake.
    SMALL_UNITS_SHARES = 0.12, 0.4
    LEAST_WORK_IF_FAILING = 1.2e11  # On a small table, half a minute of one core is better than a failed run.
    USUAL_COLUMNS = 15  # Those shares grow with the square root of the columns beyond this, up to twice.
    SWEEP_WORK = 30  # This is the work of visiting one connection that is off.

    def resumed(self, chains: Chains) -> Size:
        draws = self.first.draws
        while draws < max(chains.kept) or draws <= chains.tune - self.first.tune:
            draws *= 2
        return Size(len(chains.states), chains.tune, draws)

    def after(self, sampler: Sampler, chains: Chains, size: Size, predictions: np.ndarray) -> Size | None:
        # On this scale, a prediction has the limits of an inclusion.
        scaled = predictions * (POOLED_ERROR / PREDICTION_ERROR)
        is_in = chains.live(sampler.problem.layout, size.draws).inclusion
        count, tune, draws = size
        if max(drifts(one).max(initial=0) for one in (is_in, scaled)) > DRIFT:
            longer = Size(count, tune + draws, 2 * draws)
            return longer if self._affords(sampler, chains, size, longer, is_failing=True) else None
        errors = np.concatenate([chain_errors(is_in), chain_errors(scaled)])
        wanted, inputs = np.full(len(errors), self.WANTED_ERROR), is_in.shape[-1]
        is_close_call = np.abs(is_in.mean(axis=(0, 1)) - FINDING_LEVEL) < 2 * errors[:inputs]
        wanted[:inputs][is_close_call] = self.CLOSE_CALL_ERROR
        more_chains = size._replace(chains=count + MANY_CHAINS // 2)
        if np.median(pooled_ess(predictions)) < LEAST_EFFECTIVE_DRAWS:  # Each chain is worth about one draw.
            return more_chains if self._affords(sampler, chains, size, more_chains, is_failing=True) else None
        if not (vague := errors > wanted).any():
            return None
        shares = np.concatenate(
            [passing_share(is_in[..., vague[:inputs]]), passing_share(scaled)[vague[inputs:]]]
        )
        share = np.average(shares, weights=(errors / wanted)[vague] ** 2)
        # Twice the chains halve all of the variance. Twice the draws halve only a share, but need no warm-up.
        options = [size._replace(draws=2 * draws)] * int(share > draws / (tune + draws))
        options.append(more_chains)
        # A run that could not pass within the limit is not begun on.
        needed = size._replace(chains=int(_HOPE * count * (errors.max() / POOLED_ERROR) ** 2))
        is_failing = errors.max() > POOLED_ERROR and self._affords(sampler, chains, size, needed, True)
        return next((one for one in options if self._affords(sampler, chains, size, one, is_failing)), None)

    def _affords(self, sampler: Sampler, chains: Chains, size: Size, wanted: Size, is_failing: bool) -> bool:
        if wanted.chains > self.MOST_CHAINS or wanted.chains * wanted.draws > 2 * MOST_DRAWS:
            return False
        problem, work = sampler.problem, _work(sampler, chains, size) + self.SWEEP_WORK * _cells(sampler)
        most = self.WORK_BY_ROWS * np.sqrt(problem.rows)
        if problem.has_small_units:
            width = np.clip(np.sqrt(len(problem.layout.columns) / self.USUAL_COLUMNS), 1, 2)
            most *= self.SMALL_UNITS_SHARES[int(is_failing)]
            most = max(most, self.LEAST_WORK_IF_FAILING * is_failing) * width
        return bool(wanted.chains * (wanted.tune + wanted.draws) * work <= most)


def plan_run(sampler: Sampler, chains: Any, draws: Any, tune: Any) -> FixedRun:
    problem, layout = sampler.problem, sampler.problem.layout
    cells = problem.rows * (layout.fan_in + layout.units) * layout.outputs
    factor = 4 if 2 * cells < SMALL_PROBLEM else 2 if cells < SMALL_PROBLEM else 1
    is_plain = len(sampler.ladder.beta) == 1 and sampler.moves.moves == "tuned"
    if is_plain and all(isinstance(one, str) and one == "auto" for one in (chains, draws, tune)):
        if not problem.has_small_units:
            return ManyChains(Size(MANY_CHAINS, ManyChains.TUNE, ManyChains.DRAWS * factor))
        # A tall table has more to learn, but leaves less doubt, and its draws are dear.
        is_short = problem.rows <= TALL_ROWS and problem.is_collapsed
        share = min(1.0, (TALL_ROWS / max(problem.rows, 1)) ** 0.5)
        first_draws = max(int(ManyChains.SMALL_UNITS_DRAWS * share), FEWEST_DRAWS)
        return ManyChains(
            Size(MANY_CHAINS, ManyChains.SMALL_UNITS_TUNE if is_short else ManyChains.TUNE, first_draws)
        )
    size = Size(
        chains=_given("chains", chains, 1, 2),
        tune=_given("tune", tune, 0, int(np.clip(5 * len(layout.columns), 300, 1000))),
        draws=_given("draws", draws, 1, 1000 * factor),
    )
    return LongChains(size) if draws == "auto" else FixedRun(size)


def _given(name: str, value: Any, least: int, automatic: int) -> int:
    return automatic if value == "auto" else check_count(f'{name}, unless "auto",', value, least)


def _cells(sampler: Sampler) -> int:
    problem = sampler.problem
    return problem.layout.n_connections + len(problem.start_vector) - problem.family_size


def _work(sampler: Sampler, chains: Chains, size: Size) -> float:
    """Estimate the work in one draw of one chain."""
    problem, effort = sampler.problem, sampler.moves.effort(sampler.problem, sampler.ladder)
    connections, tunings = (
        chains.live(problem.layout, size.draws).size.mean(),
        [s.tuning for s in chains.states],
    )
    passes = np.mean([(one.leapfrogs + OUTPUT_WORK * problem.layout.outputs).sum() for one in tunings])
    work = problem.rows * (connections + 20) * passes * effort.gradient_share
    if effort.collapsed_moves:
        basis, moves = connections / 2 / problem.layout.outputs, effort.collapsed_moves + 2 * effort.handovers
        by_move = len(problem.boost) * basis / 8 + 2 * problem.rows + 1.5 * basis**2 + 600
        evaluations = np.mean([(effort.collapsed_moves / one.batch + 6).sum() for one in tunings])
        by_rung = moves * by_move * len(sampler.ladder.beta)
        work += effort.collapsed_sweeps * (by_rung + evaluations * problem.rows * (basis + 20))
    return work
